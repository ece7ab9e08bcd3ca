import { exceedsBytes, isObject } from "../jsonrpc/json.js";
import { stringify } from "../jsonrpc/stringify.js";
import { limitText, type Limits } from "../protocol/limits.js";
import type { JsonSchema } from "../protocol/model.js";
import { after, isPromise, type MaybePromise } from "./async.js";
import type { StandardIssue, StandardSchema } from "./infer.js";
import { vetSchema } from "./schema-vetting.js";

/** Says what is wrong with a value, in words that a model can act on, or nothing if it is valid. */
export type Check = (value: unknown) => string | undefined;

/**
 * Turns a JSON Schema into a check. The default is ajv; pass another where code generation is
 * forbidden. With `fillDefaults`, the check should write missing defaults into the value.
 */
export type Validator = (
  schema: JsonSchema,
  options: { fillDefaults: boolean },
) => MaybePromise<Check>;

/** A checked value, or what is wrong with it. */
export type Parsed = { value: unknown; problem?: undefined } | { problem: string };

/** A schema, ready for use. */
export interface Parser {
  json: JsonSchema;
  parse(value: unknown): MaybePromise<Parsed>;
}

const CACHED_SCHEMAS = 500;
const CACHED_CHARS = 4 * 1024 * 1024;

const ajv: Validator = async (schema, options) =>
  (await import("./ajv.js")).compile(schema, options);

function isStandard(schema: JsonSchema | StandardSchema): schema is StandardSchema {
  return "~standard" in schema;
}

function describeIssues(issues: readonly StandardIssue[]): string {
  const describe = ({ path = [], message }: StandardIssue): string => {
    const field = path.map((step) => String(isObject(step) ? step.key : step)).join(".");
    return field ? `"${field}": ${message}` : message;
  };
  return issues.slice(0, 5).map(describe).join("; ").slice(0, 1000);
}

/** Makes parsers from schemas. Nothing is loaded or compiled until a value needs checking. */
export class Schemas {
  readonly #cache = new Map<string, MaybePromise<Check>>();
  #cachedChars = 0;

  constructor(
    private readonly limits: Limits,
    private readonly validator: Validator = ajv,
  ) {}

  /** Throws at once if the schema cannot be used. An input's defaults are filled in. */
  parser(schema: JsonSchema | StandardSchema, use: "input" | "output"): Parser {
    if (typeof schema !== "function" && !isObject(schema)) throw new Error("it must be an object");
    if (!isStandard(schema)) return this.#jsonParser(schema, use);
    const standard = schema["~standard"];
    if (!standard.jsonSchema) throw new Error("its library cannot give a JSON Schema");
    const plain = this.#jsonParser(standard.jsonSchema[use]({ target: "draft-2020-12" }), use);
    // The library decides, since it alone knows its refinements. Our wording helps a model more.
    const explain = async (value: unknown, issues: readonly StandardIssue[]): Promise<Parsed> => {
      const { problem } = await (async () => plain.parse(value))().catch(() => ({
        problem: undefined,
      }));
      return { problem: problem ?? describeIssues(issues) };
    };
    return {
      json: plain.json,
      parse: (value) =>
        after(standard.validate(value), (result) =>
          result.issues ? explain(value, result.issues) : result,
        ),
    };
  }

  #jsonParser(json: JsonSchema, use: "input" | "output"): Parser {
    const text = stringify(json);
    if (exceedsBytes(text, this.limits.schemaBytes)) {
      throw new Error(`it is larger than ${limitText(this.limits, "schemaBytes")}`);
    }
    vetSchema(json);
    let ready: Check | undefined;
    const run = (check: Check, value: unknown): Parsed => {
      const problem = (ready = check)(value);
      return problem === undefined ? { value } : { problem };
    };
    return {
      json,
      parse: (value) =>
        ready ? run(ready, value) : after(this.#compile(text, use), (check) => run(check, value)),
    };
  }

  /** Equal schemas share one check, however often they are listed. */
  #compile(text: string, use: "input" | "output"): MaybePromise<Check> {
    const key = use + text;
    const cached = this.#cache.get(key);
    if (cached) return cached;
    if (this.#cache.size >= CACHED_SCHEMAS || this.#cachedChars > CACHED_CHARS) {
      this.#cache.clear();
      this.#cachedChars = 0;
    }
    const check = this.validator(JSON.parse(text) as JsonSchema, { fillDefaults: use === "input" });
    this.#cache.set(key, check);
    this.#cachedChars += key.length;
    if (isPromise(check)) {
      check.then(
        (ready) => this.#cache.has(key) && this.#cache.set(key, ready),
        () => {},
      );
    }
    return check;
  }
}
