import { concat } from "../encoding.js";

const SMALL_CHUNK = 4096;
const utf8 = new TextDecoder();

/** An HTTP body on its way in. */
export class BodyBuffer {
  bytes = 0;
  readonly #chunks: Uint8Array[] = [];

  add(chunk: Uint8Array): void {
    this.bytes += chunk.length;
    // A trickle of tiny chunks is merged, or their wrappers would outweigh the bytes.
    const last = this.#chunks.at(-1);
    const joined = (last?.length ?? SMALL_CHUNK) + chunk.length;
    if (last && joined < SMALL_CHUNK) this.#chunks.splice(-1, 1, concat([last, chunk]));
    else this.#chunks.push(chunk);
  }

  /** Gives the text, and lets go of the bytes. */
  takeText(): string {
    return utf8.decode(concat(this.#chunks.splice(0)));
  }
}

/** A `Content-Type` without its parameters, in lower case. */
export function mediaType(contentType = ""): string {
  if (contentType === "application/json") return contentType;
  return (contentType.split(";", 1)[0] ?? "").trim().toLowerCase();
}
