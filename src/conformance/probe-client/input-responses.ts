import { dig, members, type JsonRecord } from "../../transcript/json.js";
import { STATELESS, TASKS_EXTENSION_ID, type SpecRevision } from "../../transcript/revisions.js";
import { sampleOf } from "./samples.js";

/** Returns the capabilities of a client that accepts every kind of request in this revision. */
export function allClientCapabilities(revision: SpecRevision): JsonRecord {
  const modes = revision >= "2025-11-25" ? { form: {}, url: {} } : {};
  return {
    roots: {},
    sampling: {},
    ...(revision >= "2025-06-18" && { elicitation: modes }),
    ...(revision === STATELESS && { extensions: { [TASKS_EXTENSION_ID]: {} } }),
  };
}

/**
 * Returns the probe client's result for a server's request, or `undefined` for an unknown method.
 * The client has no roots, and it never opens a URL.
 */
export function sampleInputResponse(
  method: unknown,
  params: unknown,
  acceptsForms: boolean,
): JsonRecord | undefined {
  switch (method) {
    case "ping":
      return {};
    case "roots/list":
      return { roots: [] };
    case "sampling/createMessage":
      return { role: "assistant", content: { type: "text", text: "Yes." }, model: "tenon-check" };
    case "elicitation/create":
      return acceptsForms && dig(params, "mode") !== "url"
        ? { action: "accept", content: sampleOf(dig(params, "requestedSchema"), true) }
        : { action: "decline" };
    default:
      return undefined;
  }
}

/** Builds the `inputResponses` for the `inputRequests` of a result or a task. */
export function sampleInputResponses(
  result: JsonRecord | undefined,
  acceptsForms: boolean,
): JsonRecord {
  return Object.fromEntries(
    members(result?.inputRequests).map(([key, request]) => [
      key,
      sampleInputResponse(dig(request, "method"), dig(request, "params"), acceptsForms),
    ]),
  );
}
