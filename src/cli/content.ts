// Content, as a person at a terminal reads it.
import type { ContentBlock, ResourceContents } from "../protocol/types.js";
import { stringify } from "../util/json/stringify.js";
import { printable, printableLine, textOf } from "../util/text.js";
import { paint } from "./terminal.js";

function binary(what: string, mimeType: string | undefined, base64: string): string {
  const size = Buffer.byteLength(textOf(base64), "base64");
  return paint(
    "dim",
    printableLine(`[${textOf(what)}, ${textOf(mimeType ?? "no type")}, ${size} bytes]`),
  );
}

/** A resource's text, or a line that stands for its bytes. */
export function showContents(contents: ResourceContents): string {
  return "text" in contents
    ? printable(textOf(contents.text))
    : binary(contents.uri, contents.mimeType, contents.blob);
}

/** A block's text, or a line that stands for it. */
export function showBlock(block: ContentBlock): string {
  switch (block?.type) {
    case "text":
      return printable(textOf(block.text));
    case "image":
    case "audio":
      return binary(block.type, block.mimeType, block.data);
    case "resource_link":
      return paint("cyan", printableLine(`[link: ${textOf(block.name)} <${textOf(block.uri)}>]`));
    case "resource":
      return showContents(block.resource);
    default:
      return printable(stringify(block));
  }
}
