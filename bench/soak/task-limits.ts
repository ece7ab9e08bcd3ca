// Tries the limits on tasks just under their values and well past them.
import assert from "node:assert/strict";
import { call, expectText, request, type Answer } from "../drivers/messages.js";
import { formatCount } from "../format.js";
import { askWithLongTimeout, until, type Scenario } from "./harness.js";
import { expectBoundedMemory, PARTS } from "./memory.js";
import { expectRefusedAfter, idsOf, RawStdioClient } from "./raw-clients.js";

/** A task, as far as these scenarios read it. */
type Task = Answer & { taskId: string; status: string };

const withTasks = (message: string): string =>
  message.replace(
    'clientCapabilities":{}',
    'clientCapabilities":{"extensions":{"io.modelcontextprotocol/tasks":{}}}',
  );

/** Starts tasks of the tool `result`, and has them finish. */
class TaskClient extends RawStdioClient {
  #lastId = 0;

  start(count: number, bytes: number): Promise<Answer[]> {
    return this.askAll(this.#newIds(count), (id) =>
      withTasks(call("stateless", id, "result", `{"bytes":${bytes}}`)),
    );
  }

  finishAll(): Promise<void> {
    return askWithLongTimeout(this.child, "finishTasks", {});
  }

  /** Waits for a task's end, which also collects its result. */
  async collect({ result }: Answer): Promise<Task> {
    let task = result as Task;
    await until("the task ends", async () => {
      const [id = 0] = this.#newIds(1);
      const get = request("stateless", id, "tasks/get", `"taskId":"${task.taskId}"`);
      const answer = await this.ask(id, withTasks(get));
      assert.equal(answer.error, undefined);
      this.answers.delete(id);
      task = answer.result as Task;
      return task.status !== "working";
    });
    return task;
  }

  #newIds(count: number): number[] {
    return idsOf(count, (this.#lastId += count) - count);
  }
}

const tasks: Scenario = {
  name: "limit-tasks",
  tries: ["tasks"],
  async run(harness) {
    const limit = harness.limits.tasks;
    const peer = new TaskClient(harness.server("stdio")).listen();
    const started = await peer.start(10 * limit, 1);
    expectRefusedAfter(limit, started, /limits\.tasks/);
    await peer.finishAll();
    // A task keeps its place until its result is collected.
    expectRefusedAfter(0, await peer.start(1, 1), /limits\.tasks/);
    for (const answer of started.slice(0, limit)) expectText(await peer.collect(answer), "x");
    expectRefusedAfter(limit, await peer.start(limit + 1, 1), /limits\.tasks/);
    return `of ${formatCount(10 * limit)} tasks ${formatCount(limit)} run and the rest are refused; collecting frees their places`;
  },
};

const taskBytes: Scenario = {
  name: "limit-task-bytes",
  tries: ["taskBytes"],
  async run(harness) {
    const limit = harness.limits.taskBytes;
    const bytes = limit / PARTS;
    const result = "x".repeat(bytes);
    // A result that waits for room belongs to a task that is still running, so both limits apply.
    const runningBytes = limit / 2;
    const peer = new TaskClient(
      harness.server("stdio", { runningBytes, tasks: 4 * PARTS }),
    ).listen();
    await peer.expectAlive();
    const peak = await expectBoundedMemory(peer.child, limit + runningBytes, async () => {
      const few = await peer.start(PARTS - 1, bytes);
      await peer.finishAll();
      for (const answer of few) expectText(await peer.collect(answer), result);
      const many = await peer.start(4 * PARTS, bytes);
      for (const { error } of many) assert.equal(error, undefined);
      await peer.finishAll();
      // The newest are asked for first, so that none of them gets the room of one that is collected.
      let kept = 0;
      for (const answer of many.reverse()) {
        const task = await peer.collect(answer);
        if (task.error) assert.match(task.error.message, /limits\.taskBytes/);
        else {
          expectText(task, result);
          kept++;
        }
      }
      assert(kept > 0.9 * PARTS && kept < PARTS, `${kept} results were kept.`);
    });
    return `${PARTS - 1} large results are kept; of ${4 * PARTS}, those without room fail; ${peak}`;
  },
};

export const TASK_LIMITS = [tasks, taskBytes];
