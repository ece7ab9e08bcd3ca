// One server for every runtime. Only the validator differs, where code generation is forbidden.
import { fetchHandler, Server } from "mcp-tenon";

export function app(validator = undefined) {
  const server = new Server({ name: "anywhere", version: "1.0.0", validator });
  let stopped = 0;

  server.tool(
    "add",
    {
      inputSchema: {
        type: "object",
        properties: { a: { type: "integer" }, b: { type: "integer" } },
        required: ["a", "b"],
      },
      outputSchema: { type: "object", properties: { sum: { type: "integer" } } },
    },
    ({ a, b }) => ({ sum: a + b }),
  );
  server.tool("count", {}, async (_, context) => {
    for (const step of [1, 2, 3]) {
      context.progress(step, 3);
      await new Promise((resolve) => setTimeout(resolve, 5));
    }
    return "Counted.";
  });
  server.tool("wait", {}, (_, context) => {
    context.progress(1);
    return new Promise((resolve) =>
      context.signal.addEventListener("abort", () => resolve(++stopped)),
    );
  });
  server.tool("large", {}, (_, context) => {
    context.progress(1);
    return "退款🙂".repeat(2_000_000);
  });
  server.tool("stopped", {}, () => `${stopped}`);
  server.tool("greet", {}, async (_, context) => {
    const requestedSchema = { type: "object", properties: { name: { type: "string" } } };
    const { content } = await context.elicit("who", { message: "Who?", requestedSchema });
    return `Hello, ${content.name}.`;
  });
  server.resource("note://today", { name: "note" }, () => "Nothing yet.");
  server.tool("edit", {}, () => {
    server.resourceUpdated("note://today");
    return "Edited.";
  });
  // workerd notices that a reader has left only when it next writes to it.
  return fetchHandler(server, { keepAliveMs: 200 });
}
