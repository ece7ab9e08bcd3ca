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
import type { Flat } from "../schema/infer.js";
import type { MaybePromise } from "../util/async.js";
import { isObject } from "../util/json/values.js";
import { PROMPT_OPTIONS } from "../util/option-names.js";
import { quote } from "../util/text.js";
import { defineCompleters, type Completer } from "./completion.js";
import { readBlock } from "./content.js";
import type { AccessOptions, Context } from "./context.js";
import { validateDefinition } from "./registry.js";

type PromptArguments = readonly PromptArgument[];

/** A prompt's definition in the spec's own field names, and how it is served. */
export interface PromptOptions<Args extends PromptArguments = PromptArguments, Locals = object>
  extends Described, AccessOptions<Locals> {
  arguments?: Args;
  /** Suggestions for each argument's value. */
  complete?: { readonly [Name in NoInfer<Args>[number]["name"]]?: Completer<Locals> };
}

type Filled<Args extends PromptArguments> = Flat<
  { [Name in Extract<Args[number], { required: true }>["name"]]: string } & {
    [Name in Exclude<Args[number], { required: true }>["name"]]?: string;
  }
>;

/** Returns the text of one user message, a list of messages, or a ready result. */
export type PromptHandler<Args extends PromptArguments = PromptArguments, Locals = object> = (
  args: Filled<Args>,
  context: Context<Locals>,
) => MaybePromise<string | PromptMessage[] | GetPromptResult>;

/** A registered prompt. */
export interface PromptEntry extends AccessOptions {
  definition: Prompt;
  completers: Map<string, Completer | undefined>;
  handler: PromptHandler;
}

/** Checks a registration and builds its entry. */
export function definePrompt(
  name: string,
  options: PromptOptions,
  handler: PromptHandler,
): PromptEntry {
  validateDefinition(options, PROMPT_OPTIONS);
  const { complete, visible, scopes, ...described } = options;
  const names = (options.arguments ?? []).map((argument) => argument.name);
  if (new Set(names).size < names.length || names.some((one) => typeof one !== "string")) {
    throw new Error("each argument needs a name of its own");
  }
  return {
    definition: { ...described, name },
    completers: defineCompleters(complete, names),
    visible,
    scopes,
    handler,
  };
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

/** Fills a prompt in. */
export async function getPrompt(
  prompt: PromptEntry,
  args: unknown,
  context: Context,
): Promise<GetPromptResult> {
  const { name, description, arguments: declared = [] } = prompt.definition;
  const given = readStrings(args);
  const missing = declared.filter((one) => one.required && !Object.hasOwn(given, one.name));
  if (missing.length > 0) {
    const names = missing.map((one) => quote(one.name)).join(", ");
    throw invalidParams(`The prompt ${quote(name)} needs a value for ${names}.`);
  }
  const returned = await prompt.handler({ ...given }, context);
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
