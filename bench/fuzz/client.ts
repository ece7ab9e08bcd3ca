// A real client and a real server, with a meddler between them.
import assert from "node:assert/strict";
import { setImmediate as turn } from "node:timers/promises";
import {
  Client,
  ClientError,
  RpcError,
  type ClientTransport,
  type Connection,
  type Inbox,
} from "mcp-tenon";
import { kindOf, parsed } from "./codec.js";
import type { Random } from "./random.js";
import { anyMessage, eventually, json, REVISIONS, subject, type Wire } from "./subject.js";
import type { Target } from "./target.js";

const textOf = ({ content: [block] }: { content: object[] }): unknown =>
  (block as { text?: string } | undefined)?.text;

/** Each gives `n` back as text if nobody meddles. */
const CALLS: ((client: Client, n: number, signal: AbortSignal) => Promise<unknown>)[] = [
  ...["echo", "slow", "task"].map(
    (name) => (client: Client, n: number, signal: AbortSignal) =>
      client
        .callTool(name, { n }, { signal })
        .then((result) => result.content[0] && textOf(result)),
  ),
  (client, n, signal) => client.callTool("ask", { n }, { signal }).then(() => String(n)),
  (client, n, signal) =>
    client
      .readResource(`fuzz://item/${n}`, { signal })
      .then(({ contents }) => textOf({ content: contents })),
  (client, n, signal) => client.listTools({ signal, fresh: true }).then(() => String(n)),
  (client, n) =>
    client
      .subscribe("fuzz://item/1", () => {})
      .then((stop) => stop())
      .then(() => String(n)),
  (client, n, signal) => client.ping({ signal }).then(() => String(n)),
];

function unasked(random: Random): string {
  const id = random.below(12);
  const _meta = { "io.modelcontextprotocol/subscriptionId": id };
  const text = random.pick([
    json({ id, method: "ping" }),
    json({ id, method: "roots/list" }),
    json({ id, method: "sampling/createMessage", params: { messages: [], maxTokens: 1 } }),
    json({ method: "notifications/cancelled", params: { requestId: id } }),
    json({ method: "notifications/tools/list_changed", params: { _meta } }),
    json({
      id,
      error: {
        code: random.pick([-32020, -32022, -32042, -32601]),
        message: "No.",
        data: { supported: REVISIONS, elicitations: [{}] },
      },
    }),
    anyMessage(random, id),
  ]);
  return random.oneIn(3) ? random.mutateMessage(text) : text;
}

export const client: Target = {
  name: "client",
  async run(random, note) {
    const { server, expectClean } = subject(
      note("revisions", random.pick([undefined, [random.pick(REVISIONS)]])),
    );
    // A meddler who only delays messages and repeats answers must change no outcome.
    const isHarmless = note("isHarmless", random.oneIn(3));
    const traffic = note<string[]>("traffic", []);
    const [ids, asked, queue] = [new Set<unknown>(), new Array<unknown>(), new Array<string>()];
    let inbox: Inbox;
    let connection: Connection | undefined;
    const transport: ClientTransport = {
      async start(given) {
        inbox = given;
        connection?.close();
        const hear = (text?: string): boolean => text === undefined || queue.push(text) > 0;
        connection = server.accept({ send: hear, end: hear });
      },
      send({ text }) {
        traffic.push(`> ${text}`);
        for (const one of [JSON.parse(text)].flat() as Wire[]) {
          const kind = kindOf(one);
          assert.notEqual(kind, "invalid");
          if (kind === "request") assert(ids.size < ids.add(one.id).size, "An id was used again.");
          if (one.method !== undefined) continue;
          const at = asked.findIndex((id) => id === one.id);
          assert(at !== -1 && asked.splice(at, 1), `Nobody waits for ${text}`);
        }
        queueMicrotask(() => connection?.receive(text));
      },
      close: async () => connection?.close(),
    };
    function deliver(text: string): void {
      traffic.push(`< ${text}`);
      for (const one of [parsed(text)].flat() as (Wire | undefined)[])
        if (one?.result === undefined || one.method !== undefined) asked.push(one?.id);
      inbox.message(text);
    }
    function meddle(): void {
      for (const text of queue.splice(0, random.below(4))) {
        const trick = random.below(isHarmless ? 2 : 24);
        if (trick === 1 && !(parsed(text) as Wire).method) deliver(text);
        if (trick === 2) deliver(unasked(random));
        if (trick === 3) queue.push(text);
        else if (trick >= 4 && trick <= 9) deliver(random.mutateMessage(text));
        else if (trick !== 10) deliver(trick === 11 ? `[${text}]` : text);
        if (trick === 12 && random.oneIn(4)) {
          const event = random.pick(["sessionLost", "stale", "closed"]);
          traffic.push(event);
          inbox[event](new ClientError("closed", "The server has gone."));
        }
      }
    }

    let open = 0;
    /** Whatever the server does, a call ends, and with an error that names its cause. */
    function watch<T>(call: Promise<T>, signal: AbortSignal, check: (value: T) => void): void {
      open++;
      void call
        .then(check, (error: unknown) => {
          const isNamed = error instanceof ClientError || error instanceof RpcError;
          if (error !== signal.reason && (isHarmless || !isNamed)) throw error;
        })
        .finally(() => open--);
    }
    async function settle(): Promise<void> {
      if (isHarmless) return eventually("every call has ended", () => (meddle(), open === 0));
      for (let turns = 0; turns < 40 && open > 0; turns++) await turn().then(meddle);
    }

    const givingUp = new AbortController();
    let client: Client | undefined;
    const connecting = Client.connect(transport, {
      signal: givingUp.signal,
      elicit: () => ({ action: "accept", content: {} }),
      roots: () => [],
      onListChanged: random.pick([undefined, () => {}]),
      onWarning: (warning) => assert(!isHarmless, warning),
    });
    watch(connecting, givingUp.signal, (connected) => (client = connected));
    await settle();
    for (let n = 1, last = random.below(10); client && n <= last; n++) {
      const stop = new AbortController();
      watch(
        random.pick(CALLS)(client, n, stop.signal),
        stop.signal,
        (text) => isHarmless && assert.equal(text, String(n)),
      );
      if (random.oneIn(2)) await turn().then(meddle);
      if (random.oneIn(6)) stop.abort();
    }
    await settle();
    givingUp.abort();
    await client?.close();
    await eventually("every call has ended", () => open === 0);
    await expectClean();
  },
};
