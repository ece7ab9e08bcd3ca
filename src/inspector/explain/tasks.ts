// A task is a call that continues over many requests. This module ties those requests together.
import { clip, dig } from "../../transcript/json.js";
import type { RecordedMessage } from "../../transcript/types.js";
import type { Headline, Step } from "./explanation.js";
import { displayValue, formatCount, formatDuration } from "./format.js";
import { taskCreatedBy } from "./summary.js";

/** What has been seen of one task so far. */
interface TaskHistory {
  tool: string;
  /** The index of the step at which the call became a task. */
  made: number;
  /** The index of the latest step that gave the task's status. */
  latest: number;
  status: unknown;
  polls: number;
}

const FINAL_STATUSES: readonly unknown[] = ["completed", "failed", "cancelled"];
const TASKS_SHOWN = 3;

function taskHeadline({ tool, made, latest, status, polls }: TaskHistory, steps: Step[]): Headline {
  const ms = steps[latest]!.time - steps[made]!.time;
  const after = [ms > 0 && formatDuration(ms), polls > 0 && formatCount(polls, "poll")].filter(
    Boolean,
  );
  const state = FINAL_STATUSES.includes(status) ? "ended as" : "was last seen as";
  const took = after.length > 0 ? `, after ${after.join(" and ")}` : "";
  const text = `The task of ${tool} ${state} "${displayValue(status)}"${took}.`;
  const tone = status === "completed" ? "good" : status === "failed" ? "bad" : "plain";
  return { tone, text, step: latest };
}

/** Links each step about a task to the step that created it, and says how the tasks ended. */
export function linkTaskSteps(stepOf: Map<RecordedMessage, number>, steps: Step[]): Headline[] {
  const histories = new Map<unknown, TaskHistory>();
  for (const [{ kind, method, params, body, request }, index] of stepOf) {
    const { result } = body;
    const made = taskCreatedBy(request, result);
    if (made) {
      const tool = displayValue(request?.params.name ?? method);
      const { taskId, status } = made;
      histories.set(taskId, { tool, made: index, latest: index, status, polls: 0 });
      continue;
    }
    const history =
      /^(notifications\/)?tasks\b/.test(method) &&
      histories.get((request?.params ?? params).taskId);
    if (!history) continue;
    const step = steps[index]!;
    step.task = history.made;
    if (kind === "request") {
      step.summary = clip(
        step.summary.replace(displayValue(params.taskId), () => `the task of ${history.tool}`),
        200,
      );
      if (method === "tasks/get") history.polls++;
    }
    const status = kind === "response" ? dig(result, "status") : params.status;
    if (status !== undefined && !FINAL_STATUSES.includes(history.status))
      Object.assign(history, { status, latest: index });
  }
  const headlines = [...histories.values()].map((history) => taskHeadline(history, steps));
  if (headlines.length <= TASKS_SHOWN) return headlines;
  const completed = headlines.filter(({ tone }) => tone === "good").length;
  const total = formatCount(headlines.length, "task");
  const text = `${total} began, and ${completed.toLocaleString("en")} completed.`;
  return [{ tone: "plain", text }, ...headlines.filter(({ tone }) => tone === "bad").slice(0, 1)];
}
