// A task is a call that continues over many requests. This module ties those requests together.
import { clip, dig } from "../../transcript/json.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { counted, duration, type Lead, type Step } from "./story.js";
import { taskMade, words } from "./summary.js";

/** What has been seen of one task so far. */
interface Thread {
  tool: string;
  /** The index of the step at which the call became a task. */
  made: number;
  /** The index of the latest step that gave the task's status. */
  latest: number;
  status: unknown;
  polls: number;
}

const FINAL: readonly unknown[] = ["completed", "failed", "cancelled"];
const TASKS_SHOWN = 3;

function summary({ tool, made, latest, status, polls }: Thread, steps: Step[]): Lead {
  const ms = steps[latest]!.time - steps[made]!.time;
  const after = [ms > 0 && duration(ms), polls > 0 && counted(polls, "poll")].filter(Boolean);
  const state = FINAL.includes(status) ? "ended as" : "was last seen as";
  const text = `The task of ${tool} ${state} "${words(status)}"${after.length > 0 ? `, after ${after.join(" and ")}` : ""}.`;
  const tone = status === "completed" ? "good" : status === "failed" ? "bad" : "plain";
  return { tone, text, step: latest };
}

/** Links each step about a task to the step that created it, and says how the tasks ended. */
export function followTasks(stepOf: Map<RecordedMessage, number>, steps: Step[]): Lead[] {
  const threads = new Map<unknown, Thread>();
  for (const [{ kind, method, params, body, request }, index] of stepOf) {
    const { result } = body;
    const made = taskMade(request, result);
    if (made) {
      const tool = words(request?.params.name ?? method);
      const { taskId, status } = made;
      threads.set(taskId, { tool, made: index, latest: index, status, polls: 0 });
      continue;
    }
    const thread =
      /^(notifications\/)?tasks\b/.test(method) && threads.get((request?.params ?? params).taskId);
    if (!thread) continue;
    const step = steps[index]!;
    step.task = thread.made;
    if (kind === "request") {
      step.gist = clip(
        step.gist.replace(words(params.taskId), () => `the task of ${thread.tool}`),
        200,
      );
      if (method === "tasks/get") thread.polls++;
    }
    const status = kind === "response" ? dig(result, "status") : params.status;
    if (status !== undefined && !FINAL.includes(thread.status))
      Object.assign(thread, { status, latest: index });
  }
  const leads = [...threads.values()].map((thread) => summary(thread, steps));
  if (leads.length <= TASKS_SHOWN) return leads;
  const completed = leads.filter(({ tone }) => tone === "good").length;
  const text = `${counted(leads.length, "task")} began, and ${completed.toLocaleString("en")} completed.`;
  return [{ tone: "plain", text }, ...leads.filter(({ tone }) => tone === "bad").slice(0, 1)];
}
