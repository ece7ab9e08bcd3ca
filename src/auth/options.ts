import { isObject } from "../util/json/values.js";
import { validateOptionNames, type OtherPlaces } from "../util/options.js";

const TYPE_TESTS = {
  "a string": (value: unknown) => typeof value === "string",
  "true or false": (value: unknown) => typeof value === "boolean",
  "a number": (value: unknown) => typeof value === "number",
  "a function": (value: unknown) => typeof value === "function",
  "a list": Array.isArray,
  "an object": isObject,
  "a string or a function": (value: unknown) => ["string", "function"].includes(typeof value),
  "true, false or an object": (value: unknown) => typeof value === "boolean" || isObject(value),
  // A Map would pass for an object with nothing in it.
  "a plain object": (value: unknown) => Object.prototype.toString.call(value) === "[object Object]",
};

/** The type that each option must have when it is given. */
export type OptionTypes<Options> = Record<keyof Options, keyof typeof TYPE_TESTS>;

/**
 * Throws if an option is unknown or has the wrong type. Ignoring a misspelled `scopes` would let
 * more callers in, and ignoring a misspelled `issuer` could send a secret to the wrong host. The
 * errors never repeat a value, because it may be that secret.
 */
export function validateOptionTypes<Options>(
  owner: string,
  options: Options,
  types: OptionTypes<Options>,
  elsewhere?: OtherPlaces,
): void {
  if (!isObject(options)) throw new TypeError(`${owner} takes an object of options.`);
  validateOptionNames(owner, options, Object.keys(types), elsewhere);
  for (const [name, type] of Object.entries<keyof typeof TYPE_TESTS>(types)) {
    const value = options[name];
    if (value === "") throw new TypeError(`${name} is empty. Is its environment variable set?`);
    if (value !== undefined && !TYPE_TESTS[type](value))
      throw new TypeError(`${name} must be ${type}.`);
  }
}
