// Tasks live in the store, so any instance can answer for one. The instance that runs a task holds
// a lease on it and follows its record, which is how answers and cancellations reach it.
import {
  decodeRecord,
  editRecord,
  leaseRanOut,
  retryStoreCall,
  storeCall,
} from "../../cluster/records.js";
import type { Store } from "../../cluster/store.js";
import { ErrorCode } from "../../jsonrpc/errors.js";
import type { InputResponse } from "../../protocol/input-requests.js";
import type { Limits } from "../../protocol/limits.js";
import { unref } from "../../util/async.js";
import { isFinished, type Task } from "./protocol.js";
import { taskKeyOf } from "./quota.js";

/** A task as the store holds it. */
export interface TaskRecord {
  owner: string | undefined;
  task: Task;
  /** Answers to the current round of questions. */
  responses: [string, InputResponse][];
}

/** Changes a record. It may run again, and gives false if it has changed nothing. */
export type TaskEdit = (record: TaskRecord) => boolean | void;

/** Ends a task. */
export function finishTask(record: TaskRecord, ending: Partial<Task>): void {
  const cleared = { inputRequests: undefined, statusMessage: ending.error?.message };
  Object.assign(record.task, cleared, ending);
  record.responses = [];
}

/** Makes the ending of a task that failed for a reason of the server's own. */
export function taskFailure(message: string): Partial<Task> {
  return { status: "failed", error: { code: ErrorCode.InternalError, message } };
}

/** Reads, edits and follows the records of tasks. */
export class TaskRecords {
  constructor(
    private readonly store: Store,
    private readonly limits: Limits,
  ) {}

  async read(taskId: string): Promise<TaskRecord | undefined> {
    const text = await storeCall(this.store.get(taskKeyOf(taskId)));
    const record = text === undefined ? undefined : decodeRecord<TaskRecord>(text);
    if (
      !record ||
      isFinished(record.task) ||
      !(await leaseRanOut(this.store, taskKeyOf(taskId), this.limits.leaseMs))
    )
      return record;
    const reason =
      "The server instance that ran this task stopped responding. The task may be partly done, and was not run again.";
    return this.edit(taskId, (current) => finishTask(current, taskFailure(reason)));
  }

  /** Edits a task's record, unless the task has finished. A finished task never changes again. */
  async edit(taskId: string, edit: TaskEdit): Promise<TaskRecord | undefined> {
    const record = await editRecord<TaskRecord>(this.store, taskKeyOf(taskId), (current) => {
      if (isFinished(current.task) || edit(current) === false) return false;
      current.task.lastUpdatedAt = new Date().toISOString();
    });
    this.store.publish(taskKeyOf(taskId), "").catch(() => {});
    return record;
  }

  /**
   * Makes an edit that the task needs, and waits out an outage for as long as the task may live.
   */
  async editDurably(taskId: string, edit: TaskEdit): Promise<void> {
    await retryStoreCall(this.limits.taskMs, () => this.edit(taskId, edit));
  }

  /**
   * Reads a record on each announcement, and also now and then, as a dead instance announces
   * nothing.
   */
  follow(taskId: string, listener: (record: TaskRecord | undefined) => void): () => void {
    let stopped = false;
    let looking = Promise.resolve();
    const look = (): void => {
      looking = looking
        .then(async () => {
          const record = stopped ? undefined : await this.read(taskId);
          if (!stopped) listener(record);
        })
        .catch(() => {});
    };
    const subscription = this.store.subscribe(taskKeyOf(taskId), look, look).catch(() => () => {});
    void subscription.then(look);
    const timer = unref(setInterval(look, this.limits.leaseMs / 4));
    return () => {
      stopped = true;
      clearInterval(timer);
      void subscription.then((unsubscribe) => unsubscribe());
    };
  }
}
