// Cuts the loops of references that an API would refuse.
import type { JsonObject } from "../../util/json/values.js";
import {
  appendDescription,
  inPlaceSubschemas,
  membersUnder,
  referencedBy,
  requiredBy,
  schemasUnder,
} from "./mended-schema.js";

/** Returns the direct subschemas other than those of optional properties and of empty arrays. */
export function requiredSubschemas(schema: JsonObject): JsonObject[] {
  const properties = membersUnder(schema, "properties");
  const required = requiredBy(schema).filter((name) => Object.hasOwn(properties, name));
  return [
    ...inPlaceSubschemas(schema),
    ...required.map((name) => properties[name] ?? {}),
    ...schemasUnder(schema, "additionalProperties", "prefixItems"),
    ...(schema.minItems ? schemasUnder(schema, "items") : []),
  ];
}

/**
 * Replaces with words each `$ref` that closes a loop through the subschemas that `next` gives. The
 * search keeps its own stack, because a chain of references can be longer than the call stack. It
 * returns the references that it has cut.
 */
export function cutReferenceLoops(
  root: JsonObject,
  next: (schema: JsonObject) => JsonObject[],
): string[] {
  const cut: string[] = [];
  const states = new Map<JsonObject, "open" | "done">();
  const stack = [...Object.values(membersUnder(root, "$defs")), root].map((schema) => ({
    schema,
    isLeaving: false,
  }));
  for (let step = stack.pop(); step; step = stack.pop()) {
    const { schema, isLeaving } = step;
    if (isLeaving) states.set(schema, "done");
    if (states.has(schema)) continue;
    states.set(schema, "open");
    stack.push({ schema, isLeaving: true });
    const target = referencedBy(schema, root);
    if (target && states.get(target) === "open") {
      appendDescription(schema, `It must match the schema at ${schema.$ref as string}.`);
      cut.push(schema.$ref as string);
      delete schema.$ref;
    } else if (target) stack.push({ schema: target, isLeaving: false });
    for (const subschema of next(schema)) stack.push({ schema: subschema, isLeaving: false });
  }
  return cut;
}
