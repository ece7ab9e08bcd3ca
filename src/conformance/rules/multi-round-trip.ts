// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/mrtr
import { dig, isRecord, members, show, stringOrJson, writeJson } from "../../transcript/json.js";
import { INVALID_FIELD_VALUE } from "../../transcript/nonexistent.js";
import { META, MODERN, STATELESS } from "../../transcript/revisions.js";
import type { RecordedMessage, RecordedSession } from "../../transcript/types.js";
import { inputRequestShapesOf } from "../shapes/input-requests.js";
import { partsOf } from "../shapes/parts.js";
import { inspect, object } from "../shapes/shape.js";
import { isRateLimit, requestKey, shapeOf } from "./common.js";
import { rulesOf } from "./rule.js";

const MULTI_ROUND_METHODS = ["tools/call", "prompts/get", "resources/read"];

/** A request that was answered with `input_required`, and a retry of that request. */
export interface RetryPair {
  original: RecordedMessage;
  retry: RecordedMessage;
}

const needsInput = ({ result }: RecordedMessage): boolean =>
  result?.resultType === "input_required";
const isRetry = ({ params }: RecordedMessage): boolean =>
  params.inputResponses !== undefined || params.requestState !== undefined;
const capabilitiesOf = ({ params }: RecordedMessage): string =>
  writeJson(dig(params, "_meta", META.capabilities));
const keysOf = (value: unknown): string[] => members(value).map(([key]) => key);

/**
 * Pairs each retry with the request that it repeats. It matches by `requestState` if it can, and
 * otherwise by the method, name and arguments.
 */
export function retryPairsOf(sessions: RecordedSession[]): RetryPair[] {
  return sessions.flatMap(({ messages }) => {
    const open = new Map<string, RecordedMessage>();
    return messages.flatMap((message) => {
      const { kind, method, request, params } = message;
      if (kind === "response" && request && needsInput(request)) {
        open.set(requestKey(request), request);
        open.set(requestKey(request) + writeJson(request.result?.requestState), request);
      }
      // Against the mock server a client calls each tool once, so any second call is a retry.
      const mayRetry = isRetry(message) || message.session.connection.scene;
      if (kind !== "request" || !MULTI_ROUND_METHODS.includes(method) || !mayRetry) return [];
      const key = requestKey(message);
      const byState =
        !message.session.connection.scene && open.get(key + writeJson(params.requestState));
      const original = byState || open.get(key);
      return original ? [{ original, retry: message }] : [];
    });
  });
}

/** Whether a retry has an input response that the server is right to refuse. */
const hasInvalidResponse = ({ params, frame }: RecordedMessage): boolean =>
  members(params.inputResponses).some(([, response]) => !isRecord(response)) ||
  frame.text.includes(INVALID_FIELD_VALUE);

/** Returns the pairs in which the retry was valid, had the state unchanged, and got a response. */
function pairsWithEchoedState(sessions: RecordedSession[]): RetryPair[] {
  return retryPairsOf(sessions).filter(
    ({ original, retry }) =>
      retry.response &&
      retry.params.requestState === original.result?.requestState &&
      !hasInvalidResponse(retry) &&
      // A retry with other capabilities or wrong headers may be refused for those.
      ![-32020, -32021].some((code) => code === retry.error?.code) &&
      capabilitiesOf(retry) === capabilitiesOf(original),
  );
}

const unanswered = ({ original, retry }: RetryPair): string[] =>
  keysOf(original.result?.inputRequests).filter((key) => !dig(retry.params, "inputResponses", key));

/** The rules on multi round-trip requests. */
export const roundRules = rulesOf("rounds", { revisions: MODERN }, [
  {
    id: "rounds.shape",
    level: "must",
    says: "`input_required` holds well-formed questions of the three kinds, and a string as its state.",
    fix: "Give each question a `method` and its `params`, and encode the state as a string.",
    harm: "breaks",
    check: shapeOf("input_required"),
  },
  {
    id: "rounds.not-empty",
    level: "must",
    says: "`input_required` holds questions, a state or both.",
    fix: "Return a complete result if there is nothing to ask or to keep.",
    harm: "breaks",
    check({ requests }, verdict) {
      for (const request of requests.filter(needsInput)) {
        const { inputRequests, requestState } = request.result ?? {};
        const holds = inputRequests !== undefined || requestState !== undefined;
        verdict.expect(holds, request, "inputRequests or requestState");
      }
    },
  },
  {
    id: "rounds.methods",
    level: "must",
    says: "Only a tool call, a prompt and a read are answered with `input_required`.",
    fix: "Ask for input only in `tools/call`, `prompts/get` and `resources/read`.",
    harm: "breaks",
    check({ requests }, verdict) {
      for (const request of requests.filter(needsInput)) {
        verdict.expect(MULTI_ROUND_METHODS.includes(request.method), request, "a complete result");
      }
    },
  },
  {
    id: "rounds.missing-capability",
    level: "must",
    says: "A request that fails for want of a capability gets error -32021, which names it.",
    fix: "Refuse with -32021 and list only what is missing; an empty `elicitation` declares forms.",
    check(view, verdict) {
      const asking = new Map(view.requests.filter(needsInput).map((one) => [requestKey(one), one]));
      for (const request of view
        .answered(...MULTI_ROUND_METHODS)
        .filter((one) => one.error && !isRetry(one))) {
        // This finds an equal request that got `input_required`, which shows what the call needs.
        const counterpart = asking.get(requestKey(request));
        const wanted = members(counterpart?.result?.inputRequests).map(
          ([, one]) => stringOrJson(dig(one, "method")).split("/")[0] ?? "",
        );
        if (
          wanted.every((name) => dig(view.clientCapabilities(request), name)) ||
          isRateLimit(request)
        )
          continue;
        verdict.expect(
          request.error?.code === -32021,
          request,
          "error -32021",
          undefined,
          counterpart?.response,
        );
      }
      for (const request of view.requests.filter(({ error }) => error?.code === -32021)) {
        const required = dig(request.error, "data", "requiredCapabilities");
        const lacking = members(required).some(([name, parts]) => {
          const held = dig(view.clientCapabilities(request), name);
          // An empty `elicitation` declares forms, and one that names only `url` does not.
          const hasForms = held && (dig(held, "form") || !dig(held, "url"));
          const wanted =
            name === "elicitation" && keysOf(parts).length === 0 ? ["form"] : keysOf(parts);
          return !held || wanted.some((part) => !(part === "form" ? hasForms : dig(held, part)));
        });
        verdict.expect(lacking, request, "a capability that is missing", show(required));
      }
    },
  },
  {
    id: "rounds.retry-accepted",
    level: "should",
    says: "A retry with the state and every answer is served, even if it holds an answer too many.",
    fix: "Keep all that a retry needs in its state, and ignore answers that you did not ask for.",
    harm: "breaks",
    check({ sessions }, verdict) {
      for (const pair of pairsWithEchoedState(sessions).filter(
        (one) => unanswered(one).length === 0,
      )) {
        const code = pair.retry.error?.code;
        verdict.expect(code !== -32602 && code !== -32600, pair.retry, "a result");
      }
    },
  },
  {
    id: "rounds.asks-again",
    level: "should",
    says: "A retry that lacks an answer is met with the question again, not with an error.",
    fix: "Return `input_required` again for the answers that are missing.",
    check({ sessions }, verdict) {
      for (const { retry } of pairsWithEchoedState(sessions).filter(
        (one) => unanswered(one).length > 0,
      )) {
        verdict.expect(!retry.error, retry, "input_required");
      }
    },
  },
  {
    id: "rounds.state-echoed",
    level: "must",
    side: "client",
    says: "A retry carries exactly the state that it was given, and no other request carries a state or answers.",
    fix: "Copy `requestState` from the last result of that same request, even if it is empty, and keep it nowhere else.",
    harm: "breaks",
    check(view, verdict) {
      const rounds = new Map(
        retryPairsOf(view.sessions).map(({ retry, original }) => [retry, original]),
      );
      for (const request of view
        .sentWith(...MULTI_ROUND_METHODS)
        .filter((one) => isRetry(one) || rounds.has(one))) {
        const original = rounds.get(request);
        const [given, sent] = [original?.result?.requestState, request.params.requestState];
        verdict.expect(
          sent === given,
          request,
          `the state ${show(given)}`,
          show(sent),
          original?.response,
        );
        if (!original)
          verdict.expect(
            keysOf(request.params.inputResponses).length === 0,
            request,
            "no inputResponses, as nothing was asked",
          );
      }
    },
  },
  {
    id: "rounds.all-answered",
    level: "must",
    side: "client",
    says: "A retry answers every question, under the key that it was asked with.",
    fix: "Build `inputResponses` from every key of `inputRequests`.",
    harm: "breaks",
    check({ sessions }, verdict) {
      for (const pair of retryPairsOf(sessions)) {
        const [missing] = unanswered(pair);
        verdict.expect(
          !missing,
          pair.retry,
          `an answer for ${show(missing)}`,
          "none",
          pair.original.response,
        );
      }
    },
  },
  {
    id: "rounds.answer-fits",
    level: "must",
    side: "client",
    says: "Each answer in a retry is a result of the kind of question that has its key.",
    fix: "Answer each round afresh, by the method of each question and not by its key.",
    harm: "breaks",
    check({ sessions }, verdict) {
      const shapes = inputRequestShapesOf(partsOf(STATELESS), STATELESS);
      for (const { original, retry } of retryPairsOf(sessions)) {
        for (const [key, question] of members(original.result?.inputRequests)) {
          const fields = shapes.get(stringOrJson(dig(question, "method")))?.result;
          const answer = dig(retry.params, "inputResponses", key);
          if (!fields || answer === undefined) continue;
          const { problems } = inspect(object(fields), answer, `the answer for ${show(key)}`);
          const problem = problems.find(({ topic }) => topic === "shape");
          verdict.expect(
            !problem,
            retry,
            problem?.expected ?? "",
            problem?.actual,
            original.response,
          );
        }
      }
    },
  },
  {
    id: "rounds.new-id",
    level: "must",
    side: "client",
    says: "A retry has an id of its own.",
    fix: "Send the retry as a new request.",
    check({ sessions }, verdict) {
      for (const { original, retry } of retryPairsOf(sessions)) {
        verdict.expect(original.id !== retry.id, retry, "a new id", show(retry.id), original);
      }
    },
  },
]);
