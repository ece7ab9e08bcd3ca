// Estimates the memory that is needed to hold a transcript and to judge it. The estimate is made
// from the text, before it is parsed, because parsing is what could exhaust the heap: a list of
// empty objects takes many times its length, and a batch takes far more than that.
import type { EntryData } from "./format.js";
import { skipString } from "./json.js";

/** The cost of an entry or a batch member, with its parsed message, explanation and findings. */
export const ENTRY_BYTES = 1500;
/** The cost of an object or array, and of one member. A check that is explained parses each twice. */
const NODE_BYTES = 128;
const MEMBER_BYTES = 48;
/** Text is held three times: as it was recorded, and in each of the two parsed forms. */
const COPIES = 3;
/** The overhead of holding one chunk of a stream, beyond its bytes. */
export const CHUNK_BYTES = 256;

/** Returns a fraction of Node's heap limit, in bytes. */
export function heapShare(share: number): number {
  // Every server loads this file, and an import would make its start longer.
  const { getHeapStatistics } = process.getBuiltinModule("node:v8");
  return Math.floor(getHeapStatistics().heap_size_limit * share);
}

/** Formats a number of bytes in MiB, for a message about a limit. */
export function mebibytes(bytes: number): string {
  return `${Math.round(bytes / 2 ** 20).toLocaleString("en")} MiB`;
}

function stringBytes(text: string): number {
  return (/[^\0-\xff]/.test(text) ? 2 : 1) * text.length;
}

/** Estimates the memory that the objects and arrays of a JSON text will take once it is parsed. */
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

/** Estimates the memory that an entry takes while its transcript is judged and explained. */
export function entryBytes(entryData: EntryData): number {
  let bytes = ENTRY_BYTES;
  if (entryData.kind === "message" || entryData.kind === "view")
    bytes += structureBytes(entryData.text);
  const headers = "headers" in entryData ? Object.entries(entryData.headers ?? {}).flat() : [];
  for (const value of [...Object.values(entryData), ...headers])
    if (typeof value === "string") bytes += COPIES * stringBytes(value);
  return bytes + headers.length * MEMBER_BYTES;
}
