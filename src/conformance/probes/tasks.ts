import { dig, type JsonRecord } from "../../transcript/json.js";
import { NONEXISTENT } from "../../transcript/nonexistent.js";
import { META, TASKS_EXTENSION_ID } from "../../transcript/revisions.js";
import type { ProbeClient } from "../probe-client/client.js";
import { sampleInputResponses } from "../probe-client/input-responses.js";
import { pause } from "../probe-client/time.js";
import type { Probe } from "./probe.js";

const MAX_POLLING_MS = 2500;
const MIN_POLL_MS = 50;

/**
 * Polls a task and answers its input requests. A task that takes too long is cancelled. Returns the
 * time for which the task is known to have worked, which a slow network does not lengthen.
 */
export async function pollAndCancelTask(client: ProbeClient, created: JsonRecord): Promise<number> {
  const { taskId } = created;
  const start = performance.now();
  const deadline = start + MAX_POLLING_MS;
  const answered = new Set<string>();
  let workedMs = 0;
  for (;;) {
    const polledAt = performance.now();
    const { result } = await client.request("tasks/get", { taskId });
    if (result?.status === "working") workedMs = polledAt - start;
    if (result?.status !== "working" && result?.status !== "input_required") break;
    const fresh = Object.entries(sampleInputResponses(result, client.answer)).filter(
      ([key]) => answered.size < answered.add(key).size,
    );
    if (fresh.length > 0) {
      await client.request("tasks/update", { taskId, inputResponses: Object.fromEntries(fresh) });
    }
    const asked = typeof result.pollIntervalMs === "number" ? result.pollIntervalMs : 0;
    const interval = Math.max(asked, MIN_POLL_MS);
    if (performance.now() + interval > deadline) break;
    await pause(interval);
  }
  // This is sent even if the task has ended, because cancelling must then change nothing.
  await client.request("tasks/cancel", { taskId });
  await client.request("tasks/get", { taskId });
  return workedMs;
}

/** Requests a nonexistent task, sends task requests without the extension, and cancels a task. */
export const tasksProbe: Probe = {
  name: "tasks",
  when: ({ client, known }) =>
    client.stateless && dig(known.capabilities, "extensions", TASKS_EXTENSION_ID),
  async run({ client, known }) {
    const requestAll = async (taskId: unknown, meta?: JsonRecord): Promise<void> => {
      await client.request("tasks/get", { taskId }, { meta });
      await client.request("tasks/update", { taskId, inputResponses: {} }, { meta });
      await client.request("tasks/cancel", { taskId }, { meta });
    };
    await requestAll(NONEXISTENT.task);

    const taskTool = known.callable.find(({ resultType }) => resultType === "task");
    const params = { name: taskTool?.name, arguments: taskTool?.args };
    const made = taskTool && (await client.request("tools/call", params, { tool: taskTool.tool }));
    const taskId = made?.result?.taskId;
    // A nonexistent id would give these requests two faults, and the server might report either.
    if (typeof taskId !== "string") return;
    const meta = { [META.capabilities]: {} };
    await requestAll(taskId, meta);
    const notifications = { taskIds: [taskId] };
    await client.request("subscriptions/listen", { notifications }, { meta });
    await client.request("subscriptions/listen", { notifications });
    await requestAll(taskId);
    await client.request("tasks/get", { taskId });
    await pause(Math.min(taskTool?.ms ?? 0, MAX_POLLING_MS));
    await client.request("tasks/get", { taskId });
  },
};
