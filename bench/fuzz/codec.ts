// Compares the JSON-RPC codec with the same grammar written as schemas.
import assert from "node:assert/strict";
import fc from "fast-check";
import { decode, encode, type Decoded } from "mcp-tenon/jsonrpc";
import {
  awkwardJson,
  awkwardText,
  listOf,
  record,
  shrinkBySlices,
  sometimes,
  weighted,
} from "./arbitraries.js";
import { idSchema, kindOf, tryParse } from "./json-rpc.js";
import { expectLinear, repetition } from "./linear-time.js";
import { editMessage, messageEdit } from "./mutations.js";
import { defineTarget } from "./target.js";

const MEMBERS = ["jsonrpc", "id", "method", "params", "result", "error"];
const id = fc.oneof(fc.constantFrom(0, -7, "1"), fc.nat(1e9), awkwardText());
const method = awkwardText();
const params = fc.oneof(fc.tuple(awkwardJson()), record({ id: awkwardJson() }));
const error = record({ code: fc.constant(-32000), message: awkwardText(), data: awkwardJson() });
const body = fc.oneof(
  record({ id, method, params }),
  record({ method, params }),
  record({ id, result: awkwardJson() }),
  record({ id, error }),
);

/** A valid message, with its members in any order. */
const message = fc
  .tuple(body, fc.shuffledSubarray(MEMBERS, { minLength: MEMBERS.length }))
  .map(([members, order]): Record<string, unknown> => {
    const entries = Object.entries({ jsonrpc: "2.0", ...members });
    return Object.fromEntries(entries.sort(([a], [b]) => order.indexOf(a) - order.indexOf(b)));
  });

/** The text of a value, on one line or indented. */
const serialized = (value: fc.Arbitrary<unknown>) =>
  fc
    .tuple(value, fc.constantFrom(0, 0, 1))
    .map(([json, indent]) => JSON.stringify(json, null, indent));

const damagedText = fc
  .tuple(serialized(weighted<unknown>([3, message], [1, listOf(message, 0, 3)])), messageEdit)
  .map(([text, edit]) => editMessage(text, edit));

const depthOf = (value: unknown): number =>
  typeof value === "object" && value ? 1 + Math.max(0, ...Object.values(value).map(depthOf)) : 0;

/** Whether JSON text has a number past 2^53 that neither a bigint nor a double can hold. */
function hasInexactNumber(text: string): boolean {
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
  const value = tryParse(text);
  const decoded = decode(text);
  const isBatch = Array.isArray(value) && value.length > 0;
  assert.equal(Array.isArray(decoded), isBatch);
  const values = (isBatch ? value : [value]) as ({ id?: unknown } | undefined)[];
  const all = [decoded].flat();
  assert.deepEqual(
    all.map(({ kind }) => kind),
    value !== undefined && hasInexactNumber(text)
      ? values.map(() => "invalid")
      : values.map(kindOf),
  );
  for (const [index, one] of all.entries()) {
    if (one.kind !== "invalid") continue;
    assert.equal(one.error.code, value === undefined ? -32700 : -32600);
    assert.equal(one.id, idSchema.safeParse(values[index]?.id).data ?? null);
  }
}

function expectRoundTrip(text: string): void {
  const decoded = decode(text) as Decoded;
  assert(decoded.kind !== "invalid", "A valid message was refused.");
  assert.deepEqual(JSON.parse(encode(decoded)), JSON.parse(text));
  assert.doesNotMatch(encode([decoded, decoded]), /[\r\n]/);
}

/** A message that is too deep is not parsed, so its id is read from the two ends of its text. */
function expectDepthLimit(text: string, depth: number): void {
  const value = JSON.parse(text);
  const limited = decode(text, { depth }) as Decoded;
  assert.equal(limited.kind === "invalid", depthOf(value) > depth);
  if (limited.kind === "invalid" && (limited.id !== null || typeof value.id === "number")) {
    const isHidden = /\\/.test(JSON.stringify(value.method ?? ""));
    assert(limited.id === value.id || (limited.id === null && isHidden), `Id ${limited.id}.`);
  }
}

export const codec = defineTarget({
  name: "codec",
  input: record({
    valid: serialized(message),
    depth: fc.integer({ min: 1, max: 4 }),
    damaged: shrinkBySlices(damagedText),
    repeat: sometimes(20, repetition),
  }),
  check({ valid, depth, damaged, repeat }, note) {
    expectRoundTrip(valid);
    expectDepthLimit(valid, depth);
    expectAsGrammar(damaged);
    if (repeat) expectLinear(repeat, note, damaged, decode);
  },
});
