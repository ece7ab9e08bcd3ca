// Puts a peer's text into TypeScript source, in forms that can change neither the program nor the
// terminal that shows it.
import { printable } from "../../util/text.js";

const MAX_NAME_PART = 40;

/** Returns text as a string literal. */
export function stringLiteral(text: string): string {
  return printable(JSON.stringify(text))
    .replaceAll("\u2028", "\\u2028")
    .replaceAll("\u2029", "\\u2029");
}

/** Returns a name as the key of a property. A reserved word needs no quotes there. */
export function propertyKey(name: string): string {
  return /^[A-Za-z_$][\w$]*$/.test(name) ? name : stringLiteral(name);
}

/** Returns the ASCII letters and digits of some text in Pascal case, for use in a type's name. */
export function pascalCase(text: string): string {
  const words = text.slice(0, MAX_NAME_PART).match(/[A-Za-z0-9]+/g) ?? [];
  return words.map((word) => word.charAt(0).toUpperCase() + word.slice(1)).join("");
}

/**
 * Returns a description as a doc comment that ends with a line break, or nothing if there is no
 * text. An at sign that could begin a tag or a compiler directive becomes its HTML entity, which
 * editors show as the sign. The compiler finds the tag `internal` even in the middle of a word.
 */
export function docComment(description: unknown, indent: string): string {
  if (typeof description !== "string" || description.trim() === "") return "";
  const lines = description
    .trim()
    .replaceAll("*/", "*\\/")
    .replace(/(?<![A-Za-z0-9])@|@(?=internal|ts-)/g, "&#64;")
    .split(/\r\n|[\n\r\u2028\u2029]/)
    .map((line) => printable(line).trimEnd());
  if (lines.length === 1) return `${indent}/** ${lines[0]} */\n`;
  const body = lines.map((line) => `${indent} *${line && ` ${line}`}\n`);
  return `${indent}/**\n${body.join("")}${indent} */\n`;
}
