// Fills in the defaults of a schema, including those behind a reference and those in the branch of
// a union that the value matches. A default that does not fit its own schema, such as null for a
// string, is left out, so that a handler is never given what its schema forbids.
import { valueBytes } from "../util/budget.js";
import { isObject, type JsonObject } from "../util/json/values.js";
import { CheckLimitError } from "../util/time-limit.js";
import type { NormalSchema, Subschema } from "./normalize.js";
import type { Pattern } from "./pattern.js";

/** A function that writes the missing defaults into a value. */
export type FillDefaults = (value: unknown, write: WriteDefault) => void;

type WriteDefault = (holder: JsonObject, name: string, value: unknown) => void;

/**
 * Defaults are limited, because a short list of empty objects grows large once each has its own.
 */
const MAX_DEFAULT_BYTES = 64 * 1024 * 1024;
const MEMBER_BYTES = 48;
/**
 * Trying one default by itself costs a validation of the whole value, so only this many are tried.
 */
const MAX_DEFAULTS_TRIED = 32;

const assign: WriteDefault = (holder, name, value) => void (holder[name] = value);

/**
 * Fills in a value's defaults, and returns whether it is then valid. A value that was valid as
 * given stays valid: a default that would break a rule between its fields is left out.
 */
export function applyDefaults(
  value: unknown,
  fill: FillDefaults,
  isValid: (value: unknown) => boolean,
): boolean {
  const written: Parameters<WriteDefault>[] = [];
  let bytes = 0;
  fill(value, (holder, name, fallback) => {
    if ((bytes += MEMBER_BYTES + valueBytes(fallback)) > MAX_DEFAULT_BYTES)
      throw new CheckLimitError("its defaults would take more than 64 MiB");
    holder[name] = typeof fallback === "object" ? structuredClone(fallback) : fallback;
    written.push([holder, name, holder[name]]);
  });
  if (isValid(value)) return true;
  for (const [holder, name] of written) delete holder[name];
  if (written.length > 0 && isValid(value)) {
    for (const [holder, name, fallback] of written.slice(0, MAX_DEFAULTS_TRIED)) {
      holder[name] = fallback;
      if (!isValid(value)) delete holder[name];
    }
    return true;
  }
  // The errors must describe the value with its defaults, so that none is reported as missing.
  for (const one of written) assign(...one);
  return written.length > 0 && isValid(value);
}

/** The parts of a validator that are needed to fill in defaults. */
export interface SubschemaCompiler {
  test(schema: Subschema): (value: unknown) => boolean;
  pattern(source: string): Pattern;
}

function combineFills(fills: (FillDefaults | false | undefined)[]): FillDefaults | undefined {
  const needed = fills.filter((fill) => typeof fill === "function");
  if (needed.length <= 1) return needed[0];
  return (value, write) => needed.forEach((fill) => fill(value, write));
}

/** Returns the function that fills in a schema's defaults, or undefined if it has none. */
export function compileDefaults(
  normal: NormalSchema,
  compiler: SubschemaCompiler,
): FillDefaults | undefined {
  const named = new Map<string, FillDefaults | undefined>();

  function defaultOf(schema: Subschema | undefined): unknown {
    if (!schema || schema.default !== undefined) return schema?.default;
    const inner = [normal.named.get(schema.$ref ?? ""), ...(schema.allOf ?? [])];
    // In normal form, a nullable schema is under `else`.
    if (schema.if?.type === "null") inner.push(schema.else);
    return inner.map(defaultOf).find((value) => value !== undefined);
  }

  function forReference(name: string): FillDefaults | undefined {
    if (!named.has(name)) {
      // A recursive reference gets this placeholder, which calls the real function once it exists.
      named.set(name, (value, write) => named.get(name)?.(value, write));
      named.set(name, forSchema(normal.named.get(name)));
    }
    return named.get(name);
  }

  function forProperty([name, schema]: [string, Subschema]): FillDefaults | undefined {
    const inner = forSchema(schema);
    const fallback = defaultOf(schema);
    if (fallback === undefined && !inner) return undefined;
    const isValid = fallback === undefined ? undefined : compiler.test(schema);
    let known: { value: unknown } | undefined;
    return (holder, write) => {
      if (!isObject(holder)) return;
      if (Object.hasOwn(holder, name)) return inner?.(holder[name], write);
      if (!isValid || name === "__proto__") return;
      if (!known) {
        // While a default gets its own defaults it counts as absent, so that recursion ends.
        known = { value: undefined };
        const value = structuredClone(fallback);
        inner?.(value, assign);
        if (isValid(value)) known.value = value;
      }
      if (known.value !== undefined) write(holder, name, known.value);
    };
  }

  function forOtherProperties(schema: Subschema): FillDefaults | undefined {
    const { properties = {}, patternProperties = {}, additionalProperties } = schema;
    const rest = forSchema(additionalProperties);
    const patterns = Object.entries(patternProperties).map(([source, one]) => ({
      pattern: compiler.pattern(source),
      fill: forSchema(one),
    }));
    if (!rest && !patterns.some(({ fill }) => fill)) return undefined;
    return (holder, write) => {
      for (const [name, value] of Object.entries(isObject(holder) ? holder : {})) {
        const matching = patterns.filter(({ pattern }) => pattern.test(name));
        for (const { fill } of matching) fill?.(value, write);
        if (matching.length === 0 && !Object.hasOwn(properties, name)) rest?.(value, write);
      }
    };
  }

  function forItems({ prefixItems = [], items }: Subschema): FillDefaults | undefined {
    const [first, rest] = [prefixItems.map(forSchema), forSchema(items)];
    if (!rest && !first.some(Boolean)) return undefined;
    return (list, write) =>
      Array.isArray(list) &&
      list.forEach((item, at) => (at < first.length ? first[at] : rest)?.(item, write));
  }

  /** Fills in the defaults of the first schema whose condition the value meets. */
  function forFirst(
    choices: [condition: Subschema, schema?: Subschema][],
  ): FillDefaults | undefined {
    const fills = choices.map(([, schema]) => forSchema(schema));
    if (!fills.some(Boolean)) return undefined;
    const tests = choices.map(([condition]) => compiler.test(condition));
    return (value, write) =>
      typeof value === "object" && fills[tests.findIndex((meets) => meets(value))]?.(value, write);
  }

  function forSchema(schema: Subschema | false | undefined): FillDefaults | undefined {
    if (!schema) return undefined;
    const { $ref, allOf = [], anyOf = [], oneOf = [], properties, dependentSchemas } = schema;
    return combineFills([
      ...Object.entries(properties ?? {}).map(forProperty),
      forOtherProperties(schema),
      forItems(schema),
      $ref !== undefined && forReference($ref),
      ...allOf.map(forSchema),
      ...[anyOf, oneOf].map((union) => forFirst(union.map((one) => [one, one]))),
      schema.if &&
        forFirst([
          [schema.if, schema.then],
          [{}, schema.else],
        ]),
      ...Object.entries(dependentSchemas ?? {}).map(([name, one]) =>
        forFirst([[{ required: [name] }, one]]),
      ),
    ]);
  }

  return normal.hasDefaults ? forSchema(normal.root) : undefined;
}
