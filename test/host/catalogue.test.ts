import fc from "fast-check";
import { memoryTransport, RpcError } from "mcp-tenon";
import { describe, expect, test, vi } from "vitest";
import { listOf, shrinkBySlices, stringOf } from "../../bench/fuzz/arbitraries.js";
import { supportDesk } from "../../examples/support-desk.js";
import { catalogueName } from "../../src/host/names.js";
import { eventually, names, rawServer, serverWith, started, text } from "./support.js";

describe("names", () => {
  test("are the same in every release, since conversations keep them", () => {
    expect(catalogueName("my_files", "read-file")).toBe("my_files__read-file");
    expect(catalogueName("My Files", "fs.read")).toBe("My_Files_fs_read_fbca2396220ebd42");
  });

  test("suit all three APIs, and no two pairs share one", () => {
    const pieces = ["a", "b", "_", "_", "-", ".", " ", "1", "é", "😀", "\n", "x".repeat(31)];
    const word = fc.noBias(stringOf(pieces, 0, 4));
    // Two pairs collide only rarely, so the property is given one long list of them.
    const manyPairs = shrinkBySlices(fc.noShrink(listOf(fc.tuple(word, word), 20_000, 20_000)));
    const property = fc.property(manyPairs, (pairs) => {
      const owners = new Map<string, string>();
      for (const [server, tool] of pairs) {
        const name = catalogueName(server, tool);
        const pair = JSON.stringify([server, tool]);
        expect(name).toMatch(/^[A-Za-z_][\w-]{0,63}$/);
        expect(owners.get(name) ?? pair).toBe(pair);
        owners.set(name, pair);
      }
    });
    fc.assert(property, { seed: 3, numRuns: 1 });
  });

  test("lead each call to its own server, however alike they are", async () => {
    const [one, two] = [serverWith(["b__c", "x.y", "x_y"]), serverWith(["c"])];
    const host = await started({ servers: { a: one.route, a__b: two.route }, approve: () => true });
    for (const { name } of await host.tools()) await host.callTool(name);
    expect(one.ran).toEqual([
      ["b__c", {}],
      ["x.y", {}],
      ["x_y", {}],
    ]);
    expect(two.ran).toEqual([["c", {}]]);
  });

  test("given twice by one server count once, with a warning", async () => {
    const tools = ["first", "second"].map((description) => ({ name: "t", description }));
    const host = await started({ servers: { s: rawServer({ "tools/list": () => ({ tools }) }) } });
    expect(await host.tools()).toMatchObject([{ definition: { description: "first" } }]);
    await host.tools();
    expect(host.warnings).toEqual(['Server "s": It lists "t" twice.']);
  });
});

describe("the catalogue", () => {
  test("has the resources and prompts of every server", async () => {
    const desk = () => memoryTransport(supportDesk());
    const host = await started({ servers: { eu: desk, us: desk, bare: serverWith([]).route } });
    expect(names(await host.prompts())).toEqual([
      "eu__analyze_customer_issue",
      "us__analyze_customer_issue",
    ]);
    expect((await host.resourceTemplates()).map(({ server }) => server)).toEqual(["eu", "us"]);
    const { server, definition } = (await host.resources()).at(-1)!;
    expect(server).toBe("us");
    expect((await host.readResource(server, definition.uri)).contents).toMatchObject([
      { uri: definition.uri },
    ]);
    expect(
      JSON.stringify(await host.getPrompt("us__analyze_customer_issue", { issue: "Dented" })),
    ).toContain("Dented");
    await expect(host.getPrompt("us__analyse_customer_issue")).rejects.toThrow("Did you mean");
    await expect(host.readResource("uk", definition.uri)).rejects.toThrow('no server "uk"');
  });

  test("keeps a list for as long as the server says, or until it is told of a change", async () => {
    const { server, route, add } = serverWith(["a"], { cache: { ttlMs: 3_600_000 } });
    let lists = 0;
    server.use(({ method }, next) => (method === "tools/list" && lists++, next()));
    const onChange = vi.fn();
    const host = await started({ servers: { s: route }, trusted: { s: true }, onChange });
    await host.tools();
    await host.callTool("s__a");
    await host.tools();
    expect(lists).toBe(1);
    onChange.mockClear();
    add("b");
    await eventually(() => expect(onChange).toHaveBeenCalledWith("s"));
    expect(names(await host.tools())).toEqual(["s__a", "s__b"]);
  });

  test("asks again where there is no hint, and keeps the last list if that fails or hangs", async () => {
    let list = (): unknown => ({ tools: [{ name: "a" }] });
    const host = await started({
      servers: { s: rawServer({ "tools/list": () => list() }) },
      waitMs: 200,
    });
    await eventually(async () => expect(names(await host.tools())).toEqual(["s__a"]));
    list = () => ({ tools: [{ name: "b" }] });
    expect(names(await host.tools())).toEqual(["s__b"]);
    list = () => Promise.reject(new RpcError(-32603, "Out of order."));
    expect(names(await host.tools())).toEqual(["s__b"]);
    expect(host.status()[0]!.error).toBe("Its tools could not be listed: Out of order.");
    list = () => new Promise(() => {});
    expect(names(await host.tools())).toEqual(["s__b"]);
  });

  test("lets a server's question reach the user, who is told which server asks", async () => {
    const asked: string[] = [];
    const host = await started({
      servers: { desk: () => memoryTransport(supportDesk()) },
      trusted: { desk: true },
      client: (server) => ({
        elicit: ({ message }) => (asked.push(`${server}: ${message}`), { action: "accept" }),
      }),
    });
    expect(text(await host.callTool("desk__refund_order", { id: "A1" }))).toContain("Refunded");
    expect(asked).toEqual([expect.stringMatching(/^desk: Refund/)]);
  });
});
