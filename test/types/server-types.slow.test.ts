import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { compile } from "./compile.js";

const FILES = ["tool-returns.ts", "prompt-arguments.ts", "locals.ts"];

test.each(FILES)("%s compiles, and the mistakes in it do not", (name) => {
  const files = { [name]: readFileSync(`test/types/${name}`, "utf8") };
  expect(compile(files).errors).toEqual([]);
  expect(compile(files, { exactOptionalPropertyTypes: true }).errors).toEqual([]);
});

test.each([
  ['({ at: new Date(), m: "wrong" })', "Type 'string' is not assignable to type 'number'."],
  ["({ at: new Date() })", "Property 'm' is missing"],
  ["{}", "Type 'void' is not assignable to type '{ m: number; at?: string | undefined; }'."],
  ['({ content: [{ type: "text", text: "x" }] })', "Property 'structuredContent' is missing"],
  ['({ content: [{ type: "txt", text: "x" }], isError: true })', `Did you mean '"text"'?`],
  ['({ content: [{ type: "image", data: "" }], isError: true })', "Property 'mimeType' is missing"],
])("the error for a handler with the body %s names the mistake", (body, message) => {
  const { errors } = compile({
    "mistake.ts": `
      import { Server } from "mcp-tenon";
      const properties = { m: { type: "number" }, at: { type: "string" } } as const;
      new Server({ name: "types", version: "1.0.0" }).tool(
        "t",
        { outputSchema: { type: "object", properties, required: ["m"] } },
        () => ${body},
      );`,
  });
  expect(errors).toEqual([expect.stringContaining(message)]);
});
