// Makes schemas, changes to them, and values that are likely to fit them. Each function draws from
// a source of choices that fast-check provides.
export type Draw = (below: number) => number;

const NAMES = ["a", "b", "c", "x1"];
const STRINGS = ["", "a", "b", "ab", "abc", "a1", "x1", "12", "B", "😀😀"];
const NUMBERS = [-1, 0, 0.5, 1, 1.5, 2, 3, 4, 6];
const SCALARS = [null, true, false, ...STRINGS.slice(0, 4), 0, 1, 1.5, 2];
const TYPES = ["string", "number", "integer", "boolean", "null", "object", "array"];
const PATTERNS = ["^a", "^[a-z]+$", "^[a-z0-9]+$", "^[a-b]{1,2}$", "^\\w*$", "^[a-z]\\d$", "\\d"];
const REFERENCES = ["#/$defs/A", "#/$defs/B"];

const pick = (draw: Draw, choices) => choices[draw(choices.length)];
const several = (draw: Draw, make, least = 1) => Array.from({ length: least + draw(3) }, make);
const someNames = (draw: Draw) => [...new Set(several(draw, () => pick(draw, NAMES)))];
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** The makers of each keyword's value. A reference may only follow a step into the value. */
function keywords(draw: Draw, depth: number, mayRefer: boolean) {
  const inner = () => schemaOf(draw, depth - 1, true);
  const beside = () => schemaOf(draw, depth - 1, mayRefer);
  const remainder = () => (draw(2) ? false : inner());
  const [count, number] = [() => draw(4), () => pick(draw, NUMBERS)];
  const mapOf = (names, make) => Object.fromEntries(names.map((name) => [name, make()]));
  const variant = (_, at) => ({
    type: "object",
    properties: { ...mapOf(someNames(draw), inner), a: { const: at } },
    required: ["a"],
  });
  return {
    string: { minLength: count, maxLength: count, pattern: () => pick(draw, PATTERNS) },
    number: {
      ...mapOf(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], () => number),
      multipleOf: () => pick(draw, [0.5, 1, 2, 3]),
    },
    array: {
      ...{ items: remainder, minItems: count, maxItems: count, uniqueItems: () => true },
      ...{ prefixItems: () => several(draw, inner), contains: inner, maxContains: count },
    },
    object: {
      properties: () => mapOf(someNames(draw), inner),
      required: () => [pick(draw, NAMES)],
      ...{ additionalProperties: remainder, minProperties: count, maxProperties: count },
      patternProperties: () => ({ [pick(draw, ["^x", "\\d", "^[ab]"])]: inner() }),
      propertyNames: () => pick(draw, [{ maxLength: 1 }, { enum: someNames(draw) }]),
      dependentRequired: () => ({ [pick(draw, NAMES)]: [pick(draw, NAMES)] }),
      dependentSchemas: () => ({ [pick(draw, NAMES)]: beside() }),
      unevaluatedProperties: remainder,
    },
    any: {
      type: () => [...new Set(several(draw, () => pick(draw, TYPES)))],
      enum: () => [...new Set(several(draw, () => pick(draw, [...SCALARS, [1], { a: 1 }])))],
      const: () => pick(draw, SCALARS),
      ...{ anyOf: () => several(draw, beside, 2), allOf: () => several(draw, beside) },
      oneOf: () => several(draw, draw(2) ? variant : beside, 2),
      ...{ not: beside, if: beside, then: beside, else: beside },
    },
  };
}

function addKeyword(draw: Draw, schema, depth: number, mayRefer: boolean) {
  const all = keywords(draw, depth, mayRefer);
  const own = all[schema.type === "integer" ? "number" : schema.type];
  const makers = own && draw(5) ? own : all.any;
  const keyword = pick(draw, Object.keys(makers));
  schema[keyword] = makers[keyword]();
  if (keyword === "if") schema.then ??= makers.then();
}

function schemaOf(draw: Draw, depth: number, mayRefer: boolean) {
  if (mayRefer && draw(5) === 0) return { $ref: pick(draw, REFERENCES) };
  const type = pick(draw, depth > 0 ? [...TYPES, "object", "object", "", "", ""] : TYPES);
  const schema = type ? { type } : {};
  if (depth < 0) return schema;
  if (type === "object") schema.properties = keywords(draw, depth, true).object.properties();
  if (type === "object" && draw(3) === 0) schema.additionalProperties = false;
  for (let left = type ? draw(3) : 1; left > 0; left--) addKeyword(draw, schema, depth, mayRefer);
  return schema;
}

/** Makes a schema with two definitions, which may refer to themselves and to each other. */
export function rootSchemaOf(draw: Draw) {
  const $defs = { A: schemaOf(draw, 1, false), B: schemaOf(draw, 1, false) };
  return { ...schemaOf(draw, 2, true), $defs };
}

const MAPS = ["properties", "patternProperties", "dependentSchemas", "$defs"];
const LISTS = ["allOf", "anyOf", "oneOf", "prefixItems"];
const SINGLES = "items contains additionalProperties unevaluatedProperties not if then else";

function childrenOf(schema, skipped: string[] = []) {
  return [...MAPS, ...LISTS, ...SINGLES.split(" ")]
    .filter((keyword) => schema[keyword] && !skipped.includes(keyword))
    .flatMap((keyword) =>
      MAPS.includes(keyword) ? Object.values(schema[keyword]) : schema[keyword],
    );
}

/** Returns the subschemas that take part in validation, by way of references too. */
function usedIn(root) {
  const found = new Set([root]);
  for (const schema of found) {
    for (const child of childrenOf(schema, ["$defs"])) found.add(child);
    if (schema.$ref) found.add(root.$defs[schema.$ref.at(-1)]);
  }
  return [...found];
}

/** Returns a copy of a schema with one or two small changes. */
export function mutated(draw: Draw, root) {
  const copy = structuredClone(root);
  for (let left = draw(4) ? 1 : 2; left > 0; left--) {
    const schema = pick(draw, usedIn(copy));
    const keyword = pick(
      draw,
      Object.keys(schema).filter((one) => one !== "$defs"),
    );
    const objects = usedIn(copy).filter(({ properties }) => properties);
    const [way, value] = [draw(8), schema[keyword]];
    const makers = Object.assign({}, ...Object.values(keywords(draw, 1, false)));
    const bounded = usedIn(copy).find((one) => "minimum" in one);
    if (way < 2 && objects.length > 0) {
      const [object, name] = [pick(draw, objects), pick(draw, NAMES)];
      object.properties[name] ??= schemaOf(draw, 0, true);
      if (draw(5) === 0) object.required = [...new Set([...(object.required ?? []), name])];
    } else if (bounded && draw(2)) {
      bounded.exclusiveMinimum = bounded.minimum;
      delete bounded.minimum;
    } else if (way < 3 || !keyword) addKeyword(draw, schema, 1, false);
    else if (way < 5 || !makers[keyword]) delete schema[keyword];
    else if (way < 7 && Array.isArray(value)) {
      const more = makers[keyword]()[0];
      if (value.length > 1 && draw(2)) value.splice(draw(value.length), 1);
      else if (!value.includes(more)) value.push(more);
    } else schema[keyword] = makers[keyword]();
  }
  return copy;
}

/** Makes a value that follows a schema more often than not. */
export function valueFor(draw: Draw, root, schema = root, depth = 4) {
  if (!isObject(schema) || depth <= 0 || draw(12) === 0)
    return pick(draw, [...SCALARS, [], {}, [1], { a: 1 }]);
  const branches = [
    ...(schema.$ref ? [root.$defs[schema.$ref.at(-1)]] : []),
    ...[schema.anyOf, schema.oneOf, schema.allOf, schema.not, schema.if, schema.then].flat(),
  ].filter(Boolean);
  if (branches.length > 0 && (!schema.type || draw(3) === 0))
    return valueFor(draw, root, pick(draw, branches), depth);
  if ("const" in schema) return schema.const;
  if ("minimum" in schema && draw(2)) return schema.minimum;
  if (schema.enum) return pick(draw, schema.enum);
  const inner = (one) => valueFor(draw, root, one ?? {}, depth - 1);
  const type = pick(draw, [schema.type ?? TYPES].flat());
  if (type === "array")
    return Array.from({ length: draw(4) }, (_, at) =>
      inner(schema.prefixItems?.[at] ?? schema.items),
    );
  if (type !== "object")
    return pick(draw, { string: STRINGS, boolean: [true, false], null: [null] }[type] ?? NUMBERS);
  const names = [...NAMES, "zz"].filter(
    (name) => schema.required?.includes(name) || draw(schema.properties?.[name] ? 2 : 6) === 0,
  );
  return Object.fromEntries(
    names.map((name) => [name, inner(schema.properties?.[name] ?? schema.additionalProperties)]),
  );
}

/** Rewrites the subschemas that describe a value, and leaves those that only test it. */
export function rewritten(root, rewrite: (schema) => void) {
  const copy = structuredClone(root);
  const defs = structuredClone(root.$defs);
  const visit = (schema) => {
    childrenOf(schema, ["$defs", "not", "if"]).forEach(visit);
    if (schema.$ref) schema.$ref += "2";
    rewrite(schema);
  };
  [copy, defs.A, defs.B].forEach(visit);
  return { ...copy, $defs: { ...root.$defs, A2: defs.A, B2: defs.B } };
}

/** Returns the same schema with everything reversed, the definitions renamed, and one unrolled. */
export function restated(root) {
  const restate = (value, key?: string, unroll = true) => {
    if (Array.isArray(value)) {
      const members = value.map((one) => (key === "enum" ? one : restate(one, undefined, unroll)));
      return key === "prefixItems" ? members : members.reverse();
    }
    if (!isObject(value)) return key === "$ref" ? `${value}2` : value;
    if (unroll && value.$ref && Object.keys(value).length === 1)
      return { allOf: [restate(root.$defs[value.$ref.at(-1)], undefined, false)] };
    const entries = Object.entries(value).reverse();
    const suffix = key === "$defs" ? "2" : "";
    return Object.fromEntries(
      entries.map(([name, one]) => [name + suffix, restate(one, name, unroll)]),
    );
  };
  return restate(root);
}
