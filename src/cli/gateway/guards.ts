// The guards that flags put in front of every upstream. They are the library's own middleware.
import { appendFileSync, openSync } from "node:fs";
import type { Listed } from "../../session/server/registry/lists.js";
import { matchesAnyWildcard } from "../../host/wildcard.js";
import { audit } from "../../middleware/audit.js";
import { mask } from "../../middleware/mask.js";
import type { Middleware } from "../../middleware/middleware.js";
import { rateLimit } from "../../middleware/rate-limit.js";
import { unknownName } from "../../session/server/not-found.js";
import { messageOf } from "../../util/text.js";
import { namesIn, parseRate, type GatewayLine } from "./flags.js";

/** Makes the middleware that hides every tool whose name matches no pattern. */
function allowOnly(patterns: string[]): Middleware {
  const isAllowed = (name: unknown): boolean =>
    typeof name === "string" && matchesAnyWildcard(name, patterns);
  return async ({ method, params }, next) => {
    if (method === "tools/call" && !isAllowed(params.name))
      throw unknownName("tool", String(params.name));
    const result = await next();
    if (method !== "tools/list") return result;
    return { ...result, tools: (result.tools as Listed[]).filter((tool) => isAllowed(tool?.name)) };
  };
}

function auditTo(file: string, fields: string[], redact: (text: string) => string): Middleware {
  let descriptor: number;
  try {
    descriptor = openSync(file, "a", 0o600);
  } catch (cause) {
    throw new Error(`The audit file cannot be written: ${messageOf(cause)}`, { cause });
  }
  return audit({
    redact: fields,
    write: (record) => appendFileSync(descriptor, `${redact(JSON.stringify(record))}\n`),
  });
}

/** Gives the guards, outermost first. The audit comes first, so that it has the refused calls too. */
export function guardsOf({ values }: GatewayLine, redact: (text: string) => string): Middleware[] {
  const fields = namesIn(values.mask);
  const rate = values["rate-limit"];
  return [
    values.audit !== undefined && auditTo(values.audit, fields, redact),
    rate !== undefined && rateLimit(parseRate(rate)),
    fields.length > 0 && mask({ fields }),
    values.allow !== undefined && allowOnly(namesIn(values.allow)),
  ].filter((guard) => guard !== false);
}
