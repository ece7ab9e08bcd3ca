// A server on this library that uses every feature. Run as a program, it serves stdio.
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { Server, ToolError } from "mcp-tenon";
import { serveStdio } from "mcp-tenon/node";

const annotations = { readOnlyHint: true, openWorldHint: false };
const sure = { type: "object", properties: { sure: { type: "boolean" } } };

export function everyFeature() {
  const server = new Server({ name: "every-feature", version: "1.0.0", pageSize: 3 });
  const tool = (name, options, handler) => server.tool(name, { annotations, ...options }, handler);
  const inputSchema = {
    type: "object",
    properties: {
      region: { type: "string", minLength: 2, "x-mcp-header": "Region" },
      count: { type: "integer", minimum: 1, maximum: 9 },
      order: { enum: ["up", "down"] },
    },
    required: ["region"],
  };
  const outputSchema = { type: "object", properties: { region: { type: "string" } } };
  tool("look", { inputSchema, outputSchema }, ({ region }) => ({ region }));
  tool("sound", {}, () => ({
    content: [
      { type: "audio", data: "AAAA", mimeType: "audio/wav" },
      { type: "resource_link", uri: "note://first", name: "first" },
    ],
  }));
  tool("fail", {}, () => {
    throw new ToolError("It went wrong.");
  });
  tool("work", {}, async (_, context) => {
    for (const step of [1, 2, 3]) {
      context.progress(step, 3);
      context.log("info", `step ${step}`);
      await sleep(60, undefined, { signal: context.signal });
    }
    return "done";
  });
  tool("ask", {}, async (_, context) => {
    const messages = [{ role: "user", content: { type: "text", text: "Hello?" } }];
    await Promise.all([
      context.sample("hello", { messages, maxTokens: 9 }),
      context.roots("roots"),
    ]);
    return (await context.elicit("sure", { message: "Sure?", requestedSchema: sure })).action;
  });
  tool("export", { task: true }, async (_, context) => {
    await sleep(50);
    return (await context.elicit("sure", { message: "Sure?", requestedSchema: sure })).action;
  });
  server.resource("note://first", { name: "first" }, () => "text");
  server.resource("note://bytes", { name: "bytes" }, () => new Uint8Array([1, 2, 3]));
  server.resource("note://by-day/{day}", { name: "day" }, ({ day }) => day);
  server.prompt("greet", { arguments: [{ name: "who", required: true }] }, ({ who }) => who);
  return server;
}

if (import.meta.url === pathToFileURL(process.argv[1]).href) await serveStdio(everyFeature());
