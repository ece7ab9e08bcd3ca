import { checkClient, checkServer } from "mcp-tenon/conformance";
import { protect } from "mcp-tenon/auth";
import { serveHttp } from "mcp-tenon/node";
import { afterAll, expect, test } from "vitest";
import { HANDSHAKE, SPEC_REVISIONS } from "../../src/transcript/revisions.js";
import { bundle } from "./bundle.js";
import { everyFeature } from "./peers/tenon-server.js";

const server = await bundle("test/conformance/peers/tenon-server.ts");
const client = await bundle("test/conformance/peers/tenon-client.ts");
afterAll(() => Promise.all([server.remove(), client.remove()]));

function expectClean({ findings, revisions }, spoken, exercised) {
  const having = (wanted) => findings.filter(({ status }) => status === wanted);
  expect(having("fail").map(({ revision, message }) => `${revision} ${message}`)).toEqual([]);
  expect(revisions).toEqual(spoken);
  expect(having("pass").map(({ rule }) => rule)).toEqual(expect.arrayContaining(exercised));
}

const FEATURES = ["tools.input-validated", "progress.increases", "logging.level", "roots.declared"];
const token = "a-token-for-this-test-only-0123456789";

test("our server breaks no rule on stdio", async () => {
  const report = await checkServer({ command: process.execPath, args: [server.file] });
  expectClean(report, SPEC_REVISIONS, [
    ...FEATURES,
    "tasks.final",
    "rounds.asks-again",
    "jsonrpc.batch",
  ]);
});

test.each([
  [
    "Streamable HTTP",
    "/mcp",
    {},
    SPEC_REVISIONS,
    ["session.ended", "headers.mismatch", "tasks.final"],
  ],
  ["HTTP+SSE", "/sse", { legacySse: true }, HANDSHAKE, ["sse.endpoint"]],
  [
    "protected HTTP with polling",
    "/mcp",
    { pollAfterMs: 30, auth: protect({ token }) },
    SPEC_REVISIONS,
    ["auth.made-up-token"],
  ],
])("our server breaks no rule on %s", async (_, path, options, spoken, exercised) => {
  const { url, close } = await serveHttp(everyFeature(), { port: 0, ...options });
  const headers = options.auth && { Authorization: `Bearer ${token}` };
  const report = await checkServer(
    { url: new URL(path, url).href, headers },
    { sse: options.legacySse },
  ).finally(close);
  expectClean(report, spoken, [...FEATURES, ...exercised]);
  expect(JSON.stringify(report)).not.toContain(token);
});

test.each(["http", "stdio"])("our client breaks no rule on %s", async (transport) => {
  const report = await checkClient(
    { command: process.execPath, args: [client.file] },
    { transport },
  );
  expectClean(report, SPEC_REVISIONS, [
    "message.client-copes",
    "rounds.state-echoed",
    "tasks.poll-interval",
  ]);
});
