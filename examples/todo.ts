import { Server } from "mcp-tenon";
import { serveStdio } from "mcp-tenon/node";

const todos: string[] = [];
const server = new Server({ name: "todo", version: "1.0.0" });

server.tool(
  "add_todo",
  {
    description: "Add an item to the to-do list.",
    inputSchema: { type: "object", properties: { title: { type: "string" } }, required: ["title"] },
  },
  ({ title }) => `Added "${title}" as item ${todos.push(title)}.`,
);
server.resource("todo://list", { name: "todos" }, () => todos.join("\n"));

await serveStdio(server);
