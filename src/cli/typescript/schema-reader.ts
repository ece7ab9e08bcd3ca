// Reads the keywords of one schema that have a meaning in TypeScript, whatever its dialect. The
// normal form of `schema/normalize.ts` would not do here: it drops descriptions and the names of
// definitions, and it refuses a whole schema for one part that it cannot use.
// Spec: https://json-schema.org/draft/2020-12/json-schema-core
import type { JsonSchema } from "../../protocol/types.js";
import { isAtLeast, SchemaReferences } from "../../schema/references.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { EVERY_KIND, kindsInAll, kindsOfType, type ValueKinds } from "./kinds.js";

/** Whether a schema describes what a tool takes or what it gives. */
export type SchemaSide = "input" | "output";

/** What a schema says of an object. A subschema is `unknown`, since a peer may send anything. */
export interface ObjectKeywords {
  properties: JsonObject;
  required: ReadonlySet<string>;
  patternProperties: unknown[];
  additionalProperties: unknown;
}

/** What a schema says of an array, in the terms of 2020-12. */
export interface ArrayKeywords {
  prefixItems: unknown[];
  items: unknown;
  minItems: number;
}

/** What a schema says. */
export interface SchemaKeywords {
  kinds: ValueKinds;
  nullable: boolean;
  /** The values of `const` or `enum`. */
  values?: unknown[];
  object?: ObjectKeywords;
  array?: ArrayKeywords;
  reference?: { target: unknown; name: string };
  allOf: unknown[];
  /** The branches of `anyOf`, and those of `oneOf`. */
  unions: unknown[][];
  /** Whether a keyword that is not converted may describe more properties. */
  isIncomplete: boolean;
}

const UNCONVERTED = [
  ...["then", "else", "dependencies", "dependentSchemas", "dependentRequired"],
  ...["unevaluatedProperties", "$dynamicRef", "$recursiveRef"],
];
/** The compiler refuses very long tuples. */
const MAX_TUPLE_LENGTH = 1000;

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const mapOf = (value: unknown): JsonObject => (isObject(value) ? value : {});

function objectKeywords(schema: JsonObject): ObjectKeywords | undefined {
  const properties = mapOf(schema.properties);
  const required = new Set(listOf(schema.required).filter((name) => typeof name === "string"));
  const additionalProperties = schema.additionalProperties ?? undefined;
  const namesAny = required.size > 0 || Object.keys(properties).length > 0;
  if (!namesAny && additionalProperties === undefined) return undefined;
  const patternProperties = Object.values(mapOf(schema.patternProperties));
  return { properties, required, patternProperties, additionalProperties };
}

function arrayKeywords(schema: JsonObject, hasPrefixItems: boolean): ArrayKeywords | undefined {
  const [prefixItems, items] = Array.isArray(schema.items)
    ? [schema.items as unknown[], schema.additionalItems]
    : [hasPrefixItems ? listOf(schema.prefixItems) : [], schema.items];
  if (prefixItems.length > MAX_TUPLE_LENGTH) return undefined;
  if (prefixItems.length === 0 && items === undefined) return undefined;
  const { minItems, maxItems } = schema;
  const isFull = typeof maxItems === "number" && maxItems <= prefixItems.length;
  return {
    prefixItems,
    items: isFull ? false : items,
    minItems: typeof minItems === "number" ? minItems : 0,
  };
}

/** Reads the subschemas of one schema. */
export class SchemaReader {
  readonly #references: SchemaReferences;
  readonly #read = new Map<JsonObject, SchemaKeywords>();

  /** Throws if the schema has a dialect that is not known. */
  constructor(
    root: JsonSchema,
    private readonly side: SchemaSide,
  ) {
    this.#references = new SchemaReferences(root);
  }

  /** Returns what a subschema says. */
  keywordsOf(schema: JsonObject): SchemaKeywords {
    const keywords = this.#read.get(schema) ?? this.#readKeywords(schema);
    this.#read.set(schema, keywords);
    return keywords;
  }

  #readKeywords(schema: JsonObject): SchemaKeywords {
    const { dialect } = this.#references.resourceOf(schema);
    const hasReference = typeof schema.$ref === "string";
    const reference = hasReference ? this.#resolve(schema) : undefined;
    // The keywords beside a `$ref` count as they do in `normalize`: a Tenon server enforces them in
    // draft-07 arguments, and a client does not check them in draft-07 results.
    const readsSiblings = isAtLeast(dialect, this.side === "input" ? "draft-07" : "2019-09");
    const own = hasReference && !readsSiblings ? {} : schema;
    const hasConst = own.const !== undefined && isAtLeast(dialect, "draft-06");
    const isLarge = own.format === "int64" || own.format === "uint64";
    return {
      kinds: kindsInAll([kindsOfType(own.type), isLarge ? [...EVERY_KIND, "bigint"] : EVERY_KIND]),
      nullable: schema.nullable === true,
      values: hasConst ? [own.const] : Array.isArray(own.enum) ? own.enum : undefined,
      object: objectKeywords(own),
      array: arrayKeywords(own, isAtLeast(dialect, "2020-12")),
      reference,
      allOf: listOf(own.allOf),
      unions: [own.anyOf, own.oneOf].map(listOf).filter((branches) => branches.length > 0),
      isIncomplete:
        (hasReference && !reference) ||
        (Object.keys(mapOf(own.patternProperties)).length > 0 && !objectKeywords(own)) ||
        UNCONVERTED.some((keyword) => own[keyword]),
    };
  }

  /** Follows a `$ref`, unless it leads nowhere or out of the schema. */
  #resolve(schema: JsonObject): SchemaKeywords["reference"] {
    try {
      const { target, fragment } = this.#references.resolve(schema, schema.$ref as string);
      return { target, name: fragment.slice(fragment.lastIndexOf("/") + 1) };
    } catch {
      return undefined;
    }
  }
}
