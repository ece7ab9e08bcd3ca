// `notifications/tasks`: a listen request follows tasks, and gets each one whole when it changes.
// Spec: https://github.com/modelcontextprotocol/ext-tasks/blob/main/specification/draft/tasks.md
import { RpcError } from "../../jsonrpc/errors.js";
import { principalOf } from "../../protocol/caller.js";
import { McpCode } from "../../protocol/errors.js";
import type { ExtensionSubscription } from "../../session/extension.js";
import type { ServerCall } from "../../session/server/call.js";
import { isFinished, type Task } from "./protocol.js";
import type { Tasks } from "./tasks.js";

/** What following one task holds beside its id. */
const WATCH_BYTES = 2048;

/** Follows those of the wanted tasks that exist and are the caller's. */
export async function subscribeToTasks(
  tasks: Tasks,
  call: ServerCall,
  wanted: string[],
): Promise<ExtensionSubscription> {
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
      const send = whileAuthenticated(call, (task) => {
        if (notify("notifications/tasks", task)) tasks.collect(task);
      });
      const stops = taskIds.map((taskId) => {
        const stop = tasks.watch(taskId, (task) => {
          if (task) send(task);
          if (!task || isFinished(task)) stop();
        });
        return stop;
      });
      return () => stops.forEach((stop) => stop());
    },
  };
}

/**
 * Holds each state back until the credentials behind the stream have been verified again, since a
 * key may be revoked while its task runs. Of the states that come meanwhile, a task's last is kept.
 */
function whileAuthenticated(call: ServerCall, send: (task: Task) => void): (task: Task) => void {
  const { caller, reauthenticate } = call.source;
  if (!reauthenticate) return send;
  const waiting = new Map<string, Task>();
  let wake = (): void => {};
  // This loop begins within the listen request, so `auth` sees that request's `AsyncLocalStorage`.
  const relay = async (): Promise<void> => {
    while (!call.done) {
      if (waiting.size === 0) await new Promise<void>((resolve) => (wake = resolve));
      const states = [...waiting.values()];
      waiting.clear();
      if (!(await reauthenticate(caller))) return;
      states.forEach(send);
    }
  };
  // The end of the stream tells the client to ask again, where silence would leave it waiting.
  relay().catch((error: unknown) => {
    call.server.report(error, "authentication");
    call.windDown();
  });
  return (task) => {
    waiting.set(task.taskId, task);
    wake();
  };
}
