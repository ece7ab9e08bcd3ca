// What a client can do with a task: start it, look at it, answer it and cancel it.
import { encodeRecord, holdLease, storeCall } from "../../cluster/records.js";
import type { Store } from "../../cluster/store.js";
import { invalidParams } from "../../jsonrpc/errors.js";
import type { InputResponse } from "../../protocol/input-requests.js";
import type { Limits } from "../../protocol/limits.js";
import { stringifyJson } from "../../util/json/stringify.js";
import { quote } from "../../util/text.js";
import { isFinished, type Task } from "./protocol.js";
import { taskKeyOf, TaskQuota } from "./quota.js";
import { finishTask, TaskRecords } from "./records.js";
import { runningTtlMs, TaskRun, type TaskServices } from "./run.js";

const ID_LENGTH = 36;

/** A young task is polled often, and an old one less often. */
function withPollInterval(task: Task): Task {
  const age = Date.now() - Date.parse(task.createdAt);
  return { ...task, pollIntervalMs: Math.round(Math.min(Math.max(age / 4, 50), 2000)) };
}

/** A server's tasks. Each belongs to the principal that started it. */
export class Tasks {
  readonly #services: TaskServices;

  constructor(
    private readonly store: Store,
    limits: Limits,
    report: (error: unknown) => void,
  ) {
    const records = new TaskRecords(store, limits);
    this.#services = { records, quota: new TaskQuota(store, limits, report), limits, report };
  }

  /** Resolves once the task is stored. Its caller does the work, and completes the run. */
  async start(owner: string | undefined): Promise<{ task: Task; run: TaskRun }> {
    const { store } = this;
    const { quota, limits } = this.#services;
    const taskId = crypto.randomUUID();
    const ttlMs = runningTtlMs(limits);
    await quota.admit(taskId, owner, ttlMs);
    const now = new Date().toISOString();
    const task: Task = {
      taskId,
      status: "working",
      createdAt: now,
      lastUpdatedAt: now,
      ttlMs: limits.taskMs,
    };
    const lease = holdLease(store, taskKeyOf(taskId), limits.leaseMs);
    try {
      await lease.held;
      await storeCall(
        store.set(taskKeyOf(taskId), encodeRecord({ owner, task, responses: [] }), ttlMs),
      );
    } catch (error) {
      lease.release();
      quota.collect(taskId);
      quota.forget(taskId);
      throw error;
    }
    return {
      task: withPollInterval(task),
      run: new TaskRun(this.#services, taskId, lease.release),
    };
  }

  /** Finds a task. Another principal's task looks exactly like one that does not exist. */
  async get(taskId: string, owner: string | undefined): Promise<Task> {
    const { records } = this.#services;
    const record = taskId.length === ID_LENGTH ? await records.read(taskId) : undefined;
    if (record && record.owner === owner) return withPollInterval(record.task);
    throw invalidParams(`There is no task ${quote(taskId)}. It may have expired.`);
  }

  /**
   * Notes that a task is being given to its caller. If it has ended, it needs its place no longer.
   */
  collect(task: Task): Task {
    if (isFinished(task)) this.#services.quota.collect(task.taskId);
    return task;
  }

  /** Takes answers to open questions, and ignores others. */
  async answer(taskId: string, responses: ReadonlyMap<string, InputResponse>): Promise<void> {
    await this.#services.records.edit(taskId, (record) => {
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
    const { records } = this.#services;
    const record = await records.edit(taskId, (current) =>
      finishTask(current, { status: "cancelled" }),
    );
    if (record?.task.status === "cancelled") this.collect(record.task);
  }

  /**
   * Calls back with the task's state now and after each change, and with nothing once it has gone.
   */
  watch(taskId: string, listener: (task: Task | undefined) => void): () => void {
    let last: string | undefined;
    return this.#services.records.follow(taskId, (record) => {
      const seen = stringifyJson(record?.task);
      if (seen !== last) listener(record && withPollInterval(record.task));
      last = seen;
    });
  }
}
