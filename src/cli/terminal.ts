import { styleText } from "node:util";
import { stringifyJson } from "../util/json/stringify.js";
import { printable } from "../util/text.js";
import { output } from "./output.js";

type Style = Parameters<typeof styleText>[0];

/** Colours text, unless `NO_COLOR` is set or the stream is not a terminal. */
export function paint(
  style: Style,
  text: string,
  stream: NodeJS.WriteStream = process.stdout,
): string {
  return stream.isTTY && !process.env.NO_COLOR
    ? styleText(style, text, { validateStream: false })
    : text;
}

/** Prints a line of the command's output. */
export function print(line = ""): void {
  output.write(`${line}\n`);
}

/** Prints a value as indented JSON, with any terminal control characters escaped. */
export function printJson(value: unknown): void {
  print(printable(stringifyJson(value, { indent: 2 })));
}
