// A checker cannot make a server change. So it subscribes in several ways, calls the tools, and
// lets the rules see which subscriptions were told of whatever changed.
import type { JsonRecord } from "../../transcript/json.js";
import type { ProbeClient } from "../probe-client/client.js";
import type { PendingProbeRequest } from "../probe-client/receiver.js";
import { HEAD_MS, pause, settlesWithin } from "../probe-client/time.js";
import {
  inSession,
  serverDeclares,
  stringMembers,
  type Probe,
  type ProbeContext,
} from "./probe.js";
import {
  briskTools,
  callThrough,
  forEachTool,
  isAnnouncement,
  notifiedValues,
} from "./requests.js";

const MAX_URIS = 10;
/** An announcement that was under way when a subscription ended has arrived after this long. */
const SETTLE_MS = 50;
const ALL_LISTS = { toolsListChanged: true, promptsListChanged: true, resourcesListChanged: true };

const urisOf = ({ known }: ProbeContext): string[] =>
  stringMembers(known.resources, "uri").slice(0, MAX_URIS);
const canSubscribe = (context: ProbeContext): unknown =>
  context.client.stateless || serverDeclares("resources", "subscribe")(context);
const updatedUris = ({ client }: ProbeContext): unknown[] => [
  ...new Set(notifiedValues(client, "notifications/resources/updated", "uri")),
];

/** Subscribes a handshake client to the first of the listed resources. */
export async function subscribeToResources(
  context: ProbeContext,
  client: ProbeClient,
): Promise<void> {
  for (const uri of canSubscribe(context) ? urisOf(context) : [])
    await client.request("resources/subscribe", { uri });
}

/** Opens a subscription. Returns `undefined` if the server does not acknowledge it. */
async function listen(
  client: ProbeClient,
  notifications: JsonRecord,
  id?: string | number,
): Promise<PendingProbeRequest | undefined> {
  const request = client.buildRequest("subscriptions/listen", { notifications }, { id });
  const pending = client.startRequest(request);
  const { error, timedOut } = await pending.outcome;
  return error || timedOut ? undefined : pending;
}

async function callToolsAgain(context: ProbeContext): Promise<void> {
  await pause(SETTLE_MS);
  await forEachTool(
    context,
    briskTools(context, ({ announces }) => announces),
    (one) => callThrough(context.client, one),
  );
  await pause(SETTLE_MS);
}

/** Opens two event streams, to reveal a server that sends the same message on both. */
export const eventStreamsProbe: Probe = {
  name: "event streams",
  when: inSession,
  async run({ client: { http }, known }) {
    if (!http) return;
    const first = (known.standaloneStream = http.openEventStream());
    await settlesWithin(HEAD_MS, first.head);
    if (first.isEventStream) await settlesWithin(HEAD_MS, http.openEventStream().head);
  },
};

/** Subscribes to changes. A stateless client opens subscriptions for all kinds and for one kind. */
export const subscribeProbe: Probe = {
  name: "subscribe",
  when: canSubscribe,
  async run(context) {
    const { client, known } = context;
    if (!client.stateless) return subscribeToResources(context, client);
    const all = { ...ALL_LISTS, resourceSubscriptions: urisOf(context) };
    const filters = [all, { toolsListChanged: true }, { promptsListChanged: true }, all];
    for (const [index, filter] of filters.entries()) {
      known.subscription = await listen(client, filter, index % 2 ? `listen-${index}` : undefined);
      if (!known.subscription) return;
    }
  },
};

/** Opens subscriptions with kinds that are false, with one resource each, and with nothing. */
export const partialFiltersProbe: Probe = {
  name: "partial filters",
  when: ({ known }) => known.subscription,
  async run(context) {
    const uris = urisOf(context);
    const filters = [
      {
        toolsListChanged: false,
        promptsListChanged: false,
        resourcesListChanged: true,
        resourceSubscriptions: [],
      },
      ...[...new Set([uris[0], uris.at(-1)])].map((uri) => ({
        resourceSubscriptions: uri ? [uri] : [],
      })),
      { toolsListChanged: true, resourcesListChanged: false },
      {},
      // A server that keeps only its newest subscription must still have something to announce.
      { ...ALL_LISTS, resourceSubscriptions: uris },
    ];
    for (const [index, filter] of filters.entries()) {
      if (!(await listen(context.client, filter, index === 0 ? -1 : undefined))) return;
    }
  },
};

/**
 * Ends one subscription of several, and calls the tools again if they have changed anything. The
 * changes must then not arrive on that subscription, and must still arrive on the others.
 */
export const unsubscribeProbe: Probe = {
  name: "unsubscribe",
  when: canSubscribe,
  async run(context) {
    const { client, known } = context;
    if (client.stateless) {
      if (!known.subscription) return;
      await client.cancel(known.subscription);
      await client.roundTrip();
      if (!client.notifications.some(isAnnouncement)) return;
      // This subscription shows what the others should get. Over HTTP, it belongs to a second
      // client that uses the id of one of the first client's.
      const other = client.http && (await context.openAnother(client.capabilities));
      const all = { ...ALL_LISTS, resourceSubscriptions: urisOf(context) };
      await listen(other ?? client, all, other && "listen-1");
      await callToolsAgain(context);
      return other?.close();
    }
    const uris = urisOf(context);
    const updated = uris.filter((uri) => updatedUris(context).includes(uri)).slice(0, 1);
    for (const uri of updated) await client.request("resources/unsubscribe", { uri });
    if (updated.length > 0) await callToolsAgain(context);
    for (const uri of uris.filter((one) => !updated.includes(one)))
      await context.client.request("resources/unsubscribe", { uri });
    await context.client.roundTrip();
  },
};
