// Masks the data in results and errors. The tables here list the protocol's own fields, which keep
// their values even if a masked field has the same name. Every field that they do not list is data.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/tools#tool-result
import { TASKS_EXTENSION } from "../extensions/tasks/protocol.js";
import { isOwnError, RpcError } from "../jsonrpc/errors.js";
import { ToolError } from "../primitives/context.js";
import { McpCode } from "../protocol/errors.js";
import { methodOf } from "../protocol/methods.js";
import { isInterim } from "../protocol/wire.js";
import { NotFound } from "../session/server/not-found.js";
import { toBase64 } from "../util/encoding.js";
import { copyJson, stringifyJson } from "../util/json/stringify.js";
import { isObject, type JsonObject } from "../util/json/values.js";
import type { FieldMatcher } from "./field-names.js";
import { maskJsonField, maskJsonText, maskJsonValue } from "./mask-json.js";
import { maskedSchema } from "./mask-schema.js";

/** Gives what is sent in place of a value. `holder` is the object that has it as a field. */
type Masker = (value: unknown, isMasked: FieldMatcher, holder?: JsonObject) => unknown;

const RESERVED_META = "io.modelcontextprotocol/";
/** This also matches types such as `application/ld+json` and `application/x-ndjson`. */
const JSON_TYPE = /^[^;]*json/i;

const keep: Masker = (value) => value;
const data: Masker = (value, isMasked) => maskJsonValue(value, isMasked);

const blob: Masker = (value, isMasked, holder) => {
  if (typeof value !== "string" || !JSON_TYPE.test(String(holder?.mimeType))) return value;
  const binary = atob(value);
  const bytes = new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at));
  const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
  const masked = maskJsonText(text, isMasked);
  return masked === text ? value : toBase64(new TextEncoder().encode(masked));
};

/** Makes the masker of an object, or of a list of them, in which some fields are the protocol's. */
function objectWith(maskerOf: (name: string) => Masker | undefined): Masker {
  const masker: Masker = (value, isMasked) => {
    if (Array.isArray(value)) return value.map((item) => masker(item, isMasked));
    if (!isObject(value)) return data(value, isMasked);
    const fields = Object.entries(value).map(([name, one]) => {
      const own = maskerOf(name);
      return [name, own ? own(one, isMasked, value) : maskJsonField(name, one, isMasked)];
    });
    return Object.fromEntries(fields);
  };
  return masker;
}

const meta = objectWith((name) => (name.startsWith(RESERVED_META) ? keep : undefined));

/** Makes the masker of one of the protocol's objects. The fields in `kept` stay as they are. */
function shape(kept: readonly string[], others: Record<string, Masker> = {}): Masker {
  const maskers = new Map(Object.entries({ _meta: meta, ...others }));
  return objectWith((name) => (kept.includes(name) ? keep : maskers.get(name)));
}

const contents = shape(["uri", "mimeType"], { text: data, blob });
const BLOCKS = new Map<unknown, Masker>([
  ["text", shape(["type", "annotations"], { text: data })],
  ["image", shape(["type", "annotations", "mimeType", "data"])],
  ["audio", shape(["type", "annotations", "mimeType", "data"])],
  ["resource", shape(["type", "annotations"], { resource: contents })],
  [
    "resource_link",
    shape(["type", "annotations", "uri", "mimeType", "size", "icons"], {
      name: data,
      title: data,
      description: data,
    }),
  ],
]);
const content: Masker = (value, isMasked) =>
  Array.isArray(value)
    ? value.map((block) => content(block, isMasked))
    : (BLOCKS.get(Object(value).type) ?? data)(value, isMasked);

const RESULTS = new Map<string, Masker>([
  ["tools/call", shape(["resultType", "isError"], { content, structuredContent: data })],
  ["resources/read", shape(["resultType", "ttlMs", "cacheScope"], { contents })],
  // An entry repeats its skill's YAML, which cannot be masked, and a host refuses the two if they differ.
  ["skills/list", keep],
  ["skills/get", keep],
  ["resources/directory/read", keep],
  [
    "prompts/get",
    shape(["resultType"], { description: data, messages: shape(["role"], { content }) }),
  ],
]);
const customResult = shape(["resultType"]);

/** The fields of an error's `data` that a client acts on, by the error's code. */
const ERROR_FIELDS = new Map<number, readonly string[]>([
  [McpCode.ResourceNotFound, ["uri"]],
  [McpCode.MissingCapability, ["requiredCapabilities"]],
  [McpCode.UnsupportedVersion, ["supported", "requested"]],
  [McpCode.UrlElicitationRequired, ["elicitations"]],
  [McpCode.InsufficientScope, ["requiredScopes"]],
  [McpCode.LimitReached, ["retryAfterMs"]],
]);

function withMaskedSchema(tool: JsonObject, isMasked: FieldMatcher): JsonObject {
  if (!isObject(tool.outputSchema)) return tool;
  const outputSchema = maskedSchema(tool.outputSchema, isMasked);
  return outputSchema === tool.outputSchema ? tool : { ...tool, outputSchema };
}

/** Gives the result of a request with its data masked. The given result is not changed. */
export function maskResult(method: string, result: JsonObject, isMasked: FieldMatcher): JsonObject {
  if (method === "tools/list") {
    const tools = result.tools as JsonObject[];
    return { ...result, tools: tools.map((tool) => withMaskedSchema(tool, isMasked)) };
  }
  const row = methodOf(method, [TASKS_EXTENSION]);
  const masker = RESULTS.get(method) ?? (row ? undefined : customResult);
  // Input requests and a task's id stand in for a result, and have none of its data yet.
  const isStandIn = row?.resultList && isInterim(result) && !(row.resultList in result);
  // The copy is what the client would get, so `toJSON` has been called and instances are plain.
  return masker && !isStandIn ? (masker(copyJson(result), isMasked) as JsonObject) : result;
}

/** Gives the exception to throw in place of one. It is the same one if it has nothing to mask. */
export function maskError(thrown: unknown, isMasked: FieldMatcher): unknown {
  // The server makes a `NotFound` from the request alone, and looks for that class further out.
  if (thrown instanceof NotFound) return thrown;
  if (!isOwnError(thrown) && !(thrown instanceof ToolError)) return thrown;
  const message = maskJsonText(thrown.message, isMasked);
  if (!isOwnError(thrown)) return message === thrown.message ? thrown : new ToolError(message);
  const given = copyJson({ data: thrown.data }).data;
  const masked = shape(ERROR_FIELDS.get(thrown.code) ?? [])(given, isMasked);
  const isSame = message === thrown.message && stringifyJson(masked) === stringifyJson(given);
  return isSame ? thrown : new RpcError(thrown.code, message, masked);
}
