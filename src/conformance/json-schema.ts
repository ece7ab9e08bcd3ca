import { Script } from "node:vm";
import { Ajv, MissingRefError, type ErrorObject, type Options, type ValidateFunction } from "ajv";
import { Ajv2019 } from "ajv/dist/2019.js";
import { Ajv2020 } from "ajv/dist/2020.js";
import { clip, isObject, stringify, type JsonObject } from "./json.js";
import type { Revision } from "./revisions.js";

/** A peer's JSON Schema. With neither member, it is beyond the checker. */
export interface PeerSchema {
  /** Why it is not a valid schema. */
  flaw?: string;
  /** The ways in which a value misses the schema, or `undefined` if that could not be settled. */
  misses?(value: unknown): ErrorObject[] | undefined;
}

const OPTIONS: Options = {
  strict: false,
  allErrors: true,
  validateFormats: false,
  validateSchema: false,
  logger: false,
  code: { optimize: false },
};
const DIALECTS = new Map<string, new (options: Options) => Ajv>([
  ["json-schema.org/draft/2020-12/schema", Ajv2020],
  ["json-schema.org/draft/2019-09/schema", Ajv2019],
  ["json-schema.org/draft-07/schema", Ajv],
]);
const LARGEST_SCHEMA = 500_000;
const MOST_CACHED = 2000;
const VALIDATION_MS = 1000;

const metaValidators = new Map<unknown, Ajv>();
const cache = new Map<string, PeerSchema>();
const byIdentity = new WeakMap<JsonObject, Map<boolean, PeerSchema>>();
const runWork = new Script("work()");

/** One miss, in words. */
export function describeMiss({ instancePath, message }: ErrorObject): string {
  return clip(`${instancePath || "the value"} ${message}`);
}

function guarded(validate: ValidateFunction, risky: boolean): PeerSchema["misses"] {
  let stalled = false;
  return (value) => {
    const work = (): ErrorObject[] => (validate(value) ? [] : (validate.errors ?? []));
    try {
      if (stalled) return undefined;
      // A peer's pattern or recursion may never finish, and only a script's timeout can stop it.
      return risky ? runWork.runInNewContext({ work }, { timeout: VALIDATION_MS }) : work();
    } catch {
      stalled = true;
      return undefined;
    }
  };
}

function compileIn(dialect: string, schema: JsonObject, text: string): PeerSchema {
  const Dialect = DIALECTS.get(dialect);
  if (!Dialect) return {};
  const { $schema: _declared, $async: _async, ...bare } = schema;
  const meta = metaValidators.get(Dialect) ?? new Dialect(OPTIONS);
  metaValidators.set(Dialect, meta);
  try {
    if (!meta.validateSchema(bare)) return { flaw: meta.errors?.map(describeMiss)[0] };
    // Each schema gets its own instance, so that one's `$id` never meets another's.
    const validate = new Dialect({ ...OPTIONS, meta: false }).compile(bare);
    return { misses: guarded(validate, /"(pattern|patternProperties|\$\w*[rR]ef)"/.test(text)) };
  } catch (error) {
    const dangling = error instanceof MissingRefError && error.missingRef.startsWith("#");
    return dangling ? { flaw: clip(`$ref ${error.missingRef} leads nowhere`) } : {};
  }
}

function compile(schema: JsonObject, hasDefault: boolean, text: string): PeerSchema {
  if (typeof schema.$schema === "string") {
    return compileIn(schema.$schema.replace(/^https?:\/\/|#$/g, ""), schema, text);
  }
  const current = compileIn("json-schema.org/draft/2020-12/schema", schema, text);
  if (hasDefault || !current.flaw) return current;
  const older = compileIn("json-schema.org/draft-07/schema", schema, text);
  return older.flaw ? current : older;
}

/** Reads a schema in its declared dialect, or in the revision's default. Nothing is fetched. */
export function peerSchema(schema: unknown, revision: Revision): PeerSchema {
  if (!isObject(schema)) return {};
  // Before 2025-11-25 the spec named no default dialect, so any common one will do.
  const hasDefault = revision >= "2025-11-25";
  const known = byIdentity.get(schema) ?? new Map<boolean, PeerSchema>();
  byIdentity.set(schema, known);
  let read = known.get(hasDefault);
  if (!read) {
    const text = stringify(schema);
    if (text.length > LARGEST_SCHEMA) return {};
    if (cache.size >= MOST_CACHED) cache.clear();
    read = cache.get(hasDefault + text) ?? compile(schema, hasDefault, text);
    cache.set(hasDefault + text, read);
    known.set(hasDefault, read);
  }
  return read;
}
