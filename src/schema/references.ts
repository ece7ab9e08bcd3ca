// Resolves the references in a JSON Schema. Nothing is ever fetched. A reference must lead to a
// place in the same schema, by a JSON Pointer, an anchor or an `$id`.
// Spec: https://json-schema.org/draft/2020-12/json-schema-core
import type { JsonSchema } from "../protocol/types.js";
import { isObject } from "../util/json/values.js";
import { quote, textOf } from "../util/text.js";
import { subschemasOf } from "./subschemas.js";

/** The dialects, oldest first. */
export const DIALECTS = ["draft-04", "draft-06", "draft-07", "2019-09", "2020-12"] as const;

/** A dialect of JSON Schema. */
export type Dialect = (typeof DIALECTS)[number];

/** Whether a dialect is this one or a later one. */
export function isAtLeast(dialect: Dialect, first: Dialect): boolean {
  return DIALECTS.indexOf(dialect) >= DIALECTS.indexOf(first);
}

/** A schema with an `$id` of its own, or the root. References inside it are relative to it. */
export interface SchemaResource {
  uri: string;
  dialect: Dialect;
  root: JsonSchema;
  anchors: Map<string, JsonSchema>;
  /** The anchors that an outer resource can override. `$recursiveAnchor` has the empty name. */
  dynamicAnchors: Map<string, JsonSchema>;
}

const DEFAULT_BASE_URI = "schema:/root";

function dialectOf({ $schema }: JsonSchema, outer: Dialect): Dialect {
  if ($schema === undefined) return outer;
  const named = /^https?:\/\/json-schema\.org\/(?:(?:draft\/)?([\w-]+)\/)?schema#?$/.exec(
    textOf($schema),
  );
  const dialect = named && DIALECTS.find((one) => one === (named[1] ?? "2020-12"));
  if (dialect) return dialect;
  throw new Error(`the dialect ${quote($schema)} is not one of ${DIALECTS.join(", ")}`);
}

/** Splits a reference into the URI of its resource and its fragment. */
function splitReference(reference: string, base: string): [uri: string, fragment: string] {
  const [path = "", ...rest] = reference.split("#");
  const uri = path === "" ? base : URL.canParse(path, base) ? new URL(path, base).href : path;
  return [uri, rest.join("#").replace(/(?:%[\da-f]{2})+/gi, decodeURIComponent)];
}

/** An index of one schema's resources and anchors. */
export class SchemaReferences {
  readonly #byUri = new Map<string, SchemaResource>();
  readonly #bySchema = new Map<unknown, SchemaResource>();

  /** The schema must be a tree, as parsed JSON is: no object may appear in it twice. */
  constructor(root: JsonSchema) {
    this.#index(root, undefined);
  }

  /** Returns the resource that contains a schema. */
  resourceOf(schema: JsonSchema): SchemaResource {
    return this.#bySchema.get(schema) as SchemaResource;
  }

  /**
   * Returns the target of a reference, and the reference's fragment. It throws if there is none.
   */
  resolve(from: JsonSchema, reference: string): { target: unknown; fragment: string } {
    const [uri, fragment] = splitReference(reference, this.resourceOf(from).uri);
    const resource = this.#byUri.get(uri);
    if (!resource)
      throw new Error(`$ref ${quote(reference)} points outside the schema, and is never fetched`);
    const isPointer = fragment === "" || fragment.startsWith("/");
    const target = isPointer ? this.#follow(resource, fragment) : resource.anchors.get(fragment);
    if (target === undefined) throw new Error(`$ref ${quote(reference)} points at nothing`);
    return { target, fragment };
  }

  #follow(start: SchemaResource, pointer: string): unknown {
    let resource = start;
    let node: unknown = start.root;
    for (const escaped of pointer.split("/").slice(1)) {
      const step = escaped.replaceAll("~1", "/").replaceAll("~0", "~");
      if (typeof node !== "object" || node === null || !Object.hasOwn(node, step)) return undefined;
      node = Reflect.get(node, step);
      resource = this.#bySchema.get(node) ?? resource;
    }
    // A pointer may lead outside the known keywords, as OpenAPI's `#/components/schemas/Order`
    // does.
    if (isObject(node)) this.#index(node, resource);
    return node;
  }

  #index(schema: JsonSchema, outer: SchemaResource | undefined): void {
    if (this.#bySchema.has(schema)) return;
    const dialect = dialectOf(schema, outer?.dialect ?? "2020-12");
    const id = dialect === "draft-04" ? (schema.id ?? schema.$id) : schema.$id;
    // Before 2019-09, the keywords beside a `$ref` are ignored, and that includes `$id`.
    const idApplies = !outer || schema.$ref === undefined || isAtLeast(dialect, "2019-09");
    const base = outer?.uri ?? DEFAULT_BASE_URI;
    const [uri, fragment] =
      idApplies && typeof id === "string" ? splitReference(id, base) : [base, ""];
    const resource =
      outer?.uri === uri && outer.dialect === dialect
        ? outer
        : { uri, dialect, root: schema, anchors: new Map(), dynamicAnchors: new Map() };
    if (!this.#byUri.has(uri)) this.#byUri.set(uri, resource);
    this.#bySchema.set(schema, resource);
    const { $anchor, $dynamicAnchor, $recursiveAnchor } = schema;
    for (const name of [fragment, $anchor, $dynamicAnchor])
      if (name && typeof name === "string") this.#byUri.get(uri)?.anchors.set(name, schema);
    if (typeof $dynamicAnchor === "string") resource.dynamicAnchors.set($dynamicAnchor, schema);
    if ($recursiveAnchor === true && resource.root === schema)
      resource.dynamicAnchors.set("", schema);
    for (const subschema of subschemasOf(schema)) this.#index(subschema, resource);
  }
}
