import { decode, encode } from "mcp-tenon/jsonrpc";
import { describe, expect, test } from "vitest";
import { seeded } from "./support.js";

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
  ])("%s earns %d", (text, code, id) => {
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
  const messageFrom = ({ pick, text, json, below }) => {
    const id = pick([0, -1, below(1e9), Number.MAX_SAFE_INTEGER, text(), "1"]);
    return pick([
      { kind: "request", id, method: text(), params: { value: json() } },
      { kind: "notification", method: text(), params: [json()] },
      { kind: "result", id, result: json() },
      { kind: "error", id, error: { code: below(99) - 50, message: text(), data: json() } },
    ]);
  };

  test("a message or a batch comes back exactly, on one line", () => {
    const random = seeded(1);
    for (let run = 0; run < 3000; run++) {
      const value = run % 4 ? messageFrom(random) : [messageFrom(random), messageFrom(random)];
      expect(encode(value)).not.toMatch(/[\r\n]/);
      expect(decode(encode(value))).toEqual(value);
    }
  });

  test("damaged text never throws, and is a parse error exactly when it is not JSON", () => {
    const random = seeded(2);
    const isJson = (text) => {
      try {
        return (JSON.parse(text), true);
      } catch {
        return false;
      }
    };
    for (let run = 0; run < 10_000; run++) {
      const whole = encode(messageFrom(random));
      const at = random.below(whole.length);
      const text = whole.slice(0, at) + random.text(2) + whole.slice(at + random.below(6));
      const decoded = decode(text);
      expect(decoded.kind === "invalid" && decoded.error.code === -32700).toBe(!isJson(text));
    }
  });
});
