// The credentials that a redactor searches for. A peer can add one with every header that it sends,
// so the set is bounded. It keeps the first ones, which came from the user, and the latest ones.

/**
 * A shorter secret is redacted where it is found but not searched for, as it would match other
 * text.
 */
const SHORTEST = 8;
/** Only this much of the start of a longer secret is searched for. */
const LONGEST = 16 * 1024;
const MOST_FIRST = 512;
const MOST_LATEST = 256;

const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);

/**
 * Lists the forms in which a secret may recur: plain, in JSON, in JSON inside JSON, in a URL, and
 * as separate lines.
 */
function formsOf(secret: string): string[] {
  const lines = secret.split("\n").map((line) => line.trim());
  const inUrl = /\p{Cs}/u.test(secret) ? secret : encodeURIComponent(secret);
  const forms = [secret, escaped(secret), escaped(escaped(secret)), inUrl, ...lines.slice(0, 200)];
  return [...new Set(forms)].filter((form) => form.length >= SHORTEST);
}

/** A bounded set of secrets that can be removed from text. */
export class SecretSet {
  readonly #first = new Set<string>();
  readonly #latest = new Set<string>();
  /** The strings to search for. The longest come first, because one secret may contain another. */
  #sought: string[] | undefined;

  add(secret: string): void {
    if (secret.length < SHORTEST) return;
    // The secret is copied, because a slice would keep the whole message that it came from in
    // memory.
    for (const form of formsOf(structuredClone(secret.slice(0, LONGEST)))) {
      if (this.#first.has(form)) continue;
      if (!this.#latest.delete(form)) this.#sought = undefined;
      (this.#first.size < MOST_FIRST ? this.#first : this.#latest).add(form);
      const [oldest = ""] = this.#latest;
      if (this.#latest.size > MOST_LATEST) this.#latest.delete(oldest);
    }
  }

  /** Replaces each secret in the text with `mark`. */
  replace(text: string, mark: string): string {
    this.#sought ??= [...this.#first, ...this.#latest].sort((a, b) => b.length - a.length);
    let safe = text;
    for (const secret of this.#sought) {
      if (!safe.includes(secret)) continue;
      // A secret made of digits is not replaced where it is only part of a longer number.
      const sought = /^\d+$/.test(secret) ? new RegExp(`(?<!\\d)${secret}(?!\\d)`, "g") : secret;
      safe = safe.replaceAll(sought, mark);
    }
    return safe;
  }
}
