// The checker's numbers. A double holds most of them, a bigint holds a long integer, and the few
// that remain keep their text. So no digit of a peer's changes between reading and writing.

/** Arithmetic on more digits than these would take more than linear time. */
const MOST_DIGITS = 4096;
/** A program that prints a double needs no more digits than these to name it. */
const DOUBLE_DIGITS = 17;
const PARTS = /^(-?)(\d+)(?:\.(\d+))?(?:e([+-]?\d+))?$/i;

/** A number that neither a double nor a bigint holds, such as 1e400 or pi to thirty places. */
export class LongNumber {
  constructor(readonly text: string) {}

  toString(): string {
    return this.text;
  }
}

/** Any number of JSON. */
export type JsonNumber = number | bigint | LongNumber;

/** Whether a value is a number of JSON, however long. */
export function isNumber(value: unknown): value is JsonNumber {
  return typeof value === "number" || typeof value === "bigint" || value instanceof LongNumber;
}

/** A number as its significant digits, and the power of ten by which they are multiplied. */
function decimalOf(text: string): { sign: string; digits: string; power: number } {
  const [, sign = "", whole = "", fraction = "", exponent = 0] = PARTS.exec(text) ?? [];
  const written = whole + fraction;
  let end = written.length;
  while (written[end - 1] === "0") end--;
  const digits = written.slice(0, end).replace(/^0+/, "");
  return { sign, digits, power: digits ? Number(exponent) + whole.length - end : 0 };
}

/** Whether a value is a whole number, however long. */
export function isInteger(value: unknown): boolean {
  if (value instanceof LongNumber) return decimalOf(value.text).power >= 0;
  return typeof value === "bigint" || Number.isInteger(value);
}

/** The value of a number in JSON text. */
export function readNumber(text: string): JsonNumber {
  const double = Number(text);
  if (/^-?\d+$/.test(text)) {
    if (Number.isSafeInteger(double)) return double;
    return text.length > MOST_DIGITS ? new LongNumber(text) : BigInt(text);
  }
  if (String(double) === text) return double;
  const { digits, power } = decimalOf(text);
  const spells = (printed: string): boolean => {
    const other = decimalOf(printed);
    return other.digits === digits && other.power === power;
  };
  const isDouble =
    Number.isFinite(double) &&
    digits.length <= DOUBLE_DIGITS &&
    (spells(String(double)) || spells(double.toPrecision(digits.length || 1)));
  return isDouble ? double : new LongNumber(text);
}

/** Two numbers as integers of one scale. Throws a `RangeError` if those would be too long. */
function scaled(a: JsonNumber, b: JsonNumber): [bigint, bigint] {
  const [first, second] = [decimalOf(String(a)), decimalOf(String(b))];
  const least = Math.min(first.power, second.power);
  const scale = ({ sign, digits, power }: typeof first): bigint => {
    if (!(digits.length + power - least <= 2 * MOST_DIGITS))
      throw new RangeError("The number is too long to judge.");
    return BigInt(`${sign}${digits || "0"}${"0".repeat(power - least)}`);
  };
  return [scale(first), scale(second)];
}

/** Below zero if `a` is the smaller, zero if they are equal, and above zero if `a` is the larger. */
export function compareNumbers(a: JsonNumber, b: JsonNumber): number {
  const [left, right] = typeof a === "number" && typeof b === "number" ? [a, b] : scaled(a, b);
  return left < right ? -1 : left > right ? 1 : 0;
}

/** Whether a number is a multiple of another as they are written, so that 19.99 is one of 0.01. */
export function isMultiple(value: JsonNumber, step: JsonNumber): boolean {
  const [whole, part] = scaled(value, step);
  return whole % part === 0n;
}

/** The same text for equal numbers, however they are spelled. */
export function numberKey(value: JsonNumber): string {
  const { sign, digits, power } = decimalOf(String(value));
  return digits ? `${sign}${digits}e${power}` : "0";
}
