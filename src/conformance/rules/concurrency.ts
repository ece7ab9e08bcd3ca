// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/cancellation
import { writeJson } from "../../transcript/json.js";
import { MARKER } from "../../transcript/nonexistent.js";
import type { EntryPosition, RecordedMessage } from "../../transcript/types.js";
import { SCENARIO_NAMES } from "../scenario-names.js";
import { isComplete, isRateLimit, isRefused, requestKey, resultText } from "./common.js";
import { rulesOf } from "./rule.js";
import type { RuleView } from "./view.js";

const CALL_MARKER = new RegExp(`${MARKER}\\d{4}`, "g");

/** A client that moves on this long after it sent a request, without its response, has given up. */
const GAVE_UP_MS = 200;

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
        const [own] = markersIn([call.params.arguments, call.params._meta]);
        return own ? [{ call, own, echoed: markersIn(resultText(call)) }] : [];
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

/** The rules on which requests a cancellation ends. */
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
  {
    id: "cancel.client-gives-up",
    level: "should",
    side: "client",
    says: "A client that stops waiting for a response cancels the request.",
    fix: "On a timeout, send `notifications/cancelled` or, over stateless HTTP, close the request's stream.",
    check({ sessions }, verdict) {
      for (const { messages, connection, stateless } of sessions) {
        if (connection.scene !== SCENARIO_NAMES.slowCall) continue;
        const calls = messages.filter(
          ({ from, kind, method }) =>
            from === "client" && kind === "request" && method === "tools/call",
        );
        const [slow, next] = calls;
        const { exits, ended } = connection;
        const movedOn = next ?? ended.client ?? exits.client;
        // A client that calls its tools side by side has not given up on the first.
        if (!slow || !movedOn || movedOn.time - slow.time < GAVE_UP_MS) continue;
        const closed = stateless && slow.frame.exchange?.end?.from === "client";
        const holds =
          (slow.response?.entry ?? Infinity) < movedOn.entry || slow.cancelled || closed;
        verdict.expect(
          holds,
          { entry: movedOn.entry, time: movedOn.time },
          "a cancellation first",
          "none",
          slow,
        );
      }
    },
  },
]);
