// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/cancellation
import { members, writeJson } from "../../transcript/json.js";
import { MARKER } from "../../transcript/nonexistent.js";
import type { EntryPosition, RecordedMessage } from "../../transcript/types.js";
import { isComplete, isRateLimit, isRefused, requestKey } from "./common.js";
import { rulesOf } from "./rule.js";
import type { RuleView } from "./view.js";

const CALL_MARKER = new RegExp(`${MARKER}\\d{4}`, "g");

const markersIn = (value: unknown): string[] => writeJson(value).match(CALL_MARKER) ?? [];

/** Returns the moments at which a client cancelled a call, in order. */
function cancellations({ received, exchanges }: RuleView): EntryPosition[] {
  const notified = received.filter(
    ({ messages }) => messages[0]?.method === "notifications/cancelled",
  );
  const closed = exchanges.flatMap(({ end, session, body }) =>
    session.stateless && end?.from === "client" && body?.messages[0]?.method === "tools/call"
      ? [end]
      : [],
  );
  return [...notified, ...closed].sort((a, b) => a.entry - b.entry);
}

/** Returns a call's key without the text that marks it, so that like calls have one key. */
const unmarkedKey = (call: RecordedMessage): string => requestKey(call).replace(CALL_MARKER, "");

/** The rule that overlapping requests do not get each other's results. */
export const ownResultRules = rulesOf("messages", {}, [
  {
    id: "message.own-result",
    level: "must",
    says: "A response holds the result of its own request, and not that of another one in flight.",
    fix: "Keep a request's arguments and id in its own scope, and not in a variable that calls share.",
    harm: "breaks",
    check(view, verdict) {
      const calls = view.answered("tools/call").flatMap((call) => {
        const [own] = members(call.params.arguments).flatMap(([, value]) => markersIn(value));
        return own ? [{ call, own, echoed: markersIn(call.result) }] : [];
      });
      for (const { call, own, echoed } of calls.filter((one) => one.echoed.length > 0)) {
        verdict.expect(
          echoed.includes(own),
          call,
          `the result for "${own}"`,
          `the one for "${echoed[0]}"`,
        );
      }
    },
  },
]);

/** The rule that a cancellation ends one request only. */
export const cancelScopeRules = rulesOf("cancellation", {}, [
  {
    id: "cancel.only-target",
    level: "must",
    says: "A cancellation ends only the request that it names, and only if that is its sender's.",
    fix: "Keep an abort signal for each request, keyed by its client and by its id with its type.",
    harm: "breaks",
    check(view, verdict) {
      const calls = view.answered("tools/call").sort((a, b) => a.entry - b.entry);
      const succeeding = new Set(
        calls.filter((one) => isComplete(one) && !isRefused(one)).map(({ params }) => params.name),
      );
      const refusals = new Set<string>();
      const moments = cancellations(view);
      let next = 0;
      for (const call of calls) {
        while ((moments[next]?.entry ?? Infinity) < call.entry) next++;
        const moment = moments[next];
        const outcome = unmarkedKey(call) + writeJson(call.error ?? call.result?.content);
        if (!moment || moment.entry > Number(call.response?.entry)) {
          if (isRefused(call)) refusals.add(outcome);
          continue;
        }
        // A refusal that the same call also got undisturbed has another cause.
        if (
          call.cancelled ||
          !succeeding.has(call.params.name) ||
          refusals.has(outcome) ||
          isRateLimit(call)
        )
          continue;
        const saysCancelled = /cancel|abort|interrupt/i.test(
          writeJson(call.error ?? call.result?.content),
        );
        verdict.expect(
          !(isRefused(call) && saysCancelled),
          call,
          "the result, as this call was not cancelled",
          undefined,
          moment,
        );
      }
    },
  },
]);
