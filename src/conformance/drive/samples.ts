import { asText, dig, isObject, items, members, objects, type JsonObject } from "../json.js";
import { MADE_UP } from "../made-up.js";

const DEEPEST = 6;
/** No sample has more values than this, nor a longer string or array. */
const LARGEST = 1000;
const FORMATS = new Map<unknown, string>([
  ["date", "2026-01-01"],
  ["date-time", "2026-01-01T00:00:00Z"],
  ["time", "00:00:00Z"],
  ["duration", "PT1S"],
  ["email", `check@${MADE_UP.domain}`],
  ["hostname", MADE_UP.domain],
  ["uri", `https://${MADE_UP.domain}/`],
  ["url", `https://${MADE_UP.domain}/`],
  ["uuid", "00000000-0000-4000-8000-000000000000"],
]);

interface Walk {
  root: unknown;
  /** Whether optional properties are filled in too. */
  whole: boolean;
  left: number;
}

const numberAt = (schema: JsonObject, keyword: string): number | undefined =>
  typeof schema[keyword] === "number" ? schema[keyword] : undefined;

/** A schema with its local reference followed, and its first alternative chosen. */
function flatten(schema: unknown, root: unknown, depth = 0): JsonObject {
  if (!isObject(schema) || depth > DEEPEST) return {};
  const { $ref, allOf, anyOf, oneOf, ...own } = schema;
  const local = typeof $ref === "string" && $ref.startsWith("#");
  const choice = objects(anyOf ?? oneOf).find(({ type }) => type !== "null");
  const parts = [local && dig(root, ...$ref.split("/").slice(1)), items(allOf)[0], choice];
  return Object.assign({}, ...parts.map((part) => flatten(part, root, depth + 1)), own);
}

function typeOf(schema: JsonObject): unknown {
  const named = [schema.type].flat().find((type) => type !== "null") ?? schema.type;
  return named ?? (schema.properties ? "object" : undefined);
}

/** For a parameter that sets how long to work: long enough to be cancelled, short to wait for. */
function briefTime(name: string, { description }: JsonObject): number | undefined {
  const words = `${name.replace(/([a-z])([A-Z])|_/g, "$1 $2")} ${typeof description === "string" ? description : ""}`;
  if (/timeout|limit/i.test(name)) return undefined;
  if (/\b(ms|millis\w*)\b/i.test(words)) return 250;
  return /\b(secs?|seconds?|duration|delay)\b/i.test(words) ? 1 : undefined;
}

function numberFor(schema: JsonObject, wanted: number): number {
  const step = numberAt(schema, "multipleOf");
  const above = numberAt(schema, "exclusiveMinimum") ?? -Infinity;
  const below = numberAt(schema, "exclusiveMaximum") ?? Infinity;
  const low = numberAt(schema, "minimum") ?? above + 1;
  const high = numberAt(schema, "maximum") ?? below - 1;
  if (low > high) return (Math.max(above, low - 1) + Math.min(below, high + 1)) / 2;
  const value = Math.min(Math.max(wanted, low), high);
  return step ? Math.ceil(value / step) * step : value;
}

function build(raw: unknown, name: string, walk: Walk, depth: number): unknown {
  if (depth > DEEPEST || walk.left-- <= 0) return null;
  const schema = flatten(raw, walk.root);
  const type = typeOf(schema);
  const [suggested] = [
    schema.const,
    items(schema.examples)[0],
    schema.default,
    ...items(schema.enum),
  ].filter((value) => value !== undefined && value !== null);
  if (type === "number" || type === "integer") {
    const brief = schema.enum || "const" in schema ? undefined : briefTime(name, schema);
    return brief === undefined && suggested !== undefined
      ? suggested
      : numberFor(schema, brief ?? 3);
  }
  if (suggested !== undefined) return suggested;
  if (type === "boolean") return true;
  if (type === "null") return null;
  if (type === "array") {
    const count = Math.min(
      numberAt(schema, "minItems") || 1,
      numberAt(schema, "maxItems") ?? LARGEST,
    );
    const held = Array.isArray(schema.prefixItems)
      ? schema.prefixItems
      : Array.from({ length: Math.min(count, walk.left) }, () => schema.items);
    return held.flatMap((item) => (walk.left > 0 ? [build(item, "", walk, depth + 1)] : []));
  }
  if (type === "object") {
    const required = new Set(items(schema.required));
    const filled = members(schema.properties).filter(
      ([key, property]) =>
        required.has(key) ||
        (depth === 0 && walk.whole) ||
        (/^(number|integer)$/.test(asText(dig(property, "type"))) &&
          briefTime(key, flatten(property, walk.root))),
    );
    return Object.fromEntries(
      filled.map(([key, held]) => [key, build(held, key, walk, depth + 1)]),
    );
  }
  const shortest = Math.min(numberAt(schema, "minLength") ?? 0, LARGEST);
  const text = FORMATS.get(schema.format) ?? "tenon".padEnd(shortest, "n");
  return text.slice(0, numberAt(schema, "maxLength"));
}

/** Harmless arguments that are likely to fit an object's schema: the required ones, or all. */
export function sampleOf(schema: unknown, whole: boolean): JsonObject {
  const value = build(schema, "", { root: schema, whole, left: LARGEST }, 0);
  return isObject(value) ? value : {};
}

/** Values that break one demand each of a property's schema, by the keyword that makes it. */
function missesOf(schema: JsonObject): [string, unknown][] {
  const type = typeOf(schema);
  const beyond = (keyword: string, make: (limit: number) => unknown): [string, unknown] => {
    const limit = numberAt(schema, keyword);
    const sized = /Length|Items/.test(keyword) && !(Number(limit) > 0 && Number(limit) < LARGEST);
    return [keyword, limit === undefined || sized ? undefined : make(limit)];
  };
  // These are values that no server could mean to convert, as it might "3" to 3.
  const misses: [string, unknown][] = [
    [`type ${asText(type)}`, type && (type === "string" ? { tenon: "check" } : "tenon")],
    ["enum", (schema.enum ?? schema.const) === undefined ? undefined : MADE_UP.name],
    ["integer", type === "integer" ? 1.5 : undefined],
    ["pattern", schema.pattern === undefined ? undefined : "? ?"],
    beyond("minimum", (limit) => limit - 1),
    beyond("maximum", (limit) => limit + 1),
    beyond("exclusiveMinimum", (limit) => limit),
    beyond("minLength", (limit) => "n".repeat(limit - 1)),
    beyond("maxLength", (limit) => "n".repeat(limit + 1)),
    beyond("minItems", () => []),
  ];
  return misses.filter(([, value]) => value !== undefined);
}

function spoil(
  raw: unknown,
  valid: JsonObject,
  root: unknown,
  depth: number,
): Map<string, JsonObject> {
  const schema = flatten(raw, root);
  const spoiled = new Map<string, JsonObject>();
  const add = (way: string, name: string, value: unknown): void => {
    if (!spoiled.has(way)) spoiled.set(way, { ...valid, [name]: value });
  };
  const [required] = items(schema.required);
  if (typeof required === "string") add("required", required, undefined);
  for (const [name, held] of members(schema.properties).slice(0, LARGEST)) {
    const property = flatten(held, root);
    for (const [way, value] of missesOf(property)) add(way, name, value);
    const [item] = missesOf(flatten(property.items, root));
    if (item) add("items", name, [item[1]]);
    const inner = valid[name];
    if (depth > 0 || !isObject(inner)) continue;
    for (const [way, value] of spoil(property, inner, root, 1)) add(`inner ${way}`, name, value);
  }
  return spoiled;
}

/** Variants of valid arguments, each of which is likely to break the schema in another way. */
export function spoiledSamples(schema: unknown, valid: JsonObject): JsonObject[] {
  return [...spoil(schema, valid, schema, 0).values()];
}
