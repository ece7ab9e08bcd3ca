// The kinds of JSON value. A keyword such as `properties` says nothing of a value's kind, and the
// `type` that does may be in another branch of the schema. So kinds are worked out on their own.

/** `bigint` is not a kind in JSON. It marks that a number may be too large for a double. */
const KINDS = ["object", "array", "string", "number", "bigint", "boolean", "null"] as const;

/** A kind of value. */
export type ValueKind = (typeof KINDS)[number];

/** A set of kinds, always in the same order. */
export type ValueKinds = readonly ValueKind[];

/** The kinds that a schema with no keywords allows. */
export const EVERY_KIND: ValueKinds = KINDS.filter((kind) => kind !== "bigint");

/** Returns the kinds that any of these sets has. */
export function kindsInAny(sets: readonly ValueKinds[]): ValueKinds {
  return KINDS.filter((kind) => sets.some((set) => set.includes(kind)));
}

/** Returns the kinds that all of these sets have. One set is enough to mark a number as large. */
export function kindsInAll(sets: readonly ValueKinds[]): ValueKinds {
  const inAll = (kind: ValueKind): boolean => sets.every((set) => set.includes(kind));
  return KINDS.filter((kind) =>
    kind === "bigint" ? inAll("number") && sets.some((set) => set.includes(kind)) : inAll(kind),
  );
}

/** Returns the kinds that a value belongs to. */
export function kindsOfValue(value: unknown): ValueKinds {
  if (value === null) return ["null"];
  if (Array.isArray(value)) return ["array"];
  return typeof value === "bigint" ? ["number", "bigint"] : [typeof value as ValueKind];
}

/** Returns the kinds that the keyword `type` allows. One that cannot be read rules nothing out. */
export function kindsOfType(type: unknown): ValueKinds {
  const names: unknown[] = [type].flat().map((name) => (name === "integer" ? "number" : name));
  const isReadable = names.length > 0 && names.every((name) => EVERY_KIND.some((k) => k === name));
  return EVERY_KIND.filter((kind) => !isReadable || names.includes(kind));
}
