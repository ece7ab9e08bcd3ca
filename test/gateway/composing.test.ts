// A proxy among other things: behind another, beside middleware, and after it has been taken away.
import { RpcError } from "mcp-tenon";
import { proxy } from "mcp-tenon/gateway";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import {
  accepting,
  callerOf,
  clientAt,
  clientOf,
  ERAS,
  EVERYTHING,
  failureOf,
  form,
  HANDSHAKE,
  listening,
  mounting,
  never,
  newServer,
  saying,
  scripted,
  served,
  soon,
  STATELESS,
  textOf,
  transparent,
  useFakeTimers,
} from "./support.js";

function offering(label, ...uris) {
  const upstream = served(HANDSHAKE);
  for (const uri of uris) upstream.server.resource(uri, { name: label }, () => label);
  return upstream;
}
const readBy = async (client, uri) => (await client.readResource(uri)).contents[0].text;

function refusing(server, secret) {
  server.use(({ params }, next) => {
    if (params.uri === secret) throw new RpcError(-32602, "Not for you.");
    return next();
  });
  return server;
}

test("a gateway in front of a gateway keeps its sessions apart", async () => {
  const upstream = scripted(HANDSHAKE);
  const { url } = await listening(transparent(upstream));
  const front = transparent({ url });
  for (const client of [await clientOf(front, HANDSHAKE), await clientOf(front, HANDSHAKE)])
    await client.callTool("work");
  const callsOf = ({ received }) => received.filter(({ method }) => method === "tools/call").length;
  expect(upstream.runs.map(callsOf).filter(Boolean)).toEqual([1, 1]);
});

describe.each(ERAS)("for a caller of %s", (caller) => {
  test("middleware that refuses a URI also refuses it under its server's name", async () => {
    const server = refusing(mounting({ a: offering("a", "x://secret", "x://open") }), "x://secret");
    const client = await clientOf(server, caller);
    expect(await readBy(client, "proxy://a/x://open")).toBe("a");
    const uri = "proxy://a/x://secret";
    for (const attempt of [client.readResource(uri), client.subscribe(uri, () => {})])
      expect((await failureOf(attempt)).message).toBe("Not for you.");
  });

  test("an update within a resource is checked by its own URI", async () => {
    const script = { "resources/subscribe": () => ({}) };
    const upstream = scripted(HANDSHAKE, script, { capabilities: EVERYTHING });
    const client = await callerOf(
      refusing(mounting({ a: upstream }), "x://d/secret"),
      caller,
      "ann",
    );
    const heard = [];
    await client.subscribe("x://d", (uri) => heard.push(uri));
    for (const uri of ["x://d/secret", "x://d/open"])
      upstream.runs[0].emit({ method: "notifications/resources/updated", params: { uri } });
    await soon(() => expect(heard).toEqual(["x://d/open"]));
  });

  test("a URI does not pass to another server when its own will not start for a new caller", async () => {
    const b = offering("b", "f:///doc");
    const target = vi.fn(b.target);
    const server = mounting({ a: offering("a", "f:///{+path}"), b: target });
    expect(await readBy(await clientOf(server, caller), "f:///doc")).toBe("b");
    target.mockImplementation(() => expect.unreachable("It will not start."));
    const error = await failureOf(readBy(await clientOf(server, caller), "f:///doc"));
    expect(error.message).toContain('"b" is not running');
  });

  test("a server's name in a URI does not pass to another when it is taken away", async () => {
    const server = mounting({});
    const mounts = ["a", "b"].map((label) => {
      const inner = newServer({ name: label });
      const files = proxy(offering(label, "x://same").target);
      onTestFinished(files.close);
      inner.mount(files, { prefix: "files" });
      return server.mount(inner, { prefix: label });
    });
    const client = await clientOf(server, caller);
    const [first, second] = (await client.listResources()).map(({ uri }) => uri);
    mounts[0].remove();
    expect((await failureOf(readBy(client, first))).message).toContain("not found");
    expect(await readBy(client, second)).toBe("b");
  });

  test("taking a proxy away ends its upstreams", async () => {
    const upstream = scripted(HANDSHAKE);
    const server = mounting({});
    const mount = server.mount(proxy(upstream.target), { prefix: "a" });
    await (await clientOf(server, caller)).callTool("a__work");
    mount.remove();
    await soon(() => expect(upstream.running()).toBe(0));
  });

  test("a handshake upstream's field resultType does not have its call repeated", async () => {
    const script = { "tools/call": () => ({ ...saying("paid"), resultType: "input_required" }) };
    const upstream = scripted(HANDSHAKE, script);
    const client = await clientOf(transparent(upstream), caller);
    expect([textOf(await client.callTool("work")), upstream.got("tools/call").length]).toEqual([
      "paid",
      1,
    ]);
  });

  test("a stateless upstream that waits for an answer is not idle", async () => {
    useFakeTimers();
    const upstream = served(STATELESS);
    upstream.server.tool(
      "ask",
      {},
      async (_, { elicit }) => (await elicit("well", form("Well?"))).action,
    );
    const elicit = () => vi.advanceTimersByTimeAsync(12 * 60_000).then(() => accepting("yes"));
    const client = await clientOf(transparent(upstream), caller, { elicit });
    expect([textOf(await client.callTool("ask")), upstream.runs.length]).toEqual(["accept", 1]);
  });
});

test("one principal cannot take the places of the others", async () => {
  const upstream = scripted(HANDSHAKE, {
    "tools/call": ({ name }) => (name === "hold" ? never() : saying("done")),
  });
  const server = transparent(upstream, { limits: { upstreams: 4 } });
  await callerOf(server, HANDSHAKE, "ann");
  for (const held of [1, 2]) {
    (await callerOf(server, HANDSHAKE, "hog")).callTool("hold").catch(() => {});
    await soon(() => expect(upstream.got("tools/call")).toHaveLength(held));
  }
  expect((await failureOf(callerOf(server, HANDSHAKE, "hog"))).message).toContain("half of");
  expect(textOf(await (await callerOf(server, HANDSHAKE, "bob")).callTool("work"))).toBe("done");
});

test("a key in the path of an upstream's URL is in no error and no event", async () => {
  const gone = await listening(newServer());
  await gone.close();
  const server = transparent({ url: `${gone.url}/key-0123456789` }, { name: undefined });
  const { url } = await listening(server);
  const { message } = await failureOf(clientAt({ url }, HANDSHAKE));
  expect(message).toContain(new URL(gone.url).origin);
  expect(JSON.stringify([message, server.events])).not.toContain("key-0123456789");
});

test("a target that throws gives its place back", async () => {
  useFakeTimers();
  const target = vi.fn(scripted(HANDSHAKE).target);
  target.mockImplementationOnce(() => expect.unreachable("It will not start."));
  const client = await clientOf(mounting({ a: target }, { limits: { upstreams: 1 } }), HANDSHAKE);
  expect((await failureOf(client.request("tools/call", { name: "a__work" }))).message).toContain(
    "will not start",
  );
  await vi.advanceTimersByTimeAsync(1000);
  expect(textOf(await client.callTool("a__work"))).toBe("done");
});
