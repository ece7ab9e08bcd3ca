import { ValueError } from "./json/values.js";

const CHUNK = 3 * 8192;

/** Bytes as base64. */
export function toBase64(bytes: Uint8Array): string {
  let text = "";
  // Chunks are a multiple of three bytes, so only the last one is padded.
  for (let at = 0; at < bytes.length; at += CHUNK) {
    text += btoa(Reflect.apply(String.fromCharCode, null, bytes.subarray(at, at + CHUNK)));
  }
  return text;
}

/** Base64 as bytes, or nothing if the text is not the one spelling that `toBase64` gives them. */
export function fromBase64(text: string): Uint8Array<ArrayBuffer> | undefined {
  try {
    const binary = atob(text);
    if (btoa(binary) !== text) return undefined;
    return new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at));
  } catch {
    return undefined;
  }
}

/** The SHA-256 of some text, as base64. */
export async function digest(text: string): Promise<string> {
  const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return toBase64(new Uint8Array(hash));
}

/** Joins byte chunks into one array. */
export function concat(chunks: readonly Uint8Array[]): Uint8Array {
  if (chunks.length === 1 && chunks[0]) return chunks[0];
  const whole = new Uint8Array(chunks.reduce((size, chunk) => size + chunk.length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    whole.set(chunk, offset);
    offset += chunk.length;
  }
  return whole;
}

/** Gives base64 padded and on one line. It throws if the text is not base64. */
export function readBase64(text: string, field: string): string {
  const joined = text.includes("\n") ? text.replace(/\r?\n/g, "") : text;
  const end = joined.length - (joined.endsWith("==") ? 2 : joined.endsWith("=") ? 1 : 0);
  if (joined.length % 4 === 0 && !/[^A-Za-z\d+/]/.test(joined.slice(0, end))) return joined;
  const hint = text.startsWith("data:") ? ', without "data:…;base64," before it' : "";
  throw new ValueError(`${field} must be base64${hint}`);
}
