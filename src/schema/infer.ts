// Infers the TypeScript type of a handler's arguments from its schema.
import type { JsonObject } from "../util/json/values.js";

/** A schema from a library such as zod 4: a Standard Schema that can give its JSON Schema. */
export interface StandardSchema<Output = unknown> {
  readonly "~standard": {
    readonly vendor?: string;
    readonly validate: (value: unknown) => StandardResult<Output> | Promise<StandardResult<Output>>;
    readonly jsonSchema: Record<
      "input" | "output",
      (options: { target: "draft-2020-12" }) => JsonObject
    >;
  };
}

type StandardResult<Output> =
  | { readonly value: Output; readonly issues?: undefined }
  | { readonly issues: readonly StandardIssue[] };

/** One problem that a Standard Schema has found in a value. */
export interface StandardIssue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

/** Merges an intersection into one object type, so that editors show all of its members. */
export type Flat<T> = { [Key in keyof T]: T[Key] };

/** Whether a property has a default. A default of null counts only if the schema allows null. */
type HasDefault<Schema> = Schema extends { default: null }
  ? null extends Infer<Schema>
    ? true
    : false
  : Schema extends { default: unknown }
    ? true
    : false;

/** The properties that a handler always gets: the required ones, and those with a default. */
type PresentKeys<Schema, Properties> =
  | (Schema extends { required: readonly (infer Name)[] } ? Name : never)
  | {
      [Key in keyof Properties]: HasDefault<Properties[Key]> extends true ? Key : never;
    }[keyof Properties];

type ObjectOf<Schema> = Schema extends { properties: infer P }
  ? Flat<
      { -readonly [Key in keyof P & PresentKeys<Schema, P>]: Infer<P[Key]> } & {
        -readonly [Key in Exclude<keyof P, PresentKeys<Schema, P>>]?: Infer<P[Key]>;
      }
    >
  : JsonObject;

type OfType<Type, Schema> = Type extends "string"
  ? string
  : Type extends "number" | "integer"
    ? Schema extends { format: "int64" | "uint64" }
      ? number | bigint
      : number
    : Type extends "boolean"
      ? boolean
      : Type extends "null"
        ? null
        : Type extends "array"
          ? (Schema extends { items: infer Item } ? Infer<Item> : unknown)[]
          : Type extends "object"
            ? ObjectOf<Schema>
            : Schema extends { properties: unknown }
              ? JsonObject
              : unknown;

/** The type of the values that a schema accepts. It is `unknown` where that cannot be inferred. */
export type Infer<Schema> = Schema extends { nullable: true }
  ? InferNonNull<Schema> | null
  : InferNonNull<Schema>;

type InferNonNull<Schema> =
  Schema extends StandardSchema<infer Output>
    ? Output
    : Schema extends { const: infer Value }
      ? Value
      : Schema extends { enum: readonly (infer Value)[] }
        ? Value
        : Schema extends { type: infer Type }
          ? OfType<Type extends readonly (infer One)[] ? One : Type, Schema>
          : Schema extends
                { anyOf: readonly (infer Option)[] } | { oneOf: readonly (infer Option)[] }
            ? Infer<Option>
            : unknown;
