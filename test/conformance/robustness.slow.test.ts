// Which calls the checker makes and avoids, and how it copes with a subject that misbehaves.
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Server } from "mcp-tenon";
import { checkClient, checkServer, judge } from "mcp-tenon/conformance";
import { serveHttp } from "mcp-tenon/node";
import { describe, expect, onTestFinished, test } from "vitest";
import { HANDSHAKE, MODERN, SPEC_REVISIONS } from "../../src/transcript/revisions.js";
import { head, instead, result, to } from "./subjects/faults/make.js";
import { broken, checkModelServer, LONG_TIMEOUT_MS, modelCommand } from "./subjects/index.js";
import {
  client,
  ENDING,
  handshake,
  server,
  subscription,
  transcriptOf,
} from "./fixture-transcripts.js";

const script = (source, ...args) => ({ command: process.execPath, args: ["-e", source, ...args] });
const LATEST = HANDSHAKE.slice(-1);
const CALLS = ["lists", "tool calls", "invalid calls"];

const callsIn = ({ transcript }) =>
  transcript.entries
    .filter(
      ({ kind, from, text }) =>
        kind === "message" && from === "client" && text.includes('"tools/call"'),
    )
    .map(({ text }) => JSON.parse(text).params);

async function listen(listener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

describe("calls", () => {
  const annotated = (annotations) =>
    result("tools/list", ({ tools }) => tools.forEach((tool) => (tool.annotations = annotations)));

  test.each([
    undefined,
    { readOnlyHint: true },
    { openWorldHint: false },
    { readOnlyHint: "true", openWorldHint: false },
  ])("no real tool with the annotations %j", async (annotations) => {
    const report = await checkModelServer("http", LATEST, annotated(annotations), { parts: CALLS });
    expect(callsIn(report).map(({ name }) => name)).toEqual(["tenon-check-no-such-name"]);
    expect(report.notes.join()).toContain("7 of 7 tools not called");
  });

  test("nothing at all when told so", async () => {
    expect(callsIn(await checkModelServer("http", MODERN, {}, { calls: false }))).toEqual([]);
  });

  test("a tool that writes only with the very arguments that were given, and confirms nothing", async () => {
    const calls = { echo: { word: "mine" }, ask: {} };
    const report = await checkModelServer("http", MODERN, annotated({}), { calls });
    const echoes = callsIn(report).filter(({ name }) => name === "echo");
    expect(new Set(echoes.map((call) => JSON.stringify(call.arguments)))).toEqual(
      new Set(['{"word":"mine"}']),
    );
    const actions = callsIn(report).flatMap(
      (call) => call.inputResponses?.elicitation?.action ?? [],
    );
    expect(new Set(actions)).toEqual(new Set(["decline"]));
  });

  test("in the oldest revision, the tools that a newer one shows to be safe", async () => {
    const stripped = result("tools/list", ({ tools }, _, peer) => {
      if (peer.revision === SPEC_REVISIONS[0]) tools.forEach((tool) => delete tool.annotations);
    });
    const report = await checkModelServer("http", HANDSHAKE, stripped, {
      revision: SPEC_REVISIONS[0],
      parts: CALLS,
    });
    const names = callsIn(report).map(({ name }) => name);
    expect(names).toContain("echo");
    expect(names).not.toContain("grow");
  });
});

describe("stays with its target", () => {
  test.each([
    [
      "a redirect",
      (other, response) => response.writeHead(307, { location: other }).end(),
      /redirects to/,
    ],
    [
      "an endpoint event",
      (other, response, { method }) =>
        method === "GET"
          ? response
              .writeHead(200, { "content-type": "text/event-stream" })
              .write(`event: endpoint\ndata: ${other}\n\n`)
          : response.writeHead(405).end(),
      /contacts nothing but/,
    ],
    [
      "a challenge",
      (other, response) =>
        response
          .writeHead(401, { "www-authenticate": `Bearer resource_metadata="${other}"` })
          .end(),
      /tenon login/,
    ],
  ])("despite %s", async (_, respond, expected) => {
    let visits = 0;
    const other = await listen((_, response) => response.end(String(++visits)));
    const url = await listen((request, response) => respond(other, response, request));
    expect(await checkServer({ url }).then(({ notes }) => notes.join(), String)).toMatch(expected);
    expect(visits).toBe(0);
  });
});

describe.concurrent("gives a finding for a server that", () => {
  test.for([
    ["says nothing", "setInterval(() => {}, 1000)", /no answer in/],
    [
      "ignores SIGTERM",
      "process.on('SIGTERM', () => {}); setInterval(() => {}, 1000)",
      /no answer in/,
    ],
    [
      "dies",
      "console.error('Error: no API key'); console.error('bye'); process.exit(3)",
      /code 3.*no API key/,
    ],
    ["floods", "for (;;) require('fs').writeSync(1, 'noise\\n'.repeat(1000))", /passed the limit/],
    [
      "writes one endless line",
      "const more = () => process.stdout.write('x'.repeat(1e6), more); more()",
      /passed the limit/,
    ],
  ])("%s", async ([, source, expected], { expect }) => {
    const timeoutMs = expected.test("no answer in") ? 200 : 20_000;
    const { findings, transcript } = await checkServer(script(source), { timeoutMs });
    const opens = findings.find(
      ({ rule, status }) => rule === "lifecycle.opens" && status === "fail",
    );
    expect(opens.message).toMatch(expected);
    expect(transcript.entries.length).toBeLessThan(60_000);
  });
});

test("gives a finding for an HTTP+SSE server that names its endpoint and then says nothing", async () => {
  const report = await checkModelServer(
    "sse",
    LATEST,
    { onReceive: () => true },
    { timeoutMs: 1000, sse: true },
  );
  expect(broken(report)).toContain("lifecycle.opens");
});

test("a server that dies of one probe still meets the later ones", async () => {
  const fault = { name: "message.answered: dies of a stray cancellation" };
  const { findings } = await checkModelServer("stdio", LATEST, fault, {
    parts: ["stray cancellations", "not JSON"],
  });
  const statusOf = (rule) => findings.find((one) => one.rule === rule).status;
  expect([statusOf("message.answered"), statusOf("jsonrpc.parse-error")]).toEqual(["fail", "pass"]);
});

test("a server that cannot run twice at once is checked one connection at a time", async () => {
  const folder = await mkdtemp(join(tmpdir(), "tenon-lock-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  const lock = JSON.stringify(join(folder, "lock"));
  const guard = `import fs from "node:fs"; fs.mkdirSync(${lock}); process.on("exit", () => fs.rmdirSync(${lock})); process.on("SIGTERM", () => process.exit());`;
  const { command, args } = modelCommand(SPEC_REVISIONS);
  const preload = ["--import", `data:text/javascript,${encodeURIComponent(guard)}`];
  const report = await checkServer(
    { command, args: [...preload, ...args] },
    { parts: ["lists", "second connection"] },
  );
  expect([report.revisions, broken(report)]).toEqual([SPEC_REVISIONS, []]);
});

describe.concurrent("does not accuse a server that", () => {
  test.for([
    ["ignores a cancellation in the handshake era", { omits: "cancelling" }],
    [
      "refuses bad arguments with -32602",
      instead(({ result }) => result?.content?.[0].text === "Bad word.", -32602),
    ],
    ["reports a failure of its own as -32603", instead(to("fail"), -32603)],
    ["meets the other era with silence", { onReceive: (text) => text.includes("server/discover") }],
    ["has no templates", instead(to("resources/templates/list"), -32601)],
    [
      "refuses a GET with a JSON-RPC error",
      {
        refusesGet: JSON.stringify({
          jsonrpc: "2.0",
          id: null,
          error: { code: -32000, message: "No" },
        }),
      },
    ],
  ])("%s", async ([, quirk], { expect }) => {
    const report = await checkModelServer("http", LATEST, quirk);
    expect([report.revisions, broken(report)]).toEqual([LATEST, []]);
  });
});

describe("does not blame a server for an answer to a question that came late", () => {
  const isMarked = (text) => text.includes("com.example.tenon-check/marker");

  async function expectNoBlame(delays) {
    const parts = ["lists", "tool calls", "open questions"];
    const options = { parts, timeoutMs: LONG_TIMEOUT_MS };
    const report = await checkModelServer("http", LATEST, { delays }, options);
    expect(broken(report)).toEqual([]);
    expect(report.findings.find(({ rule }) => rule === "message.own-result").status).toBe("pass");
  }

  test("if the first call asks only when the second has begun", async () => {
    let [calls, begin] = [0, undefined];
    const secondBegun = new Promise((resolve) => (begin = resolve));
    await expectNoBlame((text) => isMarked(text) && (++calls === 1 ? secondBegun : begin()));
  });

  test("if the second call asks only when the first is over", async () => {
    let calls = 0;
    await expectNoBlame((text) => isMarked(text) && ++calls === 2 && sleep(4000));
  });
});

test("does not accuse a dual-era server that takes a request without terms for an old one", async () => {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": MODERN[0],
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const offer = {
    supportedVersions: MODERN,
    capabilities: {},
    resultType: "complete",
    ttlMs: 0,
    cacheScope: "public",
  };
  const transcript = transcriptOf([
    client({ id: 1, method: "server/discover", params: { _meta } }),
    server({ id: 1, result: offer }),
    client({ id: 2, method: "tools/list" }),
    server({ id: 2, result: { tools: [] } }),
    client({ id: 3, method: "tools/list" }),
    server({ id: 3, error: { code: -32002, message: "Not initialized" } }),
    ...handshake(),
  ]);
  expect(broken({ findings: judge(transcript, { side: "server" }) })).toEqual(["meta.server-info"]);
});

test.each([
  ["a result, then a cancellation", [ENDING.result, ENDING.cancellation]],
  ["a cancellation, then a result", [ENDING.cancellation, ENDING.result]],
  ["only a result, once its input is closed", [{ kind: "end", from: "client" }, ENDING.result]],
])("does not accuse a server that ends a subscription on a pipe with %s", (_, ending) => {
  expect(broken({ findings: judge(subscription(...ending)) })).toEqual(["meta.client-info"]);
});

test("waits for a slow copy of a server that is known to speak its era", async () => {
  const delays = (text) => text.includes(`"protocolVersion":"${HANDSHAKE[0]}"`) && sleep(4000);
  const report = await checkModelServer("http", SPEC_REVISIONS, { delays }, { parts: [] });
  expect([report.revisions, broken(report)]).toEqual([SPEC_REVISIONS, []]);
});

test("tries a quick task's tool without the extension, however long its polls take", async () => {
  const delays = (text) => text.includes('"tasks/') && sleep(300);
  const fault = { omits: "task negotiation", delays };
  const parts = ["lists", "tool calls", "bare calls"];
  const report = await checkModelServer("http", MODERN, fault, { parts });
  expect(broken(report)).toEqual(["tasks.negotiated"]);
});

test.each([...LATEST, ...MODERN])(
  "under %s, tries a tool in full if only its first call is slow",
  async (revision) => {
    const server = new Server({ name: "cold", version: "1" });
    const annotations = { readOnlyHint: true, openWorldHint: false };
    const inputSchema = {
      type: "object",
      properties: { text: { type: "string" } },
      required: ["text"],
    };
    let loaded;
    server.tool("cold", { inputSchema, annotations }, () => (loaded ??= sleep(1100, "done")));
    server.tool("slow", { inputSchema, annotations }, () => sleep(1100, "done"));
    const { url, close } = await serveHttp(server, { port: 0 });
    onTestFinished(close);
    const report = await checkServer({ url }, { revision });
    const atEdge = callsIn(report).filter((call) => call?.arguments?.text === "");
    expect(new Set(atEdge.map(({ name }) => name))).toEqual(new Set(["cold"]));
  },
);

const endless = result("tasks/get", (task) => {
  Object.assign(task, { status: "working", inputRequests: undefined, result: undefined });
});

test("calls a tool only once if its task is still working after a second", async () => {
  const parts = ["lists", "tool calls", "bare calls"];
  const report = await checkModelServer("http", MODERN, endless, { parts });
  expect(callsIn(report).filter(({ name }) => name === "export")).toHaveLength(1);
});

test.each(["2025-06-18", ...MODERN])(
  "under %s, does not accuse a server whose only tool outlasts the check",
  async (revision) => {
    const slow = new Server({ name: "slow", version: "1", limits: { drainMs: 1 } });
    const annotations = { readOnlyHint: true, openWorldHint: false };
    slow.tool("export", { task: true, annotations }, async (_, { signal, progress }) => {
      for (let step = 0; ; step++) {
        progress(step);
        await sleep(200, undefined, { signal });
      }
    });
    const { url, close } = await serveHttp(slow, { port: 0 });
    onTestFinished(close);
    const report = await checkServer({ url }, { revision });
    expect(callsIn(report).map(({ name }) => name)).toContain("export");
    expect(broken(report)).toEqual([]);
  },
);

test("says so when a server forgets each session at once", async () => {
  const forgetful = head((_, { headers }) => headers["mcp-session-id"], 404);
  const { unfinished } = await checkModelServer(
    "http",
    LATEST,
    { ...forgetful, onSend: (_, { method }) => (method === "initialize" ? undefined : []) },
    { parts: ["lists"] },
  );
  expect(unfinished.join()).toContain("turned requests away with HTTP 404");
});

describe("rejects", () => {
  test("a command that does not exist, and a revision that is unknown or not spoken", async () => {
    await expect(checkServer({ command: "tenon-no-such-command" })).rejects.toThrow(
      /no such command/,
    );
    await expect(checkServer(modelCommand(LATEST), { revision: "2020" })).rejects.toThrow(
      /Unknown revision/,
    );
    await expect(checkModelServer("http", LATEST, {}, { revision: MODERN[0] })).rejects.toThrow(
      /It speaks 2025-11-25/,
    );
  });

  test("a URL that is none, or where the connection is dropped", async () => {
    await expect(checkServer({ url: "localhost:3000" })).rejects.toThrow(/must begin with http/);
    const url = await listen((request) => request.socket.destroy());
    await expect(checkServer({ url })).rejects.toThrow(/Cannot reach/);
  });

  test("a client that never connects, with its last words", async () => {
    const check = checkClient(script("throw new Error('bad flag')"), { revision: LATEST[0] });
    await expect(check).rejects.toThrow(/never connected.*code 1.*bad flag/);
  });

  test("when it is told to stop", async () => {
    const check = checkServer(script("setInterval(() => {}, 1000)"), {
      signal: AbortSignal.timeout(200),
      timeoutMs: 600_000,
    });
    await expect(check).rejects.toMatchObject({ name: "TimeoutError" });
  });
});
