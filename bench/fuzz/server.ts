// Sends sequences of messages to a real server, over a direct connection and over HTTP.
import assert from "node:assert/strict";
import { setImmediate as nextTurn } from "node:timers/promises";
import fc from "fast-check";
import { fetchHandler } from "mcp-tenon";
import {
  listOf,
  oneIn,
  record,
  shrinkBySlices,
  sometimes,
  weighted,
  wellFormed,
} from "./arbitraries.js";
import { kindOf, tryParse } from "./json-rpc.js";
import {
  anyMessage,
  initialize,
  request,
  REVISIONS,
  VERSION_KEY,
  type Message,
} from "./messages.js";
import { editText, textEdits } from "./mutations.js";
import { defineTarget } from "./target.js";
import { eventually, testServer } from "./test-server.js";

const BATCH_REVISION = "2025-03-26";
const keyOf = (id: unknown): unknown =>
  typeof id === "string" || Number.isSafeInteger(id) ? id : null;
const echo = (id: string, stateless: boolean): string =>
  request(id, "tools/call", { name: "echo", arguments: { n: 7 } }, stateless);

/** Counts the requests that await an answer, by id. Those with no usable id count under `null`. */
class PendingRequests {
  readonly #counts = new Map<unknown, number>();
  readonly #cancelled = new Set<unknown>();

  sent(text: string, revision?: string): void {
    const value = tryParse(text);
    const isBatch = Array.isArray(value) && value.length > 0 && revision === BATCH_REVISION;
    for (const one of (isBatch ? value : [value]) as (Message | undefined)[]) {
      const isResponse =
        one?.method === undefined && (one?.result !== undefined || one?.error !== undefined);
      if (kindOf(one) !== "notification" && !isResponse) this.#add(one?.id, 1);
      else if (one?.method === "notifications/cancelled" && this.#counts.get(one.params?.requestId))
        this.#cancelled.add(one.params?.requestId);
    }
  }

  /** Takes what the server sent, and returns the answers in it. */
  received(text: string): Message[] {
    const messages: Message[] = [JSON.parse(text)].flat();
    for (const one of messages) assert.notEqual(kindOf(one), "invalid", text);
    const answers = messages.filter(({ method }) => method === undefined);
    for (const { id, error } of answers) {
      assert(this.#add(id, -1) >= 0, `Nobody waits for ${text}`);
      assert.notEqual(error?.code, -32603, text);
    }
    return answers;
  }

  expectAllAnswered(): void {
    const unanswered = [...this.#counts].filter(
      ([id, count]) => count > 0 && !this.#cancelled.has(id),
    );
    assert.deepEqual(
      unanswered,
      [],
      `No answer to ${unanswered.map(([id]) => JSON.stringify(id))}.`,
    );
  }

  #add(id: unknown, change: number): number {
    const count = (this.#counts.get(keyOf(id)) ?? 0) + change;
    this.#counts.set(keyOf(id), count);
    return count;
  }
}

/** Messages in the order sent. After one that `waits`, the server gets a turn of the event loop. */
const messageSequence = listOf(fc.tuple(anyMessage, oneIn(4)), 0, 30).map((steps) =>
  steps.map(([write, waits], at) => ({ text: write(at + 1), waits })),
);

export const server = defineTarget({
  name: "server",
  input: record({
    handshake: fc.option(fc.constantFrom(...REVISIONS), { freq: 4 }),
    messages: shrinkBySlices(messageSequence),
  }),
  async check({ handshake, messages }, note) {
    const { server, expectClean } = testServer();
    const traffic = note<string[]>("traffic", []);
    const pending = new PendingRequests();
    const answers = new Map<unknown, Message>();
    const unread: string[] = [];
    let revision: string | undefined;
    const enqueue = (text?: string): boolean => text === undefined || unread.push(text) > 0;
    const connection = server.accept({ send: enqueue, end: enqueue });
    function read(): void {
      for (const text of unread.splice(0)) {
        traffic.push(`< ${text}`);
        for (const answer of pending.received(text)) {
          answers.set(answer.id, answer);
          if (!answer.result?.protocolVersion) continue;
          assert.equal(revision, undefined, "A second handshake was accepted.");
          revision = answer.result.protocolVersion;
        }
      }
    }
    function send(text: string): void {
      traffic.push(`> ${text}`);
      pending.sent(text, revision);
      connection.receive(text);
      read();
    }

    if (handshake) send(initialize(0, handshake));
    for (const { text, waits } of messages) {
      send(text);
      if (waits) await nextTurn().then(read);
    }
    // Whatever went before, a stateless call is served, and any other only after a handshake.
    for (const stateless of [true, false]) {
      const id = `last ${stateless}`;
      send(echo(id, stateless));
      await eventually(`"${id}" is answered`, () => (read(), answers.has(id)));
      assert.equal(
        answers.get(id)?.result?.content?.[0]?.text,
        stateless || revision ? "7" : undefined,
      );
    }
    await connection.drain();
    await expectClean();
    read();
    pending.expectAllAnswered();
  },
});

/** The headers that a stateless client would send with a message. */
function mcpHeadersOf(text: string): Record<string, string> {
  const { method, params } = (tryParse(text) ?? {}) as Message;
  const all = {
    "mcp-protocol-version": params?._meta?.[VERSION_KEY],
    "mcp-method": method,
    "mcp-name": params?.name ?? params?.uri,
  };
  return Object.fromEntries(
    Object.entries(all).filter((pair): pair is [string, string] => typeof pair[1] === "string"),
  );
}

const BASE_HEADERS = {
  "content-type": "application/json",
  accept: "application/json, text/event-stream",
};
const SESSION_HEADERS = ["mcp-session-id", "mcp-protocol-version", "last-event-id"];
const EDITED_HEADERS = [...Object.keys(BASE_HEADERS), ...SESSION_HEADERS, "origin", "host"];

const httpRequest = record({
  method: weighted<string>(
    [5, fc.constant("POST")],
    [1, fc.constantFrom("GET", "GET", "DELETE", "OPTIONS", "PUT")],
  ),
  write: anyMessage,
  headerEdit: sometimes(
    4,
    record({ name: fc.constantFrom(...EDITED_HEADERS), edits: textEdits() }),
  ),
  waits: fc.boolean(),
  disconnects: oneIn(10),
});
const requestSequence = listOf(httpRequest, 0, 20).map((requests) =>
  requests.map(({ write, ...rest }, at) => ({
    ...rest,
    body: rest.method === "POST" ? wellFormed(write(at + 1)) : undefined,
  })),
);

export const http = defineTarget({
  name: "http",
  input: record({
    revision: fc.constantFrom(...REVISIONS.slice(1)),
    requests: shrinkBySlices(requestSequence),
  }),
  async check({ revision, requests }, note) {
    const { server, expectClean } = testServer();
    const handle = fetchHandler(server);
    const traffic = note<string[]>("traffic", []);
    function send(
      method: string,
      given: Record<string, string>,
      body?: string,
      signal?: AbortSignal,
    ) {
      const sendable = Object.entries({ ...BASE_HEADERS, ...given }).map(
        ([name, value]): [string, string] => [name, value.replace(/[^ -~\x80-\xff]/g, "")],
      );
      traffic.push(`> ${method} ${JSON.stringify(given)} ${body}`);
      return handle(
        new Request("http://localhost/mcp", { method, headers: sendable, body, signal }),
      );
    }
    const opened = await send("POST", {}, initialize(0, revision));
    const session = {
      "mcp-session-id": opened.headers.get("mcp-session-id")!,
      "mcp-protocol-version": revision,
    };

    const exchanges: Promise<unknown>[] = [];
    const failures: unknown[] = [];
    let mayCancel = false;
    for (const [index, { method, body, headerEdit, waits, disconnects }] of requests.entries()) {
      const headers: Record<string, string> = body?.includes(VERSION_KEY)
        ? mcpHeadersOf(body)
        : { ...session };
      if (headerEdit) {
        const all: Record<string, string> = { ...BASE_HEADERS, ...headers };
        headers[headerEdit.name] = editText(all[headerEdit.name] ?? "", headerEdit.edits);
      }
      mayCancel ||= method === "DELETE" || Boolean(body?.includes("cancelled"));
      const disconnect = new AbortController();
      const expectValid = async (response: Response): Promise<void> => {
        const piped = response.body?.pipeThrough(new TransformStream(), disconnect);
        const text = await new Response(piped).text().catch(() => undefined);
        if (disconnect.signal.aborted) return;
        assert(text !== undefined, "The response broke off.");
        traffic.push(`< ${index + 1}: ${response.status} ${text}`);
        assert(response.status < 500 || response.status === 503, `Status ${response.status}.`);
        if (response.status >= 400) return assert.equal(kindOf(tryParse(text)), "error");
        if (body === undefined) return;
        const pending = new PendingRequests();
        pending.sent(body, revision);
        for (const [message] of text.matchAll(/(?<=^|^data: )[[{][^\n]*/gm))
          pending.received(message);
        if (!mayCancel) pending.expectAllAnswered();
      };
      const exchange = send(method, headers, body, disconnect.signal).then(expectValid);
      exchanges.push(exchange.catch((error) => failures.push(error)));
      if (waits) await nextTurn();
      if (disconnects) disconnect.abort();
    }
    const last = echo("last", true);
    const { result }: Message = await (await send("POST", mcpHeadersOf(last), last)).json();
    await handle.close();
    await Promise.all(exchanges);
    if (failures.length > 0) throw failures[0];
    assert.equal(result?.content?.[0]?.text, "7");
    await expectClean();
  },
});
