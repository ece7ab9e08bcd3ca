// One tool, resource and prompt on version 2 of the official SDK: stdio|http
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";
import { annotations, INFO, userMessage, serve, text } from "./serve.js";

function build() {
  const server = new McpServer(INFO);
  const inputSchema = z.object({ word: z.string() });
  server.registerTool("echo", { inputSchema, annotations }, ({ word }) => text(word));
  server.registerResource("note", "note://first", {}, ({ href }) => ({
    contents: [{ uri: href, text: "A note." }],
  }));
  server.registerPrompt("greet", { argsSchema: z.object({ who: z.string() }) }, ({ who }) =>
    userMessage(who),
  );
  return server;
}

if (process.argv[2] === "stdio") serveStdio(build);
else await serve(toNodeHandler(createMcpHandler(build)));
