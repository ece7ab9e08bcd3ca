// Each time limit, at its default, on a fake clock: nothing happens 1 ms before it, and it acts then.
import { once } from "node:events";
import { Server as HttpServer } from "node:http";
import { connect as connectSocket } from "node:net";
import { Client, type Context, type Limits } from "mcp-tenon";
import { connect, serveHttp } from "mcp-tenon/node";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { memoryStore } from "../../src/cluster/memory.js";
import { resolveLimits } from "../../src/protocol/limits.js";
import { connectTo } from "../cluster/memory-connection.js";
import {
  clientOf,
  clientOfScript,
  deferred,
  form,
  HANDSHAKE,
  mailbox,
  never,
  newServer,
  saying,
  scripted,
  STATELESS,
  transparent,
  wireTo,
} from "../gateway/support.js";
import { rpc } from "../http/wire.js";
import {
  advance,
  atOnce,
  ENDPOINT,
  endpointOf,
  expectActsAfter,
  firstField,
  outcomeOf,
  stdioOf,
  stopClock,
} from "./clock.js";

type TimeLimit = Extract<keyof Limits, `${string}Ms`>;
type Cases = Record<string, (limit: number) => Promise<void>>;

const LIMITS = resolveLimits();
const CAN_ANSWER = { elicitation: {} };

/** A server whose tools `call` and `task` run until the test ends them, even if they are aborted. */
function holdingServer(options = {}) {
  const runs = mailbox();
  const server = newServer({ onError() {}, ...options });
  const hold = (_: unknown, context: Context) =>
    new Promise((finish) => runs.put({ context, finish }));
  server.tool("call", {}, hold);
  server.tool("task", { task: true }, hold);
  server.tool("ask", {}, async (_, { elicit }) => (await elicit("name", form("Name?"))).action);
  return {
    server,
    nextRun: (): Promise<{ context: Context; finish(text: string): void }> => runs.next(),
  };
}

/** Two instances that share a store, each with a connection that can be cut. */
function twoInstances() {
  const store = memoryStore();
  const instance = () => {
    const connection = connectTo(store);
    return { ...connection, ...holdingServer({ store: connection.store, secret: "s".repeat(32) }) };
  };
  return [instance(), instance()] as const;
}

/** Starts a task, and gives its handler's side and a way to look at it. */
async function startTask({ server, nextRun } = holdingServer(), asked = server) {
  const { task } = await (await clientOf(server)).startTool("task");
  const client = await clientOf(asked);
  return { ...(await nextRun()), look: () => client.getTask(task!.taskId) };
}

/** A look at a session is a use of it, so each look starts the wait again. */
async function expectIdleEnd(limit: number, use: () => Promise<Response>): Promise<void> {
  const served = [];
  for (const idleMs of [limit - 1, limit - 1, limit]) {
    await advance(idleMs);
    const { ok, status } = await use();
    served.push(ok || status);
  }
  expect(served).toEqual([true, true, 404]);
}

async function expectSessionEnd(limit: number, server = newServer()): Promise<void> {
  const { openSession, post } = endpointOf(server);
  const session = await openSession();
  await expectIdleEnd(limit, () => post(rpc(1, "ping", {}), session));
}

const sessionIdleMs: Cases = {
  "ends a session": (limit) => expectSessionEnd(limit),
  "ends a session in a shared store": (limit) => expectSessionEnd(limit, twoInstances()[0].server),
  async "ends a connection of HTTP+SSE"(limit) {
    const { fetch, post } = endpointOf(newServer(), { legacySse: true });
    const stream = await fetch(ENDPOINT, { headers: { accept: "text/event-stream" } });
    const path = await firstField(stream, "data");
    await expectIdleEnd(limit, () => post(rpc(1, "ping", {}), {}, new URL(path, ENDPOINT).href));
  },
};

const upstreamIdleMs: Cases = {
  async "ends an upstream, counted from its last call"(limit) {
    const upstream = scripted(HANDSHAKE);
    const client = await clientOf(transparent(upstream));
    await client.callTool("work");
    await advance(limit - 1);
    await client.callTool("work");
    await expectActsAfter(limit, () => upstream.running() === 0);
    expect(upstream.runs).toHaveLength(1);
  },
};

/** Makes a call that is never answered, and gives a way to report its progress. */
async function unansweredCall() {
  const asked = deferred();
  const { client, emit } = await clientOfScript({ "tools/call": asked.resolve });
  const call = outcomeOf(client.callTool("slow", {}, { onProgress() {} }));
  const { progressToken } = (await asked.promise)._meta;
  let progress = 0;
  const report = () =>
    emit({ method: "notifications/progress", params: { progressToken, progress: ++progress } });
  return { call, report };
}

const requestMs: Cases = {
  async "fails a call"(limit) {
    const { call } = await unansweredCall();
    await expectActsAfter(limit, () => call.isSettled);
    expect(call.error?.message).toContain("limits.requestMs");
  },
  async "starts again at each progress report"(limit) {
    const { call, report } = await unansweredCall();
    await advance(limit - 1);
    report();
    await expectActsAfter(limit, () => call.isSettled);
    expect(call.error?.message).toContain("limits.requestMs");
  },
  async "gives up the POST of a notification"(limit) {
    const endpoint = endpointOf(newServer());
    const posted = deferred();
    const fetch: typeof endpoint.fetch = (url, init) =>
      String(init?.body).includes("notifications/initialized")
        ? (posted.resolve(init?.signal), never())
        : endpoint.fetch(url, init);
    outcomeOf(connect({ url: ENDPOINT, fetch }, { revisions: [HANDSHAKE], onWarning() {} }));
    const signal = await posted.promise;
    await expectActsAfter(limit, () => signal.aborted);
  },
};

const requestTotalMs: Cases = {
  async "fails a call, however much progress there is"(limit) {
    const { call, report } = await unansweredCall();
    setInterval(report, LIMITS.requestMs - 1);
    await expectActsAfter(limit, () => call.isSettled);
    expect(call.error?.message).toContain("limits.requestTotalMs");
  },
  async "ends the wait for a task"(limit) {
    const { server, nextRun } = holdingServer({ limits: { taskMs: 2 * limit } });
    const call = outcomeOf((await clientOf(server)).callTool("task"));
    await nextRun();
    await expectActsAfter(limit, () => call.isSettled);
    expect(call.error?.message).toContain("limits.requestTotalMs");
  },
  async "frees the room of a cancelled handler that never ends"(limit) {
    // Each request takes all of so small a limit.
    const { server, nextRun } = holdingServer({ limits: { runningBytes: 1 } });
    const wire = await wireTo(server, STATELESS);
    const requestId = wire.start("tools/call", { name: "call" });
    await nextRun();
    wire.send({ method: "notifications/cancelled", params: { requestId } });
    await expectActsAfter(limit, async () => (await wire.ask("tools/list")).result);
  },
};

/** Connects to a server that answers nothing by itself. */
async function probeSilentServer() {
  const sent = mailbox();
  let inbox: { message(text: string): void };
  const connecting = Client.connect({
    start: async (given) => void (inbox = given),
    send: ({ text }) => sent.put(JSON.parse(text)),
    close: async () => {},
  });
  const { id } = await sent.next(({ method }) => method === "server/discover");
  const result = { resultType: "complete", supportedVersions: [STATELESS], capabilities: {} };
  return {
    connected: outcomeOf(connecting),
    hasFallenBack: () => sent.unread.some(({ method }) => method === "initialize"),
    answer: () => inbox.message(JSON.stringify({ jsonrpc: "2.0", id, result })),
  };
}

const probeMs: Cases = {
  async "has a client try the handshake"(limit) {
    await expectActsAfter(limit, (await probeSilentServer()).hasFallenBack);
  },
  async "bounds the wait for the handshake after a late answer, which still counts"(limit) {
    const { connected, answer } = await probeSilentServer();
    await advance(1.5 * limit);
    answer();
    await expectActsAfter(limit, () => connected.isSettled);
    expect(connected.value?.revision).toBe(STATELESS);
  },
};

/** An upstream whose tool asks a question in a request, and shows whether that has been settled. */
function askingUpstream() {
  const question = { isSettled: false };
  const upstream = scripted(HANDSHAKE, {
    async "tools/call"(_, peer) {
      await peer.ask("elicitation/create", form("Name?"));
      question.isSettled = true;
      return saying("done");
    },
  });
  return { upstream, question };
}

const questionMs: Cases = {
  async "withdraws a question that was sent as a request"(limit) {
    const wire = await wireTo(holdingServer().server, HANDSHAKE, CAN_ANSWER);
    wire.start("tools/call", { name: "ask" });
    await atOnce(wire.next(({ method }) => method === "elicitation/create"));
    await expectActsAfter(limit, () => wire.unread.length > 0);
    expect(wire.unread[0].params.reason).toContain("limits.questionMs");
  },
  async "expires a requestState"(limit) {
    const wire = await wireTo(holdingServer().server, STATELESS, CAN_ANSWER);
    const { requestState } = (await atOnce(wire.ask("tools/call", { name: "ask" }))).result;
    const retry = { name: "ask", requestState, inputResponses: { name: { action: "decline" } } };
    const refusal = async () => (await atOnce(wire.ask("tools/call", retry))).error;
    await expectActsAfter(limit, refusal);
    expect((await refusal()).message).toContain("limits.questionMs");
  },
  async "withdraws a question that a gateway has passed on"(limit) {
    const { upstream, question } = askingUpstream();
    const wire = await wireTo(transparent(upstream), HANDSHAKE, CAN_ANSWER);
    wire.start("tools/call", { name: "work" });
    await atOnce(wire.next(({ method }) => method === "elicitation/create"));
    await expectActsAfter(limit, () => question.isSettled);
    expect(wire.unread[0].params.reason).toContain("limits.questionMs");
  },
  async "cancels a call that a gateway has parked"(limit) {
    const { upstream } = askingUpstream();
    const wire = await wireTo(transparent(upstream), STATELESS, CAN_ANSWER);
    const answer = wire.ask("tools/call", { name: "work" });
    // The gateway waits a moment for further questions before it parks the call.
    await advance(0);
    await vi.advanceTimersToNextTimerAsync();
    expect((await answer).result.resultType).toBe("input_required");
    await expectActsAfter(limit, () => upstream.got("notifications/cancelled").length > 0);
  },
};

const taskMs: Cases = {
  async "stops a task"(limit) {
    const { context, look } = await startTask();
    await expectActsAfter(limit, () => context.signal.aborted);
    expect((await look()).error?.message).toContain("limits.taskMs");
  },
  async "starts again at each progress report"(limit) {
    const { context } = await startTask();
    await advance(limit - 1);
    context.progress(1);
    await expectActsAfter(limit, () => context.signal.aborted);
  },
  async "forgets a result, counted from the task's end"(limit) {
    const { finish, look } = await startTask();
    await advance(limit / 2);
    finish("done");
    const isGone = () =>
      look().then(
        ({ status }) => void expect(status).toBe("completed"),
        ({ message }) => message.includes("There is no task"),
      );
    await expectActsAfter(limit, isGone);
  },
};

// An instance renews its leases four times in `leaseMs`. In these cases it falls silent just after a
// renewal, and that is also when the other instance looks, which it does as often.
const leaseMs: Cases = {
  async "fails the task of a silent instance"(limit) {
    const [silent, other] = twoInstances();
    const { look } = await startTask(silent, other.server);
    await advance(2 * limit);
    await silent.cut();
    await expectActsAfter(limit, async () => (await look()).status === "failed");
  },
  async "ends the stream of a silent instance"(limit) {
    const [silent, other] = twoInstances();
    const { openSession, post } = endpointOf(silent.server);
    const session = await openSession();
    const call = post(rpc(1, "tools/call", { name: "call", _meta: { progressToken: 1 } }), session);
    (await silent.nextRun()).context.progress(1);
    const id = await firstField(await call, "id");
    const headers = { ...session, accept: "text/event-stream", "last-event-id": id };
    await advance(0);
    const rest = outcomeOf((await endpointOf(other.server).fetch(ENDPOINT, { headers })).text());
    await advance(2 * limit);
    await silent.cut();
    await expectActsAfter(limit, () => rest.isSettled);
    expect(rest.value).toContain('"error"');
  },
};

/** Ends the input of a server on stdio while a call runs. */
async function leaveDuringCall() {
  const { server, nextRun } = holdingServer();
  const stdio = await stdioOf(server);
  stdio.call("call");
  stdio.stdin.end();
  return { ...stdio, ...(await nextRun()) };
}

const shutdownMs: Cases = {
  async "aborts a call once stdin has ended"(limit) {
    const { read, context, answers } = await leaveDuringCall();
    read();
    await expectActsAfter(limit, () => context.signal.aborted);
    expect(answers[0].error.message).toContain("limits.shutdownMs");
  },
  async "cuts the connections that a closing serveHttp still has"(limit) {
    const { url, close } = await serveHttp(newServer(), { port: 0 });
    const socket = connectSocket(Number(new URL(url).port), "127.0.0.1").on("error", () => {});
    const cut = vi.spyOn(HttpServer.prototype, "closeAllConnections");
    onTestFinished(() => (socket.destroy(), cut.mockRestore()));
    // The second request never ends, so the connection is not idle once the first is answered.
    socket.write("GET / HTTP/1.1\r\nhost: localhost\r\n\r\nGET / HT");
    await once(socket, "data");
    const closed = close();
    await expectActsAfter(limit, () => cut.mock.calls.length > 0);
    await closed;
  },
};

/** Closes an HTTP endpoint while a tool runs. */
async function closeDuring(tool: "call" | "task") {
  const { server, nextRun } = holdingServer();
  const { fetch, close } = endpointOf(server);
  const call = outcomeOf((await connect({ url: ENDPOINT, fetch })).startTool(tool));
  const { context } = await nextRun();
  await advance(0);
  return { call, context, closing: outcomeOf(close()) };
}

const drainMs: Cases = {
  async "aborts a call when an endpoint closes"(limit) {
    const { call, context } = await closeDuring("call");
    await expectActsAfter(limit, () => context.signal.aborted);
    expect(call.error?.message).toContain("limits.drainMs");
  },
  async "aborts a task when the last endpoint closes"(limit) {
    const { context } = await closeDuring("task");
    await expectActsAfter(limit, () => context.signal.aborted);
  },
  async "ends a server on stdio whose last answer goes unread"(limit) {
    const { finish, exit } = await leaveDuringCall();
    finish("x".repeat(2 ** 20));
    await expectActsAfter(limit, () => exit.mock.calls.length > 0);
    expect(process.exitCode).toBe(1);
  },
};

const settleMs: Cases = {
  async "ends an endpoint's wait for an aborted handler"(limit) {
    const { closing } = await closeDuring("call");
    await advance(LIMITS.drainMs);
    await expectActsAfter(limit, () => closing.isSettled);
  },
  async "ends that wait on stdio"(limit) {
    const { read, exit } = await leaveDuringCall();
    read();
    await advance(LIMITS.shutdownMs);
    await expectActsAfter(limit, () => exit.mock.calls.length > 0);
  },
};

const CASES: Record<TimeLimit, Cases> = {
  ...{ sessionIdleMs, upstreamIdleMs, requestMs, requestTotalMs, probeMs, questionMs },
  ...{ taskMs, leaseMs, shutdownMs, drainMs, settleMs },
};

// The names come from the product's table, so a new time limit fails here until it has a case.
const names = Object.keys(LIMITS).filter((name): name is TimeLimit => name.endsWith("Ms"));
describe.each(names)("%s", (name) => {
  test.each(Object.entries(CASES[name]))("%s", (_, run) => {
    stopClock();
    return run(LIMITS[name]);
  });
});
