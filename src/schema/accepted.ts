// Compares the type of a value with the type that it must have once it is JSON. Plain assignability
// would refuse much that works: a `Date` for a string, a readonly array, an interface for a map, or
// a literal that has widened to `string`. So the target type is loosened at just the places where
// the value needs it. The compiler then compares the two, and names the field that is really wrong.

/**
 * `Target`, loosened to admit all of `Value` that may fit it. In the fields that `Verbatim` names,
 * `toJSON` does not count.
 */
export type Accepted<Value, Target, Verbatim = never> = unknown extends Value
  ? unknown
  : [Value] extends [Target]
    ? Target
    : AcceptedMember<Value, Target, Verbatim>;

/** The keys that a type declares one by one, without those of an index signature. */
export type NamedKeys<Type> = Type extends unknown
  ? keyof {
      [Key in keyof Type as string extends Key ? never : number extends Key ? never : Key]: 0;
    }
  : never;

type AcceptedMember<Value, Target, Verbatim> = Value extends Target
  ? Value
  : Value extends { toJSON(): infer Json }
    ? [Json] extends [Accepted<Json, Target, Verbatim>]
      ? Value
      : Target
    : Loosened<Value, Target, Verbatim>;

type Loosened<Value, Target, Verbatim> = Target extends string | number | boolean | null | undefined
  ? Target | Primitive<Value, Target>
  : IsOpaque<Value> extends true
    ? Value
    : Target extends readonly (infer Item)[]
      ? Value extends readonly (infer Given)[]
        ? readonly Accepted<Given, Item, Verbatim>[]
        : Target
      : Value extends readonly unknown[]
        ? Target
        : Value extends object
          ? LoosenedObject<Value, Target, Verbatim>
          : Target;

/** A bigint is written as a number, and a widened primitive may hold the literal that is wanted. */
type Primitive<Value, Target> = Value extends bigint
  ? Target extends number
    ? Value
    : never
  : Value extends string | number
    ? Target extends Value
      ? Value
      : never
    : never;

/** Whether a type is `object`, which says nothing of its fields. */
type IsOpaque<Value> = [keyof Value, object] extends [never, Value]
  ? string extends Value
    ? false
    : true
  : false;

type LoosenedObject<Value, Target, Verbatim> = string extends keyof Value
  ? LoosenedMap<Value, Target, Verbatim>
  : string extends keyof Target
    ? LoosenedFields<Value, Pick<Target, NamedKeys<Target> & keyof Target>, Verbatim> &
        LoosenedMap<Value, Target, Verbatim>
    : LoosenedFields<Value, Target, Verbatim>;

/** Checks each field that the target names. A widened `true` or `false` may be either. */
type LoosenedFields<Value, Target, Verbatim> = Value extends unknown
  ? {
      [Key in keyof Target]: Key extends keyof Value
        ? AcceptedField<Value[Key], Target[Key], Key, Verbatim> | Omitted<Target, Key>
        : Target[Key];
    }
  : never;

/** JSON leaves `undefined` out, whatever `exactOptionalPropertyTypes` says. */
type Omitted<Target, Key extends keyof Target> =
  Target extends Record<Key, unknown> ? never : undefined;

/** Checks each field that the value has, where either side has an index signature. */
type LoosenedMap<Value, Target, Verbatim> = {
  [Key in keyof Value]: Key extends keyof Target
    ? [Target[Key]] extends [never]
      ? unknown
      : AcceptedField<Value[Key], Target[Key], Key, Verbatim> | undefined
    : unknown;
};

type AcceptedField<Value, Target, Key, Verbatim> =
  | Accepted<Key extends Verbatim ? Exclude<Value, object> : Value, Target, Verbatim>
  | (boolean extends Value ? ([Target & boolean] extends [never] ? never : boolean) : never);
