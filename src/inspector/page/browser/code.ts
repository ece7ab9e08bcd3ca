import { formatCount } from "../../explain/format.js";
import { indentedTokens } from "../../explain/indent.js";
import { button, h } from "./dom.js";

/** Indenting and colouring a text longer than this would make the page unresponsive. */
const MAX_FORMATTED_LENGTH = 50_000;

function coloured(token: string, next: string | undefined): Node | string {
  if (token.startsWith('"')) return h("span", next === ": " ? "key" : "string", token);
  return /^[-\w]/.test(token) ? h("span", "literal", token) : token;
}

function linesOf(tokens: string[]): HTMLElement[] {
  const lines = [h("span", "line")];
  for (const [at, token] of tokens.entries()) {
    const [before = "", after] = token.split("\n");
    lines.at(-1)?.append(coloured(before, tokens[at + 1]));
    if (after === undefined) continue;
    const line = h("span", "line", after);
    line.style.setProperty("--indent", String(after.length - after.trimStart().length));
    lines.push(line);
  }
  return lines;
}

/** Renders a peer's text, indented and coloured if it is a JSON object or array. */
export function codeBlock(text: string): HTMLElement {
  if (text.length > MAX_FORMATTED_LENGTH) {
    const more = button(`Show all ${formatCount(text.length, "character")}`, () => {
      block.replaceWith(h("pre", "code", text));
    });
    const block = h("div", "", h("pre", "code", `${text.slice(0, MAX_FORMATTED_LENGTH)}…`), more);
    return block;
  }
  const tokens = /^\s*[[{]/.test(text) ? indentedTokens(text) : undefined;
  return h("pre", "code", tokens ? linesOf(tokens) : text);
}
