// The type of the variables of a URI template, inferred from its text.
import type { Flat } from "./infer.js";
import type { Value } from "./uri-match.js";

type Split<List> = List extends `${infer One},${infer Rest}` ? One | Split<Rest> : List;
type NameOf<Spec> = Spec extends `${infer Name}${"*" | `:${number}`}` ? Name : Spec & string;
type Fields<Specs> = {
  [Spec in Specs & string as NameOf<Spec>]: Spec extends `${string}*`
    ? Exclude<Value, string>
    : string;
};
type OfExpression<Text> = Text extends `${"?" | "&" | ";" | "/" | "." | "#"}${infer List}`
  ? Partial<Fields<Split<List>>>
  : Fields<Split<Text extends `+${infer List}` ? List : Text>>;
type OfTemplate<Uri> = Uri extends `${string}{${infer Text}}${infer Rest}`
  ? OfExpression<Text> & OfTemplate<Rest>
  : unknown;

/** The variables of a URI template, typed by its text. */
export type TemplateVariables<Uri extends string> = string extends Uri
  ? Record<string, Value>
  : Flat<OfTemplate<Uri>>;
