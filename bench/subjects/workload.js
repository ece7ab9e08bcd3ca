// What every subject serves. A subject is started as `node FILE stdio|http TOOL_COUNT`.
export const [transport, toolCount] = process.argv.slice(2);
export const INFO = { name: "bench", version: "1.0.0" };

/** Peers cap a message at 4 to 10 MB unless told otherwise. This is Tenon's default. */
export const MESSAGE_BYTES = 64 * 1024 * 1024;

/** The tools. `fields` gives each required argument's type, and no two tools share a schema. */
export const TOOLS = [
  { name: "length", fields: { text: "string" }, run: ({ text }) => String(text.length) },
  ...Array.from({ length: Number(toolCount) - 2 }, (_, index) => ({
    name: `lookup_${index}`,
    fields: { [`key_${index}`]: "string", limit: "number" },
    run: () => "Nothing found.",
  })),
  { name: "add", fields: { a: "number", b: "number" }, run: ({ a, b }) => String(a + b) },
].map((tool) => ({ ...tool, description: `The tool ${tool.name}.` }));

export const textResult = (text) => ({ content: [{ type: "text", text }] });

/** A tool's fields, each turned into a schema by the function named after its type. */
export const shapeOf = ({ fields }, makers) =>
  Object.fromEntries(Object.entries(fields).map(([name, type]) => [name, makers[type]()]));

const PLAIN = { string: () => ({ type: "string" }), number: () => ({ type: "number" }) };

export const jsonSchemaOf = (tool) => ({
  type: "object",
  properties: shapeOf(tool, PLAIN),
  required: Object.keys(tool.fields),
});

export const listing = () =>
  TOOLS.map((tool) => ({
    name: tool.name,
    description: tool.description,
    inputSchema: jsonSchemaOf(tool),
  }));

/** Listens on loopback and prints the endpoint's address. */
export function listen(listener) {
  const http = process.getBuiltinModule("node:http").createServer(listener);
  // Connections stay idle while the other subjects are measured, and must not time out.
  http.keepAliveTimeout = 0;
  http.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${http.address().port}/mcp`));
}

/** A listener that is handed the parsed body, which is undefined if there is none. */
export const withBody = (listener) => (request, response) => {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => {
    const text = (chunks.length === 1 ? chunks[0] : Buffer.concat(chunks)).toString();
    listener(request, response, text === "" ? undefined : JSON.parse(text));
  });
};
