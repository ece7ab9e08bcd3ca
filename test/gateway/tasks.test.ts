// An upstream's task is a task for a caller that takes them, and an ordinary call for any other.
import { mask } from "mcp-tenon";
import { describe, expect, test, vi } from "vitest";
import {
  accepting,
  callerOf,
  clientOf,
  deferred,
  failureOf,
  form,
  HANDSHAKE,
  mailbox,
  mounting,
  never,
  saying,
  scripted,
  served,
  soon,
  STATELESS,
  textOf,
  toolNamed,
  transparent,
  wireTo,
} from "./support.js";

const CALLERS = [
  ["takes tasks", STATELESS, {}],
  ["is stateless without the extension", STATELESS, { tasks: false }],
  ["has a session", HANDSHAKE, {}],
];

function working(handler, task = { required: true }) {
  const upstream = served(STATELESS);
  upstream.server.tool("work", { task }, handler);
  return upstream;
}

/** An upstream whose task has ended in a given way by the first poll. */
function ending(end) {
  const time = new Date().toISOString();
  const task = {
    taskId: "t1",
    status: "working",
    createdAt: time,
    lastUpdatedAt: time,
    ttlMs: null,
    pollIntervalMs: 10,
  };
  const script = {
    "tools/call": () => ({ resultType: "task", ...task }),
    "tasks/get": () => ({ ...task, ...end }),
  };
  const capabilities = { tools: {}, extensions: { "io.modelcontextprotocol/tasks": {} } };
  return scripted(STATELESS, script, { capabilities });
}

describe.each([
  ["alone", transparent, "work"],
  ["mounted", (upstream) => mounting({ a: upstream }), "a__work"],
])("with an upstream that stands %s", (_, gatewayOf, name) => {
  describe.each(CALLERS)("a caller that %s", (_, caller, options) => {
    test.each([true, { required: true }])(
      "gets the result of a tool with task: %j, run once",
      async (task) => {
        const handler = vi.fn(() => "done");
        const client = await clientOf(gatewayOf(working(handler, task)), caller, options);
        expect(textOf(await client.callTool(name))).toBe("done");
        expect(handler).toHaveBeenCalledOnce();
      },
    );

    test("answers a task's questions, and sees its progress", async () => {
      const effect = vi.fn(() => 1);
      const seen = deferred();
      const upstream = working(async (_, { elicit, once, progress }) => {
        await once("effect", effect);
        const { content } = await elicit("name", form("Name?"));
        progress(1, 2, "Half.");
        await seen.promise;
        return content.value;
      });
      const elicit = vi.fn(() => accepting("Ada"));
      const client = await clientOf(gatewayOf(upstream), caller, { ...options, elicit });
      const onProgress = (progress) => progress.message === "Half." && seen.resolve(progress);
      expect(textOf(await client.callTool(name, {}, { onProgress }))).toBe("Ada");
      expect(await seen.promise).toMatchObject({ progress: 1, total: 2 });
      expect([effect.mock.calls.length, elicit.mock.calls.length]).toEqual([1, 1]);
    });

    test("cancels the upstream's task", async () => {
      const started = deferred();
      const upstream = working((_, { signal }) => (started.resolve(signal), never()));
      const client = await clientOf(gatewayOf(upstream), caller, options);
      const stop = new AbortController();
      const failing = failureOf(client.callTool(name, {}, { signal: stop.signal }));
      const signal = await started.promise;
      await soon(() => expect(upstream.got("tasks/get")).not.toEqual([]));
      stop.abort();
      await failing;
      await soon(() => expect(signal.aborted).toBe(true));
    });

    test("gets a task's result masked", async () => {
      const gateway = gatewayOf(
        working(() => ({ ...saying('{"ssn":"123-45"}'), structuredContent: { ssn: "123-45" } })),
      );
      gateway.use(mask({ fields: ["ssn"] }));
      const result = await (await clientOf(gateway, caller, options)).callTool(name);
      expect(result.structuredContent).toEqual({ ssn: "[redacted]" });
      expect(JSON.stringify(result)).not.toContain("123-45");
    });

    test("gets a failed task's error as it is", async () => {
      const error = { code: 418, message: "The till is shut.", data: { until: 9 } };
      const client = await clientOf(
        gatewayOf(ending({ status: "failed", error })),
        caller,
        options,
      );
      expect(await failureOf(client.callTool(name))).toMatchObject(error);
    });

    test("is told that the upstream has cancelled its task", async () => {
      const client = await clientOf(gatewayOf(ending({ status: "cancelled" })), caller, options);
      expect((await failureOf(client.callTool(name))).message).toMatch(/cancelled/);
    });

    test("is told of a crash during a task, which is not started again", async () => {
      const upstream = ending({});
      const client = await clientOf(gatewayOf(upstream), caller, options);
      const failing = failureOf(client.callTool(name));
      await soon(() => expect(upstream.got("tasks/get")).not.toEqual([]));
      upstream.runs[0].crash();
      expect((await failing).message).toContain("has gone");
      expect(upstream.got("tools/call")).toHaveLength(1);
    });
  });

  test("a task can be polled by its owner on another connection, and by nobody else", async () => {
    const finished = deferred();
    const gateway = gatewayOf(working(() => finished.promise));
    const ann = await callerOf(gateway, STATELESS, "ann");
    const { taskId } = (await ann.startTool(name)).task;
    await ann.close();
    const bob = await callerOf(gateway, STATELESS, "bob");
    expect((await failureOf(bob.getTask(taskId))).code).toBe(-32602);
    expect((await failureOf(bob.cancelTask(taskId))).code).toBe(-32602);
    finished.resolve("done");
    expect(textOf(await (await callerOf(gateway, STATELESS, "ann")).awaitTask(taskId))).toBe(
      "done",
    );
  });
});

describe("the experimental tasks of 2025-11-25", () => {
  const TASKS = { list: {}, cancel: {}, requests: { tools: { call: {} } } };
  const TOOL = { ...toolNamed("work"), execution: { taskSupport: "required" } };
  const task = { taskId: "t1", status: "working", ttl: 1000 };
  function experimental(script = {}) {
    return scripted(
      HANDSHAKE,
      {
        "tools/list": () => ({ tools: [TOOL] }),
        "tools/call": (params) =>
          params.task ? { task } : Promise.reject({ code: -32601, message: "Use a task." }),
        "tasks/get": () => task,
        "tasks/list": () => ({ tasks: [task] }),
        "tasks/cancel": () => ({ ...task, status: "cancelled" }),
        "tasks/result": () => saying("done"),
        ...script,
      },
      { capabilities: { tools: {}, tasks: TASKS } },
    );
  }

  test("pass as they are between two sessions of that revision", async () => {
    const upstream = experimental();
    const wire = await wireTo(transparent(upstream), HANDSHAKE);
    const resultOf = async (method, params = { taskId: "t1" }) =>
      (await wire.ask(method, params)).result;
    expect(wire.handshake.result.capabilities.tasks).toEqual(TASKS);
    expect(await resultOf("tools/list", {})).toEqual({ tools: [TOOL] });
    expect(await resultOf("tools/call", { name: "work", task: { ttl: 1000 } })).toEqual({ task });
    expect(await resultOf("tasks/get")).toEqual(task);
    expect(await resultOf("tasks/list", {})).toEqual({ tasks: [task] });
    expect(await resultOf("tasks/result")).toEqual(saying("done"));
    expect((await resultOf("tasks/cancel")).status).toBe("cancelled");
    upstream.runs[0].emit({ method: "notifications/tasks/status", params: task });
    expect((await wire.next()).params).toEqual(task);
  });

  describe.each([
    [STATELESS, transparent, "work"],
    ["2025-06-18", transparent, "work"],
    [HANDSHAKE, (upstream) => mounting({ a: upstream }), "a__work"],
  ])("are hidden from a caller of %s that cannot use them", (caller, gatewayOf, name) => {
    test("which gets an ordinary call", async () => {
      const client = await clientOf(gatewayOf(experimental()), caller);
      expect(client.serverCapabilities.tasks).toBeUndefined();
      expect(await client.listTools()).toEqual([toolNamed(name)]);
      expect(textOf(await client.callTool(name))).toBe("done");
    });

    test("whose cancellation cancels the task", async () => {
      const asked = mailbox();
      const upstream = experimental({ "tasks/result": () => (asked.put(true), never()) });
      const wire = await wireTo(gatewayOf(upstream), caller);
      const requestId = wire.start("tools/call", { name });
      await asked.next();
      wire.send({ method: "notifications/cancelled", params: { requestId } });
      await soon(() => expect(upstream.got("tasks/cancel")).toMatchObject([{ taskId: "t1" }]));
    });
  });

  test("have their results masked", async () => {
    const structuredContent = { ssn: "123-45" };
    const gateway = transparent(
      experimental({
        "tasks/result": () => ({ ...saying(JSON.stringify(structuredContent)), structuredContent }),
      }),
    );
    gateway.use(mask({ fields: ["ssn"] }));
    const wire = await wireTo(gateway, HANDSHAKE);
    await wire.ask("tools/call", { name: "work", task: {} });
    const { result } = await wire.ask("tasks/result", { taskId: "t1" });
    expect(result.structuredContent).toEqual({ ssn: "[redacted]" });
    expect(JSON.stringify(result)).not.toContain("123-45");
  });

  test("of a shared upstream are not reported to another caller", async () => {
    const upstream = experimental({
      "acme/other": (_, { notify }) => (notify("notifications/tasks/status", task), {}),
    });
    const other = await wireTo(transparent(upstream, { shared: true }), HANDSHAKE);
    await other.ask("acme/other");
    expect(other.unread).toEqual([]);
  });

  test("of a shared upstream cannot be listed or read by another caller", async () => {
    const gateway = transparent(experimental(), { shared: true });
    await (await clientOf(gateway, HANDSHAKE)).callTool("work");
    const other = await wireTo(gateway, HANDSHAKE);
    expect(other.handshake.result.capabilities.tasks).toBeUndefined();
    for (const method of ["tasks/list", "tasks/get", "tasks/result", "tasks/cancel"])
      expect((await other.ask(method, { taskId: "t1" })).error?.code).toBe(-32601);
  });
});
