// Tasks live in the store, so any instance can answer for one. The instance that runs a task holds a
// lease on it and watches its record, which is how answers and cancellations reach it.
import { ErrorCode, invalidParams, RpcError, type ErrorObject } from "../jsonrpc/errors.js";
import { exceedsBytes, type JsonObject } from "../jsonrpc/json.js";
import { limitText, type Limits } from "../protocol/limits.js";
import { McpCode, TASK_PROGRESS } from "../protocol/methods.js";
import type { Progress } from "../protocol/model.js";
import { isFinished, type Task } from "../protocol/questions.js";
import { quote } from "../protocol/text.js";
import type { Store } from "../store/store.js";
import { abortable, background } from "./async.js";
import { editRecord, holdLease, insist, leaseRanOut, pack, reach, unpack } from "./records.js";
import type { Response } from "./round.js";

interface TaskRecord {
  owner: string | undefined;
  task: Task;
  /** Answers to the current round of questions. */
  responses: [string, Response][];
}

/** What a running task can do. */
export interface Runner {
  signal: AbortSignal;
  abort(reason: unknown): void;
  progress(progress: Progress): void;
  ask(questions: ReadonlyMap<string, object>): Promise<Map<string, Response>>;
}

type Outcome = { result: JsonObject } | { error: ErrorObject };

const PROGRESS_MS = 100;
const PROGRESS_CHARS = 1000;
const ID_LENGTH = 36;
/** What a task's own fields and the message around them add to its result. */
const WRAPPING_BYTES = 512;
const keyOf = (taskId: string): string => `task:${taskId}`;

function finish(task: Task, ending: Partial<Task>): void {
  Object.assign(task, { inputRequests: undefined, statusMessage: ending.error?.message }, ending);
}

function failure(message: string): Partial<Task> {
  return { status: "failed", error: { code: ErrorCode.InternalError, message } };
}

/** The extension forbids using a key twice, even for a question that has to be asked again. */
function unusedName(key: string, used: Set<string>): string {
  let name = key;
  for (let count = 2; used.has(name); count++) name = `${key}#${count}`;
  used.add(name);
  return name;
}

/** A young task is polled eagerly, an old one at leisure. */
function withPollInterval(task: Task): Task {
  const age = Date.now() - Date.parse(task.createdAt);
  return { ...task, pollIntervalMs: Math.round(Math.min(Math.max(age / 4, 50), 2000)) };
}

/** A server's tasks. Each belongs to the principal that started it. */
export class Tasks {
  constructor(
    private readonly store: Store,
    private readonly limits: Limits,
  ) {}

  /** Resolves once the task is stored; `work` goes on by itself, and must not reject. */
  async start(
    owner: string | undefined,
    work: (runner: Runner) => Promise<Outcome>,
  ): Promise<Task> {
    const { store, limits } = this;
    const taskId = crypto.randomUUID();
    if (!(await reach(store.admit("tasks", taskId, limits.taskMs, limits.tasks)))) {
      throw new RpcError(
        McpCode.LimitReached,
        `The server holds as many tasks as ${limitText(limits, "tasks")}. Try again later.`,
      );
    }
    const now = new Date().toISOString();
    const task: Task = {
      taskId,
      status: "working",
      createdAt: now,
      lastUpdatedAt: now,
      ttlMs: limits.taskMs,
    };
    const lease = holdLease(store, keyOf(taskId), limits.leaseMs);
    try {
      await lease.held;
      await reach(store.set(keyOf(taskId), pack({ owner, task, responses: [] }), limits.taskMs));
    } catch (error) {
      lease.release();
      throw error;
    }
    void this.#run(taskId, work, lease.release).finally(lease.release);
    return withPollInterval(task);
  }

  /** Another principal's task looks exactly like one that does not exist. */
  async get(taskId: string, owner: string | undefined): Promise<Task> {
    const record = taskId.length === ID_LENGTH ? await this.#read(taskId) : undefined;
    if (record && record.owner === owner) return withPollInterval(record.task);
    throw invalidParams(`There is no task ${quote(taskId)}. It may have expired.`);
  }

  /** Takes answers to open questions, and ignores others. */
  async answer(taskId: string, responses: ReadonlyMap<string, Response>): Promise<void> {
    await this.#edit(taskId, (record) => {
      const open = Object.entries(record.task.inputRequests ?? {});
      const left = open.filter(([key]) => !responses.has(key));
      if (left.length === open.length) return false;
      record.responses.push(
        ...[...responses].filter(([key]) => open.some(([asked]) => asked === key)),
      );
      record.task.inputRequests = left.length > 0 ? Object.fromEntries(left) : undefined;
      record.task.status = left.length > 0 ? "input_required" : "working";
    });
  }

  async cancel(taskId: string): Promise<void> {
    await this.#edit(taskId, ({ task }) => finish(task, { status: "cancelled" }));
  }

  /** Calls back with the task's state now and after each change, and with nothing once it has gone. */
  watch(taskId: string, listener: (record: TaskRecord | undefined) => void): () => void {
    let last: string | undefined;
    return this.#follow(taskId, (record) => {
      const seen = JSON.stringify(record ?? null);
      if (seen !== last) listener(record && { ...record, task: withPollInterval(record.task) });
      last = seen;
    });
  }

  /** Reads on each announcement, and also now and then: a dead instance announces nothing. */
  #follow(taskId: string, listener: (record: TaskRecord | undefined) => void): () => void {
    let stopped = false;
    let looking = Promise.resolve();
    const look = (): void => {
      looking = looking
        .then(async () => {
          const record = stopped ? undefined : await this.#read(taskId);
          if (!stopped) listener(record);
        })
        .catch(() => {});
    };
    const subscription = this.store.subscribe(keyOf(taskId), look, look).catch(() => () => {});
    void subscription.then(look);
    const timer = background(setInterval(look, this.limits.leaseMs / 4));
    return () => {
      stopped = true;
      clearInterval(timer);
      void subscription.then((unsubscribe) => unsubscribe());
    };
  }

  async #read(taskId: string): Promise<TaskRecord | undefined> {
    const text = await reach(this.store.get(keyOf(taskId)));
    const record = text === undefined ? undefined : unpack<TaskRecord>(text);
    if (
      !record ||
      isFinished(record.task) ||
      !(await leaseRanOut(this.store, keyOf(taskId), this.limits.leaseMs))
    )
      return record;
    const reason =
      "The server instance that ran this task stopped responding. The task may be partly done, and was not run again.";
    return this.#edit(taskId, ({ task }) => finish(task, failure(reason)));
  }

  /** A finished task never changes again. */
  async #edit(
    taskId: string,
    edit: (record: TaskRecord) => boolean | void,
  ): Promise<TaskRecord | undefined> {
    const record = await editRecord<TaskRecord>(this.store, keyOf(taskId), (current) => {
      if (isFinished(current.task) || edit(current) === false) return false;
      current.task.lastUpdatedAt = new Date().toISOString();
    });
    this.store.publish(keyOf(taskId), "").catch(() => {});
    return record;
  }

  /** An edit that the task cannot do without: it outwaits an outage, as long as the task may live. */
  async #insist(taskId: string, edit: (record: TaskRecord) => boolean | void): Promise<void> {
    await insist(this.limits.taskMs, () => this.#edit(taskId, edit));
  }

  /** Why these parts of a task could not be sent, if they could not. Once stored, they would jam it. */
  #unsendable(what: string, ...parts: unknown[]): string | undefined {
    const { limits } = this;
    try {
      if (!exceedsBytes(JSON.stringify(parts), limits.messageBytes - WRAPPING_BYTES)) return;
      return `The ${what} is larger than ${limitText(limits, "messageBytes")}.`;
    } catch {
      return `The ${what} holds a value that JSON cannot express.`;
    }
  }

  async #run(
    taskId: string,
    work: (runner: Runner) => Promise<Outcome>,
    releaseLease: () => void,
  ): Promise<void> {
    const stop = new AbortController();
    const usedKeys = new Set<string>();
    let onRecord: ((record: TaskRecord) => void) | undefined;
    let latest: Progress | undefined;
    let progressTimer: ReturnType<typeof setTimeout> | undefined;
    const unwatch = this.#follow(taskId, (record) => {
      if (record && !isFinished(record.task)) return onRecord?.(record);
      stop.abort(new DOMException("The task was cancelled or has expired.", "AbortError"));
      unwatch();
      releaseLease();
    });

    const showProgress = ({ task }: TaskRecord): void => {
      if (latest)
        Object.assign(task, { statusMessage: latest.message, _meta: { [TASK_PROGRESS]: latest } });
    };
    const progress = (report: Progress): void => {
      const { message } = report;
      latest = { ...report, message: message && String(message).slice(0, PROGRESS_CHARS) };
      progressTimer ??= setTimeout(() => {
        const shown = latest;
        this.#edit(taskId, showProgress)
          .catch(() => {})
          .finally(() => {
            progressTimer = undefined;
            if (latest && latest !== shown) progress(latest);
          });
      }, PROGRESS_MS);
    };

    const ask: Runner["ask"] = async (questions) => {
      const names = new Map([...questions.keys()].map((key) => [unusedName(key, usedKeys), key]));
      const inputRequests = Object.fromEntries(
        [...names].map(([name, key]) => [name, questions.get(key)]),
      );
      const problem = this.#unsendable("question", inputRequests, latest, latest?.message);
      if (problem) throw new RpcError(ErrorCode.InternalError, problem);
      let open = true;
      const isPosed = ({ task, responses }: TaskRecord): boolean =>
        [...Object.entries(task.inputRequests ?? {}), ...responses].some(([one]) => names.has(one));
      const pose = (record: TaskRecord): boolean | void => {
        // A write that timed out may have been made all the same, and even answered.
        if (!open || isPosed(record)) return false;
        record.responses = [];
        Object.assign(record.task, { status: "input_required", inputRequests });
      };
      const answered = new Promise<Map<string, Response>>((resolve) => {
        onRecord = (record) => {
          // A store that comes back from a snapshot may have lost the questions.
          if (open && !isPosed(record)) this.#edit(taskId, pose).catch(() => {});
          const own = record.responses.filter(([name]) => names.has(name));
          if (own.length < names.size) return;
          open = false;
          resolve(new Map(own.map(([name, response]) => [names.get(name) ?? name, response])));
        };
      });
      await this.#insist(taskId, pose);
      return abortable(answered, stop.signal);
    };

    const outcome = await work({
      signal: stop.signal,
      abort: (reason) => stop.abort(reason),
      progress,
      ask,
    });
    unwatch();
    clearTimeout(progressTimer);
    const problem =
      "error" in outcome
        ? this.#unsendable("error", outcome, outcome.error.message, latest)
        : this.#unsendable("result", outcome, latest);
    const ending: Partial<Task> = problem
      ? failure(problem)
      : { status: "error" in outcome ? "failed" : "completed", ...outcome };
    await this.#insist(taskId, (record) => {
      showProgress(record);
      finish(record.task, ending);
    });
  }
}
