// A task on the instance that runs it. It lives for as long as it shows progress or gets answers.
// Whatever ends it early says why, in its record for the caller and in the log for the operator.
// Spec: https://github.com/modelcontextprotocol/ext-tasks/blob/main/specification/draft/tasks.md
import { retryStoreCall } from "../../cluster/records.js";
import { ErrorCode, RpcError, type ErrorObject } from "../../jsonrpc/errors.js";
import type { InputResponse } from "../../protocol/input-requests.js";
import { limitText, type Limits } from "../../protocol/limits.js";
import type { Progress } from "../../protocol/types.js";
import { abortable, sleep, unref } from "../../util/async.js";
import { textBytes, valueBytes } from "../../util/budget.js";
import { stringifyJson } from "../../util/json/stringify.js";
import { exceedsBytes, type JsonObject } from "../../util/json/values.js";
import type { Claim } from "../../util/running-work.js";
import { messageOf } from "../../util/text.js";
import { isFinished, TASK_PROGRESS, type Task } from "./protocol.js";
import type { TaskQuota } from "./quota.js";
import { finishTask, taskFailure, type TaskRecord, type TaskRecords } from "./records.js";

/** How the work of a task came out. */
export type TaskOutcome = { result: JsonObject } | { error: ErrorObject };

/** What the tasks of one server share. */
export interface TaskServices {
  records: TaskRecords;
  quota: TaskQuota;
  limits: Limits;
  report(error: unknown): void;
}

const PROGRESS_MS = 100;
/** How long a result waits for earlier ones to be collected. A client polls twice in this time. */
const WAIT_FOR_ROOM_MS = 5000;
const PROGRESS_CHARS = 1000;
/** What a task's own fields and the message around them add to its result. */
const WRAPPING_BYTES = 512;

/**
 * A running task's record outlives the next look at its deadline, so the task never just vanishes.
 */
export const runningTtlMs = ({ taskMs }: Limits): number => 2 * taskMs;

/** The extension forbids using a key twice, even for a question that has to be asked again. */
function unusedName(key: string, used: Set<string>): string {
  let name = key;
  for (let count = 2; used.has(name); count++) name = `${key}#${count}`;
  used.add(name);
  return name;
}

/** One running task. */
export class TaskRun {
  readonly #stop = new AbortController();
  readonly #usedKeys = new Set<string>();
  readonly #unfollow: () => void;
  #onRecord: ((record: TaskRecord) => void) | undefined;
  #latest: Progress | undefined;
  #progressTimer: ReturnType<typeof setTimeout> | undefined;
  #deadline: ReturnType<typeof setTimeout>;
  #activeAt = performance.now();
  #ending: Promise<void> | undefined;

  constructor(
    private readonly services: TaskServices,
    readonly taskId: string,
    private readonly releaseLease: () => void,
  ) {
    this.#unfollow = services.records.follow(taskId, (record) => this.#onRecordRead(record));
    this.#deadline = unref(setTimeout(this.#onDeadline, services.limits.taskMs));
  }

  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  abort(reason: unknown): void {
    this.#stop.abort(reason);
  }

  progress(report: Progress): void {
    if (this.#ending) return;
    const { message } = report;
    this.#activeAt = performance.now();
    this.#latest = { ...report, message: message && String(message).slice(0, PROGRESS_CHARS) };
    this.#progressTimer ??= setTimeout(() => {
      const shown = this.#latest;
      void this.services.records
        .edit(this.taskId, this.#showProgress)
        .catch(() => {})
        .finally(() => {
          this.#progressTimer = undefined;
          if (this.#latest && this.#latest !== shown) this.progress(this.#latest);
        });
    }, PROGRESS_MS);
  }

  async ask(requests: ReadonlyMap<string, object>): Promise<Map<string, InputResponse>> {
    const { records } = this.services;
    const names = new Map(
      [...requests.keys()].map((key) => [unusedName(key, this.#usedKeys), key]),
    );
    const inputRequests = Object.fromEntries(
      [...names].map(([name, key]) => [name, requests.get(key)]),
    );
    const problem = this.#makeRoomFor("question", [inputRequests, this.#latest?.message]);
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
    const answered = new Promise<Map<string, InputResponse>>((resolve) => {
      this.#onRecord = (record) => {
        // A store that comes back from a snapshot may have lost the questions.
        if (open && !isPosed(record)) records.edit(this.taskId, pose).catch(() => {});
        const own = record.responses.filter(([name]) => names.has(name));
        if (!open || own.length < names.size) return;
        open = false;
        this.#activeAt = performance.now();
        resolve(new Map(own.map(([name, response]) => [names.get(name) ?? name, response])));
      };
    });
    this.#activeAt = performance.now();
    await records.editDurably(this.taskId, pose);
    return abortable(answered, this.signal);
  }

  /** Stores how the work came out, unless the task has ended already. */
  async complete(outcome: TaskOutcome, claim: Claim): Promise<void> {
    if ("result" in outcome) await this.#waitForRoom(outcome, claim);
    if (this.#ending) return this.#ending;
    const problem =
      "error" in outcome
        ? this.#makeRoomFor("error", [outcome, outcome.error.message])
        : this.#makeRoomFor("result", [outcome]);
    if (!problem)
      return this.#end({ status: "error" in outcome ? "failed" : "completed", ...outcome });
    this.services.report(new Error(`The task ${this.taskId} ran, but was not kept. ${problem}`));
    return this.#end(taskFailure(`${problem} The task ran, and may have taken effect.`));
  }

  /** Ends a task that its caller was never told of. */
  cancel(): void {
    this.services.quota.collect(this.taskId);
    if (!this.#ending) void this.#end({ status: "cancelled" });
    this.abort(new DOMException("The request was cancelled.", "AbortError"));
  }

  /** Aborts the work, and says why. The reason completes the words "The task was stopped, as". */
  fail(reason: string): Promise<void> {
    if (this.#ending) return this.#ending;
    const said = `was stopped, as ${reason}. It may be partly done.`;
    this.services.report(new Error(`The task ${this.taskId} ${said}`));
    const ending = this.#end(taskFailure(`The task ${said}`));
    this.abort(new DOMException(`The task ${said}`, "AbortError"));
    return ending;
  }

  /**
   * Results that come in a burst wait a little for the earlier ones to be collected. Meanwhile they
   * count as running work, so one for which `limits.runningBytes` has no room does not wait.
   */
  async #waitForRoom(outcome: TaskOutcome, claim: Claim): Promise<void> {
    const { quota, limits } = this.services;
    const bytes = textBytes(stringifyJson(outcome)) + WRAPPING_BYTES;
    const isOver = (): boolean => Boolean(this.#ending) || quota.resize(this.taskId, bytes);
    if (bytes >= limits.taskBytes || isOver() || !claim.grow(valueBytes(outcome))) return;
    for (let waited = 0; waited < WAIT_FOR_ROOM_MS && !isOver(); waited += PROGRESS_MS)
      await sleep(PROGRESS_MS);
  }

  #onRecordRead(record: TaskRecord | undefined): void {
    const { quota, limits } = this.services;
    if (!record) return void this.fail("its record has gone from the store");
    const { task, responses } = record;
    if (isFinished(task)) {
      void this.#end({});
      return this.abort(
        new DOMException("The task was cancelled, or counts as lost.", "AbortError"),
      );
    }
    if (quota.resize(this.taskId, valueBytes([task.inputRequests, responses])))
      this.#onRecord?.(record);
    else void this.fail(`its answers do not fit within ${limitText(limits, "taskBytes")}`);
  }

  readonly #onDeadline = (): void => {
    const { records, quota, limits } = this.services;
    const left = Math.ceil(this.#activeAt + limits.taskMs - performance.now());
    if (left <= 0) {
      // Its caller may be long gone, so it does not keep its place until somebody looks.
      quota.collect(this.taskId);
      return void this.fail(`it had no progress or answer for ${limitText(limits, "taskMs")}`);
    }
    this.#deadline = unref(setTimeout(this.#onDeadline, left));
    void retryStoreCall(left, async () => {
      if (!this.#ending) await quota.renew(this.taskId, runningTtlMs(limits));
      await records.edit(this.taskId, ({ task }) => {
        task.ttlMs = Date.now() - Date.parse(task.createdAt) + limits.taskMs;
      });
    });
  };

  readonly #showProgress = ({ task }: TaskRecord): void => {
    const latest = this.#latest;
    if (latest)
      Object.assign(task, { statusMessage: latest.message, _meta: { [TASK_PROGRESS]: latest } });
  };

  /** Makes room for these parts, or says why they cannot be kept and sent. */
  #makeRoomFor(what: string, parts: unknown[]): string | undefined {
    const { quota, limits } = this.services;
    let text: string;
    try {
      text = stringifyJson([parts, this.#latest]);
    } catch (error) {
      return `The ${what} holds a value that JSON cannot express: ${messageOf(error)}.`;
    }
    if (exceedsBytes(text, limits.messageBytes - WRAPPING_BYTES))
      return `The ${what} is larger than ${limitText(limits, "messageBytes")}.`;
    if (quota.resize(this.taskId, textBytes(text))) return undefined;
    return `The ${what} does not fit within ${limitText(limits, "taskBytes")}.`;
  }

  #end(ending: Partial<Task>): Promise<void> {
    const { records, quota, limits } = this.services;
    const { taskId } = this;
    this.#unfollow();
    clearTimeout(this.#progressTimer);
    clearTimeout(this.#deadline);
    if (!ending.result && !ending.error?.data) quota.resize(taskId, valueBytes(ending));
    const store = async (): Promise<void> => {
      await quota.renew(taskId, limits.taskMs);
      quota.end(taskId);
      await records.edit(taskId, (record) => {
        this.#showProgress(record);
        finishTask(record, ending);
      });
    };
    return (this.#ending ??= retryStoreCall(limits.taskMs, store).then((stored) => {
      if (!stored) quota.forget(taskId);
      this.releaseLease();
    }));
  }
}
