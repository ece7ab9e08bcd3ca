// Exact JSON numbers. Most numbers are held as doubles, long integers as bigints, and the few that
// remain as their text. No digit that a peer sent changes between reading and writing.

/** Arithmetic is limited to this many digits, because its time grows faster than linearly. */
const MAX_DIGITS = 4096;
/** Any double can be printed exactly enough with this many significant digits. */
const DOUBLE_DIGITS = 17;
const PARTS = /^(-?)(\d+)(?:\.(\d+))?(?:e([+-]?\d+))?$/i;

/** A number that neither a double nor a bigint holds, such as 1e400 or pi to thirty places. */
export class LongNumber {
  constructor(readonly text: string) {}

  toString(): string {
    return this.text;
  }
}

/** A JSON number of any length. */
export type JsonNumber = number | bigint | LongNumber;

/** Whether a value is a JSON number of any length. */
export function isNumber(value: unknown): value is JsonNumber {
  return typeof value === "number" || typeof value === "bigint" || value instanceof LongNumber;
}

/** Splits a number into its significant digits and the power of ten that multiplies them. */
function decimalOf(text: string): { sign: string; digits: string; power: number } {
  const [, sign = "", whole = "", fraction = "", exponent = 0] = PARTS.exec(text) ?? [];
  const written = whole + fraction;
  let end = written.length;
  while (written[end - 1] === "0") end--;
  const digits = written.slice(0, end).replace(/^0+/, "");
  return { sign, digits, power: digits ? Number(exponent) + whole.length - end : 0 };
}

/** Whether a value is an integer of any length. */
export function isInteger(value: unknown): boolean {
  if (value instanceof LongNumber) return decimalOf(value.text).power >= 0;
  return typeof value === "bigint" || Number.isInteger(value);
}

/**
 * Parses the text of a JSON number into a double, a bigint or a `LongNumber`, whichever is exact.
 */
export function readNumber(text: string): JsonNumber {
  const double = Number(text);
  if (/^-?\d+$/.test(text)) {
    if (Number.isSafeInteger(double)) return double;
    return text.length > MAX_DIGITS ? new LongNumber(text) : BigInt(text);
  }
  if (String(double) === text) return double;
  const { digits, power } = decimalOf(text);
  const isSameNumber = (printed: string): boolean => {
    const other = decimalOf(printed);
    return other.digits === digits && other.power === power;
  };
  const isDouble =
    Number.isFinite(double) &&
    digits.length <= DOUBLE_DIGITS &&
    (isSameNumber(String(double)) || isSameNumber(double.toPrecision(digits.length || 1)));
  return isDouble ? double : new LongNumber(text);
}

/**
 * Scales two numbers to integers by one power of ten. Throws a `RangeError` if those are too long.
 */
function scaled(a: JsonNumber, b: JsonNumber): [bigint, bigint] {
  const [first, second] = [decimalOf(String(a)), decimalOf(String(b))];
  const least = Math.min(first.power, second.power);
  const scale = ({ sign, digits, power }: typeof first): bigint => {
    if (!(digits.length + power - least <= 2 * MAX_DIGITS))
      throw new RangeError("The number is too long to judge.");
    return BigInt(`${sign}${digits || "0"}${"0".repeat(power - least)}`);
  };
  return [scale(first), scale(second)];
}

/**
 * Compares exactly. The result is negative if `a < b`, zero if they are equal, and else positive.
 */
export function compareNumbers(a: JsonNumber, b: JsonNumber): number {
  const [left, right] = typeof a === "number" && typeof b === "number" ? [a, b] : scaled(a, b);
  return left < right ? -1 : left > right ? 1 : 0;
}

/**
 * Whether `value` is a multiple of `step` in decimal arithmetic, where 19.99 is a multiple of 0.01.
 */
export function isMultiple(value: JsonNumber, step: JsonNumber): boolean {
  const [whole, part] = scaled(value, step);
  return whole % part === 0n;
}

/** Returns a key that is the same for equal numbers, such as `1e2` and `100.0`. */
export function numberKey(value: JsonNumber): string {
  const { sign, digits, power } = decimalOf(String(value));
  return digits ? `${sign}${digits}e${power}` : "0";
}
