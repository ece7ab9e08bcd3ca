import {
  _,
  Ajv,
  MissingRefError,
  Name,
  type ErrorObject,
  type KeywordCxt,
  type Options,
  type ValidateFunction,
} from "ajv";
import { Ajv2019 } from "ajv/dist/2019.js";
import { Ajv2020 } from "ajv/dist/2020.js";
import { compilePattern } from "../schema/pattern.js";
import { clip, isRecord, writeJson, type JsonRecord } from "../transcript/json.js";
import type { SpecRevision } from "../transcript/revisions.js";
import { BoundedMap } from "../util/bounded-map.js";
import { withinTimeLimit } from "../util/time-limit.js";
import { roundNumbers, withExactKeywords } from "./exact-keywords.js";

/**
 * A peer's JSON Schema, compiled. If both members are absent, the checker cannot read the schema.
 */
export interface PeerSchema {
  /** The reason why the schema is not valid. */
  flaw?: string;
  /**
   * Lists the ways in which a value violates the schema. Returns `undefined` if validation
   * could not finish.
   */
  findErrors?(value: unknown): ErrorObject[] | undefined;
}

/**
 * The pattern engine for ajv. ajv tells patterns apart by their `toString`. It requires `code`, but
 * reads it only to save a validator as source, which is never done here.
 */
const regExp = Object.assign(
  (source: string) => ({ test: compilePattern(source).test, toString: () => source }),
  { code: "compilePattern" },
);
const OPTIONS: Options = {
  strict: false,
  allErrors: true,
  validateFormats: false,
  validateSchema: false,
  logger: false,
  code: { optimize: false, regExp },
};
const DIALECTS = new Map<string, new (options: Options) => Ajv>([
  ["json-schema.org/draft/2020-12/schema", Ajv2020],
  ["json-schema.org/draft/2019-09/schema", Ajv2019],
  ["json-schema.org/draft-07/schema", Ajv],
]);
/** The keywords that apply subschemas to the same value. */
const APPLICATORS =
  "$ref $dynamicRef $recursiveRef allOf anyOf oneOf if dependencies dependentSchemas".split(" ");
const MAX_SCHEMA_LENGTH = 500_000;
/** The cache holds this many characters of schema text. Compiled code is many times as large. */
const MAX_CACHED_LENGTH = 8_000_000;
/** Even the smallest schema counts as this many characters, for the fixed cost of its validator. */
const MIN_CACHED_LENGTH = 4000;

const metaValidators = new Map<unknown, Ajv>();
const cache = new BoundedMap<string, PeerSchema>(MAX_CACHED_LENGTH);
/**
 * Remembers each schema's cache keys: one for revisions with a default dialect, and one for others.
 */
const keys = new WeakMap<JsonRecord, Map<boolean, string>>();

/** Describes one validation error for a report. */
export function describeSchemaViolation({ instancePath, message }: ErrorObject): string {
  return clip(`${instancePath || "the value"} ${message}`);
}

function withTimeLimit(validate: ValidateFunction, risky: boolean): PeerSchema["findErrors"] {
  let stalled = false;
  return (value) => {
    const work = (): ErrorObject[] => {
      const data = roundNumbers(value);
      // A number's exact value is looked up in its parent, so the root is given a parent too.
      const parent = { parentData: [value], parentDataProperty: 0 };
      const place = { ...parent, instancePath: "", rootData: [data], dynamicAnchors: {} };
      return validate(data, place) ? [] : (validate.errors ?? []);
    };
    try {
      if (stalled) return undefined;
      // References and look-ahead patterns can make validation take unbounded time.
      return risky ? withinTimeLimit(writeJson(value).length, work) : work();
    } catch {
      stalled = true;
      return undefined;
    }
  };
}

/** ajv counts the properties in the condition of an `if` as evaluated even when it fails. */
function skipFailedCondition(context: KeywordCxt): void {
  const subschema = context.subschema.bind(context);
  context.subschema = (applied, valid) => {
    const inner = subschema(applied, valid);
    if (applied.keyword !== "if") return inner;
    context.mergeValidEvaluated({ ...inner, items: undefined }, valid);
    return { ...inner, props: undefined };
  };
}

/**
 * ajv declares its record of evaluated properties where it first needs one, which may be a branch
 * that is not taken. `patternProperties` then throws, and `unevaluatedProperties` judges wrongly.
 * This has the record declared before any branch.
 */
function withDeclaredProperties(ajv: Ajv): Ajv {
  for (const keyword of ajv.opts.unevaluated ? APPLICATORS : []) {
    const definition = ajv.getKeyword(keyword);
    if (typeof definition !== "object" || !("code" in definition)) continue;
    const { code } = definition;
    definition.code = (context, type) => {
      const { gen, it } = context;
      if (it.props !== true && !(it.props instanceof Name)) {
        const props = gen.var("props", _`Object.create(null)`);
        for (const name of Object.keys(it.props ?? {})) gen.assign(_`${props}[${name}]`, true);
        it.props = props;
      }
      if (keyword === "if") skipFailedCondition(context);
      code(context, type);
    };
  }
  return ajv;
}

function compileIn(dialect: string, schema: JsonRecord, text: string): PeerSchema {
  const Dialect = DIALECTS.get(dialect);
  if (!Dialect) return {};
  const { $schema: _declared, $async: _async, ...exact } = schema;
  const meta = metaValidators.get(Dialect) ?? new Dialect(OPTIONS);
  metaValidators.set(Dialect, meta);
  try {
    const bare = roundNumbers(exact);
    if (!meta.validateSchema(bare)) {
      // Two different long numbers in an `enum` may round to the same double and look repeated.
      const flaw = meta.errors?.find(({ keyword }) => bare === exact || keyword !== "uniqueItems");
      if (flaw) return { flaw: describeSchemaViolation(flaw) };
    }
    // Each schema gets its own instance, so that the `$id`s of different schemas cannot clash.
    const ajv = withDeclaredProperties(new Dialect({ ...OPTIONS, meta: false }));
    const validate = withExactKeywords(ajv).compile(bare);
    return {
      findErrors: withTimeLimit(validate, /"(pattern|patternProperties|\$\w*[rR]ef)"/.test(text)),
    };
  } catch (error) {
    const dangling = error instanceof MissingRefError && error.missingRef.startsWith("#");
    return dangling ? { flaw: clip(`$ref ${error.missingRef} leads nowhere`) } : {};
  }
}

function compile(schema: JsonRecord, hasDefault: boolean, text: string): PeerSchema {
  if (typeof schema.$schema === "string") {
    return compileIn(schema.$schema.replace(/^https?:\/\/|#$/g, ""), schema, text);
  }
  const current = compileIn("json-schema.org/draft/2020-12/schema", schema, text);
  if (hasDefault || !current.flaw) return current;
  const older = compileIn("json-schema.org/draft-07/schema", schema, text);
  return older.flaw ? current : older;
}

/** Compiles a schema in its declared dialect, or in the revision's default. Nothing is fetched. */
export function peerSchema(schema: unknown, revision: SpecRevision): PeerSchema {
  if (!isRecord(schema)) return {};
  // Before 2025-11-25 the spec named no default dialect, so any common one is accepted.
  const hasDefault = revision >= "2025-11-25";
  const known = keys.get(schema) ?? new Map<boolean, string>();
  const key = known.get(hasDefault) ?? hasDefault + writeJson(schema);
  keys.set(schema, known.set(hasDefault, key));
  if (key.length > MAX_SCHEMA_LENGTH) return {};
  const cached = cache.get(key);
  if (cached) return cached;
  const compiled = compile(schema, hasDefault, key);
  cache.set(key, compiled, Math.max(key.length, MIN_CACHED_LENGTH));
  return compiled;
}
