// Generates arguments at the edges: empty, zero, padded, and in another letter case. Code that tests
// a value for truth, or that normalizes it before it validates, treats these wrongly. Some are valid
// and some are not. The rules find out which from the schema.
import { items, members, type JsonRecord } from "../../transcript/json.js";
import { firstTypeOf, flattenSchema, sampleOf } from "./samples.js";

const MAX_EDGE_SAMPLES = 24;

/** Returns a text in the other letter case. */
export function otherCase(text: string): string {
  return text === text.toUpperCase() ? text.toLowerCase() : text.toUpperCase();
}

function edgeValues(schema: JsonRecord, usual: unknown): unknown[] {
  if (typeof usual === "string") {
    const restricted = schema.enum ?? schema.const ?? schema.pattern;
    return restricted === undefined
      ? ["", " é 退款 🪵\u2028\n"]
      : ["", otherCase(usual), ` ${usual} `];
  }
  if (typeof usual === "number") return [0, schema.minimum ?? -1];
  if (typeof usual === "boolean") return [!usual];
  if (Array.isArray(usual)) {
    // A wrong item that follows a right one is missed by code that looks only at the first.
    const wrongItem = typeof usual[0] === "object" ? "tenon" : { tenon: "check" };
    return [[], [...usual, wrongItem]];
  }
  return firstTypeOf(schema) === "object" ? [{}, []] : [];
}

/**
 * Generates variants of valid arguments, each with one property at an edge. Every property gets its
 * first variant before any gets its second, so that the limit drops no property.
 */
export function edgeSamples(schema: unknown, valid: JsonRecord): JsonRecord[] {
  const { properties, required } = flattenSchema(schema, schema);
  const usual = { ...sampleOf(schema, true), ...valid };
  const ranked = members(properties)
    .slice(0, MAX_EDGE_SAMPLES)
    .flatMap(([name, property]) => {
      const values = edgeValues(flattenSchema(property, schema), usual[name]);
      // Many languages cannot tell null from an optional argument that is left out.
      const all = items(required).includes(name) ? [...values, null] : values;
      return [...new Set(all)]
        .filter((value) => value !== valid[name])
        .map((value, rank) => ({ rank, args: { ...valid, [name]: value } }));
    });
  return ranked
    .sort((a, b) => a.rank - b.rank)
    .slice(0, MAX_EDGE_SAMPLES)
    .map(({ args }) => args);
}

/** Returns the name of an argument that takes any text of this length, if there is one. */
export function freeTextArgument(schema: unknown, length: number): string | undefined {
  const found = members(flattenSchema(schema, schema).properties).find(([, raw]) => {
    const property = flattenSchema(raw, schema);
    const { maxLength = length, minLength = 0 } = property;
    const restricted = ["enum", "const", "pattern", "format"].some((name) => name in property);
    const fits = Number(minLength) <= length && length <= Number(maxLength);
    return firstTypeOf(property) === "string" && !restricted && fits;
  });
  return found?.[0];
}
