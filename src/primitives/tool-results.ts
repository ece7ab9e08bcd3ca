// Turns whatever a tool's handler returned into a result. A failure must never read as a success,
// and data must never be taken for a result because it has a field called `content`.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/tools#tool-result
import type { CallToolResult } from "../protocol/types.js";
import type { SchemaParser } from "../schema/compiler.js";
import { withBranches } from "../schema/normalize.js";
import { andThen, type MaybePromise } from "../util/async.js";
import { copyJson, stringifyJson } from "../util/json/stringify.js";
import { isObject, ValueError, type JsonObject } from "../util/json/values.js";
import { looksLikeBlock, readBlock } from "./content.js";

const RESULT_FIELDS = new Set(["content", "structuredContent", "isError", "_meta", "resultType"]);

/** Makes a result that tells the model about a failure. */
export function errorResult(text: string): CallToolResult {
  return { content: [{ type: "text", text }], isError: true };
}

function describesField(output: SchemaParser | undefined, field: string): boolean {
  if (!output) return false;
  const schemas = withBranches([output.normal.root], output.normal);
  return schemas.some(({ properties = {} }) => Object.hasOwn(properties, field));
}

/** Whether a value is a block that says who may see it. As data, it would be shown to everyone. */
function hasAudience(value: unknown): boolean {
  return looksLikeBlock(value) && Object(value).annotations?.audience !== undefined;
}

/** Whether a value is meant as a result, rather than as data. */
function isReadyResult(value: JsonObject, output: SchemaParser | undefined): boolean {
  const { content, isError, structuredContent } = value;
  if (!Array.isArray(content) || !content.every(looksLikeBlock)) return false;
  if (structuredContent !== undefined) return !describesField(output, "structuredContent");
  if (content.some(hasAudience) && !describesField(output, "content")) return true;
  if (isError) return content.length > 0 || !describesField(output, "isError");
  // A tool with an output schema must give data, so a value that could be data is taken for it.
  if (output && (content.length === 0 || describesField(output, "content"))) return false;
  return isError !== undefined || Object.keys(value).every((field) => RESULT_FIELDS.has(field));
}

/** Adds structured content to a result, and its text unless the result has content of its own. */
function withStructure(result: CallToolResult, value: unknown): CallToolResult {
  const text = typeof value === "string" ? value : stringifyJson(value);
  if (result.content.length === 0) result.content = [{ type: "text", text }];
  const convertsItself = isObject(value) && typeof value.toJSON === "function";
  result.structuredContent = convertsItself ? copyJson(value) : value;
  return result;
}

function readResult({ content, isError, ...rest }: JsonObject): CallToolResult {
  const blocks = [...(content as unknown[])].map(readBlock);
  return { content: blocks, ...rest, isError: isError === undefined ? isError : Boolean(isError) };
}

/** Makes the result for a handler's value, and checks it against the tool's output schema. */
export function toResult(
  output: SchemaParser | undefined,
  returned: unknown,
): MaybePromise<CallToolResult> {
  if (typeof returned === "string" && !output)
    return { content: [{ type: "text", text: returned }] };
  if (returned instanceof Error) throw returned;
  const blocks = Array.isArray(returned) ? returned : [returned];
  const isBare = !output && blocks.some(hasAudience) && blocks.every(looksLikeBlock);
  const given: JsonObject = isBare ? { content: blocks } : isObject(returned) ? returned : {};
  const ready = isReadyResult(given, output);
  if (!ready && given.isError === true && !describesField(output, "isError"))
    return errorResult(stringifyJson(returned));
  const result: CallToolResult = ready ? readResult(given) : { content: [] };
  const value = ready ? given.structuredContent : returned;
  if (!output || result.isError) return value === undefined ? result : withStructure(result, value);
  if (value === undefined) {
    throw new ValueError(
      "The tool has an outputSchema, but the handler returned no structured content",
    );
  }
  // What is checked is what the client will see: a Date has become a string by then.
  return andThen(output.parse(copyJson(value)), (parsed) => {
    if (parsed.problem === undefined) return withStructure(result, parsed.value);
    throw new TypeError(`The handler's result does not match the outputSchema: ${parsed.problem}`);
  });
}
