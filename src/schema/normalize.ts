// Converts a JSON Schema of any dialect into one normal form: the keywords of 2020-12, with every
// reference resolved. This needs no validator, so it is done at registration, and a schema that
// would fail later fails here. The validator gets the normal form, and peers get the original.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic#json-schema-usage
import type { JsonSchema } from "../protocol/types.js";
import { isObject, type JsonObject } from "../util/json/values.js";
import { quote } from "../util/text.js";
import { readPlainKeyword } from "./keywords.js";
import { isAtLeast, SchemaReferences, type Dialect } from "./references.js";

/** A schema in normal form. `true` has become `{}`, and `false` has become `{ enum: [] }`. */
export interface Subschema extends JsonObject {
  /** The key of the reference's target in `NormalSchema.named`. */
  $ref?: string;
  allOf?: Subschema[];
  anyOf?: Subschema[];
  oneOf?: Subschema[];
  not?: Subschema;
  if?: Subschema;
  then?: Subschema;
  else?: Subschema;
  dependentSchemas?: Record<string, Subschema>;
  properties?: Record<string, Subschema>;
  patternProperties?: Record<string, Subschema>;
  propertyNames?: Subschema;
  additionalProperties?: Subschema | false;
  unevaluatedProperties?: Subschema | false;
  prefixItems?: Subschema[];
  items?: Subschema | false;
  unevaluatedItems?: Subschema | false;
  contains?: Subschema;
}

/** A whole schema in normal form. */
export interface NormalSchema {
  root: Subschema;
  /** The targets of the schema's references, by name. */
  named: Map<string, Subschema>;
  patterns: Set<string>;
  hasDefaults: boolean;
  /** Whether it uses `unevaluatedProperties` or `unevaluatedItems`. */
  hasUnevaluated: boolean;
  /**
   * The number of subschemas with all references expanded. It is infinite for a recursive schema.
   */
  size: number;
}

/** The dynamic anchors in scope. For each name, the outermost resource that defines it wins. */
type DynamicScope = ReadonlyMap<string, JsonSchema>;

const MAX_SUBSCHEMAS = 200_000;
/** ajv nests its code once per member of a list, and the engine cannot parse deeper nesting. */
const MAX_MEMBERS = 1500;
/** These keywords keep `false` as it is, because the validator then gives a better message. */
const REMAINDER_KEYWORDS = [
  "items",
  "additionalProperties",
  "unevaluatedItems",
  "unevaluatedProperties",
];
const ONE_SCHEMA = [
  "not",
  "if",
  "then",
  "else",
  "contains",
  "propertyNames",
  ...REMAINDER_KEYWORDS,
];
const SCHEMA_LISTS = ["allOf", "anyOf", "oneOf", "prefixItems"];
const SCHEMA_MAPS = ["properties", "patternProperties", "dependentSchemas"];

/** The keywords that older dialects do not have, by the dialect that introduced them. */
const INTRODUCED_IN: [Dialect, string[]][] = [
  ["draft-06", ["const", "contains", "propertyNames"]],
  ["draft-07", ["if", "then", "else"]],
  ["2019-09", ["dependentRequired", "dependentSchemas", "minContains", "maxContains"]],
  ["2019-09", ["unevaluatedItems", "unevaluatedProperties"]],
  ["2020-12", ["prefixItems"]],
];

/** Returns the subschemas that apply to the same value as a schema, and may also describe it. */
export function branchesOf(schema: Subschema, { named }: Pick<NormalSchema, "named">): Subschema[] {
  const { $ref, allOf = [], anyOf = [], oneOf = [], dependentSchemas = {} } = schema;
  const single = [$ref === undefined ? undefined : named.get($ref), schema.then, schema.else];
  const lists = [allOf, anyOf, oneOf, Object.values(dependentSchemas)];
  return [...single, ...lists.flat()].filter((one) => one !== undefined);
}

/** Returns a schema's keywords, with those of an older dialect rewritten as in 2020-12. */
function modernKeywords(schema: JsonSchema, dialect: Dialect): JsonObject {
  if (dialect === "2020-12" && !schema.dependencies && !Array.isArray(schema.items)) return schema;
  const { dependencies, ...keywords }: JsonObject = schema;
  for (const [first, names] of INTRODUCED_IN)
    if (!isAtLeast(dialect, first)) for (const name of names) delete keywords[name];
  if (Array.isArray(schema.items)) {
    if (dialect === "2020-12")
      throw new Error('"items" is a list; in 2020-12 that is "prefixItems", or declare draft-07');
    Object.assign(keywords, { prefixItems: schema.items, items: schema.additionalItems });
  }
  for (const [bound, exclusive] of [
    ["minimum", "exclusiveMinimum"],
    ["maximum", "exclusiveMaximum"],
  ] as const) {
    if (dialect === "draft-04" && typeof schema[exclusive] === "boolean")
      keywords[exclusive] = schema[exclusive] ? schema[bound] : undefined;
  }
  if (isObject(dependencies)) {
    const entries = Object.entries(dependencies);
    const having = (names: boolean): JsonObject =>
      Object.fromEntries(entries.filter(([, one]) => Array.isArray(one) === names));
    keywords.dependentRequired ??= having(true);
    keywords.dependentSchemas ??= having(false);
  }
  return keywords;
}

class Normalizer implements NormalSchema {
  readonly root: Subschema;
  readonly named = new Map<string, Subschema>();
  readonly patterns = new Set<string>();
  hasDefaults = false;
  hasUnevaluated = false;
  size = 0;
  readonly all: Subschema[] = [];
  readonly #references: SchemaReferences;
  readonly #ids = new Map<unknown, number>();
  /** The size of each named subschema. It is infinite while that one is still being normalized. */
  readonly #sizes = new Map<string, number>();

  constructor(
    schema: JsonSchema,
    private readonly author: "us" | "peer",
  ) {
    this.#references = new SchemaReferences(schema);
    this.root = this.#normalize(schema, new Map(), "the schema");
  }

  #normalize(schema: unknown, outerScope: DynamicScope, place: string): Subschema {
    if (typeof schema === "boolean") return schema ? {} : { enum: [] };
    if (!isObject(schema)) throw new Error(`${place} must be described by a JSON Schema`);
    const normal: Subschema = {};
    if (this.all.push(normal) > MAX_SUBSCHEMAS)
      throw new Error(`it has more than ${MAX_SUBSCHEMAS} subschemas`);
    this.size++;
    const { dialect, dynamicAnchors } = this.#references.resourceOf(schema);
    const scope = dynamicAnchors.size ? new Map([...dynamicAnchors, ...outerScope]) : outerScope;
    const targets = this.#targetsOf(schema, dialect, scope);
    // Before 2019-09 the keywords beside a `$ref` are ignored. People who write draft-07 still
    // expect them to be enforced, so they are enforced in our own schemas.
    const ignoresSiblings =
      targets.length > 0 && !isAtLeast(dialect, this.author === "us" ? "draft-07" : "2019-09");
    const keywords = modernKeywords(
      ignoresSiblings ? { default: schema.default } : schema,
      dialect,
    );
    for (const keyword in keywords) {
      const value = keywords[keyword];
      const read = value === undefined ? value : this.#keyword(keyword, value, scope);
      if (read !== undefined) normal[keyword] = read;
    }
    if (targets[0]) normal.$ref = targets[0];
    if (targets[1]) (normal.allOf ??= []).push({ $ref: targets[1] });
    // ajv skips a property of this name, but it does apply a pattern that matches the name.
    const prototype = Object.getOwnPropertyDescriptor(normal.properties ?? {}, "__proto__");
    if (prototype) (normal.patternProperties ??= {})["^__proto__$"] = prototype.value as Subschema;
    if (typeof normal.pattern === "string") this.patterns.add(normal.pattern);
    for (const pattern in normal.patternProperties) this.patterns.add(pattern);
    this.hasDefaults ||= "default" in normal;
    this.hasUnevaluated ||= "unevaluatedProperties" in normal || "unevaluatedItems" in normal;
    // OpenAPI's `nullable` lets null pass, whatever else the schema says.
    if (schema.nullable !== true) return normal;
    return { if: { type: "null" }, else: normal, default: normal.default };
  }

  #keyword(keyword: string, value: unknown, scope: DynamicScope): unknown {
    const inner = (schema: unknown, place = `"${keyword}"`): Subschema =>
      this.#normalize(schema, scope, place);
    if (keyword === "$async") throw new Error("$async is not allowed");
    if (value === null) return readPlainKeyword(keyword, value);
    if (value === false && REMAINDER_KEYWORDS.includes(keyword)) return false;
    if (ONE_SCHEMA.includes(keyword)) return inner(value);
    const isList = SCHEMA_LISTS.includes(keyword);
    if (!isList && !SCHEMA_MAPS.includes(keyword)) return readPlainKeyword(keyword, value);
    if (isList ? !Array.isArray(value) : !isObject(value))
      throw new Error(`"${keyword}" must be an ${isList ? "array" : "object"}`);
    if (Object.keys(value as object).length > MAX_MEMBERS)
      throw new Error(`"${keyword}" has more than ${MAX_MEMBERS} members`);
    if (Array.isArray(value)) return value.map((one) => inner(one, `each member of "${keyword}"`));
    return Object.fromEntries(
      Object.entries(value as object).map(([name, one]) => [
        name,
        inner(one, `the property "${name}"`),
      ]),
    );
  }

  /**
   * Returns the names of a schema's targets. A dynamic reference is resolved again in each scope.
   */
  #targetsOf(schema: JsonSchema, dialect: Dialect, scope: DynamicScope): string[] {
    if (!("$ref" in schema || "$dynamicRef" in schema || "$recursiveRef" in schema)) return [];
    const dynamic = dialect === "2019-09" ? "$recursiveRef" : "$dynamicRef";
    const keywords = isAtLeast(dialect, "2019-09") ? ["$ref", dynamic] : ["$ref"];
    return keywords.flatMap((keyword) => {
      const reference = schema[keyword];
      if (reference === undefined) return [];
      if (typeof reference !== "string") throw new Error(`"${keyword}" must be a string`);
      const { target, fragment } = this.#references.resolve(schema, reference);
      const isOverridable =
        keyword === dynamic &&
        isObject(target) &&
        this.#references.resourceOf(target).dynamicAnchors.get(fragment) === target;
      return this.#name((isOverridable && scope.get(fragment)) || target, scope, reference);
    });
  }

  #name(target: unknown, scope: DynamicScope, reference: string): string {
    const idOf = (schema: unknown): number =>
      this.#ids.get(schema) ?? this.#ids.set(schema, this.#ids.size).size - 1;
    const name = `s${[idOf(target), ...[...scope.values()].map(idOf).sort()].join("-")}`;
    const before = this.size;
    if (!this.#sizes.has(name)) {
      this.#sizes.set(name, Infinity);
      this.size = 0;
      this.named.set(name, this.#normalize(target, scope, `the target of ${quote(reference)}`));
      this.#sizes.set(name, this.size);
    }
    this.size = before + (this.#sizes.get(name) ?? 0);
    return name;
  }
}

/** Throws if references form a cycle that never descends into the value, as no check would end. */
function rejectReferenceCycles(normal: NormalSchema): void {
  const finished = new Map<Subschema, boolean>();
  const enter = (schema: Subschema | undefined): void => {
    if (!schema || finished.get(schema)) return;
    if (finished.has(schema)) throw new Error("its references lead in a circle");
    finished.set(schema, false);
    [...branchesOf(schema, normal), schema.not, schema.if].forEach(enter);
    finished.set(schema, true);
  };
  normal.named.forEach(enter);
}

/**
 * Throws for the uses of `unevaluatedItems` and `unevaluatedProperties` that ajv gets wrong. It
 * loses track of what was evaluated by `contains`, by an `if`, and by `items` in one branch of
 * several.
 */
function rejectUnsupportedUnevaluated(schema: Subschema, normal: NormalSchema): void {
  const [ofItems, ofProperties] = [schema.unevaluatedItems, schema.unevaluatedProperties];
  if (ofItems === undefined && ofProperties === undefined) return;
  const beside = withBranches([schema], normal);
  const within = (inner: (one: Subschema) => Subschema[], keywords: string[]): boolean =>
    withBranches(beside.flatMap(inner), normal).some((one) => keywords.some((k) => k in one));
  const refuse = (keyword: string, other: string): never => {
    throw new Error(`"${keyword}" cannot be checked together with ${other}`);
  };
  const bareIf = (one: Subschema): Subschema[] => (one.if && !one.then ? [one.if] : []);
  if (ofProperties !== undefined && within(bareIf, ["properties", "patternProperties"]))
    refuse("unevaluatedProperties", 'an "if" that has no "then"');
  if (ofItems === undefined) return;
  if (within(bareIf, ["prefixItems", "items"]))
    refuse("unevaluatedItems", 'an "if" that has no "then"');
  if (within((one) => (one.if ? [one, one.if] : [one]), ["contains"]))
    refuse("unevaluatedItems", '"contains"');
  if (within(({ anyOf = [], oneOf = [] }) => [...anyOf, ...oneOf], ["items"]))
    refuse("unevaluatedItems", '"items" in a branch of "anyOf" or "oneOf"');
}

/** Returns these schemas and, recursively, all of their branches. */
export function withBranches(schemas: Iterable<Subschema>, normal: NormalSchema): Subschema[] {
  const found = new Set(schemas);
  for (const schema of found) for (const branch of branchesOf(schema, normal)) found.add(branch);
  return [...found];
}

/** Returns the normal form of a schema parsed from JSON. It throws if the schema cannot be used. */
export function normalize(schema: JsonSchema, author: "us" | "peer"): NormalSchema {
  const normalizer = new Normalizer(schema, author);
  const { root, named, patterns, hasDefaults, hasUnevaluated, size, all } = normalizer;
  const normal = { root, named, patterns, hasDefaults, hasUnevaluated, size };
  rejectReferenceCycles(normal);
  for (const subschema of all) rejectUnsupportedUnevaluated(subschema, normal);
  return normal;
}
