// The messages that the targets `server`, `http` and `client` send.
import fc, { type Arbitrary } from "fast-check";
import type { Revision } from "mcp-tenon";
import { listOf, position, sometimes, weighted } from "./arbitraries.js";
import { editMessage, messageEdit, nest, nesting } from "./mutations.js";

const STATELESS = "2026-07-28";
export const REVISIONS: Revision[] = [
  STATELESS,
  "2025-11-25",
  "2025-06-18",
  "2025-03-26",
  "2024-11-05",
];
export const VERSION_KEY = "io.modelcontextprotocol/protocolVersion";

/** A message, as far as the targets read it. */
export interface Message {
  id?: unknown;
  method?: string;
  params?: { requestId?: unknown; name?: unknown; uri?: unknown; _meta?: Record<string, unknown> };
  result?: { protocolVersion?: string; content?: { text: string }[]; requestState?: string };
  error?: { code: number };
}

export const json = (message: object): string => JSON.stringify({ jsonrpc: "2.0", ...message });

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
  const settings = {
    [VERSION_KEY]: STATELESS,
    "io.modelcontextprotocol/clientCapabilities": capabilities,
  };
  const _meta = { progressToken: id, ...(stateless && settings) };
  return json({ id, method, params: { ...params, _meta } });
}

/** Writes a message, given its number `n` in the sequence. Ids are chosen relative to `n`. */
type MessageWriter = (n: number) => string;

/** An id from 0 to `n`. It counts back from `n`, so that earlier messages can be shrunk away. */
const earlierId = position.map((back) => (n: number) => n - (back % (n + 1)));
const requestId = weighted<(n: number) => unknown>(
  [14, fc.constant((n: number) => n)],
  [1, earlierId],
  [1, fc.constant(String)],
);

const anyRequest: Arbitrary<MessageWriter> = fc
  .tuple(requestId, fc.constantFrom(...REQUESTS), fc.boolean())
  .map(
    ([id, [method, params], stateless]) =>
      (n) =>
        request(id(n), method, params, stateless),
  );
const anyInitialize: Arbitrary<MessageWriter> = fc
  .tuple(requestId, fc.constantFrom(...REVISIONS, "1999-01-01"))
  .map(
    ([id, revision]) =>
      (n) =>
        initialize(id(n), revision),
  );
const cancellation: Arbitrary<MessageWriter> = earlierId.map(
  (id) => (n) => json({ method: "notifications/cancelled", params: { requestId: id(n) } }),
);
const OUTCOMES = [
  { result: { action: "accept", content: {} } },
  { error: { code: -1, message: "No." } },
];
const response: Arbitrary<MessageWriter> = fc.tuple(fc.nat(2), fc.constantFrom(...OUTCOMES)).map(
  ([id, outcome]) =>
    () =>
      json({ id, ...outcome }),
);

/** Anything that a client may send: in or out of turn, alone or in a batch, whole or damaged. */
export const { anyMessage } = fc.letrec<{ anyMessage: MessageWriter }>((tie) => {
  const batch: Arbitrary<MessageWriter> = listOf(tie("anyMessage"), 0, 3).map(
    (members) => (n) => `[${members.map((write, at) => write(100 * n + at)).join()}]`,
  );
  const whole = weighted(
    [9, anyRequest],
    [1, anyInitialize],
    [1, fc.constant(() => json({ method: "notifications/initialized" }))],
    [2, cancellation],
    [2, response],
    [1, batch],
  );
  return {
    anyMessage: fc.tuple(whole, sometimes(100, nesting), sometimes(3, messageEdit)).map(
      ([write, deep, edit]) =>
        (n) =>
          deep ? nest(write(n), deep, 300) : editMessage(write(n), edit),
    ),
  };
});
