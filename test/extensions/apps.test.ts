import { view, viewUriOf } from "mcp-tenon/apps";
import { describe, expect, test } from "vitest";
import {
  callerOf,
  clientOf,
  ERAS,
  namesOf,
  newServer,
  PAGE,
  REVISIONS,
  SHOWS_VIEWS,
  STATELESS,
  textOf,
  wireTo,
} from "./support.js";

const csp = { connectDomains: ["https://api.example.com"] };

function weather(options = {}) {
  const server = newServer({ name: "weather", ...options });
  server.tool("forecast", { view: view({ html: PAGE, csp, prefersBorder: true }) }, () => "Sunny");
  server.tool("refresh", { view: view({ visibility: ["app"] }) }, () => "Still sunny");
  return server;
}

describe.each(REVISIONS)("under %s", (revision) => {
  test("a host gets the link, the visibility, and the view with its type and its CSP", async () => {
    const client = await clientOf(weather(), revision, SHOWS_VIEWS);
    const uri = "ui://weather/forecast";
    expect((await client.listTools()).map(({ _meta }) => _meta)).toEqual([
      { ui: { resourceUri: uri } },
      { ui: { visibility: ["app"] } },
    ]);
    const described = {
      uri,
      mimeType: "text/html;profile=mcp-app",
      _meta: { ui: { csp, prefersBorder: true } },
    };
    expect((await client.readResource(uri)).contents).toEqual([{ ...described, text: PAGE }]);
    expect(await client.listResources()).toEqual([{ ...described, name: uri }]);
  });

  test("a client without the extension gets the plain result, and no tool that is only for views", async () => {
    const server = weather();
    // The list that the first client gets must not be served again to the second.
    await (await clientOf(server, revision, SHOWS_VIEWS)).listTools();
    const client = await clientOf(server, revision);
    expect(namesOf(await client.listTools())).toEqual(["forecast"]);
    expect(textOf(await client.callTool("forecast"))).toBe("Sunny");
  });
});

test("a list that depends on the client is not for a shared cache", async () => {
  const wire = await wireTo(weather({ cache: { ttlMs: 1000, cacheScope: "public" } }), STATELESS);
  expect((await wire.ask("tools/list")).result).toMatchObject({
    ttlMs: 1000,
    cacheScope: "private",
  });
});

test.each([
  ["text", () => "a"],
  ["bytes", () => new Uint8Array(1)],
  ["JSON", () => ({ a: 1 })],
  ["a ready result", () => ({ contents: [{ uri: "a://b", text: "" }] })],
])("a resource's _meta reaches contents that are %s", async (_, handler) => {
  const server = newServer();
  server.resource("a://b", { _meta: { "example.com/x": 1 } }, handler);
  const { contents } = await (await clientOf(server)).readResource("a://b");
  expect(contents[0]._meta).toEqual({ "example.com/x": 1 });
});

test("the contents' own _meta wins, and the contents of other URIs get none", async () => {
  const server = newServer();
  const contents = [
    { uri: "a://b", text: "", _meta: { x: 2 } },
    { uri: "a://other", text: "" },
  ];
  server.resource("a://b", { _meta: { x: 1, y: 1 } }, () => ({ contents }));
  const read = await (await clientOf(server)).readResource("a://b");
  expect(read.contents.map(({ _meta }) => _meta)).toEqual([{ x: 2, y: 1 }, undefined]);
});

test("tools share a view, which goes with the last of them and can come back", async () => {
  const server = newServer();
  const shared = view({ uri: "ui://test/page", html: async () => PAGE });
  const tools = [
    server.tool("a", { view: shared }, () => ""),
    server.tool("b", { view: shared, _meta: { other: 1 } }, () => ""),
    server.tool("c", { view: view({ uri: "ui://test/page", visibility: ["app"] }) }, () => ""),
  ];
  const client = await clientOf(server, STATELESS, SHOWS_VIEWS);
  const listed = await client.listTools();
  expect(listed.map(viewUriOf)).toEqual(Array(3).fill("ui://test/page"));
  expect(listed[1]._meta.other).toBe(1);
  for (const tool of tools) {
    expect((await client.readResource("ui://test/page")).contents[0].text).toBe(PAGE);
    tool.remove();
    tool.remove();
  }
  expect(await client.listResources()).toEqual([]);
  server.tool("a", { view: shared }, () => "");
  expect(await client.listResources()).toHaveLength(1);
});

test.each(ERAS)("the view of a hidden tool is hidden with it, under %s", async (revision) => {
  const server = newServer();
  const visible = ({ principal }) => principal.id === "ann";
  server.tool("purge", { visible, view: view({ html: PAGE }) }, () => "");
  const [ann, bob] = [
    await callerOf(server, revision, "ann"),
    await callerOf(server, revision, "bob"),
  ];
  expect(await ann.listResources()).toHaveLength(1);
  expect(await bob.listResources()).toEqual([]);
  await expect(bob.readResource("ui://test/purge")).rejects.toThrow("Resource not found");
});

test("a registration that fails leaves neither the tool nor the view", async () => {
  const server = newServer();
  server.resource("ui://test/taken", {}, () => "Another's");
  expect(() => server.tool("taken", { view: view({ html: PAGE }) }, () => "")).toThrow(
    "already registered",
  );
  expect(() => server.tool("a b", { view: view({ html: PAGE }) }, () => "")).toThrow("a name is");
  expect(() => server.tool("c", { view: view({ uri: "ui://none" }) }, () => "")).toThrow(
    'nothing is registered as "ui://none"',
  );
  expect(() => server.tool("d", { view: { html: PAGE } }, () => "")).toThrow("mcp-tenon/apps");
  const client = await clientOf(server);
  expect(await client.listTools()).toEqual([]);
  expect(namesOf(await client.listResources())).toEqual(["ui://test/taken"]);
});

test.each([
  [{}, 'needs "html"'],
  [{ html: "view.html" }, "the text of a page"],
  [{ html: Buffer.from(PAGE) }, "the text of a page"],
  [{ html: PAGE, uri: "https://example.com" }, "begins with ui://"],
  [{ html: PAGE, uri: "ui://a/{b}" }, "no spaces or variables"],
  [{ visibility: "app" }, '"model", "app" or both'],
  [{ visibility: [] }, '"model", "app" or both'],
  [{ visibility: ["app"], csp }, 'belongs with the "html"'],
  [{ html: PAGE, connectDomains: [] }, 'It belongs in "csp"'],
  [{ html: PAGE, csp: { connectDomains: "https://a.example" } }, "a list of origins"],
  [{ html: PAGE, csp: { frameDomains: ["https://a.example; script-src *"] } }, "where an origin"],
  [{ html: PAGE, permissions: { camera: true } }, "{ camera: {} }"],
  [{ html: PAGE, prefersBorder: "yes" }, "true or false"],
])("the options %j are refused", (options, cause) => {
  expect(() => view(options)).toThrow(cause);
});
