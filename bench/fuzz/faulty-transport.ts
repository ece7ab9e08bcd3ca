// A client transport to a server in this process, which delays, drops and damages what the server
// sends. It also checks that what the client sends is valid.
import assert from "node:assert/strict";
import fc, { type Arbitrary } from "fast-check";
import {
  ClientError,
  type ClientTransport,
  type Connection,
  type Inbox,
  type Server,
} from "mcp-tenon";
import { record, sometimes, weighted } from "./arbitraries.js";
import { kindOf, tryParse } from "./json-rpc.js";
import { anyMessage, json, REVISIONS, type Message } from "./messages.js";
import { editMessage, messageEdit, type MessageEdit } from "./mutations.js";

/** What happens to one message of the server's. */
export type Fault =
  | "none"
  | "repeatAnswer"
  | "reorder"
  | "drop"
  | "wrapInBatch"
  | { insertBefore: string }
  | { edit: MessageEdit }
  | { thenReport: "sessionLost" | "stale" | "closed" };

const id = fc.nat(11);
const unsolicited = fc.oneof(
  id.map((id) => json({ id, method: "ping" })),
  id.map((id) => json({ id, method: "roots/list" })),
  id.map((id) =>
    json({ id, method: "sampling/createMessage", params: { messages: [], maxTokens: 1 } }),
  ),
  id.map((requestId) => json({ method: "notifications/cancelled", params: { requestId } })),
  id.map((id) => {
    const _meta = { "io.modelcontextprotocol/subscriptionId": id };
    return json({ method: "notifications/tools/list_changed", params: { _meta } });
  }),
  fc.tuple(id, fc.constantFrom(-32020, -32022, -32042, -32601)).map(([id, code]) => {
    const data = { supported: REVISIONS, elicitations: [{}] };
    return json({ id, error: { code, message: "No.", data } });
  }),
  fc.tuple(id, anyMessage).map(([id, write]) => write(id)),
);
const insertBefore = fc
  .tuple(unsolicited, sometimes(3, messageEdit))
  .map(([text, edit]) => editMessage(text, edit));

/** The faults that must change the outcome of no call. */
export const harmlessFault: Arbitrary<Fault> = fc.constantFrom("none", "repeatAnswer");

export const anyFault = weighted<Fault>(
  [50, fc.constant("none")],
  [16, fc.constantFrom("repeatAnswer", "reorder", "drop", "wrapInBatch")],
  [4, record({ insertBefore })],
  [24, record({ edit: messageEdit })],
  [1, record({ thenReport: fc.constantFrom("sessionLost", "stale", "closed") })],
);

export class FaultyTransport implements ClientTransport {
  /** Every message in both directions, as the client saw it. */
  readonly traffic: string[] = [];
  /** What was wrong with the client's messages. The client would catch an error that was thrown. */
  readonly failures: unknown[] = [];
  readonly #clientIds = new Set<unknown>();
  /** The ids of the delivered messages that the client may answer. */
  readonly #answerable: unknown[] = [];
  readonly #queue: string[] = [];
  readonly #faults: Fault[];
  readonly #counts: number[];
  #inbox!: Inbox;
  #connection: Connection | undefined;

  /**
   * `faults` has an entry for each message, and `counts` says how many messages each call of
   * `deliverSome` takes. Once a list is used up, it causes no more faults or delays.
   */
  constructor(
    private readonly server: Server,
    faults: readonly Fault[],
    counts: readonly number[],
  ) {
    this.#faults = [...faults];
    this.#counts = [...counts];
  }

  async start(inbox: Inbox): Promise<void> {
    this.#inbox = inbox;
    this.#connection?.close();
    const enqueue = (text?: string): boolean => text === undefined || this.#queue.push(text) > 0;
    this.#connection = this.server.accept({ send: enqueue, end: enqueue });
  }

  send({ text }: { text: string }): void {
    this.traffic.push(`> ${text}`);
    try {
      for (const message of [JSON.parse(text)].flat()) this.#expectValid(message, text);
    } catch (error) {
      this.failures.push(error);
    }
    queueMicrotask(() => this.#connection?.receive(text));
  }

  async close(): Promise<void> {
    this.#connection?.close();
  }

  /** Hands the client the next few of the server's messages, each with its fault. */
  deliverSome(): void {
    for (const text of this.#queue.splice(0, this.#counts.shift() ?? 3))
      this.#deliverWith(this.#faults.shift() ?? "none", text);
  }

  #expectValid(message: Message, text: string): void {
    const kind = kindOf(message);
    assert.notEqual(kind, "invalid");
    if (kind === "request") {
      assert(!this.#clientIds.has(message.id), "An id was used again.");
      this.#clientIds.add(message.id);
    }
    if (message.method !== undefined) return;
    const at = this.#answerable.indexOf(message.id);
    assert(at !== -1, `Nobody waits for ${text}`);
    this.#answerable.splice(at, 1);
  }

  #deliverWith(fault: Fault, text: string): void {
    if (fault === "drop") return;
    if (fault === "reorder") return void this.#queue.push(text);
    if (fault === "wrapInBatch") return this.#deliver(`[${text}]`);
    if (fault === "repeatAnswer" && !(tryParse(text) as Message).method) this.#deliver(text);
    if (typeof fault === "string") return this.#deliver(text);
    if ("edit" in fault) return this.#deliver(editMessage(text, fault.edit));
    if ("insertBefore" in fault) this.#deliver(fault.insertBefore);
    this.#deliver(text);
    if ("thenReport" in fault) {
      this.traffic.push(fault.thenReport);
      this.#inbox[fault.thenReport](new ClientError("closed", "The server has gone."));
    }
  }

  #deliver(text: string): void {
    this.traffic.push(`< ${text}`);
    for (const one of [tryParse(text)].flat() as (Message | undefined)[])
      if (one?.result === undefined || one.method !== undefined) this.#answerable.push(one?.id);
    this.#inbox.message(text);
  }
}
