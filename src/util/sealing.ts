// Authenticated encryption with the runtime's Web Crypto: AES-GCM, under a key derived by HKDF.
// Each text gets a salt and so a key of its own, and no amount of use makes a repeated IV matter.
import { fromBase64, toBase64 } from "./encoding.js";

const SALT_BYTES = 16;
const IV_BYTES = 12;

/** What a text is sealed with. `boundTo` is not stored, and must be given again to open it. */
export interface SealingKey {
  secret: string;
  purpose: string;
  boundTo: string;
}

const utf8 = (text: string): Uint8Array<ArrayBuffer> => new TextEncoder().encode(text);

async function cipherFor(
  { secret, purpose, boundTo }: SealingKey,
  head: Uint8Array<ArrayBuffer>,
): Promise<[AesGcmParams, CryptoKey]> {
  const [salt, iv] = [head.subarray(0, SALT_BYTES), head.subarray(SALT_BYTES)];
  const material = await crypto.subtle.importKey("raw", utf8(secret), "HKDF", false, ["deriveKey"]);
  const derivation = { name: "HKDF", hash: "SHA-256", salt, info: utf8(purpose) };
  const cipher = { name: "AES-GCM", length: 256 };
  const key = await crypto.subtle.deriveKey(derivation, material, cipher, false, [
    "encrypt",
    "decrypt",
  ]);
  return [{ name: "AES-GCM", iv, additionalData: utf8(boundTo) }, key];
}

/** Encrypts a text, and gives two parts in base64 with a dot between them. */
export async function sealText(text: string, key: SealingKey): Promise<string> {
  const head = crypto.getRandomValues(new Uint8Array(SALT_BYTES + IV_BYTES));
  const body = await crypto.subtle.encrypt(...(await cipherFor(key, head)), utf8(text));
  return `${toBase64(head)}.${toBase64(new Uint8Array(body))}`;
}

/** Gives the text that was sealed, or nothing if it was altered or the key is another. */
export async function openText(sealed: string, key: SealingKey): Promise<string | undefined> {
  const [head, body, ...more] = sealed.split(".", 3).map(fromBase64);
  if (!head || !body || more.length > 0) return undefined;
  const opened = await crypto.subtle
    .decrypt(...(await cipherFor(key, head)), body)
    .catch(() => undefined);
  return opened && new TextDecoder().decode(opened);
}
