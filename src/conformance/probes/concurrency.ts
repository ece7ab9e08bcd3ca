// Probes in which several requests are in flight at once. They reveal a server that keeps in one
// variable what belongs to each request or to each client: an id, a token, a level or a capability.
import { NONEXISTENT } from "../../transcript/nonexistent.js";
import { HANDSHAKE, META } from "../../transcript/revisions.js";
import type { ProbeClient } from "../probe-client/client.js";
import { freeTextArgument } from "../probe-client/edge-samples.js";
import { allClientCapabilities } from "../probe-client/input-responses.js";
import type { PendingProbeRequest } from "../probe-client/receiver.js";
import { pause, settlesWithin } from "../probe-client/time.js";
import { serverDeclares, type CallableTool, type Probe } from "./probe.js";
import {
  briskTools,
  callThrough,
  declining,
  forEachTool,
  freshMarker,
  freshToken,
  LASTING_MS,
  lastingTools,
  quickTools,
  startCall,
} from "./requests.js";
import { subscribeToResources } from "./subscriptions.js";

const MAX_HEAD_START_MS = 60;
const MAX_WAIT_AFTER_CANCEL_MS = 6000;
const LATE_MS = 100;
/** The probes choose ids from here on, far above those that the client counts up to. */
const OWN_IDS = 700_000;

/** Gives a call the time to begin, but not to end. */
function headStart({ ms = 0 }: CallableTool): Promise<void> {
  return pause(Math.min(ms / 4, MAX_HEAD_START_MS));
}

const allOutcomes = (calls: PendingProbeRequest[]): Promise<unknown> =>
  Promise.all(calls.map(({ outcome }) => outcome));

/** Gives a call a text of its own, by which its result can be told from another call's. */
function marked(callable: CallableTool): CallableTool {
  const marker = freshMarker();
  const name = callable.safe && freeTextArgument(callable.tool.inputSchema, marker.length);
  return name ? { ...callable, args: { ...callable.args, [name]: marker } } : callable;
}

/** Overlaps calls that have progress tokens of their own, tokens that are falsy, and none. */
export const overlappingCallsProbe: Probe = {
  name: "overlapping calls",
  async run(context) {
    const { client } = context;
    const lasting = lastingTools(context).slice(0, 2);
    const quick = quickTools(context).filter(({ safe }) => safe);
    const asking = quick.filter(({ asks }) => asks).slice(0, 1);
    const echoing = quick.filter((one) => marked(one) !== one).slice(0, 2);
    const chosen = [...new Set([...lasting, ...asking, ...echoing])];
    const overlap = async (callable: CallableTool, index: number): Promise<unknown> => {
      const calls: Promise<unknown>[] = [];
      for (const token of index === 0
        ? [0, "", undefined, freshToken()]
        : [freshToken(), undefined]) {
        // Each round of a call may use its token again, since the round before it is over.
        calls.push(callThrough(client, marked(callable), () => ({ progressToken: token })));
        if (Number(callable.ms) >= LASTING_MS) await headStart(callable);
      }
      return Promise.all(calls);
    };
    const work = (): Promise<unknown> => Promise.all(chosen.map(overlap));
    await (chosen.every(({ safe }) => safe) ? work() : declining(context, work));
  },
};

/** Starts calls with these ids, cancels some of them, and waits for the others. */
async function cancelSome(
  client: ProbeClient,
  callable: CallableTool,
  ids: [id: string | number | undefined, isCancelled: boolean][],
): Promise<void> {
  const { ms = 0 } = callable;
  const calls = ids.map(([id, isCancelled]) => {
    const level = client.stateless && isCancelled && { [META.logLevel]: "debug" };
    return startCall(client, callable, { id, meta: { progressToken: freshToken(), ...level } });
  });
  // Over HTTP the cancellation could otherwise overtake the call.
  await settlesWithin(Math.min(ms / 4, 100), allOutcomes(calls));
  await client.roundTrip();
  const targets = calls.filter(({ open }, index) => open && ids[index]?.[1]);
  if (ids.length > 1 && !(client.stateless && client.http))
    await client.notify("notifications/cancelled", { requestId: `${NONEXISTENT.name}-call` });
  await Promise.all(targets.map((pending) => client.cancel(pending)));
  await client.roundTrip();
  await allOutcomes(calls);
  // Over HTTP, a late response is either allowed or cannot arrive.
  if (targets.length === 0 || !client.stdio) return;
  if (ids.length > 1) await pause(LATE_MS);
  else if (client.stateless) await pause(Math.min(ms + LATE_MS, MAX_WAIT_AFTER_CANCEL_MS));
}

/**
 * Cancels calls of the slowest tools while they run. Where the tool is quick enough, calls before
 * and after the cancelled ones are left to finish, and one of them has the same id in another type.
 */
export const cancelledCallProbe: Probe = {
  name: "cancelled call",
  run(context) {
    const { client, known } = context;
    const slowest = known.callable
      .filter(
        ({ ms = 0, resultType = "complete" }) => ms >= LASTING_MS && resultType === "complete",
      )
      .sort((a, b) => Number(b.ms) - Number(a.ms))
      .slice(0, 2);
    const shared = slowest.find((one) => lastingTools(context).includes(one));
    const several: Parameters<typeof cancelSome>[2] = [
      [OWN_IDS, false],
      [String(OWN_IDS), true],
      [0, true],
      [undefined, true],
      [undefined, false],
    ];
    return declining(context, () =>
      Promise.all(
        slowest.map((one) =>
          cancelSome(client, one, one === shared ? several : [[undefined, true]]),
        ),
      ),
    );
  },
};

/** Has two clients use the same ids and tokens at once, while the second cancels its own calls. */
export const twoClientsProbe: Probe = {
  name: "two clients",
  when: (context) => context.client.http && lastingTools(context).length > 0,
  async run(context) {
    const { client } = context;
    const [callable] = lastingTools(context);
    const other = await context.openAnother(client.capabilities);
    if (!other || !callable) return;
    other.answer = "decline";
    const shared = freshToken();
    const start = (by: ProbeClient, offset: number, progressToken: number): PendingProbeRequest =>
      startCall(by, marked(callable), { id: OWN_IDS + offset, meta: { progressToken } });
    await declining(context, async () => {
      const own = [
        start(client, 1, shared),
        start(client, 2, freshToken()),
        start(client, 3, freshToken()),
      ];
      await headStart(callable);
      const [kept, cancelled] = [start(other, 1, shared), start(other, 2, freshToken())];
      await other.roundTrip();
      if (cancelled.open) await other.cancel(cancelled);
      // The second client has no request with this id, so the server has to ignore it.
      if (!client.stateless)
        await other.notify("notifications/cancelled", { requestId: OWN_IDS + 3 });
      await allOutcomes([...own, kept, cancelled]);
    });
    await other.close();
  },
};

/**
 * Calls tools in a session that wants little, after a newer session has asked for everything: the
 * newest revision, every capability, every log message and every update.
 */
export const neighbourProbe: Probe = {
  name: "neighbouring session",
  when: (context) =>
    context.client.http && !context.client.stateless && quickTools(context).length > 0,
  async run(context) {
    const { client } = context;
    const logs = serverDeclares("logging")(context);
    if (logs) await client.request("logging/setLevel", { level: "emergency" });
    const stream = client.transport === "http" ? client.http?.openEventStream() : undefined;
    const newest = HANDSHAKE.findLast((one) => context.supported.includes(one)) ?? client.revision;
    const other = await context.openAnother(allClientCapabilities(newest), newest);
    if (other) {
      other.answer = "decline";
      if (logs) await other.request("logging/setLevel", { level: "debug" });
      await subscribeToResources(context, other);
      const tools = briskTools(context, ({ asks, logs, announces }) => asks || logs || announces);
      await forEachTool(context, tools, (callable) =>
        Promise.all([context.client, other].map((one) => callThrough(one, callable))),
      );
      await other.close();
    }
    stream?.abort();
  },
};

/** Sends a request that asks for everything, while calls that ask for little are running. */
export const interleavedSettingsProbe: Probe = {
  name: "interleaved settings",
  when: ({ client }) => client.stateless,
  async run(context) {
    const { client } = context;
    const telling = [
      ...new Set([...lastingTools(context).slice(0, 1), ...quickTools(context)]),
    ].filter(({ safe, logs, asks }) => safe && (logs || asks));
    // One setting at a time, since on stdio a log message may belong to any call that is in flight.
    for (const meta of [{ [META.capabilities]: {} }, { [META.logLevel]: "emergency" }]) {
      const calls = telling.map((callable) => startCall(client, callable, { meta }));
      if (calls.length > 0) await client.roundTrip({ meta: { [META.logLevel]: "debug" } });
      await allOutcomes(calls);
    }
  },
};
