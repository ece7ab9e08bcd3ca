// Masks named fields in JSON, both as a value and as text.
//
// Text is scanned rather than parsed, and only the masked values are replaced. So its layout and
// its numbers stay as they were written, and the same scan serves one document, a document on each
// line, and a document that was cut short.
import { isObject } from "../util/json/values.js";
import { REDACTED } from "../util/secret-fields.js";
import type { FieldMatcher } from "./field-names.js";

/**
 * Each level of JSON inside a string is read once more, so this bound keeps the time linear. A
 * string that goes deeper is masked whole.
 */
const MAX_STRING_LEVELS = 16;
const WHITESPACE = " \t\r\n";
/** A quote opens a string only after one of these. Any other quote is part of some prose. */
const BEFORE_STRING = "{[,:\r\n\ufeff";
/** The last two are not JSON, but Python writes them. */
const SCALAR = /-?\d[\d.eE+-]*|true|false|null|NaN|-?Infinity/y;

function skipWhitespace(text: string, from: number): number {
  let at = from;
  while (at < text.length && WHITESPACE.includes(text.charAt(at))) at++;
  return at;
}

function opensString(text: string, quote: number): boolean {
  let at = quote - 1;
  while (text[at] === " " || text[at] === "\t") at--;
  return at < 0 || BEFORE_STRING.includes(text.charAt(at));
}

/** Gives the position after a string. One that is never closed ends with its line. */
function afterString(text: string, opening: number): number {
  for (let at = opening + 1; at < text.length; at++) {
    if (text[at] === '"') return at + 1;
    if (text[at] === "\n") return at;
    if (text[at] === "\\" && text[at + 1] !== "\n") at++;
  }
  return text.length;
}

/** Gives the position after the value that begins at `start`, or `start` if none begins there. */
function afterValue(text: string, start: number): number {
  if (text[start] === '"') return afterString(text, start);
  if (text[start] !== "{" && text[start] !== "[") {
    SCALAR.lastIndex = start;
    return SCALAR.test(text) ? SCALAR.lastIndex : start;
  }
  let depth = 0;
  for (let at = start; at < text.length; at++) {
    const mark = text[at];
    if (mark === '"') at = afterString(text, at) - 1;
    else if (mark === "{" || mark === "[") depth++;
    else if ((mark === "}" || mark === "]") && --depth === 0) return at + 1;
  }
  return text.length;
}

/** Gives what a string literal says. One that is not valid is taken as it was written. */
function decodeString(literal: string): string {
  try {
    return literal.includes("\\") ? (JSON.parse(literal) as string) : literal.slice(1, -1);
  } catch {
    return literal.slice(1, -1);
  }
}

/** Masks the fields of the JSON in some text, and leaves every other character as it is. */
export function maskJsonText(text: string, isMasked: FieldMatcher, level = 0): string {
  let quote = text.indexOf('"');
  if (quote === -1) return text;
  if (level > MAX_STRING_LEVELS) return REDACTED;
  let masked = "";
  let copied = 0;
  const replace = (start: number, end: number, value: string): void => {
    masked += text.slice(copied, start) + JSON.stringify(value);
    copied = end;
  };
  for (let end: number; quote !== -1; quote = text.indexOf('"', end)) {
    end = quote + 1;
    if (!opensString(text, quote)) continue;
    end = afterString(text, quote);
    const string = decodeString(text.slice(quote, end));
    const next = skipWhitespace(text, end);
    if (text[next] !== ":") {
      const inner = maskJsonText(string, isMasked, level + 1);
      if (inner !== string) replace(quote, end, inner);
    } else if (isMasked(string)) {
      const start = skipWhitespace(text, next + 1);
      end = afterValue(text, start);
      if (end > start) replace(start, end, REDACTED);
    }
  }
  return masked + text.slice(copied);
}

/** Gives a masked copy of a value, which must be plain data as `copyJson` gives it. */
export function maskJsonValue(value: unknown, isMasked: FieldMatcher): unknown {
  if (typeof value === "string") return maskJsonText(value, isMasked);
  if (Array.isArray(value)) return value.map((item) => maskJsonValue(item, isMasked));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([name, one]) => [name, maskJsonField(name, one, isMasked)]),
  );
}

/** Gives what is sent as the value of one field of data. */
export function maskJsonField(name: string, value: unknown, isMasked: FieldMatcher): unknown {
  return isMasked(name) ? REDACTED : maskJsonValue(value, isMasked);
}
