// What two gateways do together. Every request goes through nginx, and each test that depends on
// which gateway served a request checks that in nginx's own words.
import type { CallToolResult, Revision } from "mcp-tenon";
import { beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { builtCli } from "../inspector/support.js";
import { startGatewayPair, type GatewayPair } from "./gateway-pair.js";
import { Load } from "./load.js";
import { soon } from "./pair.js";

const HANDSHAKE = "2025-11-25";
const STATELESS = "2026-07-28";
const ERAS = [HANDSHAKE, STATELESS] as const;
const [A, B] = [0, 1];

const tenon = builtCli();
/** An answer that suits the form of every tool here. */
const named = (name: string) => ({ action: "accept", content: { name, token: name } }) as const;
const text = async (call: Promise<CallToolResult>) =>
  ((await call).content[0] as { text: string }).text;
const failure = (call: Promise<unknown>) => call.then(JSON.stringify, (error) => error.message);

describe.each(ERAS)("in front of a server of %s", (upstreamEra) => {
  let pair: GatewayPair;
  beforeAll(async () => {
    pair = await startGatewayPair(tenon.command().args[0], upstreamEra);
    return pair.close;
  });

  /** Connects a caller that has nothing under way, so that only the test moves the round robin. */
  async function callerOf(era: Revision, beforeAnswer = async () => {}) {
    const names = ["Ada", "Bob"];
    const elicit = () => beforeAnswer().then(() => named(names.shift()!));
    const caller = await pair.clientOf(era, { elicit });
    if (era === HANDSHAKE) await caller.servedBy("GET");
    await caller.client.listTools();
    return caller;
  }

  /** Calls gateway A, and gives each answer to gateway B. The call is then held at the upstream. */
  async function answerAcross(era: Revision, questions: number) {
    const { client, servedBy } = await callerOf(era, () => pair.steerAwayFrom(A));
    const [token, stop, progress] = [crypto.randomUUID(), new AbortController(), [] as number[]];
    await pair.steerAwayFrom(B);
    const call = client.callTool(
      "hold",
      { token, questions },
      { signal: stop.signal, onProgress: (one) => progress.push(one.progress) },
    );
    const ended = call.then(({ content }) => expect.unreachable(JSON.stringify(content)));
    const held = await Promise.race([pair.upstream.heldCall(token), ended]);
    held.progress(1);
    await soon(() => expect(progress).toEqual([1]));
    const route = [
      ...(await servedBy("tools/call")),
      ...(era === HANDSHAKE && questions > 0 ? await servedBy("answer") : []),
    ];
    expect(route).toEqual([A, ...Array(questions).fill(B)]);
    return { call, held, token, stop, progress, servedBy };
  }

  describe.each(ERAS)("a caller of %s", (era) => {
    it("answers two questions to the other gateway, and then gets progress and the result", async () => {
      const { call, held, token, progress } = await answerAcross(era, 2);
      held.progress(2);
      await soon(() => expect(progress).toEqual([1, 2]));
      held.finish();
      expect(await text(call)).toBe("Ada and Bob");
      expect(pair.upstream.runsOf(token)).toBe(1);
    });

    it.each([0, 1])("cancels a call that has had %i answers", async (questions) => {
      const { held, token, stop, servedBy } = await answerAcross(era, questions);
      await pair.steerAwayFrom(A);
      expect(held.signal.aborted).toBe(false);
      stop.abort();
      await soon(() => expect(held.signal.aborted).toBe(true));
      // A stateless caller cancels by closing its latest request.
      if (era === HANDSHAKE) expect(await servedBy("notifications/cancelled")).toEqual([B]);
      expect(pair.upstream.runsOf(token)).toBe(1);
    });
  });

  it("a session gets updates on its stream, having subscribed on the other gateway", async () => {
    const { client, servedBy } = await callerOf(HANDSHAKE);
    const [stream] = await servedBy("GET");
    const updates: string[] = [];
    await pair.steerAwayFrom(stream);
    await client.subscribe("note://1", (uri) => updates.push(uri));
    expect(await servedBy("resources/subscribe")).toEqual([1 - stream]);
    pair.upstream.server.resourceUpdated("note://1");
    await soon(() => expect(updates).toEqual(["note://1"]));
  });

  // A server of the handshake era makes no task of such a call.
  if (upstreamEra === STATELESS)
    describe("a task", () => {
      /** Starts a task on gateway A, for a client that connects afterwards to follow. */
      async function started(questions: number) {
        const { client, servedBy } = await callerOf(STATELESS);
        const token = crypto.randomUUID();
        await pair.steerAwayFrom(B);
        const { task } = await client.startTool("hold_task", { token, questions });
        expect(await servedBy("tools/call")).toEqual([A]);
        const follower = await callerOf(STATELESS, () => pair.steerAwayFrom(A));
        return { ...follower, token, taskId: task!.taskId };
      }

      it("is followed and answered through the other gateway", async () => {
        const { client, servedBy, token, taskId } = await started(1);
        const result = text(client.awaitTask(taskId));
        (await pair.upstream.heldCall(token)).finish();
        expect(await result).toBe("Ada");
        expect(await servedBy("tasks/update")).toEqual([B]);
        expect(pair.upstream.runsOf(token)).toBe(1);
      });

      it("is cancelled through the other gateway", async () => {
        const { client, servedBy, token, taskId } = await started(0);
        const { signal } = await pair.upstream.heldCall(token);
        await pair.steerAwayFrom(A);
        await client.cancelTask(taskId);
        expect(await servedBy("tasks/cancel")).toEqual([B]);
        await soon(() => expect(signal.aborted).toBe(true));
      });
    });

  it("callers of three revisions call at once, and each call is answered and runs once", async () => {
    const load = new Load();
    onTestFinished(async () => void (await load.close()));
    await load.start(pair.nginx.url);
    await load.stop();
    const { attempts } = load;
    expect(attempts.length).toBeGreaterThanOrEqual(44);
    expect(attempts.filter(({ outcome }) => outcome !== "answered")).toEqual([]);
    expect(attempts.filter(({ token }) => pair.upstream.runsOf(token) !== 1)).toEqual([]);
  });

  // This comes last, as it leaves one gateway dead.
  it("a stateless caller answers after the gateway that asked has been killed", async () => {
    const { client, servedBy } = await callerOf(STATELESS, () => pair.gateways[A].stop("SIGKILL"));
    const token = crypto.randomUUID();
    await pair.steerAwayFrom(B);
    const call = client.callTool("ask", { token });
    // Only a server of the handshake era has its call parked, and so lost with the gateway.
    if (upstreamEra === HANDSHAKE)
      expect(await failure(call)).toMatch(/holds the call was silent.*may have taken effect/);
    else expect(await text(call)).toBe("Ada");
    expect(await servedBy("tools/call")).toEqual([A, B]);
    expect(pair.upstream.runsOf(token)).toBe(1);
    expect(await text(client.callTool("echo", { token: "after" }))).toBe("after");
  });
});
