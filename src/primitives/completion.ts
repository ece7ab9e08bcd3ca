// Suggestions for the arguments of prompts and the variables of templates.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/utilities/completion
import { invalidParams } from "../jsonrpc/errors.js";
import type { Completion } from "../protocol/types.js";
import type { MaybePromise } from "../util/async.js";
import { isObject, type JsonObject } from "../util/json/values.js";
import { quote, textOf } from "../util/text.js";
import type { RequestContext } from "./context.js";

/** Suggests values for an argument: a list to filter by what is typed so far, or a function. */
export type Completer<Locals = object> =
  | readonly string[]
  | ((
      typed: string,
      others: Record<string, string>,
      context: RequestContext<Locals>,
    ) => MaybePromise<readonly string[]>);

/** The spec allows no more values than this in one result. */
const MOST_VALUES = 100;

/** Gives the completers by argument, and throws if one is for an argument that does not exist. */
export function defineCompleters(
  completers: Readonly<Record<string, Completer | undefined>> = {},
  names: readonly string[],
): Map<string, Completer | undefined> {
  const stray = Object.keys(completers).find((name) => !names.includes(name));
  if (stray !== undefined) throw new Error(`it has no argument ${quote(stray)} to complete`);
  return new Map(Object.entries(completers));
}

/** Reads which argument of which prompt or template a client wants values for. */
export function readCompletionRequest({ ref, argument }: JsonObject): {
  ref: { name: string } | { uri: string };
  name: string;
  value: string;
} {
  const { name, value } = isObject(argument) ? argument : ({} as JsonObject);
  if (typeof name !== "string" || typeof value !== "string")
    throw invalidParams('"argument" needs a string "name" and a string "value".');
  if (isObject(ref) && ref.type === "ref/prompt" && typeof ref.name === "string")
    return { ref: { name: ref.name }, name, value };
  if (isObject(ref) && ref.type === "ref/resource" && typeof ref.uri === "string")
    return { ref: { uri: ref.uri }, name, value };
  throw invalidParams('"ref" must be a ref/prompt with a "name", or a ref/resource with a "uri".');
}

/** Runs a completer. An argument without one has no suggestions. */
export async function complete(
  completer: Completer = [],
  typed: string,
  others: Record<string, string>,
  context: RequestContext,
): Promise<Completion> {
  const prefix = typed.toLowerCase();
  const values =
    typeof completer === "function"
      ? await completer(typed, others, context)
      : completer.filter((value) => value.toLowerCase().startsWith(prefix));
  return {
    values: values.slice(0, MOST_VALUES).map(textOf),
    total: values.length,
    hasMore: values.length > MOST_VALUES,
  };
}
