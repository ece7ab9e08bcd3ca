// The default validator. This file, and ajv with it, is loaded when the first value is checked.
import { Ajv, type ErrorObject, type ValidateFunction } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import { isObject } from "../jsonrpc/json.js";
import { canonical } from "../jsonrpc/stringify.js";
import type { JsonSchema } from "../protocol/model.js";
import { plainLine, quote, suggest } from "../protocol/text.js";
import { dialectOf, patternOf } from "./schema-vetting.js";
import type { Check } from "./schemas.js";

const PROBLEMS_SHOWN = 5;
const CHOICES_SHOWN = 30;
/** Listing every problem costs memory for each, so larger values get only their first. */
const FULL_REPORT_CHARS = 16_384;

function build(schema: JsonSchema, useDefaults: boolean, allErrors: boolean): ValidateFunction {
  // An instance for each schema: one `$id` never meets another, and a dropped check is freed.
  const ajv = new (dialectOf(schema) === "draft-07" ? Ajv : Ajv2020)({
    strict: false,
    meta: false,
    validateSchema: false,
    validateFormats: false,
    ownProperties: true,
    inlineRefs: false,
    logger: false,
    verbose: allErrors,
    code: {
      optimize: false,
      regExp: Object.assign((source: string) => patternOf(source), { code: "" }),
    },
    useDefaults,
    allErrors,
  });
  // ajv compares every pair of items, which takes quadratic time.
  ajv.removeKeyword("uniqueItems").addKeyword({
    keyword: "uniqueItems",
    type: "array",
    errors: false,
    error: { message: "must not have duplicate items" },
    validate: (unique: boolean, items: unknown[]) =>
      !unique || new Set(items.map(canonical)).size === items.length,
  });
  try {
    return ajv.compile(schema);
  } catch (cause) {
    if (!(cause instanceof EvalError)) throw cause;
    throw new Error("This runtime forbids the code that ajv generates. Pass a validator.", {
      cause,
    });
  }
}

function listed(choices: unknown[]): string {
  const more = choices.length > CHOICES_SHOWN ? ", …" : "";
  return choices.slice(0, CHOICES_SHOWN).map(quote).join(", ") + more;
}

function describe({
  instancePath,
  keyword,
  params,
  message,
  data,
  parentSchema,
}: ErrorObject): string {
  const steps = instancePath
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  const field = (...more: string[]): string => quote([...steps, ...more].join("."));
  const subject = steps.length > 0 ? field() : "The value";
  const given = data === undefined ? "" : `, not ${quote(data)}`;
  switch (keyword) {
    case "required":
      return `${field(params.missingProperty)} is required.`;
    case "additionalProperties":
    case "unevaluatedProperties": {
      const name: string = params.additionalProperty ?? params.unevaluatedProperty;
      const known = Object.keys(isObject(parentSchema?.properties) ? parentSchema.properties : {});
      const allowed = known.length > 0 ? ` Allowed: ${listed(known)}.` : "";
      return `${field(name)} is not a known field.${allowed}${suggest(name, known)}`;
    }
    case "enum":
      return `${subject} must be one of ${listed(params.allowedValues)}${given}.${suggest(data, params.allowedValues)}`;
    case "const":
      return `${subject} must be ${quote(params.allowedValue)}${given}.`;
    case "type":
      return `${subject} must be of type ${[params.type].flat().join(" or ")}${given}.`;
    default:
      return `${subject} ${plainLine(message ?? "is not valid")}.`;
  }
}

/** Compiles a schema into a check. */
export function compile(schema: JsonSchema, { fillDefaults }: { fillDefaults: boolean }): Check {
  const quick = build(schema, fillDefaults, false);
  let thorough: ValidateFunction | undefined;
  return (value) => {
    if (quick(value)) return undefined;
    let errors = quick.errors;
    if ((JSON.stringify(value) ?? "").length <= FULL_REPORT_CHARS) {
      thorough ??= build(schema, fillDefaults, true);
      if (!thorough(value)) errors = thorough.errors;
    }
    const problems = [...new Set(errors?.slice(0, 4 * PROBLEMS_SHOWN).map(describe))];
    const more = problems.length > PROBLEMS_SHOWN ? " There are more problems." : "";
    return problems.slice(0, PROBLEMS_SHOWN).join(" ") + more;
  };
}
