import { ToolError } from "mcp-tenon";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { clientOf, newServer, STATELESS, textOf, wireTo } from "./support.js";

const inputSchema = {
  type: "object",
  properties: {
    id: { type: "string" },
    status: { enum: ["unshipped", "shipped"] },
    limit: { type: "integer", default: 10 },
  },
  additionalProperties: false,
};

async function callOnce(options, handler, args, revision = STATELESS) {
  const errors = [];
  const server = newServer({
    onError: (error, { reference }) => errors.push({ error, reference }),
  });
  server.tool("subject", options, handler);
  const wire = await wireTo(server, revision);
  const { result, error } = await wire.ask("tools/call", { name: "subject", arguments: args });
  return { result, error, errors, wire };
}
const echo = (args) => args;

describe("arguments", () => {
  test("none is the same as {}, and defaults are filled in", async () => {
    const { result } = await callOnce({ inputSchema }, echo);
    expect(result.structuredContent).toEqual({ limit: 10 });
  });

  test.each(["007", '{"a":1}', "", "true"])("the string %j is not coerced", async (id) => {
    expect((await callOnce({ inputSchema }, echo, { id })).result.structuredContent.id).toBe(id);
  });

  test.each([
    [{ status: "unshippedt" }, /"status" must be one of "unshipped", "shipped".*mean "unshipped"/],
    [{ staus: "shipped" }, /"staus" is not a known field.*mean "status"/],
    [{ limit: "5" }, /"limit" must be of type integer, not "5"/],
  ])("%j gets a message that a model can act on", async (args, message) => {
    const { result } = await callOnce({ inputSchema }, echo, args);
    expect(result.isError).toBe(true);
    expect(textOf(result)).toMatch(message);
    const { error } = await callOnce({ inputSchema }, echo, args, "2025-06-18");
    expect(error).toMatchObject({ code: -32602, message: expect.stringMatching(message) });
  });

  test("the message stays short however much is wrong", async () => {
    const args = Object.fromEntries(
      Array.from({ length: 5000 }, (_, n) => [`x${n}`.repeat(50), n]),
    );
    expect(textOf((await callOnce({ inputSchema }, echo, args)).result).length).toBeLessThan(1000);
  });

  test("a zod schema is listed as JSON Schema, and keeps its refinements", async () => {
    const options = {
      inputSchema: z.object({ n: z.number().refine((n) => n % 2, "must be odd") }),
    };
    const { result, wire } = await callOnce(options, echo, { n: 2 });
    expect(textOf(result)).toMatch(/"n": must be odd/);
    const [tool] = (await wire.ask("tools/list")).result.tools;
    expect(tool.inputSchema.properties).toEqual({ n: { type: "number" } });
  });

  test("two schemas with one $id do not meet", async () => {
    const server = newServer();
    for (const type of ["string", "number"])
      server.tool(
        type,
        { inputSchema: { $id: "https://example.com/same", properties: { v: { type } } } },
        echo,
      );
    const client = await clientOf(server);
    expect((await client.callTool("string", { v: "a" })).isError).toBeUndefined();
    expect((await client.callTool("number", { v: 1 })).isError).toBeUndefined();
    expect((await client.callTool("number", { v: "a" })).isError).toBe(true);
  });

  test("an unknown tool is a protocol error that suggests the nearest", async () => {
    const { wire } = await callOnce({}, echo);
    const { error } = await wire.ask("tools/call", { name: "subjetc" });
    expect(error).toMatchObject({ code: -32602, message: expect.stringMatching(/mean "subject"/) });
  });
});

describe("results", () => {
  test.for([{ id: 1, status: "ok" }, [1, 2], 0, false, null, { content: "data" }])(
    "%j is structured content and text",
    async (value) => {
      const { result } = await callOnce({}, () => value);
      expect([result.structuredContent, textOf(result)]).toEqual([value, JSON.stringify(value)]);
    },
  );

  test("a ToolError reaches the model", async () => {
    const { result } = await callOnce({}, () => Promise.reject(new ToolError("No order 7.")));
    expect([result.isError, textOf(result)]).toEqual([true, "No order 7."]);
  });

  test("any other exception reaches it only as a reference", async () => {
    const thrown = new Error("password=hunter2");
    const { result, errors } = await callOnce({}, () => Promise.reject(thrown));
    expect(JSON.stringify(result)).not.toContain("hunter2");
    expect(errors).toEqual([{ error: thrown, reference: expect.any(String) }]);
    expect(textOf(result)).toContain(errors[0].reference);
  });

  const cycle = {};
  cycle.self = cycle;
  test.each([
    ["a number that JSON lacks", {}, { n: NaN }],
    ["a cycle", {}, cycle],
    ["a Map", {}, new Map([[1, 2]])],
    ["half an image", {}, { content: [{ type: "image", data: "" }] }],
    ["a broken output schema", { outputSchema: { required: ["id"] } }, {}],
  ])("%s is reported, not sent", async (_, options, value) => {
    const { result, errors } = await callOnce(options, () => value);
    expect([result.isError, errors.length]).toEqual([true, 1]);
  });

  test("what an old revision cannot express is converted, not lost", async () => {
    const rich = {
      content: [
        { type: "audio", data: "AAAA", mimeType: "audio/wav" },
        { type: "resource_link", uri: "file:///a", name: "a" },
      ],
      structuredContent: { n: 1 },
    };
    expect((await callOnce({}, () => rich, {}, "2024-11-05")).result).toEqual({
      content: [
        {
          type: "resource",
          resource: { uri: "content:audio", mimeType: "audio/wav", blob: "AAAA" },
        },
        { type: "text", text: "a: file:///a" },
        { type: "text", text: '{"n":1}' },
      ],
    });
  });
});

describe("registration", () => {
  test.each([
    [{ inputSchema: z.object({ when: z.date() }) }, /Date/],
    [{ inputSchema: { id: { type: "string" } } }, /whole schema/],
    [{ inputSchema: { type: "string" } }, /type "object"/],
    [{ inputschema: {} }, /no option "inputschema".*mean "inputSchema"/],
    [{ a: z.string() }, /no option "a"/],
    ["A description", /must be its options/],
    [{ scopes: "write" }, /list of strings/],
    [{ confirm: "Sure?" }, /confirm must be a function/],
    [{ inputSchema: { properties: { a: { items: [{}] } } } }, /prefixItems/],
    [{ inputSchema: { properties: { a: { type: "strng" } } } }, /mean "string"/],
    [{ inputSchema: { type: "object", $async: true } }, /\$async/],
    [{ inputSchema: { $ref: "https://example.com/s" } }, /never fetched/],
    [{ outputSchema: { $ref: "#/nowhere" } }, /outputSchema.*points at nothing/],
  ])("a mistake names the tool (%#)", (options, reason) => {
    const register = () => newServer().tool("my_tool", options, echo);
    expect(register).toThrow(/"my_tool"/);
    expect(register).toThrow(reason);
  });

  test("a name is taken until it is removed", () => {
    const server = newServer();
    const first = server.tool("a", {}, echo);
    expect(() => server.tool("a", {}, echo)).toThrow(/already registered/);
    first.remove();
    expect(() => server.tool("a", {}, echo)).not.toThrow();
  });

  test("lists come in pages, and a made-up cursor is refused", async () => {
    const server = newServer({ pageSize: 2 });
    for (const name of "abcde") server.tool(name, {}, echo);
    const listed = await (await clientOf(server)).listTools();
    expect(listed.map(({ name }) => name).join("")).toBe("abcde");
    const wire = await wireTo(server, STATELESS);
    expect((await wire.ask("tools/list")).result.tools).toHaveLength(2);
    expect((await wire.ask("tools/list", { cursor: "x" })).error.code).toBe(-32602);
  });
});
