import { isObject, type JsonObject } from "../util/json/values.js";

/**
 * Reads the claims of a JWT without checking its signature, and so without `jose`. It returns
 * undefined for any other kind of token.
 */
export function unverifiedClaims(token: string): JsonObject | undefined {
  const [, payload = "", ...rest] = token.split(".");
  if (rest.length !== 1) return undefined;
  try {
    const binary = atob(payload.replaceAll("-", "+").replaceAll("_", "/"));
    const bytes = Uint8Array.from(binary, (character) => character.charCodeAt(0));
    const claims: unknown = JSON.parse(new TextDecoder().decode(bytes));
    return isObject(claims) ? claims : undefined;
  } catch {
    return undefined;
  }
}
