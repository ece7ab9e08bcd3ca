// The grammar of JSON-RPC 2.0 written as schemas, which is independent of Tenon's codec.
// Spec: https://www.jsonrpc.org/specification
import { z } from "zod";

const absent = z.never().optional();
const present = z.custom((value) => value !== undefined);
const jsonrpc = z.literal("2.0");
export const idSchema = z.union([z.string(), z.int(), z.null()]);
const params = z.union([z.array(z.unknown()), z.object({})]).optional();
const error = z.object({ code: z.number().refine(Number.isInteger), message: z.string() });
const GRAMMAR = Object.entries({
  request: z.object({ jsonrpc, id: idSchema, method: z.string(), params }),
  notification: z.object({ jsonrpc, id: absent, method: z.string(), params }),
  result: z.object({ jsonrpc, id: idSchema, method: absent, result: present, error: absent }),
  error: z.object({ jsonrpc, id: idSchema.optional(), method: absent, result: absent, error }),
});

/** The kind of message that a value is, or "invalid". */
export const kindOf = (value: unknown): string =>
  GRAMMAR.find(([, schema]) => schema.safeParse(value).success)?.[0] ?? "invalid";

/** The value of a JSON text, or undefined if the text is not JSON. */
export function tryParse(text: string): unknown {
  try {
    return JSON.parse(text.replace(/^\ufeff/, ""));
  } catch {
    return undefined;
  }
}
