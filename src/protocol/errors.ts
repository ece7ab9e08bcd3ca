// The errors that MCP adds to those of JSON-RPC.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic#error-codes
import { RpcError } from "../jsonrpc/errors.js";
import { isObject } from "../util/json/values.js";
import { quote } from "../util/text.js";
import { featuresOf, type RevisionFeatures } from "./revisions.js";
import type { ClientCapabilities } from "./types.js";

/** The error codes beyond JSON-RPC's. The last three are Tenon's, outside the reserved range. */
export const McpCode = {
  /** Only the revisions with a handshake have this code. */
  ResourceNotFound: -32002,
  HeaderMismatch: -32020,
  MissingCapability: -32021,
  UnsupportedVersion: -32022,
  /** The user must visit a page first. Only the revision with elicitation ids has this code. */
  UrlElicitationRequired: -32042,
  InsufficientScope: -31403,
  LimitReached: -31429,
  Unavailable: -31503,
} as const;

/** Whether a code says that the server cannot take a request now, but may be able to later. */
export function isTemporaryCode(code: number): boolean {
  return code === McpCode.Unavailable || code === McpCode.LimitReached;
}

/** Whether an error is a rate limit, which refuses a request before any work is done. */
export function isRateLimitError({ code, data }: RpcError): boolean {
  return code === McpCode.LimitReached && isObject(data) && "retryAfterMs" in data;
}

/** Whether only a server of the stateless era would answer with this code. */
export function isStatelessCode(code: number): boolean {
  const { HeaderMismatch, MissingCapability, UnsupportedVersion } = McpCode;
  return code === HeaderMismatch || code === MissingCapability || code === UnsupportedVersion;
}

/** Gives the versions that an error's data lists. Old servers send them with -32602. */
export function supportedVersionsIn(data: unknown): unknown[] | undefined {
  const supported = isObject(data) && (data.supported ?? data.supportedVersions);
  return Array.isArray(supported) ? supported : undefined;
}

/** A request needs something that the client did not declare. */
export class CapabilityError extends RpcError {
  constructor(requiredCapabilities: ClientCapabilities) {
    const message = `This needs a client with the capability ${JSON.stringify(requiredCapabilities)}.`;
    super(McpCode.MissingCapability, message, { requiredCapabilities });
  }
}

/** The caller's token does not cover what it asked for. */
export class ScopeError extends RpcError {
  constructor(readonly scopes: readonly string[]) {
    super(McpCode.InsufficientScope, `This needs a token with the scopes: ${scopes.join(", ")}.`, {
      requiredScopes: scopes,
    });
  }
}

/** Makes the error that refuses a protocol version, and lists those that would do. */
export function unsupportedVersion(
  requested: string,
  spoken: readonly RevisionFeatures[],
): RpcError {
  const supported = spoken.map(({ revision }) => revision);
  const advice =
    featuresOf(requested, spoken)?.era === "handshake"
      ? "That revision opens with initialize."
      : `This server speaks ${supported.join(", ")}.`;
  const message = `Unsupported protocol version ${quote(requested)}. ${advice}`;
  return new RpcError(McpCode.UnsupportedVersion, message, { supported, requested });
}

/** Gives the elicitations that the data of a `UrlElicitationRequired` error lists. */
export function urlElicitationsOf(data: unknown): unknown[] {
  return isObject(data) && Array.isArray(data.elicitations) ? data.elicitations : [];
}
