// Regression tests for the places where the soak has found more memory held than a limit allows.
import { once } from "node:events";
import { expect, test } from "vitest";
import { clientOf, deferred, newServer } from "../core/support.js";
import { advance, stdioOf, stopClock } from "./clock.js";

const MiB = 2 ** 20;

test("a task's result waits for room only if limits.runningBytes has room for it meanwhile", async () => {
  stopClock();
  const limits = { taskBytes: 2.5 * MiB, runningBytes: 3.5 * MiB };
  const server = newServer({ limits, onError() {} });
  const finished = deferred();
  server.tool("report", { task: true }, () => finished.promise);
  const client = await clientOf(server);
  const ids: string[] = [];
  while (ids.length < 8) ids.push((await client.startTool("report")).task!.taskId);
  finished.resolve("x".repeat(MiB));
  await advance(0);
  const tasks = await Promise.all(ids.map((id) => client.getTask(id)));
  expect(tasks.map(({ status }) => status).join(" ")).toBe(
    "completed completed working working working failed failed failed",
  );
});

test("a server on stdio makes new answers only once its stream has let go of the old ones", async () => {
  const server = newServer({ limits: { unsentBytes: MiB } });
  let served = 0;
  server.tool("blob", {}, () => (served++, "x".repeat(2 * MiB)));
  const { call, read, stdin, stdout } = await stdioOf(server);
  const atDrain = deferred();
  const stalled = once(stdin, "pause");
  for (const id of [1, 2]) call("blob", id);
  await stalled;
  // The stream holds what it has written until the callbacks that follow `drain` have run.
  stdout.once("drain", () => process.nextTick(() => atDrain.resolve(served)));
  read();
  expect(await atDrain.promise).toBe(1);
  await expect.poll(() => served).toBe(2);
});
