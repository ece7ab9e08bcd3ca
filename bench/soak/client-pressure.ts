// A client under a server that stops reading, floods it, or never finishes a message.
import assert from "node:assert/strict";
import { many, mib, order, within, type Scene } from "./lab.js";

const CALLS_IN_LIMIT = 128;

const deafServer: Scene = {
  name: "client-stalled-stdio",
  async run(lab) {
    const { unsentBytes } = lab.limits;
    const { child, call } = await lab.client("stdio");
    await call("deaf");
    const pile = (count: number): Promise<string[]> =>
      order(child, "pile", { count, padding: unsentBytes / CALLS_IN_LIMIT });
    const held = await within(child, unsentBytes, async () => {
      assert.deepEqual(await pile(CALLS_IN_LIMIT - 2), []);
      const refusals = await pile(9 * CALLS_IN_LIMIT + 2);
      assert(refusals.length > 8.9 * CALLS_IN_LIMIT, `Only ${refusals.length} calls were refused.`);
      for (const refusal of refusals) assert.match(refusal, /limits\.unsentBytes/);
    });
    await child.ask("close");
    return `${mib(10 * unsentBytes)} of calls, refused past the limit; ${held}`;
  },
};

const flood = (transport: "stdio" | "http"): Scene => ({
  name: `client-flood-${transport}`,
  async run(lab) {
    const { child, call } = await lab.client(transport);
    const count = lab.quick ? 100_000 : 2_000_000;
    const held = await within(child, 0, async () =>
      assert.equal(await call("flood", { count }), "Flooded."),
    );
    assert.equal(await child.ask("notifications"), count);
    return `${many(count)} notifications, all delivered; ${held}`;
  },
});

/** Each answer to a request of the server's is a POST, and this server leaves them all hanging. */
const pingFlood: Scene = {
  name: "client-flood-http-requests",
  async run(lab) {
    const inFlight = 50;
    const { child, call } = await lab.client("http", {}, { inFlight });
    const open = Number(await call("pings", { count: 10 * inFlight, least: inFlight - 1 }));
    assert(open <= inFlight, `${open} connections were open, over ${inFlight}.`);
    assert.equal(await call("echo"), "Here.");
    await child.ask("close");
    return `${10 * inFlight} pings with limits.inFlight at ${inFlight}; ${open} connections open`;
  },
};

const endless = (name: string, transport: "stdio" | "http", tool: string, args = {}): Scene => ({
  name: `client-endless-${name}`,
  async run(lab) {
    const { messageBytes } = lab.limits;
    const { child, call } = await lab.client(transport);
    const held = await within(child, messageBytes, async () => {
      assert.match(await call(tool, { ...args, bytes: 10 * messageBytes }), /limits\.messageBytes/);
      assert.equal(await call("echo"), "Here.");
    });
    return `an answer of ${mib(10 * messageBytes)}, refused; ${held}`;
  },
});

export const CLIENT_PRESSURE: Scene[] = [
  deafServer,
  flood("stdio"),
  flood("http"),
  pingFlood,
  endless("stdio", "stdio", "large"),
  endless("body", "http", "large", { plain: true }),
  endless("event", "http", "large"),
  endless("event-lines", "http", "lines"),
];
