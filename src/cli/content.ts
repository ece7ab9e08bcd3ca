// Content, as a person at a terminal reads it.
import { stringify } from "../jsonrpc/stringify.js";
import type { ContentBlock, ResourceContents } from "../protocol/model.js";
import { textOf } from "../protocol/text.js";
import { paint, plain, plainLine } from "./terminal.js";

function binary(what: string, mimeType: string | undefined, base64: string): string {
  const size = Buffer.byteLength(textOf(base64), "base64");
  return paint(
    "dim",
    plainLine(`[${textOf(what)}, ${textOf(mimeType ?? "no type")}, ${size} bytes]`),
  );
}

/** A resource's text, or a line that stands for its bytes. */
export function showContents(contents: ResourceContents): string {
  return "text" in contents
    ? plain(textOf(contents.text))
    : binary(contents.uri, contents.mimeType, contents.blob);
}

/** A block's text, or a line that stands for it. */
export function showBlock(block: ContentBlock): string {
  switch (block?.type) {
    case "text":
      return plain(textOf(block.text));
    case "image":
    case "audio":
      return binary(block.type, block.mimeType, block.data);
    case "resource_link":
      return paint("cyan", plainLine(`[link: ${textOf(block.name)} <${textOf(block.uri)}>]`));
    case "resource":
      return showContents(block.resource);
    default:
      return plain(stringify(block));
  }
}
