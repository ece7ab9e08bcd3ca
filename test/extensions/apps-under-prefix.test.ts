// A view knows its tools by their own server's names, wherever that server is mounted.
import { join } from "node:path";
import { memoryTransport, ToolError } from "mcp-tenon";
import { toolForView, view, viewUriOf } from "mcp-tenon/apps";
import { describe, expect, test } from "vitest";
import { pinGuardFor } from "../../src/cli/gateway/pins.js";
import { PinStore } from "../../src/host/pin-store.js";
import { started, text } from "../host/support.js";
import {
  clientOf,
  ERAS,
  folderWith,
  mounting,
  namesOf,
  newServer,
  PAGE,
  PAIRS,
  saying,
  scripted,
  served,
  SHOWS_VIEWS,
  STATELESS,
  textOf,
  toolNamed,
  transparent,
  wireTo,
} from "./support.js";

function addApp(server, word, uri = `ui://${word}/page`, poll = "poll") {
  server.tool(`show_${word}`, { view: view({ uri, html: `<p>${word}` }) }, () => `${word} shown`);
  server.tool(poll, { view: view({ visibility: ["app"] }) }, () => `${word} polled`);
  server.tool("erase", { view: view({ visibility: ["model"] }) }, () => `${word} erased`);
  return server;
}

function app(revision, ...args) {
  const upstream = served(revision);
  addApp(upstream.server, ...args);
  return upstream;
}

function outerOf(inner, options) {
  const outer = newServer(options);
  for (const [prefix, server] of Object.entries(inner)) outer.mount(server, { prefix });
  return outer;
}

const htmlOf = async (client, tool) =>
  (await client.readResource(viewUriOf(tool))).contents[0].text;

describe.each(PAIRS)("a caller of %s and an upstream of %s", (revision, inner) => {
  test.each([
    ["a proxy", () => mounting({ a: app(inner, "red") })],
    ["a mounted server", () => outerOf({ a: addApp(newServer(), "red") })],
    [
      "a gateway before a gateway",
      () => {
        const first = mounting({ a: app(inner, "red") });
        return transparent(() => memoryTransport(first));
      },
    ],
  ])("behind %s, any host finds a view's tool by its bare name", async (_, make) => {
    const server = make();
    const client = await clientOf(server, revision, SHOWS_VIEWS);
    const tools = await client.listTools();
    expect(tools.map(({ name, _meta }) => [name, _meta.ui.visibility])).toEqual([
      ["a__show_red", undefined],
      ["a__poll", ["app"]],
      ["a__erase", ["model"]],
      ["show_red", ["app"]],
      ["poll", ["app"]],
    ]);
    expect(await htmlOf(client, tools[0])).toBe("<p>red");
    expect(textOf(await client.callTool("poll"))).toBe("red polled");
    await expect(client.callTool("erase")).rejects.toThrow("Unknown tool");

    const plain = await clientOf(server, revision);
    expect(namesOf(await plain.listTools())).toEqual(["a__show_red", "a__erase"]);
    await expect(plain.callTool("poll")).rejects.toThrow("Unknown tool");
  });

  test("two servers with one URI and one tool name are kept apart", async () => {
    const upstreams = { a: app(inner, "red", "ui://page"), b: app(inner, "blue", "ui://page") };
    const client = await clientOf(mounting(upstreams), revision, SHOWS_VIEWS);
    const tools = await client.listTools();
    const openers = tools.filter(viewUriOf);
    expect(openers.map(viewUriOf)).toEqual(["ui://~a/page", "ui://~b/page"]);
    for (const [opener, word] of [
      [openers[0], "red"],
      [openers[1], "blue"],
    ]) {
      const [contents] = (await client.readResource(viewUriOf(opener))).contents;
      expect(contents).toMatchObject({ uri: viewUriOf(opener), text: `<p>${word}` });
      const { name } = toolForView(tools, opener, "poll");
      expect(textOf(await client.callTool(name))).toBe(`${word} polled`);
      expect(toolForView(tools, opener, "erase")).toBeUndefined();
    }
    expect(namesOf(tools)).not.toContain("poll");
    await expect(client.callTool("poll")).rejects.toThrow("Unknown tool");
  });

  test("a view that its server does not list is found, by either form of link", async () => {
    const uri = "ui://hidden";
    const _meta = { ui: { resourceUri: uri }, "ui/resourceUri": uri };
    const unlisted = scripted(inner, {
      "tools/list": () => ({ tools: [{ ...toolNamed("show"), _meta }] }),
      "resources/read": (params) => ({ contents: [{ ...params, text: `${params.uri} ${PAGE}` }] }),
    });
    const server = mounting({ a: app(inner, "red"), b: unlisted });
    const client = await clientOf(server, revision, SHOWS_VIEWS);
    const tool = (await client.listTools()).find(({ name }) => name === "b__show");
    expect(tool._meta["ui/resourceUri"]).toBe(viewUriOf(tool));
    expect(await htmlOf(client, tool)).toBe(`${uri} ${PAGE}`);
  });

  test("a gateway for one upstream keeps a tool that is only for views from other clients", async () => {
    const tools = [
      toolNamed("work"),
      { ...toolNamed("poll"), _meta: { ui: { visibility: ["app"] } } },
    ];
    const server = transparent(scripted(inner, { "tools/list": () => ({ tools }) }));
    expect(await (await clientOf(server, revision, SHOWS_VIEWS)).listTools()).toEqual(tools);
    expect(namesOf(await (await clientOf(server, revision)).listTools())).toEqual(["work"]);
  });
});

test("a view cannot name another server's tool, with prefixes or without", async () => {
  const other = scripted(STATELESS, {
    "tools/list": () => ({ tools: [toolNamed("work")] }),
    "tools/call": () => saying("done"),
  });
  for (const [upstreams, name] of [
    [{ $a: app(STATELESS, "red"), $b: other }, "work"],
    [{ $a: app(STATELESS, "red"), b: other }, "b__work"],
    [{ $a: app(STATELESS, "red"), b: app(STATELESS, "blue", undefined, "tick") }, "tick"],
  ]) {
    const tools = await (await clientOf(mounting(upstreams), STATELESS, SHOWS_VIEWS)).listTools();
    expect(namesOf(tools)).toContain(name);
    expect(toolForView(tools, tools[0], "poll").name).toBe("poll");
    expect(toolForView(tools, tools[0], name)).toBeUndefined();
  }
});

describe.each(ERAS)("under %s", (revision) => {
  test("middleware sees only real names, so a bare one gets past no guard", async () => {
    const server = outerOf({ a: addApp(newServer(), "red") });
    const seen = [];
    server.use(async ({ method, params }, next) => {
      if (method === "tools/call") seen.push(params.name);
      if (params.name === "a__poll") throw new ToolError("Not for you.");
      const result = await next();
      if (method !== "tools/list") return result;
      return {
        ...result,
        tools: result.tools.filter(({ name }) => name !== "a__show_red" || seen.length === 0),
      };
    });
    const client = await clientOf(server, revision, SHOWS_VIEWS);
    expect(textOf(await client.callTool("poll"))).toBe("Not for you.");
    expect(seen).toEqual(["a__poll"]);
    expect(namesOf(await client.listTools({ fresh: true }))).toEqual(["a__poll", "a__erase"]);
  });

  test("a guard is not passed by way of a gateway further upstream", async () => {
    const first = mounting({ a: app(revision, "red") });
    const server = transparent(() => memoryTransport(first));
    server.use(({ params }, next) => (params.name === "a__poll" ? "Not for you." : next()));
    const wire = await wireTo(server, revision, SHOWS_VIEWS.capabilities);
    expect(textOf((await wire.ask("tools/call", { name: "poll" })).result)).toBe("Not for you.");
  });

  test.each([
    ["mounted here", (inner) => inner, ""],
    ["one upstream", (inner) => transparent(() => memoryTransport(inner)), ""],
    ["a mounted upstream", (inner) => mounting({ m: () => memoryTransport(inner) }), "m__"],
  ])("with %s, a client without views that lists first changes nothing", async (_, wrap, lead) => {
    const server = wrap(outerOf({ a: addApp(newServer(), "red") }));
    const plain = await clientOf(server, revision);
    await plain.listTools();
    const client = await clientOf(server, revision, SHOWS_VIEWS);
    expect(namesOf(await client.listTools())).toEqual([
      ...["a__show_red", "a__poll", "a__erase"].map((name) => lead + name),
      ...["show_red", "poll"],
    ]);
    expect(JSON.stringify(await plain.listTools({ fresh: true }))).not.toContain("origin");
    expect(textOf(await client.callTool("poll"))).toBe("red polled");
  });

  test("an excluded tool does not run by its bare name, whoever has listed the tools", async () => {
    const inner = outerOf({ a: addApp(newServer(), "red") });
    const server = transparent(() => memoryTransport(inner), { shared: true });
    server.state.provider.settings.toolPatterns = { excludeTools: ["a__poll"] };
    await (await clientOf(server, revision)).listTools();
    const wire = await wireTo(server, revision, SHOWS_VIEWS.capabilities);
    const call = (name) => wire.ask("tools/call", { name });
    expect((await call("poll")).error.message).toMatch(/^Unknown tool "poll"\.(?!.*"poll")/);
    expect(textOf((await call("show_red")).result)).toBe("red shown");
  });

  test("an instance that has not listed the tools to a caller still finds a bare name", async () => {
    const upstream = app(revision, "red");
    const wire = await wireTo(mounting({ a: upstream }), revision, SHOWS_VIEWS.capabilities);
    const poll = async () => textOf((await wire.ask("tools/call", { name: "poll" })).result);
    expect(await poll()).toBe("red polled");
    const lists = upstream.got("tools/list").length;
    expect(await poll()).toBe("red polled");
    expect(upstream.got("tools/list")).toHaveLength(lists);
    expect(upstream.got("tools/call")).toHaveLength(2);
  });

  test("the server's own tool keeps its name, and a list in pages has each bare name once", async () => {
    const server = outerOf({ a: addApp(newServer(), "red") }, { pageSize: 2 });
    server.tool("poll", {}, () => "own");
    const client = await clientOf(server, revision, SHOWS_VIEWS);
    expect(namesOf(await client.listTools())).toEqual([
      ...["poll", "a__show_red", "a__poll", "a__erase", "show_red"],
    ]);
    expect(textOf(await client.callTool("poll"))).toBe("own");
  });

  test("a view that is added later, two mounts down, works too", async () => {
    const inner = newServer();
    const server = outerOf({ a: outerOf({ b: inner }) });
    addApp(inner, "red");
    const client = await clientOf(server, revision, SHOWS_VIEWS);
    const tools = await client.listTools();
    expect(toolForView(tools, tools[0], "poll").name).toBe("a__b__poll");
    expect(textOf(await client.callTool("poll"))).toBe("red polled");
  });
});

describe("a host with onView", () => {
  async function shownBy(servers, name, options = {}) {
    const views = [];
    const targets = Object.entries(servers).map(([key, one]) => [key, () => memoryTransport(one)]);
    const host = await started({
      servers: Object.fromEntries(targets),
      approve: () => true,
      onView: (one) => views.push(one),
      ...options,
    });
    await host.callTool(name, { n: 1 });
    expect(views).toHaveLength(1);
    return [views[0], host];
  }

  test.each([
    ["directly", "one__show_red", () => addApp(newServer(), "red")],
    ["behind a gateway", "one__a__show_red", () => mounting({ a: app(STATELESS, "red") })],
  ])("gives a view its own server's tools and no others, %s", async (_, name, make) => {
    const two = addApp(newServer(), "blue", undefined, "tick");
    const [shown, host] = await shownBy({ one: make(), two }, name);
    expect(shown).toMatchObject({
      tool: { name },
      arguments: { n: 1 },
      result: saying("red shown"),
    });
    expect((await shown.readResource(shown.uri)).contents[0].text).toBe("<p>red");
    expect(text(await shown.callTool("poll"))).toBe("red polled");
    for (const other of ["erase", "tick", "two__tick"])
      expect(await shown.callTool(other)).toMatchObject({ isError: true });
    expect(namesOf(await host.tools()).join()).not.toMatch(/poll|tick/);
    expect(await host.callTool(name.replace("show_red", "poll"))).toMatchObject({ isError: true });
  });

  test("takes a view's call through the guards, and gives the view the uncut result", async () => {
    const server = addApp(newServer(), "red");
    server.tool("secret", {}, () => "Read.");
    const asked = [];
    const [shown] = await shownBy({ one: server }, "one__show_red", {
      allow: { one: ["show_red", "poll"] },
      approve: ({ name }) => asked.push(name) === 1,
      resultChars: 3,
    });
    expect(text(shown.result)).toBe("red shown");
    expect(text(await shown.callTool("poll"))).toContain("did not approve");
    expect(text(await shown.callTool("secret"))).toContain("may call no tool");
    expect(asked).toEqual(["one__show_red", "one__poll"]);
  });
});

test("a gateway's pins let a later tool for views pass, and withhold it once a model could see it", async () => {
  const pins = await PinStore.open(join(folderWith({}), "pins.json"));
  const tools = [toolNamed("work")];
  const guard = pinGuardFor(pins, "inner", new Set(), () => {});
  const server = transparent(scripted(STATELESS, { "tools/list": () => ({ tools }) }), { guard });
  const client = await clientOf(server, STATELESS, SHOWS_VIEWS);
  await client.listTools();
  for (const [visibility, names] of [
    [["app"], ["work", "poll"]],
    ["app", ["work"]],
    [["app", "model"], ["work"]],
  ]) {
    tools[1] = { ...toolNamed("poll"), _meta: { ui: { visibility } } };
    expect(namesOf(await client.listTools({ fresh: true }))).toEqual(names);
  }
  await pins.whenSaved();
});
