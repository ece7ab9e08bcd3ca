// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/subscriptions
import { idKey } from "../../transcript/envelope.js";
import { dig, items, members, show, writeJson } from "../../transcript/json.js";
import { META, MODERN } from "../../transcript/revisions.js";
import type { EntryPosition, RecordedMessage } from "../../transcript/types.js";
import { group } from "../../util/group.js";
import { isDecided, isRateLimit, parentsOf, shapeOf } from "./common.js";
import { rulesOf } from "./rule.js";
import { confirmedCancellations, isAfter } from "./utilities.js";
import type { RuleView } from "./view.js";

const ACKNOWLEDGED = "notifications/subscriptions/acknowledged";
/** The member of the filter that asks for each notification. */
const FILTER_MEMBER = new Map([
  ["notifications/tools/list_changed", "toolsListChanged"],
  ["notifications/prompts/list_changed", "promptsListChanged"],
  ["notifications/resources/list_changed", "resourcesListChanged"],
  ["notifications/resources/updated", "resourceSubscriptions"],
  ["notifications/tasks", "taskIds"],
]);

/** The capability that each member of the filter needs. */
const NEEDED_CAPABILITY = new Map([
  ["toolsListChanged", ["tools", "listChanged"]],
  ["promptsListChanged", ["prompts", "listChanged"]],
  ["resourcesListChanged", ["resources", "listChanged"]],
  ["resourceSubscriptions", ["resources", "subscribe"]],
]);
/** The copies of one announcement arrive within this time of each other. */
const SPREAD_MS = 40;
/** A subscription that stays open for this long after an announcement had time to get its copy. */
const ARRIVAL_MS = 300;
const MAX_KINDS_OF_CHANGE = 20;

const changeKey = ({ method, params }: RecordedMessage): string =>
  method + writeJson([params.uri, params.taskId]);
const isListen = ({ kind, method }: RecordedMessage): boolean =>
  kind === "request" && method === "subscriptions/listen";
const subscriptionIdOf = ({ params, body }: RecordedMessage): unknown =>
  dig(body.result ?? params, "_meta", META.subscription);

/**
 * Returns each notification that belongs in a subscription, with the request that opened it, if
 * any.
 */
function delivered({
  sessions,
}: RuleView): { notification: RecordedMessage; listen?: RecordedMessage }[] {
  return sessions.flatMap(({ messages }) => {
    const listens = new Map<string, RecordedMessage>();
    return messages.flatMap((notification) => {
      if (isListen(notification)) listens.set(idKey(notification.id), notification);
      if (notification.from !== "server" || notification.kind !== "notification") return [];
      if (notification.method === "notifications/cancelled") return [];
      const [own] = notification.frame.exchange?.body?.messages ?? [];
      const listen = own
        ? [own].find(isListen)
        : listens.get(idKey(subscriptionIdOf(notification)));
      const belongs =
        listen ?? (notification.method === ACKNOWLEDGED || FILTER_MEMBER.has(notification.method));
      return belongs ? [{ notification, listen }] : [];
    });
  });
}

function asksFor({ params }: RecordedMessage, { method, params: sent }: RecordedMessage): boolean {
  const wanted = dig(params, "notifications", FILTER_MEMBER.get(method) ?? "");
  if (!Array.isArray(wanted)) return wanted === true;
  if (method === "notifications/tasks") return wanted.includes(sent.taskId);
  // An update may name a part of the resource that was subscribed to.
  return [sent.uri, ...parentsOf(sent.uri)].some((uri) => wanted.includes(uri));
}

/** Whether an acknowledgement agrees to anything. If not, the subscription has no reason to last. */
const grantsAnything = ({ params }: RecordedMessage): boolean =>
  members(params.notifications).some(([, agreed]) => agreed === true || items(agreed).length > 0);

/** A subscription that the server ended, with a result, a cancellation, both or neither. */
interface Teardown {
  listen: RecordedMessage;
  first: RecordedMessage | EntryPosition;
  cancellation?: RecordedMessage;
}

/**
 * Returns the acknowledged subscriptions that the server ended while the client still wanted them.
 */
function teardowns(view: RuleView): Teardown[] {
  const cancellations = group(view.sentWith("notifications/cancelled"), ({ session }) => session);
  const acknowledged = delivered(view).filter(
    ({ notification }) => notification.method === ACKNOWLEDGED && grantsAnything(notification),
  );
  return [...group(acknowledged, ({ notification }) => notification.session)].flatMap(
    ([session, all]) => {
      const byId = group(cancellations.get(session) ?? [], ({ params }) => idKey(params.requestId));
      return all.flatMap(({ listen }) => {
        if (!listen) return [];
        const cancellation = byId
          .get(idKey(listen.id))
          ?.findLast(({ entry }) => entry > listen.entry);
        const { end } = listen.frame.exchange ?? {};
        const first =
          listen.response ?? cancellation ?? (end?.from === "server" && !end.error && end);
        const withdrawn = listen.cancelled ?? session.connection.ended.client;
        return first && first.entry < (withdrawn?.entry ?? Infinity)
          ? [{ listen, first, cancellation }]
          : [];
      });
    },
  );
}

/**
 * Returns a test of whether the server answered a request that was made after a given moment. If it
 * did, it had time to send anything else that was due.
 */
function goesOnAfter({
  requests,
}: RuleView): (listen: RecordedMessage, moment: EntryPosition) => boolean {
  const answered = requests.filter(({ response }) => response);
  const last = new Map(answered.map(({ session, entry }) => [session, entry]));
  return ({ session }, { entry }) => (last.get(session) ?? -1) > entry;
}

/** The rules on `subscriptions/listen`. */
export const subscriptionRules = rulesOf("subscriptions", { revisions: MODERN }, [
  {
    id: "subscriptions.acknowledged",
    level: "must",
    says: "A subscription's first message is its acknowledgement.",
    fix: "Send the acknowledgement before you register the subscription for changes.",
    harm: "breaks",
    check(view, verdict) {
      const streams = group(delivered(view), ({ listen }) => listen);
      const offered = members(view.transcript.discovered?.capabilities);
      const announces = offered.some(
        ([, held]) => dig(held, "listChanged") || dig(held, "subscribe"),
      );
      for (const listen of view.requests.filter(isListen)) {
        const first = streams.get(listen)?.[0]?.notification;
        // A server that has no changes to announce does not need to support the method.
        const excused =
          listen.error &&
          (!announces || isRateLimit(listen) || dig(listen.params, "notifications", "taskIds"));
        if (excused || (!first && !isDecided(listen))) continue;
        verdict.expect(first?.method === ACKNOWLEDGED, first ?? listen, ACKNOWLEDGED);
      }
    },
  },
  {
    id: "subscriptions.shape",
    level: "must",
    says: "The acknowledgement holds a filter, and a closing result holds the subscription's id.",
    fix: "Put the agreed filter in `notifications`, and the subscription's id in `_meta`.",
    harm: "breaks",
    check: shapeOf(ACKNOWLEDGED, "subscriptions/listen"),
  },
  {
    id: "subscriptions.subset",
    level: "must",
    says: "The acknowledged filter holds nothing that was not asked for.",
    fix: "Acknowledge only members that the filter has as `true`, and only its URIs.",
    check(view, verdict) {
      for (const { notification, listen } of delivered(view)) {
        if (!listen || notification.method !== ACKNOWLEDGED) continue;
        const added = members(notification.params.notifications).find(([name, agreed]) => {
          const wanted = dig(listen.params, "notifications", name);
          const among = new Set(items(wanted));
          return agreed === true ? wanted !== true : items(agreed).some((one) => !among.has(one));
        });
        verdict.expect(
          !added,
          notification,
          "a part of the requested filter",
          show(added?.[0]),
          listen,
        );
      }
    },
  },
  {
    id: "subscriptions.supported",
    level: "should",
    says: "The acknowledged filter leaves out what the server's capabilities do not offer.",
    fix: "Intersect the filter with your capabilities before you acknowledge it.",
    check(view, verdict) {
      const offered = view.transcript.discovered?.capabilities;
      for (const notification of offered ? view.sentWith(ACKNOWLEDGED) : []) {
        const unsupported = members(notification.params.notifications).find(([name, agreed]) => {
          const path = NEEDED_CAPABILITY.get(name);
          return path && (agreed === true || items(agreed).length > 0) && !dig(offered, ...path);
        });
        verdict.expect(!unsupported, notification, "only what is declared", show(unsupported?.[0]));
      }
    },
  },
  {
    id: "subscriptions.delivered",
    level: "should",
    says: "A change is announced on every open subscription that was granted it, not only on some.",
    fix: "Keep a set of subscriptions, and remove only the one that ends; ids of different clients may be equal.",
    harm: "breaks",
    check(view, verdict) {
      // Over HTTP all the connections reach one server. On stdio each has a process of its own.
      const serverOf = ({ session: { connection } }: RecordedMessage): unknown =>
        connection.transport === "stdio" || !connection.intendedRevision ? connection : undefined;
      const everything = delivered(view);
      const listens = new Map(everything.map(({ notification, listen }) => [notification, listen]));
      for (const all of group(everything, ({ notification }) => serverOf(notification)).values()) {
        const changes = all
          .map((one) => one.notification)
          .filter(({ method }) => FILTER_MEMBER.has(method));
        const kinds = [...group(changes, changeKey)].slice(0, MAX_KINDS_OF_CHANGE);
        const newest = all.findLast(
          ({ notification }) => notification.method === ACKNOWLEDGED,
        )?.listen;
        for (const [listen, own] of group(all, (one) => one.listen)) {
          const acknowledgement = own[0]?.notification;
          if (!listen || acknowledgement?.method !== ACKNOWLEDGED) continue;
          const got = new Map(
            own.map(({ notification }) => [changeKey(notification), notification.entry]),
          );
          const { exchange, session } = listen.frame;
          const end = listen.cancelled ?? listen.response ?? exchange?.end ?? session.frames.at(-1);
          for (const [key, same] of kinds) {
            // A change that the newest subscription was told of happened while this one was open.
            const change = same.findLast((one) => listens.get(one) === newest) ?? same.at(-1);
            const since = Math.max(listen.entry, (change && listens.get(change)?.entry) ?? 0);
            const wasOpen =
              change &&
              change.time - acknowledgement.time > SPREAD_MS &&
              Number(end?.time) - change.time > ARRIVAL_MS;
            if (!wasOpen || !asksFor(acknowledgement, change)) continue;
            const expected = `the same on the subscription ${show(listen.id)}`;
            verdict.expect((got.get(key) ?? -1) > since, change, expected, "nothing there", listen);
          }
        }
      }
    },
  },
  {
    id: "subscriptions.tagged",
    level: "must",
    says: "Changes are announced only within a subscription, and carry its id exactly.",
    fix: "Send each change once for each subscription, with that request's id in `_meta`.",
    harm: "breaks",
    check(view, verdict) {
      for (const { notification, listen } of delivered(view)) {
        const subscriptionId = subscriptionIdOf(notification);
        const expected = listen
          ? `the subscription id ${show(listen.id)}`
          : "the id of a subscription";
        verdict.expect(
          listen && subscriptionId === listen.id,
          notification,
          expected,
          show(subscriptionId),
          listen,
        );
      }
    },
  },
  {
    id: "subscriptions.only-requested",
    level: "must",
    says: "A subscription carries only the notifications that it asked for, never progress or logs.",
    fix: "Test each subscription's own filter for `true`, and compare URIs whole.",
    check(view, verdict) {
      for (const { notification, listen } of delivered(view)) {
        if (!listen || notification.method === ACKNOWLEDGED) continue;
        const defined =
          FILTER_MEMBER.has(notification.method) ||
          /\/(progress|message)$/.test(notification.method);
        if (!defined) continue;
        verdict.expect(
          asksFor(listen, notification),
          notification,
          "what the filter asks for",
          notification.method,
          listen,
        );
      }
    },
  },
  {
    id: "subscriptions.ends",
    level: "must",
    says: "A subscription that was cancelled or closed carries nothing more.",
    fix: "Remove the subscription when it is cancelled.",
    check(view, verdict) {
      const confirmed = new Map(
        view.sessions.flatMap((one) => [...confirmedCancellations(one, "server")]),
      );
      const last = new Map(
        delivered(view).map(({ listen, notification }) => [listen, notification]),
      );
      for (const [listen, notification] of last) {
        const end = listen && (listen.response ?? confirmed.get(listen));
        if (end)
          verdict.expect(
            !isAfter(notification, end),
            notification,
            "silence",
            undefined,
            listen.cancelled ?? end,
          );
      }
    },
  },
  {
    id: "subscriptions.closing-result",
    level: "should",
    says: "A server that ends a subscription of its own accord answers its request.",
    fix: "Answer the request with an empty result before you close the stream.",
    check(view, verdict) {
      const wentOn = goesOnAfter(view);
      for (const { listen, first } of teardowns(view)) {
        if (!listen.response && !listen.frame.exchange?.end && !wentOn(listen, first)) continue;
        verdict.expect(listen.response, first, "a result", "an end without one", listen);
      }
    },
  },
  {
    id: "subscriptions.closing-cancellation",
    level: "must",
    says: "On stdio, a server that ends a subscription also sends `notifications/cancelled` for it.",
    fix: "Send `notifications/cancelled` with the subscription's id when you end it.",
    check(view, verdict) {
      const wentOn = goesOnAfter(view);
      for (const { listen, first, cancellation } of teardowns(view)) {
        if (listen.session.connection.transport !== "stdio") continue;
        if (!cancellation && !wentOn(listen, first)) continue;
        verdict.expect(cancellation, first, "notifications/cancelled", "only a response", listen);
      }
    },
  },
]);
