// Results, errors and unknown fields pass a gateway as they are, in every pair of revisions.
import { describe, expect, test } from "vitest";
import {
  clientOf,
  failureOf,
  HANDSHAKE,
  HANDSHAKES,
  mounting,
  never,
  PAIRS,
  REVISIONS,
  saying,
  scripted,
  soon,
  STATELESS,
  statelessMeta,
  textOf,
  toolNamed,
  transparent,
  wireTo,
} from "./support.js";

const WORK = { name: "work", arguments: {} };

describe.each(PAIRS)("from a caller of %s to an upstream of %s", (caller, revision) => {
  async function wired(script, introduction) {
    const upstream = scripted(revision, script, introduction);
    return { upstream, wire: await wireTo(transparent(upstream), caller) };
  }

  test("the gateway has the upstream's identity, instructions and capabilities", async () => {
    const serverInfo = {
      name: "files",
      version: "7",
      title: "Files",
      websiteUrl: "https://a.test",
    };
    const capabilities = { tools: {}, experimental: { x: { y: 1 } }, extensions: { "a.b/c": {} } };
    const upstream = scripted(revision, {}, { serverInfo, capabilities, instructions: "Be kind." });
    const client = await clientOf(transparent(upstream), caller);
    expect([client.serverInfo, client.instructions]).toEqual([serverInfo, "Be kind."]);
    expect(client.serverCapabilities).toEqual(capabilities);
  });

  test("the upstream is told who its caller is", async () => {
    const upstream = scripted(revision);
    const client = await clientOf(transparent(upstream), caller, { name: "desk", version: "3" });
    await client.callTool("work");
    const told =
      upstream.got("initialize")[0]?.clientInfo ??
      upstream.got("tools/call")[0]._meta["io.modelcontextprotocol/clientInfo"];
    expect(told).toEqual({ name: "desk", version: "3" });
  });

  test.each([
    ["tools/list", "tools", toolNamed],
    ["prompts/list", "prompts", (name) => ({ name, arguments: [{ name: "a", required: true }] })],
    ["resources/list", "resources", (name) => ({ name, uri: `x://${name}` })],
    [
      "resources/templates/list",
      "resourceTemplates",
      (name) => ({ name, uriTemplate: `x://${name}/{a}` }),
    ],
  ])("%s passes page by page, with the upstream's cursors", async (method, field, entryNamed) => {
    const entry = (name) => ({ ...entryNamed(name), novel: [1], _meta: { "a.b/c": 2 } });
    const { wire } = await wired({
      [method]({ cursor }) {
        if (cursor === undefined) return { [field]: [entry("z"), entry("a")], nextCursor: "two" };
        if (cursor === "two") return { [field]: [entry("m")], novel: true };
        throw { code: -32602, message: "No such cursor." };
      },
    });
    const first = (await wire.ask(method)).result;
    expect([first[field], first.nextCursor]).toEqual([[entry("z"), entry("a")], "two"]);
    const last = (await wire.ask(method, { cursor: "two" })).result;
    expect([last[field], last.nextCursor, last.novel]).toEqual([[entry("m")], undefined, true]);
    expect((await wire.ask(method, { cursor: "?" })).error).toEqual({
      code: -32602,
      message: "No such cursor.",
    });
  });

  test.each([
    ["tools/call", { name: "work", arguments: { a: [null] } }, { ...saying("x"), isError: true }],
    ["prompts/get", { name: "p", arguments: { a: "b" } }, { description: "d", messages: [] }],
    ["resources/read", { uri: "x://a" }, { contents: [{ uri: "x://a", blob: "AA==", novel: 1 }] }],
    [
      "completion/complete",
      {
        ref: { type: "ref/prompt", name: "p" },
        argument: { name: "a", value: "b" },
        context: { arguments: { c: "d" } },
      },
      { completion: { values: ["be"], total: 9, hasMore: true } },
    ],
    ["acme/custom", { anything: 1 }, { whatever: 2 }],
  ])("%s passes once, with unknown fields and _meta both ways", async (method, params, result) => {
    const sent = { ...params, novel: { a: 1 }, _meta: { "a.b/trace": "up" } };
    const answer = { ...result, novel: { b: 2 }, _meta: { "a.b/trace": "down" } };
    const { wire, upstream } = await wired({ [method]: () => answer });
    expect((await wire.ask(method, sent)).result).toMatchObject(answer);
    expect(upstream.got(method)).toMatchObject([sent]);
  });

  test("the settings of one era do not leak into the other", async () => {
    const { wire, upstream } = await wired();
    const { result } = await wire.ask("tools/call", WORK);
    const hasSettings = (message) =>
      /io\.modelcontextprotocol|resultType/.test(JSON.stringify(message));
    expect(hasSettings(result)).toBe(caller === STATELESS);
    expect(hasSettings(upstream.got("tools/call"))).toBe(revision === STATELESS);
  });

  test("neither arguments nor results are validated", async () => {
    const schema = { type: "object", properties: { n: { type: "number" } }, required: ["n"] };
    const result = { content: [{ type: "hologram", depth: 3 }], structuredContent: { n: "one" } };
    const { wire } = await wired({
      "tools/list": () => ({
        tools: [{ name: "work", inputSchema: schema, outputSchema: schema }],
      }),
      "tools/call": () => result,
    });
    expect((await wire.ask("tools/call", WORK)).result).toMatchObject(result);
  });

  test.each([-32602, -32603, -32601, -32000, 418])("the error %i passes as it is", async (code) => {
    const error = { code, message: "The till is\nshut.", data: { until: [9] } };
    const { wire, upstream } = await wired({ "tools/call": () => Promise.reject(error) });
    expect((await wire.ask("tools/call", { name: "unlisted" })).error).toEqual(error);
    expect(upstream.got("tools/call")).toHaveLength(1);
  });

  test("a missing resource has the code that the caller knows", async () => {
    const codeIn = (one) => (one === STATELESS ? -32602 : -32002);
    const error = { code: codeIn(revision), message: "Not here.", data: { uri: "x://a" } };
    const { wire } = await wired({ "resources/read": () => Promise.reject(error) });
    expect((await wire.ask("resources/read", { uri: "x://a" })).error).toEqual({
      ...error,
      code: codeIn(caller),
    });
  });

  test.each([
    ["alone", transparent, "work"],
    ["mounted", (upstream) => mounting({ a: upstream }), "a__work"],
  ])("numbers keep every digit, %s", async (_, gatewayOf, name) => {
    const numbers = '{"id":12345678901234567890123,"low":-9007199254740993}';
    const upstream = scripted(revision, {
      "tools/call": () => `{"resultType":"complete","content":[],"structuredContent":${numbers}}`,
    });
    const texts = [];
    const put = (text) => Boolean(texts.push(text));
    const connection = gatewayOf(upstream).accept({ send: put, end: put });
    const send = (message) =>
      connection.receive(
        JSON.stringify({ jsonrpc: "2.0", ...message }).replace('"NUMBERS"', numbers),
      );
    if (caller === HANDSHAKE) {
      const clientInfo = { name: "raw", version: "1" };
      send({
        id: 0,
        method: "initialize",
        params: { protocolVersion: caller, capabilities: {}, clientInfo },
      });
      await soon(() => expect(texts).toHaveLength(1));
      send({ method: "notifications/initialized" });
    }
    const _meta = caller === STATELESS ? statelessMeta() : undefined;
    send({ id: 1, method: "tools/call", params: { name, arguments: "NUMBERS", _meta } });
    await soon(() => expect(texts.join()).toContain("structuredContent"));
    expect(texts.at(-1)).toContain(numbers);
    expect(upstream.runs[0].texts.at(-1)).toContain(numbers);
    connection.close();
  });

  test("progress comes before the result, under the caller's own token", async () => {
    const steps = [
      { progress: 1, total: 2, message: "Half.", novel: 1 },
      { progress: 2, _meta: { "a.b/c": 1 } },
    ];
    const { wire, upstream } = await wired({
      "tools/call"({ _meta: { progressToken } = {} }, { notify }) {
        for (const step of progressToken === undefined ? [] : steps)
          notify("notifications/progress", { progressToken, ...step });
        return saying("done");
      },
    });
    await wire.ask("tools/call", { ...WORK, _meta: { progressToken: "mine" } });
    expect(wire.unread.map(({ params }) => params)).toEqual(
      steps.map((step) => ({ ...step, progressToken: "mine" })),
    );
    await wire.ask("tools/call", WORK);
    expect(upstream.got("tools/call")[1]._meta?.progressToken).toBeUndefined();
  });

  test("the log level goes up, and only the wanted lines come down", async () => {
    const upstream = scripted(revision, {
      "tools/call"(_, { notify }) {
        for (const level of ["debug", "info", "error"])
          notify("notifications/message", { level, logger: "db", data: { level } });
        return saying("done");
      },
    });
    const lines = [];
    const client = await clientOf(transparent(upstream), caller, {
      onLog: (line) => lines.push(line),
    });
    const told = () =>
      upstream.got("logging/setLevel").at(-1)?.level ??
      upstream.got("tools/call").at(-1)._meta["io.modelcontextprotocol/logLevel"];
    await client.setLogLevel("error");
    await client.callTool("work");
    expect(lines.splice(0)).toEqual([{ level: "error", logger: "db", data: { level: "error" } }]);
    expect(told()).toBe("error");
    await client.setLogLevel("debug");
    await client.callTool("work");
    expect([told(), ...lines.map(({ level }) => level)]).toEqual([
      "debug",
      "debug",
      "info",
      "error",
    ]);
  });

  test("custom notifications pass both ways", async () => {
    const { wire, upstream } = await wired({
      "tools/call": (_, { notify }) => (notify("acme/down", { n: 1 }), saying("done")),
    });
    await wire.ask("tools/call", WORK);
    expect(wire.unread).toMatchObject([{ method: "acme/down", params: { n: 1 } }]);
    wire.send({ method: "acme/up", params: { n: 2 } });
    await soon(() => expect(upstream.got("acme/up")).toMatchObject([{ n: 2 }]));
  });

  test("a cancellation names the upstream's own request, and no answer follows", async () => {
    const { wire, upstream } = await wired({ "tools/call": never });
    const requestId = wire.start("tools/call", WORK);
    await soon(() => expect(upstream.got("tools/call")).toHaveLength(1));
    wire.send({ method: "notifications/cancelled", params: { requestId } });
    const { id } = upstream.runs[0].received.find(({ method }) => method === "tools/call");
    await soon(() =>
      expect(upstream.got("notifications/cancelled")).toMatchObject([{ requestId: id }]),
    );
    await wire.ask("tools/list");
    expect(wire.unread).toEqual([]);
  });

  test("an answer that is no list is an error that says so", async () => {
    const upstream = scripted(revision, { "tools/list": () => ({ tools: "many" }) });
    const client = await clientOf(transparent(upstream), caller);
    expect((await failureOf(client.listTools())).message).toContain("tools/list has no list");
    expect(textOf(await client.callTool("work"))).toBe("done");
  });
});

describe("across the old revisions", () => {
  test.each(REVISIONS.flatMap((caller) => REVISIONS.map((upstream) => [caller, upstream])))(
    "a caller of %s lists and calls at an upstream of %s",
    async (caller, revision) => {
      const client = await clientOf(transparent(scripted(revision)), caller);
      expect([client.revision, await client.listTools()]).toEqual([caller, [toolNamed("work")]]);
      expect(textOf(await client.callTool("work"))).toBe("done");
    },
  );

  test.each([
    ["2024-11-05", ["resource", "text"]],
    ["2025-03-26", ["audio", "text"]],
    ["2025-06-18", ["audio", "resource_link"]],
  ])("content is converted only where %s cannot express it", async (caller, types) => {
    const content = [
      { type: "audio", data: "AA==", mimeType: "audio/wav" },
      { type: "resource_link", uri: "x://a", name: "a" },
    ];
    const wire = await wireTo(
      transparent(scripted(STATELESS, { "tools/call": () => ({ content }) })),
      caller,
    );
    const { result } = await wire.ask("tools/call", WORK);
    expect(result.content.map(({ type }) => type)).toEqual(types);
    expect(JSON.stringify(result.content[1])).toContain("x://a");
  });

  test.each(HANDSHAKES)("structured content that is a list is not lost on %s", async (caller) => {
    const upstream = scripted(STATELESS, {
      "tools/call": () => ({ content: [], structuredContent: [41, 42] }),
    });
    const { result } = await (await wireTo(transparent(upstream), caller)).ask("tools/call", WORK);
    expect(JSON.stringify(result)).toContain("[41,42]");
    expect(Array.isArray(result.structuredContent)).toBe(false);
  });

  test("the first revision's completions work, although it has no capability for them", async () => {
    const script = { "completion/complete": () => ({ completion: { values: ["be"] } }) };
    const upstream = scripted("2024-11-05", script, { capabilities: { prompts: {} } });
    const client = await clientOf(transparent(upstream));
    const params = { ref: { type: "ref/prompt", name: "p" }, argument: { name: "a", value: "" } };
    expect((await client.complete(params)).values).toEqual(["be"]);
  });

  test("a stateless caller gets cache hints, and an upstream's own are kept", async () => {
    const hintsFrom = async (revision, hints) => {
      const upstream = scripted(revision, { "tools/list": () => ({ tools: [], ...hints }) });
      return (await (await wireTo(transparent(upstream), STATELESS)).ask("tools/list")).result;
    };
    expect(await hintsFrom(HANDSHAKE)).toMatchObject({ ttlMs: 0, cacheScope: "private" });
    const hints = { ttlMs: 5000, cacheScope: "public" };
    expect(await hintsFrom(STATELESS, hints)).toMatchObject(hints);
  });
});
