import { isObject, isStringList, type JsonObject } from "../util/json/values.js";
import { validateOptionNames } from "../util/options.js";
import { REDACTED } from "../util/secret-fields.js";
import { fieldMatcher } from "./field-names.js";
import type { Middleware } from "./middleware.js";

/** What happened in one `tools/call` request. */
export interface AuditRecord {
  version: 1;
  time: string;
  principal: string | undefined;
  tool: string;
  arguments: unknown;
  outcome: "ok" | "tool_error" | "error" | "cancelled" | "input_required" | "task";
  durationMs: number;
}

/** Where audit records go, and what they leave out. */
export interface AuditOptions {
  /** The call is answered once this has finished, and fails if this does. */
  write: (record: AuditRecord) => unknown;
  /** Names of fields whose values are replaced, at any depth. Case, `-` and `_` do not matter. */
  redact?: readonly string[];
}

function outcomeOf({ resultType, isError }: JsonObject): AuditRecord["outcome"] {
  if (resultType === "input_required" || resultType === "task") return resultType;
  return isError ? "tool_error" : "ok";
}

/**
 * Writes one record for each tool call. Results and error messages are not recorded.
 *
 * @example
 * server.use(audit({ write: (record) => console.error(record), redact: ["password"] }));
 */
export function audit({ write, redact = [], ...others }: AuditOptions): Middleware {
  validateOptionNames("audit", others, ["write", "redact"]);
  if (typeof write !== "function" || !isStringList(redact)) {
    throw new TypeError('audit needs a write function, and redact must be a list: ["password"].');
  }
  const isSecret = fieldMatcher(redact);
  const redacted = (value: unknown): unknown => {
    // Records are written with JSON.stringify, which throws on a bigint.
    if (typeof value === "bigint") return String(value);
    if (Array.isArray(value)) return value.map(redacted);
    if (!isObject(value)) return value;
    const fields = Object.entries(value);
    return Object.fromEntries(
      fields.map(([name, one]) => [name, isSecret(name) ? REDACTED : redacted(one)]),
    );
  };
  return async ({ method, params, context, isToolError }, next) => {
    if (method !== "tools/call") return next();
    const started = Date.now();
    const given = params.arguments ?? {};
    // Arguments sent as a string of JSON have no fields to redact, but hold the same secrets.
    const args = isObject(given) ? redacted(given) : "[not an object]";
    let outcome: AuditRecord["outcome"] = "error";
    try {
      const result = await next();
      outcome = outcomeOf(result);
      return result;
    } catch (thrown) {
      if (isToolError?.(thrown)) outcome = "tool_error";
      throw thrown;
    } finally {
      await write({
        version: 1,
        time: new Date(started).toISOString(),
        principal: context.principal?.id,
        tool: typeof params.name === "string" ? params.name : "",
        arguments: args,
        outcome: context.signal.aborted && outcome !== "tool_error" ? "cancelled" : outcome,
        durationMs: Date.now() - started,
      });
    }
  };
}
