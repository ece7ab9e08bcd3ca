// A real client calls a real server through a faulty transport. Whatever arrives, each call must
// end, and a failure must be a `ClientError` or an `RpcError`.
import assert from "node:assert/strict";
import { setImmediate as nextTurn } from "node:timers/promises";
import fc from "fast-check";
import { Client, ClientError, RpcError } from "mcp-tenon";
import { listOf, oneIn, record, sometimes, weighted } from "./arbitraries.js";
import { anyFault, FaultyTransport, harmlessFault, type Fault } from "./faulty-transport.js";
import { REVISIONS } from "./messages.js";
import { defineTarget } from "./target.js";
import { eventually, testServer } from "./test-server.js";

/** Makes a call that gives `n` back as text, unless a message is damaged. */
type Call = (client: Client, n: number, signal: AbortSignal) => Promise<unknown>;

const textOf = ([first]: object[]): unknown => (first as { text?: string } | undefined)?.text;
const callTool =
  (name: string): Call =>
  (client, n, signal) =>
    client.callTool(name, { n }, { signal }).then(({ content }) => textOf(content));

const CALLS: Record<string, Call> = {
  echo: callTool("echo"),
  slow: callTool("slow"),
  task: callTool("task"),
  ask: (client, n, signal) => client.callTool("ask", { n }, { signal }).then(() => String(n)),
  read: (client, n, signal) =>
    client.readResource(`fuzz://item/${n}`, { signal }).then(({ contents }) => textOf(contents)),
  list: (client, n, signal) => client.listTools({ signal, fresh: true }).then(() => String(n)),
  subscribe: (client, n) =>
    client
      .subscribe("fuzz://item/1", () => {})
      .then((stop) => stop())
      .then(() => String(n)),
  ping: (client, n, signal) => client.ping({ signal }).then(() => String(n)),
};

const isHarmlessFault = (fault: Fault): boolean => fault === "none" || fault === "repeatAnswer";

export const client = defineTarget({
  name: "client",
  input: record({
    serverRevisions: sometimes(2, fc.tuple(fc.constantFrom(...REVISIONS))),
    followsLists: fc.boolean(),
    calls: listOf(
      record({
        name: fc.constantFrom(...Object.keys(CALLS)),
        waits: fc.boolean(),
        aborts: oneIn(6),
      }),
      0,
      10,
    ),
    faults: weighted([1, listOf(harmlessFault, 0, 60)], [2, listOf(anyFault, 0, 60)]),
    deliveryCounts: listOf(fc.nat(3), 0, 60),
  }),
  async check({ serverRevisions, followsLists, calls, faults, deliveryCounts }, note) {
    const { server, expectClean } = testServer(serverRevisions);
    const transport = new FaultyTransport(server, faults, deliveryCounts);
    const { failures } = transport;
    note("traffic", transport.traffic);
    // If messages are only delayed and answers repeated, every call must succeed.
    const isHarmless = faults.every(isHarmlessFault);

    let open = 0;
    function track<T>(call: Promise<T>, signal: AbortSignal, onResult: (value: T) => void): void {
      open++;
      void call
        .then(onResult, (error: unknown) => {
          const isKnown = error instanceof ClientError || error instanceof RpcError;
          if (error !== signal.reason && (isHarmless || !isKnown)) throw error;
        })
        .catch((error) => failures.push(error))
        .finally(() => open--);
    }
    function deliverAndCheckIdle(): boolean {
      transport.deliverSome();
      return open === 0 || failures.length > 0;
    }
    async function settle(): Promise<void> {
      if (isHarmless) return eventually("every call has ended", deliverAndCheckIdle);
      for (let turns = 0; turns < 40 && open > 0; turns++)
        await nextTurn().then(deliverAndCheckIdle);
    }

    const stopConnecting = new AbortController();
    let client: Client | undefined;
    const connecting = Client.connect(transport, {
      signal: stopConnecting.signal,
      elicit: () => ({ action: "accept", content: {} }),
      roots: () => [],
      onListChanged: followsLists ? () => {} : undefined,
      onWarning: (warning) => void (isHarmless && failures.push(new Error(warning))),
    });
    track(connecting, stopConnecting.signal, (connected) => (client = connected));
    try {
      await settle();
      for (const [index, { name, waits, aborts }] of calls.entries()) {
        if (!client) break;
        const stop = new AbortController();
        track(CALLS[name]!(client, index + 1, stop.signal), stop.signal, (text) => {
          if (isHarmless) assert.equal(text, String(index + 1));
        });
        if (waits) await nextTurn().then(() => transport.deliverSome());
        if (aborts) stop.abort();
      }
      await settle();
    } finally {
      stopConnecting.abort();
      await client?.close();
    }
    await eventually("every call has ended", () => open === 0);
    if (failures.length > 0) throw failures[0];
    await expectClean();
  },
});
