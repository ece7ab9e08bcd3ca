// Works out the outline of a schema's type: its unions, intersections and references, down to the
// objects and arrays but not into them. The compiler resolves an outline all at once, so it must
// have no circle and a bounded size. It resolves the members of objects and arrays only on demand,
// so those may be recursive. A part that would break these rules is widened, never narrowed.
import { isObject, type JsonObject } from "../../util/json/values.js";
import { EVERY_KIND, kindsInAll, kindsInAny, kindsOfValue } from "./kinds.js";
import type { ValueKind, ValueKinds } from "./kinds.js";
import type { ArrayKeywords, ObjectKeywords, SchemaReader } from "./schema-reader.js";

/** The outline of a type. */
export type Outline = {
  /** How many members the type has at most, once the compiler has made it one flat union. */
  width: number;
  height: number;
} & (
  | { form: "kinds"; kinds: ValueKinds; isWidened: boolean }
  | { form: "values"; values: unknown[] }
  | { form: "object"; keywords: ObjectKeywords }
  | { form: "array"; keywords: ArrayKeywords }
  | { form: "union" | "intersection"; members: Outline[] }
  | { form: "reference"; target: Outline; name: string; description: unknown }
);

const MAX_HEIGHT = 48;
/** An intersection multiplies its unions out, and the compiler gives up at 100,000 members. */
const MAX_PRODUCT = 2000;

/** Any value of these kinds. It is widened if the schema says more than this. */
function anyValue(kinds: ValueKinds, isWidened = false): Outline {
  // The compiler counts two members for `boolean`, and two for `ObjectLike`.
  const doubled = kinds.filter((kind) => kind === "boolean" || kind === "object");
  return { form: "kinds", kinds, isWidened, width: kinds.length + doubled.length, height: 0 };
}

function objectOutline(keywords: ObjectKeywords): Outline {
  // An object that allows other properties is printed with `ObjectLike`.
  const mayBeOpen = keywords.additionalProperties || keywords.patternProperties.length > 0;
  return { form: "object", keywords, width: mayBeOpen ? 2 : 1, height: 0 };
}

const heightOver = (members: Outline[]): number =>
  members.reduce((height, member) => Math.max(height, member.height), 0) + 1;

function unionOf(all: Outline[]): Outline {
  const members = all.filter(({ width }) => width > 0);
  if (members.length < 2) return members[0] ?? anyValue([]);
  const width = members.reduce((sum, member) => sum + member.width, 0);
  return { form: "union", members, width, height: heightOver(members) };
}

/** Intersects the parts of a schema, each of which allows only these kinds. */
function intersectionOf(parts: Outline[], kinds: ValueKinds): Outline {
  const members: Outline[] = [];
  let width = 1;
  let isWidened = false;
  for (const part of parts) {
    if (part.width === 0) return part;
    const multiplies = width > 1 && part.width > 1;
    if (part.form === "kinds" && part.kinds.length === kinds.length) isWidened ||= part.isWidened;
    else if (multiplies && width * part.width > MAX_PRODUCT) isWidened = true;
    else {
      members.push(part);
      width *= part.width;
    }
  }
  if (members.length === 0) return anyValue(kinds, isWidened);
  // A part that was left out may have named properties, so a literal may have more than these.
  if (isWidened && kinds.includes("object") && width <= MAX_PRODUCT) {
    const open = anyValue(kinds, true);
    members.push(open);
    width *= open.width;
  }
  if (members.length === 1) return members[0]!;
  return { form: "intersection", members, width, height: heightOver(members) };
}

/** Outlines the subschemas of one schema, each at most once for a set of kinds. */
export class Outliner {
  readonly #kinds = new Map<JsonObject, ValueKinds>();
  readonly #outlines = new Map<JsonObject, Map<string, Outline>>();

  constructor(private readonly reader: SchemaReader) {}

  /** Returns the outline of those values of a schema that have one of the `allowed` kinds. */
  outline(schema: unknown, allowed: ValueKinds = EVERY_KIND, depth = 0): Outline {
    const kinds = kindsInAll([allowed, this.#kindsOf(schema, 0)]);
    if (!isObject(schema) || kinds.length === 0) return anyValue(kinds);
    const outlines = this.#outlines.get(schema) ?? new Map<string, Outline>();
    this.#outlines.set(schema, outlines);
    const key = kinds.join();
    const known = outlines.get(key);
    if (known) return known;
    const widened = anyValue(kinds, true);
    if (depth > MAX_HEIGHT) return widened;
    // A reference that leads back here in a circle finds this.
    outlines.set(key, widened);
    const outline = this.#build(schema, kinds, depth + 1);
    if (outline.height > MAX_HEIGHT) return widened;
    outlines.set(key, outline);
    return outline;
  }

  #build(schema: JsonObject, allowed: ValueKinds, depth: number): Outline {
    const { nullable, values, object, array, reference, allOf, unions, isIncomplete } =
      this.reader.keywordsOf(schema);
    const kinds = nullable ? allowed.filter((kind) => kind !== "null") : allowed;
    const inner = (subschema: unknown): Outline => this.outline(subschema, kinds, depth);
    const parts = [anyValue(kinds, isIncomplete)];
    if (values) {
      const left = values.filter((value) => kindsOfValue(value).every((k) => kinds.includes(k)));
      parts.push({ form: "values", values: left, width: left.length, height: 0 });
    }
    const described = new Map<ValueKind, Outline>();
    if (object && kinds.includes("object")) described.set("object", objectOutline(object));
    if (array && kinds.includes("array"))
      described.set("array", { form: "array", keywords: array, width: 1, height: 0 });
    if (described.size > 0)
      parts.push(
        unionOf([...described.values(), anyValue(kinds.filter((k) => !described.has(k)))]),
      );
    if (reference) {
      const target = inner(reference.target);
      const description = isObject(reference.target) ? reference.target.description : undefined;
      const size = { width: target.width, height: target.height + 1 };
      const named: Outline = {
        form: "reference",
        target,
        name: reference.name,
        description,
        ...size,
      };
      // A name for a plain `string` would tell a reader nothing, unless it has a description.
      parts.push(target.form === "kinds" && description === undefined ? target : named);
    }
    const branches = unions.map((union) => unionOf(union.map(inner)));
    const outline = intersectionOf([...parts, ...allOf.map(inner), ...branches], kinds);
    if (kinds.length === allowed.length) return outline;
    if (outline.form !== "kinds") return unionOf([outline, anyValue(["null"])]);
    return anyValue(kindsInAny([outline.kinds, ["null"]]), outline.isWidened);
  }

  /** Returns the kinds of value that a schema may accept. */
  #kindsOf(schema: unknown, depth: number): ValueKinds {
    if (!isObject(schema)) return schema === false ? [] : EVERY_KIND;
    const known = this.#kinds.get(schema);
    if (known || depth > MAX_HEIGHT) return known ?? EVERY_KIND;
    this.#kinds.set(schema, EVERY_KIND);
    const { kinds, nullable, values, reference, allOf, unions } = this.reader.keywordsOf(schema);
    const inner = (subschema: unknown): ValueKinds => this.#kindsOf(subschema, depth + 1);
    const common = kindsInAll([
      kinds,
      values ? kindsInAny(values.map(kindsOfValue)) : EVERY_KIND,
      inner(reference?.target),
      ...allOf.map(inner),
      ...unions.map((union) => kindsInAny(union.map(inner))),
    ]);
    const found = nullable ? kindsInAny([common, ["null"]]) : common;
    this.#kinds.set(schema, found);
    return found;
  }
}
