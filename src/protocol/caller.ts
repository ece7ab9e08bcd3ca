// Who sent a request, and what its token allows. A transport finds this out, and the rest reads it.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization
import type { JsonObject } from "../util/json/values.js";
import { ScopeError } from "./errors.js";

/** The authenticated caller. */
export interface Principal {
  /**
   * The id must be stable and unique, because all that a server keeps for a caller belongs to it.
   */
  id: string;
  scopes: readonly string[];
  /** When the credential runs out, in milliseconds since 1970. Open streams are ended then. */
  expiresAt?: number;
  /** Whatever else the verifier knows. */
  claims?: Readonly<JsonObject>;
}

/** Who sent a request: a principal, nobody in particular, or the user who owns this process. */
export type Caller = Principal | "anonymous" | "local";

/** Gives the principal behind a request, if there is one. */
export function principalOf(caller: Caller): Principal | undefined {
  return typeof caller === "string" ? undefined : caller;
}

/** Whether a caller may use something that needs these scopes. */
export function mayUse(caller: Caller, scopes: readonly string[] | undefined): boolean {
  if (!scopes || caller === "local") return true;
  return scopes.every((scope) => caller !== "anonymous" && caller.scopes.includes(scope));
}

/** Refuses a caller that lacks a scope. */
export function requireScopes(caller: Caller, scopes: readonly string[] | undefined): void {
  if (scopes && !mayUse(caller, scopes)) throw new ScopeError(scopes);
}
