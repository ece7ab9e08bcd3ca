// The official clients drive our server.
import { serveHttp } from "mcp-tenon/node";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { GUESTS, MENU, NAMED, LONG_WAIT, ROOTS, textOf, WEIGH } from "./kitchen.js";
import { commandFor, methodNamer, SDKS, STATELESS } from "./sdks.js";
import { tenonKitchen } from "./tenon-kitchen.js";

async function transportTo(sdk, kind, url) {
  if (kind === "stdio") {
    const { StdioClientTransport } = await sdk.client("stdio");
    return new StdioClientTransport(commandFor("tenon-kitchen.ts", "stdio"));
  }
  if (kind === "http")
    return new (await sdk.client("streamableHttp")).StreamableHTTPClientTransport(url);
  // The oldest release expects a browser's EventSource.
  vi.stubGlobal("EventSource", (await import("eventsource")).EventSource);
  return new (await sdk.client("sse")).SSEClientTransport(url);
}

const PAIRS = SDKS.flatMap((sdk) => sdk.transports.map((kind) => [sdk.name, kind, sdk]));

describe.each(PAIRS)("the client of %s over %s", (_, kind, sdk) => {
  const { revision } = sdk;
  const elicits = revision >= "2025-06-18";
  const received = [];
  const errors = [];
  let client, transport, endpoint;

  function call(name, args = {}, options = {}, _meta = undefined) {
    const params = { name, arguments: args, _meta };
    return sdk.mode
      ? client.callTool(params, options)
      : client.callTool(params, undefined, options);
  }

  beforeAll(async () => {
    const { Client } = await sdk.client("index");
    const named = await methodNamer(sdk);
    const capabilities = { roots: {}, sampling: {}, ...(elicits && { elicitation: {} }) };
    client = new Client(
      { name: "cook", version: "1" },
      { capabilities, versionNegotiation: { mode: sdk.mode } },
    );
    client.setRequestHandler(named("roots/list"), () => ({ roots: ROOTS }));
    client.setRequestHandler(named("sampling/createMessage"), () => NAMED);
    if (elicits) client.setRequestHandler(named("elicitation/create"), () => GUESTS);
    for (const method of ["message", "tools/list_changed", "resources/updated"]) {
      client.setNotificationHandler(named(`notifications/${method}`), ({ params }) => {
        received.push(params?.uri ?? params?.data ?? method);
      });
    }
    client.onerror = (error) => errors.push(error);
    if (kind !== "stdio")
      endpoint = await serveHttp(tenonKitchen(), { port: 0, legacySse: kind === "sse" });
    transport = await transportTo(sdk, kind, endpoint && new URL(endpoint.url));
    await client.connect(transport);
  });

  afterAll(async () => {
    await client.close();
    await endpoint?.close();
  });

  test("lists every page of tools", async () => {
    const tools = [];
    for (let page, params; !page || params.cursor; params = { cursor: page.nextCursor }) {
      page = await client.listTools(params);
      tools.push(...page.tools);
    }
    expect(client.getServerVersion().name).toBe("kitchen");
    expect(tools).toHaveLength(8);
    expect(tools.find(({ name }) => name === "weigh").inputSchema).toEqual(WEIGH.inputSchema);
  });

  test("calls a tool, and gets structured output where its revision has it", async () => {
    const result = await call("weigh", { eggs: 3, farm: "Côte d’Or" });
    expect(JSON.parse(textOf(result))).toEqual({ grams: 150 });
    expect(result.structuredContent).toEqual(elicits ? { grams: 150 } : undefined);
    expect("io.modelcontextprotocol/serverInfo" in (result._meta ?? {})).toBe(
      revision === STATELESS,
    );
  });

  test("gets a tool's error, and bad arguments in the form of its revision", async () => {
    expect(await call("burn")).toMatchObject({
      isError: true,
      content: [{ text: "The toast is burnt." }],
    });
    const bad = call("weigh", { eggs: "three" });
    if (revision >= "2025-11-25") expect(await bad).toMatchObject({ isError: true });
    else await expect(bad).rejects.toMatchObject({ code: -32602 });
    await expect(call("unknown")).rejects.toMatchObject({ code: -32602 });
  });

  test("accepts every kind of content, converted where its revision lacks it", async () => {
    const kinds = (await call("plate")).content.map(({ type }) => type);
    expect(kinds).toHaveLength(3);
    expect(kinds.includes("audio")).toBe(revision >= "2025-03-26");
    expect(kinds.includes("resource_link")).toBe(revision >= "2025-06-18");
  });

  test("reads resources, gets a prompt and completes its argument", async () => {
    const read = async (uri) => (await client.readResource({ uri })).contents[0];
    expect((await client.listResources()).resources.map(({ uri }) => uri)).toContain(MENU);
    expect((await client.listResourceTemplates()).resourceTemplates).toHaveLength(1);
    expect((await read("kitchen://recipes/cr%C3%AApes")).text).toBe("Cook crêpes.");
    expect((await read("kitchen://photo")).blob).toBe("AP+A");
    await expect(read("kitchen://none")).rejects.toThrow("kitchen://none");
    const { messages } = await client.getPrompt({ name: "review", arguments: { dish: "soup" } });
    expect(messages[0].content.text).toBe("Review the soup.");
    const ref = { type: "ref/prompt", name: "review" };
    const { completion } = await client.complete({ ref, argument: { name: "dish", value: "s" } });
    expect(completion.values).toEqual(["soup", "stew"]);
  });

  test("answers two questions in one call", async () => {
    expect(textOf(await call("plan"))).toBe("Soup from file:///pantry");
  });

  test(elicits ? "fills in a form" : "is not shown a form", async () => {
    const outcome = await call("invite").then(textOf, ({ message }) => message);
    expect(outcome).toMatch(elicits ? "A table for 4" : /elicitation/);
  });

  test("is notified of changes", async () => {
    if (revision === STATELESS)
      await client.listen({ toolsListChanged: true, resourceSubscriptions: [MENU] });
    else await client.subscribeResource({ uri: MENU });
    await call("restock");
    await expect
      .poll(() => received, LONG_WAIT)
      .toEqual(expect.arrayContaining(["tools/list_changed", MENU]));
  });

  test("has had nothing to complain of", () => {
    expect(errors).toEqual([]);
  });

  test("receives a log message and progress, and cancels the work", async () => {
    if (revision !== STATELESS) await client.setLoggingLevel("info");
    const _meta =
      revision === STATELESS ? { "io.modelcontextprotocol/logLevel": "info" } : undefined;
    const stop = new AbortController();
    const onprogress = vi.fn(() => stop.abort(new Error("Enough.")));
    await expect(call("simmer", {}, { signal: stop.signal, onprogress }, _meta)).rejects.toThrow(
      "Enough.",
    );
    expect(onprogress.mock.calls).toMatchObject([[{ progress: 1, total: 2 }]]);
    await expect.poll(async () => textOf(await call("stopped")), LONG_WAIT).toBe("1");
    expect(received).toContain("The pot is hot.");
  });
});

test.each(SDKS.filter(({ revision }) => revision === "2025-11-25"))(
  "the client of $name polls a stream that our server hangs up on, and ends its session",
  async (sdk) => {
    const server = tenonKitchen();
    let polled;
    const polling = new Promise((resolve) => (polled = resolve));
    server.tool("bake", {}, () => polling.then(() => "Baked."));
    const endpoint = await serveHttp(server, { port: 0, pollAfterMs: 20 });
    const { Client } = await sdk.client("index");
    const { StreamableHTTPClientTransport } = await sdk.client("streamableHttp");
    const transport = new StreamableHTTPClientTransport(new URL(endpoint.url), {
      fetch(url, init) {
        if (new Headers(init.headers).has("last-event-id")) polled();
        return fetch(url, init);
      },
    });
    const client = new Client({ name: "cook", version: "1" });
    await client.connect(transport);
    expect(textOf(await client.callTool({ name: "bake" }))).toBe("Baked.");
    const headers = { "mcp-session-id": transport.sessionId };
    await transport.terminateSession();
    await client.close();
    expect((await fetch(endpoint.url, { headers })).status).toBe(404);
    await endpoint.close();
  },
);
