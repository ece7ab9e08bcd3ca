import type { Principal } from "../../../protocol/caller.js";
import { isObject, isStringList } from "../../../util/json/values.js";

/** An earlier expiry must be in seconds: this is 1973 in milliseconds, and 5138 in seconds. */
const EARLIEST_MS = 1e11;

/** Says what is wrong with a value's shape. It never quotes the value, which may be a secret. */
function flawIn(value: unknown): string | undefined {
  if (!isObject(value))
    return `It returned ${Array.isArray(value) ? "a list" : `a ${typeof value}`}.`;
  if (typeof value.id === "number" || typeof value.id === "bigint")
    return "Its id is a number: write String(id).";
  if (typeof value.id !== "string" || !value.id) return "Its id is missing, empty or not a string.";
  if (!isStringList(value.scopes)) return "Its scopes are not a list of strings: give [] for none.";
  return undefined;
}

/** Throws unless the user's function, which is called `source`, has returned a principal. */
export function validatePrincipal(source: string, returned: Principal): void {
  const flaw = flawIn(returned);
  if (flaw)
    throw new TypeError(
      `${source} must return { id: string, scopes: string[] }, or nothing. ${flaw}`,
    );
  if (!((returned.expiresAt ?? EARLIEST_MS) >= EARLIEST_MS))
    throw new TypeError(
      `${source} must give expiresAt in milliseconds since 1970, not in seconds.`,
    );
}
