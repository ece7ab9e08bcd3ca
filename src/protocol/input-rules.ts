// What the spec asks of an input request beyond its shape: a form is flat, and in sampling each use
// of a tool has its result.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/client/elicitation#requested-schema
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/client/sampling#tool-use-and-result-balance
import { isObject, isStringList, type JsonObject } from "../util/json/values.js";
import { quote } from "../util/text.js";
import { fieldsOf, type SampleParams, type SamplingContent } from "./input-requests.js";
import type { JsonSchema } from "./types.js";

const PRIMITIVES: unknown[] = ["string", "number", "integer", "boolean"];

function isChoiceOfStrings(items: unknown): boolean {
  if (!isObject(items)) return false;
  const titled = Array.isArray(items.anyOf) && items.anyOf.map((one) => Object(one).const);
  const choices = titled || items.enum;
  return isStringList(choices);
}

/** Says what keeps a schema from being a form, if anything does. */
export function formProblem(form: JsonSchema): string | undefined {
  const rule = `must be an object whose fields each have a type: ${PRIMITIVES.join(", ")}, or array with an enum of strings as its items`;
  if (form.type !== "object") return rule;
  const nested = fieldsOf(form).find(([, { type, items }]) =>
    type === "array" ? !isChoiceOfStrings(items) : !PRIMITIVES.includes(type),
  );
  return nested && `${rule}, unlike ${quote(nested[0])}`;
}

/** Says which value of a filled-in form is one that no form can hold, if any is. */
export function contentProblem(content: JsonObject): string | undefined {
  const isFlat = (value: unknown): boolean =>
    Array.isArray(value) ? value.every((item) => typeof item === "string") : !isObject(value);
  const name = Object.keys(content).find((key) => !isFlat(content[key]));
  return name && `${quote(name)} must be text, a number, a boolean or a list of texts.`;
}

/** Says what is wrong with the tool uses and results in a conversation, if anything is. */
export function toolUseProblem({ messages }: SampleParams): string | undefined {
  let open = new Set<string>();
  for (const [at, { role, content }] of messages.entries()) {
    const blocks: SamplingContent[] = [content].flat();
    const results = blocks.filter((block) => block.type === "tool_result");
    if (results.length > 0 && (role !== "user" || results.length < blocks.length))
      return `message ${at} has a tool_result, so it must be the user's and hold nothing else`;
    const stray = results.find(({ toolUseId }) => !open.delete(toolUseId));
    if (stray) return `the tool_result ${quote(stray.toolUseId)} answers no tool_use before it`;
    if (open.size > 0) break;
    open = new Set(blocks.flatMap((block) => (block.type === "tool_use" ? block.id : [])));
  }
  if (open.size === 0) return undefined;
  return `the tool_use ${quote([...open][0])} has no tool_result in the message after it`;
}
