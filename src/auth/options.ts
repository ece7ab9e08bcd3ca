import { isObject } from "../jsonrpc/json.js";
import { quote, suggest } from "../protocol/text.js";

const KINDS = {
  "a string": (value: unknown) => typeof value === "string",
  "a function": (value: unknown) => typeof value === "function",
  "a list": Array.isArray,
  "an object": isObject,
};

/** What each of some options has to be, if it is given. */
export type Kinds<Options> = Record<keyof Options, keyof typeof KINDS>;

/**
 * A mistyped `scopes` would let more callers in, and a mistyped `issuer` would let a secret out.
 * No value is repeated, as it may be that secret.
 */
export function vetKinds<Options>(owner: string, options: Options, kinds: Kinds<Options>): void {
  if (!isObject(options)) throw new TypeError(`${owner} takes an object of options.`);
  const known = new Map<string, keyof typeof KINDS>(Object.entries(kinds));
  for (const [name, value] of Object.entries(options)) {
    const kind = known.get(name);
    if (!kind)
      throw new TypeError(`${owner} has no option ${quote(name)}.${suggest(name, known.keys())}`);
    if (value === "") throw new TypeError(`${name} is empty. Is its environment variable set?`);
    if (value !== undefined && !KINDS[kind](value)) throw new TypeError(`${name} must be ${kind}.`);
  }
}
