// JSON-RPC 2.0 as text. Decoding never throws: whatever is wrong with a message comes back as an
// `Invalid`, which holds the error to answer with. Nothing in this folder knows of MCP.
// Spec: https://www.jsonrpc.org/specification
import { parseJson } from "../util/json/parse.js";
import { stringifyJson } from "../util/json/stringify.js";
import { exceedsDepth, isObject, ValueError, type JsonObject } from "../util/json/values.js";
import { ErrorCode, type ErrorObject } from "./errors.js";

/** A request id. Numbers are whole and within ±(2^53 − 1), so that they come back exactly. */
export type Id = string | number;

/** Parameters, by name or by position. */
export type Params = JsonObject | unknown[];

/** A valid JSON-RPC 2.0 message. An error whose `id` is absent is encoded without one. */
export type Message =
  | { kind: "request"; id: Id | null; method: string; params?: Params }
  | { kind: "notification"; method: string; params?: Params }
  | { kind: "result"; id: Id | null; result: unknown }
  | { kind: "error"; id?: Id | null; error: ErrorObject };

/** Something that is not a message, with the error that it should be answered with. */
export interface Invalid {
  kind: "invalid";
  /** The id, if one could be read. */
  id: Id | null;
  error: ErrorObject;
  /** It was meant as a response, so answering it could start an endless exchange of errors. */
  isResponse: boolean;
}

/** One decoded message, valid or not. */
export type Decoded = Message | Invalid;

/** Whether a value can serve as an id. */
export function isId(value: unknown): value is Id {
  return typeof value === "string" || Number.isSafeInteger(value);
}

function invalid(id: Id | null, reason: string, isResponse = false): Invalid {
  const message = `Invalid ${isResponse ? "response" : "request"}: ${reason}.`;
  return { kind: "invalid", id, error: { code: ErrorCode.InvalidRequest, message }, isResponse };
}

/** Whether a value has the members that an error must have. */
function isErrorObject(value: unknown): value is ErrorObject {
  return isObject(value) && Number.isInteger(value.code) && typeof value.message === "string";
}

/**
 * Many serializers write `null` for a member that has no value, and Go writes `""` for a response's
 * method. Where the rest of the message leaves no doubt that it means nothing, it is read as absent.
 */
function withoutNulls(value: JsonObject): JsonObject {
  const { method, params, result, error } = value;
  if (method !== null && method !== "" && params !== null && result !== null && error !== null)
    return value;
  const isSuccess = error == null && result !== undefined;
  return {
    ...value,
    method: method === "" && (isSuccess || error) ? undefined : (method ?? undefined),
    params: params ?? undefined,
    result: isSuccess ? result : (result ?? undefined),
    error: isSuccess ? undefined : error,
  };
}

function classifyTolerantly(value: unknown): Decoded {
  return classify(isObject(value) ? withoutNulls(value) : value);
}

function classify(value: unknown): Decoded {
  if (!isObject(value)) return invalid(null, "a message must be a JSON object");
  const { jsonrpc, id: given, method, params, result, error } = value;
  const id = isId(given) ? given : null;
  const isResponse = method === undefined && (result !== undefined || error !== undefined);
  if (jsonrpc !== "2.0") return invalid(id, '"jsonrpc" must be "2.0"', isResponse);
  if (id === null && given !== undefined && given !== null) {
    return invalid(null, '"id" must be a string, or an integer within ±(2^53 − 1)', isResponse);
  }
  if (isResponse) {
    if (error === undefined) {
      return given === undefined
        ? invalid(id, 'it has no "id"', true)
        : { kind: "result", id, result };
    }
    if (result !== undefined) return invalid(id, 'it has both "result" and "error"', true);
    if (isErrorObject(error)) return { kind: "error", id, error };
    return invalid(id, '"error" needs an integer "code" and a string "message"', true);
  }
  if (typeof method !== "string") return invalid(id, '"method" must be a string');
  if (params !== undefined && !isObject(params) && !Array.isArray(params)) {
    return invalid(id, '"params" must be an object or an array');
  }
  return given === undefined
    ? { kind: "notification", method, params }
    : { kind: "request", id, method, params };
}

const ID = String.raw`"id"\s*:\s*(-?(?:0|[1-9]\d{0,14})|"[^"\\\p{Cc}]*")\s*`;
const PLAIN_MEMBER = String.raw`\s*"\w+"\s*:\s*(?:"[^"\\]*"|-?\d+)\s*`;
const LEADING_ID = new RegExp(String.raw`^\s*\{(?:${PLAIN_MEMBER},)*\s*${ID},`, "u");
const TRAILING_ID = new RegExp(String.raw`,\s*${ID}(?:,${PLAIN_MEMBER})*\}\s*$`, "u");
const RESPONSE = new RegExp(String.raw`^\s*\{(?:${PLAIN_MEMBER},)*\s*"(?:result|error)"`);
const EDGE = 1024;

/** Finds a message's id without parsing it. Peers put the id before or after the payload. */
export function peekId(head: string, tail = ""): Id | null {
  const id = (LEADING_ID.exec(head.slice(0, EDGE)) ?? TRAILING_ID.exec(tail.slice(-EDGE)))?.[1];
  return id === undefined ? null : (JSON.parse(id) as Id);
}

/** Refuses a message that is too large or too deep to parse, given the two ends of its text. */
export function refuseUnread(reason: string, head: string, tail = ""): Invalid {
  return invalid(peekId(head, tail), reason, RESPONSE.test(head.slice(0, EDGE)));
}

/** Makes a message, or each member of a batch, invalid for a value in it that cannot be trusted. */
export function refuseValue(decoded: Decoded | Decoded[], reason: string): Invalid | Invalid[] {
  const refuse = (message: Decoded): Invalid => {
    if (message.kind === "invalid") return message;
    const id = "id" in message ? (message.id ?? null) : null;
    return invalid(id, reason, !("method" in message));
  };
  return Array.isArray(decoded) ? decoded.map(refuse) : refuse(decoded);
}

function classifyAll(value: unknown, isStrict = false): Decoded | Decoded[] {
  const one = isStrict ? classify : classifyTolerantly;
  if (!Array.isArray(value)) return one(value);
  return value.length === 0 ? invalid(null, "a batch must not be empty") : value.map(one);
}

/**
 * How a text is read. "strict" refuses needless nulls. "rounding" takes the nearest double for a
 * number that no value can hold, which the other two refuse.
 */
export type Reading = "strict" | "tolerant" | "rounding";

/** Decodes one message, or a batch as an array. */
export function decodeMessage(
  text: string,
  options?: { depth?: number },
  reading: Reading = "tolerant",
): Decoded | Decoded[] {
  const depth = options?.depth ?? 1000;
  if (exceedsDepth(text, depth)) {
    return refuseUnread(`it nests deeper than the depth limit of ${depth}`, text, text);
  }
  // RFC 8259, section 8.1, lets a parser ignore a byte order mark.
  const json = text.charCodeAt(0) === 0xfeff ? text.slice(1) : text;
  let value: unknown;
  try {
    value = parseJson(json, reading === "rounding");
  } catch (thrown) {
    if (thrown instanceof ValueError)
      return refuseValue(classifyAll(JSON.parse(json)), thrown.message);
    const error = { code: ErrorCode.ParseError, message: "Parse error: the message is not JSON." };
    return { kind: "invalid", id: null, error, isResponse: false };
  }
  return classifyAll(value, reading === "strict");
}

/** Encodes a request around parameters that are JSON text already. */
export function encodeRequest(id: number, method: string, params: string): string {
  return `{"jsonrpc":"2.0","id":${id},"method":${JSON.stringify(method)},"params":${params}}`;
}

/** Encodes a response around a result that is JSON text already. */
export function encodeResult(id: Id | null, result: string): string {
  return `{"jsonrpc":"2.0","id":${typeof id === "string" ? JSON.stringify(id) : id},"result":${result}}`;
}

/**
 * Encodes a message or a batch on one line. Throws if it holds a value that JSON cannot express.
 */
export function encode(message: Message | readonly Message[]): string {
  if (!("kind" in message)) return `[${message.map(encode).join(",")}]`;
  const jsonrpc = "2.0";
  switch (message.kind) {
    case "request": {
      const { id, method, params } = message;
      return stringifyJson({ jsonrpc, id, method, params });
    }
    case "notification":
      return stringifyJson({ jsonrpc, method: message.method, params: message.params });
    case "result":
      return encodeResult(message.id, stringifyJson(message.result));
    case "error": {
      const { code, message: text, data } = message.error;
      return stringifyJson({ jsonrpc, id: message.id, error: { code, message: text, data } });
    }
  }
}
