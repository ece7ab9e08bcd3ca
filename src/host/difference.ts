import { canonicalJson, stringifyJson } from "../util/json/stringify.js";
import { isObject, type JsonObject } from "../util/json/values.js";

/** Characters that a model reads and a person does not see. */
const HIDDEN = /[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

function escapeHidden(text: string): string {
  return text.replace(HIDDEN, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

function* changedLines(before: JsonObject, after: JsonObject, path: string): Generator<string> {
  for (const key of new Set([...Object.keys(before), ...Object.keys(after)])) {
    const [old, now] = [before, after].map((side) =>
      Object.hasOwn(side, key) ? side[key] : undefined,
    );
    if (isObject(old) && isObject(now)) yield* changedLines(old, now, `${path}${key}.`);
    else if (canonicalJson(old) !== canonicalJson(now)) {
      if (old !== undefined) yield `- ${path}${key}: ${stringifyJson(old)}`;
      if (now !== undefined) yield `+ ${path}${key}: ${stringifyJson(now)}`;
    }
  }
}

/** Lists the fields that differ as `-` and `+` lines, with invisible characters escaped. */
export function describeDifference(before: JsonObject, after: JsonObject): string {
  return Array.from(changedLines(before, after, ""), escapeHidden).join("\n");
}
