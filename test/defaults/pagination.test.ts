// A list may change between its pages, and an entry that nobody touched is listed all the same.
import fc from "fast-check";
import { expect, test } from "vitest";
import { listOf, position, record } from "../../bench/fuzz/arbitraries.js";
import { clientOfScript, newServer, STATELESS, wireTo } from "../core/support.js";

async function listWhile(server, between) {
  const wire = await wireTo(server, STATELESS);
  const uris = [];
  for (let cursor; ; between()) {
    const { result } = await wire.ask("resources/list", { cursor });
    uris.push(...result.resources.map(({ uri }) => uri));
    if (!(cursor = result.nextCursor)) return uris;
  }
}

test("the first of 1,500 resources is removed between pages", async () => {
  const server = newServer();
  const uris = Array.from({ length: 1500 }, (_, n) => `row://${n}`);
  const [first] = uris.map((uri) => server.resource(uri, {}, () => ""));
  expect(await listWhile(server, () => first.remove())).toEqual(uris);
});

test("rows are removed, added and moved to the end between the pages of a callback", async () => {
  const change = record({
    removeAt: position,
    count: fc.nat(4),
    /** Where a new row goes. With none, the removed rows come back at the end. */
    insertAt: fc.option(position, { freq: 2 }),
  });
  const property = fc.asyncProperty(listOf(change, 0, 6), async (changes) => {
    const rows = Array.from({ length: 20 }, (_, n) => `row://${n}`);
    const untouched = new Set(rows);
    const server = newServer({ pageSize: 4 });
    const list = () => rows.map((uri) => ({ uri, name: "row" }));
    server.resource("row://{id}", { list }, () => "");
    let page = 0;
    const listed = await listWhile(server, () => {
      if (page >= changes.length) return;
      const { removeAt, count, insertAt } = changes[page++];
      const taken = rows.splice(removeAt % rows.length, count);
      for (const uri of taken) untouched.delete(uri);
      if (insertAt === null) rows.push(...taken);
      else rows.splice(insertAt % (rows.length + 1), 0, `row://new${page}`);
    });
    expect([...untouched].filter((uri) => !listed.includes(uri))).toEqual([]);
  });
  await fc.assert(property, { seed: 5, numRuns: 600 });
});

test("a client drops what an earlier page had, and bounds a list's size", async () => {
  const tool = (name) => ({ name, inputSchema: { type: "object" } });
  const repeating = ({ cursor }) =>
    cursor ? { tools: [tool("a"), tool("b")] } : { tools: [tool("a")], nextCursor: "1" };
  const { client } = await clientOfScript({ "tools/list": repeating });
  expect((await client.listTools()).map(({ name }) => name)).toEqual(["a", "b"]);

  const endless = (_, id) => ({ tools: [tool("a".repeat(1000))], nextCursor: `${id}` });
  const other = await clientOfScript({ "tools/list": endless }, { limits: { listBytes: 50_000 } });
  await expect(other.client.listTools()).rejects.toThrow(/limits\.listBytes/);
});
