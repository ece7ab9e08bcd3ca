// Proxies that are mounted beside each other, and beside a server's own entries.
import { proxy } from "mcp-tenon/gateway";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import {
  accepting,
  callerOf,
  clientOf,
  ERAS,
  failureOf,
  form,
  HANDSHAKE,
  mounting,
  namesOf,
  newServer,
  scripted,
  served,
  STATELESS,
  textOf,
  toolNamed,
  useFakeTimers,
} from "./support.js";

/** An upstream whose every answer is its label. */
function labelled(label, revision = HANDSHAKE) {
  const upstream = served(revision);
  const { server } = upstream;
  server.tool("work", {}, () => label);
  server.tool(`only-${label}`, {}, () => label);
  server.tool(
    "ask",
    {},
    async (_, { elicit }) => label + (await elicit("q", form("?"))).content.value,
  );
  server.prompt(
    "hello",
    { arguments: [{ name: "to" }], complete: { to: () => [label] } },
    () => label,
  );
  server.method(`acme/${label}`, () => ({ label }));
  return upstream;
}
/** Takes the names that the server has reported as left out. */
const clashesOf = ({ errors }) =>
  errors
    .splice(0)
    .map(({ message }) => /"(.*)" is left out/.exec(message)[1])
    .sort();
const sorted = (entries) => namesOf(entries).sort();

describe.each(ERAS)("for a caller of %s", (caller) => {
  const both = () => ({ a: labelled("a"), b: labelled("b", STATELESS) });

  test("prefixes keep two upstreams and the server's own entries apart", async () => {
    const server = mounting(both());
    server.tool("work", {}, () => "own");
    const client = await clientOf(server, caller, { elicit: () => accepting("!") });
    expect(client.serverInfo.name).toBe("outer");
    expect(sorted(await client.listTools()).join(" ")).toBe(
      "a__ask a__only-a a__work b__ask b__only-b b__work work",
    );
    expect(sorted(await client.listPrompts())).toEqual(["a__hello", "b__hello"]);
    expect(textOf(await client.callTool("work"))).toBe("own");
    for (const label of ["a", "b"]) {
      const name = `${label}__hello`;
      expect(textOf(await client.callTool(`${label}__work`))).toBe(label);
      expect(textOf(await client.callTool(`${label}__ask`))).toBe(`${label}!`);
      expect((await client.getPrompt(name)).messages[0].content.text).toBe(label);
      const completing = { ref: { type: "ref/prompt", name }, argument: { name: "to", value: "" } };
      expect((await client.complete(completing)).values).toEqual([label]);
    }
  });

  test("a name that no upstream has under its prefix is unknown, and is not sent", async () => {
    const upstreams = both();
    const client = await clientOf(mounting(upstreams), caller);
    for (const name of ["only-a", "b__only-a", "c__work", "a__"])
      expect(await failureOf(client.callTool(name))).toMatchObject({
        code: -32602,
        message: expect.stringContaining(`"${name}"`),
      });
    expect([...upstreams.a.got("tools/call"), ...upstreams.b.got("tools/call")]).toEqual([]);
  });

  test("without prefixes, a name is listed once, and calls reach the one that is listed", async () => {
    const [first, second] = [labelled("a"), labelled("b", STATELESS)];
    const server = mounting({ $first: first, $second: second });
    server.tool("only-a", {}, () => "own");
    const client = await clientOf(server, caller, { elicit: () => accepting("!") });
    expect(sorted(await client.listTools())).toEqual(["ask", "only-a", "only-b", "work"]);
    const answers = [];
    for (const name of ["only-a", "only-b", "work", "ask"])
      answers.push(textOf(await client.callTool(name)));
    expect(answers).toEqual(["own", "b", "a", "a!"]);
    expect(namesOf(second.got("tools/call"))).toEqual(["only-b"]);
    expect(clashesOf(server)).toEqual(["ask", "only-a", "work"]);
  });

  test("a name does not pass to the next upstream while the first is down", async () => {
    const [first, second] = [labelled("a"), labelled("b")];
    const target = vi.fn(first.target);
    const server = mounting({ $first: target, $second: second });
    const client = await clientOf(server, caller);
    await client.listTools();
    expect(clashesOf(server)).toEqual(["ask", "work"]);
    target.mockImplementation(() => expect.unreachable("It is down."));
    useFakeTimers();
    first.runs.at(-1).crash();
    await vi.advanceTimersByTimeAsync(30_000);
    expect((await failureOf(client.callTool("work"))).message).toContain("$first");
    expect(second.got("tools/call")).toEqual([]);
  });

  test("every page of an upstream's list is in the server's", async () => {
    const pages = ({ cursor }) =>
      cursor ? { tools: [toolNamed("two")] } : { tools: [toolNamed("one")], nextCursor: "c" };
    const client = await clientOf(
      mounting({ a: scripted(HANDSHAKE, { "tools/list": pages }) }),
      caller,
    );
    expect(textOf(await client.callTool("a__two"))).toBe("done");
    expect(sorted(await client.listTools())).toEqual(["a__one", "a__two"]);
  });

  test("an upstream that lacks prompts, resources and completions adds none", async () => {
    const lacking = {
      "prompts/list": undefined,
      "resources/list": undefined,
      "resources/templates/list": undefined,
    };
    const server = mounting({
      a: scripted(HANDSHAKE, lacking, { capabilities: { tools: {} } }),
      b: labelled("b"),
    });
    const client = await clientOf(server, caller);
    expect(namesOf(await client.listPrompts())).toEqual(["b__hello"]);
    expect([await client.listResources(), await client.listResourceTemplates()]).toEqual([[], []]);
    expect(server.events.filter(({ type }) => type !== "start")).toEqual([]);
  });

  test("middleware sees the outer name and the principal, and can refuse or change a call", async () => {
    const upstream = labelled("a");
    const server = mounting({ a: upstream });
    const seen = [];
    server.use(async ({ method, params, context }, next) => {
      if (method !== "tools/call") return next();
      seen.push([params.name, context.principal.id]);
      if (!context.principal.scopes.includes("write")) return { content: [], isError: true };
      params.arguments = { tenant: 7 };
      return { ...(await next()), checked: true };
    });
    const ann = await callerOf(server, caller, "ann", { scopes: ["write"] });
    expect(await ann.callTool("a__work")).toMatchObject({
      content: [{ text: "a" }],
      checked: true,
    });
    expect((await (await callerOf(server, caller, "bob")).callTool("a__work")).isError).toBe(true);
    expect(seen).toEqual([
      ["a__work", "ann"],
      ["a__work", "bob"],
    ]);
    expect(upstream.got("tools/call")).toMatchObject([{ name: "work", arguments: { tenant: 7 } }]);
  });

  test("an own tool's scopes are not got round through an upstream with the same name", async () => {
    const upstream = labelled("a");
    const server = mounting({ $a: upstream });
    server.tool("work", { scopes: ["admin"] }, () => "own");
    const bob = await callerOf(server, caller, "bob");
    expect((await failureOf(bob.callTool("work"))).message).toContain("admin");
    expect(clashesOf(server)).toEqual(["work"]);
    expect(upstream.got("tools/call")).toEqual([]);
  });

  test("includeTools and excludeTools hide tools from lists and from calls", async () => {
    const upstream = labelled("a");
    const target = Object.assign(upstream.target, {
      includeTools: ["work", "only-*"],
      excludeTools: ["work"],
    });
    const client = await clientOf(mounting({ a: target }), caller);
    expect(namesOf(await client.listTools())).toEqual(["a__only-a"]);
    for (const name of ["a__work", "a__ask"])
      expect((await failureOf(client.callTool(name))).code).toBe(-32602);
    expect(upstream.got("tools/call")).toEqual([]);
  });

  test("a custom method goes to the upstream whose prefix it has, and is tried on no other", async () => {
    const upstreams = both();
    const client = await clientOf(mounting(upstreams), caller);
    for (const label of ["a", "b"])
      expect(await client.request(`${label}__acme/${label}`)).toMatchObject({ label });
    for (const method of ["acme/b", "a__acme/b"])
      expect((await failureOf(client.request(method))).code).toBe(-32601);
    expect(upstreams.b.got("acme/b")).toHaveLength(1);
  });

  test("a custom method needs no prefix for the only upstream, unless the server has it too", async () => {
    const server = mounting({ a: labelled("a") });
    const client = await clientOf(server, caller);
    expect((await client.request("acme/a")).label).toBe("a");
    server.method("acme/a", () => ({ label: "own" }));
    expect((await client.request("acme/a")).label).toBe("own");
  });

  test("a proxy works within a mounted server, and is gone once it is removed", async () => {
    const made = proxy(labelled("a").target);
    onTestFinished(made.close);
    const [outer, middle] = [newServer(), newServer()];
    const mounted = middle.mount(made, { prefix: "inner" });
    outer.mount(middle, { prefix: "middle" });
    const client = await clientOf(outer, caller, { elicit: () => accepting("!") });
    expect(textOf(await client.callTool("middle__inner__ask"))).toBe("a!");
    mounted.remove();
    expect((await failureOf(client.callTool("middle__inner__work"))).code).toBe(-32602);
  });
});

test.each([
  [[], /command|url/],
  [["node server.js"], /command|url/],
  [[{}], /command|url/],
  [[{ url: "files" }], /URL/i],
  [[{ command: "x", arguments: [] }], /"arguments"/],
  [[{ command: "x", disabled: true }], /disabled/],
  [[{ command: "x" }, "files"], /takes options/],
  [[{ command: "x" }, { prefix: "a" }], /server\.mount/],
  [[{ command: "x" }, { env: {} }], /in the target/],
  [[{ command: "x" }, { limits: {} }], /new Server/],
  [[{ command: "x" }, { shared: "yes" }], /true or false/],
  [[{ command: "x" }, { onEvent: true }], /function/],
  [[{ command: "x" }, { name: 7 }], /proxy takes name/],
  [[{ command: "x" }, { revisions: ["2020-01-01"] }], /Unknown revision/],
])("proxy refuses %j", (given, message) => {
  expect(() => proxy(...given)).toThrow(message);
});
