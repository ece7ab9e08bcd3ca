import { layOut } from "../../story/indent.js";
import { counted } from "../../story/story.js";
import { button, h, type Child } from "./dom.js";

/** Past this length, colouring and laying out a text would hold the page up. */
const LONGEST = 50_000;

function coloured(token: string, next: string | undefined): Child {
  if (token.startsWith('"')) return h("span", next === ": " ? "key" : "string", token);
  return /^[-\w]/.test(token) ? h("span", "literal", token) : token;
}

/** A block of a peer's text, indented and coloured if it is a JSON object or array. */
export function codeBlock(text: string): HTMLElement {
  if (text.length > LONGEST) {
    const more = button(`Show all ${counted(text.length, "character")}`, () => {
      block.replaceWith(h("pre", "code", text));
    });
    const block = h("div", "", h("pre", "code", `${text.slice(0, LONGEST)}…`), more);
    return block;
  }
  const tokens = /^\s*[[{]/.test(text) ? layOut(text) : undefined;
  return h("pre", "code", tokens?.map((token, at) => coloured(token, tokens[at + 1])) ?? text);
}
