// Finds the requests for input in a transcript, and their answers, whichever era they are from.
import { dig, isRecord, members, type JsonRecord } from "../../transcript/json.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { retryPairsOf } from "./multi-round-trip.js";
import type { Rule } from "./rule.js";
import type { RuleView } from "./view.js";

/** A server's request for input: a JSON-RPC request, or a member of `inputRequests`. */
export interface SentInputRequest {
  /** The message that carries the request. */
  at: RecordedMessage;
  params: JsonRecord;
  /** The client's capabilities at the time. */
  declared: unknown;
}

/** Returns the server's input requests with one method, in either era. */
export function inputRequestsOf(view: RuleView, method: string): SentInputRequest[] {
  const direct = view
    .sentWith(method)
    .map((at) => ({ at, params: at.params, declared: view.clientCapabilities(at) }));
  const embedded = view.requests.flatMap((request) =>
    members(request.result?.inputRequests).flatMap(([, inputRequest]) => {
      if (dig(inputRequest, "method") !== method || request.method.startsWith("tasks/")) return [];
      const params = dig(inputRequest, "params");
      return [
        {
          at: request,
          params: isRecord(params) ? params : {},
          declared: view.clientCapabilities(request),
        },
      ];
    }),
  );
  return [...direct, ...embedded].filter(({ declared }) => declared !== undefined);
}

/** Returns the client's input responses in either era, each with the parameters of its request. */
export function inputResponsesOf(
  view: RuleView,
  method: string,
): { at: RecordedMessage; params: unknown; answer: unknown }[] {
  const direct = view.answered(method).map((at) => ({ at, params: at.params, answer: at.result }));
  const embedded = retryPairsOf(view.sessions).flatMap(({ original: first, retry }) =>
    members(first.result?.inputRequests)
      .filter(([, inputRequest]) => dig(inputRequest, "method") === method)
      .map(([key, inputRequest]) => ({
        at: retry,
        params: dig(inputRequest, "params"),
        answer: dig(retry.params, "inputResponses", key),
      })),
  );
  return [...direct, ...embedded].filter(({ answer }) => answer !== undefined);
}

/**
 * Returns a check that the server sends this input request only to a client with the capability.
 */
export function onlyIfDeclared(
  method: string,
  needs: (asked: SentInputRequest) => string[],
): Rule["check"] {
  return (view, verdict) => {
    for (const inputRequest of inputRequestsOf(view, method)) {
      const path = needs(inputRequest);
      const actual = `${method} to a client without it`;
      verdict.expect(
        dig(inputRequest.declared, ...path),
        inputRequest.at,
        `the capability "${path.join(".")}"`,
        actual,
      );
    }
  };
}
