// Says in arktype what one of the workload's JSON schemas says.
import { type } from "arktype";

const BOUNDS = {
  minimum: "atLeast",
  maximum: "atMost",
  minLength: "atLeastLength",
  maxLength: "atMostLength",
  minItems: "atLeastLength",
  maxItems: "atMostLength",
};

export function toArktype(schema) {
  const { properties, required, items } = schema;
  if (schema.enum) return type.enumerated(...schema.enum);
  if (schema.type === "object") {
    const shape = {};
    for (const [name, field] of Object.entries(properties))
      shape[required.includes(name) ? name : `${name}?`] = toArktype(field);
    return type(shape);
  }
  const name = schema.type === "integer" ? "number.integer" : schema.type;
  let result = items ? toArktype(items).array() : type(name);
  for (const keyword in schema)
    if (BOUNDS[keyword]) result = result[BOUNDS[keyword]](schema[keyword]);
  return result;
}
