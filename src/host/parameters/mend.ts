// Rebuilds a server's schema, whatever it holds, as a mended schema. A keyword whose meaning is
// certain is corrected. Any other is moved into the description, where the model can still read it
// and the API does not check it. The target of each reference is copied into `$defs`, so that no
// reference depends on a part of the schema that is later moved or renamed.
// Spec: https://json-schema.org/draft/2020-12/json-schema-core
import { isObject, type JsonObject } from "../../util/json/values.js";
import type { ModelRules } from "../model-rules.js";
import { DEFINITION_PREFIX, describeKeywords, membersUnder, requiredBy } from "./mended-schema.js";
import {
  isSendablePattern,
  mendPlainKeyword,
  typeMeantBy,
  UNSENDABLE,
  withCurrentKeywords,
} from "./plain-keywords.js";
import { ReferenceTargets } from "./reference-targets.js";

const REFERENCES = ["$ref", "$dynamicRef", "$recursiveRef"];
/** These keywords apply to whatever the others leave over, so `true` and `false` stay as they are. */
const REMAINDERS = ["additionalProperties", "unevaluatedProperties", "unevaluatedItems"];
const SINGLE = "items contains propertyNames contentSchema not if then else".split(" ");
/** The keywords whose value is a list of schemas. */
export const SCHEMA_LIST_KEYWORDS = ["allOf", "anyOf", "oneOf", "prefixItems"];
const MAPS = ["properties", "patternProperties", "dependentSchemas"];
const APPLICATORS = new Set([...REMAINDERS, ...SINGLE, ...SCHEMA_LIST_KEYWORDS, ...MAPS]);

/** If the first keyword is not sent, the others would mean something else, so they are not either. */
const DEPENDENT_KEYWORDS = [
  ["if", "then", "else"],
  ["properties", "additionalProperties", "unevaluatedProperties"],
  ["patternProperties", "additionalProperties", "unevaluatedProperties"],
  ["prefixItems", "items"],
  ["$ref", "unevaluatedProperties", "unevaluatedItems"],
] as const;

/** Whether a keyword only identifies or stores schemas, or is data for some other program. */
function isBookkeeping(keyword: string, value: unknown): boolean {
  if (/^(\$|(definitions|components)$)/.test(keyword)) return !REFERENCES.includes(keyword);
  return keyword === "id" ? !isObject(value) : keyword.startsWith("x-") && isObject(value);
}

/**
 * Gives a mended schema the properties that its `required` names, and requires those that draft 3
 * marks with `required: true`.
 */
function reconcileRequired(schema: JsonObject, given: JsonObject): void {
  const properties = membersUnder(schema, "properties");
  const marked = Object.keys(properties).filter((name) => {
    const property = membersUnder(given, "properties")[name];
    return isObject(property) && property.required === true;
  });
  if (marked.length > 0) schema.required = [...new Set([...requiredBy(schema), ...marked])];
  // A branch such as `{ required: ["id"] }` speaks of properties that are declared elsewhere.
  if (!schema.properties && schema.type !== "object") return;
  const absent = requiredBy(schema).filter((name) => !Object.hasOwn(properties, name));
  if (absent.length === 0) return;
  if (schema.additionalProperties === false && !schema.patternProperties)
    schema.required = requiredBy(schema).filter((name) => Object.hasOwn(properties, name));
  else schema.properties = { ...properties, ...Object.fromEntries(absent.map((one) => [one, {}])) };
}

/** Mends one schema. The result is in `root`. */
export class SchemaMender {
  readonly root: JsonObject;
  /** The references that lead nowhere, or outside the schema. */
  readonly unresolved: unknown[] = [];
  readonly #given: JsonObject;
  #targets: ReferenceTargets | undefined;
  /** The name in `$defs` of each target. */
  readonly #names = new Map<unknown, string>();
  readonly #namesTaken = new Set<string>(["__proto__"]);
  #lastSuffix = 1;
  /** The number of schemas so far that accept more than they did, as a keyword could not be sent. */
  #loosened = 0;

  constructor(
    given: JsonObject,
    private readonly rules: ModelRules,
  ) {
    this.#given = structuredClone(given);
    this.root = this.#schema(this.#given, 1);
    // Mending a definition may add more, and the loop goes on to those.
    const definitions: JsonObject = {};
    for (const [target, name] of this.#names) definitions[name] = this.#schema(target, 2);
    if (this.#names.size > 0) this.root.$defs = definitions;
  }

  #schema(given: unknown, depth: number): JsonObject {
    if (!isObject(given)) return this.#nonSchema(given);
    const keywords = withCurrentKeywords(given);
    const sent = new Map<string, unknown>();
    const described = new Map<string, unknown>();
    for (const [keyword, value] of Object.entries(keywords)) {
      if (value === undefined || isBookkeeping(keyword, value)) continue;
      const isReference = REFERENCES.includes(keyword);
      const loosened = this.#loosened;
      let mended: unknown;
      if (isReference) mended = sent.has("$ref") ? UNSENDABLE : this.#reference(given, value);
      else if (APPLICATORS.has(keyword)) mended = this.#applicator(keyword, value, depth);
      else mended = mendPlainKeyword(keyword, value, this.rules);
      // Under `not`, `if` and `oneOf`, a subschema that accepts more makes the whole accept less.
      const isLooser = this.#loosened > loosened;
      if (keyword === "oneOf" && isLooser && !keywords.anyOf) sent.set("anyOf", mended);
      else if (mended === UNSENDABLE || (isLooser && ["not", "if", "oneOf"].includes(keyword)))
        described.set(keyword, value);
      else if (mended !== undefined) sent.set(isReference ? "$ref" : keyword, mended);
    }
    for (const [keyword, ...dependents] of DEPENDENT_KEYWORDS) {
      if (!described.has(keyword)) continue;
      for (const one of dependents) if (sent.delete(one)) described.set(one, keywords[one]);
    }
    const schema = Object.fromEntries(sent);
    if ([schema.type].flat().includes("array")) schema.items ??= {};
    reconcileRequired(schema, given);
    if (described.size > 0) {
      this.#loosened++;
      describeKeywords(schema, Object.fromEntries(described));
    }
    return schema;
  }

  /** Returns a schema in place of something that is not an object, such as `true` or `"string"`. */
  #nonSchema(given: unknown): JsonObject {
    if (given === false) return { not: {} };
    if (given === true || given == null) return {};
    const type = typeMeantBy(given);
    if (type) return type === "array" ? { type, items: {} } : { type };
    const schema = {};
    this.#loosened++;
    describeKeywords(schema, { schema: given });
    return schema;
  }

  #applicator(keyword: string, value: unknown, depth: number): unknown {
    if (value === null) return undefined;
    if (typeof value === "boolean" && REMAINDERS.includes(keyword)) return value;
    if (value === false && keyword === "items") return value;
    // One level is kept free, for the `items` that an array is given.
    if (depth + 1 >= this.rules.maxSchemaDepth) return UNSENDABLE;
    const mend = (subschema: unknown): JsonObject => this.#schema(subschema, depth + 1);
    if (SCHEMA_LIST_KEYWORDS.includes(keyword)) {
      const members = Array.isArray(value) ? value : [value];
      const kept = keyword === "prefixItems" ? members : members.filter((one) => one !== null);
      return kept.length > 0 ? kept.map(mend) : undefined;
    }
    if (!MAPS.includes(keyword)) return mend(value);
    // PHP writes an empty object as an empty array.
    if (!isObject(value)) return Array.isArray(value) && value.length === 0 ? {} : UNSENDABLE;
    const isSendable = (pattern: string): boolean => isSendablePattern(pattern, this.rules);
    if (keyword === "patternProperties" && !Object.keys(value).every(isSendable)) return UNSENDABLE;
    return Object.fromEntries(Object.entries(value).map(([name, one]) => [name, mend(one)]));
  }

  #reference(from: JsonObject, reference: unknown): unknown {
    if (reference === null) return undefined;
    this.#targets ??= new ReferenceTargets(this.#given);
    const target = typeof reference === "string" ? this.#targets.find(from, reference) : undefined;
    if (!isObject(target) && typeof target !== "boolean") {
      this.unresolved.push(reference);
      return UNSENDABLE;
    }
    if (target === this.#given) return "#";
    return DEFINITION_PREFIX + (this.#names.get(target) ?? this.#define(target, String(reference)));
  }

  /** Chooses a name in `$defs` for a target, from the last step of the reference. */
  #define(target: unknown, reference: string): string {
    const step = reference.slice(Math.max(reference.lastIndexOf("/"), reference.indexOf("#")) + 1);
    const wanted = step.replace(/[^\w.-]+/g, "_").slice(0, 56) || "schema";
    let name = wanted;
    while (this.#namesTaken.has(name)) name = `${wanted}_${++this.#lastSuffix}`;
    this.#namesTaken.add(name);
    this.#names.set(target, name);
    return name;
  }
}
