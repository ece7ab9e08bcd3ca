// Infers the type of the data that a handler must give for an output schema. It differs from the
// type of arguments in `infer.ts`: it describes a value before the check, when no default has been
// filled in and no transformation has run. Where a schema's type says too little, it asks for less.
import type { StandardSchema } from "./infer.js";

/** The names in `required`. A list that has widened to `string[]` names none for certain. */
type RequiredNames<Schema> = Schema extends { required: readonly (infer Name extends string)[] }
  ? string extends Name
    ? never
    : Name
  : never;

/** The two halves are merged in a conditional type, so that error messages show only the fields. */
type ObjectData<Properties, Required extends string> = {
  [Key in Required]: Key extends keyof Properties ? OutputData<Properties[Key]> : unknown;
} & {
  [Key in Exclude<keyof Properties, Required>]?: OutputData<Properties[Key]>;
} extends infer Fields
  ? { [Key in keyof Fields]: Fields[Key] }
  : never;

type ItemData<Schema> = Schema extends { prefixItems: unknown }
  ? unknown
  : Schema extends { items: infer Item }
    ? OutputData<Item>
    : unknown;

interface DataByType<Schema> {
  string: string;
  number: number;
  integer: number;
  boolean: boolean;
  null: null;
  array: ItemData<Schema>[];
  object: Schema extends { properties: infer Properties }
    ? ObjectData<Properties, RequiredNames<Schema>>
    : [RequiredNames<Schema>] extends [never]
      ? Record<string, unknown>
      : ObjectData<unknown, RequiredNames<Schema>>;
}

type DataOfType<Type, Schema> = Type extends readonly (infer One)[]
  ? DataOfType<One, Schema>
  : Type extends keyof DataByType<Schema>
    ? DataByType<Schema>[Type]
    : unknown;

type JsonSchemaData<Schema> = Schema extends { const: infer Value }
  ? Value
  : Schema extends { enum: readonly (infer Value)[] }
    ? Value
    : Schema extends { type: infer Type }
      ? DataOfType<Type, Schema>
      : Schema extends { anyOf: readonly (infer Option)[] } | { oneOf: readonly (infer Option)[] }
        ? OutputData<Option>
        : unknown;

/** A library validates its input side. The output side is for a codec, which can encode it. */
type LibraryData<Standard, Output> = Standard extends {
  types?: { input: infer Input } | undefined;
}
  ? [Output] extends [Input]
    ? Input
    : Input | Output
  : Output;

/** The data that fits an output schema. It is `unknown` where that cannot be inferred. */
export type OutputData<Schema> = unknown extends Schema
  ? unknown
  : Schema extends StandardSchema<infer Output>
    ? LibraryData<Schema["~standard"], Output>
    : JsonSchemaData<Schema> | (Schema extends { nullable: infer Flag } ? NullIf<Flag> : never);

type NullIf<Flag> = true extends Flag ? null : never;
