// Our client drives servers on the official SDKs, and is not told which revision to speak.
import { once } from "node:events";
import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { connect } from "mcp-tenon/node";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { GUESTS, MENU, NAMED, LONG_WAIT, ROOTS, textOf } from "./kitchen.js";
import { sdkListener } from "./sdk-kitchen.js";
import { commandFor, SDKS, STATELESS } from "./sdks.js";

async function listen(listener) {
  const http = createServer(listener).listen(0, "127.0.0.1");
  await once(http, "listening");
  return {
    url: `http://127.0.0.1:${http.address().port}/mcp`,
    close: () => void http.close().closeAllConnections(),
  };
}

// Version 2 has a client for HTTP+SSE, but no server.
const PAIRS = SDKS.flatMap((sdk) =>
  sdk.transports.filter((kind) => kind !== "sse" || !sdk.mode).map((kind) => [sdk.name, kind, sdk]),
);

describe.each(PAIRS)("a server on %s over %s", (name, kind, sdk) => {
  const received = [];
  const warnings = [];
  let client, endpoint;

  beforeAll(async () => {
    if (kind !== "stdio") endpoint = await listen(await sdkListener(sdk, kind));
    client = await connect(endpoint ? { url: endpoint.url } : commandFor("sdk-kitchen.ts", name), {
      roots: () => ROOTS,
      sample: () => NAMED,
      elicit: () => GUESTS,
      onLog: ({ data }) => received.push(data),
      onListChanged: (list) => received.push(list),
      onWarning: (warning) => warnings.push(warning),
      limits: { probeMs: LONG_WAIT.timeout },
    });
  });

  afterAll(async () => {
    await client?.close();
    endpoint?.close();
  });

  test("is spoken to in its newest revision", async () => {
    await client.ping();
    expect([client.revision, client.serverInfo.name]).toEqual([sdk.revision, "kitchen"]);
  });

  test("has its tools listed from every page, and called", async () => {
    expect(await client.listTools()).toHaveLength(7);
    const result = await client.callTool("weigh", { eggs: 3, farm: "Côte d’Or" });
    expect(textOf(result)).toBe("150");
    expect(result.structuredContent).toEqual(
      sdk.revision >= "2025-06-18" ? { grams: 150 } : undefined,
    );
    expect((await client.callTool("burn")).isError).toBe(true);
    await expect(client.request("kitchen/unknown")).rejects.toMatchObject({ code: -32601 });
  });

  test("gives resources, prompts and completions", async () => {
    expect((await client.listResources()).map(({ uri }) => uri)).toEqual([MENU]);
    expect((await client.readResource("kitchen://汤")).contents[0].text).toBe("About kitchen://汤");
    expect((await client.getPrompt("review", { dish: "soup" })).messages[0].content.text).toBe(
      "soup",
    );
    const ref = { type: "ref/prompt", name: "review" };
    expect((await client.complete({ ref, argument: { name: "dish", value: "s" } })).values).toEqual(
      ["soup"],
    );
  });

  test("gets its questions answered", async () => {
    expect(textOf(await client.callTool("plan"))).toBe("Soup from file:///pantry");
    if (sdk.revision >= "2025-06-18")
      expect(textOf(await client.callTool("invite"))).toBe("A table for 4");
  });

  test("has its change notifications delivered", async () => {
    await client.subscribe(MENU, (uri) => received.push(uri));
    await client.callTool("restock");
    await expect.poll(() => received.toSorted(), LONG_WAIT).toEqual([MENU, "tools"]);
  });

  test("has its logs and progress delivered, and stops when cancelled", async () => {
    const stop = new AbortController();
    const onProgress = vi.fn(() => stop.abort(new Error("Enough.")));
    await expect(
      client.callTool("simmer", {}, { signal: stop.signal, onProgress }),
    ).rejects.toThrow("Enough.");
    expect(onProgress.mock.calls).toMatchObject([[{ progress: 1, total: 2 }]]);
    await expect.poll(async () => textOf(await client.callTool("stopped")), LONG_WAIT).toBe("1");
    expect(received).toContain("The pot is hot.");
  });

  test("has caused no warning", () => {
    expect(warnings).toEqual([]);
  });
});

test.each([STATELESS, "2025-11-25", "2025-06-18", "2025-03-26"])(
  "an McpServer with zod schemas and no sessions is called under %s",
  async (revision) => {
    const handler = createMcpHandler(() => {
      const server = new McpServer({ name: "scales", version: "1.0.0" });
      const inputSchema = z.object({ farm: z.string().meta({ "x-mcp-header": "Farm" }) });
      server.registerTool(
        "origin",
        { inputSchema, outputSchema: z.object({ farm: z.string() }) },
        (structuredContent) => ({
          content: [{ type: "text", text: structuredContent.farm }],
          structuredContent,
        }),
      );
      return server;
    });
    const { url, close } = await listen(toNodeHandler(handler));
    onTestFinished(close);
    const client = await connect({ url }, { revisions: [revision] });
    onTestFinished(() => client.close());
    expect(textOf(await client.callTool("origin", { farm: " Côte d’Or " }))).toBe(" Côte d’Or ");
    expect((await client.callTool("origin", { farm: 7 })).isError).toBe(true);
  },
);
