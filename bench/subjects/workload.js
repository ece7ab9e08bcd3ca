// What every subject serves. A subject is started as `node FILE stdio|http TOOL_COUNT FLAG...`. The
// flags are the era, `realistic` in those rows, and `start` in the rows that time a new process.
export const [transport, toolCount] = process.argv.slice(2);
export const INFO = { name: "bench", version: "1.0.0" };

/** Peers cap a message at 4 to 10 MB unless told otherwise. This is Tenon's default. */
export const MESSAGE_BYTES = 64 * 1024 * 1024;

/** The parts of the realistic rows. Other rows do not load them, as it would slow the start. */
export const realistic = process.argv.includes("realistic") && (await import("./realistic.js"));

const STRING = { type: "string" };
const NUMBER = { type: "number" };

const flatTool = (name, properties, run) => ({
  name,
  inputSchema: { type: "object", properties, required: Object.keys(properties) },
  run,
});

const called = [
  flatTool("length", { text: STRING }, async ({ text }) => String(text.length)),
  flatTool("add", { a: NUMBER, b: NUMBER }, async ({ a, b }) => String(a + b)),
  ...(realistic ? realistic.TOOLS : []),
];
const others = Array.from({ length: Number(toolCount) - called.length }, (_, index) =>
  flatTool(`lookup_${index}`, { [`key_${index}`]: STRING, limit: NUMBER }, async () => "Nothing."),
);

/** The tools, no two with the same schema. One with an `outputSchema` returns data, and not text. */
export const TOOLS = [...others, ...called].map((tool) => ({
  ...tool,
  description: `The tool ${tool.name}.`,
}));

/** The result for what a tool has returned. Data is sent as text too, as the spec advises. */
export const resultOf = (value) =>
  typeof value === "string"
    ? { content: [{ type: "text", text: value }] }
    : { content: [{ type: "text", text: JSON.stringify(value) }], structuredContent: value };

/** A tool's handler, for a library that wants a whole result from it. */
export const handlerOf = (run) => async (args) => resultOf(await run(args));

/** The same for a library without middleware, which is wrapped round the handler instead. */
export const timedHandlerOf = (run) =>
  handlerOf(realistic ? (args) => realistic.timed(() => run(args)) : run);

/** The tools with their schemas converted, and a function that gives back a schema's original. */
export function toolsWith(convert) {
  const originals = new Map();
  function converted(original) {
    const schema = convert(original);
    originals.set(schema, original);
    return schema;
  }
  const tools = TOOLS.map(({ inputSchema, outputSchema, ...tool }) => ({
    ...tool,
    inputSchema: converted(inputSchema),
    ...(outputSchema && { outputSchema: converted(outputSchema) }),
  }));
  return { tools, jsonSchemaOf: (schema) => originals.get(schema) };
}

export const listing = () =>
  TOOLS.map(({ name, description, inputSchema, outputSchema }) => ({
    name,
    description,
    inputSchema,
    outputSchema,
  }));

/** Listens on loopback and prints the endpoint's address. */
export function listen(listener) {
  const http = process.getBuiltinModule("node:http").createServer(listener);
  // Connections stay idle while the other subjects are measured, and must not time out.
  http.keepAliveTimeout = 0;
  http.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${http.address().port}/mcp`));
}
