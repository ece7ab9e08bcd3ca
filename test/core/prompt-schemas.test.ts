import { describe, expect, test } from "vitest";
import { z } from "zod";
import { clientOf, ERAS, newServer } from "./support.js";

const object = (properties, more = {}) => ({ type: "object", properties, ...more });
const JSON_TRIP = object(
  {
    city: { type: "string", title: "City", description: "Where to go." },
    days: { type: "integer", minimum: 1, default: 3 },
    budget: { type: "number" },
    cheap: { type: "boolean" },
    pace: { enum: ["slow", "steady", "fast"] },
  },
  { required: ["city"] },
);
const ZOD_TRIP = z.object({
  city: z.string().meta({ title: "City", description: "Where to go." }),
  days: z.int().min(1).default(3),
  budget: z.number().optional(),
  cheap: z.boolean().optional(),
  pace: z.enum(["slow", "steady", "fast"]).optional(),
});

/** Serves one prompt, and gives a client and the arguments of each run of the handler. */
async function serve(revision, schema, options = {}) {
  const server = newServer();
  const runs = [];
  server.prompt("trip", { arguments: schema, ...options }, (args) => (runs.push(args), "Go."));
  const client = await clientOf(server, revision);
  const read = async (args) => (await client.getPrompt("trip", args), runs.at(-1));
  return { server, client, runs, read };
}

async function suggestions(client, name, value = "", prompt = "trip") {
  const ref = { type: "ref/prompt", name: prompt };
  return (await client.complete({ ref, argument: { name, value } })).values;
}

describe.each(ERAS)("in %s", (revision) => {
  describe.each([
    ["JSON Schema", JSON_TRIP],
    ["zod", ZOD_TRIP],
  ])("a prompt with arguments in %s", (_, schema) => {
    test("lists them as the spec does", async () => {
      const { client } = await serve(revision, schema);
      expect((await client.listPrompts())[0].arguments).toEqual([
        { name: "city", title: "City", description: "Where to go.", required: true },
        ...["days", "budget", "cheap", "pace"].map((name) => ({ name, required: false })),
      ]);
    });

    test("reads each from its text, and fills in defaults", async () => {
      const { read } = await serve(revision, schema);
      expect(await read({ city: "12" })).toEqual({ city: "12", days: 3 });
      expect(await read({ city: "true", days: " 7 ", budget: "-1.5e2", cheap: "false" })).toEqual({
        city: "true",
        days: 7,
        budget: -150,
        cheap: false,
      });
    });

    test("takes a blank for no value, unless the field is a string", async () => {
      const { read } = await serve(revision, schema);
      const blanks = { city: "", days: "", budget: " ", cheap: "", pace: "" };
      expect(await read(blanks)).toStrictEqual({ city: "", days: 3 });
    });

    test.each([
      ["days", "many"],
      ["days", "1.5"],
      ["days", "0"],
      ["days", "0x10"],
      ["days", "9007199254740993"],
      ["budget", "1e400"],
      ["budget", "null"],
      ["cheap", "1"],
      ["pace", "slwo"],
      ["city", undefined],
    ])("refuses a %s of %s by name", async (name, text) => {
      const { read, runs } = await serve(revision, schema);
      await expect(read({ city: "Oslo", [name]: text })).rejects.toMatchObject({
        code: -32602,
        message: expect.stringContaining(name),
      });
      expect(runs).toEqual([]);
    });

    test("completes choices by itself", async () => {
      const { client } = await serve(revision, schema);
      expect(client.serverCapabilities.completions).toEqual({});
      expect(await suggestions(client, "pace", "s")).toEqual(["slow", "steady"]);
      expect(await suggestions(client, "cheap")).toEqual(["true", "false"]);
      expect(await suggestions(client, "city")).toEqual([]);
    });

    test("prefers a completer that is given", async () => {
      const { client } = await serve(revision, schema, { complete: { pace: () => ["fast"] } });
      expect(await suggestions(client, "pace")).toEqual(["fast"]);
    });

    test("works when mounted, with locals, and can be hidden", async () => {
      const [inner, outer] = [newServer(), newServer()];
      let tenant = "ann";
      const visible = ({ locals }) => locals.tenant === "ann";
      inner.prompt("trip", { arguments: schema, visible }, ({ days }, { locals }) =>
        [locals.tenant, days + 1].join(" "),
      );
      outer.use(({ context }, next) => ((context.locals.tenant = tenant), next()));
      outer.mount(inner, { prefix: "in" });
      const client = await clientOf(outer, revision);
      const { messages } = await client.getPrompt("in__trip", { city: "Oslo", days: "4" });
      expect(messages[0].content.text).toBe("ann 5");
      expect(await suggestions(client, "pace", "f", "in__trip")).toEqual(["fast"]);
      tenant = "bob";
      await expect(client.getPrompt("in__trip", { days: "many" })).rejects.toThrow(/unknown/i);
      await expect(suggestions(client, "pace", "f", "in__trip")).rejects.toThrow(/unknown/i);
    });
  });

  test("references, unions and mixed choices are followed", async () => {
    const properties = {
      size: { $ref: "#/$defs/size" },
      limit: { anyOf: [{ const: "all", title: "All" }, { type: "integer" }] },
      level: { enum: [1, "2"] },
      either: { type: ["string", "number"] },
      id: { type: "integer", format: "int64", nullable: true },
      free: {},
      count: { type: "integer", default: 1 },
    };
    const $defs = {
      size: { type: "integer", description: "In metres." },
      all: object(properties, { required: ["size", "count"] }),
    };
    const { client, read } = await serve(revision, { $ref: "#/$defs/all", $defs });
    expect((await client.listPrompts())[0].arguments.slice(0, 2)).toEqual([
      { name: "size", description: "In metres.", required: true },
      { name: "limit", required: false },
    ]);
    expect(await read({ size: "1", limit: "5", level: "1", either: "2", free: "3" })).toEqual({
      ...{ size: 1, limit: 5, level: 1 },
      ...{ either: "2", free: "3", count: 1 },
    });
    expect(await read({ size: "1", limit: "all", level: "2", id: "9007199254740993" })).toEqual({
      ...{ size: 1, limit: "all", level: "2" },
      ...{ id: 9007199254740993n, count: 1 },
    });
  });

  test("a field is required only if each branch of a union requires it", async () => {
    const schema = z.discriminatedUnion("by", [
      z.object({ by: z.literal("train"), seat: z.int() }),
      z.object({ by: z.literal("foot") }),
    ]);
    const { client, read } = await serve(revision, schema);
    expect((await client.listPrompts())[0].arguments).toEqual([
      { name: "by", required: true },
      { name: "seat", required: false },
    ]);
    expect(await read({ by: "train", seat: "7" })).toEqual({ by: "train", seat: 7 });
    await expect(read({ by: "train" })).rejects.toThrow("seat");
  });

  test("a library's transformations and refinements run", async () => {
    const schema = z.object({
      tags: z.string().transform((text) => text.split(",")),
      on: z.stringbool().refine(async (on) => on, "It must be on"),
    });
    const { read } = await serve(revision, schema);
    expect(await read({ tags: "a,b", on: "true" })).toEqual({ tags: ["a", "b"], on: true });
    await expect(read({ tags: "", on: "no" })).rejects.toThrow('"on": It must be on.');
  });
});

test.each([
  [{ arguments: object({ tags: { type: "array" } }) }, '"tags" must be a string, a number'],
  [{ arguments: z.object({ at: z.object({}).nullable() }) }, '"at" must be a string, a number'],
  [{ arguments: object({ city: { type: "strng" } }) }, 'Did you mean "string"?'],
  [{ arguments: z.string() }, "must be a list, or a whole schema"],
  [{ arguments: { city: { type: "string" } } }, "must be a list, or a whole schema"],
  [{ arguments: { city: z.string() } }, "Give a whole schema"],
  [{ arguments: ZOD_TRIP, complete: { town: [] } }, 'no argument "town"'],
  [{ arguments: ZOD_TRIP, descripton: "" }, 'Did you mean "description"?'],
  [{ arguments: [{ name: "city", requird: true }] }, 'Did you mean "required"?'],
])("mistake %# is refused at registration", (options, reason) => {
  expect(() => newServer().prompt("trip", options, () => "")).toThrow(reason);
});
