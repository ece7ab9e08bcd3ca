import { invalidParams } from "../../jsonrpc/errors.js";
import { fromBase64, toBase64 } from "../../util/encoding.js";
import { parseJson } from "../../util/json/parse.js";
import { stringify } from "../../util/json/stringify.js";

const FORMAT = "1.";
const SALT_BYTES = 16;
const IV_BYTES = 12;
const SHORTEST_SECRET = 16;

const utf8 = (text: string): Uint8Array<ArrayBuffer> => new TextEncoder().encode(text);

/** Each state has a key of its own, so no amount of traffic makes a repeated IV matter. */
async function keyFor(secret: string, salt: Uint8Array<ArrayBuffer>): Promise<CryptoKey> {
  const material = await crypto.subtle.importKey("raw", utf8(secret), "HKDF", false, ["deriveKey"]);
  const derivation = { name: "HKDF", hash: "SHA-256", salt, info: utf8("requestState") };
  const cipher = { name: "AES-GCM", length: 256 };
  return crypto.subtle.deriveKey(derivation, material, cipher, false, ["encrypt", "decrypt"]);
}

/** Seals the state that a stateless client carries between rounds, so it can neither read nor alter it. */
export class RequestStateCodec {
  readonly #secrets: string[];

  /** The first secret seals; all of them open. Without any, one is drawn for this process. */
  constructor(secret: string | readonly string[] = []) {
    this.#secrets = [secret].flat();
    if (this.#secrets.some((one) => typeof one !== "string" || one.length < SHORTEST_SECRET)) {
      throw new RangeError(`A secret must be at least ${SHORTEST_SECRET} characters, and random.`);
    }
  }

  /** `binding` is not stored, but the state opens only where it is given again. */
  async seal(value: unknown, binding: string, lifeMs: number): Promise<string> {
    const secret = (this.#secrets[0] ??= toBase64(crypto.getRandomValues(new Uint8Array(32))));
    const head = crypto.getRandomValues(new Uint8Array(SALT_BYTES + IV_BYTES));
    const body = await crypto.subtle.encrypt(
      { name: "AES-GCM", iv: head.subarray(SALT_BYTES), additionalData: utf8(binding) },
      await keyFor(secret, head.subarray(0, SALT_BYTES)),
      utf8(stringify({ value, expires: Date.now() + lifeMs })),
    );
    return `${FORMAT}${toBase64(head)}.${toBase64(new Uint8Array(body))}`;
  }

  async open<T>(state: unknown, binding: string): Promise<T> {
    const parts = typeof state === "string" && state.startsWith(FORMAT) ? state.split(".", 4) : [];
    const [head, body] = parts.length === 3 ? parts.slice(1).map(fromBase64) : [];
    for (const secret of this.#secrets) {
      if (!head || !body) break;
      const opened = await crypto.subtle
        .decrypt(
          { name: "AES-GCM", iv: head.subarray(SALT_BYTES), additionalData: utf8(binding) },
          await keyFor(secret, head.subarray(0, SALT_BYTES)),
          body,
        )
        .catch(() => undefined);
      if (!opened) continue;
      const { value, expires } = parseJson(new TextDecoder().decode(opened)) as {
        value: T;
        expires: number;
      };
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
