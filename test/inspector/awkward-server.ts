// A server whose text is markup, whose forms are hard, and which asks every kind of question.
import { Server } from "mcp-tenon";
import { serveStdio } from "mcp-tenon/node";

const MARKUP = '<img src=x onerror="document.title=1"><b id=hostile>bold</b>';
const server = new Server({ name: MARKUP, version: "1" });
let visits = 0;

server.tool("markup", { description: MARKUP }, async (_, { elicit }) => {
  const properties = { size: { type: "integer", description: MARKUP, default: 3 } };
  const { content } = await elicit("size", {
    message: MARKUP,
    requestedSchema: { type: "object", properties },
  });
  console.error(MARKUP);
  return `${MARKUP} ${content.size}`;
});
server.tool(
  "echo",
  {
    inputSchema: {
      type: "object",
      $defs: { place: { type: "object", properties: { city: { type: "string" } } } },
      properties: {
        code: { type: "string" },
        count: { anyOf: [{ type: "integer" }, { type: "null" }] },
        urgent: { type: "boolean" },
        tags: { type: "array", items: { enum: ["red", "blue"] } },
        place: { $ref: "#/$defs/place" },
        extra: {},
      },
    },
  },
  (args) => `got ${JSON.stringify(args)}`,
);
server.tool("borrow", {}, async (_, { sample, roots }) => {
  const messages = [{ role: "user", content: { type: "text", text: "Say a word." } }];
  const { content } = await sample("word", { messages, maxTokens: 5 });
  return `${content.text} in ${(await roots("folders"))[0].uri}`;
});
server.tool("visit", {}, () => {
  visits++;
  server.resourceUpdated("count://visits");
  server.tool(`visitor_${visits}`, {}, () => "Hello.");
  return "Counted.";
});
server.tool("crash", {}, () => process.exit(5));
server.resource("count://visits", { name: "visits" }, () => `${visits} visits`);

await serveStdio(server);
