import { isRecordedId } from "../../transcript/envelope.js";
import { isNumber } from "../../transcript/numbers.js";
import { formatted, is } from "./shape.js";

// These expressions repeat nothing but character classes, so their time is linear on any text.
const SCHEME = /^[a-z][a-z\d+.-]*:/i;
const NOT_IN_URI = /[^\w\-.~:/?#[\]@!$&'()*+,;=%]|%(?![\da-f]{2})/i;
const NOT_IN_LITERAL = /[\p{Cc} "<>\\^`{|}]|%(?![\da-f]{2})/iu;
const VARIABLE = /^[\w%][\w%.]*(\*|:[1-9]\d{0,3})?$/;
const LABEL = /^[a-z]([a-z\d-]*[a-z\d])?$/i;
const KEY_NAME = /^([a-z\d]([\w.-]*[a-z\d])?)?$/i;

function isUri(text: string): boolean {
  return SCHEME.test(text) && !NOT_IN_URI.test(text);
}

function isTemplate(text: string): boolean {
  return text.split(/\{([^{}]*)\}/).every((part, index) => {
    if (index % 2 === 0) return !NOT_IN_LITERAL.test(part);
    const variables = part.replace(/^[+#./;?&]/, "").split(",");
    return variables.every((variable) => VARIABLE.test(variable));
  });
}

function isMetaKey(key: string): boolean {
  const slash = key.indexOf("/");
  const labels = slash === -1 ? [] : key.slice(0, slash).split(".");
  return labels.every((label) => LABEL.test(label)) && KEY_NAME.test(key.slice(slash + 1));
}

/** A request id or a progress token. */
export const id = is("a string or an integer", isRecordedId);

/** A weight from 0 to 1. */
export const fraction = is(
  "a number from 0 to 1",
  (value) => isNumber(value) && Number(value) >= 0 && Number(value) <= 1,
);

/** An absolute URI. */
export const uri = formatted("uri", "a URI as RFC 3986 defines it", isUri);

/** A URI template. */
export const uriTemplate = formatted("uri-template", "an RFC 6570 template", isTemplate);

/** Binary data. */
export const base64 = formatted(
  "base64",
  "base64",
  (text) => text.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(text),
);

/** A media type, with or without parameters. */
export const mimeType = formatted("mime", "a MIME type", (text) =>
  /^[\w!#$&^.+-]+\/[\w!#$&^.+*-]+ *(;|$)/.test(text),
);

/** A date, or a date and a time. */
export const timestamp = formatted("timestamp", "an ISO 8601 timestamp", (text) =>
  /^\d{4}-?\d\d-?\d\d([T ]\d\d(:?\d\d){0,2}([.,]\d+)?(Z|[+-]\d\d(:?\d\d)?)?)?$/i.test(text),
);

/** The URI of an icon. */
export const iconSource = formatted("icon", "an HTTP, HTTPS or data URI", (text) =>
  /^(https?|data):/i.test(text),
);

/** A key of `_meta`. */
export const metaKey = formatted("meta-key", "a name with an optional dotted prefix", isMetaKey);

/** The identifier of an extension. */
export const extensionKey = formatted(
  "extension-key",
  "a name with a dotted prefix and a slash",
  (key) => key.includes("/") && isMetaKey(key),
);
