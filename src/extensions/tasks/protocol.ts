// The tasks extension: a long call is answered at once with a task, which the client then polls.
// This file has what both roles share. `server.ts` and `client.ts` have their sides.
// Spec: https://github.com/modelcontextprotocol/ext-tasks/blob/main/specification/draft/tasks.md
import type { ErrorObject } from "../../jsonrpc/errors.js";
import type { InputRequest } from "../../protocol/input-requests.js";
import type { Extension, Method } from "../../protocol/methods.js";
import type { JsonObject } from "../../util/json/values.js";

/** A long-running call, as the tasks extension describes it. */
export interface Task {
  taskId: string;
  status: "working" | "input_required" | "completed" | "cancelled" | "failed";
  statusMessage?: string;
  createdAt: string;
  lastUpdatedAt: string;
  ttlMs: number | null;
  pollIntervalMs?: number;
  inputRequests?: Record<string, InputRequest>;
  result?: JsonObject;
  error?: ErrorObject;
  _meta?: JsonObject;
}

/** Whether a task has reached a state that it never leaves. */
export function isFinished(task: Task): boolean {
  return task.status !== "working" && task.status !== "input_required";
}

/** Tasks have no progress notifications, so a Tenon task keeps its latest here in `_meta`. */
export const TASK_PROGRESS = "mcp-tenon/progress";

const ID = "io.modelcontextprotocol/tasks";

const aboutTask: Method = {
  era: "stateless",
  isOffered: (capabilities) => capabilities.extensions?.[ID],
  subjectField: "taskId",
};

/** The extension's capability, its rows of the method table, and its type of result. */
export const TASKS_EXTENSION: Required<Extension> = {
  id: ID,
  era: "stateless",
  methods: new Map([
    ["tasks/get", aboutTask],
    ["tasks/update", aboutTask],
    ["tasks/cancel", aboutTask],
  ]),
  resultTypes: new Map([["tools/call", "task"]]),
};
