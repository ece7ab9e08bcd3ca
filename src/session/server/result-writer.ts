// Writes a result as JSON. A stateless result also says what type it is of, and which server sent it.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic#messages
import { Meta } from "../../protocol/methods.js";
import type { RevisionFeatures } from "../../protocol/revisions.js";
import type { Implementation } from "../../protocol/types.js";
import { jsonFields, JsonText, stringifyJson, stringifyWith } from "../../util/json/stringify.js";
import { isObject, type JsonObject } from "../../util/json/values.js";

/** Gives a result's text, if the result is one block of text and nothing more. */
function soleTextOf(result: JsonObject): string | undefined {
  const { content } = result;
  if (!Array.isArray(content) || content.length !== 1) return undefined;
  const block: unknown = content[0];
  if (!isObject(block) || block.type !== "text" || typeof block.text !== "string") return undefined;
  const isAll = Object.keys(result).length === 1 && Object.keys(block).length === 2;
  return isAll ? block.text : undefined;
}

/** Writes the results of one server. */
export class ResultWriter {
  /**
   * The members that end every ordinary stateless result. They are written once, because writing
   * them for each result costs about 15% more CPU in the benchmark's row `stdio-stateless`.
   */
  readonly #statelessMembers: string;

  constructor(private readonly info: Implementation) {
    const members = { resultType: "complete", _meta: { [Meta.serverInfo]: info } };
    this.#statelessMembers = stringifyJson(members).slice(1, -1);
  }

  write(result: object, { era }: RevisionFeatures): string {
    const isHandshake = era === "handshake";
    // Most tools return a text. Writing only that saves about 12% in the row `stdio-handshake`.
    const text = soleTextOf(result as JsonObject);
    if (text !== undefined) {
      const content = `"content":[{"type":"text","text":${JSON.stringify(text)}}]`;
      return isHandshake ? `{${content}}` : `{${content},${this.#statelessMembers}}`;
    }
    if (result instanceof JsonText && isHandshake) return result.json;
    const fields = jsonFields(result);
    if (isHandshake) return stringifyJson(fields);
    if (!("resultType" in fields || "_meta" in fields))
      return stringifyWith(fields, this.#statelessMembers);
    const { resultType = "complete", _meta } = fields;
    const meta = { [Meta.serverInfo]: this.info, ...(isObject(_meta) && _meta) };
    return stringifyJson({ ...fields, resultType, _meta: meta });
  }
}
