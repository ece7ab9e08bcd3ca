// What it costs to hold a conversation and to judge it. The cost is told from the text, before that
// is parsed: a list of empty objects weighs many times its length, and a batch far more than that.
import { getHeapStatistics } from "node:v8";
import type { Happening } from "./format.js";
import { skipString } from "./json.js";

/** An entry or a member of a batch, with its message, its step and its findings. */
export const ENTRY_BYTES = 1500;
/** An object or an array, and one member of it, in the two readings that a story needs. */
const NODE_BYTES = 128;
const MEMBER_BYTES = 48;
/** Text is held as it came, and once more in each reading. */
const COPIES = 3;
/** What a piece of a stream costs beyond its bytes. */
export const CHUNK_BYTES = 256;

/** A share of the memory that Node lets this process use. */
export function heapShare(share: number): number {
  return Math.floor(getHeapStatistics().heap_size_limit * share);
}

/** A number of bytes as a limit's message gives it. */
export function mebibytes(bytes: number): string {
  return `${Math.round(bytes / 2 ** 20).toLocaleString("en")} MiB`;
}

function stringBytes(text: string): number {
  return (/[^\0-\xff]/.test(text) ? 2 : 1) * text.length;
}

/** The memory that the objects and arrays of a JSON text will take. */
export function structureBytes(text: string): number {
  const isBatch = /^\s*\[/.test(text);
  let [bytes, depth] = [0, 0];
  for (let at = 0; at < text.length; at++) {
    const mark = text[at];
    if (mark === '"') at = skipString(text, at);
    else if (mark === ",") bytes += isBatch && depth === 1 ? ENTRY_BYTES : MEMBER_BYTES;
    else if (mark === "}" || mark === "]") depth--;
    else if (mark === "{" || mark === "[") {
      depth++;
      bytes += NODE_BYTES;
    }
  }
  return bytes;
}

/** About how much memory an entry takes while its transcript is judged and told. */
export function entryBytes(happening: Happening): number {
  let bytes = ENTRY_BYTES;
  if (happening.kind === "message") bytes += structureBytes(happening.text);
  const headers = "headers" in happening ? Object.entries(happening.headers ?? {}).flat() : [];
  for (const value of [...Object.values(happening), ...headers])
    if (typeof value === "string") bytes += COPIES * stringBytes(value);
  return bytes + headers.length * MEMBER_BYTES;
}
