// Spec: https://www.jsonrpc.org/specification
import { isRecord, show, writeJson, type JsonRecord } from "./json.js";
import { isInteger } from "./numbers.js";
import type { Frame, RecordedMessage } from "./types.js";

/** Whether a value may be a request id or a progress token. */
export function isRecordedId(value: unknown): value is string | number | bigint {
  return typeof value === "string" || typeof value === "bigint" || Number.isInteger(value);
}

/** Turns an id into a map key. The number `1` and the string `"1"` get different keys. */
export function idKey(id: unknown): string {
  return isRecordedId(id) ? writeJson(id) : "";
}

function kindOf(body: JsonRecord): RecordedMessage["kind"] {
  if ("method" in body) return "id" in body ? "request" : "notification";
  return "result" in body || "error" in body || "id" in body ? "response" : "unknown";
}

function responseFlaw(body: JsonRecord): string | undefined {
  const { id, result, error } = body;
  if ("result" in body === "error" in body) {
    return "result" in body ? "both a result and an error" : "neither a result nor an error";
  }
  if ("result" in body) {
    if (!isRecordedId(id)) return `a result whose id is ${show(id)}`;
    return isRecord(result) ? undefined : `the result ${show(result)}, which is not an object`;
  }
  if (!isRecord(error)) return `the error ${show(error)}, which is not an object`;
  if (!isInteger(error.code)) return `an error whose code is ${show(error.code)}`;
  if (typeof error.message !== "string") return `an error whose message is ${show(error.message)}`;
  return undefined;
}

function flawOf(body: JsonRecord, kind: RecordedMessage["kind"]): string | undefined {
  const { jsonrpc, id, method, params } = body;
  if (kind === "unknown") return "neither a request, a notification nor a response";
  if (jsonrpc !== "2.0") return `"jsonrpc" is ${show(jsonrpc)}`;
  if (kind === "response") return responseFlaw(body);
  if (typeof method !== "string") return `the method is ${show(method)}`;
  if (kind === "request" && method.startsWith("notifications/")) return "a notification with an id";
  if (kind === "request" && !isRecordedId(id)) return `a request whose id is ${show(id)}`;
  return params === undefined || isRecord(params) ? undefined : `params is ${show(params)}`;
}

/**
 * Reads one element of a frame as a message. A malformed element gets a `flaw`; nothing is thrown.
 */
export function toMessage(value: unknown, frame: Frame): RecordedMessage {
  const body = isRecord(value) ? value : {};
  const kind = kindOf(body);
  return {
    entry: frame.entry,
    time: frame.time,
    from: frame.from,
    kind,
    body,
    id: body.id,
    method: typeof body.method === "string" ? body.method : "",
    params: isRecord(body.params) ? body.params : {},
    flaw: flawOf(body, kind),
    frame,
    session: frame.session,
  };
}
