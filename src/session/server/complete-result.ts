// Middleware may return a result of its own, such as `{ tools }`. This file adds what the spec
// requires of it and converts it to the client's revision, or else says what is wrong with it.
import { readBlock } from "../../primitives/content.js";
import { readPromptMessage } from "../../primitives/prompts.js";
import { toResult } from "../../primitives/tool-results.js";
import { cacheHints, validateCacheHints } from "../../protocol/cache-hints.js";
import type { PromptMessage } from "../../protocol/types.js";
import { isInterim, resultToWire } from "../../protocol/wire.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import type { ServerCall } from "./call.js";

/** Gives an entry of a result's list with all that it needs, or throws. */
type Completion = (entry: JsonObject, params: JsonObject) => object;

function needing(entry: JsonObject, ...fields: string[]): JsonObject {
  if (fields.some((field) => typeof entry[field] === "string")) return entry;
  throw new TypeError(
    `An entry of the list that middleware returned needs "${fields.join('" or "')}".`,
  );
}

const COMPLETIONS: Record<string, Completion> = {
  content: readBlock,
  messages: (message) => readPromptMessage(message as unknown as PromptMessage),
  contents: (one, { uri }) => ({ ...needing(one, "text", "blob"), uri: one.uri ?? uri }),
  prompts: (prompt) => needing(prompt, "name"),
  resources: (one) => ({ ...needing(one, "uri"), name: one.name ?? one.uri }),
  resourceTemplates: (one) => ({
    ...needing(one, "uriTemplate"),
    name: one.name ?? one.uriTemplate,
  }),
  tools: (tool) => ({
    ...needing(tool, "name"),
    inputSchema: { type: "object", ...(tool.inputSchema as object) },
  }),
};

/** Without `content`, a value is read as if a tool's handler had returned it. */
function withContent(result: JsonObject): JsonObject {
  if (Array.isArray(result.content)) return result;
  const isResult = result.content === undefined && "structuredContent" in result;
  return { ...toResult(undefined, isResult ? { ...result, content: [] } : result) };
}

/** Completes what middleware returned. `given` is what it got from `next`, which is not checked. */
export function completeResult(
  call: ServerCall,
  returned: unknown,
  given?: JsonObject,
): JsonObject {
  const { method, params, settings } = call;
  const isTool = method === "tools/call";
  const result = isTool && typeof returned === "string" ? toResult(undefined, returned) : returned;
  if (!isObject(result))
    throw new TypeError("Middleware must return a result, such as the one from next().");
  if (isInterim(result) && settings.features.era === "stateless") return result;
  // An upstream's results are not validated, and one that has no content stays as it is.
  const hadNone = given && !("content" in given) && !isInterim(given);
  if (isTool && hadNone && !("content" in result)) return result;
  const fields = isTool ? withContent(result) : result;
  const { resultList, cacheable } = call.row ?? {};
  if (cacheable) validateCacheHints(fields);
  const complete: JsonObject = { ...fields, ...(cacheable && cacheHints(fields, false)) };
  const isEmpty = Object.keys(fields).length === 0;
  if (method === "completion/complete" && isEmpty) complete.completion = { values: [] };
  if (method === "completion/complete" && !Array.isArray(Object(complete.completion).values))
    throw new TypeError(`Middleware must answer ${method} with { completion: { values } }.`);
  const converted = (): JsonObject =>
    resultToWire(method, complete, settings.features, call.row) as JsonObject;
  if (!resultList) return converted();
  const entries = isEmpty ? [] : fields[resultList];
  if (!Array.isArray(entries) || !entries.every(isObject))
    throw new TypeError(
      `Middleware must answer ${method} with a list of objects, "${resultList}".`,
    );
  const before = given?.[resultList];
  const known = new Set(Array.isArray(before) ? before : []);
  complete[resultList] = entries.map((entry) =>
    known.has(entry) ? entry : (COMPLETIONS[resultList]?.(entry, params) ?? entry),
  );
  return converted();
}
