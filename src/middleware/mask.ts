import type { Wrapper } from "../session/server/middleware.js";
import { isStringList } from "../util/json/values.js";
import { validateOptionNames } from "../util/options.js";
import { fieldMatcher } from "./field-names.js";
import type { Middleware } from "./middleware.js";

/** What is kept from clients. */
export interface MaskOptions {
  /** Names of fields whose values are replaced, at any depth. Case, `-` and `_` do not matter. */
  fields: readonly string[];
}

/**
 * Replaces the values of named fields with `[redacted]`, in the JSON of results and errors. The
 * tools' output schemas are listed as they fit the masked results. Add it before other middleware,
 * since it sees only what comes from those that are added after it.
 *
 * @example
 * server.use(mask({ fields: ["ssn", "salary"] }));
 */
export function mask(options: MaskOptions): Middleware {
  validateOptionNames("mask", options, ["fields"]);
  const fields: unknown = options?.fields;
  if (!isStringList(fields) || fields.length === 0 || fields.includes(""))
    throw new TypeError('mask needs fields, as a list of names such as ["ssn"].');
  const isMasked = fieldMatcher(fields);
  // A server that masks nothing does not load this at its start.
  const loading = import("./mask-answers.js");
  return ({ method, wrapTask }, next) => {
    const masking: Wrapper = async (work) => {
      const result = await work().catch(async (thrown: unknown) => {
        throw (await loading).maskError(thrown, isMasked);
      });
      return (await loading).maskResult(method, result, isMasked);
    };
    // A task's result is masked before it is stored, so it is the same whether polled or pushed.
    if (method === "tools/call") wrapTask(masking);
    return masking(next);
  };
}
