import { quote, suggest } from "./text.js";

/** Refuses an option that is not known: a mistyped one would leave a check off without a word. */
export function vetNames(owner: string, options: object, known: readonly string[]): void {
  const name = Object.keys(options).find((given) => !known.includes(given));
  if (name === undefined) return;
  const hint = suggest(name, known) || ` It has: ${known.join(", ")}.`;
  throw new TypeError(`${owner} has no option ${quote(name)}.${hint}`);
}
