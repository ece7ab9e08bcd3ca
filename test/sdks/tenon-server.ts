// What every server in this folder offers, here on Tenon. Run as a program, it serves stdio in the
// revisions that its arguments name.
import { pathToFileURL } from "node:url";
import { Server, ToolError } from "mcp-tenon";
import { serveStdio } from "mcp-tenon/node";

const annotations = { readOnlyHint: true, openWorldHint: false };
const objectOf = (type, ...required) => ({
  type: "object",
  properties: Object.fromEntries(required.map((key) => [key, { type }])),
  required,
});

export function tenonServer(revisions) {
  // The tools take two pages, so that a client has to follow a cursor.
  const server = new Server({ name: "peer", version: "1.0.0", pageSize: 3, revisions });
  const tool = (name, options, handler) => server.tool(name, { annotations, ...options }, handler);

  tool(
    "add",
    { inputSchema: objectOf("integer", "a", "b"), outputSchema: objectOf("integer", "sum") },
    ({ a, b }) => ({ sum: a + b }),
  );
  tool("fail", {}, () => {
    throw new ToolError("It went wrong.");
  });
  tool("count", {}, (_, { progress, revision }) => {
    for (const step of [1, 2, 3]) progress(step, 3);
    // Not every SDK's client says which revision it speaks, so this server does.
    return { content: [{ type: "text", text: "Counted to 3." }], _meta: { revision } };
  });
  tool("ask", {}, async (_, { elicit }) => {
    const requestedSchema = objectOf("string", "name");
    const answer = await elicit("name", { message: "What is your name?", requestedSchema });
    return answer.action === "accept" ? `Hello, ${answer.content.name}.` : "No answer.";
  });
  server.resource("note://text", { name: "text", mimeType: "text/plain" }, () => "Grüße, 世界");
  server.resource(
    "note://bytes",
    { name: "bytes", mimeType: "application/octet-stream" },
    () => new Uint8Array([0, 255, 128]),
  );
  server.resource("note://days/{day}", { name: "day" }, ({ day }) => `Notes for ${day}.`);
  server.prompt(
    "greet",
    { arguments: [{ name: "who", required: true }] },
    ({ who }) => `Greet ${who}.`,
  );
  return server;
}

if (import.meta.url === pathToFileURL(process.argv[1]).href)
  await serveStdio(tenonServer(process.argv.slice(2)));
