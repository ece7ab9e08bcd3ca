// Hides the passwords and tokens in JSON text, wherever a message is recorded or printed.

/** The text that replaces a credential. */
export const REDACTED = "[redacted]";

/** The names of the fields that hold a credential, as the source of a pattern. */
export const SECRET_FIELDS =
  "(?:access|refresh|id|subject)_?token|client_?(?:secret|assertion)|password|api_?key";

/**
 * Makes a function that replaces the string value of each field whose name matches a pattern. A
 * string that was cut off before its closing quote is replaced too.
 */
export function fieldRedactor(names: string): (text: string) => string {
  const field = new RegExp(String.raw`("(?:${names})"\s*:\s*")[^"\\]*(?:\\.[^"\\]*)*`, "gi");
  // This matches the same fields in JSON that is itself inside a string, such as a text block.
  const quoted = new RegExp(
    String.raw`(\\"(?:${names})\\": ?\\")[^"\\]*(?:(?:\\{3}.|\\[^"])[^"\\]*)*`,
    "gi",
  );
  return (text) => text.replace(field, `$1${REDACTED}`).replace(quoted, `$1${REDACTED}`);
}

/** Replaces the string value of each secret field, and leaves the rest of the text as it is. */
export const redactSecretFields = fieldRedactor(SECRET_FIELDS);
