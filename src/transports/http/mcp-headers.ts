// A stateless request repeats parts of its body in `Mcp-*` headers, so that a proxy can route it
// without parsing it. The client makes them here, and the server checks them against the body.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/streamable-http#request-metadata
import { RpcError } from "../../jsonrpc/errors.js";
import { McpCode } from "../../protocol/errors.js";
import { METHODS } from "../../protocol/methods.js";
import type { HeaderParameter } from "../../schema/subschemas.js";
import { fromBase64, toBase64 } from "../../util/encoding.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { quote } from "../../util/text.js";

const WRAPPED = /^=\?base64\?(.*)\?=$/s;
const ALLOWED = /^[\t\x20-\x7e]*$/;
const SAFE = /^(?! )[\x20-\x7e]*(?<! )$/;
const DECIMAL = /^-?\d+(\.\d+)?$/;
const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

function encodeValue(text: string): string {
  if (SAFE.test(text) && !WRAPPED.test(text)) return text;
  return `=?base64?${toBase64(new TextEncoder().encode(text))}?=`;
}

/** Gives the text in a header, or nothing if the header is malformed. */
function decodeValue(header: string): string | undefined {
  if (!ALLOWED.test(header)) return undefined;
  const wrapped = header.startsWith("=?") ? WRAPPED.exec(header)?.[1] : undefined;
  if (wrapped === undefined) return header;
  const bytes = fromBase64(wrapped);
  try {
    return bytes && utf8.decode(bytes);
  } catch {
    return undefined;
  }
}

const CARRIED = new Set(["string", "number", "bigint", "boolean"]);

/** Gives an argument's value, if it is of a kind that a header can carry. */
function valueAt(args: unknown, path: readonly string[]): unknown {
  let value = args;
  for (const key of path) value = isObject(value) && Object.hasOwn(value, key) ? value[key] : null;
  return CARRIED.has(typeof value) ? value : undefined;
}

/** Whether decimal text names a number. Past 2^53, `Number` would take a neighbour for it. */
function isDecimalOf(decimal: string, value: number | bigint): boolean {
  if (typeof value === "number" && Math.abs(value) <= Number.MAX_SAFE_INTEGER)
    return Number(decimal) === value;
  const digits = decimal.replace(/\.0+$/, "").replace(/^(-?)0+(?=\d)/, "$1");
  return (typeof value === "bigint" || Number.isFinite(value)) && digits === String(BigInt(value));
}

function subjectOf(method: string, params: JsonObject, subjectField?: string): string | undefined {
  const field = subjectField ?? METHODS.get(method)?.subjectField;
  const subject = field && params[field];
  return typeof subject === "string" ? subject : undefined;
}

/** Makes the headers that repeat a message's method, its subject and its header parameters. */
export function mcpHeaders(
  method: string,
  params: JsonObject,
  parameters: readonly HeaderParameter[],
  subjectField?: string,
): Record<string, string> {
  const headers: Record<string, string> = { "mcp-method": method };
  const subject = subjectOf(method, params, subjectField);
  if (subject !== undefined) headers["mcp-name"] = encodeValue(subject);
  for (const { header, path } of parameters) {
    const value = valueAt(params.arguments, path);
    if (value !== undefined) headers[header.toLowerCase()] = encodeValue(String(value));
  }
  return headers;
}

/** Makes the error for a header that does not say what the body says. */
export function headerMismatch(name: string, given: string | undefined, body: unknown): RpcError {
  const problem = given === undefined ? "is missing" : `is ${quote(given)}`;
  const expected = body === undefined ? "has no such value" : `has ${quote(body)}`;
  return new RpcError(
    McpCode.HeaderMismatch,
    `Header mismatch: ${name} ${problem}, but the body ${expected}.`,
  );
}

function agrees(header: string | undefined, value: unknown): boolean {
  if (header === undefined || value === undefined) return header === value;
  const text = decodeValue(header);
  // Half a surrogate pair does not survive UTF-8, so it is compared as it would be sent.
  if (typeof value !== "number" && typeof value !== "bigint")
    return text === String(value) || header === encodeValue(String(value));
  return (
    text === String(value) || (text !== undefined && DECIMAL.test(text) && isDecimalOf(text, value))
  );
}

/** Throws unless a request's headers say what its body says. */
export function validateMcpHeaders(
  request: { header(name: string): string | undefined },
  method: string,
  params: JsonObject,
  parameters: readonly HeaderParameter[],
  subjectField?: string,
): void {
  const stated = request.header("mcp-method");
  if (stated !== method) throw headerMismatch("Mcp-Method", stated, method);
  const subject = subjectOf(method, params, subjectField);
  const name = request.header("mcp-name");
  if (subject !== undefined && !agrees(name, subject))
    throw headerMismatch("Mcp-Name", name, subject);
  for (const { header, path } of parameters) {
    const given = request.header(header.toLowerCase());
    const value = valueAt(params.arguments, path);
    if (!agrees(given, value)) throw headerMismatch(header, given, value);
  }
}
