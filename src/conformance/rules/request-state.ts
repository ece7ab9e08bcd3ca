// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/mrtr#server-requirements-basic-workflow
import { writeJson } from "../../transcript/json.js";
import { NONEXISTENT } from "../../transcript/nonexistent.js";
import { MODERN } from "../../transcript/revisions.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { group } from "../../util/group.js";
import { ALTERED_VALUE, formOfState } from "../request-state.js";
import { isComplete, isRefused, requestKey, resultText } from "./common.js";
import { retryPairsOf } from "./multi-round-trip.js";
import { rulesOf } from "./rule.js";
import type { RuleView } from "./view.js";

/** A retry with another state than the one that its request was given. */
interface ChangedRetry {
  retry: RecordedMessage;
  original: RecordedMessage;
  given: string;
  sent: string;
}

function changedRetries({ sessions }: RuleView): ChangedRetry[] {
  return retryPairsOf(sessions).flatMap(({ original, retry }) => {
    const [given, sent] = [original.result?.requestState, retry.params.requestState];
    const changed = typeof given === "string" && typeof sent === "string" && sent && sent !== given;
    return changed && retry.response ? [{ retry, original, given, sent }] : [];
  });
}

/** Returns the request for which each state was given. */
const givers = ({ requests }: RuleView): Map<unknown, RecordedMessage> =>
  new Map(
    requests
      .filter(({ result }) => result?.requestState)
      .map((one) => [one.result?.requestState, one]),
  );

/** Whether a retry was served. Some servers refuse in a result's words, and do not set `isError`. */
const isServed = (retry: RecordedMessage): boolean =>
  isComplete(retry) &&
  !isRefused(retry) &&
  !/invalid|tamper|expired|reject/i.test(resultText(retry));

const keyWithResponses = (retry: RecordedMessage): string =>
  requestKey(retry) + writeJson(retry.params.inputResponses);

/** The rules on how a server protects `requestState`. */
export const requestStateRules = rulesOf("rounds", { revisions: MODERN }, [
  {
    id: "rounds.state-verified",
    level: "must",
    says: "A state that was altered is refused, if it is signed or encrypted, or if the result depends on it.",
    fix: "Protect the state with an HMAC or AEAD, and refuse it unless the whole tag matches.",
    check(view, verdict) {
      const issued = givers(view);
      const altered = changedRetries(view).filter(({ sent }) => !issued.has(sent));
      const refusing = new Set(
        altered
          .filter(({ sent, retry }) => sent === NONEXISTENT.state && isRefused(retry))
          .map(({ retry }) => requestKey(retry)),
      );
      const unaltered = group(
        view.requests.filter((one) => issued.has(one.params.requestState) && isServed(one)),
        keyWithResponses,
      );
      const usualResults = new Map(
        [...unaltered].map(([key, retries]) => [
          key,
          retries.length > 1 ? new Set(retries.map(resultText)) : undefined,
        ]),
      );
      for (const { retry, original, given, sent } of altered) {
        const form = formOfState(given);
        const usual = usualResults.get(keyWithResponses(retry));
        const matters =
          resultText(retry).includes(ALTERED_VALUE) ||
          (sent !== NONEXISTENT.state && usual?.size === 1 && !usual.has(resultText(retry)));
        const isChecked =
          form === "signed" || (form === "opaque" && refusing.has(requestKey(retry)));
        if (isServed(retry) && !matters && !isChecked) {
          verdict.inconclusive(
            "An altered state was accepted, which is allowed if nothing depends on it.",
          );
          continue;
        }
        const expected = `a refusal, as the state ${matters ? "decides the result" : "fails verification"}`;
        verdict.expect(!isServed(retry), retry, expected, undefined, original.response);
      }
    },
  },
  {
    id: "rounds.state-bound",
    level: "should",
    says: "A protected state is refused on any request but the one that it was given for.",
    fix: "Put the method, the name and a digest of the arguments inside the protected state, and compare them.",
    check(view, verdict) {
      const issued = givers(view);
      for (const { retry, sent } of changedRetries(view)) {
        const giver = issued.get(sent);
        const isProtected = ["signed", "opaque"].includes(formOfState(sent));
        if (!giver || requestKey(giver) === requestKey(retry) || !isProtected) continue;
        verdict.expect(
          !isServed(retry),
          retry,
          "a refusal of another request's state",
          undefined,
          giver,
        );
      }
    },
  },
]);
