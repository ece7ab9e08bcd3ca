// The client's side of the tasks extension. It polls a task, responds to its input requests, and
// takes its result.
// Spec: https://github.com/modelcontextprotocol/ext-tasks/blob/main/specification/draft/tasks.md
import { ErrorCode, PeerError } from "../../jsonrpc/errors.js";
import { limitText } from "../../protocol/limits.js";
import type { CallToolResult, Progress } from "../../protocol/types.js";
import { ClientError, failedBy, isRetryable, markAsBegun } from "../../session/client/errors.js";
import type { RequestOptions } from "../../session/client/options.js";
import type { ClientSession } from "../../session/client/session.js";
import type { ClientExtension } from "../../session/extension.js";
import { sleep, waitAtMost } from "../../util/async.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { retry } from "../../util/retry.js";
import { quote, textOf } from "../../util/text.js";
import { isFinished, TASK_PROGRESS, TASKS_EXTENSION, type Task } from "./protocol.js";

/** What the extension adds to a client's options. */
export interface TaskClientOptions {
  /** With false, the tasks extension is not declared, so that long calls stay ordinary calls. */
  tasks?: boolean;
}

/** How a task is followed, beyond what a client's user can ask for. */
export interface FollowOptions extends RequestOptions {
  /** Makes the `inputResponses`, in place of the client's callbacks. */
  respond?(inputRequests: JsonObject, signal: AbortSignal): Promise<JsonObject>;
  /** Replaces `limits.requestTotalMs`. */
  totalMs?: number;
}

const STATUSES: unknown[] = ["working", "input_required", "completed", "cancelled", "failed"];
const DEFAULT_POLL_MS = 1000;
const SHORTEST_POLL_MS = 10;

/** Reads the task in a server's result. */
export function readTask(result: JsonObject): Task {
  const { resultType, ...task } = result;
  if (typeof task.taskId === "string" && STATUSES.includes(task.status))
    return task as unknown as Task;
  throw new ClientError(
    "invalid",
    'The server sent a task without a "taskId" or a known "status".',
  );
}

/** Makes the extension for one client. */
export function tasksForClient({ tasks = true }: TaskClientOptions): ClientExtension {
  return { ...TASKS_EXTENSION, isDeclared: tasks };
}

/** Gives the task in the answer to `tools/call`, if the call has become one. */
export function createdTask(session: ClientSession, answer: JsonObject): Task | undefined {
  const hasTasks = session.description.features.era === TASKS_EXTENSION.era;
  return hasTasks && answer.resultType === "task" ? readTask(answer) : undefined;
}

/** Follows a task that the caller never sees, and cancels it if the wait is given up. */
export async function finishOwnTask(
  session: ClientSession,
  task: Task,
  options: FollowOptions,
): Promise<CallToolResult> {
  const { taskId } = task;
  try {
    return await followTask(session, taskId, options, task);
  } catch (error) {
    // The caller may close the client next, which would cut the cancellation off.
    const sent = { repeatable: true, meta: options.meta };
    if (!failedBy(error, "cancelled", "closed"))
      await waitAtMost(1000, session.request("tasks/cancel", { taskId }, sent));
    throw error;
  }
}

/** A task outlives an outage of its server, and the requests about it are safe to repeat. */
function requestThroughOutage(
  session: ClientSession,
  method: string,
  params: JsonObject,
  { signal, timeoutMs, meta }: RequestOptions,
): Promise<JsonObject> {
  return retry(() => session.request(method, params, { signal, timeoutMs, meta }), {
    when: isRetryable,
    patienceMs: timeoutMs ?? session.connection.limits.requestMs,
    longestPauseMs: 2000,
    signal,
  });
}

function outcomeOf({ taskId, status, result, error, statusMessage }: Task): CallToolResult {
  if (status === "cancelled")
    throw new ClientError("cancelled", `The task ${quote(taskId)} was cancelled.`);
  if (status === "failed") {
    const message = error?.message ?? statusMessage ?? "The task failed.";
    throw new PeerError(error?.code ?? ErrorCode.InternalError, textOf(message), error?.data);
  }
  if (isObject(result) && Array.isArray(result.content ?? [])) return { content: [], ...result };
  throw new ClientError("invalid", `The task ${quote(taskId)} completed without a tool's result.`);
}

/** Any server's new status message counts as progress. A Tenon server adds the figures. */
function progressOf({ _meta, statusMessage }: Task, last?: Progress): Progress | undefined {
  const stated = _meta?.[TASK_PROGRESS];
  if (isObject(stated) && typeof stated.progress === "number") {
    return stated.progress === last?.progress ? undefined : (stated as unknown as Progress);
  }
  if (typeof statusMessage !== "string" || statusMessage === last?.message) return undefined;
  return { progress: (last?.progress ?? 0) + 1, message: statusMessage };
}

/** Polls a task to its end. `created` is the task as the call gave it, if it is at hand. */
export function followTask(
  session: ClientSession,
  taskId: string,
  options: FollowOptions,
  created?: Task,
): Promise<CallToolResult> {
  return session.connection.whileOpen(options.signal, (signal) =>
    pollTask(session, taskId, { ...options, signal }, created),
  );
}

async function pollTask(
  session: ClientSession,
  taskId: string,
  options: FollowOptions & { signal: AbortSignal },
  created: Task | undefined,
): Promise<CallToolResult> {
  const { connection } = session;
  const { signal } = options;
  const send = (method: string, params?: JsonObject): Promise<JsonObject> =>
    requestThroughOutage(session, method, { taskId, ...params }, options);
  const deadline = performance.now() + (options.totalMs ?? connection.limits.requestTotalMs);
  const answered = new Set<string>();
  // A question stays listed until the server has seen its answer.
  const openKeys = (task: Task): string[] =>
    isFinished(task) ? [] : Object.keys(task.inputRequests ?? {}).filter((k) => !answered.has(k));
  let progress: Progress | undefined;
  let status: string | undefined;
  // A task is there to outlast `limits.requestMs`, so only a timeout given for this call bounds its
  // silence.
  const { timeoutMs = Infinity } = options;
  let quietUntil = performance.now() + timeoutMs;

  function pauseMs({ pollIntervalMs: ms }: Task): number {
    const wanted = typeof ms === "number" ? Math.max(ms, SHORTEST_POLL_MS) : DEFAULT_POLL_MS;
    return Math.min(wanted, Math.min(deadline, quietUntil) - performance.now());
  }

  async function poll(): Promise<Task> {
    const task = readTask(await send("tasks/get"));
    const next = progressOf(task, progress);
    if (next) connection.callListener(options.onProgress, (progress = next));
    const now = performance.now();
    if (next || task.statusMessage !== status || openKeys(task).length > 0)
      quietUntil = now + timeoutMs;
    status = task.statusMessage;
    if (isFinished(task) || now < Math.min(deadline, quietUntil)) return task;
    const problem =
      now < deadline
        ? `showed no progress within ${timeoutMs} ms`
        : `did not finish within ${limitText(connection.limits, "requestTotalMs")}`;
    throw new ClientError("timeout", `The task ${quote(taskId)} ${problem}.`);
  }

  /** Polls on while the user thinks: the task may end, or another client may answer first. */
  async function answerWhileOpen(task: Task, keys: string[]): Promise<Task> {
    const questions = Object.fromEntries(keys.map((key) => [key, task.inputRequests?.[key]]));
    const areOpen = (open: Set<string>): boolean => keys.every((key) => open.has(key));
    const withdrawn = new AbortController();
    const until = AbortSignal.any([signal, withdrawn.signal]);
    let thinking = true;
    const responding =
      options.respond?.(questions, until) ?? connection.responder().respondToAll(questions, until);
    const answers = responding.finally(() => (thinking = false));
    try {
      for (;;) {
        await waitAtMost(pauseMs(task), answers);
        if (!thinking) break;
        task = await poll();
        if (!areOpen(new Set(openKeys(task)))) return task;
      }
    } finally {
      if (thinking) withdrawn.abort(new DOMException("The question has closed.", "AbortError"));
    }
    await send("tasks/update", { inputResponses: await answers });
    for (const key of keys) answered.add(key);
    quietUntil = performance.now() + timeoutMs;
    return task;
  }

  try {
    if (created?.status === "working") await sleep(pauseMs(created), signal);
    let task = await poll();
    while (!isFinished(task)) {
      const keys = openKeys(task);
      if (keys.length > 0) task = await answerWhileOpen(task, keys);
      else task = await sleep(pauseMs(task), signal).then(poll);
    }
    return outcomeOf(task);
  } catch (error) {
    throw markAsBegun(error);
  }
}
