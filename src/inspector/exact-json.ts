// Parses JSON that a person typed, in the terminal or on the page. `JSON.parse` silently drops
// repeated keys and rounds long numbers. This parser keeps the exact value or throws.
import { readJson, skipString } from "../transcript/json.js";
import { LongNumber, readNumber } from "../transcript/numbers.js";
import { fieldName } from "../util/json/values.js";

/** An object or array that is open at the current position in the text. */
interface Container {
  /** The keys that an object has had so far. An array has none. */
  keys?: Set<string>;
  /** The key or index of the member that is being read. */
  member: string | number;
}

/**
 * Returns the value of JSON text, or `undefined` if the text is not JSON. It throws if a key is
 * repeated or a number would lose digits. The error gives the field's path, starting with `name`.
 */
export function parseExactJson(text: string, name?: string): unknown {
  const value = readJson(text);
  if (value === undefined) return undefined;
  const containers: Container[] = [];
  const refuse = (problem: string): never => {
    const path = [...(name === undefined ? [] : [name]), ...containers.map(({ member }) => member)];
    throw new Error(`${fieldName(path)} ${problem}.`);
  };
  const tokens = /["[\]{}:,]|-?\d[\d.eE+-]*/g;
  let lastString = "";
  for (let found = tokens.exec(text); found; found = tokens.exec(text)) {
    const [token] = found;
    const container = containers.at(-1);
    if (token === '"') {
      tokens.lastIndex = skipString(text, found.index) + 1;
      lastString = text.slice(found.index, tokens.lastIndex);
    } else if (token === "{") containers.push({ keys: new Set(), member: "" });
    else if (token === "[") containers.push({ member: 0 });
    else if (token === "}" || token === "]") containers.pop();
    else if (token === ",") {
      if (typeof container?.member === "number") container.member++;
    } else if (token === ":" && container?.keys) {
      container.member = String(readJson(lastString));
      if (container.keys.has(container.member)) refuse("is given twice");
      container.keys.add(container.member);
    } else if (readNumber(token) instanceof LongNumber)
      refuse("is a number that cannot be sent exactly");
  }
  return value;
}
