// What the rules of MCP Apps make of recordings, and which tools of views the probe calls.
import { judge } from "mcp-tenon/conformance";
import { describe, expect, test } from "vitest";
import { client, handshake, server, transcriptOf } from "./fixture-transcripts.js";
import { broken, checkModelServer } from "./subjects/index.js";

const uri = "ui://shop/cart";
const mimeType = "text/html;profile=mcp-app";
const DECLARED = { extensions: { "io.modelcontextprotocol/ui": { mimeTypes: [mimeType] } } };
const LINK = { ui: { resourceUri: uri } };

/** Judges a list of one tool and then a read, and returns the status of each rule that applied. */
function statuses(answer, { _meta = LINK, capabilities = DECLARED, between = [] } = {}) {
  const tools = [{ name: "cart", inputSchema: { type: "object" }, _meta }];
  const transcript = transcriptOf([
    ...handshake(capabilities),
    client({ id: 1, method: "tools/list" }),
    server({ id: 1, result: { tools } }),
    ...between,
    client({ id: 2, method: "resources/read", params: { uri } }),
    server({ id: 2, ...answer }),
  ]);
  const findings = judge(transcript, { side: "server" }).filter(
    ({ rule, status }) => rule.startsWith("apps.") && status !== "skip",
  );
  return Object.fromEntries(findings.map(({ rule, status }) => [rule, status]));
}

const view = (item, more) => ({
  result: { contents: [{ uri, mimeType, text: "<p>", ...item }], ...more },
});
const error = (code, message) => ({ error: { code, message } });

test("a server that has its own use for `_meta.ui` and `ui://` is not judged", () => {
  expect(statuses(view({ mimeType: "text/html" }), { _meta: { ui: "compact" } })).toEqual({});
});

describe("a view that cannot be read", () => {
  const changed = server({ method: "notifications/tools/list_changed" });

  test.each([
    ["with the code for a missing resource", error(-32002, "No"), {}, "fail"],
    ["with words that say so", error(0, "Unknown resource"), {}, "fail"],
    ["as the server has no resources", error(-32601, "No"), {}, "fail"],
    ["with empty contents", { result: { contents: [] } }, {}, "fail"],
    ["for another reason", error(-32603, "The disk is busy"), {}, "inconclusive"],
    ["without the declaration", error(-32002, "No"), { capabilities: {} }, "inconclusive"],
    ["after the tools have changed", error(-32002, "No"), { between: [changed] }, "inconclusive"],
  ])("%s", (_, answer, options, status) => {
    expect(statuses(answer, options)["apps.link-exists"]).toBe(status);
  });
});

test.each([
  ["text/html; profile=mcp-app", "inconclusive"],
  ["text/html+skybridge", "fail"],
  [undefined, "fail"],
])("the media type %j", (type, status) => {
  expect(statuses(view({ mimeType: type }))["apps.media-type"]).toBe(status);
});

test.each([
  ["http://localhost:*", "pass"],
  ["http://[::1]:3000", "pass"],
  ["cdn.example.com", "pass"],
  ["https://cdn.example.com/npm/@scope/", "pass"],
  ["*", "fail"],
  ["", "fail"],
  ["https://a.example.com https://b.example.com", "fail"],
  ["https://example.com/;script-src", "fail"],
])("the origin %j", (origin, status) => {
  const _meta = { ui: { csp: { frameDomains: [origin] } } };
  expect(statuses(view({ _meta }))["apps.csp-origins"]).toBe(status);
});

test("a CSP on the result does not count as one on the contents", () => {
  const answer = view({}, { _meta: { ui: { csp: { connectDomains: ["https://example.com"] } } } });
  expect(statuses(answer)["apps.sandbox-on-contents"]).toBe("fail");
});

describe.each(["2025-11-25", "2026-07-28"])("in %s, a tool that only views see", (revision) => {
  async function called(calls) {
    const subject = { apps: true, tools: [], calls };
    const report = await checkModelServer("http", [revision], subject, { rules: ["apps"] });
    expect(broken(report)).toEqual([]);
    return report.transcript.entries
      .filter(({ text }) => text?.includes('"method":"tools/call"'))
      .map(({ text }) => JSON.parse(text).params.name);
  }

  test("is called only if it is safe, or if the user names it", async () => {
    expect(await called()).toEqual(["chart", "refresh"]);
    expect(await called({ save: true })).toEqual(["save", "chart", "refresh"]);
    expect(await called(false)).toEqual([]);
  });
});
