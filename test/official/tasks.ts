// The fixture's tools for the tasks extension.
import { setTimeout as sleep } from "node:timers/promises";
import { ErrorCode, RpcError, ToolError, type Context, type Server } from "mcp-tenon";
import { form } from "./questions.js";

export function addTasks(server: Server) {
  const description = "For the tasks scenarios.";
  const anything = (message: string) => ({
    message,
    requestedSchema: { type: "object", properties: {} },
  });

  server.tool("greet", { description }, ({ name }) => `Hello, ${name}!`);
  server.tool("slow_compute", { description, task: true }, ({ seconds }, { signal }) =>
    sleep(Number(seconds ?? 0) * 1000, "Computed.", { signal }),
  );
  server.tool("failing_job", { description, task: { required: true } }, () => {
    throw new ToolError("This job always fails.");
  });
  server.tool("protocol_error_job", { description, task: true }, () => {
    throw new RpcError(ErrorCode.InternalError, "This job always breaks.");
  });
  server.tool("confirm_delete", { description, task: true }, async (_, { elicit }) => {
    return `The answer was ${(await elicit("sure", anything("Delete it?"))).action}.`;
  });
  server.tool("multi_input", { description, task: true }, async (_, { elicit }) =>
    JSON.stringify(await Promise.all([elicit("a", anything("A?")), elicit("b", anything("B?"))])),
  );

  const askName = (_: unknown, { elicit }: Context) => elicit("user_name", form("Name?", "name"));
  server.tool(
    "test_tool_with_task",
    { description, task: { required: true, prepare: askName } },
    async (args, context) => `Hello, ${(await askName(args, context)).content?.name}!`,
  );
}
