// The guards that flags put in front of every upstream. They are the library's own middleware.
import { appendFileSync, openSync } from "node:fs";
import { matchesAnyWildcard, matchesWildcard } from "../../util/wildcard.js";
import { ErrorCode, RpcError } from "../../jsonrpc/errors.js";
import { audit, type AuditRecord } from "../../middleware/audit.js";
import { mask } from "../../middleware/mask.js";
import type { Middleware } from "../../middleware/middleware.js";
import { rateLimit } from "../../middleware/rate-limit.js";
import { unknownName } from "../../session/server/not-found.js";
import type { Listed } from "../../session/server/registry/lists.js";
import { messageOf, quote, suggest } from "../../util/text.js";
import { namesIn, parseRate, type GatewayLine } from "./flags.js";

/** Where a guard tells the operator of trouble, and how it keeps secrets out of a file. */
export interface GuardOutput {
  log(text: string): void;
  redact(text: string): string;
}

/** Makes the middleware that hides every tool whose name matches no pattern. */
function allowOnly(patterns: string[], { log }: GuardOutput): Middleware {
  const isAllowed = (name: unknown): boolean =>
    typeof name === "string" && matchesAnyWildcard(name, patterns);
  const unchecked = new Set(patterns);
  const warnOfMisses = (names: string[]): void => {
    for (const pattern of unchecked)
      if (!names.some((name) => matchesWildcard(name, pattern)))
        log(`--allow ${quote(pattern)} matches no tool.${suggest(pattern, names)}`);
    unchecked.clear();
  };
  return async ({ method, params }, next) => {
    if (method === "tools/call" && !isAllowed(params.name))
      throw unknownName("tool", String(params.name));
    const result = await next();
    if (method !== "tools/list") return result;
    const tools = result.tools as Listed[];
    const isWhole = params.cursor == null && result.nextCursor == null;
    if (isWhole && tools.length > 0) warnOfMisses(tools.map((tool) => String(tool?.name)));
    return { ...result, tools: tools.filter((tool) => isAllowed(tool?.name)) };
  };
}

/** Makes the audit. Once a record could not be written, no call runs until one can be again. */
function auditTo(file: string, fields: string[], { log, redact }: GuardOutput): Middleware {
  const problemOf = (error: unknown): string =>
    `The audit file ${file} cannot be written: ${messageOf(error)}`;
  let descriptor: number;
  try {
    descriptor = openSync(file, "a", 0o600);
  } catch (cause) {
    throw new Error(problemOf(cause), { cause });
  }
  /** The records of calls that have run, which wait for the file. */
  const unwritten: string[] = [];
  let isTorn = false;
  const flush = (): boolean => {
    try {
      // A write that failed may have left the start of a line.
      if (unwritten.length > 0)
        appendFileSync(descriptor, (isTorn ? "\n" : "") + unwritten.join(""));
    } catch (error) {
      if (!isTorn) log(problemOf(error));
      isTorn = true;
      return false;
    }
    unwritten.length = 0;
    isTorn = false;
    return true;
  };
  const refusal = (outlook: string): RpcError =>
    new RpcError(ErrorCode.InternalError, `The gateway cannot write its audit file. ${outlook}`);
  const write = (record: AuditRecord): void => {
    unwritten.push(`${redact(JSON.stringify(record))}\n`);
    if (!flush()) throw refusal("The call may have taken effect.");
  };
  const audited = audit({ redact: fields, write });
  return (request, next) => {
    if (request.method === "tools/call" && !flush()) throw refusal("The call did not run.");
    return audited(request, next);
  };
}

/** Gives the guards, outermost first. The audit comes first, so that it has the refused calls too. */
export function guardsOf({ values }: GatewayLine, output: GuardOutput): Middleware[] {
  const fields = namesIn(values.mask);
  const rate = values["rate-limit"];
  return [
    values.audit !== undefined && auditTo(values.audit, fields, output),
    rate !== undefined && rateLimit(parseRate(rate)),
    fields.length > 0 && mask({ fields }),
    values.allow !== undefined && allowOnly(namesIn(values.allow), output),
  ].filter((guard) => guard !== false);
}
