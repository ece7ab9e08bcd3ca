// Simplifies a tool's input schema for a model API. An API refuses a whole request if it does not
// accept one tool's schema, so every schema is put into a plain form.
import type { JsonSchema } from "../protocol/types.js";
import { visitSchemas } from "../schema/subschemas.js";
import { stringifyJson } from "../util/json/stringify.js";
import { isObject, type JsonObject } from "../util/json/values.js";

/** A JSON Schema whose root is an object with properties. */
export interface ParametersSchema {
  type: "object";
  properties: JsonObject;
  [keyword: string]: unknown;
}

const ROOT_RULES = ["allOf", "anyOf", "oneOf", "not", "enum"];

/** Rewrites one schema in the keywords of draft 2020-12, and gives an array its `items`. */
function toDraft2020(schema: JsonObject): void {
  delete schema.$schema;
  if (typeof schema.$ref === "string") {
    schema.$ref = schema.$ref.replace(/\/items(?=\/\d+(\/|$))/g, "/prefixItems");
  }
  if (Array.isArray(schema.items)) {
    schema.prefixItems = schema.items;
    schema.items = schema.additionalItems ?? {};
    delete schema.additionalItems;
  }
  if ([schema.type].flat().includes("array")) schema.items ??= {};
}

function appendDescription(schema: JsonObject, words: string): void {
  const about = typeof schema.description === "string" ? `${schema.description} ` : "";
  schema.description = about + words;
}

/** Moves each keyword that holds a bigint into the description, as API packages cannot send one. */
function moveBigintsToDescription(root: JsonObject): void {
  const schemas: JsonObject[] = [];
  visitSchemas(root, (schema) => schemas.push(schema));
  const done = new Set<unknown>();
  const holdsBigint = (value: unknown): boolean =>
    typeof value === "object" && value !== null
      ? !done.has(value) && Object.values(value).some(holdsBigint)
      : typeof value === "bigint";
  for (const schema of schemas.reverse()) {
    const moved = Object.entries(schema).filter(([, value]) => holdsBigint(value));
    for (const [keyword] of moved) delete schema[keyword];
    if (moved.length > 0) {
      appendDescription(
        schema,
        `Its schema also says: ${stringifyJson(Object.fromEntries(moved))}`,
      );
    }
    done.add(schema);
  }
}

/** Merges the properties of the root's branches. One that appears twice may take either form. */
function branchProperties(rules: JsonObject): JsonObject {
  const forms = new Map<string, unknown[]>();
  for (const branch of [rules.allOf, rules.anyOf, rules.oneOf].flat()) {
    if (!isObject(branch) || !isObject(branch.properties)) continue;
    for (const [name, form] of Object.entries(branch.properties)) {
      if (!forms.get(name)?.push(form)) forms.set(name, [form]);
    }
  }
  return Object.fromEntries(
    [...forms].map(([name, anyOf]) => [name, anyOf.length === 1 ? anyOf[0] : { anyOf }]),
  );
}

/**
 * Returns a tool's input schema for a model. It accepts everything that the original does, and the
 * server still validates the arguments.
 */
export function parametersOf(inputSchema: JsonSchema): ParametersSchema {
  const root = isObject(inputSchema) ? (structuredClone(inputSchema) as JsonObject) : {};
  visitSchemas(root, toDraft2020);
  const rules: JsonObject = {};
  for (const keyword of ROOT_RULES.filter((one) => one in root)) {
    rules[keyword] = root[keyword];
    delete root[keyword];
  }
  if (Object.keys(rules).length > 0) {
    appendDescription(root, `The arguments must also match this schema: ${stringifyJson(rules)}`);
    delete root.unevaluatedProperties;
  }
  const own = isObject(root.properties) ? root.properties : {};
  const properties = { ...branchProperties(rules), ...own };
  // A bare bigint is no schema. Left there, it would move all of `properties` into the description.
  for (const name in properties) if (typeof properties[name] === "bigint") properties[name] = {};
  const parameters: ParametersSchema = { ...root, type: "object", properties };
  moveBigintsToDescription(parameters);
  return { ...parameters, properties: parameters.properties ?? {} };
}
