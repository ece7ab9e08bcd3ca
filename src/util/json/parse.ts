// Reads JSON without changing a number. `JSON.parse` rounds an id of 19 digits to a neighbour's, so
// text that holds such a number is parsed a second time. All other text is parsed once.
import {
  endOfString,
  fieldName,
  holdsLarge,
  isLargeNumber,
  ValueError,
  type JsonObject,
} from "./values.js";

/** Turning digits into a bigint takes more than linear time, so their number is bounded. */
const MOST_DIGITS = 4096;
/** A program that prints a double needs no more digits than these to name it. */
const DOUBLE_DIGITS = 17;
const LITERAL = /^(-?)(\d+)(?:\.(\d+))?(?:e([+-]?\d+))?$/i;

/** The same text with each large number in quotes, so that parsing keeps its digits. */
function quoteLarge(text: string): string {
  const token = /"|-?\d[\d.eE+-]*/g;
  const parts: string[] = [];
  let copied = 0;
  for (let found = token.exec(text); found; found = token.exec(text)) {
    if (found[0] === '"') token.lastIndex = endOfString(text, found.index) + 1;
    else if (isLargeNumber(Number(found[0]))) {
      parts.push(text.slice(copied, found.index), `"${found[0]}"`);
      copied = token.lastIndex;
    }
  }
  return parts.join("") + text.slice(copied);
}

/** The value of a large number as it was written, or nothing if no JavaScript value can hold it. */
function exactValue(literal: string, rounded: number): number | bigint | undefined {
  if (literal.length > MOST_DIGITS) return undefined;
  const [, sign, whole = "", fraction, exponent] = LITERAL.exec(literal) ?? [];
  if (fraction === undefined && exponent === undefined) {
    const integer = BigInt(literal);
    return String(rounded) === literal && BigInt(rounded) === integer ? rounded : integer;
  }
  if (!Number.isFinite(rounded)) return undefined;
  const written = whole + (fraction ?? "");
  const end = written.split("").findLastIndex((digit) => digit !== "0") + 1;
  const digits = written.slice(0, end).replace(/^0+/, "");
  const spells = (printed: string): boolean => printed.replace(/^-|\.|e.*/g, "") === digits;
  const isDouble =
    spells(rounded.toExponential()) ||
    (digits.length <= DOUBLE_DIGITS && spells(rounded.toExponential(digits.length - 1)));
  if (isDouble) return rounded;
  const zeros = Number(exponent ?? 0) + whole.length - end;
  return zeros < 0 ? undefined : BigInt(`${sign}${digits}${"0".repeat(zeros)}`);
}

function restore(value: unknown, quoted: unknown, path: string[], mayRound: boolean): unknown {
  if (isLargeNumber(value)) {
    const exact = exactValue(String(quoted), value);
    if (exact !== undefined) return exact;
    if (mayRound) return Math.sign(value) * Math.min(Math.abs(value), Number.MAX_VALUE);
    throw new ValueError(`${fieldName(path)} is a number too large to be held exactly`);
  }
  if (typeof value !== "object" || value === null) return value;
  const members = value as JsonObject;
  for (const key of Object.keys(members)) {
    path.push(key);
    members[key] = restore(members[key], (quoted as JsonObject)[key], path, mayRound);
    path.pop();
  }
  return value;
}

/**
 * Parses JSON like `JSON.parse`, but an integer that a number cannot hold digit for digit becomes a
 * bigint. A number that neither can hold, such as 1e400, throws a `ValueError` that names its
 * field, unless it `mayRound` to the nearest double.
 */
export function parseJson(text: string, mayRound = false): unknown {
  const value: unknown = JSON.parse(text);
  return holdsLarge(value) ? restore(value, JSON.parse(quoteLarge(text)), [], mayRound) : value;
}
