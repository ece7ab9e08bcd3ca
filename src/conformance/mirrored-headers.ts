// The HTTP headers in which a stateless request repeats parts of its body.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/streamable-http
import type { RecordedHeaders } from "../transcript/format.js";
import { dig, isRecord, items, members, show, stringOrJson } from "../transcript/json.js";
import { META } from "../transcript/revisions.js";
import { REDACTED } from "../util/secret-fields.js";

/** A tool parameter that carries `x-mcp-header`. */
export interface HeaderAnnotation {
  name: unknown;
  type: unknown;
  /**
   * The names of the `properties` that lead to it, or `undefined` if it is under another keyword.
   */
  path?: string[];
}

const NAMED_BY = new Map([
  ["tools/call", "name"],
  ["prompts/get", "name"],
  ["resources/read", "uri"],
  ["tasks/get", "taskId"],
  ["tasks/update", "taskId"],
  ["tasks/cancel", "taskId"],
]);
const SCHEMA_MAPS = ["$defs", "definitions", "patternProperties", "dependentSchemas"];
const SCHEMA_HOLDERS =
  "items prefixItems contains additionalProperties allOf anyOf oneOf not if then else".split(" ");
const BASE64_FORM = /^=\?base64\?(.*)\?=$/s;
const MAX_DEPTH = 64;

/** Finds every `x-mcp-header` annotation in a schema. */
export function headerAnnotationsIn(root: unknown): HeaderAnnotation[] {
  const found: HeaderAnnotation[] = [];
  const visit = (schema: unknown, depth: number, path?: string[]): void => {
    if (!isRecord(schema) || depth > MAX_DEPTH) return;
    if ("x-mcp-header" in schema) {
      found.push({ name: schema["x-mcp-header"], type: schema.type, path });
    }
    for (const [name, property] of members(schema.properties)) {
      visit(property, depth + 1, path && [...path, name]);
    }
    const others = [
      ...SCHEMA_MAPS.flatMap((keyword) => members(schema[keyword]).map(([, held]) => held)),
      ...SCHEMA_HOLDERS.flatMap((keyword) => [schema[keyword], ...items(schema[keyword])]),
    ];
    for (const other of others) visit(other, depth + 1);
  };
  visit(root, 0, []);
  return found;
}

/**
 * Returns the reason why a schema's `x-mcp-header` annotations make its tool invalid, if they do.
 */
export function headerAnnotationFlaw(schema: unknown): string | undefined {
  const seen = new Set<string>();
  for (const { name, type, path } of headerAnnotationsIn(schema)) {
    if (typeof name !== "string" || !/^[\w!#$%&'*+.^`|~-]+$/.test(name)) {
      return `${show(name)}, which is not a header name`;
    }
    if (seen.has(name.toLowerCase())) return `${show(name)} twice`;
    seen.add(name.toLowerCase());
    if (!path?.length) return `${show(name)} outside a chain of properties`;
    const types = [type].flat().filter((one) => one !== "null" && one !== undefined);
    if (!types.every((one) => one === "string" || one === "integer" || one === "boolean")) {
      return `${show(name)} on a parameter of type ${show(type)}`;
    }
  }
  return undefined;
}

/** Whether each mirrored argument that is present has the type that its schema declares. */
export function canMirror(schema: unknown, args: unknown): boolean {
  return headerAnnotationsIn(schema).every(({ type, path = [] }) => {
    const value = dig(args, ...path) ?? undefined;
    const actual = Number.isSafeInteger(value) ? "integer" : typeof value;
    const parentIsObject = path
      .slice(0, -1)
      .every((_, at) => isRecord(dig(args, ...path.slice(0, at + 1)) ?? {}));
    return (
      parentIsObject &&
      (value === undefined || [type ?? ["string", "integer", "boolean"]].flat().includes(actual))
    );
  });
}

/** Writes a value in the `=?base64?…?=` form of a header. */
export function toBase64Header(value: string): string {
  return `=?base64?${Buffer.from(value).toString("base64")}?=`;
}

/** Writes a value for a header, in the base64 form if it cannot be sent as it is. */
export function toMirroredHeader(value: unknown): string {
  const text = stringOrJson(value);
  return /[^ -~]|^ | $/.test(text) || BASE64_FORM.test(text) ? toBase64Header(text) : text;
}

/**
 * Returns the values that a stateless request must repeat in headers, by header name. A value of
 * `undefined` means that the header must not be sent.
 */
export function mirroredValues(body: unknown, tool?: unknown): Map<string, unknown> {
  const method = dig(body, "method");
  const values = new Map<string, unknown>([["mcp-method", method]]);
  const version = dig(body, "params", "_meta", META.version);
  if (typeof version === "string") values.set("mcp-protocol-version", version);
  const name = typeof method === "string" && dig(body, "params", NAMED_BY.get(method) ?? "");
  if (typeof name === "string") values.set("mcp-name", name);
  const schema = dig(tool, "inputSchema");
  for (const { name, path = [] } of headerAnnotationFlaw(schema)
    ? []
    : headerAnnotationsIn(schema)) {
    const value = dig(body, "params", "arguments", ...path) ?? undefined;
    if (typeof value !== "object") values.set(`mcp-param-${String(name).toLowerCase()}`, value);
  }
  return values;
}

/** Describes the first header that does not mirror the body, if there is one. */
export function mirrorFlaw(
  headers: RecordedHeaders,
  body: unknown,
  tool?: unknown,
): string | undefined {
  for (const [name, value] of mirroredValues(body, tool)) {
    const sent = headers[name];
    if (sent === undefined && value === undefined) continue;
    if (sent === undefined) return `no ${name} header`;
    const encoded = BASE64_FORM.exec(sent)?.[1];
    const text = encoded === undefined ? sent : Buffer.from(encoded, "base64").toString();
    const isNumeral = typeof value === "number" && /^-?\d[\d.eE+-]*$/.test(text);
    const same = isNumeral ? Number(text) === value : text === stringOrJson(value);
    if (text.includes(REDACTED) || stringOrJson(value).includes(REDACTED)) continue;
    if (!same || value === undefined || /[^\t -~]/.test(sent)) {
      return `${name}: ${show(sent)} for ${show(value)}`;
    }
  }
  return undefined;
}
