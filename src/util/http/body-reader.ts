import { exceedsBytes } from "../json/values.js";
import { TransientSet } from "../transient.js";
import { BodyBuffer } from "./body.js";
import type { HttpExchange } from "./exchange.js";

/** A body that is being received, or that waits for its turn. */
interface Upload {
  readonly exchange: HttpExchange;
  /** The principal that sends it. */
  readonly party: string | undefined;
  bytes: number;
  /** When its latest bytes came. */
  at: number;
  /** Frees what the upload holds. */
  drop(): void;
}

/** Answers a request whose body is not taken. 413 and 503 stand for the two limits. */
export type BodyRefusal = (
  exchange: HttpExchange,
  status: 400 | 413 | 415 | 503,
  reason?: string,
) => void;

/** An upload that has been silent for this long gives way before those that go on. */
const STALLED_MS = 1000;

/**
 * Reads request bodies, within the limit for each and the limit for all together. When all
 * together are too much, the principal that holds the most loses an upload: one that has stalled,
 * or else its largest. So a small request gets through, whoever else is sending.
 */
export class BodyReader {
  #receiving = 0;
  readonly #uploads = new TransientSet<Upload>();

  constructor(
    private readonly limits: { messageBytes: number; receivingBytes: number },
    private readonly refuse: BodyRefusal,
  ) {}

  /** Calls back with the body, unless the request is refused or its client leaves. */
  read(
    exchange: HttpExchange,
    party: string | undefined,
    then: (text: string, flaw?: string) => void,
  ): void {
    const { limits } = this;
    if (Number(exchange.header("content-length")) > limits.messageBytes)
      return this.refuse(exchange, 413);
    const encoding = exchange.header("content-encoding")?.toLowerCase() ?? "identity";
    let body: BodyBuffer | undefined = new BodyBuffer();
    const upload = { exchange, party, bytes: 0, at: 0, drop: () => (body = undefined) };
    const release = (): void => this.#release(upload);
    exchange.read({
      chunk: (bytes) => {
        if (!body) return false;
        body.add(bytes);
        if (encoding === "identity" && body.bytes <= limits.messageBytes)
          return this.#grow(upload, bytes.length);
        release();
        if (encoding === "identity") this.refuse(exchange, 413);
        else this.refuse(exchange, 415, "The body must have no Content-Encoding.");
        return false;
      },
      end: (given, flaw) => {
        const text = given ?? body?.takeText();
        release();
        if (given !== undefined && exceedsBytes(given, limits.messageBytes))
          this.refuse(exchange, 413);
        else if (text !== undefined) then(text, flaw);
      },
      fail: release,
      refuse: (reason) => {
        if (body) this.refuse(exchange, 400, reason);
        release();
      },
    });
  }

  /** Counts a body that has to wait, until the function that this gives is called. */
  hold(
    exchange: HttpExchange,
    party: string | undefined,
    bytes: number,
    drop: () => void,
  ): () => void {
    const upload = { exchange, party, bytes: 0, at: 0, drop };
    this.#grow(upload, bytes);
    return () => this.#release(upload);
  }

  /** Counts more bytes, and gives false if this upload itself had to be refused for them. */
  #grow(upload: Upload, bytes: number): boolean {
    upload.bytes += bytes;
    upload.at = Date.now();
    this.#uploads.add(upload);
    this.#receiving += bytes;
    while (this.#receiving > this.limits.receivingBytes) {
      const victim = this.#victim(upload);
      this.#release(victim);
      this.refuse(victim.exchange, 503);
    }
    return this.#uploads.has(upload);
  }

  #victim(growing: Upload): Upload {
    const shares = new Map<string | undefined, number>();
    for (const { party, bytes } of this.#uploads)
      shares.set(party, (shares.get(party) ?? 0) + bytes);
    const share = ({ party }: Upload): number => shares.get(party) ?? 0;
    const stalled = ({ at }: Upload): number => Number(growing.at - at > STALLED_MS);
    let victim = growing;
    for (const one of this.#uploads) {
      const worse =
        share(one) - share(victim) || stalled(one) - stalled(victim) || one.bytes - victim.bytes;
      if (worse > 0) victim = one;
    }
    return victim;
  }

  #release(upload: Upload): void {
    if (this.#uploads.delete(upload)) this.#receiving -= upload.bytes;
    upload.drop();
  }
}
