// `subscriptions/listen`: a stateless client hears of changes through one request that stays open.
// The server acknowledges what it will report, and answers the request only to end it.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/subscriptions
import { encode } from "../../jsonrpc/codec.js";
import { invalidParams } from "../../jsonrpc/errors.js";
import { limitText } from "../../protocol/limits.js";
import { announcedLists, listFilterOf, Meta } from "../../protocol/methods.js";
import { isObject, isStringList } from "../../util/json/values.js";
import { noRoom } from "./admission.js";
import type { ServerCall } from "./call.js";
import { everyChangeOf, notificationOf } from "./changes.js";
import type { ServerState } from "./state.js";
import { requesterOf, Subscriber } from "./subscriber.js";

/** What following one resource holds beside its URI. */
const URI_BYTES = 64;

/** Reads a list of names in the filter of a listen request. */
export function readFilterNames(call: ServerCall, field: string, names: unknown = []): string[] {
  const { limits } = call.server;
  if (!isStringList(names)) throw invalidParams(`"${field}" must be a list of strings.`);
  if (names.length <= limits.subscriptions) return [...new Set(names)];
  throw invalidParams(`"${field}" is longer than ${limitText(limits, "subscriptions")}.`);
}

/** Serves `subscriptions/listen`. */
export async function listen(state: ServerState, call: ServerCall): Promise<object> {
  const { provider, changes } = state;
  const filter = call.params.notifications;
  if (!isObject(filter)) throw invalidParams('"notifications" must be an object.');
  const { capabilities } = provider.introduce ? await provider.introduce(call) : provider;
  const offered = announcedLists(capabilities);
  const lists = offered.filter((list) => filter[`${list}ListChanged`] === true);
  const wanted = readFilterNames(call, "resourceSubscriptions", filter.resourceSubscriptions);
  const uris = new Set(capabilities.resources?.subscribe ? wanted : []);
  // Nothing is awaited needlessly, so that a change which the client's next request makes is heard.
  const subscribing = provider.subscribe(call, uris);
  if (subscribing) await subscribing;
  const reading = state.extensions.flatMap((extension) => extension.onListen?.(call, filter) ?? []);
  const parts = reading.length > 0 ? await Promise.all(reading) : [];
  const bytes = parts.reduce((sum, part) => sum + part.bytes, uris.size * URI_BYTES);
  if (!call.claim.grow(bytes)) throw noRoom(state.limits);
  const connecting = changes.ready();
  if (connecting) await connecting;

  const _meta = { [Meta.subscriptionId]: call.id };
  let end = (): void => {};
  const notify = (method: string, params: { _meta?: object; uri?: string }): boolean => {
    // A subscriber that has stalled is dropped, and learns so when it reads again.
    const taken = call.notify(method, { ...params, _meta: { ...params._meta, ..._meta } });
    if (!taken) end();
    return taken;
  };
  const requester = { ...requesterOf(call), reauthenticate: call.source.reauthenticate };
  const subscriber = new Subscriber(state, requester, {
    settings: () => call.settings,
    follows: ({ list, uri }) => (list ? lists.includes(list) : uris.has(uri)),
    followed: () => everyChangeOf(lists, uris),
    send(change) {
      const { method, params } = notificationOf(change);
      notify(method, params);
    },
  });
  const relayed = provider.relays?.flatMap((relay) => relay.onListen(call, lists, uris) ?? []);
  const following = subscriber.follow(uris);
  if (following) await following;

  const notifications = Object.assign(
    listFilterOf(lists),
    { resourceSubscriptions: uris.size > 0 ? [...uris] : undefined },
    ...parts.map(({ granted }) => granted),
  );
  if (!call.notify("notifications/subscriptions/acknowledged", { _meta, notifications })) {
    subscriber.stop();
    if (call.done) return {};
    throw invalidParams("A subscription needs a client that reads an event stream.");
  }

  return new Promise((resolve) => {
    const stops = parts.map((part) => part.start(notify));
    subscriber.start();
    end = (): void => {
      subscriber.stop();
      for (const stop of stops) stop();
      resolve({ _meta });
      if (call.done || !call.source.session) return;
      // On stdio there is no stream to close, so the spec has the server cancel the request too.
      // The result goes first, because it is what tells a client that the end was graceful.
      call.succeed({ _meta });
      const params = { requestId: call.id, _meta };
      call.source.reply.send(
        encode({ kind: "notification", method: "notifications/cancelled", params }),
      );
    };
    call.signal.addEventListener("abort", end);
    call.onWindDown = end;
    relayed?.forEach((deliver) => deliver((change) => subscriber.onChange(change)));
  });
}
