// The server's side of the tasks extension: its methods, and its hooks into tools and
// subscriptions.
// Spec: https://github.com/modelcontextprotocol/ext-tasks/blob/main/specification/draft/tasks.md
import { RpcError } from "../../jsonrpc/errors.js";
import type { Context } from "../../primitives/context.js";
import type { Arguments, ToolEntry } from "../../primitives/tools.js";
import { principalOf } from "../../protocol/caller.js";
import { CapabilityError, McpCode } from "../../protocol/errors.js";
import type { JsonSchema } from "../../protocol/types.js";
import type {
  ExtensionSubscription,
  ServerExtension,
  ToolRunner,
} from "../../session/extension.js";
import type { ServerCall } from "../../session/server/call.js";
import { readInputResponses } from "../../session/server/multi-round-trip.js";
import { runTool, withToolErrors } from "../../session/server/registry/run-tool.js";
import { readFilterNames } from "../../session/server/subscriptions.js";
import { isObject } from "../../util/json/values.js";
import { callAsTask } from "./call-as-task.js";
import { isFinished, TASKS_EXTENSION } from "./protocol.js";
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

/** What following one task holds beside its id. */
const WATCH_BYTES = 2048;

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
      taskIds === undefined ? undefined : watch(tasksFor(call), call, taskIds),
  };
}

function takesTasks({ settings }: ServerCall): boolean {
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
    return withToolErrors(call, call, () => {
      requireTasks(call);
      return callAsTask(tasksFor(call), call, tool, retry);
    });
  };
}

/** Follows those of the tasks in a listen request that exist and are the caller's. */
async function watch(
  tasks: Tasks,
  call: ServerCall,
  asked: unknown,
): Promise<ExtensionSubscription> {
  const wanted = readFilterNames(call, "taskIds", asked);
  requireTasks(call);
  const owner = principalOf(call.source.caller)?.id;
  const find = async (taskId: string): Promise<string[]> => {
    try {
      return [(await tasks.get(taskId, owner)).taskId];
    } catch (error) {
      if (error instanceof RpcError && error.code === McpCode.Unavailable) throw error;
      return [];
    }
  };
  const taskIds = (await Promise.all(wanted.map(find))).flat();
  return {
    granted: { taskIds },
    bytes: taskIds.length * WATCH_BYTES,
    start(notify) {
      const stops = taskIds.map((taskId) => {
        const stop = tasks.watch(taskId, (task) => {
          if (task && notify("notifications/tasks", task)) tasks.collect(task);
          if (!task || isFinished(task)) stop();
        });
        return stop;
      });
      return () => stops.forEach((stop) => stop());
    },
  };
}
