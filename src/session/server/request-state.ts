// `requestState` passes through the client, so the spec has a server treat it as an attacker's
// input. It is encrypted, it expires, and it opens only for the request that it was made for.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/mrtr#server-requirements-basic-workflow
import { invalidParams } from "../../jsonrpc/errors.js";
import { toBase64 } from "../../util/encoding.js";
import { parseJson } from "../../util/json/parse.js";
import { stringifyJson } from "../../util/json/stringify.js";
import { openText, sealText } from "../../util/sealing.js";

/** A state begins with the version of its format. */
const FORMAT = "1.";
const SHORTEST_SECRET = 16;
const purpose = "requestState";

/** Seals the state that a stateless client carries between rounds, and opens it again. */
export class RequestStateCodec {
  readonly #secrets: string[];

  /**
   * The first secret encrypts, and any of them decrypts. Without one, this process draws its own.
   */
  constructor(secret: string | readonly string[] = []) {
    this.#secrets = [secret].flat();
    if (this.#secrets.some((one) => typeof one !== "string" || one.length < SHORTEST_SECRET))
      throw new RangeError(`A secret must be at least ${SHORTEST_SECRET} characters, and random.`);
  }

  /** Seals a value so that it opens only with the same `fingerprint`, and only for `lifeMs`. */
  async seal(value: unknown, fingerprint: string, lifeMs: number): Promise<string> {
    const secret = (this.#secrets[0] ??= toBase64(crypto.getRandomValues(new Uint8Array(32))));
    const text = stringifyJson({ value, expires: Date.now() + lifeMs });
    return FORMAT + (await sealText(text, { secret, purpose, boundTo: fingerprint }));
  }

  async open<T>(state: unknown, fingerprint: string): Promise<T> {
    const isOurs = typeof state === "string" && state.startsWith(FORMAT);
    for (const secret of this.#secrets) {
      const text =
        isOurs &&
        (await openText(state.slice(FORMAT.length), { secret, purpose, boundTo: fingerprint }));
      if (!text) continue;
      const { value, expires } = parseJson(text) as { value: T; expires: number };
      if (expires > Date.now()) return value;
      throw invalidParams(
        "The requestState has expired (limits.questionMs). Start the request again without it.",
      );
    }
    throw invalidParams(
      "The requestState failed its integrity check: it was altered, belongs to another request or " +
        "caller, or was sealed with another secret. Start the request again without it.",
    );
  }
}
