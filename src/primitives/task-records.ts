// Tasks live in the store, so any instance can answer for one. The instance that runs a task holds a
// lease on it and follows its record, which is how answers and cancellations reach it.
import { ErrorCode } from "../jsonrpc/errors.js";
import type { Limits } from "../protocol/limits.js";
import { isFinished, type Task } from "../protocol/questions.js";
import type { Store } from "../store/store.js";
import { background } from "./async.js";
import { editRecord, insist, leaseRanOut, reach, unpack } from "./records.js";
import type { Response } from "./round.js";
import { keyOf } from "./task-room.js";

/** A task as the store holds it. */
export interface TaskRecord {
  owner: string | undefined;
  task: Task;
  /** Answers to the current round of questions. */
  responses: [string, Response][];
}

/** Changes a record. It may run again, and false changes nothing. */
export type Edit = (record: TaskRecord) => boolean | void;

/** Ends a task. */
export function finish(record: TaskRecord, ending: Partial<Task>): void {
  const cleared = { inputRequests: undefined, statusMessage: ending.error?.message };
  Object.assign(record.task, cleared, ending);
  record.responses = [];
}

/** The ending of a task that failed for a reason of the server's own. */
export function failure(message: string): Partial<Task> {
  return { status: "failed", error: { code: ErrorCode.InternalError, message } };
}

/** Reads, edits and follows the records of tasks. */
export class TaskRecords {
  constructor(
    private readonly store: Store,
    private readonly limits: Limits,
  ) {}

  async read(taskId: string): Promise<TaskRecord | undefined> {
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
    return this.edit(taskId, (current) => finish(current, failure(reason)));
  }

  /** A finished task never changes again. */
  async edit(taskId: string, edit: Edit): Promise<TaskRecord | undefined> {
    const record = await editRecord<TaskRecord>(this.store, keyOf(taskId), (current) => {
      if (isFinished(current.task) || edit(current) === false) return false;
      current.task.lastUpdatedAt = new Date().toISOString();
    });
    this.store.publish(keyOf(taskId), "").catch(() => {});
    return record;
  }

  /** An edit that the task cannot do without: it outwaits an outage, as long as the task may live. */
  async insist(taskId: string, edit: Edit): Promise<void> {
    await insist(this.limits.taskMs, () => this.edit(taskId, edit));
  }

  /** Reads on each announcement, and also now and then: a dead instance announces nothing. */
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
    const subscription = this.store.subscribe(keyOf(taskId), look, look).catch(() => () => {});
    void subscription.then(look);
    const timer = background(setInterval(look, this.limits.leaseMs / 4));
    return () => {
      stopped = true;
      clearInterval(timer);
      void subscription.then((unsubscribe) => unsubscribe());
    };
  }
}
