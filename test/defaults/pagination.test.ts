// A list may change between its pages, and an entry that nobody touched is listed all the same.
import { expect, test } from "vitest";
import { clientOfScript, newServer, seeded, STATELESS, wireTo } from "../core/support.js";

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
  const { below } = seeded(5);
  for (let run = 0; run < 300; run++) {
    const rows = Array.from({ length: 20 }, (_, n) => `row://${n}`);
    const untouched = new Set(rows);
    const server = newServer({ pageSize: 4 });
    const list = () => rows.map((uri) => ({ uri, name: "row" }));
    server.resource("row://{id}", { list }, () => "");
    let changes = 0;
    const listed = await listWhile(server, () => {
      if (++changes > 6) return;
      const taken = rows.splice(below(rows.length), below(5));
      for (const uri of taken) untouched.delete(uri);
      if (below(2)) rows.push(...taken);
      else rows.splice(below(rows.length), 0, `row://new${changes}`);
    });
    expect([...untouched].filter((uri) => !listed.includes(uri))).toEqual([]);
  }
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
