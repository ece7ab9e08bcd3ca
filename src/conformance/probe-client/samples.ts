// Generates valid and invalid arguments from a JSON Schema. It is a heuristic and may miss, which
// does no harm: the rules validate the arguments that were actually sent.
import {
  dig,
  isRecord,
  items,
  members,
  objects,
  stringOrJson,
  type JsonRecord,
} from "../../transcript/json.js";
import { NONEXISTENT } from "../../transcript/nonexistent.js";

const MAX_DEPTH = 6;
/** A sample has at most this many values, and no longer string or array. */
const MAX_SIZE = 1000;
/** A tool is called with at most this many sets of invalid arguments. */
const MAX_INVALID_SAMPLES = 30;
const FORMATS = new Map<unknown, string>([
  ["date", "2026-01-01"],
  ["date-time", "2026-01-01T00:00:00Z"],
  ["time", "00:00:00Z"],
  ["duration", "PT1S"],
  ["email", `check@${NONEXISTENT.domain}`],
  ["hostname", NONEXISTENT.domain],
  ["uri", `https://${NONEXISTENT.domain}/`],
  ["url", `https://${NONEXISTENT.domain}/`],
  ["uuid", "00000000-0000-4000-8000-000000000000"],
]);

interface SampleState {
  root: unknown;
  /** Whether optional properties are filled in too. */
  includeOptional: boolean;
  left: number;
}

const numberAt = (schema: JsonRecord, keyword: string): number | undefined =>
  typeof schema[keyword] === "number" ? schema[keyword] : undefined;

/** Merges a schema with the target of its local `$ref` and with its first alternative. */
export function flattenSchema(schema: unknown, root: unknown, depth = 0): JsonRecord {
  if (!isRecord(schema) || depth > MAX_DEPTH) return {};
  const { $ref, allOf, anyOf, oneOf, ...own } = schema;
  const local = typeof $ref === "string" && $ref.startsWith("#");
  const choice = objects(anyOf ?? oneOf).find(({ type }) => type !== "null");
  const parts = [local && dig(root, ...$ref.split("/").slice(1)), items(allOf)[0], choice];
  return Object.assign({}, ...parts.map((part) => flattenSchema(part, root, depth + 1)), own);
}

/** Returns the type that a sample of a schema gets. */
export function firstTypeOf(schema: JsonRecord): unknown {
  const named = [schema.type].flat().find((type) => type !== "null") ?? schema.type;
  return named ?? (schema.properties ? "object" : undefined);
}

/**
 * Picks a value for a parameter that looks like a duration. The value is long enough for the call
 * to be cancelled, and short enough to wait for.
 */
function shortDuration(name: string, { description }: JsonRecord): number | undefined {
  const words = `${name.replace(/([a-z])([A-Z])|_/g, "$1 $2")} ${typeof description === "string" ? description : ""}`;
  if (/timeout|limit/i.test(name)) return undefined;
  if (/\b(ms|millis\w*)\b/i.test(words)) return 250;
  return /\b(secs?|seconds?|duration|delay)\b/i.test(words) ? 1 : undefined;
}

/**
 * Returns the allowed integer nearest to zero, if the schema's bounds are too large for a double.
 */
function longIntegerFor(schema: JsonRecord): bigint | undefined {
  const { minimum, exclusiveMinimum, maximum, exclusiveMaximum, multipleOf } = schema;
  const low = typeof exclusiveMinimum === "bigint" ? exclusiveMinimum + 1n : minimum;
  const high = typeof exclusiveMaximum === "bigint" ? exclusiveMaximum - 1n : maximum;
  const step = Number.isInteger(multipleOf) ? BigInt(multipleOf as number) || 1n : 1n;
  if (typeof low === "bigint" && low > 0n) return low + ((step - (low % step)) % step);
  if (typeof high === "bigint" && high < 0n) return high - ((step + (high % step)) % step);
  return undefined;
}

/** Removes the rounding error of arithmetic on doubles, so that 3 × 0.1 gives 0.3. */
function roundDecimal(value: number): number {
  return Number.isInteger(value) ? value : Number(value.toPrecision(15));
}

function numberFor(schema: JsonRecord, wanted: number): number {
  const step = numberAt(schema, "multipleOf");
  const above = numberAt(schema, "exclusiveMinimum") ?? -Infinity;
  const below = numberAt(schema, "exclusiveMaximum") ?? Infinity;
  const low = numberAt(schema, "minimum") ?? above + 1;
  const high = numberAt(schema, "maximum") ?? below - 1;
  if (low > high) return (Math.max(above, low - 1) + Math.min(below, high + 1)) / 2;
  const value = Math.min(Math.max(wanted, low), high);
  return step ? roundDecimal(Math.ceil(roundDecimal(value / step)) * step) : value;
}

function build(raw: unknown, name: string, state: SampleState, depth: number): unknown {
  if (state.left-- <= 0 || depth > MAX_DEPTH) return null;
  const schema = flattenSchema(raw, state.root);
  const type = firstTypeOf(schema);
  const [suggested] = [
    schema.const,
    items(schema.examples)[0],
    schema.default,
    ...items(schema.enum),
  ].filter((value) => value !== undefined && value !== null);
  if (type === "number" || type === "integer") {
    const duration = schema.enum || "const" in schema ? undefined : shortDuration(name, schema);
    return duration === undefined && suggested !== undefined
      ? suggested
      : (longIntegerFor(schema) ?? numberFor(schema, duration ?? 3));
  }
  if (suggested !== undefined) return suggested;
  if (type === "boolean") return true;
  if (type === "null") return null;
  if (type === "array") {
    const count = Math.min(
      numberAt(schema, "minItems") || 1,
      numberAt(schema, "maxItems") ?? MAX_SIZE,
    );
    const subschema = Array.isArray(schema.prefixItems)
      ? schema.prefixItems
      : Array.from({ length: Math.min(count, state.left) }, () => schema.items);
    return subschema.flatMap((item) => (state.left > 0 ? [build(item, "", state, depth + 1)] : []));
  }
  if (type === "object") {
    const required = new Set(items(schema.required));
    const filled = members(schema.properties).filter(
      ([key, property]) =>
        required.has(key) ||
        (depth === 0 && state.includeOptional) ||
        (/^(number|integer)$/.test(stringOrJson(dig(property, "type"))) &&
          shortDuration(key, flattenSchema(property, state.root))),
    );
    return Object.fromEntries(
      filled.map(([key, subschema]) => [key, build(subschema, key, state, depth + 1)]),
    );
  }
  const shortest = Math.min(numberAt(schema, "minLength") ?? 0, MAX_SIZE);
  const text = FORMATS.get(schema.format) ?? "tenon".padEnd(shortest, "n");
  return text.slice(0, numberAt(schema, "maxLength"));
}

/**
 * Generates harmless arguments that are likely to fit an object's schema. It fills in the required
 * properties, or all of them if `includeOptional` is set.
 */
export function sampleOf(schema: unknown, includeOptional: boolean): JsonRecord {
  const value = build(schema, "", { root: schema, includeOptional, left: MAX_SIZE }, 0);
  return isRecord(value) ? value : {};
}

/**
 * Generates values that each violate one keyword of a property's schema, paired with that keyword.
 */
function invalidValues(schema: JsonRecord, root: unknown): [string, unknown][] {
  const type = firstTypeOf(schema);
  const beyond = (keyword: string, make: (limit: number) => unknown): [string, unknown] => {
    const limit = numberAt(schema, keyword);
    const least = keyword.startsWith("min") ? 1 : 0;
    const sized =
      /Length|Items/.test(keyword) && !(Number(limit) >= least && Number(limit) < MAX_SIZE);
    return [keyword, limit === undefined || sized ? undefined : make(limit)];
  };
  const copies = (count: number): unknown[] =>
    Array(count).fill(
      build(schema.items, "", { root, includeOptional: false, left: MAX_SIZE / count }, 1),
    );
  // The wrong types are ones that no server would convert on purpose, as it might "3" to 3.
  const invalid: [string, unknown][] = [
    [`type ${stringOrJson(type)}`, type && (type === "string" ? { tenon: "check" } : "tenon")],
    ["enum", (schema.enum ?? schema.const) === undefined ? undefined : NONEXISTENT.name],
    ["integer", type === "integer" ? 1.5 : undefined],
    ["pattern", schema.pattern === undefined ? undefined : "? ?"],
    beyond("minimum", (limit) => limit - 1),
    beyond("maximum", (limit) => limit + 1),
    beyond("exclusiveMinimum", (limit) => limit),
    beyond("exclusiveMaximum", (limit) => limit),
    beyond("multipleOf", (step) => roundDecimal(numberFor(schema, step) + step / 2)),
    beyond("minLength", (limit) => "n".repeat(limit - 1)),
    beyond("maxLength", (limit) => "n".repeat(limit + 1)),
    beyond("minItems", () => []),
    beyond("maxItems", (limit) => copies(limit + 1)),
    ["uniqueItems", schema.uniqueItems === true ? copies(2) : undefined],
  ];
  return invalid.filter(([, value]) => value !== undefined);
}

/** Generates invalid variants of a valid object, each paired with the keyword that it violates. */
function invalidVariants(
  raw: unknown,
  valid: JsonRecord,
  root: unknown,
  depth: number,
): [string, JsonRecord][] {
  const schema = flattenSchema(raw, root);
  const changed = (name: string, value: unknown): JsonRecord => ({ ...valid, [name]: value });
  const lacking = items(schema.required)
    .slice(0, MAX_INVALID_SAMPLES)
    .map((name): [string, JsonRecord] => ["required", changed(stringOrJson(name), undefined)]);
  const wrong = members(schema.properties)
    .slice(0, MAX_INVALID_SAMPLES)
    .flatMap(([name, subschema]) => {
      const property = flattenSchema(subschema, root);
      const invalid = invalidValues(property, root);
      const [item] = invalidValues(flattenSchema(property.items, root), root);
      if (item) invalid.push(["items", [item[1]]]);
      const inner =
        valid[name] ?? build(subschema, name, { root, includeOptional: false, left: MAX_SIZE }, 1);
      if (depth === 0 && isRecord(inner)) {
        for (const [keyword, value] of invalidVariants(subschema, inner, root, 1))
          invalid.push([`inner ${keyword}`, value]);
      }
      return invalid.map(([keyword, value]): [string, JsonRecord] => [
        keyword,
        changed(name, value),
      ]);
    });
  return [...lacking, ...wrong];
}

/**
 * Generates variants of valid arguments, each of which is likely to violate the schema in one
 * place. Every property is tried, because a server may validate one and forget the next. The list
 * starts with one variant for each keyword, so that its length limit drops only repeats.
 */
export function invalidSamples(schema: unknown, valid: JsonRecord): JsonRecord[] {
  const seen = new Set<string>();
  const all = invalidVariants(schema, valid, schema, 0);
  const firsts = all.filter(([keyword]) => seen.size < seen.add(keyword).size);
  return [...new Set([...firsts, ...all])].slice(0, MAX_INVALID_SAMPLES).map(([, args]) => args);
}
