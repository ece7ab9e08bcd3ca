// Prints the type of one schema. What is referred to, needed twice or nested deeply gets a name, and
// waits in a queue to be declared. So neither the text nor the stack grows faster than the schema.
import { isObject } from "../../util/json/values.js";
import { EVERY_KIND, type ValueKind, type ValueKinds } from "./kinds.js";
import { Outliner, type Outline } from "./outline.js";
import type { ArrayKeywords, ObjectKeywords, SchemaReader, SchemaSide } from "./schema-reader.js";
import { docComment, pascalCase, propertyKey, stringLiteral } from "./source-text.js";

/** What the printers of one module share. */
export interface ModuleScope {
  /** How often each name has been wanted for a type. */
  names: Map<string, number>;
  declarations: string[];
  usesObjectLike: boolean;
}

/** A type's text, with its outermost operator, which decides where it needs parentheses. */
interface TypeText {
  text: string;
  operator?: "|" | "&";
}

/** Where a type is printed. */
interface Place {
  indent: string;
  nesting: number;
}

const MAX_NESTING = 16;
const UNKNOWN: TypeText = { text: "unknown" };
/** The compiler finds these on every object, so an optional property must allow them. */
const INHERITED = new Set([
  ...["constructor", "toString", "toLocaleString", "valueOf"],
  ...["hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable"],
]);

const operand = ({ text, operator }: TypeText): string => (operator ? `(${text})` : text);

function union(types: TypeText[]): TypeText {
  const members = new Map(types.map((type) => [type.text, type]));
  members.delete("never");
  if (members.has("unknown")) return UNKNOWN;
  if (members.size < 2) return [...members.values()][0] ?? { text: "never" };
  return { text: [...members.keys()].join(" | "), operator: "|" };
}

function intersection(types: TypeText[]): TypeText {
  const members = types.filter(({ text }) => text !== "unknown");
  if (members.length < 2) return members[0] ?? UNKNOWN;
  const texts = members.map((type) => (type.operator === "|" ? operand(type) : type.text));
  return { text: texts.join(" & "), operator: "&" };
}

/** Returns the type whose only value is this one. */
function literal(value: unknown, nesting: number): string {
  if (typeof value === "string") return stringLiteral(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value !== "object" || value === null) return String(value);
  if (nesting > MAX_NESTING) return "unknown";
  if (Array.isArray(value)) return `[${value.map((one) => literal(one, nesting + 1)).join(", ")}]`;
  const members = Object.entries(value).map(
    ([name, one]) => `${propertyKey(name)}: ${literal(one, nesting + 1)}`,
  );
  return `{ ${members.join("; ") || "[key: string]: never"} }`;
}

/** Prints the types of one schema, and adds those that need a name to the module. */
export class TypePrinter {
  readonly #outliner: Outliner;
  readonly #named = new Map<Outline, { name: string; description: unknown }>();

  /** `prefix` begins the name of each type that is declared. */
  constructor(
    reader: SchemaReader,
    private readonly side: SchemaSide,
    private readonly prefix: string,
    private readonly scope: ModuleScope,
  ) {
    this.#outliner = new Outliner(reader);
  }

  /** Returns the type of the whole schema, for a line with this indent. Call it once. */
  print(root: unknown, indent: string): string {
    const outline = this.#outliner.outline(root, this.side === "input" ? ["object"] : EVERY_KIND);
    const { text } = this.#type(outline, { indent, nesting: 0 });
    // Printing a declaration may name more types, and the loop then reaches those too.
    for (const [named, { name, description }] of this.#named) {
      const type = this.#type(named, { indent: "", nesting: 0 });
      this.scope.declarations.push(
        `${docComment(description, "")}export type ${name} = ${type.text};`,
      );
    }
    return text;
  }

  #name(outline: Outline, hint: string, description?: unknown): TypeText {
    let named = this.#named.get(outline);
    if (!named) {
      const wanted = this.prefix + pascalCase(hint);
      const count = (this.scope.names.get(wanted) ?? 0) + 1;
      this.scope.names.set(wanted, count);
      // No wanted name has an underscore, so a numbered name cannot clash with one.
      named = { name: count === 1 ? wanted : `${wanted}_${count}`, description };
      this.#named.set(outline, named);
    }
    return { text: named.name };
  }

  #type(outline: Outline, { indent, nesting }: Place): TypeText {
    const place = { indent, nesting: nesting + 1 };
    switch (outline.form) {
      case "kinds":
        return this.#kinds(outline.kinds);
      case "values":
        return union(outline.values.map((value) => ({ text: literal(value, 0) })));
      case "object":
        return this.#object(outline.keywords, place);
      case "array":
        return this.#array(outline.keywords, place);
      case "union":
        return union(outline.members.map((member) => this.#type(member, place)));
      case "intersection":
        return intersection(outline.members.map((member) => this.#type(member, place)));
      case "reference":
        return this.#name(outline.target, outline.name, outline.description);
    }
  }

  /** Returns the type of a property or an item. One that `isRepeated` is kept short. */
  #member(schema: unknown, hint: string, place: Place, isRepeated = false): TypeText {
    const outline = this.#outliner.outline(schema);
    const isShort = outline.form === "kinds" || outline.form === "reference";
    return !isShort && (isRepeated || place.nesting > MAX_NESTING)
      ? this.#name(outline, hint)
      : this.#type(outline, place);
  }

  #kinds(kinds: ValueKinds): TypeText {
    if (EVERY_KIND.every((kind) => kinds.includes(kind))) return UNKNOWN;
    const typeOf = (kind: ValueKind): TypeText =>
      kind === "object" ? this.#anyObject() : { text: kind === "array" ? "unknown[]" : kind };
    return union(kinds.map(typeOf));
  }

  /** An index signature lets a program read any field, but refuses a value typed by an interface. */
  #anyObject(): TypeText {
    if (this.side === "output") return { text: "{ [key: string]: unknown }" };
    this.scope.usesObjectLike = true;
    return { text: "ObjectLike" };
  }

  #object(keywords: ObjectKeywords, outer: Place): TypeText {
    const { properties, required, patternProperties, additionalProperties } = keywords;
    const place = { ...outer, indent: `${outer.indent}  ` };
    const names = [...new Set([...Object.keys(properties), ...required])];
    const rest = this.#otherProperties(keywords, place, names.length > 0);
    const hasIndex = rest !== undefined && rest.text !== "unknown" && rest.text !== "never";
    const indexed = hasIndex ? [rest] : [];
    const lines = names.map((name) => {
      const undeclared = patternProperties.length > 0 ? true : additionalProperties;
      const schema = Object.hasOwn(properties, name) ? properties[name] : undeclared;
      const isOptional = !required.has(name);
      let type = this.#member(schema, name, place, hasIndex);
      if (isOptional && INHERITED.has(name)) type = union([type, { text: `Object["${name}"]` }]);
      // An index signature covers the named properties too, so it must allow their types.
      if (hasIndex) indexed.push(type, { text: isOptional ? "undefined" : "never" });
      const isDescribed = Object.hasOwn(properties, name) && isObject(schema);
      const comment = docComment(isDescribed && (schema.description ?? schema.title), place.indent);
      return `${comment}${place.indent}${propertyKey(name)}${isOptional ? "?" : ""}: ${type.text};\n`;
    });
    const isOpen = rest?.text === "unknown";
    if (names.length === 0 && isOpen) return this.#anyObject();
    if (hasIndex || names.length === 0)
      lines.push(`${place.indent}[key: string]: ${union(indexed).text};\n`);
    const type = { text: `{\n${lines.join("")}${outer.indent}}` };
    return isOpen ? intersection([type, this.#anyObject()]) : type;
  }

  /**
   * Returns the type of the properties that are not named, or nothing if the schema does not
   * mention any. They are then left out of the type, so that a misspelt name does not compile.
   */
  #otherProperties(
    { patternProperties, additionalProperties }: ObjectKeywords,
    place: Place,
    isRepeated: boolean,
  ): TypeText | undefined {
    if (additionalProperties === undefined)
      return patternProperties.length > 0 ? UNKNOWN : undefined;
    const schemas = [...patternProperties, additionalProperties];
    return union(schemas.map((schema) => this.#member(schema, "value", place, isRepeated)));
  }

  #array({ prefixItems, items, minItems }: ArrayKeywords, place: Place): TypeText {
    const elements = prefixItems.map((schema, index) => {
      const type = this.#member(schema, "item", place);
      return index < minItems ? type.text : `${operand(type)}?`;
    });
    if (items === false) return { text: `[${elements.join(", ")}]` };
    const rest = `${operand(this.#member(items, "item", place))}[]`;
    return { text: elements.length > 0 ? `[${elements.join(", ")}, ...${rest}]` : rest };
  }
}
