// Tools are functions that a model calls. This file defines one. `run-tool.ts`, in
// `session/server/registry/`, runs it.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/tools
import { invalidParams } from "../jsonrpc/errors.js";
import type { RevisionFeatures } from "../protocol/revisions.js";
import type { Described, JsonSchema, Tool, ToolAnnotations } from "../protocol/types.js";
import type { SchemaCompiler, SchemaParser } from "../schema/compiler.js";
import type { Infer, StandardSchema } from "../schema/infer.js";
import { headerParametersOf, type HeaderParameter } from "../schema/subschemas.js";
import type { ToolReturn } from "../schema/tool-return.js";
import { andThen, LONGEST_TIMER_MS, type MaybePromise } from "../util/async.js";
import { isObject, type JsonObject } from "../util/json/values.js";
import { TOOL_OPTIONS } from "../util/option-names.js";
import type { OptionNames } from "../util/options.js";
import { messageOf } from "../util/text.js";
import { ToolError, type AccessOptions, type Context, type RequestContext } from "./context.js";
import { validateDefinition } from "./registry.js";

/** A JSON Schema, which is 2020-12 unless it says otherwise, or a Standard Schema such as zod's. */
export type Schema = JsonSchema | StandardSchema;

/** A tool's arguments, typed by its input schema. */
export type Arguments<Input> = unknown extends Infer<Input> ? JsonObject : Infer<Input>;

/** A tool's definition in the spec's own field names, and how it is run. */
export interface BaseToolOptions<
  Input extends Schema = JsonSchema,
  Locals = object,
  Output extends Schema = Schema,
>
  extends Described, AccessOptions<Locals> {
  inputSchema?: Input;
  outputSchema?: Output;
  annotations?: ToolAnnotations;
  /** The question that the user must say yes to before the handler runs. */
  confirm?: (args: Arguments<Input>, context: RequestContext<Locals>) => MaybePromise<string>;
  /** How long one run of the handler may take. Time spent waiting for answers does not count. */
  timeoutMs?: number;
}

/**
 * Returns text, a ready result, or any other JSON value, which becomes structured content. `Input`
 * and `Output` are the types of the tool's two schemas.
 */
export type ToolHandler<Input = JsonSchema, Locals = object, Output = Schema> = (
  args: Arguments<Input>,
  context: Context<Locals>,
) => ToolReturn<Output>;

/** A registered tool. */
export interface ToolEntry extends Pick<BaseToolOptions, "confirm" | "timeoutMs">, AccessOptions {
  definition: Tool;
  /** Compiles the forms that the handler asks the user to fill in. */
  schemas: SchemaCompiler;
  input: SchemaParser | undefined;
  output: SchemaParser | undefined;
  headerParameters: readonly HeaderParameter[];
  /** An extension may set this step, which runs after the confirmation and before the handler. */
  prepare?: ToolHandler;
  handler: ToolHandler;
}

/** Checks a registration and builds its entry. */
export function defineTool(
  name: string,
  options: BaseToolOptions<Schema>,
  handler: ToolHandler,
  schemas: SchemaCompiler,
  extensionOptions: OptionNames,
): ToolEntry {
  validateDefinition(options, [...TOOL_OPTIONS, ...extensionOptions]);
  const { inputSchema, outputSchema, confirm, visible, scopes, timeoutMs } = options;
  const { title, description, icons, annotations, _meta } = options;
  if (confirm !== undefined && typeof confirm !== "function")
    throw new Error("confirm must be a function that gives the question");
  if (!/^[\w.-]{1,128}$/.test(name)) {
    throw new Error('a name is up to 128 letters, digits, "_", "-" and "."');
  }
  if (timeoutMs !== undefined && !(timeoutMs > 0 && timeoutMs <= LONGEST_TIMER_MS)) {
    throw new Error(`timeoutMs must be between 1 and ${LONGEST_TIMER_MS}`);
  }
  const parser = (
    schema: Schema | undefined,
    use: "input" | "output",
  ): SchemaParser | undefined => {
    try {
      return schema === undefined ? undefined : schemas.parser(schema, use);
    } catch (cause) {
      throw new Error(`in its ${use}Schema, ${messageOf(cause)}`, { cause });
    }
  };
  const input = parser(inputSchema, "input");
  const output = parser(outputSchema, "output");
  const json = { type: "object", ...input?.json };
  if (json.type !== "object") throw new Error('its inputSchema must have type "object"');
  if (input && !isWholeSchema(input.json)) {
    throw new Error(
      'its inputSchema must be a whole schema: { type: "object", properties: { … } }',
    );
  }
  return {
    definition: {
      name,
      title,
      description,
      icons,
      annotations,
      _meta,
      inputSchema: json,
      outputSchema: output?.json,
    },
    schemas,
    input,
    output,
    headerParameters: headerParametersOf(json),
    confirm,
    visible,
    scopes,
    timeoutMs,
    handler,
  };
}

/** Whether an object's schema is a whole one, and not just the map of its properties. */
export function isWholeSchema(schema: JsonSchema): boolean {
  const keywords = ["type", "properties", "$ref", "allOf", "anyOf", "oneOf"];
  return Object.keys(schema).length === 0 || keywords.some((keyword) => keyword in schema);
}

/** Gives a call's arguments, checked and with their defaults filled in. */
export function readToolArguments(
  tool: ToolEntry,
  calledAs: string,
  args: unknown,
  features: RevisionFeatures,
): MaybePromise<JsonObject> {
  if (!isObject(args)) throw invalidParams('"arguments" must be an object.');
  if (!tool.input) return args;
  return andThen(tool.input.parse(args), (parsed) => {
    if (parsed.problem === undefined) return parsed.value as JsonObject;
    const message = `Invalid arguments for ${calledAs}: ${parsed.problem}`;
    throw features.badArguments === "tool error" ? new ToolError(message) : invalidParams(message);
  });
}
