// What the inspector does for views without a browser: their policy, their sandbox and their steps.
import { once } from "node:events";
import { request } from "node:http";
import { resolve } from "node:path";
import { formatTranscript, judge, readTranscript } from "mcp-tenon/conformance";
import { describe, expect, onTestFinished, test } from "vitest";
import { explainTranscript } from "../../src/inspector/explain/explain-transcript.js";
import { mermaidLines } from "../../src/inspector/explain/mermaid.js";
import { terminalLines } from "../../src/inspector/explain/terminal.js";
import { SandboxServer } from "../../src/inspector/live/apps/sandbox-server.js";
import { approveCsp, viewDirectives } from "../../src/inspector/live/apps/view-policy.js";
import { CatalogueKeeper } from "../../src/inspector/live/catalogue.js";
import { Inspector } from "../../src/inspector/live/inspector.js";
import { measurePosted } from "../../src/inspector/page/sandbox/posted-messages.js";
import { clientScriptsOf } from "../../src/inspector/replay/client-script.js";
import { client, handshake, HOSTILE, server, transcriptOf } from "./support.js";

const PAGE = { origin: "http://localhost:4000", listeningPort: 5000 };

describe("a view's CSP", () => {
  const kept = (origin, port = 5000) =>
    approveCsp({ connectDomains: [origin] }, [port]).csp.connectDomains !== undefined;

  test.each([
    "https://api.example.com",
    "https://*.example.com:*",
    "wss://example.com:5000",
    "http://127.0.0.1:5001",
    "example.com/path/",
  ])("keeps %s", (origin) => expect(kept(origin)).toBe(true));

  test.each([
    "http://127.0.0.1:5000",
    "HTTP://localhost:05000/action",
    "ws://127.0.0.1:*",
    "*.localhost:*",
    "any.example:5000",
    "*",
    "http:",
    "'unsafe-eval'",
    "a.example; script-src *",
    "a.example\r\nset-cookie: a=b",
    `${"a".repeat(300)}.example`,
    7,
  ])("leaves out %j", (origin) => expect(kept(origin)).toBe(false));

  test("leaves out an origin without a port if the inspector is on port 80", () => {
    expect([kept("http://localhost", 80), kept("http://localhost")]).toEqual([false, true]);
  });

  test("says what is wrong with a declaration of another shape", () => {
    const many = Array.from({ length: 51 }, (_, at) => `https://${at}.example`);
    const { csp, refusals } = approveCsp({ connectDomains: "a.example", frameDomains: many }, []);
    expect(csp).toEqual({ frameDomains: many.slice(0, 50) });
    expect(refusals.join(" ")).toMatch(/connectDomains .* not a list\. Only the first 50/);
    expect(approveCsp([], []).refusals).toEqual(["Its csp is [], which is not an object."]);
  });

  test("has the spec's default when nothing is declared", () => {
    expect(viewDirectives({})).toEqual(
      expect.arrayContaining([
        ...["default-src 'none'", "connect-src 'none'", "frame-src 'none'", "object-src 'none'"],
        ...["script-src 'self' 'unsafe-inline'", "style-src 'self' 'unsafe-inline'"],
        ...["img-src 'self' data:", "media-src 'self' data:", "base-uri 'self'"],
      ]),
    );
  });
});

test("the sandbox serves two documents for an open view, and nothing else", async () => {
  const sandboxes = new SandboxServer();
  onTestFinished(() => sandboxes.close());
  const connectDomains = ["localhost:4000", "localhost:5000", "https://a.example"];
  const { url, close } = await sandboxes.open(PAGE, { connectDomains });
  async function answerTo(address, options = {}) {
    const [response] = await once(request(address, options).end(), "response");
    response.destroy();
    return `${response.statusCode} ${response.headers["content-security-policy"]}`;
  }
  expect(await answerTo(url)).toContain(`frame-src ${url}/view; frame-ancestors ${PAGE.origin};`);
  expect(await answerTo(`${url}/view`)).toMatch(
    /^200 .*connect-src https:\/\/a\.example;.*; sandbox allow-scripts allow-forms$/,
  );
  expect(await answerTo(url, { headers: { host: "page.example" } })).toMatch(/^403/);
  const missing = "404 default-src 'none'; sandbox";
  for (const path of ["/", "/action", "/events", "/transcript"])
    expect(await answerTo(new URL(path, url))).toBe(missing);
  expect(await answerTo(url, { method: "POST" })).toBe(missing);
  close();
  expect([await answerTo(url), await answerTo(`${url}/view`)]).toEqual([missing, missing]);
});

test("a posted value is refused if it is not JSON, or is too long", () => {
  const circle = { inner: {} };
  circle.inner = circle;
  const flaws = [{ list: [1, "a", null] }, circle, 1n, new Uint8Array(9), Array(2 ** 24)].map(
    (value) => measurePosted(value).flaw,
  );
  const notJson = "is not a JSON value";
  expect(flaws).toEqual([undefined, notJson, notJson, notJson, "is over the limit of 4 MiB"]);
});

test("a view cannot use up the conversation's memory, and few stay open", async () => {
  const args = [resolve("test/inspector/servers/probe-server.js")];
  const [sandboxes, updates] = [new SandboxServer(), []];
  const target = { command: process.execPath, args };
  const inspector = new Inspector({ target }, (one) => updates.push(one), 4_000_000, sandboxes);
  onTestFinished(() => Promise.all([inspector.close(), sandboxes.close()]));
  const act = (action) => inspector.act(action, PAGE);
  await inspector.start(undefined);
  await expect.poll(() => updates.some(({ catalogue }) => catalogue)).toBe(true);
  const call = await act({ action: "call", key: "show", name: "show" });
  const open = async () => (await act({ action: "open-view", call })).id;
  const messages = [{ sender: "view", text: JSON.stringify("x".repeat(200_000)) }];
  const report = (view) => act({ action: "view-traffic", view, messages });

  const first = await open();
  await report(first);
  await report(first);
  await expect(report(first)).rejects.toThrow(/A quarter of the conversation's memory/);
  const second = await open();
  await report(second);
  for (let count = 0; count < 16; count++) await open();
  await expect(report(second)).rejects.toThrow(/too many were open/);
  await act({ action: "connect" });
  await expect(open()).rejects.toThrow(/not connected/);
});

test("a gateway's repeats are neither listed nor linted, but no other tool can hide so", async () => {
  const tool = (name, visibility?, standsFor?) => ({
    ...{ name, inputSchema: { type: "object" } },
    _meta: { ui: { visibility }, "mcp-tenon/origin": { mounts: ["a"], prefix: "", standsFor } },
  });
  const tools = [
    tool("a__poll"),
    tool("poll", ["app"], "a__poll"),
    tool("seen", ["model"], "a__poll"),
    tool("sly", ["app"], "sly"),
  ];
  const lists = new CatalogueKeeper({}, () => {}, String);
  const source = { serverCapabilities: { tools: {} }, listTools: async () => tools };
  const toolPages = { pages: [tools] };
  await lists.list({ client: source, epoch: 1, toolPages, isCurrent: () => true }, ["tools"]);
  for (const listed of [lists.catalogue.tools, lists.catalogue.lint.tools])
    expect(listed.map(({ name }) => name).sort()).toEqual(["a__poll", "seen", "sly"]);
});

describe("a view's messages in a transcript", () => {
  const posted = (sender, message) => ({
    kind: "view",
    view: 1,
    sender,
    text: client(message).text,
  });
  const call = (id, name) => ({ id, method: "tools/call", params: { name } });
  const result = (id) => ({ id, result: { content: [{ type: "text", text: "Done." }] } });
  const events = [
    ...handshake(),
    client(call(1, "a__poll")),
    server(result(1)),
    posted("view", call(1, "poll")),
    client(call(2, "a__poll")),
    server(result(2)),
    posted("host", result(1)),
    posted("view", call(2, "erase")),
    posted("host", { id: 2, error: { code: -32602, message: "No." } }),
    posted("view", HOSTILE),
    posted("view", { id: 3, method: "ui/open-link", params: { url: "https://a.example/" } }),
    posted("host", { id: 3, method: "ui/resource-teardown", params: { reason: "Bye." } }),
    { kind: "view", view: 1, sender: "host", text: "Bye.", closed: true },
  ];
  const transcript = readTranscript(formatTranscript(transcriptOf(events)));
  const plain = transcriptOf(events.filter(({ kind }) => kind !== "view"));
  const explanation = explainTranscript(transcript);

  test("are paired, and kept apart from the user's own calls", () => {
    const steps = explanation.steps.slice(4);
    expect(
      steps.map((one) => [one.party, one.topic, one.title, one.partner ?? one.unansweredState]),
    ).toEqual([
      [undefined, "tools", "tools/call", 5],
      [undefined, "tools", "result", 4],
      ["view", "apps", "tools/call", 9],
      [undefined, "apps", "tools/call", 8],
      [undefined, "apps", "result", 7],
      ["view", "apps", "result", 6],
      ["view", "apps", "tools/call", 11],
      ["view", "apps", "error -32602", 10],
      ["view", "apps", "not JSON-RPC", undefined],
      ["view", "apps", "ui/open-link", "cancelled"],
      ["view", "apps", "ui/resource-teardown", "unanswered"],
      ["view", "apps", "removes the view", undefined],
    ]);
    for (const { spec } of steps.filter(({ party }) => party)) expect(spec).toMatch(/apps\.mdx#\w/);
  });

  test("are drawn in the terminal and in Mermaid, with their text escaped", () => {
    const lines = [...terminalLines(explanation, { paint: (_, text) => text })].join("\n");
    expect(lines).toMatch(
      /client ← view +ui\/open-link #3 +https:\/\/a\.example\/.*\n.*its sandbox/,
    );
    expect(lines).not.toContain("\u001b");
    const mermaid = [...mermaidLines(explanation.steps)].join("\n");
    expect(mermaid).toContain("view->>C: tools/call: poll\n  C->>S: tools/call: a__poll");
    expect(mermaid).not.toContain("</script>");
  });

  test("are not judged, not replayed, and blamed on no server", () => {
    const verdicts = (one) => judge(one).map(({ rule, status }) => [rule, status]);
    const sent = (one) => clientScriptsOf(one)[0].flatMap(({ send }) => send?.text ?? []);
    const headlines = (one) => explainTranscript(one).headlines.map(({ text }) => text);
    for (const read of [verdicts, sent, headlines]) {
      expect(read(plain)).not.toEqual([]);
      expect(read(transcript)).toEqual(read(plain));
    }
  });
});
