// A body that a middleware has parsed went through `JSON.parse`, which rounds large numbers. Their
// digits cannot be had again, so such a message is refused rather than served on another value.
import type { Decoded, Invalid } from "../../../jsonrpc/codec.js";
import { ErrorCode } from "../../../jsonrpc/errors.js";
import { fieldName, type JsonObject } from "../../../jsonrpc/json.js";

/** The keys that lead to the first number that parsing may have changed. */
function findRounded(value: unknown): string[] | undefined {
  if (typeof value === "number") return Math.abs(value) > Number.MAX_SAFE_INTEGER ? [] : undefined;
  if (typeof value !== "object" || value === null) return undefined;
  for (const key of Object.keys(value)) {
    const path = findRounded((value as JsonObject)[key]);
    if (path) return [key, ...path];
  }
  return undefined;
}

/** Why a parsed body cannot be trusted, if it cannot. */
export function flawOf(body: unknown): string | undefined {
  const path = findRounded(body);
  return (
    path &&
    `${fieldName(path)} is a number so large that the server's body parser may have changed it. ` +
      "Send it as a string, or have the server mount its MCP handler before express.json()"
  );
}

/** Makes a message invalid for a flaw in its body. An answer then fails the question that it is for. */
export function refuseFlawed(message: Decoded, flaw: string): Invalid {
  if (message.kind === "invalid") return message;
  const isResponse = !("method" in message);
  const text = `Invalid ${isResponse ? "response" : "request"}: ${flaw}.`;
  const id = ("id" in message ? message.id : null) ?? null;
  const error = { code: ErrorCode.InvalidRequest, message: text };
  return { kind: "invalid", id, error, isResponse };
}
