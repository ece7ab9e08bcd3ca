// The rules on what a server does with the answer to its question, in either era.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/client/elicitation#error-handling
import { dig, members, writeJson } from "../../transcript/json.js";
import { INVALID_FIELD_VALUE } from "../../transcript/nonexistent.js";
import { ELICITING } from "../../transcript/revisions.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { group } from "../../util/group.js";
import { isComplete, isRefused, requestKey, resultText } from "./common.js";
import { retryPairsOf } from "./multi-round-trip.js";
import { rulesOf } from "./rule.js";
import type { RuleView } from "./view.js";

/** A request that went on with the client's answer to one question. */
interface Answered {
  request: RecordedMessage;
  question: unknown;
  /** The client's result. It is absent if the client answered with an error. */
  answer: unknown;
}

/** Returns the answers of the handshake era, where only one request was open when it was asked. */
function directAnswers({ sessions }: RuleView): Answered[] {
  return sessions.flatMap(({ messages }) => {
    const open = new Set<RecordedMessage>();
    return messages.flatMap((message) => {
      const { from, kind, method, request, params, result, response } = message;
      if (from === "client" && kind === "request" && response) open.add(message);
      if (from === "server" && kind === "response" && request) open.delete(request);
      const [only] = open;
      const asks = from === "server" && kind === "request" && method !== "ping" && response;
      return asks && only && open.size === 1
        ? [{ request: only, question: { method, params }, answer: result }]
        : [];
    });
  });
}

function answersOf(view: RuleView): Answered[] {
  const embedded = retryPairsOf(view.sessions)
    .filter(({ original, retry }) => retry.params.requestState === original.result?.requestState)
    .flatMap(({ original, retry }) =>
      members(original.result?.inputRequests).map(([key, question]) => ({
        request: retry,
        question,
        answer: dig(retry.params, "inputResponses", key),
      })),
    )
    .filter(({ answer, request }) => answer !== undefined && request.response);
  return [...directAnswers(view), ...embedded];
}

const formAnswers = (view: RuleView): Answered[] =>
  answersOf(view).filter(({ question }) => dig(question, "params", "requestedSchema"));

/** Returns the requests for which the client gave an error, or invalid content, as its input. */
export function callsRefusedInput(view: RuleView): RecordedMessage[] {
  return answersOf(view)
    .filter(({ answer }) => answer === undefined || writeJson(answer).includes(INVALID_FIELD_VALUE))
    .map(({ request }) => request);
}

/** Whether a form has a default or a choice, either of which may mean the same as a refusal. */
const hasPresets = ({ question }: Answered): boolean =>
  members(dig(question, "params", "requestedSchema", "properties")).some(([, field]) =>
    ["default", "enum", "oneOf"].some((name) => dig(field, name) !== undefined),
  );

/** The rules on how a server treats the answer to a form. */
export const answerRules = rulesOf("elicitation", { revisions: ELICITING }, [
  {
    id: "elicitation.refusal-handled",
    level: "must",
    says: "A server handles a form that is declined or dismissed, and takes neither for acceptance.",
    fix: 'Test for `action === "accept"` before you read `content`.',
    harm: "breaks",
    check(view, verdict) {
      for (const same of group(formAnswers(view), ({ request }) => requestKey(request)).values()) {
        const byAction = group(same, ({ answer }) => dig(answer, "action"));
        const accepted = byAction
          .get("accept")
          ?.find(({ request }) => isComplete(request) && !isRefused(request));
        const refusals = ["decline", "cancel"].flatMap(
          (action) => byAction.get(action)?.slice(0, 1) ?? [],
        );
        if (!accepted) continue;
        const isLikeAcceptance = ({ request }: Answered): boolean =>
          resultText(request) === resultText(accepted.request);
        for (const refusal of refusals) {
          const { request, answer } = refusal;
          const expected = `a result for the action ${writeJson(dig(answer, "action"))}`;
          verdict.expect(request.error?.code !== -32603, request, expected);
          // If no answer makes a difference, the result does not show what the server made of it.
          const isMistaken =
            isLikeAcceptance(refusal) && !refusals.every(isLikeAcceptance) && !hasPresets(refusal);
          verdict.expect(
            !isMistaken,
            request,
            expected,
            'the same result as for "accept"',
            accepted.request.response,
          );
        }
      }
    },
  },
  {
    id: "elicitation.content-validated",
    level: "should",
    says: "A server does not use a form's content that breaks the schema which it requested.",
    fix: "Validate `content` against `requestedSchema` before you use it.",
    check(view, verdict) {
      for (const { request, answer } of formAnswers(view)) {
        if (!writeJson(answer).includes(INVALID_FIELD_VALUE)) continue;
        const text = resultText(request).replaceAll(INVALID_FIELD_VALUE, "");
        const isUsed =
          !isRefused(request) &&
          text !== resultText(request) &&
          !/invalid|expected|must be/i.test(text);
        verdict.expect(!isUsed, request, "the content to be refused");
      }
    },
  },
]);
