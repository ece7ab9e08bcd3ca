import { dig, type JsonRecord } from "../../transcript/json.js";
import { MADE_UP } from "../../transcript/made-up.js";
import { META, TASKS } from "../../transcript/revisions.js";
import { answersTo } from "../probe-client/answers.js";
import type { Caller } from "../probe-client/caller.js";
import { pause } from "../probe-client/time.js";
import type { Probe } from "./probe.js";

const FOLLOW_MS = 2500;
const SHORTEST_POLL_MS = 50;

/** Polls a task and answers its input requests. A task that takes too long is cancelled. */
export async function followTask(caller: Caller, created: JsonRecord): Promise<void> {
  const { taskId } = created;
  const deadline = performance.now() + FOLLOW_MS;
  const answered = new Set<string>();
  for (;;) {
    const { result } = await caller.ask("tasks/get", { taskId });
    if (result?.status !== "working" && result?.status !== "input_required") break;
    const fresh = Object.entries(answersTo(result, caller.consents)).filter(
      ([key]) => answered.size < answered.add(key).size,
    );
    if (fresh.length > 0) {
      await caller.ask("tasks/update", { taskId, inputResponses: Object.fromEntries(fresh) });
    }
    const asked = typeof result.pollIntervalMs === "number" ? result.pollIntervalMs : 0;
    const interval = Math.max(asked, SHORTEST_POLL_MS);
    if (performance.now() + interval > deadline) break;
    await pause(interval);
  }
  // This is sent even if the task has ended, because cancelling must then change nothing.
  await caller.ask("tasks/cancel", { taskId });
  await caller.ask("tasks/get", { taskId });
}

/** Requests a nonexistent task, sends task requests without the extension, and cancels a task. */
export const tasks: Probe = {
  name: "tasks",
  when: ({ caller, known }) => caller.stateless && dig(known.offered, "extensions", TASKS),
  async run({ caller, known }) {
    const askAll = async (taskId: unknown, meta?: JsonRecord): Promise<void> => {
      await caller.ask("tasks/get", { taskId }, { meta });
      await caller.ask("tasks/update", { taskId, inputResponses: {} }, { meta });
      await caller.ask("tasks/cancel", { taskId }, { meta });
    };
    await askAll(MADE_UP.task);

    const maker = known.callable.find(({ outcome }) => outcome === "task");
    const params = { name: maker?.name, arguments: maker?.args };
    const made = maker && (await caller.ask("tools/call", params, { tool: maker.tool }));
    const taskId = made?.result?.taskId;
    // A nonexistent id would give these requests two faults, and the server might report either.
    if (typeof taskId !== "string") return;
    const meta = { [META.capabilities]: {} };
    await askAll(taskId, meta);
    const notifications = { taskIds: [taskId] };
    await caller.ask("subscriptions/listen", { notifications }, { meta });
    await caller.ask("subscriptions/listen", { notifications });
    await askAll(taskId);
    await caller.ask("tasks/get", { taskId });
    await pause(Math.min(maker?.ms ?? 0, FOLLOW_MS));
    await caller.ask("tasks/get", { taskId });
  },
};
