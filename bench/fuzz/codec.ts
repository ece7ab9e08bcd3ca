// The JSON-RPC codec, against the same grammar written as schemas.
import assert from "node:assert/strict";
import { decode, encode, type Decoded } from "mcp-tenon/jsonrpc";
import { z } from "zod";
import type { Random } from "./random.js";
import { expectLinear, type Target } from "./target.js";

const absent = z.never().optional();
const present = z.custom((value) => value !== undefined);
const jsonrpc = z.literal("2.0");
const id = z.union([z.string(), z.int(), z.null()]);
const params = z.union([z.array(z.unknown()), z.object({})]).optional();
const error = z.object({ code: z.number().refine(Number.isInteger), message: z.string() });
const GRAMMAR = Object.entries({
  request: z.object({ jsonrpc, id, method: z.string(), params }),
  notification: z.object({ jsonrpc, id: absent, method: z.string(), params }),
  result: z.object({ jsonrpc, id, method: absent, result: present, error: absent }),
  error: z.object({ jsonrpc, id: id.optional(), method: absent, result: absent, error }),
});

/** What a value is in JSON-RPC 2.0. */
export const kindOf = (value: unknown): string =>
  GRAMMAR.find(([, schema]) => schema.safeParse(value).success)?.[0] ?? "invalid";

/** The value of a JSON text, or nothing. */
export function parsed(text: string): unknown {
  try {
    return JSON.parse(text.replace(/^\ufeff/, ""));
  } catch {
    return undefined;
  }
}

const depthOf = (value: unknown): number =>
  typeof value === "object" && value ? 1 + Math.max(0, ...Object.values(value).map(depthOf)) : 0;

function message(random: Random): Record<string, unknown> {
  const id = random.pick([0, -7, random.below(1e9), "1", random.text()]);
  const [method, params] = [random.text(), random.pick([[random.json()], { id: random.json() }])];
  const body = random.pick([
    { id, method, params },
    { method, params },
    { id, result: random.json() },
    { id, error: { code: -32000, message: random.text(), data: random.json() } },
  ]);
  return Object.fromEntries(random.shuffled(Object.entries({ jsonrpc: "2.0", ...body })));
}

/** Whether JSON text has a number that is past 2^53, is no whole number, and names no double. */
function hasUnholdable(text: string): boolean {
  const numbers = text
    .replace(/"(?:[^"\\]|\\.)*"/g, "")
    .matchAll(/(\d+)(?:\.(\d+))?(?:e([+-]?\d+))?/gi);
  return [...numbers].some(([literal, whole = "", fraction = "", exponent = "0"]) => {
    const size = Number(literal);
    if (literal === whole || size <= Number.MAX_SAFE_INTEGER) return false;
    if (size === Infinity) return true;
    const all = whole + fraction;
    const { length } = all.replace(/^0+|0+$/g, "");
    const isWhole = !/[1-9]/.test(all.slice(whole.length + Number(exponent)));
    const digitsOf = (written: string): string =>
      written.replace(/\.|e.*/g, "").replace(/^0+|0+$/g, "");
    return !isWhole && (length > 17 || digitsOf(size.toPrecision(length)) !== digitsOf(all));
  });
}

function expectAsGrammar(text: string): void {
  const value = parsed(text);
  const decoded = decode(text);
  const isBatch = Array.isArray(value) && value.length > 0;
  assert.equal(Array.isArray(decoded), isBatch);
  const values = (isBatch ? value : [value]) as ({ id?: unknown } | undefined)[];
  const all = [decoded].flat();
  assert.deepEqual(
    all.map(({ kind }) => kind),
    value !== undefined && hasUnholdable(text) ? values.map(() => "invalid") : values.map(kindOf),
  );
  for (const [index, one] of all.entries()) {
    if (one.kind !== "invalid") continue;
    assert.equal(one.error.code, value === undefined ? -32700 : -32600);
    assert.equal(one.id, id.safeParse(values[index]?.id).data ?? null);
  }
}

export const codec: Target = {
  name: "codec",
  run(random, note) {
    const value = message(random);
    const text = note("text", JSON.stringify(value, null, random.pick([0, 0, 1])));
    const decoded = decode(text) as Decoded;
    assert(decoded.kind !== "invalid", "A valid message was refused.");
    assert.deepEqual(JSON.parse(encode(decoded)), value);
    assert.doesNotMatch(encode([decoded, decoded]), /[\r\n]/);

    // A message that is too deep is not parsed, and its id is read off its ends.
    const depth = note("depth", 1 + random.below(4));
    const limited = decode(text, { depth }) as Decoded;
    assert.equal(limited.kind === "invalid", depthOf(value) > depth);
    if (limited.kind === "invalid" && (limited.id !== null || typeof value.id === "number")) {
      const isHidden = /\\/.test(JSON.stringify(value.method ?? ""));
      assert(limited.id === value.id || (limited.id === null && isHidden), `Id ${limited.id}.`);
    }

    const whole = random.oneIn(4) ? JSON.stringify(random.list(0, 3, () => message(random))) : text;
    const mutated = note("mutated", random.mutateMessage(whole));
    expectAsGrammar(mutated);
    if (random.oneIn(20)) expectLinear(random, note, mutated, decode);
  },
};
