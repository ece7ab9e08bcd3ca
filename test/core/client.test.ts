import { describe, expect, test, vi, onTestFinished } from "vitest";
import { clientOfScript, form } from "./support.js";

const tool = (name, outputSchema) => ({ name, inputSchema: { type: "object" }, outputSchema });
const methodsOf = (sent) => sent.map(({ method }) => method);

describe("negotiation", () => {
  test.each([
    ["an error", undefined],
    ["an empty result", () => ({})],
    ["silence", () => undefined],
    ["an error with no id", (_, id, emit) => emit({ id: null, error: { code: -1, message: "" } })],
  ])("falls back to the handshake when the probe gets %s", async (_, discover) => {
    const options = { limits: { probeMs: 20 } };
    const { client, sent } = await clientOfScript({ "server/discover": discover }, options);
    expect(client.revision).toBe("2025-11-25");
    expect(methodsOf(sent)).toEqual(["server/discover", "initialize", "notifications/initialized"]);
  });

  test("a late answer to the probe still counts", async () => {
    let probe;
    const result = { supportedVersions: ["2026-07-28"], capabilities: {} };
    const script = {
      "server/discover": (_, id) => void (probe = id),
      initialize: (_, id, emit) => emit({ id: probe, result }),
    };
    const { client } = await clientOfScript(script, { limits: { probeMs: 20 } });
    expect(client.revision).toBe("2026-07-28");
  });

  test("with no shared revision, the error names both sides'", async () => {
    const connecting = clientOfScript({ initialize: () => ({ protocolVersion: "2023-01-01" }) });
    await expect(connecting).rejects.toThrow(/speaks "2023-01-01", and this client 2025-11-25/);
  });

  test("a capability that the server lacks is not used", async () => {
    const { client, sent } = await clientOfScript({});
    expect(await client.listPrompts()).toEqual([]);
    await expect(client.getPrompt("p")).rejects.toMatchObject({ kind: "unsupported" });
    expect(methodsOf(sent).join()).not.toContain("prompts");
  });

  test("a question that the client did not offer to answer is refused", async () => {
    const { emit, sent } = await clientOfScript({});
    emit({ id: "q", method: "elicitation/create", params: form("?") });
    emit({ id: "p", method: "ping" });
    await expect.poll(() => sent.find(({ id }) => id === "q")?.error.code).toBe(-32601);
    expect(sent.find(({ id }) => id === "p").result).toEqual({});
  });
});

describe("lists", () => {
  test("an empty cursor is a cursor", async () => {
    const list = ({ cursor }) =>
      cursor === "" ? { tools: [tool("b")] } : { tools: [tool("a")], nextCursor: "" };
    const { client } = await clientOfScript({ "tools/list": list });
    expect((await client.listTools()).map(({ name }) => name)).toEqual(["a", "b"]);
  });

  test("a server with resources need not serve templates", async () => {
    const { client } = await clientOfScript({}, {}, { resources: {} });
    expect(await client.listResourceTemplates()).toEqual([]);
  });

  test("a repeated cursor and endless pages both stop", async () => {
    const looping = await clientOfScript({ "tools/list": () => ({ tools: [], nextCursor: "x" }) });
    await expect(looping.client.listTools()).rejects.toThrow(/repeats the cursor "x"/);
    const endless = await clientOfScript({
      "tools/list": (_, id) => ({ tools: [], nextCursor: `${id}` }),
    });
    await expect(endless.client.listTools()).rejects.toThrow(/limits\.pages/);
  });
});

describe("output schemas", () => {
  const pair = { items: [{ type: "string" }, { type: "number" }] };
  const draft7 = { $schema: "http://json-schema.org/draft-07/schema#", properties: { pair } };
  const script = {
    "tools/list": () => ({ tools: [tool("old", draft7), tool("broken", { $ref: "#/nowhere" })] }),
    "tools/call": (params) => ({ content: [], structuredContent: params.arguments }),
  };

  test("draft-07 is validated as draft-07, and a dangling $ref costs only the check", async () => {
    const { client, warnings } = await clientOfScript(script);
    expect((await client.callTool("old", { pair: ["a", 1] })).structuredContent.pair).toEqual([
      "a",
      1,
    ]);
    await expect(client.callTool("old", { pair: [1, 1] })).rejects.toThrow(
      /"pair.0" must be of type/,
    );
    expect((await client.callTool("broken", { a: 1 })).structuredContent).toEqual({ a: 1 });
    expect(warnings).toEqual([expect.stringMatching(/"broken".*points at nothing/)]);
  });

  test("a schema that is listed again and again is compiled once", async () => {
    const validator = vi.fn(() => () => undefined);
    const { client } = await clientOfScript(script, { validator });
    for (let n = 0; n < 200; n++) await client.listTools().then(() => client.callTool("old"));
    expect(validator).toHaveBeenCalledTimes(1);
  });
});

describe("giving up", () => {
  const progress = (progressToken, progress) => ({
    method: "notifications/progress",
    params: { progressToken, progress },
  });
  const silent = { "tools/list": () => ({ tools: [] }), "tools/call": () => undefined };

  test("an abort is sent on, and what comes later is dropped quietly", async () => {
    const stop = new AbortController();
    const script = { ...silent, "tools/call": () => stop.abort(new Error("Enough.")) };
    const { client, sent, emit, warnings } = await clientOfScript(script);
    const onProgress = vi.fn();
    await expect(client.callTool("a", {}, { signal: stop.signal, onProgress })).rejects.toThrow(
      "Enough.",
    );
    const { id } = sent.at(-2);
    expect(sent.at(-1)).toMatchObject({
      method: "notifications/cancelled",
      params: { requestId: id },
    });
    emit(progress(id, 1));
    emit({ id, result: { content: [] } });
    expect([onProgress.mock.calls, warnings]).toEqual([[], []]);
  });

  test.each([
    [false, "requestMs", 60],
    [true, "requestTotalMs", 3600],
  ])("with progress %s, a call ends at limits.%s", async (renewed, limit, seconds) => {
    const { client, sent, emit } = await clientOfScript(silent);
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
    onTestFinished(() => vi.useRealTimers());
    let failure;
    client.callTool("a").catch((error) => (failure = error));
    let waited = 0;
    for (; !failure; waited += 30) {
      await vi.advanceTimersByTimeAsync(30_000);
      if (renewed) emit(progress(sent.at(-1).id, waited));
    }
    expect([failure.kind, waited]).toEqual(["timeout", seconds]);
    expect(failure.message).toContain(`limits.${limit}`);
  });

  test("closing fails what is open, and what comes after", async () => {
    const { client } = await clientOfScript(silent);
    const calling = client.callTool("a").catch((error) => error.kind);
    await client.close();
    expect(await calling).toBe("closed");
    await expect(client.ping()).rejects.toMatchObject({ kind: "closed" });
  });

  test("a broken answer fails its own request at once", async () => {
    const { client } = await clientOfScript({ ping: (_, id, emit) => emit({ id, error: "no" }) });
    await expect(client.ping()).rejects.toMatchObject({ kind: "invalid" });
  });
});

test.each([
  ["accept", 2],
  ["decline", 1],
])(
  "an error that demands a page is put to the user, and after %s the call is sent %d times",
  async (action, times) => {
    const page = {
      mode: "url",
      message: "Sign in",
      url: "https://example.com/",
      elicitationId: "e",
    };
    const error = { code: -32042, message: "Sign in first.", data: { elicitations: [page] } };
    const elicit = vi.fn(() => ({ action }));
    const options = { elicit, capabilities: { elicitation: { url: {} } } };
    const { client, sent } = await clientOfScript(
      { "tools/call": (_, id, emit) => emit({ id, error }) },
      options,
    );
    await expect(client.callTool("a")).rejects.toMatchObject(error);
    expect(elicit.mock.calls.map(([params]) => params)).toEqual([page]);
    expect(methodsOf(sent).filter((method) => method === "tools/call")).toHaveLength(times);
  },
);

test("an update inside a subscribed resource reaches its listener", async () => {
  const script = { "resources/subscribe": () => ({}) };
  const { client, emit } = await clientOfScript(script, {}, { resources: { subscribe: true } });
  const received = [];
  await client.subscribe("file:///dir", (uri) => received.push(uri));
  for (const uri of ["file:///dir", "file:///dirt", "file:///dir/a"])
    emit({ method: "notifications/resources/updated", params: { uri } });
  expect(received).toEqual(["file:///dir", "file:///dir/a"]);
});

test("a callback's exception stays with the client", async () => {
  const elicit = () => Promise.reject(new Error("token=abc"));
  const { emit, sent, warnings } = await clientOfScript({}, { elicit });
  emit({ id: "q", method: "elicitation/create", params: form("?") });
  await expect.poll(() => sent.at(-1).error?.code).toBe(-32603);
  expect(JSON.stringify(sent)).not.toContain("token=abc");
  expect(warnings.join()).toContain("token=abc");
});
