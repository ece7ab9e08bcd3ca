// Says in valibot what one of the workload's JSON schemas says.
import * as v from "valibot";

const BOUNDS = {
  minimum: v.minValue,
  maximum: v.maxValue,
  minLength: v.minLength,
  maxLength: v.maxLength,
  minItems: v.minLength,
  maxItems: v.maxLength,
};

export function toValibot(schema) {
  const { type, properties, required, items } = schema;
  if (schema.enum) return v.picklist(schema.enum);
  if (type === "object") {
    const shape = {};
    for (const [name, field] of Object.entries(properties))
      shape[name] = required.includes(name) ? toValibot(field) : v.optional(toValibot(field));
    return v.object(shape);
  }
  const base = items ? v.array(toValibot(items)) : type === "integer" ? v.number() : v[type]();
  const checks = type === "integer" ? [v.integer()] : [];
  for (const keyword in schema) if (BOUNDS[keyword]) checks.push(BOUNDS[keyword](schema[keyword]));
  return checks.length > 0 ? v.pipe(base, ...checks) : base;
}
