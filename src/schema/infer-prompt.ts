// Infers the types of a prompt's arguments, from their list or from their schema.
import type { PromptArgument } from "../protocol/types.js";
import type { JsonObject } from "../util/json/values.js";
import type { Flat, Infer, StandardSchema } from "./infer.js";

/** The arguments that a prompt's handler gets. Those of a list are strings. */
export type PromptArguments<Args> = Args extends readonly PromptArgument[]
  ? Flat<
      { [Name in Extract<Args[number], { required: true }>["name"]]: string } & {
        [Name in Exclude<Args[number], { required: true }>["name"]]?: string;
      }
    >
  : unknown extends Infer<Args>
    ? JsonObject
    : Infer<Args>;

type KeysOf<Type> = unknown extends Type
  ? string
  : Type extends unknown
    ? keyof Type & string
    : never;

/** The names under which a client gives the arguments, which a transformation may change. */
export type PromptArgumentName<Args> = Args extends readonly PromptArgument[]
  ? Args[number]["name"]
  : Args extends StandardSchema & { "~standard": { types?: { input: infer Input } | undefined } }
    ? KeysOf<Input>
    : KeysOf<Infer<Args>>;
