import { RpcError, ToolError, type ClientOptions, type Task } from "mcp-tenon";
import { describe, expect, it, vi } from "vitest";
import { nameForm, named, saying, soon, taskServer } from "./support.js";

const EXTENSION = "io.modelcontextprotocol/tasks";
const lacksExtension = {
  code: -32021,
  data: { requiredCapabilities: { extensions: { [EXTENSION]: {} } } },
};
const others: ClientOptions[] = [
  { tasks: false },
  { revisions: ["2025-11-25"], capabilities: { extensions: { [EXTENSION]: {} } } },
  { revisions: ["2025-03-26"] },
];

describe("a tool marked as a task", () => {
  it("gives a task that can be read at once, and later holds the result", async () => {
    const { client, run, reaches } = await taskServer();
    expect(client.serverCapabilities.extensions).toEqual({ [EXTENSION]: {} });
    const { task } = await client.startTool("hold");
    expect(task).toMatchObject({ status: "working", ttlMs: 3_600_000 });
    expect(task!.taskId).toMatch(/^[\da-f]{8}-[\da-f]{4}-4[\da-f-]{21}$/);
    expect((await client.getTask(task!.taskId)).createdAt).toBe(task!.createdAt);
    (await run()).finish("done");
    expect((await reaches(task!.taskId, "completed")).result).toMatchObject(saying("done"));
  });

  it.each(others)("is an ordinary call with progress for the client %j", async (options) => {
    const { clientOf, run } = await taskServer();
    const [client, onProgress] = [await clientOf(options), vi.fn()];
    expect(client.serverCapabilities).not.toHaveProperty("tasks");
    const call = client.startTool("hold", {}, { onProgress });
    const { context, finish } = await run();
    context.progress(1, 2);
    finish("done");
    expect(await call).toMatchObject({ result: saying("done") });
    expect(onProgress).toHaveBeenCalledWith(expect.objectContaining({ progress: 1, total: 2 }));
  });

  it("refuses other clients if the task is required", async () => {
    const { server, clientOf } = await taskServer();
    const handler = vi.fn();
    server.tool("long", { task: { required: true } }, handler);
    const [modern, old] = [await clientOf(others[0]), await clientOf(others[1])];
    await expect(modern.callTool("long")).rejects.toMatchObject(lacksExtension);
    expect(await old.callTool("long")).toMatchObject({ isError: true });
    expect(handler).not.toHaveBeenCalled();
  });

  it("makes no task for bad arguments or a refused confirmation", async () => {
    const { server, clientOf } = await taskServer();
    const inputSchema = { type: "object", required: ["id"] } as const;
    server.tool("wipe", { task: true, inputSchema, confirm: () => "Sure?" }, () => "wiped");
    const client = await clientOf({ elicit: () => ({ action: "decline" }) });
    for (const args of [{}, { id: 1 }])
      expect(await client.startTool("wipe", args)).toMatchObject({ result: { isError: true } });
  });

  it("shows the latest progress", async () => {
    const { client, start, run } = await taskServer();
    const taskId = await start();
    const { context } = await run();
    for (let done = 1; done <= 1000; done++) context.progress(done, 1000, `Row ${done}`);
    await soon(async () => expect((await client.getTask(taskId)).statusMessage).toBe("Row 1000"));
  });
});

describe("how a task ends", () => {
  it("is completed by a tool's error, and keeps an exception's message to itself", async () => {
    const { start, run, reaches, errors } = await taskServer();
    const [told, hidden] = [await start(), await start()];
    (await run(0)).fail(new ToolError("No such order."));
    (await run(1)).fail(new Error("password=hunter2"));
    const expected = { isError: true, ...saying("No such order.") };
    expect((await reaches(told, "completed")).result).toMatchObject(expected);
    expect(JSON.stringify(await reaches(hidden, "completed"))).not.toContain("hunter2");
    expect(errors).toEqual([new Error("password=hunter2")]);
  });

  it("fails with a JSON-RPC error", async () => {
    const { start, run, reaches } = await taskServer();
    const taskId = await start();
    (await run()).fail(new RpcError(-5, "Broken.", { part: 1 }));
    expect(await reaches(taskId, "failed")).toMatchObject({
      statusMessage: "Broken.",
      error: { code: -5, message: "Broken.", data: { part: 1 } },
    });
  });

  it("fails when its error cannot be written as JSON", async () => {
    const { start, run, reaches } = await taskServer();
    const taskId = await start();
    (await run()).fail(new RpcError(-5, "Broken.", { rows: new Set([1]) }));
    expect((await reaches(taskId, "failed")).error?.message).toMatch(/JSON cannot express/);
  });

  it.each([1n, "x".repeat(5000)])("is not held up by an odd progress message (%#)", async (odd) => {
    const { start, run, reaches } = await taskServer({ limits: { messageBytes: 4000 } });
    const taskId = await start();
    const { context, finish } = await run();
    context.progress(1, 2, odd as string);
    finish("done");
    expect((await reaches(taskId, "completed")).result).toMatchObject(saying("done"));
  });

  it("fails when a question or an error is too large to send", async () => {
    const { server, start, run, reaches } = await taskServer({ limits: { messageBytes: 4000 } });
    const message = "x".repeat(5000);
    server.tool("ask", { task: true }, (_, { elicit }) => elicit("q", { ...nameForm, message }));
    const taskIds = [await start("ask"), await start()];
    (await run()).fail(new RpcError(-5, message.slice(2500)));
    for (const taskId of taskIds)
      expect((await reaches(taskId, "failed")).error?.message).toMatch(/limits\.messageBytes/);
  });

  it("fails when its result is too large to send", async () => {
    const { start, run, reaches } = await taskServer({ limits: { messageBytes: 4000 } });
    const [far, near] = [await start(), await start()];
    (await run(0)).finish("x".repeat(5000));
    (await run(1)).finish("x".repeat(3850));
    for (const taskId of [far, near])
      expect((await reaches(taskId, "failed")).error?.message).toMatch(/limits\.messageBytes/);
  });

  it("keeps to the tool's timeout", async () => {
    const { server, client } = await taskServer();
    server.tool("stuck", { task: true, timeoutMs: 20 }, () => new Promise(() => {}));
    expect(JSON.stringify(await client.callTool("stuck"))).toMatch(/limit of 20 ms/);
  });

  it("stops when cancelled, and a late result changes nothing", async () => {
    const { client, start, run, errors } = await taskServer();
    const taskId = await start();
    const { context, finish } = await run();
    await client.cancelTask(taskId);
    await soon(() => expect(context.signal.aborted).toBe(true));
    finish("late");
    const task = await client.getTask(taskId);
    expect([task.status, task.result, errors]).toEqual(["cancelled", undefined, []]);
  });

  it("stays completed when cancelled afterwards", async () => {
    const { client, start, run, reaches } = await taskServer();
    const taskId = await start();
    (await run()).finish("done");
    await reaches(taskId, "completed");
    await client.cancelTask(taskId);
    expect((await client.getTask(taskId)).status).toBe("completed");
  });
});

describe("questions in a task", () => {
  const open = (task: Task) => Object.keys(task.inputRequests ?? {});

  it("are answered in parts, and only the first answer to an open one counts", async () => {
    const { server, client, start, reaches } = await taskServer();
    const step = vi.fn(() => "Hello");
    server.tool("two", { task: true }, async (_, { once, elicit }) => {
      const greeting = await once("greeting", step);
      const both = await Promise.all([elicit("a", nameForm), elicit("b", nameForm)]);
      return `${greeting} ${both.map(({ content }) => content?.name)}`;
    });
    const taskId = await start("two");
    const update = (inputResponses: unknown) =>
      client.request("tasks/update", { taskId, inputResponses });
    expect(open(await reaches(taskId, "input_required"))).toEqual(["a", "b"]);
    await expect(update([])).rejects.toMatchObject({ code: -32602 });
    await update({ a: named("Ada"), unknown: named("Nobody") });
    expect(open(await reaches(taskId, "input_required"))).toEqual(["b"]);
    await update({ a: named("Again"), b: named("Bo") });
    expect((await reaches(taskId, "completed")).result).toMatchObject(saying("Hello Ada,Bo"));
    expect(step).toHaveBeenCalledOnce();
  });

  it("never share a key, even when one is asked again in other words", async () => {
    const { server, client, start, reaches } = await taskServer();
    let runs = 0;
    server.tool("fickle", { task: true }, async (_, { elicit }) => {
      const message = `Wording ${Math.min(++runs, 2)}`;
      await elicit("q", { ...nameForm, message });
      return (await elicit("q#2", nameForm)).content?.name;
    });
    const taskId = await start("fickle");
    const keys: string[] = [];
    for (const name of ["one", "two", "three"]) {
      const [key] = open(await reaches(taskId, "input_required"));
      keys.push(key!);
      await client.request("tasks/update", { taskId, inputResponses: { [key!]: named(name) } });
    }
    expect(new Set(keys).size).toBe(3);
    expect((await reaches(taskId, "completed")).result).toMatchObject(saying("three"));
  });

  it("come before the task if `prepare` asks them, and are not asked twice", async () => {
    const { server, clientOf } = await taskServer();
    server.tool(
      "greet",
      { task: { prepare: (_, { elicit }) => elicit("name", nameForm) } },
      async (_, { elicit }) => (await elicit("name", nameForm)).content?.name,
    );
    const elicit = vi.fn(() => named("Ada"));
    const client = await clientOf({ elicit });
    const { task } = await client.startTool("greet");
    expect(elicit).toHaveBeenCalledOnce();
    expect(await client.awaitTask(task!.taskId)).toMatchObject(saying("Ada"));
    expect(elicit).toHaveBeenCalledOnce();
  });

  it("fail the task if an answer does not fit, and go when it is cancelled", async () => {
    const { server, client, start, reaches } = await taskServer();
    server.tool("ask", { task: true }, (_, { elicit }) => elicit("name", nameForm));
    const [taskId, cancelled] = [await start("ask"), await start("ask")];
    for (const id of [taskId, cancelled]) await reaches(id, "input_required");
    await client.request("tasks/update", { taskId, inputResponses: { name: named(7) } });
    expect((await reaches(taskId, "failed")).error?.message).toMatch(/Invalid answer to "name"/);
    await client.cancelTask(cancelled);
    expect(open(await reaches(cancelled, "cancelled"))).toEqual([]);
  });
});

describe("who may use a task, and for how long", () => {
  const METHODS = ["tasks/get", "tasks/update", "tasks/cancel"];

  it.each(METHODS)("%s treats another's task exactly like an unknown one", async (method) => {
    const { client, clientOf, start } = await taskServer();
    const [own, unknown] = [await start(), crypto.randomUUID()];
    const bob = await clientOf({}, "bob");
    const refusal = (taskId: string) =>
      bob
        .request(method, { taskId, inputResponses: {} })
        .catch(({ code, message }) => `${code} ${message.replace(taskId, "ID")}`);
    expect(await refusal(own)).toMatch(/^-32602 There is no task/);
    expect(await refusal(own)).toBe(await refusal(unknown));
    expect((await client.getTask(own)).status).toBe("working");
  });

  it.each(METHODS)("%s needs the extension", async (method) => {
    const { clientOf, start } = await taskServer();
    const params = { taskId: await start(), inputResponses: {} };
    const client = await clientOf({ tasks: false });
    await expect(client.request(method, params)).rejects.toMatchObject(lacksExtension);
  });

  it("refuses a task past the limit, without running it", async () => {
    // One principal has half of the places.
    const { start, runs } = await taskServer({ limits: { tasks: 6 } });
    const outcomes = await Promise.allSettled(Array.from({ length: 10 }, () => start()));
    const refusals = outcomes.flatMap((one) =>
      one.status === "rejected" ? one.reason.message : [],
    );
    expect(refusals).toEqual(Array(7).fill(expect.stringContaining("limit of 6 (limits.tasks)")));
    expect(runs).toHaveLength(3);
  });

  it("stops a task that has been silent too long, says so, and makes room", async () => {
    const { client, errors, start, run } = await taskServer({ limits: { tasks: 1, taskMs: 500 } });
    const taskId = await start();
    const { context } = await run();
    await soon(() => expect(context.signal.aborted).toBe(true));
    expect(errors).toMatchObject([{ message: expect.stringContaining("limits.taskMs") }]);
    expect(await start()).not.toBe(taskId);
    await soon(() => expect(client.getTask(taskId)).rejects.toThrow(/may have expired/));
  });
});

describe("listening to tasks", () => {
  it("brings each state of the caller's own tasks, and nothing else", async () => {
    const { clientOf, start, run } = await taskServer();
    const own = await start();
    const foreign = (await (await clientOf({}, "bob")).startTool("hold")).task!.taskId;
    const received: Record<string, unknown>[] = [];
    const client = await clientOf({
      onNotification: (method, params) => received.push({ method, ...params }),
    });
    const notifications = { taskIds: [own, foreign, "unknown"] };
    client.request("subscriptions/listen", { notifications }).catch(() => {});
    await soon(() => expect(received).toHaveLength(2));
    (await run(1)).finish("private");
    (await run(0)).finish("done");
    const about = {
      method: "notifications/tasks",
      taskId: own,
      pollIntervalMs: expect.any(Number),
    };
    await soon(() =>
      expect(received).toMatchObject([
        { method: "notifications/subscriptions/acknowledged", notifications: { taskIds: [own] } },
        { ...about, status: "working" },
        { ...about, status: "completed", result: saying("done") },
      ]),
    );
  });

  it("needs the extension", async () => {
    const { clientOf, start } = await taskServer();
    const notifications = { taskIds: [await start()] };
    const client = await clientOf({ tasks: false });
    const listening = client.request("subscriptions/listen", { notifications });
    await expect(listening).rejects.toMatchObject(lacksExtension);
  });
});
