// The type of what a tool's handler may return. It makes at compile time the decisions that
// `toResult`, in `primitives/tool-results.ts`, makes at run time: whether a value is an error, a
// ready result or data, and what each of those must hold.
//
// "Any data, except a malformed result" cannot be written as one type. So `server.tool` infers what
// the handler returns, and `CheckedReturn` works out from that what it should have been.
import type { ContentBlock, JsonSchema, Result } from "../protocol/types.js";
import type { MaybePromise } from "../util/async.js";
import type { Accepted, NamedKeys } from "./accepted.js";
import type { OutputData } from "./infer-output.js";
import type { StandardSchema } from "./infer.js";

/** A ready result whose structured content has the type `Data`. */
export interface ReadyResult<Data> extends Result {
  content: readonly ContentBlock[];
  structuredContent: Data;
  isError?: boolean;
}

/** What the handler of a tool with this output schema returns: data, a ready result or an error. */
export type ToolReturn<Output> =
  unknown extends OutputData<Output>
    ? unknown
    : MaybePromise<
        | OutputData<Output>
        | ReadyResult<OutputData<Output>>
        | { isError: true; [field: string]: unknown }
        | Error
      >;

/**
 * The return type that a handler is held to, given the one that it has. `Returned` is `never` if it
 * was not inferred, as when the call has explicit type arguments.
 */
export type CheckedReturn<Returned, Output> =
  IsNever<Returned> extends true
    ? Returned | NoInfer<ToolReturn<Output>>
    : Verdicts<Returned, Output>[Verdict<Returned, Output>];

/** Written inline, this test would make the compiler infer only one member of a returned union. */
type IsNever<Type> = [Type] extends [never] ? true : false;

/**
 * In a generic helper the verdict stays open. The compiler then looks up its constraint, `string`,
 * and lets the handler pass, where a conditional type would refuse it.
 */
interface Verdicts<Returned, Output> {
  [fitting: string]: unknown;
  wrong: Corrected<Returned, Output>;
}

type Verdict<Returned, Output> =
  unknown extends Awaited<Returned>
    ? string
    : [Misfits<Awaited<Returned>, Output>] extends [never]
      ? string
      : "wrong";

type Misfits<Value, Output> = Value extends Expected<Value, Output> ? never : Value;

/** What a wrong handler should have returned. The compiler's message shows this type. */
type Corrected<Returned, Output> =
  Returned extends PromiseLike<infer Value>
    ? Promise<Corrected<Value, Output>>
    : Expected<Returned, Output>;

/** The type that one of the values that a handler returns must have. */
type Expected<Value, Output> = Value extends Error
  ? "stack" extends keyof Value
    ? Value
    : ExpectedOfData<Value, Output>
  : IsReady<Value, Output> extends true
    ? ExpectedOfReady<Value, Output>
    : ExpectedOfData<Value, Output>;

type ExpectedOfData<Value, Output> =
  HasSchema<Output> extends false
    ? Value
    : [MayBeError<Value>, Names<Output, "isError">] extends [true, false]
      ? Value
      : Accepted<Value, Structured<Output>>;

type ExpectedOfReady<Value, Output> =
  ChecksStructure<Value, Output> extends false
    ? { content: ExpectedBlocks<Value> }
    : true extends Field<Value, "isError">
      ? {
          content: ExpectedBlocks<Value>;
          structuredContent?: ExpectedStructure<Value, Output> | undefined;
        }
      : { content: ExpectedBlocks<Value>; structuredContent: ExpectedStructure<Value, Output> };

type ExpectedStructure<Value, Output> = Accepted<
  Field<Value, "structuredContent">,
  Structured<Output>
>;

/** These fields of a block are checked before anything is converted to JSON. */
type VerbatimFields = "text" | "data" | "blob" | "mimeType" | "uri" | "name";

type ExpectedBlocks<Value> = Accepted<
  Field<Value, "content">,
  readonly ContentBlock[],
  VerbatimFields
>;

/** The structured content of an error is not checked. */
type ChecksStructure<Value, Output> = Value extends { isError: true } ? false : HasSchema<Output>;

/** Even a schema of which nothing is known needs some value. */
type Structured<Output> =
  unknown extends OutputData<Output> ? NonNullable<unknown> | null : OutputData<Output>;

/** `Output` has its default, every kind of schema, if the tool has none. */
type HasSchema<Output> = JsonSchema | StandardSchema extends Output ? false : true;

type Field<Value, Key> = Key extends keyof Value ? Value[Key] : never;

/** The compiler gives each object in a union the fields of the others, as `undefined`. */
type Has<Value, Key> =
  Key extends NamedKeys<Value>
    ? [Exclude<Field<Value, Key>, undefined>] extends [never]
      ? false
      : true
    : false;

/** In a handler that is declared apart, `isError: true` has widened to `boolean`. */
type MayBeError<Value> = Value extends { isError: infer Flag }
  ? true extends Flag
    ? true
    : false
  : false;

/** Whether the schema is known to name a field. */
type Names<Output, Key> = Key extends NamedKeys<OutputData<Output>> ? true : false;

/** Whether the schema names `content`, or may do so where its type does not show it. */
type MayNameContent<Output> =
  HasSchema<Output> extends false
    ? false
    : Output extends StandardSchema
      ? unknown extends OutputData<Output>
        ? true
        : Names<Output, "content">
      : [keyof Output & ("$ref" | "allOf" | "anyOf" | "oneOf" | "then")] extends [never]
        ? "content" extends keyof Field<Output, "properties">
          ? Has<Output, "properties">
          : false
        : true;

/** Whether a value is meant as a result, rather than as data. */
type IsReady<Value, Output> = Value extends { content: readonly (infer Item)[] }
  ? [Has<Value, "structuredContent">, Names<Output, "structuredContent">] extends [true, false]
    ? true
    : [Item] extends [never]
      ? HasResultFields<Value, Output>
      : true extends LooksLikeBlock<Item>
        ? HasResultFields<Value, Output>
        : false
  : false;

/** Whether the fields beside its blocks make a result of a value that has no structured content. */
type HasResultFields<Value, Output> = Value extends { isError: true }
  ? true
  : true extends MayNameContent<Output> | Has<Value, "structuredContent">
    ? false
    : Has<Value, "isError"> extends true
      ? true
      : true extends Has<Value, Exclude<keyof Value, keyof ReadyResult<unknown>>>
        ? false
        : true;

/** An item with an unknown type and a block's own fields is taken for a misspelled block. */
type LooksLikeBlock<Item> = Item extends { type: ContentBlock["type"] }
  ? true
  : Item extends { type: string } & (
        | { text: string }
        | { data: string }
        | { uri: string; name: string }
        | { resource: { uri: string } }
      )
    ? true
    : false;
