// Many callers at one gateway over HTTP, in front of stdio servers.
import { once } from "node:events";
import type { Revision } from "mcp-tenon";
import { connect } from "mcp-tenon/node";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { bundle } from "../conformance/bundle.js";
import { builtCli } from "../inspector/support.js";
import { startGateway } from "./many-callers/gateway-process.js";
import { startIssuer } from "./many-callers/issuer.js";
import { RawSession } from "./many-callers/raw-session.js";

const HANDSHAKE = "2025-11-25";
const STATELESS = "2026-07-28";
const SUPPORT = "./test/gateway/many-callers";

const tenon = builtCli();

async function gatewayWith(flags: string[], nodeFlags: string[] = []) {
  const { args } = tenon.command("gateway", "--port", "0", ...flags);
  const gateway = await startGateway([...nodeFlags, ...args]);
  onTestFinished(() => gateway.stop());
  return gateway;
}

const times = <T>(length: number, make: (index: number) => T) =>
  Array.from({ length }, (_, index) => make(index));

describe.each([HANDSHAKE, STATELESS])("in front of a server of %s", (upstream) => {
  const NAMES = times(20, (index) => `caller-${index}`);
  const CROWDS: { who: string; revision: Revision; hasTokens?: true; processes: number }[] = [
    { who: "sessions", revision: HANDSHAKE, processes: 20 },
    { who: "stateless principals", revision: STATELESS, hasTokens: true, processes: 20 },
    { who: "anonymous stateless callers", revision: STATELESS, processes: 1 },
  ];

  let program: string;
  beforeAll(async () => {
    const { file, remove } = await bundle(`${SUPPORT}/asking-server.ts`);
    program = file;
    return remove;
  });

  test.for(CROWDS)("twenty $who are asked at once, each only its own", async (crowd) => {
    const issuer = await startIssuer();
    onTestFinished(issuer.close);
    const { url } = await gatewayWith([
      ...(crowd.hasTokens ? ["--issuer", issuer.url] : []),
      ...["--revision", upstream, "--", process.execPath, program],
    ]);
    const callers = await Promise.all(
      NAMES.map(async (name) => {
        const headers = crowd.hasTokens && {
          authorization: `Bearer ${await issuer.tokenFor(name, url)}`,
        };
        const user = { answer: async (_question: string) => "" };
        const client = await connect(
          { url, headers },
          {
            revisions: [crowd.revision],
            elicit: async ({ message }) => ({
              action: "accept",
              content: { secret: await user.answer(message) },
            }),
          },
        );
        onTestFinished(() => client.close());
        return { name, client, user };
      }),
    );

    // Nobody answers until everybody has a question open, or has been failed.
    const unasked = new Set(NAMES);
    let release: () => void;
    const allAreAsked = new Promise<void>((resolve) => (release = resolve));
    const arrive = (name: string) => unasked.delete(name) && unasked.size === 0 && release();

    const outcomes = await Promise.all(
      callers.map(async ({ name, client, user }, index) => {
        const secrets = { first: crypto.randomUUID(), second: crypto.randomUUID() };
        const asked: string[] = [];
        user.answer = async (question) => {
          asked.push(question);
          arrive(name);
          await allAreAsked;
          return question.endsWith("first") ? secrets.first : secrets.second;
        };
        const tool = index % 2 ? "ask_together" : "ask_in_turn";
        // Later calls pause for less, so the server does not ask in the order of the calls.
        const said = await client
          .callTool(tool, { caller: name, pauseMs: NAMES.length - index })
          .then(({ content: [block] }) => (block as { text: string }).text, String);
        arrive(name);
        return { name, asked, said, secrets: Object.values(secrets) };
      }),
    );

    const strays = outcomes.flatMap(({ name, asked }) =>
      asked.filter((one) => !one.startsWith(`${name} `)).map((one) => `${name} got "${one}"`),
    );
    expect(strays).toEqual([]);
    for (const { name, said, secrets } of outcomes)
      expect(said).toContain(JSON.stringify({ caller: name, secrets }).slice(0, -1));
    const pids = new Set(outcomes.map(({ said }) => JSON.parse(said).pid));
    expect(pids.size).toBe(crowd.processes);
  });
});

function isRunning(pid: number) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

test("1,000 sessions, half of them abandoned, leave no process and a flat heap", async () => {
  const MOST_PROCESSES = 100;
  // An abandoned session stays for a day, in case its client comes back. On a server with no
  // gateway, its record takes about 1 kB, and its stream, which may be resumed, 5.5 kB more.
  const BYTES_PER_ABANDONED = 8 * 1024;
  const { url, child } = await gatewayWith(
    ["--idle", "1", "--", "sh", `${SUPPORT}/tiny-server.sh`],
    // Optimized code lies on the heap too, and is still being made after 300 sessions.
    ["--no-opt", "--expose-gc", "--import", `${SUPPORT}/gauges.js`],
  );
  const pids: number[] = [];
  let left = 0;
  const leave = (session: RawSession) => (left++ % 2 ? session.end() : session.abandon());

  async function comeAndGo(count: number) {
    const visitor = async () => {
      while (count-- > 0) {
        const session = await new RawSession(url).open();
        pids.push(await session.pid());
        await leave(session);
      }
    };
    await Promise.all(times(10, visitor));
  }

  async function onceNoProcessIsLeft() {
    child.send("measure");
    const [gauges] = await once(child, "message");
    expect(pids.splice(0).filter(isRunning)).toEqual([]);
    return gauges as { mostProcesses: number; heapBytes: number };
  }

  // The first hundred stay busy, so that the bound is reached however slow the machine is.
  const busy = times(MOST_PROCESSES, () => new RawSession(url));
  await Promise.all(busy.map((session) => session.open().then(() => session.hold())));
  await expect(new RawSession(url).open()).rejects.toThrow(/limits\.upstreams/);
  await Promise.all(busy.map((session) => session.cancelHold().then(() => leave(session))));

  await comeAndGo(200);
  const early = await onceNoProcessIsLeft();
  await comeAndGo(700);
  const late = await onceNoProcessIsLeft();

  expect(late.mostProcesses).toBe(MOST_PROCESSES);
  expect(late.heapBytes - early.heapBytes).toBeLessThan((700 / 2) * BYTES_PER_ABANDONED);
});
