import fc from "fast-check";
import { decode, encode } from "mcp-tenon/jsonrpc";
import { describe, expect, test } from "vitest";
import { position, record, shrinkBySlices, weighted } from "../../bench/fuzz/arbitraries.js";
import { json, text } from "./arbitraries.js";

describe("decoding", () => {
  test.each([
    ["not json", -32700, null],
    ["", -32700, null],
    ["[]", -32600, null],
    ["7", -32600, null],
    ['{"id":9,"method":"tools/list"}', -32600, 9],
    ['{"jsonrpc":"2.0","id":"a","method":1}', -32600, "a"],
    ['{"jsonrpc":"2.0","id":1,"method":"m","params":"text"}', -32600, 1],
    ['{"jsonrpc":"2.0","id":1}', -32600, 1],
    ['{"jsonrpc":"2.0","id":1.5,"method":"m"}', -32600, null],
    ['{"jsonrpc":"2.0","id":9007199254740993,"method":"m"}', -32600, null],
    ['{"jsonrpc":"2.0","id":{},"method":"m"}', -32600, null],
  ])("%s gets the error %d", (text, code, id) => {
    expect(decode(text)).toMatchObject({ kind: "invalid", id, error: { code }, isResponse: false });
  });

  test.each([
    '{"jsonrpc":"2.0","result":1}',
    '{"jsonrpc":"2.0","id":1,"result":1,"error":{"code":1,"message":""}}',
    '{"jsonrpc":"2.0","id":1,"error":"text"}',
  ])("%s is a broken response, which must not be answered", (text) => {
    expect(decode(text)).toMatchObject({ kind: "invalid", isResponse: true });
  });

  test("each member of a batch is judged by itself", () => {
    const batch = decode(
      '[1,{"jsonrpc":"2.0","method":"m"},{"jsonrpc":"2.0","id":0,"result":null}]',
    );
    expect(batch.map((message) => message.kind)).toEqual(["invalid", "notification", "result"]);
  });

  test("a byte order mark is ignored", () => {
    expect(decode('\uFEFF{"jsonrpc":"2.0","method":"m"}').kind).toBe("notification");
  });

  test("nesting is accepted up to the limit, and refused past it with the id", () => {
    const nested = (depth) =>
      `{"jsonrpc":"2.0","id":4,"method":"m","params":${"[".repeat(depth - 1)}${"]".repeat(depth - 1)}}`;
    expect(decode(nested(1000)).kind).toBe("request");
    for (const depth of [1001, 1_000_000])
      expect(decode(nested(depth))).toMatchObject({
        id: 4,
        error: { message: expect.stringMatching(/limit of 1000/) },
      });
  });

  test("brackets inside strings are not nesting", () => {
    const params = ["\\", '"['.repeat(5000)];
    expect(decode(encode({ kind: "notification", method: "m", params })).params).toEqual(params);
  });
});

describe("properties", () => {
  const id = fc.oneof(fc.constantFrom(0, -1, Number.MAX_SAFE_INTEGER, "1"), fc.nat(1e9), text());
  const error = record({ code: fc.integer({ min: -50, max: 50 }), message: text(), data: json });
  const message = fc.oneof(
    record({ kind: fc.constant("request"), id, method: text(), params: record({ value: json }) }),
    record({ kind: fc.constant("notification"), method: text(), params: fc.tuple(json) }),
    record({ kind: fc.constant("result"), id, result: json }),
    record({ kind: fc.constant("error"), id, error }),
  );

  test("a message or a batch comes back exactly, on one line", () => {
    const messageOrBatch = weighted([3, message], [1, fc.tuple(message, message)]);
    const property = fc.property(messageOrBatch, (value) => {
      expect(encode(value)).not.toMatch(/[\r\n]/);
      expect(decode(encode(value))).toEqual(value);
    });
    fc.assert(property, { seed: 1, numRuns: 3000 });
  });

  test("damaged text never throws, and is a parse error exactly when it is not JSON", () => {
    const isJson = (text) => {
      try {
        return (JSON.parse(text), true);
      } catch {
        return false;
      }
    };
    const damaged = fc
      .tuple(
        message.map((value) => encode(value)),
        position,
        fc.nat(5),
        text(2),
      )
      .map(([whole, at, length, inserted]) => {
        const start = at % whole.length;
        return whole.slice(0, start) + inserted + whole.slice(start + length);
      });
    const property = fc.property(shrinkBySlices(damaged), (text) => {
      const decoded = decode(text);
      expect(decoded.kind === "invalid" && decoded.error.code === -32700).toBe(!isJson(text));
    });
    fc.assert(property, { seed: 2, numRuns: 10_000 });
  });
});
