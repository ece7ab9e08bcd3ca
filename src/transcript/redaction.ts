// Finds credentials by the names of headers, query parameters, flags and JSON fields. A credential
// that is found in a header, a URL or a flag is also remembered, and is redacted wherever it occurs
// later.
import {
  fieldRedactor,
  REDACTED,
  redactSecretFields,
  SECRET_FIELDS,
} from "../util/secret-fields.js";
import type { EntryData, RecordedHeaders } from "./format.js";
import { NONEXISTENT } from "./nonexistent.js";
import { SecretSet } from "./secret-set.js";

const SECRET_WORDS =
  "auth(?!or(?!i))|cookie|credential|key|passw|passphrase|secret|signature|token|(?<![a-z])(?:pat|pass|jwt)(?![a-z])|(?:assertion|dpop)(?![\\w-])|(?<=[_-])pwd(?![a-z])";
const SECRET_NAME = new RegExp(SECRET_WORDS, "i");
/**
 * Matches names that certainly hold a secret, such as `API_TOKEN`, but not `AUTH_MODE` or
 * `MAX_TOKENS`.
 */
const CERTAIN_SECRET_NAME =
  /passw|passphrase|secret|(?:authorization|cookie|key|pat|pass|pwd|jwt|token|bearer|basic)$/i;
/** Matches the start of a path, as the source of a pattern. */
const PATH_START = String.raw`(?:[/~.$]|[a-z]:[\\/])`;
const PATH = new RegExp(`^${PATH_START}`, "i");
/** Matches `Pwd` as the label of a password, but not `PWD` before the working directory. */
const PWD_LABEL = String.raw`pwd(?!\w|["' :=\\]{1,20}${PATH_START})`;
/** Matches a quote, if there is one. JSON in an argument has backslashes before its quotes. */
const QUOTE = String.raw`(?:\\{0,7}["'])?`;
/**
 * Matches a credential inside a longer value, as in `X-Api-Key: …`, `Password=…;` or
 * `{"token":"…"}`. It does not match the port in an address such as `auth:8080`.
 */
const EMBEDDED_SECRET = new RegExp(
  String.raw`(\bBearer +|(?:${SECRET_WORDS}|${PWD_LABEL})[\w-]{0,40}${QUOTE}(?!:\d+(?:/|$)) ?[:=] ?${QUOTE}(?:(?:Bearer|Basic|DPoP|Token) +)?)([^\s"';&]*[^\s"';&\\])`,
  "gi",
);
/** Matches a URL's user information. People often leave an `@` in a password unescaped. */
const USER_INFO = /:\/\/([^/@\s]+(?:@[^/@\s?#"',;]+){0,8})@/g;
const PUBLIC_HEADER = /^(www-authenticate$|access-control-|mcp-|keep-alive$)/;
/** Matches the name of an `Mcp-Param-*` header that mirrors a secret field. */
const MIRRORED_FIELD = new RegExp(`^mcp-param-(?:${SECRET_FIELDS.replace(/_\??/g, "[-_]?")})$`);
const URL_HEADER = /^(location|content-location|referer)$/;

/**
 * Replaces the value of each JSON field whose name ends as a secret's does, such as `token` or
 * `githubAccessToken`, but not `progressToken`. A recording redacts fewer fields, since it is replayed.
 */
export const redactLikelySecretFields = fieldRedactor(
  String.raw`[\w-]{0,60}(?:(?<!(?:progress|page|next|continuation)[_-]?)token|secret|passw(?:or)?d|passphrase|authorization|(?:api|access|private|secret)[_-]?key)`,
);

/**
 * Whether a value is probably a setting, such as `required` or `10000000`, and not a secret.
 * Redacting every later occurrence of such a value would damage ordinary messages.
 */
function isSetting(name: string, value: string): boolean {
  if (/pwd\W{0,20}$/i.test(name) && PATH.test(value)) return true;
  return !CERTAIN_SECRET_NAME.test(name.replace(/\W+$/, "")) && /^([a-z]+|\d+)$/i.test(value);
}

/**
 * Removes credentials from what is recorded, and remembers them in case a peer repeats one later.
 */
export class Redactor {
  readonly #secrets = new SecretSet();

  constructor(secrets: Iterable<string> = []) {
    for (const secret of secrets) this.#hide(secret);
  }

  /** Redacts a secret wherever it occurs from now on. */
  remember(secret: string): void {
    this.#hide(secret);
  }

  /** Returns a copy of an entry that is safe to store. */
  entry(entryData: EntryData): EntryData {
    switch (entryData.kind) {
      case "open":
        return { ...entryData, target: entryData.target && this.url(entryData.target) };
      case "request":
        return {
          ...entryData,
          headers: this.#headers(entryData.headers),
          url: this.url(entryData.url),
        };
      case "response":
        return { ...entryData, headers: this.#headers(entryData.headers) };
      case "event":
        return { ...entryData, data: entryData.data && this.url(entryData.data) };
      case "oauth":
        return {
          ...entryData,
          url: this.url(entryData.url),
          text: entryData.text && this.text(entryData.text),
        };
      case "end":
        return { ...entryData, error: entryData.error && this.url(entryData.error) };
      case "message":
      case "view":
      case "stderr":
      case "note":
        return { ...entryData, text: this.text(entryData.text) };
      default:
        return entryData;
    }
  }

  /** Redacts the secrets that were seen so far, and the values of password and token fields. */
  text(text: string): string {
    return this.#secrets.replace(redactSecretFields(text), REDACTED);
  }

  /** Redacts a URL's user information and the values of its secret query parameters. */
  url(url: string): string {
    const safe = url
      .replace(USER_INFO, (_, user: string) => {
        const hidden = this.#hide(user);
        this.#hide(passwordIn(user));
        return `://${hidden}@`;
      })
      .replace(/([?&][^=&?\s]+=)([^&#\s]*)/g, (whole, name: string, value: string) =>
        SECRET_NAME.test(name) ? name + this.#hide(value, name) : whole,
      );
    return this.text(safe);
  }

  /** Redacts a command and its arguments, including the values of flags such as `--token`. */
  command(words: readonly string[]): string[] {
    return words.map((word, index) => {
      const [, name = "", value = ""] = /^([\w-]+=)(.*)$/s.exec(word) ?? [];
      if (SECRET_NAME.test(name)) return name + this.#hide(value, name);
      const flag = words[index - 1] ?? "";
      const isValue = /^--?[\w-]+$/.test(flag) && !word.startsWith("-");
      if (isValue && SECRET_NAME.test(flag)) return this.#hide(word, flag);
      const unlabelled = word.replace(
        EMBEDDED_SECRET,
        (_, label: string, secret: string) => label + this.#hide(secret, label),
      );
      // The value of a JSON field may go on after a space or a semicolon.
      return this.url(redactLikelySecretFields(unlabelled));
    });
  }

  #headers(headers: RecordedHeaders): RecordedHeaders {
    const safe = Object.entries(headers).map(([anyCase, value]) => {
      const name = anyCase.toLowerCase();
      if (URL_HEADER.test(name)) return [name, this.url(value)];
      if (MIRRORED_FIELD.test(name)) return [name, REDACTED];
      if (PUBLIC_HEADER.test(name) || !SECRET_NAME.test(name)) return [name, this.text(value)];
      const scheme = name.endsWith("authorization") ? (/^\w+ +/.exec(value)?.[0] ?? "") : "";
      return [name, scheme + this.#hide(value.slice(scheme.length))];
    });
    return Object.fromEntries(safe);
  }

  #hide(secret: string, name?: string): string {
    if (secret === NONEXISTENT.token || secret === REDACTED) return secret;
    if (!(name && isSetting(name, secret))) this.#secrets.add(secret);
    return REDACTED;
  }
}

function passwordIn(userInfo: string): string {
  return userInfo.slice(userInfo.indexOf(":") + 1);
}

/**
 * Finds the credentials in environment variables or headers. A whole value counts if its name
 * suggests a secret, and any value is searched for credentials inside it.
 */
export function secretsIn(named: Readonly<Record<string, string | undefined>> = {}): string[] {
  return Object.entries(named).flatMap(([name, value = ""]) => [
    ...(SECRET_NAME.test(name) && !isSetting(name, value) ? [value] : []),
    ...[...value.matchAll(USER_INFO)].map(([, user = ""]) => passwordIn(user)),
    ...[...value.matchAll(EMBEDDED_SECRET)].flatMap(([, label = "", secret = ""]) =>
      isSetting(label, secret) ? [] : secret,
    ),
  ]);
}
