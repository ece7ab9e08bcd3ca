// Every options object is checked here, because an option that is silently ignored may be a guard
// that the user believes is on.
import { isObject } from "./json/values.js";
import { quote, suggest } from "./text.js";

/**
 * The names that an options object may have. An entry such as `{ cache: ["ttlMs"] }` also gives the
 * names inside that option, whether it holds one object or a list of them.
 */
export type OptionNames = readonly (string | { readonly [name: string]: OptionNames })[];

/** Options that belong to something else, under the words that say where they go. */
export type OtherPlaces = Readonly<Record<string, OptionNames>>;

function namesIn(known: OptionNames): string[] {
  return known.flatMap((entry) => (typeof entry === "string" ? entry : Object.keys(entry)));
}

function hintFor(name: string, known: OptionNames, elsewhere: OtherPlaces): string {
  const place = Object.keys(elsewhere).find((one) => namesIn(elsewhere[one] ?? []).includes(name));
  if (place) return ` It belongs ${place}.`;
  const nested = known.flatMap((entry) => (typeof entry === "string" ? [] : Object.entries(entry)));
  const parent = nested.find(([, inner]) => namesIn(inner).includes(name));
  if (parent) return ` It belongs in ${quote(parent[0])}.`;
  return suggest(name, namesIn(known)) || ` It has: ${namesIn(known).join(", ") || "none"}.`;
}

/**
 * Refuses an option that is not known, at any depth, and says how it is spelled or where it goes.
 */
export function validateOptionNames(
  owner: string,
  options: unknown,
  known: OptionNames,
  elsewhere: OtherPlaces = {},
): void {
  if (options === undefined) return;
  // An instance of a built-in class, such as a promise or a signal, has no names to check.
  if (Object.prototype.toString.call(options) !== "[object Object]" || !isObject(options))
    throw new TypeError(`${owner} takes its options as a plain object.`);
  for (const [name, value] of Object.entries(options)) {
    if (known.includes(name)) continue;
    const entry = known.find((one) => typeof one !== "string" && Object.hasOwn(one, name));
    const inner = typeof entry === "object" && entry[name];
    if (!inner)
      throw new TypeError(
        `${owner} has no option ${quote(name)}.${hintFor(name, known, elsewhere)}`,
      );
    for (const member of [value].flat())
      if (isObject(member))
        validateOptionNames(`${owner.replace(/,$/, "")}, in ${quote(name)},`, member, inner);
  }
}
