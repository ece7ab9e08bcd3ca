// Says in zod what one of the workload's JSON schemas says.
import { z } from "zod";

export function toZod(schema) {
  const { type, properties, required, items } = schema;
  if (schema.enum) return z.enum(schema.enum);
  if (type === "object") {
    const shape = {};
    for (const [name, field] of Object.entries(properties))
      shape[name] = required.includes(name) ? toZod(field) : toZod(field).optional();
    return z.object(shape);
  }
  let result = items ? z.array(toZod(items)) : type === "integer" ? z.int() : z[type]();
  const least = schema.minimum ?? schema.minLength ?? schema.minItems;
  const most = schema.maximum ?? schema.maxLength ?? schema.maxItems;
  if (least !== undefined) result = result.min(least);
  if (most !== undefined) result = result.max(most);
  return result;
}

export const toCompiledZod = (schema) => z.compile(toZod(schema), { strict: true });
