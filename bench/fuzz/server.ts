// Random sequences of messages against a real server, on a pipe and over HTTP.
import assert from "node:assert/strict";
import { setImmediate as turn } from "node:timers/promises";
import { fetchHandler } from "mcp-tenon";
import { kindOf, parsed } from "./codec.js";
import {
  anyMessage,
  eventually,
  initialize,
  request,
  REVISIONS,
  subject,
  VERSION,
  type Wire,
} from "./subject.js";
import type { Target } from "./target.js";

const BATCHES = "2025-03-26";
const keyOf = (id: unknown): unknown =>
  typeof id === "string" || Number.isSafeInteger(id) ? id : null;
const echo = (id: string, stateless: boolean): string =>
  request(id, "tools/call", { name: "echo", arguments: { n: 7 } }, stateless);

/** The answers that a server owes, by id. Those to messages with no usable id are under `null`. */
class Debts {
  readonly #owed = new Map<unknown, number>();
  readonly #cancelled = new Set<unknown>();

  sent(text: string, revision?: string): void {
    const value = parsed(text);
    const isBatch = Array.isArray(value) && value.length > 0 && revision === BATCHES;
    for (const one of (isBatch ? value : [value]) as (Wire | undefined)[]) {
      const isResponse =
        one?.method === undefined && (one?.result !== undefined || one?.error !== undefined);
      if (kindOf(one) !== "notification" && !isResponse) this.#add(one?.id, 1);
      else if (one?.method === "notifications/cancelled" && this.#owed.get(one.params?.requestId))
        this.#cancelled.add(one.params?.requestId);
    }
  }

  /** Takes what the server sent, and gives the answers in it. */
  received(text: string): Wire[] {
    const messages: Wire[] = [JSON.parse(text)].flat();
    for (const one of messages) assert.notEqual(kindOf(one), "invalid", text);
    const answers = messages.filter(({ method }) => method === undefined);
    for (const { id, error } of answers) {
      assert(this.#add(id, -1) >= 0, `Nobody waits for ${text}`);
      assert.notEqual(error?.code, -32603, text);
    }
    return answers;
  }

  expectPaid(): void {
    const unpaid = [...this.#owed].filter(([id, count]) => count > 0 && !this.#cancelled.has(id));
    assert.deepEqual(unpaid, [], `No answer to ${unpaid.map(([id]) => JSON.stringify(id))}.`);
  }

  #add(id: unknown, change: number): number {
    const count = (this.#owed.get(keyOf(id)) ?? 0) + change;
    this.#owed.set(keyOf(id), count);
    return count;
  }
}

export const server: Target = {
  name: "server",
  async run(random, note) {
    const { server, expectClean } = subject();
    const traffic = note<string[]>("traffic", []);
    const debts = new Debts();
    const answers = new Map<unknown, Wire>();
    const unread: string[] = [];
    let revision: string | undefined;
    const hear = (text?: string): boolean => text === undefined || unread.push(text) > 0;
    const connection = server.accept({ send: hear, end: hear });
    function read(): void {
      for (const text of unread.splice(0)) {
        traffic.push(`< ${text}`);
        for (const answer of debts.received(text)) {
          answers.set(answer.id, answer);
          if (!answer.result?.protocolVersion) continue;
          assert.equal(revision, undefined, "A second handshake was accepted.");
          revision = answer.result.protocolVersion;
        }
      }
    }
    function send(text: string): void {
      traffic.push(`> ${text}`);
      debts.sent(text, revision);
      connection.receive(text);
      read();
    }

    if (!random.oneIn(4)) send(initialize(0, random.pick(REVISIONS)));
    for (let n = 1, last = random.below(30); n <= last; n++) {
      send(anyMessage(random, n));
      if (random.oneIn(4)) await turn().then(read);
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
    debts.expectPaid();
  },
};

/** The headers that a stateless client would send with a message. */
function mirrorOf(text: string): Record<string, string> {
  const { method, params } = (parsed(text) ?? {}) as Wire;
  const all = {
    "mcp-protocol-version": params?._meta?.[VERSION],
    "mcp-method": method,
    "mcp-name": params?.name ?? params?.uri,
  };
  return Object.fromEntries(
    Object.entries(all).filter((pair): pair is [string, string] => typeof pair[1] === "string"),
  );
}

export const http: Target = {
  name: "http",
  async run(random, note) {
    const { server, expectClean } = subject();
    const handle = fetchHandler(server);
    const traffic = note<string[]>("traffic", []);
    const revision = random.pick(REVISIONS.slice(1));
    const plain = {
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
    };
    function send(
      method: string,
      given: Record<string, string>,
      body?: string,
      signal?: AbortSignal,
    ) {
      const sendable = Object.entries({ ...plain, ...given }).map(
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

    const exchanges: Promise<void>[] = [];
    let mayCancel = false;
    for (let n = 1, last = random.below(20); n <= last; n++) {
      const method = random.oneIn(6)
        ? random.pick(["GET", "GET", "DELETE", "OPTIONS", "PUT"])
        : "POST";
      const body = method === "POST" ? String(Buffer.from(anyMessage(random, n))) : undefined;
      const headers: Record<string, string> = body?.includes(VERSION)
        ? mirrorOf(body)
        : { ...session };
      if (random.oneIn(4)) {
        const name = random.pick([
          ...Object.keys({ ...plain, ...session }),
          "last-event-id",
          "origin",
          "host",
        ]);
        headers[name] = random.mutateText({ ...plain, ...headers }[name] ?? "");
      }
      mayCancel ||= method === "DELETE" || Boolean(body?.includes("cancelled"));
      const leaving = new AbortController();
      const check = async (response: Response): Promise<void> => {
        const piped = response.body?.pipeThrough(new TransformStream(), leaving);
        const text = await new Response(piped).text().catch(() => undefined);
        if (leaving.signal.aborted) return;
        assert(text !== undefined, "The response broke off.");
        traffic.push(`< ${n}: ${response.status} ${text}`);
        assert(response.status < 500 || response.status === 503, `Status ${response.status}.`);
        if (response.status >= 400) return assert.equal(kindOf(parsed(text)), "error");
        if (body === undefined) return;
        const debts = new Debts();
        debts.sent(body, revision);
        for (const [message] of text.matchAll(/(?<=^|^data: )[[{][^\n]*/gm))
          debts.received(message);
        if (!mayCancel) debts.expectPaid();
      };
      exchanges.push(send(method, headers, body, leaving.signal).then(check));
      if (random.oneIn(2)) await turn();
      if (random.oneIn(10)) leaving.abort();
    }
    const last = echo("last", true);
    const { result }: Wire = await (await send("POST", mirrorOf(last), last)).json();
    assert.equal(result?.content?.[0]?.text, "7");
    await handle.close();
    await Promise.all(exchanges);
    await expectClean();
  },
};
