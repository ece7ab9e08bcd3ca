// The types of a client's calls. `Tools` maps each tool's name to its `arguments` and its
// `structuredContent`, as the module from `tenon types` does. It is `unknown` for a plain client.
import type { CallToolResult } from "./protocol/types.js";
import type { RequestOptions } from "./session/client/options.js";
import type { JsonObject } from "./util/json/values.js";

/**
 * Any object of named fields. Unlike `Record<string, unknown>`, it accepts a value whose type is an
 * interface. The symbols rule out arrays, maps, promises, functions, dates and regular expressions.
 */
export type ObjectLike =
  | JsonObject
  | (object & {
      [Symbol.iterator]?: never;
      [Symbol.toStringTag]?: never;
      [Symbol.hasInstance]?: never;
      [Symbol.toPrimitive]?: never;
      [Symbol.match]?: never;
    });

/** An object whose fields are all strings, even if its type is an interface. */
export type StringFields<Fields> =
  Record<string, string> | (Fields & ObjectLike & { [Key in keyof Fields]: string });

/** The names that a client can call. */
export type ToolNameIn<Tools> = Tools extends object ? keyof Tools & string : string;

type FieldOf<Tools, Name, Field> = Tools[Name & keyof Tools][Field &
  keyof Tools[Name & keyof Tools]];

/** What follows a tool's name in a call. The arguments may be left out if none is required. */
export type ToolCallParameters<Tools, Name> = Tools extends object
  ? Record<never, never> extends FieldOf<Tools, Name, "arguments">
    ? [args?: FieldOf<Tools, Name, "arguments">, options?: RequestOptions]
    : [args: FieldOf<Tools, Name, "arguments">, options?: RequestOptions]
  : [args?: ObjectLike, options?: RequestOptions];

/**
 * The result of a tool that has an output schema. The client does not check a result that has
 * `isError`, so `structuredContent` has its type only once that is ruled out.
 */
export type StructuredResult<Content> = CallToolResult &
  ({ isError: true } | { isError?: false; structuredContent: Content });

/** The result of calling one tool. */
export type ToolResultIn<Tools, Name> = Tools extends object
  ? unknown extends FieldOf<Tools, Name, "structuredContent">
    ? CallToolResult
    : StructuredResult<FieldOf<Tools, Name, "structuredContent">>
  : CallToolResult;
