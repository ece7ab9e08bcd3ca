// The server's side of the tasks extension: its methods, and its hooks into tools and
// subscriptions.
// Spec: https://github.com/modelcontextprotocol/ext-tasks/blob/main/specification/draft/tasks.md
import type { Context } from "../../primitives/context.js";
import type { Arguments, ToolEntry } from "../../primitives/tools.js";
import { principalOf } from "../../protocol/caller.js";
import { CapabilityError } from "../../protocol/errors.js";
import type { JsonSchema } from "../../protocol/types.js";
import type {
  ExtensionSubscription,
  ServerExtension,
  ToolRunner,
} from "../../session/extension.js";
import type { ServerCall } from "../../session/server/call.js";
import { readInputResponses } from "../../session/server/multi-round-trip.js";
import { runTool, toolErrorOf } from "../../session/server/registry/run-tool.js";
import { readFilterNames } from "../../session/server/subscriptions.js";
import { isObject } from "../../util/json/values.js";
import { callAsTask } from "./call-as-task.js";
import { TASKS_EXTENSION } from "./protocol.js";
import { subscribeToTasks } from "./subscription.js";
import type { Tasks } from "./tasks.js";

/** What the extension adds to a tool's options. */
export interface TaskToolOptions<Input, Locals = object> {
  /** Runs the call as a task for clients that declare the extension. */
  task?:
    | boolean
    | {
        /** Refuses other clients, rather than giving them an ordinary call. */
        required?: boolean;
        /** Runs before the task is created. The handler gets its answers under the same keys. */
        prepare?: (args: Arguments<Input>, context: Context<Locals>) => unknown;
      };
}

/**
 * Makes the extension for one server. `tasksFor` gives the tasks of the server that the client has
 * reached, which is another one if this server is mounted.
 */
export function tasksForServer(tasksFor: (call: ServerCall) => Tasks): ServerExtension {
  return {
    ...TASKS_EXTENSION,
    serve: (call, taskId) => serveTaskMethod(tasksFor(call), call, taskId),
    toolOptions: [{ task: ["required", "prepare"] }],
    onTool: (tool, options) => runnerFor(tasksFor, tool, options),
    onListen: (call, { taskIds }) =>
      taskIds === undefined ? undefined : serveListen(tasksFor(call), call, taskIds),
  };
}

/** Whether the client of a call has declared the extension. */
export function takesTasks({ settings }: ServerCall): boolean {
  const { id, era } = TASKS_EXTENSION;
  return settings.features.era === era && Boolean(settings.clientCapabilities.extensions?.[id]);
}

function requireTasks(call: ServerCall): void {
  if (!takesTasks(call)) throw new CapabilityError({ extensions: { [TASKS_EXTENSION.id]: {} } });
}

async function serveTaskMethod(tasks: Tasks, call: ServerCall, taskId: string): Promise<object> {
  requireTasks(call);
  const task = await tasks.get(taskId, principalOf(call.source.caller)?.id);
  if (call.method === "tasks/get") return tasks.collect(task);
  if (call.method === "tasks/cancel") await tasks.cancel(taskId);
  else await tasks.answer(taskId, readInputResponses(call.params.inputResponses));
  return {};
}

async function serveListen(
  tasks: Tasks,
  call: ServerCall,
  asked: unknown,
): Promise<ExtensionSubscription> {
  const wanted = readFilterNames(call, "taskIds", asked);
  requireTasks(call);
  return subscribeToTasks(tasks, call, wanted);
}

/** Takes over the calls of a tool that has the option `task`. */
function runnerFor(
  tasksFor: (call: ServerCall) => Tasks,
  tool: ToolEntry,
  { task }: TaskToolOptions<JsonSchema>,
): ToolRunner | undefined {
  if (task === undefined || task === false) return undefined;
  if (task !== true && !isObject(task))
    throw new Error("task must be true, or { required, prepare }");
  const options = task === true ? {} : task;
  tool.prepare = options.prepare?.bind(options);
  return (call, retry) => {
    if (!takesTasks(call) && !options.required) return runTool(call, tool, retry);
    const start = async (): Promise<object> => {
      requireTasks(call);
      return callAsTask(tasksFor(call), call, tool, retry);
    };
    return start().catch((thrown: unknown) => toolErrorOf(call, call, thrown));
  };
}
