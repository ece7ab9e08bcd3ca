// Walks a value together with its schema, and uses that to handle integers past 2^53.
import { isRounded } from "../util/json/stringify.js";
import { fieldName, type JsonObject } from "../util/json/values.js";
import { printableLine } from "../util/text.js";
import { withBranches, type NormalSchema, type Subschema } from "./normalize.js";

/** Returns the subschemas that may describe a member of an object or array. Not all need apply. */
export function schemasForMember(
  normal: NormalSchema,
  holder: readonly Subschema[],
  key: string | number,
): Subschema[] {
  const candidates = holder.flatMap((schema): (Subschema | false | undefined)[] => {
    const { properties = {}, patternProperties = {}, prefixItems } = schema;
    if (typeof key === "number")
      return [prefixItems?.[key] ?? schema.items ?? schema.unevaluatedItems, schema.contains];
    if (Object.hasOwn(properties, key)) return [properties[key]];
    const rest = schema.additionalProperties ?? schema.unevaluatedProperties;
    return [...Object.values(patternProperties), rest];
  });
  return withBranches(
    candidates.filter((one) => typeof one === "object"),
    normal,
  );
}

/** A function that gets a value and its subschemas. If it returns a value, that replaces it. */
export type ValueVisitor = (
  value: unknown,
  schemas: Subschema[],
  path: (string | number)[],
) => unknown;

/** Visits each part of a value that the schema describes, and returns the value. */
export function visitValues(normal: NormalSchema, root: unknown, visit: ValueVisitor): unknown {
  const path: (string | number)[] = [];
  const enter = (value: unknown, schemas: Subschema[]): unknown => {
    const replacement = visit(value, schemas, path);
    if (typeof value !== "object" || value === null) return replacement ?? value;
    const members = value as JsonObject;
    for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
      const inner = schemasForMember(normal, schemas, key);
      path.push(key);
      if (inner.length > 0) members[key] = enter(members[key], inner);
      path.pop();
    }
    return value;
  };
  return enter(root, withBranches([normal.root], normal));
}

/** Whether a value is an integer that is too large for a number. */
export const isBigint = (value: unknown): boolean => typeof value === "bigint";

/** Whether a value is a bigint, or a number that was already rounded when it arrived. */
const isInexact = (value: unknown): boolean => isBigint(value) || isRounded(value);

/**
 * Converts the bigints in fields that a handler expects to be numbers: those of type integer or
 * number, unless their format is int64 or uint64. In a field of type number, a bigint becomes a
 * number if that prints the same digits, as a large measurement does. Any other is a problem,
 * because a rounded id would be a different id.
 */
export function convertLargeIntegers(
  normal: NormalSchema,
  given: unknown,
): { value: unknown; problem: string | undefined } {
  let problem: string | undefined;
  const value = visitValues(normal, given, (integer, schemas, path) => {
    if (!isInexact(integer)) return undefined;
    const isInt64 = schemas.some(({ format }) => format === "int64" || format === "uint64");
    if (isInt64 && isBigint(integer)) return undefined;
    const types = schemas.flatMap(({ type }) => type);
    if (types.includes("number") && `${Number(integer)}` === `${integer}`) return Number(integer);
    if (!types.includes("number") && !types.includes("integer")) return undefined;
    const remedy = isInt64
      ? "Write it out in digits, or give it as a bigint."
      : types.includes("string")
        ? "Give it as a string."
        : 'To take it, the schema needs format "int64", or type "string".';
    problem ??= `${printableLine(fieldName(path))} is too large to be held exactly: the limit is ±${Number.MAX_SAFE_INTEGER}. ${remedy}`;
    return undefined;
  });
  return { value, problem };
}

/**
 * Returns a copy of a value with the nearest number in place of each bigint, since validators do
 * not support them. `originals` records the source of each object and array in the copy.
 */
export function withNumbers(value: unknown, originals: WeakMap<object, object>): unknown {
  if (typeof value === "bigint")
    return Math.max(-Number.MAX_VALUE, Math.min(Number(value), Number.MAX_VALUE));
  if (typeof value !== "object" || value === null) return value;
  const copy = Array.isArray(value)
    ? value.map((item) => withNumbers(item, originals))
    : Object.fromEntries(Object.entries(value).map(([k, v]) => [k, withNumbers(v, originals)]));
  originals.set(copy, value);
  return copy;
}

/** Puts an original's bigints back into its copy, to which a validator may have added defaults. */
export function withBigints(copy: unknown, original: unknown): unknown {
  if (typeof original === "bigint") return original;
  if (typeof original !== "object" || original === null) return copy;
  const members = copy as JsonObject;
  for (const [key, one] of Object.entries(original)) members[key] = withBigints(members[key], one);
  return copy;
}
