// Hides the passwords and tokens in JSON text, wherever a message is recorded or printed.

/** The text that replaces a credential. */
export const REDACTED = "[redacted]";

/** The names of the fields that hold a credential, as the source of a pattern. */
export const SECRET_FIELDS = "(?:access|refresh|id)_?token|client_?secret|password|api_?key";
const FIELD = new RegExp(`("(?:${SECRET_FIELDS})"\\s*:\\s*")[^"\\\\]*(?:\\\\.[^"\\\\]*)*"`, "gi");
// This matches the same fields in JSON that is itself inside a string, such as a text block.
const QUOTED_FIELD = new RegExp(`(\\\\"(?:${SECRET_FIELDS})\\\\": ?\\\\")[^"\\\\]*\\\\"`, "gi");

/** Replaces the string value of each secret field, and leaves the rest of the text as it is. */
export function redactSecretFields(text: string): string {
  return text.replace(FIELD, `$1${REDACTED}"`).replace(QUOTED_FIELD, `$1${REDACTED}\\"`);
}
