import { ErrorCode, RpcError } from "../jsonrpc/errors.js";
import { CapabilityError } from "../protocol/errors.js";
import {
  isInputRequest,
  missingCapabilities,
  type InputRequest,
} from "../protocol/input-requests.js";
import type { ClientCapabilities } from "../protocol/types.js";
import type { ServerCall } from "../session/server/call.js";
import type { JsonObject } from "../util/json/values.js";
import { quote } from "../util/text.js";
import type { Hop } from "./hop.js";

/** Reads an upstream's `inputRequests`, and throws if the caller could not answer one of them. */
export function readQuestions(hop: Hop, inputRequests: JsonObject): Map<string, InputRequest> {
  const questions = new Map<string, InputRequest>();
  for (const [key, request] of Object.entries(inputRequests)) {
    if (!isInputRequest(request))
      throw new RpcError(
        ErrorCode.InternalError,
        `The server's question ${quote(key)} is malformed.`,
      );
    const missing = missingCapabilities(request, hop.capabilities, hop.call.settings.features);
    if (missing) throw new CapabilityError(missing);
    questions.set(key, request);
  }
  return questions;
}

/** Returns the capabilities that a caller lacks for the first question that it could not answer. */
export function missingFor(
  { settings }: ServerCall,
  questions: [key: string, request: InputRequest][],
): ClientCapabilities | undefined {
  return questions
    .map(([, one]) => missingCapabilities(one, settings.clientCapabilities, settings.features))
    .find(Boolean);
}
