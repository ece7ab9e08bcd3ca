// Two upstreams that offer the same URI both stay reachable, and no read reaches the wrong one.
import { describe, expect, test, vi } from "vitest";
import {
  clientOf,
  ERAS,
  EVERYTHING,
  failureOf,
  HANDSHAKE,
  mailbox,
  mounting,
  served,
  STATELESS,
  useFakeTimers,
} from "./support.js";

/** An upstream whose resources all read as its label. Its tool links to the URI that it is given. */
function offering(label, uris, revision = label === "a" ? HANDSHAKE : STATELESS) {
  const upstream = served(revision, { capabilities: EVERYTHING });
  const { server } = upstream;
  for (const uri of uris) {
    const complete = uri.includes("{id}") ? { id: () => [label] } : undefined;
    server.resource(uri, { name: label, complete }, () => label);
  }
  server.tool("link", {}, ({ uri }) => ({
    content: [
      { type: "resource_link", uri, name: "it" },
      { type: "resource", resource: { uri, text: label } },
    ],
  }));
  return upstream;
}

describe.each(ERAS)("for a caller of %s", (caller) => {
  async function between(first, second) {
    const [a, b] = [offering("a", first), offering("b", second)];
    const target = vi.fn(a.target);
    const server = mounting({ a: target, b });
    const client = await clientOf(server, caller);
    const read = async (uri) => (await client.readResource(uri)).contents[0].text;
    const linksOf = async (label, uri) =>
      (await client.callTool(`${label}__link`, { uri })).content.map(
        (one) => (one.resource ?? one).uri,
      );
    async function takeDownFirst() {
      useFakeTimers();
      target.mockImplementation(() => expect.unreachable("It is down."));
      a.runs.at(-1)?.crash();
      await vi.advanceTimersByTimeAsync(30_000);
    }
    return { a, b, server, client, read, linksOf, takeDownFirst };
  }

  test("URIs that only one upstream has stay as they are", async () => {
    const { client, read, linksOf } = await between(["a://one", "a://rows/{id}"], ["b://one"]);
    expect([await read("a://one"), await read("a://rows/7"), await read("b://one")]).toEqual([
      "a",
      "a",
      "b",
    ]);
    expect((await client.listResources()).map(({ uri }) => uri)).toEqual(["a://one", "b://one"]);
    expect((await client.listResourceTemplates())[0].uriTemplate).toBe("a://rows/{id}");
    expect(await linksOf("a", "a://rows/7")).toEqual(["a://rows/7", "a://rows/7"]);
    expect((await failureOf(read("c://none"))).code).toBe(caller === STATELESS ? -32602 : -32002);
  });

  test("a URI that both have is listed twice, and each reads its own", async () => {
    const { client } = await between(["x://same"], ["x://same"]);
    const listed = await client.listResources();
    expect(listed.map(({ name }) => name)).toEqual(["a", "b"]);
    for (const { uri, name } of listed)
      expect((await client.readResource(uri)).contents).toMatchObject([{ uri, text: name }]);
  });

  test("the bare URI reaches neither, and the error names both", async () => {
    const { a, b, read } = await between(["x://same"], ["x://same"]);
    expect((await failureOf(read("x://same"))).message).toMatch(
      /proxy:\/\/a\/x:\/\/same.*proxy:\/\/b\/x:\/\/same/,
    );
    await failureOf(read("proxy://c/x://same"));
    expect([...a.got("resources/read"), ...b.got("resources/read")]).toEqual([]);
  });

  test("overlapping templates each read and complete at their own upstream", async () => {
    const { client, read } = await between(["x://rows/{id}"], ["x://{table}/{id}"]);
    const templates = await client.listResourceTemplates();
    expect(templates).toHaveLength(2);
    for (const { name, uriTemplate: uri } of templates) {
      expect(await read(uri.replace("{table}", "rows").replace("{id}", "7"))).toBe(name);
      const completing = {
        ref: { type: "ref/resource", uri },
        argument: { name: "id", value: "" },
      };
      expect((await client.complete(completing)).values).toEqual([name]);
    }
    expect((await failureOf(read("x://rows/7"))).message).toContain("Several servers");
  });

  test("a template still leads to its own upstream where another lists one of its URIs", async () => {
    const { client, read } = await between(["x://rows/{id}"], ["x://rows/7"]);
    const [{ uriTemplate }] = await client.listResourceTemplates();
    const [{ uri }] = await client.listResources();
    expect([await read(uriTemplate.replace("{id}", "7")), await read(uri)]).toEqual(["a", "b"]);
  });

  test("links in a result lead back to the upstream that gave them", async () => {
    const { read, linksOf } = await between(["x://same"], ["x://same"]);
    for (const label of ["a", "b"])
      expect(await Promise.all((await linksOf(label, "x://same")).map(read))).toEqual([
        label,
        label,
      ]);
  });

  test("a link to what only the other upstream lists is not read there", async () => {
    const { b, read, linksOf } = await between([], ["x://theirs"]);
    await failureOf(read((await linksOf("a", "x://theirs"))[0]));
    expect(b.got("resources/read")).toEqual([]);
  });

  test("a web link stays as it is, although both give it", async () => {
    const { linksOf } = await between([], []);
    const uri = "https://example.test/page";
    expect([...(await linksOf("a", uri)), ...(await linksOf("b", uri))]).toEqual(
      Array(4).fill(uri),
    );
  });

  test("an update comes under the URI that was subscribed to, from that upstream alone", async () => {
    const { a, b, client } = await between(["x://same"], ["x://same"]);
    const [ofA, ofB] = (await client.listResources()).map(({ uri }) => uri);
    const updates = mailbox();
    const unsubscribe = await client.subscribe(ofA, updates.put);
    await client.subscribe(ofB, updates.put);
    a.server.resourceUpdated("x://same");
    expect(await updates.next()).toBe(ofA);
    await unsubscribe();
    a.server.resourceUpdated("x://same");
    b.server.resourceUpdated("x://same");
    expect(await updates.next()).toBe(ofB);
    await client.listTools();
    expect(updates.unread).toEqual([]);
  });

  test("the server's own resource keeps its URI, and the upstream's stays reachable", async () => {
    const { server, client, read } = await between(["x://same"], []);
    server.resource("x://same", { name: "own" }, () => "own");
    const listed = await client.listResources();
    expect(listed).toHaveLength(2);
    for (const { uri, name } of listed) expect(await read(uri)).toBe(name);
    expect(await read("x://same")).toBe("own");
  });

  test("a URI does not pass to the rival while its upstream is down", async () => {
    const { b, client, read, takeDownFirst } = await between(["x://rows/7"], ["x://rows/{id}"]);
    const [{ uri }] = await client.listResources();
    expect(await read(uri)).toBe("a");
    await takeDownFirst();
    expect((await failureOf(read(uri))).message).toContain('"a"');
    expect(b.got("resources/read")).toEqual([]);
  });

  test("a rival that has never started does not keep the other from being read", async () => {
    const { read, takeDownFirst } = await between(["x://same"], ["b://one"]);
    await takeDownFirst();
    expect(await read("b://one")).toBe("b");
  });

  test("a URI that becomes contested is no longer read without its server's name", async () => {
    const { b, read } = await between(["x://same"], []);
    expect(await read("x://same")).toBe("a");
    b.server.resource("x://same", {}, () => "b");
    await expect
      .poll(() => read("x://same").catch(({ message }) => message), { interval: 2 })
      .toContain("Several servers");
    expect([await read("proxy://a/x://same"), await read("proxy://b/x://same")]).toEqual([
      "a",
      "b",
    ]);
  });

  test("upstreams without prefixes are told apart too", async () => {
    const server = mounting({ $a: offering("a", ["x://same"]), $b: offering("b", ["x://same"]) });
    const client = await clientOf(server, caller);
    const reads = (await client.listResources()).map(({ uri }) => client.readResource(uri));
    expect((await Promise.all(reads)).map(({ contents }) => contents[0].text)).toEqual(["a", "b"]);
  });
});
