// Tests a client against a server that stops reading, floods it, or never finishes a message.
import assert from "node:assert/strict";
import { formatCount, formatMiB } from "../format.js";
import { askWithLongTimeout, type Scenario } from "./harness.js";
import { expectBoundedMemory } from "./memory.js";

const CALLS_IN_LIMIT = 128;

const stalledServer: Scenario = {
  name: "client-stalled-stdio",
  tries: ["unsentBytes"],
  async run(harness) {
    const { unsentBytes } = harness.limits;
    const { child, call } = await harness.client("stdio");
    await call("stop_reading");
    const startCalls = (count: number): Promise<string[]> =>
      askWithLongTimeout(child, "startCalls", { count, padding: unsentBytes / CALLS_IN_LIMIT });
    const peak = await expectBoundedMemory(child, unsentBytes, async () => {
      assert.deepEqual(await startCalls(CALLS_IN_LIMIT - 2), []);
      const refusals = await startCalls(9 * CALLS_IN_LIMIT + 2);
      assert(refusals.length > 8.9 * CALLS_IN_LIMIT, `Only ${refusals.length} calls were refused.`);
      for (const refusal of refusals) assert.match(refusal, /limits\.unsentBytes/);
    });
    await child.ask("close");
    return `${formatMiB(10 * unsentBytes)} of calls, refused past the limit; ${peak}`;
  },
};

const flood = (transport: "stdio" | "http"): Scenario => ({
  name: `client-flood-${transport}`,
  async run(harness) {
    const { child, call } = await harness.client(transport);
    const count = harness.quick ? 100_000 : 2_000_000;
    const peak = await expectBoundedMemory(child, 0, async () =>
      assert.equal(await call("flood", { count }), "Flooded."),
    );
    assert.equal(await child.ask("notifications"), count);
    return `${formatCount(count)} notifications, all delivered; ${peak}`;
  },
});

/** Each answer to a request of the server's is a POST, and this server leaves them all hanging. */
const pingFlood: Scenario = {
  name: "client-flood-http-requests",
  async run(harness) {
    const inFlight = 50;
    const { child, call } = await harness.client("http", {}, { inFlight });
    const open = Number(await call("pings", { count: 10 * inFlight, least: inFlight - 1 }));
    assert(open <= inFlight, `${open} connections were open, over ${inFlight}.`);
    assert.equal(await call("echo"), "Here.");
    await child.ask("close");
    return `${10 * inFlight} pings with limits.inFlight at ${inFlight}; ${open} connections open`;
  },
};

const endless = (name: string, transport: "stdio" | "http", tool: string, args = {}): Scenario => ({
  name: `client-endless-${name}`,
  async run(harness) {
    const { messageBytes } = harness.limits;
    const { child, call } = await harness.client(transport);
    const peak = await expectBoundedMemory(child, messageBytes, async () => {
      assert.match(await call(tool, { ...args, bytes: 10 * messageBytes }), /limits\.messageBytes/);
      assert.equal(await call("echo"), "Here.");
    });
    return `an answer of ${formatMiB(10 * messageBytes)}, refused; ${peak}`;
  },
});

export const CLIENT_PRESSURE: Scenario[] = [
  stalledServer,
  flood("stdio"),
  flood("http"),
  pingFlood,
  endless("stdio", "stdio", "large"),
  endless("body", "http", "large", { plain: true }),
  endless("event", "http", "large"),
  endless("event-lines", "http", "lines"),
];
