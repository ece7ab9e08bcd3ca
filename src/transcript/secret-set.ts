// The credentials that a redactor searches for. A peer can add one with every header that it sends,
// so the set is bounded. It keeps the first ones, which came from the user, and the latest ones.

/**
 * A shorter secret is redacted where it is found but not searched for, as it would match other
 * text.
 */
const MIN_LENGTH = 8;
/** Only this much of the start of a longer secret is searched for. */
const MAX_LENGTH = 16 * 1024;
const MAX_FIRST = 512;
const MAX_LATEST = 256;

const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);

/**
 * Lists the forms in which a secret may recur: plain, in JSON, in JSON inside JSON, in a URL, and
 * as separate lines.
 */
function formsOf(secret: string): string[] {
  const lines = secret.split("\n").map((line) => line.trim());
  const inUrl = /\p{Cs}/u.test(secret) ? secret : encodeURIComponent(secret);
  const forms = [secret, escaped(secret), escaped(escaped(secret)), inUrl, ...lines.slice(0, 200)];
  return [...new Set(forms)].filter((form) => form.length >= MIN_LENGTH);
}

/** A bounded set of secrets that can be removed from text. */
export class SecretSet {
  readonly #first = new Set<string>();
  readonly #latest = new Set<string>();
  /** The strings to search for. The longest come first, because one secret may contain another. */
  #searchOrder: string[] | undefined;

  add(secret: string): void {
    if (secret.length < MIN_LENGTH) return;
    // The secret is copied, because a slice would keep the whole message that it came from in
    // memory.
    for (const form of formsOf(structuredClone(secret.slice(0, MAX_LENGTH)))) {
      if (this.#first.has(form)) continue;
      if (!this.#latest.delete(form)) this.#searchOrder = undefined;
      (this.#first.size < MAX_FIRST ? this.#first : this.#latest).add(form);
      const [oldest = ""] = this.#latest;
      if (this.#latest.size > MAX_LATEST) this.#latest.delete(oldest);
    }
  }

  /** Replaces each secret in the text with `mark`. */
  replace(text: string, mark: string): string {
    this.#searchOrder ??= [...this.#first, ...this.#latest].sort((a, b) => b.length - a.length);
    let safe = text;
    for (const secret of this.#searchOrder) {
      if (!safe.includes(secret)) continue;
      // A secret made of digits is not replaced where it is only part of a longer number.
      const pattern = /^\d+$/.test(secret) ? new RegExp(`(?<!\\d)${secret}(?!\\d)`, "g") : secret;
      safe = safe.replaceAll(pattern, mark);
    }
    return safe;
  }
}
