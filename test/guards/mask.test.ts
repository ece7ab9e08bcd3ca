import fc from "fast-check";
import { mask, RpcError, ToolError } from "mcp-tenon";
import { stringify } from "mcp-tenon/jsonrpc";
import { serveHttp } from "mcp-tenon/node";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { fieldMatcher } from "../../src/middleware/field-names.js";
import { maskJsonText, maskJsonValue } from "../../src/middleware/mask-json.js";
import { maskedSchema } from "../../src/middleware/mask-schema.js";
import { resolveLimits } from "../../src/protocol/limits.js";
import { SchemaCompiler } from "../../src/schema/compiler.js";
import {
  clientOf,
  deferred,
  newServer,
  REVISIONS,
  STATELESS,
  textOf,
  wireTo,
} from "../core/support.js";
import { objectOf } from "../defaults/support.js";
import { SDKS } from "../interop/sdks.js";

const R = "[redacted]";
const FIELDS = ["ssn", "salary"];
const isMasked = fieldMatcher(FIELDS);
const ROW = Object.freeze({ who: "Zoë", SSN: "s3cret", jobs: [{ sa_lary: { net: "s3cret" } }] });
const MASKED = { who: "Zoë", SSN: R, jobs: [{ sa_lary: R }] };
const [ROW_TEXT, MASKED_TEXT] = [JSON.stringify(ROW), JSON.stringify(MASKED)];
const base64 = (text) => Buffer.from(text).toString("base64");
const textBlock = (text) => ({ type: "text", text });
const throwing = (error) => () => Promise.reject(error);

function maskedServer(fields = FIELDS) {
  const server = newServer();
  server.use(mask({ fields }));
  return server;
}

test.each([undefined, {}, { fields: [] }, { fields: "ssn" }, { fields: [""] }, { field: ["a"] }])(
  "the options %j are refused",
  (options) => expect(() => mask(options)).toThrow(/^mask (needs fields|has no option "field")/),
);

describe.each(REVISIONS)("under %s", (revision) => {
  test("a tool's data is masked, as structure and as text", async () => {
    const server = maskedServer();
    server.tool("row", {}, () => ROW);
    server.tool("rows", {}, () => [ROW]);
    const client = await clientOf(server, revision);
    const result = await client.callTool("row");
    expect(textOf(result)).toBe(MASKED_TEXT);
    expect(result.structuredContent).toEqual(revision >= "2025-06-18" ? MASKED : undefined);
    expect(textOf(await client.callTool("rows"))).toBe(`[${MASKED_TEXT}]`);
  });

  test("blocks, resources, prompts and custom results are masked", async () => {
    const contentsOf = (text) => [
      { uri: "a:text", text },
      { uri: "a:json", mimeType: "application/ld+JSON; charset=utf-8", blob: base64(text) },
      { uri: "a:bytes", mimeType: "application/zip", blob: base64(ROW_TEXT) },
    ];
    const blocksOf = (text) => [
      textBlock(text),
      ...contentsOf(text).map((resource) => ({ type: "resource", resource })),
    ];
    const messagesOf = (text) => blocksOf(text).map((content) => ({ role: "user", content }));
    const server = maskedServer();
    server.tool("t", {}, () => ({ content: blocksOf(ROW_TEXT), isError: false, _meta: ROW, ROW }));
    server.resource("a:all", {}, () => ({ contents: contentsOf(ROW_TEXT) }));
    server.prompt("p", {}, () => messagesOf(ROW_TEXT));
    server.method("x/row", () => ROW);
    const client = await clientOf(server, revision);
    expect(await client.callTool("t")).toMatchObject({
      content: blocksOf(MASKED_TEXT),
      _meta: MASKED,
      ROW: MASKED,
    });
    expect((await client.readResource("a:all")).contents).toEqual(contentsOf(MASKED_TEXT));
    expect((await client.getPrompt("p")).messages).toEqual(messagesOf(MASKED_TEXT));
    expect(await client.request("x/row")).toMatchObject(MASKED);
  });

  test("errors are masked, and the handler's own error is not changed", async () => {
    const shared = new RpcError(-5, `Bad: ${ROW_TEXT}`, { rows: [ROW] });
    const server = maskedServer();
    server.tool("thrown", {}, throwing(new ToolError(ROW_TEXT)));
    server.tool("returned", {}, () => ({ isError: true, salary: 1 }));
    server.tool("rpc", {}, throwing(shared));
    server.prompt("p", {}, throwing(new ToolError(ROW_TEXT)));
    const client = await clientOf(server, revision);
    expect(await client.callTool("thrown")).toMatchObject({
      content: [textBlock(MASKED_TEXT)],
      isError: true,
    });
    expect(textOf(await client.callTool("returned"))).toBe(`{"isError":true,"salary":"${R}"}`);
    await expect(client.callTool("rpc")).rejects.toMatchObject({
      code: -5,
      message: `Bad: ${MASKED_TEXT}`,
      data: { rows: [MASKED] },
    });
    await expect(client.getPrompt("p")).rejects.toThrow(MASKED_TEXT);
    expect(shared.data.rows[0].SSN).toBe("s3cret");
  });

  test("the protocol's own fields are kept, whatever names are masked", async () => {
    const names = `name text type uri content contents messages role data blob mimeType resource
      description title annotations audience isError resultType structuredContent _meta tools size
      ttlMs cacheScope version capabilities inputSchema properties completion values retryAfterMs`;
    const content = [
      { ...textBlock("Hello"), annotations: { audience: ["user"] } },
      { type: "image", data: "AAAA", mimeType: "image/png" },
      { type: "audio", data: "AAAA", mimeType: "audio/wav" },
      { type: "resource", resource: { uri: "a:b", blob: "AAAA" } },
      { type: "resource_link", uri: "a:b", name: "b", title: "B", description: "A b", size: 3 },
    ];
    async function answersOf(server) {
      server.tool("blocks", {}, () => ({ content, isError: true }));
      server.resource("a:b", { name: "b" }, () => "Hello");
      const messages = content.map((block) => ({ role: "user", content: block }));
      const options = {
        description: "P",
        arguments: [{ name: "x" }],
        complete: { x: () => ["y"] },
      };
      server.prompt("p", options, () => messages);
      server.method("x/busy", throwing(new RpcError(-31429, "Wait.", { retryAfterMs: 5 })));
      const { ask, handshake } = await wireTo(server, revision);
      const ref = { type: "ref/prompt", name: "p" };
      return Promise.all([
        handshake,
        ...["server/discover", "tools/list", "prompts/list", "resources/list"].map((m) => ask(m)),
        ...["blocks", "block"].map((name) => ask("tools/call", { name })),
        ...["a:b", "a:missing"].map((uri) => ask("resources/read", { uri })),
        ask("prompts/get", { name: "p" }),
        ask("completion/complete", { ref, argument: { name: "x", value: "" } }),
        ask("x/busy"),
      ]);
    }
    const server = maskedServer(names.split(/\s+/));
    expect(await answersOf(server)).toEqual(await answersOf(newServer()));
    server.tool("data", {}, () => ({ type: "person", name: "Ada", age: 36 }));
    const client = await clientOf(server, revision);
    expect(textOf(await client.callTool("data"))).toBe(`{"type":"${R}","name":"${R}","age":36}`);
  });
});

test("instances, toJSON and large integers arrive as they would without it", async () => {
  class Person {
    id = 1234567890123456789n;
    ssn = "s3cret";
    pay = { toJSON: () => ({ salary: 1, since: new Date(0) }) };
  }
  const person = new Person();
  const server = maskedServer();
  server.tool("t", {}, () => person);
  server.method("x/person", () => person);
  const client = await clientOf(server);
  const expected = { id: person.id, ssn: R, pay: { salary: R, since: new Date(0).toJSON() } };
  const result = await client.callTool("t");
  expect(result.structuredContent).toEqual(expected);
  expect(textOf(result)).toBe(stringify(expected));
  expect(await client.request("x/person")).toMatchObject(expected);
  expect(person.ssn).toBe("s3cret");
});

test("a question passes, and the result after it is masked", async () => {
  const server = maskedServer([...FIELDS, "message", "requestState", "params"]);
  server.tool("t", { confirm: () => "Sure?" }, () => ROW);
  const elicit = ({ message }) => ({ action: message === "Sure?" ? "accept" : "decline" });
  const client = await clientOf(server, STATELESS, { elicit });
  expect(textOf(await client.callTool("t"))).toBe(MASKED_TEXT);
});

describe.each(["alone", "inner", "outer"])(
  "a task, with mask on the server that is %s",
  (place) => {
    const failed = (text) => ({ result: { content: [textBlock(text)], isError: true } });
    test.each([
      ["result", () => ROW, { result: { structuredContent: MASKED } }],
      ["tool error", throwing(new ToolError(ROW_TEXT)), failed(MASKED_TEXT)],
      ["error", throwing(new RpcError(-5, "No.", ROW)), { error: { code: -5, data: MASKED } }],
    ])("has its %s masked, pushed and polled", async (_, end, expected) => {
      const inner = newServer();
      const outer = place === "alone" ? inner : newServer();
      (place === "outer" ? outer : inner).use(mask({ fields: [...FIELDS, "taskId", "status"] }));
      const gate = deferred();
      inner.tool("t", { task: true }, () => gate.promise.then(end));
      if (outer !== inner) outer.mount(inner);
      const extensions = { "io.modelcontextprotocol/tasks": {} };
      const wire = await wireTo(outer, STATELESS, { extensions });
      const { taskId } = (await wire.ask("tools/call", { name: "t" })).result;
      wire.start("subscriptions/listen", { notifications: { taskIds: [taskId] } });
      await wire.next(({ params }) => params?.status === "working");
      gate.resolve();
      const pushed = (await wire.next(({ params }) => params?.result ?? params?.error)).params;
      const polled = (await wire.ask("tasks/get", { taskId })).result;
      expect([pushed, polled]).toMatchObject([expected, expected]);
      expect(JSON.stringify([pushed, polled])).not.toContain("s3cret");
    });
  },
);

test("on a mounted server it covers that server's results and schemas alone", async () => {
  const [outer, inner] = [newServer(), maskedServer()];
  const options = { outputSchema: objectOf({ salary: { type: "number" } }) };
  for (const server of [outer, inner]) server.tool("pay", options, () => ({ salary: 1 }));
  outer.mount(inner, { prefix: "hr" });
  const client = await clientOf(outer);
  expect((await client.callTool("hr__pay")).structuredContent).toEqual({ salary: R });
  expect((await client.callTool("pay")).structuredContent).toEqual({ salary: 1 });
});

describe("text", () => {
  const inStrings = (text, levels) =>
    levels === 0 ? text : inStrings(JSON.stringify([text]), levels - 1);

  test.each([
    ['{ "a": 1.50,\n  "ssn" :\t[1, "]", {}] ,"b":1e400}', '{ "a": 1.50,\n  "ssn" :\tR ,"b":1e400}'],
    ['{"ssn":1}\r\n{"ssn":null}\n', '{"ssn":R}\r\n{"ssn":R}\n'],
    ['{"ssn":-1.5e3,"ssn":true}', '{"ssn":R,"ssn":R}'],
    ['\ufeff{"\\u0073sn":"a\\"b\\\\"}', '\ufeff{"\\u0073sn":R}'],
    ['A 5" pipe: {"ssn":1}.', 'A 5" pipe: {"ssn":R}.'],
    ['[{"ssn":1},{"ssn":{"a":"12', '[{"ssn":R},{"ssn":R'],
  ])("%j has only its masked values replaced", (text, expected) => {
    expect(maskJsonText(text, isMasked)).toBe(expected.replaceAll("R", `"${R}"`));
  });

  test.each([
    '{ "a" : "\\u00e9\\/", "b": 12345678901234567890.0, "c": ["ssn", "{\\"a\\": 1}"] }',
    'Note: "salary": see the "ssn" page',
    '{"a":"\\x","b":"',
  ])("%j stays as it is", (text) => expect(maskJsonText(text, isMasked)).toBe(text));

  test("JSON in strings is masked at every level", () => {
    expect(maskJsonText(inStrings(ROW_TEXT, 5), isMasked)).toBe(inStrings(MASKED_TEXT, 5));
    let deep = ROW_TEXT;
    for (let level = 0; level < 100; level++)
      deep = `"${deep.replaceAll("\\", "\\u005c").replaceAll('"', "\\u0022")}"`;
    expect(maskJsonText(deep, isMasked)).not.toContain("s3cret");
  });

  // Work that grew with the square of these lengths would not end within the test's time limit.
  test.each(["[", '{"a":', '"\n', ' "', '\\"', '"ssn":1,', '{"ssn":[', '"ssn":x,', " "])(
    "megabytes of %j are read",
    (piece) => {
      const text = `${piece.repeat(2_000_000 / piece.length)}\n${ROW_TEXT}`;
      expect(maskJsonText(text, isMasked).slice(-200)).not.toContain("s3cret");
    },
  );

  test("any value is masked alike as structure and as text, and nothing else changes", () => {
    const pairOf = (pairs, build) => [0, 1].map((side) => build(pairs.map((one) => one[side])));
    // Each case is a value together with what must become of it.
    const { pair } = fc.letrec((tie) => {
      const name = fc.constantFrom("a", "ssn2", '"', "__proto__", "ssn", "S-S_N", "Salary");
      const hidden = ["ssn", "S-S_N", "Salary"];
      const field = fc.tuple(name, tie("pair")).map(([key, [given, masked]]) => [
        [key, given],
        [key, hidden.includes(key) ? R : masked],
      ]);
      const noise = fc.string({ unit: fc.constantFrom(...'"\\{}[]:, \nxé') });
      return {
        pair: fc.oneof(
          { maxDepth: 4 },
          fc.oneof(noise, fc.integer(), fc.constantFrom(null, true)).map((one) => [one, one]),
          fc.array(field, { maxLength: 4 }).map((all) => pairOf(all, Object.fromEntries)),
          fc.array(tie("pair"), { maxLength: 3 }).map((all) => pairOf(all, (items) => items)),
          tie("pair").map((both) => both.map((one) => JSON.stringify(one))),
        ),
      };
    });
    const property = fc.property(pair, fc.nat(2), ([given, masked], indent) => {
      const write = (value) => JSON.stringify(value, undefined, indent);
      const text = write(given);
      expect(write(maskJsonValue(given, isMasked))).toBe(write(masked));
      expect(maskJsonText(text, isMasked)).toBe(write(masked));
      expect(write(given)).toBe(text);
    });
    fc.assert(property, { seed: 14, numRuns: 1000 });
  });
});

describe("output schemas", () => {
  const number = { type: "number" };
  const paid = (salary) => objectOf({ salary }, { required: ["salary"] });
  const CASES = Object.entries({
    number: [paid(number), { salary: 1 }],
    enum: [paid({ enum: [1, 2] }), { salary: 1 }],
    pattern: [objectOf({ ssn: { type: "string", pattern: "^\\d+$" } }), { ssn: "1" }],
    format: [objectOf({ ssn: { type: "string", format: "email" } }), { ssn: "a@b.example" }],
    object: [paid(objectOf({ net: number })), { salary: { net: 1 } }],
    definition: [
      objectOf({ a: { $ref: "#/$defs/p" } }, { $defs: { p: paid(number) } }),
      { a: { salary: 1 } },
    ],
    pointer: [
      objectOf({ salary: number, bonus: { $ref: "#/properties/salary" } }),
      { salary: 1, bonus: 2 },
    ],
    anchor: [
      objectOf({ salary: { ...number, $anchor: "n" }, bonus: { $ref: "#n" } }),
      { salary: 1, bonus: 2 },
    ],
    elsewhere: [
      objectOf({ a: { $ref: "#/components/p" } }, { components: { p: paid(number) } }),
      { a: { salary: 1 } },
    ],
    dynamic: [
      objectOf({ salary: number, a: { $dynamicRef: "#p" } }, { $dynamicAnchor: "p" }),
      { a: { salary: 1 } },
    ],
    record: [objectOf({}, { additionalProperties: number }), { SALARY: 1, b: 2 }],
    patterns: [objectOf({}, { patternProperties: { "^s": number } }), { salary: 1 }],
    oneOf: [objectOf({}, { oneOf: [paid(number), paid({ type: "null" })] }), { salary: 1 }],
    if: [objectOf({}, { if: paid({ minimum: 5 }), then: { required: ["a"] } }), { salary: 1 }],
    not: [objectOf({}, { not: paid({ type: "string" }) }), { salary: 1 }],
    const: [objectOf({ a: { const: { salary: 1 } } }), { a: { salary: 1 } }],
    string: [objectOf({ a: { type: "string", maxLength: 9 } }), { a: '{"ssn":1}' }],
    uniqueItems: [
      objectOf({ a: { type: "array", uniqueItems: true } }),
      { a: [{ salary: 1 }, { salary: 2 }] },
    ],
    zod: [
      z.object({ salary: z.number().default(1), a: z.record(z.string(), z.number()) }),
      { salary: 1, a: { ssn: 2 } },
    ],
  });
  function catalogue() {
    const server = maskedServer();
    for (const [name, [outputSchema, value]] of CASES)
      server.tool(name, { outputSchema }, () => value);
    return server;
  }
  async function expectAllMasked(client, call) {
    const { tools } = await client
      .listTools()
      .then((list) => (list.tools ? list : { tools: list }));
    expect(tools.filter((tool) => tool.outputSchema)).toHaveLength(CASES.length);
    for (const [name, [, value]] of CASES) {
      const { structuredContent } = await call(name);
      expect(structuredContent, name).toEqual(maskJsonValue(value, isMasked));
      expect(structuredContent, name).not.toEqual(value);
    }
  }

  test.each(REVISIONS.slice(2))("masked results pass Tenon's client under %s", async (revision) => {
    const warnings = [];
    const client = await clientOf(catalogue(), revision, { onWarning: (w) => warnings.push(w) });
    await expectAllMasked(client, (name) => client.callTool(name));
    expect(warnings).toEqual([]);
  });

  test.each(SDKS.slice(2))("masked results pass the client of $name", async (sdk) => {
    const { url, close } = await serveHttp(catalogue(), { port: 0 });
    const { Client } = await sdk.client("index");
    const { StreamableHTTPClientTransport } = await sdk.client("streamableHttp");
    const options = { versionNegotiation: { mode: sdk.mode } };
    const client = new Client({ name: "reader", version: "1" }, options);
    onTestFinished(() => client.close().then(close));
    await client.connect(new StreamableHTTPClientTransport(new URL(url)));
    await expectAllMasked(client, (name) => client.callTool({ name, arguments: {} }));
  });

  test("samples of masked fields are dropped, and the rest of a schema is kept", () => {
    const schemaOf = (ssn, id, example) =>
      objectOf(
        { ssn, age: { ...number, default: 3 }, kind: { oneOf: [{ const: "a" }, { const: "b" }] } },
        { required: ["ssn"], examples: [{ ssn: example }], $defs: { id } },
      );
    const given = schemaOf(
      { $ref: "#/$defs/id", description: "Id", default: "s3cret" },
      { type: "string", examples: ["s3cret"] },
      "s3cret",
    );
    expect(maskedSchema(given, isMasked)).toEqual(
      schemaOf({ description: "Id", type: "string", enum: [R] }, { type: "string" }, R),
    );
    expect(given.examples).toEqual([{ ssn: "s3cret" }]);
    const unrelated = objectOf({ a: number, b: { $ref: "#/properties/a" } });
    expect(maskedSchema(unrelated, isMasked)).toBe(unrelated);
  });

  test("any value that fits a schema fits the listed one once it is masked", async () => {
    const key = fc.constantFrom("ssn", "SSN", "a");
    const { schema, value } = fc.letrec((tie) => {
      const inner = tie("schema");
      const list = fc.array(inner, { minLength: 1, maxLength: 2 });
      const part = fc.oneof(
        fc.record({ properties: fc.dictionary(key, inner, { minKeys: 1, maxKeys: 2 }) }),
        fc.record({ patternProperties: fc.record({ "^s": inner }) }),
        ...["additionalProperties", "items", "not"].map((name) => fc.record({ [name]: inner })),
        ...["oneOf", "anyOf", "allOf"].map((name) => fc.record({ [name]: list })),
        fc.record({ if: inner, then: inner, else: inner }),
        fc.record({ contains: inner, maxContains: fc.constant(1) }),
        fc.record({ enum: fc.array(tie("value"), { minLength: 1, maxLength: 3 }) }),
      );
      const leaf = fc.constantFrom(
        ...[number, { type: "string" }, { maxLength: 9 }, { uniqueItems: true }, true, false],
        { $ref: "#/properties/ssn" },
        { $ref: "#/properties/ssn/oneOf/0" },
      );
      const merged = fc.array(part, { maxLength: 2 }).map((all) => Object.assign({}, ...all));
      return {
        schema: fc.oneof({ maxDepth: 3 }, leaf, { arbitrary: merged, weight: 3 }),
        value: fc.oneof(
          { maxDepth: 2 },
          fc.constantFrom(1, "x", '{"ssn":1}', { ssn: 1 }, { ssn: 2 }, { ssn: "x" }),
          fc.dictionary(key, tie("value"), { maxKeys: 2 }),
          fc.array(tie("value"), { maxLength: 2 }),
        ),
      };
    });
    const compiler = new SchemaCompiler(resolveLimits());
    const fits = async (parser, a) => (await parser.parse({ a })).problem === undefined;
    const cases = fc.tuple(schema, fc.array(value, { minLength: 20, maxLength: 20 }));
    let rescued = 0;
    for (const [a, values] of fc.sample(cases, { seed: 14, numRuns: 300 })) {
      const given = objectOf({ a, ssn: { oneOf: [paid(number), { type: "string" }] } });
      const [own, listed] = [given, maskedSchema(given, isMasked)].map((one) =>
        compiler.parser(one, "peer"),
      );
      for (const one of values) {
        if (!(await fits(own, one))) continue;
        const masked = maskJsonValue(one, isMasked);
        expect(await fits(listed, masked), JSON.stringify([a, one])).toBe(true);
        if (!(await fits(own, masked))) rescued++;
      }
    }
    // These are the cases that the schema as it was written would have refused.
    expect(rescued).toBeGreaterThan(30);
  });
});
