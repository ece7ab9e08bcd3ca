import { MADE_UP } from "./made-up.js";
import type { Happening, HeaderMap } from "./transcript.js";

/** What stands in a transcript where a credential was. */
export const REDACTED = "[redacted]";

const SECRET_NAME = /auth|cookie|credential|key|passw|secret|signature|token/i;
const PUBLIC_HEADER = /^(www-authenticate$|access-control-|mcp-|keep-alive$)/;
const FIELDS = "(?:access|refresh|id)_token|client_secret|password|api_?key";
const SECRET_FIELD = new RegExp(`("(?:${FIELDS})"\\s*:\\s*")[^"\\\\]*(?:\\\\.[^"\\\\]*)*"`, "gi");
// The same, in JSON that a text block carries as a string.
const QUOTED_SECRET_FIELD = new RegExp(`(\\\\"(?:${FIELDS})\\\\": ?\\\\")[^"\\\\]*\\\\"`, "gi");
/** A shorter value is hidden where it stands, but not hunted for: it would match innocent text. */
const SHORTEST_HUNTED = 8;

/** Takes credentials out of what is recorded, and remembers them in case a peer repeats one. */
export class Redactor {
  readonly #secrets = new Set<string>();

  constructor(secrets: Iterable<string> = []) {
    for (const secret of secrets) this.#hide(secret);
  }

  /** A copy that is safe to store. */
  happening(happening: Happening): Happening {
    switch (happening.kind) {
      case "open":
        return { ...happening, target: happening.target && this.url(happening.target) };
      case "request":
        return {
          ...happening,
          headers: this.#headers(happening.headers),
          url: this.url(happening.url),
        };
      case "response":
        return { ...happening, headers: this.#headers(happening.headers) };
      case "event":
        return { ...happening, data: happening.data && this.url(happening.data) };
      case "end":
        return { ...happening, error: happening.error && this.url(happening.error) };
      case "message":
      case "stderr":
      case "note":
        return { ...happening, text: this.text(happening.text) };
      default:
        return happening;
    }
  }

  /** Text without the secrets seen so far, and without the values of password and token fields. */
  text(text: string): string {
    let safe = text
      .replace(SECRET_FIELD, `$1${REDACTED}"`)
      .replace(QUOTED_SECRET_FIELD, `$1${REDACTED}\\"`);
    for (const secret of this.#secrets) safe = safe.replaceAll(secret, REDACTED);
    return safe;
  }

  /** A URL without its user information and secret query values. */
  url(url: string): string {
    const safe = url
      .replace(/:\/\/([^/@\s]+)@/g, (_, user: string) => `://${this.#hide(user)}@`)
      .replace(/([?&][^=&?\s]+=)([^&#\s]*)/g, (whole, name: string, value: string) =>
        SECRET_NAME.test(name) ? name + this.#hide(value) : whole,
      );
    return this.text(safe);
  }

  /** A command's words without the values of flags such as `--token`. */
  words(words: readonly string[]): string[] {
    return words.map((word, index) => {
      const [, name = "", value = ""] = /^([\w-]+=)(.*)$/s.exec(word) ?? [];
      if (SECRET_NAME.test(name)) return name + this.#hide(value);
      const flag = words[index - 1] ?? "";
      const isValue = /^--?[\w-]+$/.test(flag) && !word.startsWith("-");
      return isValue && SECRET_NAME.test(flag) ? this.#hide(word) : this.url(word);
    });
  }

  #headers(headers: HeaderMap): HeaderMap {
    const safe = Object.entries(headers).map(([anyCase, value]) => {
      const name = anyCase.toLowerCase();
      if (PUBLIC_HEADER.test(name) || !SECRET_NAME.test(name)) return [name, this.text(value)];
      const scheme = name.endsWith("authorization") ? (/^\w+ +/.exec(value)?.[0] ?? "") : "";
      return [name, scheme + this.#hide(value.slice(scheme.length))];
    });
    return Object.fromEntries(safe);
  }

  #hide(secret: string): string {
    if (secret === MADE_UP.token || secret === REDACTED) return secret;
    if (secret.length >= SHORTEST_HUNTED) {
      this.#secrets.add(secret).add(JSON.stringify(secret).slice(1, -1));
    }
    return REDACTED;
  }
}

/** The values of those variables or headers whose names suggest a credential. */
export function secretsIn(named: Readonly<Record<string, string | undefined>> = {}): string[] {
  return Object.entries(named).flatMap(([name, value]) =>
    value && SECRET_NAME.test(name) ? [value] : [],
  );
}
