// Prompts are message templates that a user picks.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/prompts
import { invalidParams } from "../jsonrpc/errors.js";
import type {
  Described,
  GetPromptResult,
  Prompt,
  PromptArgument,
  PromptMessage,
} from "../protocol/types.js";
import type { SchemaCompiler, SchemaParser } from "../schema/compiler.js";
import type { PromptArgumentName, PromptArguments } from "../schema/infer-prompt.js";
import { readTextFields, textFieldsOf, type TextField } from "../schema/text-fields.js";
import { andThen, type MaybePromise } from "../util/async.js";
import { isObject, type JsonObject } from "../util/json/values.js";
import { PROMPT_OPTIONS } from "../util/option-names.js";
import { messageOf, quote } from "../util/text.js";
import { defineCompleters, type Completer } from "./completion.js";
import { readBlock } from "./content.js";
import type { AccessOptions, Context } from "./context.js";
import { validateDefinition } from "./registry.js";
import { isWholeSchema, type Schema } from "./tools.js";

type ArgumentList = readonly PromptArgument[];

/** A prompt's definition in the spec's own field names, and how it is served. */
export interface PromptOptions<Args extends ArgumentList | Schema = ArgumentList, Locals = object>
  extends Described, AccessOptions<Locals> {
  /** The spec's list, or the schema of an object whose fields are strings, numbers or booleans. */
  arguments?: Args;
  /** Suggestions for each argument's value. Without any, those that its schema lists are used. */
  complete?: { readonly [Name in PromptArgumentName<NoInfer<Args>>]?: Completer<Locals> };
}

/** Returns the text of one user message, a list of messages, or a ready result. */
export type PromptHandler<Args extends ArgumentList | Schema = ArgumentList, Locals = object> = (
  args: PromptArguments<Args>,
  context: Context<Locals>,
) => MaybePromise<string | PromptMessage[] | GetPromptResult>;

/** A registered prompt. */
export interface PromptEntry extends AccessOptions {
  definition: Prompt;
  /** A prompt whose arguments are a list has no parser. */
  input: SchemaParser | undefined;
  completers: Map<string, Completer | undefined>;
  handler: PromptHandler<Schema>;
}

/** Checks a registration and builds its entry. */
export function definePrompt(
  name: string,
  options: PromptOptions<ArgumentList | Schema>,
  handler: PromptHandler<Schema>,
  schemas: SchemaCompiler,
): PromptEntry {
  const schema = isSchema(options?.arguments) ? options.arguments : undefined;
  // The names inside a schema are its own keywords, and are not options.
  validateDefinition(schema ? { ...options, arguments: [] } : options, PROMPT_OPTIONS);
  const { complete, visible, scopes, ...described } = options;
  const { input, fields } = schema ? readSchema(schema, schemas) : {};
  const list =
    fields?.map(({ choices, ...argument }) => argument) ??
    (options.arguments as ArgumentList | undefined);
  const names = (list ?? []).map((argument) => argument.name);
  if (new Set(names).size < names.length || names.some((one) => typeof one !== "string")) {
    throw new Error("each argument needs a name of its own");
  }
  const completers = defineCompleters(complete, names);
  for (const field of fields ?? []) {
    if (field.choices.length > 0 && !completers.get(field.name))
      completers.set(field.name, field.choices);
  }
  const definition = { ...described, arguments: list, name };
  return { definition, input, completers, visible, scopes, handler };
}

function isSchema(given: ArgumentList | Schema | undefined): given is Schema {
  return Boolean(given) && !Array.isArray(given);
}

function readSchema(
  schema: Schema,
  schemas: SchemaCompiler,
): { input: SchemaParser; fields: TextField[] } {
  try {
    const input = schemas.parser(schema, "input");
    if ((input.json.type ?? "object") === "object" && isWholeSchema(input.json))
      return { input, fields: textFieldsOf(input) };
  } catch (cause) {
    throw new Error(`in the schema of its arguments, ${messageOf(cause)}`, { cause });
  }
  throw new Error(
    'its arguments must be a list, or a whole schema: { type: "object", properties: { … } }',
  );
}

/** Reads a client's `arguments` for a prompt or a completion, which must all be strings. */
export function readStrings(args: unknown): Record<string, string> {
  const given = args ?? {};
  if (!isObject(given)) throw invalidParams('"arguments" must be an object.');
  for (const [name, value] of Object.entries(given)) {
    if (typeof value !== "string")
      throw invalidParams(`The argument ${quote(name)} must be a string.`);
  }
  return given as Record<string, string>;
}

/** Gives a request's arguments. With a schema they are checked, typed and have their defaults. */
function readPromptArguments(
  { definition, input }: PromptEntry,
  args: unknown,
): MaybePromise<JsonObject> {
  const { name, arguments: declared = [] } = definition;
  const texts = readStrings(args);
  const given = input ? readTextFields(input.normal, texts) : { ...texts };
  const missing = declared.filter((one) => one.required && !Object.hasOwn(given, one.name));
  if (missing.length > 0) {
    const names = missing.map((one) => quote(one.name)).join(", ");
    throw invalidParams(`The prompt ${quote(name)} needs a value for ${names}.`);
  }
  if (!input) return given;
  return andThen(input.parse(given), (parsed) => {
    if (parsed.problem === undefined) return parsed.value as JsonObject;
    throw invalidParams(`Invalid arguments for the prompt ${quote(name)}: ${parsed.problem}`);
  });
}

/** Fills a prompt in. */
export async function getPrompt(
  prompt: PromptEntry,
  args: unknown,
  context: Context,
): Promise<GetPromptResult> {
  const { description } = prompt.definition;
  const returned = await andThen(readPromptArguments(prompt, args), (given) =>
    prompt.handler(given, context),
  );
  if (typeof returned === "string") {
    return { description, messages: [{ role: "user", content: { type: "text", text: returned } }] };
  }
  const result = Array.isArray(returned) ? { description, messages: returned } : returned;
  if (!Array.isArray(result?.messages))
    throw new TypeError("A prompt must return text or messages.");
  return { ...result, messages: result.messages.map(readPromptMessage) };
}

/** Gives a prompt's message as it is sent, and throws unless it is complete. */
export function readPromptMessage(message: PromptMessage): PromptMessage {
  if (message.role !== "user" && message.role !== "assistant")
    throw new TypeError('A role is "user" or "assistant".');
  return { ...message, content: readBlock(message.content) };
}
