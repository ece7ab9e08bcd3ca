// Walks a value beside its schema, to learn what the schema says of each place in it.
import { isRounded } from "../util/json/stringify.js";
import { fieldName, type JsonObject } from "../util/json/values.js";
import { printableLine } from "../util/text.js";
import { withBranches, type NormalSchema, type Subschema } from "./normalize.js";

/** Everything that may describe a member of an object or an array. It may be more than applies. */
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

/** Sees a value, with what describes it. What it returns, if anything, takes the value's place. */
export type ValueVisitor = (
  value: unknown,
  schemas: Subschema[],
  path: (string | number)[],
) => unknown;

/** Visits each place in a value that the schema describes, and gives the value back. */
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

/** Whether it is that, or a number that was rounded before it came. */
export const isInexact = (value: unknown): boolean => isBigint(value) || isRounded(value);

/**
 * A field of type integer or number is a `number` to its handler, unless its format is int64 or
 * uint64. So a bigint there becomes a number if that prints the same digits, as a large measurement
 * does, and is otherwise a problem: rounded, an id would be another one.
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
 * Validators know no bigint. This gives a copy of a value with the nearest numbers in their place,
 * and notes in `originals` what each object or array in it was copied from.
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

/** Puts the bigints of an original back into its copy, which a validator may have given defaults. */
export function withBigints(copy: unknown, original: unknown): unknown {
  if (typeof original === "bigint") return original;
  if (typeof original !== "object" || original === null) return copy;
  const members = copy as JsonObject;
  for (const [key, one] of Object.entries(original)) members[key] = withBigints(members[key], one);
  return copy;
}
