// The server that the lifecycle targets talk to, and the messages that they send it.
import assert from "node:assert/strict";
import { once } from "node:events";
import { setImmediate as turn } from "node:timers/promises";
import { Server, type Revision } from "mcp-tenon";
import type { Random } from "./random.js";

export const STATELESS = "2026-07-28";
export const REVISIONS: Revision[] = [
  STATELESS,
  "2025-11-25",
  "2025-06-18",
  "2025-03-26",
  "2024-11-05",
];
export const VERSION = "io.modelcontextprotocol/protocolVersion";

/** A message, as far as the targets read it. */
export interface Wire {
  id?: unknown;
  method?: string;
  params?: { requestId?: unknown; name?: unknown; uri?: unknown; _meta?: Record<string, unknown> };
  result?: { protocolVersion?: string; content?: { text: string }[]; requestState?: string };
  error?: { code: number };
}

export const json = (message: object): string => JSON.stringify({ jsonrpc: "2.0", ...message });

/** Lets the event loop turn until something is so. */
export async function eventually(what: string, isSo: () => boolean): Promise<void> {
  const deadline = performance.now() + 30_000;
  do await turn();
  while (!isSo() && performance.now() < deadline);
  assert(isSo(), `Waited in vain until ${what}.`);
}

/** `expectClean` fails if a handler still runs, or if the server met an error of its own. */
export function subject(revisions?: Revision[]): { server: Server; expectClean(): Promise<void> } {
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
    await turn();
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

const capabilities = { elicitation: {}, extensions: { "io.modelcontextprotocol/tasks": {} } };
const uri = "fuzz://item/1";
const REQUESTS: [string, object][] = [
  ...["echo", "slow", "hang", "ask", "task", "none"].map((name): [string, object] => [
    "tools/call",
    { name, arguments: { n: 7 } },
  ]),
  [
    "tools/call",
    { name: "ask", inputResponses: { sure: { action: "accept" } }, requestState: "AAAA" },
  ],
  ["ping", {}],
  ["server/discover", {}],
  ["tools/list", {}],
  ["resources/list", { cursor: "1" }],
  ["resources/read", { uri }],
  ["resources/subscribe", { uri }],
  ["resources/unsubscribe", { uri }],
  [
    "subscriptions/listen",
    { notifications: { toolsListChanged: true, resourceSubscriptions: [uri], taskIds: ["a"] } },
  ],
  ["prompts/get", { name: "greet", arguments: { who: "Ann" } }],
  [
    "completion/complete",
    {
      ref: { type: "ref/prompt", name: "greet" },
      argument: { name: "who", value: "" },
      context: { arguments: {} },
    },
  ],
  ["logging/setLevel", { level: "debug" }],
  ["tasks/get", { taskId: "a" }],
  ["tasks/update", { taskId: "a", inputResponses: {} }],
];

export function initialize(id: unknown, protocolVersion: string): string {
  const params = { protocolVersion, capabilities, clientInfo: { name: "fuzz", version: "1" } };
  return json({ id, method: "initialize", params });
}

export function request(id: unknown, method: string, params: object, stateless: boolean): string {
  const terms = {
    [VERSION]: STATELESS,
    "io.modelcontextprotocol/clientCapabilities": capabilities,
  };
  const _meta = { progressToken: id, ...(stateless && terms) };
  return json({ id, method, params: { ...params, _meta } });
}

/** Anything that a client may send as its message number `n`, in or out of turn, whole or damaged. */
export function anyMessage(random: Random, n: number): string {
  const id = random.oneIn(8) ? random.pick([random.below(n + 1), String(n)]) : n;
  const kind = random.below(16);
  let text = request(id, ...random.pick(REQUESTS), random.oneIn(2));
  if (kind === 0) text = initialize(id, random.pick([...REVISIONS, "1999-01-01"]));
  if (kind === 1) text = json({ method: "notifications/initialized" });
  if (kind === 2 || kind === 3)
    text = json({ method: "notifications/cancelled", params: { requestId: random.below(n + 1) } });
  if (kind === 4) text = json({ id: random.below(3), result: { action: "accept", content: {} } });
  if (kind === 5) text = json({ id: random.below(3), error: { code: -1, message: "No." } });
  if (kind === 6) text = `[${random.list(0, 3, (at) => anyMessage(random, 100 * n + at)).join()}]`;
  if (random.oneIn(100)) return random.deepened(text, 300);
  return random.oneIn(3) ? random.mutateMessage(text) : text;
}
