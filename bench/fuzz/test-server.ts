// The server that the targets `server`, `http` and `client` talk to.
import assert from "node:assert/strict";
import { once } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";
import { Server, type Revision } from "mcp-tenon";

/** Lets the event loop turn until the condition holds, and fails after 30 seconds. */
export async function eventually(what: string, condition: () => boolean): Promise<void> {
  const deadline = performance.now() + 30_000;
  do await nextTurn();
  while (!condition() && performance.now() < deadline);
  assert(condition(), `Timed out waiting until ${what}.`);
}

/** Makes a server. `expectClean` fails if a handler still runs, or if `onError` was called. */
export function testServer(revisions?: Revision[]): {
  server: Server;
  expectClean(): Promise<void>;
} {
  const errors: unknown[] = [];
  let hanging = 0;
  const limits = { shutdownMs: 1, drainMs: 1 };
  const server = new Server({
    name: "fuzz",
    version: "1",
    revisions,
    limits,
    onError: (error) => void errors.push(error),
  });
  const inputSchema = {
    type: "object",
    properties: { n: { type: "number" } },
    required: ["n"],
  } as const;
  server.tool("echo", {}, ({ n }) => JSON.stringify(n ?? null));
  server.tool("slow", { inputSchema }, async ({ n }, { progress, log }) => {
    progress(1);
    await nextTurn();
    log("error", "Slow.");
    server.resourceUpdated("fuzz://item/1");
    return String(n);
  });
  server.tool("hang", {}, async (_, { signal, progress }) => {
    hanging++;
    progress(1);
    if (!signal.aborted) await once(signal, "abort");
    return String(hanging--);
  });
  server.tool("ask", {}, async ({ n }, { elicit }) => {
    await elicit("sure", { message: "Sure?", requestedSchema: { type: "object", properties: {} } });
    return JSON.stringify(n ?? null);
  });
  server.tool("task", { task: true }, async ({ n }) => JSON.stringify(n ?? null));
  server.resource("fuzz://item/{n}", { name: "item" }, ({ n }) => n);
  const complete = { who: () => ["Ann"] };
  server.prompt(
    "greet",
    { arguments: [{ name: "who", required: true }], complete },
    ({ who }) => who,
  );
  async function expectClean(): Promise<void> {
    await eventually("every handler has stopped", () => hanging === 0);
    if (errors.length > 0) throw errors[0];
  }
  return { server, expectClean };
}
