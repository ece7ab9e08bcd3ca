// The credentials that a redactor looks for. A peer can add to them with every header that it sends,
// so only the first ones, which the user gave, and the latest ones are kept.

/** A shorter value is hidden where it stands, but not looked for: it would match innocent text. */
const SHORTEST = 8;
/** Of a longer value, only the start is looked for. */
const LONGEST = 16 * 1024;
const MOST_FIRST = 512;
const MOST_LATEST = 256;

const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);

/** A secret as it may be repeated: in JSON, in JSON inside JSON, in a URL, or line by line. */
function formsOf(secret: string): string[] {
  const lines = secret.split("\n").map((line) => line.trim());
  const inUrl = /\p{Cs}/u.test(secret) ? secret : encodeURIComponent(secret);
  const forms = [secret, escaped(secret), escaped(escaped(secret)), inUrl, ...lines.slice(0, 200)];
  return [...new Set(forms)].filter((form) => form.length >= SHORTEST);
}

/** A bounded set of secrets, which can be taken out of text. */
export class SecretSet {
  readonly #first = new Set<string>();
  readonly #latest = new Set<string>();
  /** What is looked for. The longest come first, as one secret may be a part of another. */
  #sought: string[] | undefined;

  /** Remembers a secret. */
  add(secret: string): void {
    if (secret.length < SHORTEST) return;
    // A slice would keep the whole message alive that it was cut from.
    for (const form of formsOf(structuredClone(secret.slice(0, LONGEST)))) {
      if (this.#first.has(form)) continue;
      if (!this.#latest.delete(form)) this.#sought = undefined;
      (this.#first.size < MOST_FIRST ? this.#first : this.#latest).add(form);
      const [oldest = ""] = this.#latest;
      if (this.#latest.size > MOST_LATEST) this.#latest.delete(oldest);
    }
  }

  /** Text with a mark in the place of each secret. */
  replace(text: string, mark: string): string {
    this.#sought ??= [...this.#first, ...this.#latest].sort((a, b) => b.length - a.length);
    let safe = text;
    for (const secret of this.#sought) {
      if (!safe.includes(secret)) continue;
      // Digits that are only a part of a longer number belong to that number.
      const sought = /^\d+$/.test(secret) ? new RegExp(`(?<!\\d)${secret}(?!\\d)`, "g") : secret;
      safe = safe.replaceAll(sought, mark);
    }
    return safe;
  }
}
