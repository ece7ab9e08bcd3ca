// One test body, for every pair of revision and transport that exists.
import { Client, memoryTransport } from "mcp-tenon";
import { connect, serveHttp } from "mcp-tenon/node";
import { expect, onTestFinished, test } from "vitest";
import { everything } from "./everything.js";
import { mailbox, REVISIONS, textOf } from "./support.js";

async function overHttp(options, more = (url) => ({ url })) {
  const { url, close } = await serveHttp(everything(), { port: 0, legacySse: true });
  onTestFinished(close);
  return connect(more(url), options);
}

const TRANSPORTS = {
  memory: (options) => Client.connect(memoryTransport(everything()), options),
  stdio: (options) =>
    connect(
      { command: process.execPath, args: ["--import", "tsx", "test/core/everything.ts"] },
      options,
    ),
  "Streamable HTTP": overHttp,
  "Streamable HTTP with fetch": (options) => overHttp(options, (url) => ({ url, fetch })),
  "HTTP+SSE": (options) => overHttp(options, (url) => ({ url: new URL("/sse", url) })),
};

const pairs = REVISIONS.flatMap((revision) =>
  Object.keys(TRANSPORTS)
    .filter((transport) => transport !== "HTTP+SSE" || revision === "2024-11-05")
    .map((transport) => [revision, transport]),
);

test.each(pairs)("%s over %s", async (revision, transport) => {
  const changes = mailbox();
  const client = await TRANSPORTS[transport]({
    revisions: [revision],
    onListChanged: changes.put,
    elicit: () => ({ action: "accept", content: { size: "s", age: 7 } }),
    sample: () => ({ role: "assistant", model: "m", content: { type: "text", text: "Hi" } }),
    roots: () => [{ uri: "file:///w" }],
  });
  onTestFinished(() => client.close());
  const call = (...args) => client.callTool(...args).then(textOf);
  expect(client.revision).toBe(revision);

  expect((await client.listTools())[0].name).toBe("add");
  expect(await call("add", { a: 1, b: 2 })).toBe('{"sum":3}');

  const steps = [];
  await call("steps", {}, { onProgress: ({ progress }) => steps.push(progress) });
  expect(steps).toEqual([1, 2, 3]);

  const stop = new AbortController();
  const waiting = call("wait", {}, { signal: stop.signal, onProgress: () => stop.abort() });
  await expect(waiting).rejects.toMatchObject({ name: "AbortError" });
  expect(await call("stopped")).toBe("stopped");

  // Every revision can ask the model and for roots; asking the user came with 2025-06-18.
  expect(await call("ask_model")).toBe("Hi file:///w");
  expect(await call("two_questions")).toMatch(revision >= "2025-06-18" ? /^s 7$/ : /elicitation/);

  await client.subscribe("x://text", changes.put);
  changes.unread.length = 0;
  await call("change");
  for (const change of ["tools", "x://text"]) await changes.next((received) => received === change);
});
