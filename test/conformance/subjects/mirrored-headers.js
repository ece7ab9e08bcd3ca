// The model server's comparison of a stateless request's headers with its body.
import { INPUT_SCHEMAS } from "./features.js";
import { key } from "./protocol.js";
import { hasType } from "./schema.js";

/** The methods whose subject is mirrored. Those of the skills extension are not among them. */
const NAMED = /^(tools\/call|prompts\/get|resources\/read|tasks\/.*)$/;

/** Returns the value that each header must have. It is `undefined` if there must be no header. */
function dueHeaders({ method, params }) {
  const standard = Object.entries({
    "mcp-method": method,
    "mcp-protocol-version": params?._meta?.[key("protocolVersion")],
    "mcp-name": NAMED.test(method) && (params?.name ?? params?.uri ?? params?.taskId),
  }).filter(([, value]) => typeof value === "string");
  const schema = method === "tools/call" ? INPUT_SCHEMAS.get(params?.name) : undefined;
  const marked = Object.entries(schema?.properties ?? {}).flatMap(([name, property]) => {
    const header = property["x-mcp-header"]?.toLowerCase();
    const value = params.arguments?.[name] ?? undefined;
    // A value of another type has no form as a header. The tool refuses it.
    const isMirrored = header && (value === undefined || hasType(property, value));
    return isMirrored ? [[`mcp-param-${header}`, value]] : [];
  });
  return [...standard, ...marked];
}

function matches(header, value, omits) {
  if (omits === "falsy values" && value !== undefined && !value) return true;
  if (value === undefined) return header === undefined || omits === "surplus headers";
  if (header === undefined || (/[^\t -~]/.test(header) && omits !== "ASCII")) return false;
  const encoded = omits === "decoding" ? undefined : /^=\?base64\?(.*)\?=$/.exec(header)?.[1];
  const text = encoded === undefined ? header : Buffer.from(encoded, "base64").toString();
  if (typeof value === "number" && omits !== "numbers")
    return /^-?\d+(\.0+)?$/.test(text) && Number(text) === value;
  if (omits === "letter case") return text.toLowerCase() === String(value).toLowerCase();
  return text === String(value);
}

/** Whether every mirrored header agrees with the body. */
export function headersMatch(headers, body, omits) {
  return dueHeaders(body).every(
    ([name, value]) => omits === name || matches(headers[name], value, omits),
  );
}
