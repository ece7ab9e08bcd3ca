// What the compiler makes of the client's types, and of the modules that the converter writes.
import fc from "fast-check";
import { expect, test } from "vitest";
import { resolveLimits } from "../../src/protocol/limits.js";
import { SchemaCompiler } from "../../src/schema/compiler.js";
import { compile, wrong } from "./compile.js";
import { hostileText, LARGE_SCHEMAS, moduleOf, objectOf } from "./schemas.js";

test("a plain client and a host take any object, even one typed by an interface", () => {
  const calls = ["client.callTool", "client.startTool", "client.request", "client.notify"];
  const prompts = ["client.getPrompt", "host.getPrompt"];
  const others = ["[1]", "['a'] as const", "7", "null", "() => 1", "new Map()", "new Date()"];
  const refused = (call) =>
    [...others, "Promise.resolve({})"].map((value) => wrong(`${call}("t", ${value});`));
  const program = `
    import type { CallToolResult, Client } from "mcp-tenon";
    import type { Host } from "mcp-tenon/host";
    import type { connect } from "mcp-tenon/node";
    interface Order { id: string; note?: string }
    interface Count { length: number }
    declare const client: Awaited<ReturnType<typeof connect>>, host: Host, order: Order, count: Count;
    declare const loose: Record<string, unknown>, texts: Record<string, string> | undefined;
    ${[...calls, "host.callTool"]
      .flatMap((call) => [
        ...["order", "count", "loose", "{ a: 1 }", "undefined"].map((v) => `${call}("t", ${v});`),
        ...refused(call),
      ])
      .join("\n")}
    ${calls.map((call) => wrong(`${call}("t", "text");`)).join("\n")}
    ${prompts
      .flatMap((call) => [
        ...["order", "texts", "{ a: 'b' }", "{}", "undefined"].map((v) => `${call}("p", ${v});`),
        ...["count", "loose", "{ a: 1 }", "'text'"].map((v) => wrong(`${call}("p", ${v});`)),
        ...refused(call),
      ])
      .join("\n")}
    export const call = <Name extends string>(name: Name) => client.callTool(name);
    export const forward = (...all: Parameters<Client["callTool"]>) => client.callTool(...all);
    export const prompt = (...all: Parameters<Client["getPrompt"]>) => client.getPrompt(...all);
    export const bound: (name: string) => Promise<CallToolResult> = client.callTool.bind(client);
    export const fake: Pick<Client, "callTool"> = {
      callTool: async (name, args) => ({ content: [], structuredContent: [name, args] }),
    };
    ${wrong(`client.callTool("t").then((result) => result.structuredContent.id);`)}
  `;
  expect(compile({ "use.ts": program }).errors).toEqual([]);
});

test.each([{}, { exactOptionalPropertyTypes: true }])("a typed client, with %o", (options) => {
  const id = { id: { type: "string" } };
  const tools = moduleOf([
    { name: "get", inputSchema: objectOf(id), outputSchema: objectOf({ n: { type: "number" } }) },
    { name: "find", inputSchema: objectOf({ ...id, constructor: id.id }, { required: [] }) },
    { name: "open", inputSchema: objectOf(id, { additionalProperties: {} }) },
    { name: "any", inputSchema: { type: "object" }, outputSchema: { type: "string" } },
  ]);
  const program = `
    import { Client, type CallToolResult, type ClientTransport } from "mcp-tenon";
    import type { ToolCallParameters, ToolNameIn } from "mcp-tenon";
    import type { Tools, TypedClient } from "./tools.js";
    import type { Tools as NoTools } from "./none.js";
    interface Order { id: string }
    declare const transport: ClientTransport, order: Order;
    export const client = await Client.connect<Tools>(transport);
    export const plain: Client = client;
    export const forget = <T>(typed: Client<T>): Client => typed;
    export const again = plain as TypedClient;
    ${wrong("export const unchecked: TypedClient = plain;")}
    export const call = <Name extends ToolNameIn<Tools>>(
      name: Name, ...rest: ToolCallParameters<Tools, Name>
    ) => client.callTool(name, ...rest);

    export const result = await call("get", order);
    export const general: CallToolResult = result;
    ${wrong("result.structuredContent.n;")}
    if (!result.isError) result.structuredContent.n satisfies number;
    ${wrong("if (result.isError) result.structuredContent.n;")}
    const { isError, structuredContent } = await client.callTool("any", order, { timeoutMs: 1 });
    if (!isError) structuredContent satisfies string;
    export const started = await client.startTool("get", { id: "a" });
    if (!started.task && !started.result.isError) started.result.structuredContent.n satisfies number;

    client.callTool("find");
    client.callTool("find", { id: "a" });
    client.callTool("find", undefined, { timeoutMs: 1 });
    client.callTool("open", order);
    client.callTool("open", { id: "a", more: 1 });
    ${[
      'client.callTool("got", order);',
      'client.callTool("get");',
      'client.startTool("get");',
      'client.callTool("get", { id: 1 });',
      'client.callTool("find", { di: "a" });',
      'client.callTool("find", { constructor: 1 });',
      'client.callTool("any", [1]);',
      '(plain as Client<NoTools>).callTool("get");',
    ]
      .map(wrong)
      .join("\n")}
  `;
  const files = { "tools.ts": tools, "none.ts": moduleOf([]), "use.ts": program };
  expect(compile(files, options).errors).toEqual([]);
});

const KEYS = ["a", "b"];
const key = fc.constantFrom(...KEYS);
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    fc.constantFrom(null, true, 1, 2, "x", "y"),
    fc.array(tie("value"), { maxLength: 3 }),
    fc.dictionary(key, tie("value"), { noNullPrototype: true }),
  ),
}));
const type = fc.constantFrom("object", "array", "string", "number", "boolean", "null");

/** Schemas with the keywords that TypeScript can express exactly, and perhaps with the others. */
function schemas(isExact: boolean) {
  const { schema } = fc.letrec((tie) => {
    const inner = tie("schema");
    const list = fc.array(inner, { minLength: 1, maxLength: 2 });
    const keywords = [
      fc.record({ type: fc.oneof(type, fc.uniqueArray(type, { minLength: 1 })) }),
      fc.record({
        properties: fc.dictionary(key, inner),
        required: fc.subarray(KEYS),
        additionalProperties: isExact ? fc.constant(true) : inner,
      }),
      fc.record({ items: inner }),
      fc.record({ anyOf: list }),
      fc.record({ allOf: list }),
      fc.constant({ nullable: true }),
      fc.record({ $ref: fc.constantFrom("#/$defs/one", "#/$defs/two") }),
    ];
    const inexact = [
      fc.record({ oneOf: list }),
      fc.record({ not: inner }),
      fc.record({ if: inner, then: inner }),
      fc.record({ enum: fc.array(value, { maxLength: 3 }) }),
      fc.record({ prefixItems: list, minItems: fc.nat(2) }),
      fc.record({ patternProperties: fc.record({ "^a": inner }) }),
    ];
    const some = fc.array(fc.oneof(...keywords, ...(isExact ? [] : inexact)), { maxLength: 3 });
    const merged = some.map((parts) => Object.assign({}, ...parts));
    const leaf = fc.oneof(fc.record({ type }), fc.constantFrom(true, false, { enum: ["x", 1] }));
    return { schema: fc.oneof({ maxDepth: 2 }, leaf, { arbitrary: merged, weight: 4 }) };
  });
  return fc
    .tuple(schema, schema, schema)
    .map(([root, one, two]) => objectOf({ root }, { $defs: { one, two } }))
    .map((made) => JSON.parse(JSON.stringify(made)));
}

test.each([
  ["a value that fits a schema has its type", false],
  ["where TypeScript can say all that a schema does, no other value has its type", true],
])("%s", async (_, isExact) => {
  const cases = fc.tuple(schemas(isExact), fc.array(value, { minLength: 12, maxLength: 12 }));
  const samples = fc.sample(cases, { seed: 14, numRuns: 300 });
  const compiler = new SchemaCompiler(resolveLimits());
  const tools = samples.map(([s], at) => ({ name: `t${at}`, inputSchema: s, outputSchema: s }));
  const statements = ['import type { Tools } from "./tools.js";'];
  for (const [at, [schema, values]] of samples.entries()) {
    let parser;
    try {
      parser = compiler.parser(schema, "peer");
    } catch (error) {
      // No value can be judged by such a schema, but its type must still compile.
      expect(error.message).toMatch(/circle/);
      continue;
    }
    for (const root of values) {
      const fits = (await parser.parse({ root })).problem === undefined;
      for (const side of ["arguments", "structuredContent"]) {
        const statement = `(${JSON.stringify({ root })}) satisfies Tools["t${at}"]["${side}"];`;
        if (fits || isExact) statements.push(fits ? statement : wrong(statement));
      }
    }
  }
  expect(statements.length).toBeGreaterThan(2000);
  const { errors } = compile({ "tools.ts": moduleOf(tools), "use.ts": statements.join("\n") });
  expect(errors).toEqual([]);
});

test("tools with hostile names and descriptions compile, and are all declared", () => {
  const names = [...new Set(fc.sample(hostileText, { seed: 14, numRuns: 500 }))];
  const tools = names.map((name) => ({
    name,
    description: name,
    inputSchema: objectOf({ [name]: { description: name, const: name } }),
  }));
  const quoted = (text) => JSON.stringify(text).replace(/[\u2028\u2029]/g, escapeLineBreak);
  const escapeLineBreak = (mark) => `\\u${mark.charCodeAt(0).toString(16)}`;
  const calls = names.map(quoted).map((name) => `client.callTool(${name}, { ${name}: ${name} });`);
  const { errors, declarations } = compile({
    "tools.ts": moduleOf(tools),
    "use.ts": `declare const client: import("./tools.js").TypedClient;\n${calls.join("\n")}`,
  });
  expect(errors).toEqual([]);
  expect(declarations.match(/^ +structuredContent: unknown;/gm)).toHaveLength(names.length);
});

test.each(Object.entries(LARGE_SCHEMAS))("the type of %s compiles", (_, make) => {
  const files = {
    "tools.ts": moduleOf([{ name: "t", inputSchema: make(2000) }]),
    "use.ts": `declare const client: import("./tools.js").TypedClient;
      ${wrong('client.callTool("t", {});')}`,
  };
  expect(compile(files).errors).toEqual([]);
});
