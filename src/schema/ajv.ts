// The default validator, which compiles schemas in normal form with ajv. This file, and ajv with
// it, is loaded only after the first list has been answered or when the first value is checked.
import { Ajv2020, type ErrorObject, type ValidateFunction } from "ajv/dist/2020.js";
import { valueBytes } from "../util/budget.js";
import { holdsLarge, isLargeNumber, isObject } from "../util/json/values.js";
import { printableLine, quote, suggest } from "../util/text.js";
import { withinTimeLimit } from "../util/time-limit.js";
import { trackEvaluated } from "./ajv-evaluated.js";
import { originalObjects, REPLACED_KEYWORDS } from "./ajv-keywords.js";
import type { SchemaCheck, SchemaUse } from "./check.js";
import { applyDefaults, compileDefaults, type SubschemaCompiler } from "./defaults.js";
import type { NormalSchema, Subschema } from "./normalize.js";
import type { Pattern } from "./pattern.js";
import { withNumbers } from "./values.js";

const PROBLEMS_SHOWN = 5;
const CHOICES_SHOWN = 30;
/** Listing every problem costs memory, so for a larger value only the first is reported. */
const FULL_REPORT_BYTES = 65_536;
/** A few references can expand to billions of subschemas. Above this, a check has a time limit. */
const MAX_UNTIMED_SUBSCHEMAS = 2000;

type Patterns = ReadonlyMap<string, Pattern>;

/** Makes a new ajv instance for one schema, so that its memory is freed with the check. */
function compilerFor(normal: NormalSchema, patterns: Patterns, allErrors: boolean) {
  // ajv tells patterns apart by their text.
  const regExp = (source: string): Pattern & object =>
    Object.assign({ toString: () => source }, patterns.get(source));
  const ajv = new Ajv2020({
    strict: false,
    meta: false,
    validateSchema: false,
    validateFormats: false,
    ownProperties: true,
    inlineRefs: false,
    logger: false,
    verbose: true,
    code: { optimize: false, regExp: Object.assign(regExp, { code: "" }) },
    allErrors,
  });
  trackEvaluated(ajv, normal.hasUnevaluated);
  ajv.removeKeyword("format");
  for (const definition of REPLACED_KEYWORDS)
    ajv.removeKeyword(definition.keyword as string).addKeyword(definition);
  for (const [name, schema] of normal.named) ajv.addSchema(schema, name);
  return (schema: Subschema): ValidateFunction => {
    try {
      return ajv.compile(schema);
    } catch (cause) {
      if (!(cause instanceof EvalError)) throw cause;
      throw new Error("This runtime forbids the code that ajv generates. Pass a validator.", {
        cause,
      });
    }
  };
}

function passes(validate: ValidateFunction, value: unknown): boolean {
  if (!holdsLarge(value)) return validate(value);
  // The keywords find a bigint through its parent, so the root value is given a parent too.
  const parentData = withNumbers([value], originalObjects) as unknown[];
  const [data] = parentData;
  const place = { instancePath: "", rootData: parentData, dynamicAnchors: {} };
  return validate(data, { ...place, parentData, parentDataProperty: 0 });
}

function formatChoices(choices: unknown[]): string {
  const more = choices.length > CHOICES_SHOWN ? ", …" : "";
  return choices.slice(0, CHOICES_SHOWN).map(quote).join(", ") + more;
}

function describeError({
  instancePath,
  keyword,
  params,
  message,
  schema,
  data,
  parentSchema,
}: ErrorObject): string {
  const steps = instancePath
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  const field = (...more: string[]): string => quote([...steps, ...more].join("."));
  const subject = steps.length > 0 ? field() : "The value";
  // A number this large may be a rounded bigint, so its digits are not quoted.
  const given = `, not ${isLargeNumber(data) ? "this large number" : quote(data)}`;
  switch (keyword) {
    case "required":
      return `${field(params.missingProperty)} is required.`;
    case "additionalProperties":
    case "unevaluatedProperties": {
      const name: string = params.additionalProperty ?? params.unevaluatedProperty;
      const known = Object.keys(isObject(parentSchema?.properties) ? parentSchema.properties : {});
      const allowed = known.length > 0 ? ` Allowed: ${formatChoices(known)}.` : "";
      return `${field(name)} is not a known field.${allowed}${suggest(name, known)}`;
    }
    case "enum": {
      const choices = schema as unknown[];
      if (choices.length === 0) return `${subject} is not allowed.`;
      return `${subject} must be one of ${formatChoices(choices)}${given}.${suggest(data, choices)}`;
    }
    case "const":
      return `${subject} must be ${quote(schema)}${given}.`;
    case "type":
      return `${subject} must be of type ${[params.type].flat().join(" or ")}${given}.`;
    default:
      return `${subject} ${printableLine(message ?? "is not valid")}.`;
  }
}

function describeErrors(errors: ErrorObject[]): string {
  // An error of `if` only repeats the errors that its `then` or `else` gave for the fields.
  const informative = errors.filter(({ keyword }) => keyword !== "if").slice(0, 4 * PROBLEMS_SHOWN);
  const problems = [...new Set((informative.length > 0 ? informative : errors).map(describeError))];
  const more = problems.length > PROBLEMS_SHOWN ? " There are more problems." : "";
  return problems.slice(0, PROBLEMS_SHOWN).join(" ") + more;
}

/**
 * In Python and Rust, `\w` and `\d` also match beyond ASCII. So if a peer's pattern with these does
 * not match non-ASCII text, the text may still be valid, and the test throws.
 */
function throwingOnNonAsciiMiss(source: string, pattern: Pattern): Pattern {
  if (!/\\[wdb]/.test(source)) return pattern;
  const test = (text: string): boolean => {
    if (pattern.test(text)) return true;
    if (!/[^\0-\x7f]/.test(text)) return false;
    throw new Error(
      `the pattern ${quote(source)} may be meant for letters and digits beyond ASCII`,
    );
  };
  return { ...pattern, test };
}

async function compilePatterns(sources: ReadonlySet<string>, use: SchemaUse): Promise<Patterns> {
  if (sources.size === 0) return new Map();
  const { compilePattern } = await import("./pattern.js");
  const compile = (source: string): Pattern =>
    use === "peer"
      ? throwingOnNonAsciiMiss(source, compilePattern(source))
      : compilePattern(source);
  return new Map([...sources].map((source) => [source, compile(source)]));
}

/** Compiles a schema into a check, which throws a `CheckLimitError` if it reaches a limit. */
export async function compileWithAjv(normal: NormalSchema, use: SchemaUse): Promise<SchemaCheck> {
  const patterns = await compilePatterns(normal.patterns, use);
  const build = compilerFor(normal, patterns, false);
  const compiler: SubschemaCompiler = {
    pattern: (source) => patterns.get(source) as Pattern,
    test: (schema) => passes.bind(undefined, build(schema)),
  };
  const untilFirstError = build(normal.root);
  const fill = use === "input" ? compileDefaults(normal, compiler) : undefined;
  const mayBeSlow =
    normal.size > MAX_UNTIMED_SUBSCHEMAS || [...patterns.values()].some((one) => one.backtracks);
  const runLimited = (value: unknown, test: (value: unknown) => boolean): boolean =>
    mayBeSlow ? withinTimeLimit(valueBytes(value), () => test(value)) : test(value);
  const passesSchema = (value: unknown): boolean => passes(untilFirstError, value);
  const isValid = (value: unknown): boolean =>
    fill ? applyDefaults(value, fill, passesSchema) : passesSchema(value);
  let withAllErrors: ValidateFunction | undefined;
  return (value) => {
    if (runLimited(value, isValid)) return undefined;
    if (normal.size > MAX_UNTIMED_SUBSCHEMAS || valueBytes(value) > FULL_REPORT_BYTES)
      return describeErrors(untilFirstError.errors ?? []);
    const validate = (withAllErrors ??= compilerFor(normal, patterns, true)(normal.root));
    runLimited(value, (one) => passes(validate, one));
    return describeErrors(validate.errors ?? []);
  };
}
