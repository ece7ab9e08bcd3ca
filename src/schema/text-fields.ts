// Reads the schema of an object whose fields all arrive as text, as the arguments of a prompt do.
// It finds out what each field holds, so that "3" can become a number before it is validated.
import type { JsonSchema, PromptArgument } from "../protocol/types.js";
import { parseJson } from "../util/json/parse.js";
import { isObject } from "../util/json/values.js";
import { quote } from "../util/text.js";
import type { SchemaParser } from "./compiler.js";
import { withBranches, type NormalSchema, type Subschema } from "./normalize.js";
import { SchemaReferences } from "./references.js";
import { schemasForMember } from "./values.js";

/** One property of the object. */
export interface TextField extends PromptArgument {
  /** The values that the schema lists for it, as text. */
  choices: string[];
}

/** What a field may hold: any value of these types, or one of these choices. */
interface Holdings {
  types: unknown[];
  choices: unknown[];
}

const SCALAR_TYPES: unknown[] = ["string", "number", "integer", "boolean"];
const JSON_SCALAR = /^(true|false|null|-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?)$/;

function holdingsOf(schemas: readonly Subschema[]): Holdings {
  const listed = schemas.filter((schema) => "const" in schema || "enum" in schema);
  return {
    types: schemas.filter((schema) => !listed.includes(schema)).flatMap(({ type }) => type ?? []),
    choices: listed.flatMap((schema) => ("const" in schema ? [schema.const] : schema.enum)),
  };
}

function schemasOfField(normal: NormalSchema, name: string): Subschema[] {
  return schemasForMember(normal, withBranches([normal.root], normal), name);
}

/** Whether every valid object has a field, whichever branch of a union it matches. */
function isRequired(normal: NormalSchema, schema: Subschema | undefined, name: string): boolean {
  if (!schema) return false;
  const { required, $ref = "", allOf = [], anyOf, oneOf } = schema;
  const requires = (branch: Subschema | undefined): boolean => isRequired(normal, branch, name);
  return (
    [required].flat().includes(name) ||
    [normal.named.get($ref), ...allOf].some(requires) ||
    [anyOf, oneOf].some((branches) => branches?.every(requires))
  );
}

/** Returns these schemas as they were written, and then their branches and references' targets. */
function writtenBranches(schemas: unknown[], references: SchemaReferences): JsonSchema[] {
  const found = new Set(schemas.filter(isObject));
  for (const schema of found) {
    const { $ref, allOf, anyOf, oneOf } = schema;
    const target = typeof $ref === "string" && references.resolve(schema, $ref).target;
    for (const branch of [target, allOf, anyOf, oneOf].flat().filter(isObject)) found.add(branch);
  }
  return [...found];
}

/** Makes a function that gives a field's title and description, which the normal form drops. */
function labelReader(json: JsonSchema): (name: string) => Omit<PromptArgument, "name"> {
  const references = new SchemaReferences(json);
  const holders = writtenBranches([json], references);
  return (name) => {
    const own = holders.map(({ properties }) => isObject(properties) && properties[name]);
    // The label of one choice among several does not describe the field.
    const schemas = writtenBranches(own, references).filter(
      (schema) => own.includes(schema) || !("const" in schema),
    );
    const first = (keyword: string): string | undefined =>
      schemas.map((schema) => schema[keyword]).find((text) => typeof text === "string");
    return { title: first("title"), description: first("description") };
  };
}

/** Lists the fields of an object's schema. It throws for one that text cannot express. */
export function textFieldsOf({ json, normal }: SchemaParser): TextField[] {
  const names = withBranches([normal.root], normal).flatMap(
    ({ properties = {}, required = [] }) => [...Object.keys(properties), ...(required as string[])],
  );
  const labelsOf = labelReader(json);
  return [...new Set(names)].map((name) => {
    const schemas = schemasOfField(normal, name);
    const { types, choices } = holdingsOf(schemas);
    const scalars = choices.filter((choice) => typeof choice !== "object");
    const takesText = scalars.length > 0 || types.some((type) => SCALAR_TYPES.includes(type));
    if (!takesText && types.length + choices.length > 0) {
      throw new Error(
        `${quote(name)} must be a string, a number, an integer or a boolean, because arguments arrive as text. Take a string, and parse it in the handler`,
      );
    }
    const hasDefault = schemas.some((schema) => schema.default !== undefined);
    const booleans = types.includes("boolean") ? [true, false] : [];
    return {
      name,
      ...labelsOf(name),
      required: !hasDefault && isRequired(normal, normal.root, name),
      choices: [...new Set([...scalars, ...booleans].map(String))],
    };
  });
}

/** Gives a field's value, or nothing if it was left blank. Text that is not a value stays text. */
function readText({ types, choices }: Holdings, text: string): unknown {
  const isUntyped = types.length + choices.length === 0;
  if (isUntyped || types.includes("string") || choices.includes(text)) return text;
  const trimmed = text.trim();
  if (trimmed === "") return undefined;
  const takesOnlyText = types.length === 0 && choices.every((one) => typeof one === "string");
  if (takesOnlyText || !JSON_SCALAR.test(trimmed)) return text;
  // The parser would throw for a number that is too large for a double.
  return Math.abs(Number(trimmed)) === Infinity ? text : parseJson(trimmed);
}

/** Converts each text to the type of its field. The result is still to be validated. */
export function readTextFields(
  normal: NormalSchema,
  texts: Readonly<Record<string, string>>,
): Record<string, unknown> {
  const values = Object.entries(texts).map(([name, text]): [string, unknown] => [
    name,
    readText(holdingsOf(schemasOfField(normal, name)), text),
  ]);
  return Object.fromEntries(values.filter(([, value]) => value !== undefined));
}
