// Turns schemas into parsers. A schema is copied and normalized at once, so that a mistake in it is
// found when it is registered. It is compiled when a value needs checking, or ahead of that in the
// time between a client's list and its first call.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic#json-schema-usage
import { limitText, type Limits } from "../protocol/limits.js";
import type { JsonSchema } from "../protocol/types.js";
import { andThen, isPromise, unref, type MaybePromise } from "../util/async.js";
import { BoundedMap } from "../util/bounded-map.js";
import { parseJson } from "../util/json/parse.js";
import { isPlainData, stringifyJson } from "../util/json/stringify.js";
import { exceedsBytes, holdsLarge, isObject, pathTo } from "../util/json/values.js";
import { CheckLimitError } from "../util/time-limit.js";
import type { SchemaCheck, SchemaUse } from "./check.js";
import type { StandardSchema } from "./infer.js";
import { nativePattern } from "./keywords.js";
import { normalize, type NormalSchema } from "./normalize.js";
import {
  isLibrarySchema,
  libraryCheck,
  libraryToJsonSchema,
  removeFlaggedPatterns,
  type ParseResult,
} from "./standard-schema.js";
import { convertLargeIntegers, isBigint, withBigints, withNumbers } from "./values.js";

/**
 * A function that turns a JSON Schema into a check. The default uses ajv; pass another on a runtime
 * that forbids code generation. With `fillDefaults`, the check should write missing defaults into
 * the value.
 */
export type Validator = (
  schema: JsonSchema,
  options: { fillDefaults: boolean },
) => MaybePromise<SchemaCheck>;

/**
 * A schema in its original and normal forms, with the function that validates values against it.
 */
export interface SchemaParser {
  json: JsonSchema;
  normal: NormalSchema;
  parse(value: unknown): MaybePromise<ParseResult>;
}

const CACHED_CHARS = 4 * 1024 * 1024;
/** Compiled code is larger than a short schema's text. This weight keeps at most 500 checks. */
const MIN_ENTRY_CHARS = CACHED_CHARS / 500;
/** Only so many schemas are compiled ahead, and only short ones, since few of them will be used. */
const AHEAD = { schemas: 200, chars: 16_384, perTurn: 5 };

function rejectLibrarySchema(value: unknown): unknown {
  if (!isLibrarySchema(value)) return value;
  throw new Error("a library's schema stands inside it. Give a whole schema: z.object({ … })");
}

/**
 * Runs a user's validator, which does not support bigints and may write defaults into the value.
 */
function runCustomCheck(check: SchemaCheck, value: unknown): ParseResult {
  const readable = pathTo(value, isBigint) ? withNumbers(value, new WeakMap()) : value;
  const problem = check(readable);
  if (problem !== undefined) return { problem };
  return { value: readable === value ? value : withBigints(readable, value) };
}

/** Makes parsers from schemas. Nothing is loaded or compiled at that time. */
export class SchemaCompiler {
  readonly #cache = new BoundedMap<string, MaybePromise<SchemaCheck>>(CACHED_CHARS);
  /** Each of these compiles a schema that has not been needed yet. */
  readonly #ahead: (() => MaybePromise<SchemaCheck>)[] = [];

  constructor(
    private readonly limits: Limits,
    private readonly validator?: Validator,
  ) {}

  /** Makes the parser of a schema. It throws at once if the schema cannot be used. */
  parser(schema: JsonSchema | StandardSchema, use: SchemaUse): SchemaParser {
    if (use !== "peer" && isLibrarySchema(schema)) return this.#libraryParser(schema, use);
    if (!isObject(schema)) throw new Error("it must be an object");
    const { text, json, normal } = this.#read(schema, use);
    if (use !== "peer") normal.patterns.forEach(nativePattern);
    const isWorthAhead = use !== "peer" && !this.validator && text.length <= AHEAD.chars;
    if (isWorthAhead && this.#ahead.length < AHEAD.schemas)
      this.#ahead.push(() => this.#compile(text, normal, use));
    let ready: SchemaCheck | undefined;
    const run = (check: SchemaCheck, value: unknown): ParseResult => {
      ready = check;
      if (this.validator) return runCustomCheck(check, value);
      const problem = check(value);
      return problem === undefined ? { value } : { problem };
    };
    return parserOf(json, normal, use, (value) =>
      ready
        ? run(ready, value)
        : andThen(this.#compile(text, normal, use), (one) => run(one, value)),
    );
  }

  /**
   * Compiles schemas soon, so that the first call does not wait for ajv. Requests that come
   * meanwhile are served between the turns.
   */
  compileAhead(waiting = this.#ahead.splice(0)): void {
    if (waiting.length === 0) return;
    const turn = async (): Promise<void> => {
      // What fails here fails again for the first call, which reports it.
      await Promise.allSettled(waiting.splice(0, AHEAD.perTurn).map((compile) => compile()));
      this.compileAhead(waiting);
    };
    unref(setTimeout(() => void turn(), 1));
  }

  #libraryParser(schema: StandardSchema, use: "input" | "output"): SchemaParser {
    const converted = libraryToJsonSchema(schema, use);
    const { json, normal } = this.#read(converted.json, use);
    removeFlaggedPatterns(json, converted.flagged);
    return parserOf(json, normal, use, libraryCheck(schema, use, normal, converted.flagged));
  }

  /**
   * Copies and normalizes a schema. With a copy, the listed schema is always the one that is
   * checked.
   */
  #read(
    schema: JsonSchema,
    use: SchemaUse,
  ): Pick<SchemaParser, "json" | "normal"> & { text: string } {
    const text = stringifyJson(schema, isPlainData(schema) ? {} : { replace: rejectLibrarySchema });
    if (exceedsBytes(text, this.limits.schemaBytes)) {
      throw new Error(`it is larger than ${limitText(this.limits, "schemaBytes")}`);
    }
    const json = parseJson(text) as JsonSchema;
    return { text, json, normal: normalize(json, use === "peer" ? "peer" : "us") };
  }

  /** Compiles a schema. Equal schemas share one check, however often they are listed. */
  #compile(text: string, normal: NormalSchema, use: SchemaUse): MaybePromise<SchemaCheck> {
    const key = use + text;
    const cached = this.#cache.get(key);
    if (cached) return cached;
    const options = { fillDefaults: use === "input" };
    const check = this.validator
      ? this.validator(JSON.parse(text) as JsonSchema, options)
      : import("./ajv.js").then((ajv) => ajv.compileWithAjv(normal, use));
    const weight = Math.max(key.length, MIN_ENTRY_CHARS);
    this.#cache.set(key, check, weight);
    if (isPromise(check)) {
      check.then(
        (ready) => this.#cache.has(key) && this.#cache.set(key, ready, weight),
        () => {},
      );
    }
    return check;
  }
}

function parserOf(
  json: JsonSchema,
  normal: NormalSchema,
  use: SchemaUse,
  check: SchemaParser["parse"],
): SchemaParser {
  const limitToProblem = (error: unknown): ParseResult => {
    if (!(error instanceof CheckLimitError)) throw error;
    return { problem: `The value was not found to fit its schema: ${error.message}.` };
  };
  const parse: SchemaParser["parse"] = (given) => {
    if (use === "peer") return check(given);
    const converted = holdsLarge(given) ? convertLargeIntegers(normal, given) : undefined;
    if (converted?.problem !== undefined && use === "input") return { problem: converted.problem };
    try {
      const parsed = check(converted ? converted.value : given);
      return isPromise(parsed) ? parsed.then(undefined, limitToProblem) : parsed;
    } catch (error) {
      return limitToProblem(error);
    }
  };
  return { json, normal, parse };
}
