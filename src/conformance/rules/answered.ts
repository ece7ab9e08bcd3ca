// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic
import { idKey } from "../../transcript/envelope.js";
import { dig, show } from "../../transcript/json.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { causeOf, oddityOf } from "./cases.js";
import { isComplete, isDecided, isRefused, requestKey } from "./common.js";
import { isLikelyCause, outagesOf } from "./outages.js";
import { rulesOf } from "./rule.js";
import type { RuleVerdict } from "./verdict.js";
import type { RuleView } from "./view.js";

/** A call has hung if it takes this many times as long as it did before. */
const USUAL_TIME_FACTOR = 4;

/** Returns the reason why a missing response may not be a fault, if there is one. */
function reasonForNoResponse(
  request: RecordedMessage,
  view: RuleView,
  isWorking: (request: RecordedMessage) => boolean,
): string | undefined {
  const { exchange, session } = request.frame;
  const { flaws, exits } = session.connection;
  const large = ["resources/read", "tools/call"].includes(request.method);
  if (large && flaws.some(({ flaw }) => flaw === "oversize")) {
    return "An answer was larger than the recorder's limit.";
  }
  if ((request.timeout ?? exchange?.timeout) && isWorking(request))
    return "A call was still making progress.";
  const signal = exits[view.side]?.signal;
  if (!request.timeout && (signal === "SIGTERM" || signal === "SIGINT")) {
    return "The process was told to stop.";
  }
  const resumable =
    exchange?.frames.some(({ eventId }) => eventId) || exchange?.events.some(({ id }) => id);
  const resumed = request.timeout ?? exchange?.timeout;
  return resumable && !resumed && !session.stateless ? "A stream was not resumed." : undefined;
}

/**
 * Returns a test of whether a request that timed out may simply be slow. It may if it reported
 * progress, unless the same request has been answered in a small part of that time.
 */
function slownessTest(view: RuleView): (request: RecordedMessage) => boolean {
  const progress = view.sentWith("notifications/progress");
  const progressed = new Set(progress.map(({ params }) => idKey(params.progressToken)));
  progressed.delete("");
  const answerMs = new Map(
    view
      .answered("tools/call")
      .filter((call) => isComplete(call) && !isRefused(call))
      .map((call) => [requestKey(call), Number(call.response?.time) - call.time]),
  );
  return (request) => {
    const waited = (request.timeout ?? request.frame.exchange?.timeout)?.ms ?? 0;
    const isUsuallyQuick =
      (answerMs.get(requestKey(request)) ?? Infinity) * USUAL_TIME_FACTOR < waited;
    return progressed.has(idKey(dig(request.params, "_meta", "progressToken"))) && !isUsuallyQuick;
  };
}

function judgeRequests(view: RuleView, verdict: RuleVerdict): void {
  const isWorking = slownessTest(view);
  const previous = new Map(view.received.map((frame, index) => [frame, view.received[index - 1]]));
  for (const request of view.requests) {
    const { response, cancelled, method, frame } = request;
    const timeout = request.timeout ?? frame.exchange?.timeout;
    const withdrawn = cancelled && cancelled.entry < (timeout?.entry ?? Infinity);
    if (!response && (withdrawn || method === "subscriptions/listen")) continue;
    const refused = (frame.exchange?.response?.status ?? 0) >= 400 && view.side === "server";
    if (!isDecided(request) && !refused) continue;
    const reason = response ? undefined : reasonForNoResponse(request, view, isWorking);
    if (reason) verdict.inconclusive(reason);
    else if (response) verdict.expect(true, request, "a response");
    else {
      // A message before it in the same probe may have spoilt the server's reading of this one.
      const before = previous.get(frame);
      const related = frame.probe && before?.probe === frame.probe ? before : undefined;
      const oddity = frame.exchange?.response ? "" : oddityOf(frame);
      const expected = `a response to ${show(method)} with its id${oddity}`;
      verdict
        .inCase(`no answer to ${causeOf(frame)}`)
        .expect(false, request, expected, undefined, related);
    }
  }
}

function judgeOutages({ transcript, revision }: RuleView, verdict: RuleVerdict): void {
  const { all } = outagesOf(transcript);
  // An error that is thrown some time after its cause meets whichever message happens to come next.
  const delayed = new Set(
    all.flatMap(({ error, suspects }) => (error && !isLikelyCause(suspects[0]) ? [error] : [])),
  );
  for (const { kind, at, actual, error, trigger, suspects, before } of all) {
    const [culprit] = suspects;
    if (culprit.session.revision !== revision) continue;
    const cause = trigger?.name ?? causeOf(culprit);
    const probe =
      culprit.probe && !cause.includes(culprit.probe) && ` in the probe "${culprit.probe}"`;
    const isDelayed = error !== undefined && delayed.has(error);
    const detail = isDelayed
      ? ", or after earlier work that went on in the background"
      : oddityOf(culprit);
    verdict.add({
      entry: at.entry,
      related: (trigger ? [trigger] : [...before, ...suspects.slice(0, 4)]).map(
        ({ entry }) => entry,
      ),
      expected: `the server to go on after ${trigger ? cause : cause + (probe || "") + detail}`,
      actual,
      case: kind + (isDelayed ? "" : ` after ${cause}`) + (error ? ` with ${error}` : ""),
    });
  }
}

/** The rule that crashes and hangs break. */
export const answeredRules = rulesOf("messages", { side: "both" }, [
  {
    id: "message.answered",
    level: "must",
    says: "Every request that is not cancelled gets a response, and no message stops the receiver.",
    fix: "Read each message whole, catch errors around its handling, and make every path end in a whole response.",
    harm: "stops",
    check(view, verdict) {
      judgeRequests(view, verdict);
      if (view.side === "server") judgeOutages(view, verdict);
      // An HTTP error with no JSON-RPC response fails the request, but leaves nobody waiting.
      if (verdict.violations.every(({ actual }) => /^HTTP [45]\d\d( with |$)/.test(actual)))
        verdict.harm = "breaks";
    },
  },
]);
