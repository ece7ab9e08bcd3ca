// Answers a server's elicitation requests from the terminal, or from lines piped to stdin.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/client/elicitation
import { createInterface, type Interface } from "node:readline";
import { fieldsOf, type ElicitParams, type ElicitResult } from "../protocol/input-requests.js";
import { resolveLimits } from "../protocol/limits.js";
import { SchemaCompiler } from "../schema/compiler.js";
import { isObject, type JsonObject } from "../util/json/values.js";
import { messageOf, printable, printableLine, textOf } from "../util/text.js";
import { typedValue } from "./arguments.js";
import { clearProgress, printNote } from "./status.js";
import { paint } from "./terminal.js";

const YES = /^(y|yes|true)$/i;
const NO = /^(n|no|false)$/i;

class InputEnded extends Error {}

/** Returns the values that a field allows, each with its label. */
function choicesOf(field: JsonObject): string[] {
  const source = isObject(field.items) ? field.items : field;
  if (Array.isArray(source.enum)) return source.enum.map(textOf);
  return [source.oneOf, source.anyOf]
    .flat()
    .filter(isObject)
    .map((choice) => `${textOf(choice.const)} (${textOf(choice.title)})`);
}

function labelOf(name: string, field: JsonObject, required: boolean): string {
  const hints = [
    field.description && textOf(field.description),
    field.type === "boolean" ? "y/n" : choicesOf(field).join(", "),
    field.type === "array" && "separate with commas",
    field.default === undefined ? !required && "optional" : `default ${textOf(field.default)}`,
  ].filter(Boolean);
  return `${textOf(field.title ?? name)}${hints.length > 0 ? ` [${hints.join("; ")}]` : ""}: `;
}

/** Whether the spaces around a field's answer are part of the answer. */
function isFreeText(field: JsonObject): boolean {
  return field.type === "string" && field.format === undefined && choicesOf(field).length === 0;
}

function valueOf(name: string, text: string, field: JsonObject): unknown {
  if (field.type === "array") return text.split(",").map((item) => item.trim());
  if (field.type === "boolean" && (YES.test(text) || NO.test(text))) return YES.test(text);
  return typedValue(name, text, field, field);
}

/** Asks the user one question at a time. Stdin is not opened until the first question. */
export class TerminalElicitation {
  readonly #schemas = new SchemaCompiler(resolveLimits());
  #input?: { terminal: Interface; lines: AsyncIterator<string> };
  #queue: Promise<unknown> = Promise.resolve();

  /** Asks a question once the earlier ones have been answered. The end of input cancels it. */
  ask(params: ElicitParams, serverName: string): Promise<ElicitResult> {
    const answer = this.#queue.then(() => this.#ask(params, serverName));
    this.#queue = answer.catch(() => {});
    return answer.catch((error: unknown) => {
      if (!(error instanceof InputEnded)) throw error;
      printNote("Input ended, so the question is cancelled.");
      return { action: "cancel" };
    });
  }

  close(): void {
    this.#input?.terminal.close();
  }

  async #ask(params: ElicitParams, serverName: string): Promise<ElicitResult> {
    clearProgress();
    const heading = paint("bold", `${printableLine(serverName)} asks:`, process.stderr);
    process.stderr.write(`${heading} ${printable(params.message)}\n`);
    if (params.mode === "url") {
      const url = new URL(params.url);
      process.stderr.write(`  Open this page, on ${url.host}, in a browser:\n  ${url.href}\n`);
      if (url.hostname.includes("xn--"))
        printNote("  Careful: that name uses letters that can imitate another site's.");
      return this.#confirm("Done?");
    }
    const fields = fieldsOf(params.requestedSchema);
    if (fields.length === 0) return this.#confirm("Go ahead?");
    printNote("  Type !decline at any field to decline.");
    const content = new Map<string, unknown>();
    for (const [name, field] of fields) {
      const required = [params.requestedSchema.required].flat().includes(name);
      const answer = await this.#askField(name, field, required);
      if (!answer) return { action: "decline" };
      if (answer.value !== undefined) content.set(name, answer.value);
    }
    // Piped answers were written beforehand, so only a person needs to review them.
    const review = process.stdin.isTTY ? await this.#readLine("Send these? [Y/n/e to edit] ") : "";
    if (NO.test(review)) return { action: "decline" };
    if (review !== "" && !YES.test(review)) return this.#ask(params, serverName);
    return { action: "accept", content: Object.fromEntries(content) };
  }

  async #confirm(prompt: string): Promise<ElicitResult> {
    const yes = YES.test(await this.#readLine(`${prompt} [y/N] `));
    return yes ? { action: "accept", content: {} } : { action: "decline" };
  }

  /** Asks for a field until its value is valid. Returns `undefined` if the user declines. */
  async #askField(
    name: string,
    field: JsonObject,
    required: boolean,
  ): Promise<{ value: unknown } | undefined> {
    for (;;) {
      const typed = await this.#readRawLine(labelOf(name, field, required));
      const text = typed.trim();
      if (text === "!decline") return undefined;
      if (text === "" && (!required || field.default !== undefined))
        return { value: field.default };
      try {
        if (text === "") throw new Error(`${name} is required.`);
        const value = valueOf(name, isFreeText(field) ? typed : text, field);
        const problem = await this.#problemOf(name, value, field);
        if (problem === undefined) return { value };
        printNote(`  ${problem}`);
      } catch (error) {
        printNote(`  ${messageOf(error)}`);
      }
    }
  }

  async #problemOf(name: string, value: unknown, field: JsonObject): Promise<string | undefined> {
    const form = { type: "object", properties: { [name]: field } };
    try {
      return (await this.#schemas.parser(form, "peer").parse({ [name]: value })).problem;
    } catch {
      // If the field's schema cannot be compiled here, the server has to check the value.
      return undefined;
    }
  }

  async #readLine(prompt: string): Promise<string> {
    return (await this.#readRawLine(prompt)).trim();
  }

  async #readRawLine(prompt: string): Promise<string> {
    if (!this.#input) {
      const terminal = createInterface({ input: process.stdin, terminal: false });
      this.#input = { terminal, lines: terminal[Symbol.asyncIterator]() };
    }
    process.stderr.write(`  ${printableLine(prompt, 500)}`);
    const { done, value } = await this.#input.lines.next();
    if (done || !process.stdin.isTTY) process.stderr.write("\n");
    if (done) throw new InputEnded();
    return value;
  }
}
