// Supports schemas from a library such as zod. The library validates each value, because only it
// knows the schema's refinements. Peers are shown the library's JSON Schema, which must not state
// rules that the library does not check.
// Spec: https://standardschema.dev
import type { JsonSchema } from "../protocol/types.js";
import { andThen, type MaybePromise } from "../util/async.js";
import { valueBytes } from "../util/budget.js";
import { fieldName, isObject, type JsonObject } from "../util/json/values.js";
import { printableLine, quote, suggest } from "../util/text.js";
import { CheckLimitError, withinTimeLimit } from "../util/time-limit.js";
import type { StandardIssue, StandardSchema } from "./infer.js";
import { nativePattern } from "./keywords.js";
import { withBranches, type NormalSchema, type Subschema } from "./normalize.js";
import { visitSchemas } from "./subschemas.js";
import { schemasForMember, visitValues } from "./values.js";

/** The result of parsing: the validated value, or what is wrong with it. */
export type ParseResult = { value: unknown; problem?: undefined } | { problem: string };

interface ZodCodec {
  safeEncodeAsync?(value: unknown): Promise<{ success: boolean; data?: unknown }>;
}

const ISSUES_SHOWN = 5;
/** Matches a repetition of varying length. A pattern without one cannot backtrack far. */
const REPEATS = /[*+]|,\d*\}/;

/** Whether a value is a library's schema. zod had no standard interface before 3.24. */
export function isLibrarySchema(value: unknown): value is StandardSchema {
  const hasMembers = typeof value === "function" || isObject(value);
  return hasMembers && ("~standard" in value || ("_def" in value && "safeParse" in value));
}

function remedyFor(schema: StandardSchema): string {
  const vendor = schema["~standard"]?.vendor ?? "zod";
  if (vendor === "valibot")
    return 'Write toStandardJsonSchema(schema), from the package "@valibot/to-json-schema"';
  if (vendor !== "zod") return "Convert it to JSON Schema with that library's own tools";
  return "_zod" in schema
    ? 'Write z.toJSONSchema(schema), or import z from "zod" 4.2 or later and not from "zod/mini"'
    : 'Use zod 4.2 or later, or write zodToJsonSchema(schema), from the package "zod-to-json-schema"';
}

/** Finds every regular expression in a zod schema. zod keeps a schema's parts under `_zod.def`. */
function zodPatterns(schema: object): RegExp[] {
  const parts = new Set<unknown>("_zod" in schema ? [schema] : []);
  for (const part of parts) {
    if (typeof part !== "object" || part === null) continue;
    const { def, innerType } = (part as { _zod?: JsonObject })._zod ?? { def: part };
    // Reading a default would call the user's function, so it is skipped.
    for (const key of Object.keys(def ?? {}))
      if (key !== "defaultValue") parts.add((def as JsonObject)[key]);
    parts.add(innerType);
  }
  return [...parts].filter((part) => part instanceof RegExp);
}

/** Whether a pipe or a transformation hides a pattern from the JSON Schema. */
function hasHiddenPattern(schema: StandardSchema, use: string, normal: NormalSchema): boolean {
  const sources = zodPatterns(schema).map(({ source }) => source);
  try {
    const other = use === "input" ? "output" : "input";
    const json = schema["~standard"].jsonSchema[other]({ target: "draft-2020-12" });
    visitSchemas(json, ({ pattern }) => typeof pattern === "string" && sources.push(pattern));
  } catch {
    // The other side of a transformation often has no JSON Schema.
  }
  return sources.some((source) => REPEATS.test(source) && !normal.patterns.has(source));
}

/**
 * Converts a library's schema to JSON Schema. It also returns the patterns that have flags, which
 * JSON Schema cannot express.
 */
export function libraryToJsonSchema(
  schema: StandardSchema,
  use: "input" | "output",
): { json: JsonSchema; flagged: Map<string, RegExp> } {
  const standard = schema["~standard"];
  if (!standard?.jsonSchema)
    throw new Error(`its library cannot give a JSON Schema. ${remedyFor(schema)}`);
  const json = standard.jsonSchema[use]({ target: "draft-2020-12" });
  const withFlags = zodPatterns(schema).filter(({ flags }) => /[imsv]/.test(flags));
  const flagged = new Map(withFlags.map((pattern) => [pattern.source, pattern]));
  return { json: { ...json }, flagged };
}

/**
 * Removes the patterns that had flags. Without its `i`, `/^abc$/i` would make peers refuse "ABC".
 */
export function removeFlaggedPatterns(
  json: JsonSchema,
  flagged: ReadonlyMap<unknown, RegExp>,
): void {
  visitSchemas(json, (schema: JsonObject) => flagged.has(schema.pattern) && delete schema.pattern);
}

/**
 * Makes a check that tries the schema's patterns by themselves, under a time limit. The library
 * runs them on an engine that backtracks, but its own validation also runs the user's code, which
 * must not be stopped halfway.
 */
function slowPatternCheck(
  normal: NormalSchema,
  flagged: ReadonlyMap<string, RegExp>,
): ((value: unknown) => string | undefined) | undefined {
  const sources = [...normal.patterns].filter((source) => REPEATS.test(source));
  if (sources.length === 0) return undefined;
  const patterns = new Map<unknown, RegExp>(
    sources.map((source) => [source, flagged.get(source) ?? nativePattern(source)]),
  );
  return (root) => {
    const trials: { text: string; pattern: RegExp; field: string }[] = [];
    visitValues(normal, root, (value, schemas, path) => {
      const add = (text: string, source: unknown): void => {
        const pattern = patterns.get(source);
        if (pattern) trials.push({ text, pattern, field: fieldName(path) });
      };
      for (const { pattern, propertyNames, patternProperties = {} } of schemas) {
        if (typeof value === "string") add(value, pattern);
        const ofNames = withBranches(propertyNames ? [propertyNames] : [], normal);
        for (const source of [
          ...ofNames.map((one) => one.pattern),
          ...Object.keys(patternProperties),
        ])
          if (isObject(value)) for (const name in value) add(name, source);
      }
    });
    let tried = 0;
    try {
      if (trials.length > 0) {
        withinTimeLimit(valueBytes(root), () => {
          for (const { text, pattern } of trials) {
            text.search(pattern);
            tried++;
          }
        });
      }
      return undefined;
    } catch (error) {
      if (!(error instanceof CheckLimitError)) throw error;
      const { field = "The value", pattern } = trials[tried] ?? {};
      return `${printableLine(field)} was not found to match ${quote(pattern?.source)}: ${error.message}.`;
    }
  };
}

/** Describes one of the library's issues, and suggests the nearest valid value or name. */
function describeIssue(normal: NormalSchema, root: unknown, issue: StandardIssue): string {
  const path = (issue.path ?? []).map((step) => (typeof step === "object" ? step.key : step));
  let schemas: Subschema[] = withBranches([normal.root], normal);
  let value = root;
  for (const step of path) {
    const key = typeof step === "number" ? step : String(step);
    const isRequired = schemas.some(({ required }) => [required].flat().includes(key));
    const holder = Object(value) as JsonObject;
    if (isRequired && isObject(value) && !Object.hasOwn(holder, key))
      return `${printableLine(fieldName(path))} is required.`;
    [value, schemas] = [holder[key], schemasForMember(normal, schemas, key)];
  }
  const names = schemas.flatMap(({ properties = {} }) => Object.keys(properties));
  const isClosed = schemas.some((schema) => schema.additionalProperties === false);
  const unknownField =
    isClosed && isObject(value) && Object.keys(value).find((k) => !names.includes(k));
  const choices = schemas.flatMap((schema) => schema.enum ?? schema.const);
  const hint = unknownField
    ? suggest(unknownField, names)
    : choices.includes(value)
      ? ""
      : suggest(value, choices);
  const subject = path.length > 0 ? `${printableLine(fieldName(path))}: ` : "";
  return subject + printableLine(issue.message, 300).replace(/[^.?!]$/, "$&.") + hint;
}

/** Makes a function that validates values with the library. */
export function libraryCheck(
  schema: StandardSchema,
  use: "input" | "output",
  normal: NormalSchema,
  flagged: ReadonlyMap<string, RegExp>,
): (value: unknown) => MaybePromise<ParseResult> {
  const standard = schema["~standard"];
  const slowPattern = slowPatternCheck(normal, flagged);
  const toProblem = (value: unknown, issues: readonly StandardIssue[]): ParseResult => {
    const problems = issues.slice(0, ISSUES_SHOWN).map((one) => describeIssue(normal, value, one));
    return { problem: problems.join(" ") };
  };
  // A handler may return the decoded side of a codec such as `z.stringbool()`, because that is the
  // type that peers are shown. Such a value is encoded and then validated again.
  const retryEncoded = async (
    value: unknown,
    issues: readonly StandardIssue[],
  ): Promise<ParseResult> => {
    const encoded = await (schema as ZodCodec).safeEncodeAsync?.(value).catch(() => undefined);
    const again = encoded?.success && (await standard.validate(encoded.data));
    return again && !again.issues ? again : toProblem(value, issues);
  };
  // A hidden pattern cannot be tried by itself, so the whole validation then has the time limit.
  let isLimited: boolean | undefined;
  return (value) => {
    const problem = slowPattern?.(value);
    if (problem) return { problem };
    isLimited ??= hasHiddenPattern(schema, use, normal);
    const validate = (): ReturnType<typeof standard.validate> => standard.validate(value);
    return andThen(
      isLimited ? withinTimeLimit(valueBytes(value), validate) : validate(),
      (result) => {
        if (!result.issues) return result;
        return use === "output"
          ? retryEncoded(value, result.issues)
          : toProblem(value, result.issues);
      },
    );
  };
}
