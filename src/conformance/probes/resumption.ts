// Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/transports#resumability-and-redelivery
import { NONEXISTENT } from "../../transcript/nonexistent.js";
import type { ProbeClient } from "../probe-client/client.js";
import type { ProbeExchange } from "../probe-client/exchange.js";
import type { PendingProbeRequest } from "../probe-client/receiver.js";
import { HEAD_MS, pause, settlesWithin } from "../probe-client/time.js";
import { inSession, type Probe } from "./probe.js";
import { declining, freshToken, lastingTools, startCall } from "./requests.js";

const REPLAY_MS = 60;
const POLL_MS = 5;
/** A resumed stream gets this much longer to bring its response, and to end, than the other calls. */
const STRAGGLER_MS = 1000;

function resume(client: ProbeClient, id: string): ProbeExchange | undefined {
  return client.http?.openEventStream({ "last-event-id": id });
}

/** Resumes from an event, and reads what the server replays at once. */
async function readReplay(client: ProbeClient, id: string | undefined): Promise<void> {
  const resumed = id === undefined ? id : resume(client, id);
  if (!resumed) return;
  await settlesWithin(HEAD_MS, resumed.head);
  await settlesWithin(REPLAY_MS, resumed.done);
  resumed.abort();
}

/** Drops a call's stream once it has an event with an id, or else after `ms`. Returns that id. */
async function dropStream(pending: PendingProbeRequest, ms: number): Promise<string | undefined> {
  const deadline = performance.now() + ms;
  while (pending.open && !pending.exchange?.eventIds.length && performance.now() < deadline)
    await pause(POLL_MS);
  if (!pending.open) return undefined;
  pending.settle();
  pending.exchange?.abort();
  return pending.exchange?.eventIds.at(-1);
}

/** Resumes a finished stream, after another stream has carried a response. */
export const resumptionProbe: Probe = {
  name: "resumption",
  when: inSession,
  async run({ client }) {
    const [id] = (await client.roundTrip()).exchange?.eventIds ?? [];
    if (id === undefined) return;
    // This response belongs to another stream, so the server must not replay it.
    await client.roundTrip();
    await readReplay(client, id);
  },
};

/**
 * Drops the streams of two calls among several, and resumes one while the others run. Afterwards it
 * resumes the second, a finished stream from its start and its middle, the standalone stream, an
 * event that does not exist, and a stream of another session.
 */
export const resumeAmongSeveralProbe: Probe = {
  name: "resuming one of several",
  when: (context) => inSession(context) && lastingTools(context).length > 0,
  async run(context) {
    const { client, known } = context;
    const [callable] = lastingTools(context);
    if (!callable) return;
    const start = (): PendingProbeRequest =>
      startCall(client, callable, { meta: { progressToken: freshToken() } });
    const [first, second, ...others] = [start(), start(), start(), start()];
    const lastSeen = await declining(context, async () => {
      const [id, laterId] = await Promise.all(
        [first, second].map((one) => dropStream(one, Number(callable.ms) / 2)),
      );
      const stream = id === undefined ? id : resume(client, id);
      await Promise.all(others.map(({ outcome }) => outcome));
      if (stream && !(await settlesWithin(STRAGGLER_MS, stream.done)))
        client.receiver.record({
          kind: "timeout",
          from: "server",
          ms: STRAGGLER_MS,
          exchange: stream.id,
        });
      stream?.abort();
      return [id, laterId];
    });
    const ids = others[0].exchange?.eventIds ?? [];
    if (ids.length === 0) return;
    const standalone = known.standaloneStream?.eventIds[0];
    for (const id of new Set([
      ids[0],
      ids[ids.length >> 1],
      standalone,
      NONEXISTENT.event,
      ...lastSeen,
    ]))
      await readReplay(client, id);
    const other = client.http?.defaultHeaders["mcp-session-id"] && (await context.openAnother({}));
    if (!other) return;
    await readReplay(other, ids[0]);
    await other.close();
  },
};
