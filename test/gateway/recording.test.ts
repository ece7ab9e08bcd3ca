import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { readTranscript } from "mcp-tenon/conformance";
import { connect } from "mcp-tenon/node";
import { expect, onTestFinished, test } from "vitest";
import { recordCallers } from "../../src/cli/gateway/recording.js";
import { explainTranscript } from "../../src/inspector/explain/explain-transcript.js";
import { pairTranscript } from "../../src/transcript/pair-transcript.js";
import { listenOnHttp } from "../../src/transports/http/server/serve-http.js";
import { testServer } from "../http/test-server.js";
import { callTool, initialize, openSession, post, rpc, send, textOf } from "../http/wire.js";

function record(secrets = []) {
  const folder = mkdtempSync(join(tmpdir(), "tenon-recording-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, "callers.jsonl");
  const recording = recordCallers(file, secrets, (text) => expect.unreachable(text));
  const text = () => readFileSync(file, "utf8");
  const steps = () => explainTranscript(readTranscript(text())).steps;
  return { recording, text, steps, problems: () => steps().flatMap((step) => step.problems) };
}

async function serve(options = {}, secrets = []) {
  const recorded = record(secrets);
  const made = testServer({ limits: { drainMs: 1, settleMs: 1 } });
  const { url, close } = await listenOnHttp(
    made.server,
    { port: 0, legacySse: true, ...options },
    (request, response) => {
      recorded.recording.watchHttp(request, response);
      if (request.url === "/health") response.end("ok");
      return response.writableEnded;
    },
  );
  onTestFinished(close);
  return { ...recorded, ...made, url };
}

test("callers of every kind, whose ids collide, are paired and break no rule", async () => {
  const { url, text, problems } = await serve();
  const overHttpSse = (to, init) =>
    init.method === "POST" && !to.includes("sessionId=")
      ? Promise.resolve(new Response(null, { status: 405 }))
      : fetch(to, init);
  const kinds = [
    [{ url }, "2026-07-28"],
    [{ url }, "2025-11-25"],
    [{ url }, "2025-06-18"],
    [{ url }, undefined],
    [{ url, fetch: overHttpSse }, "2025-06-18"],
  ];
  await Promise.all(
    [...kinds, ...kinds, ...kinds].map(async ([target, revision], at) => {
      const name = `caller ${at}`;
      const elicit = () => ({ action: "accept", content: { name } });
      const client = await connect(target, { revisions: revision && [revision], elicit });
      const long = name.repeat(at % 4 ? 1 : 10_000);
      const results = await Promise.all([
        client.callTool("greet"),
        client.callTool("echo", { text: long }),
      ]);
      expect(results.map(textOf)).toEqual([`Hello, ${name}.`, long]);
      await client.close();
    }),
  );
  expect(problems()).toEqual([]);
  const { sessions } = pairTranscript(readTranscript(text()));
  const requests = sessions.flatMap(({ messages }) => messages).filter((m) => m.kind === "request");
  expect(requests.filter(({ response }) => !response)).toEqual([]);
  const echoes = requests.filter(({ params }) => params.name === "echo");
  expect(echoes).toHaveLength(15);
  for (const { params, result } of echoes) expect(textOf(result)).toBe(params.arguments.text);
  expect(sessions.filter(({ connection }) => connection.transport === "sse")).toHaveLength(3);
});

test("a hang-up is a cancellation, and a change reaches its listener", async () => {
  const { url, server, nextCall, steps, problems } = await serve();
  const [streaming, session] = await Promise.all([callTool(url, "stream"), openSession(url)]);
  const standalone = await session.get();
  server.tool("new", {}, () => "");
  await standalone.message();
  streaming.hangUp();
  await (
    await nextCall()
  ).aborted;
  expect(steps().flatMap((step) => step.unansweredState ?? [])).toEqual(["cancelled"]);
  expect(problems()).toEqual([]);
});

test("a slow check of credentials loses no body, and no credential is recorded", async () => {
  const auth = async ({ headers }) => {
    await setImmediate();
    return headers.authorization === "Bearer right-token" ? { id: "alice", scopes: [] } : undefined;
  };
  const { url, text, problems } = await serve({ auth }, ["upstream-key"]);
  const said = { text: "right-token, upstream-key and more" };
  const headers = { authorization: "Bearer right-token", cookie: "sid=cookie-value" };
  expect(textOf(await (await callTool(url, "echo", said, headers)).json())).toBe(said.text);
  const refused = await callTool(url, "echo", {}, { authorization: "Bearer wrong-token" });
  expect(refused.status).toBe(401);
  expect(problems().filter(({ side }) => side === "server")).toEqual([]);
  expect(text()).toContain("and more");
  expect(text()).not.toMatch(/right-token|wrong-token|upstream-key|cookie-value/);
});

test("what the interceptor answers is not served, and other paths are not recorded", async () => {
  const { url, steps } = await serve();
  expect(await (await send(new URL("/health", url), "GET")).text()).toBe("ok");
  expect((await post(new URL("/token?code=1", url), "code=1")).status).toBe(404);
  expect(steps()).toEqual([]);
});

test("the caller on stdio is recorded", () => {
  const { recording, text, steps, problems } = record(["upstream-key"]);
  const onTraffic = recording.onStdioTraffic();
  const serverInfo = { name: "upstream-key", version: "1" };
  const result = { protocolVersion: "2025-11-25", capabilities: {}, serverInfo };
  onTraffic("client", JSON.stringify(initialize("2025-11-25")));
  onTraffic("server", JSON.stringify({ jsonrpc: "2.0", id: 0, result }));
  onTraffic("client", JSON.stringify(rpc(undefined, "notifications/initialized")));
  expect(steps().filter(({ partner }) => partner !== undefined)).toHaveLength(2);
  expect(problems()).toEqual([]);
  expect(text()).not.toContain("upstream-key");
  expect(recording.failure).toBeUndefined();
});
