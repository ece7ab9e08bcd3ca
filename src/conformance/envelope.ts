import { isObject, show, stringify, type JsonObject } from "./json.js";
import type { Frame, Message } from "./model.js";
import { isInteger } from "./numbers.js";

/** Whether a value may be a request id or a progress token. */
export function isId(value: unknown): value is string | number | bigint {
  return typeof value === "string" || typeof value === "bigint" || Number.isInteger(value);
}

/** An id as a map key, in which `1` and `"1"` differ. */
export function idKey(id: unknown): string {
  return isId(id) ? stringify(id) : "";
}

function kindOf(body: JsonObject): Message["kind"] {
  if ("method" in body) return "id" in body ? "request" : "notification";
  return "result" in body || "error" in body || "id" in body ? "response" : "unknown";
}

function responseFlaw(body: JsonObject): string | undefined {
  const { id, result, error } = body;
  if ("result" in body === "error" in body) {
    return "result" in body ? "both a result and an error" : "neither a result nor an error";
  }
  if ("result" in body) {
    if (!isId(id)) return `a result whose id is ${show(id)}`;
    return isObject(result) ? undefined : `the result ${show(result)}, which is not an object`;
  }
  if (!isObject(error)) return `the error ${show(error)}, which is not an object`;
  if (!isInteger(error.code)) return `an error whose code is ${show(error.code)}`;
  if (typeof error.message !== "string") return `an error whose message is ${show(error.message)}`;
  return undefined;
}

function flawOf(body: JsonObject, kind: Message["kind"]): string | undefined {
  const { jsonrpc, id, method, params } = body;
  if (kind === "unknown") return "neither a request, a notification nor a response";
  if (jsonrpc !== "2.0") return `"jsonrpc" is ${show(jsonrpc)}`;
  if (kind === "response") return responseFlaw(body);
  if (typeof method !== "string") return `the method is ${show(method)}`;
  if (kind === "request" && method.startsWith("notifications/")) return "a notification with an id";
  if (kind === "request" && !isId(id)) return `a request whose id is ${show(id)}`;
  return params === undefined || isObject(params) ? undefined : `params is ${show(params)}`;
}

/** Reads one element of a frame, however malformed. */
export function toMessage(value: unknown, frame: Frame): Message {
  const body = isObject(value) ? value : {};
  const kind = kindOf(body);
  return {
    entry: frame.entry,
    time: frame.time,
    from: frame.from,
    kind,
    body,
    id: body.id,
    method: typeof body.method === "string" ? body.method : "",
    params: isObject(body.params) ? body.params : {},
    flaw: flawOf(body, kind),
    frame,
    session: frame.session,
  };
}
