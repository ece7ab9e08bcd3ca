// This file is only compiled, by server-types.slow.test.ts.
import { Server, type JsonSchema, type PromptHandler, type PromptOptions } from "mcp-tenon";
import { z } from "zod";

const server = new Server({ name: "types", version: "1.0.0" });
const list = [{ name: "city", required: true }, { name: "note" }] as const;
const json = {
  type: "object",
  properties: {
    city: { type: "string" },
    days: { type: "integer", default: 3 },
    pace: { enum: ["slow", "fast"] },
  },
  required: ["city"],
} as const;
const zod = z.object({ city: z.string(), days: z.int().default(3), cheap: z.boolean().optional() });
const renamed = z.object({ from: z.string() }).transform(({ from }) => ({ start: from.length }));
declare const loose: JsonSchema;

server.prompt("p", {}, () => "text");
server.prompt("p", { arguments: list, complete: { note: ["a"] } }, ({ city }) => city);
server.prompt("p", { arguments: json, complete: { city: ["a"] } }, ({ days }) => days.toFixed());
server.prompt("p", { arguments: zod, complete: { days: () => [] } }, ({ days }) => days.toFixed());
server.prompt("p", { arguments: renamed, complete: { from: [] } }, ({ start }) => start.toFixed());
server.prompt("p", { arguments: loose, complete: { any: [] } }, ({ any }) => String(any));
server.prompt(
  "p",
  { arguments: { type: "object", properties: { n: { type: "number" } }, required: ["n"] } },
  ({ n }) => n.toFixed(),
);
// @ts-expect-error There are no arguments.
server.prompt("p", {}, ({ city }) => city);
// @ts-expect-error The argument may be left out.
server.prompt("p", { arguments: list }, ({ note }) => note);
// @ts-expect-error An argument has a name.
server.prompt("p", { arguments: [{ title: "City" }] }, () => "text");
// @ts-expect-error The argument is a number.
server.prompt("p", { arguments: json }, ({ days }) => days);
// @ts-expect-error This is not one of the choices.
server.prompt("p", { arguments: json }, ({ pace }) => (pace === "brisk" ? "a" : "b"));
// @ts-expect-error There is no such argument.
server.prompt("p", { arguments: zod }, ({ town }) => town);
// @ts-expect-error There is no such argument.
server.prompt("p", { arguments: list, complete: { town: [] } }, () => "text");
// @ts-expect-error There is no such argument.
server.prompt("p", { arguments: json, complete: { town: [] } }, () => "text");
// @ts-expect-error There is no such argument.
server.prompt("p", { arguments: zod, complete: { town: [] } }, () => "text");
// @ts-expect-error A client gives the argument under its name before the transformation.
server.prompt("p", { arguments: renamed, complete: { start: [] } }, () => "text");

const plain: PromptOptions = { arguments: [{ name: "city" }], complete: { city: [] } };
const typed: PromptOptions<typeof zod> = { arguments: zod, complete: { city: [] } };
const handler: PromptHandler<typeof zod> = ({ city, days }) => city.repeat(days);
server.prompt("p", plain, ({ city }) => city ?? String(plain.arguments?.length));
server.prompt("p", typed, handler);
server.prompt<typeof list>("p", { arguments: list }, ({ city }) => city);
