// The subschemas of a schema and the ways between them, for code that rewrites a schema in place.
// The ways are recorded at the start, so they still hold after a subschema has been moved.
import { isObject, type JsonObject } from "../util/json/values.js";
import { SchemaReferences } from "./references.js";
import { subschemasOf } from "./subschemas.js";

type Edges = Map<JsonObject, JsonObject[]>;

function closureOf(starts: readonly JsonObject[], edges: Edges): Set<JsonObject> {
  const found = new Set(starts);
  for (const schema of found) for (const next of edges.get(schema) ?? []) found.add(next);
  return found;
}

/** A schema as a graph. A subschema leads to those inside it, and to the target of its `$ref`. */
export class SchemaGraph {
  /** Every subschema, the root included. */
  readonly schemas: readonly JsonObject[];
  readonly #children: Edges = new Map();
  readonly #parents: Edges = new Map();
  readonly #targets = new Map<JsonObject, unknown>();

  /** The schema must be a tree, as parsed JSON is. This throws if a reference leads nowhere. */
  constructor(private readonly root: JsonObject) {
    const references = new SchemaReferences(root);
    const found = new Set([root]);
    for (const schema of found) {
      if (typeof schema.$ref === "string")
        this.#targets.set(schema, references.resolve(schema, schema.$ref).target);
      const children = [...subschemasOf(schema), this.#targets.get(schema)].filter(isObject);
      this.#children.set(schema, children);
      for (const child of children) {
        found.add(child);
        (this.#parents.get(child) ?? this.#parents.set(child, []).get(child))?.push(schema);
      }
    }
    this.schemas = [...found];
  }

  /** Whether a reference has a target that depends on the way to it. The graph lacks those. */
  get hasDynamicReferences(): boolean {
    return this.schemas.some((one) => "$dynamicRef" in one || "$recursiveRef" in one);
  }

  /** Gives these subschemas and all that they lead to. */
  reachedFrom(starts: readonly JsonObject[]): Set<JsonObject> {
    return closureOf(starts, this.#children);
  }

  /** Gives these subschemas and all that lead to them. */
  leadingTo(ends: readonly JsonObject[]): Set<JsonObject> {
    return closureOf(ends, this.#parents);
  }

  /**
   * Makes each `$ref` point at the root or at one of its definitions, and adds the definitions that
   * this needs. A reference then finds its target even if that has been moved or taken out.
   */
  moveTargetsToDefinitions(): void {
    const { root } = this;
    const pointers = new Map<unknown, string>([[root, "#"]]);
    for (const keyword of ["definitions", "$defs"]) {
      for (const [name, schema] of Object.entries(Object(root[keyword]) as JsonObject))
        if (/^[\w.-]+$/.test(name)) pointers.set(schema, `#/${keyword}/${name}`);
    }
    let count = 0;
    for (const [schema, target] of this.#targets) {
      if (!pointers.has(target)) {
        const definitions = (root.$defs ??= {}) as JsonObject;
        while (`target${count}` in definitions) count++;
        definitions[`target${count}`] = target;
        pointers.set(target, `#/$defs/target${count}`);
      }
      schema.$ref = pointers.get(target);
    }
    // An inner id would change what the pointers mean, and an anchor may now appear twice.
    for (const schema of this.schemas) {
      if (schema === root) continue;
      for (const keyword of ["$id", "id", "$anchor", "$dynamicAnchor"]) delete schema[keyword];
    }
  }
}
