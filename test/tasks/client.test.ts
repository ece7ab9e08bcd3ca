import { Client, memoryTransport, RpcError, type ClientOptions } from "mcp-tenon";
import { connect } from "mcp-tenon/node";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { supportDesk } from "../../examples/support-desk.js";
import { nameForm, named, saying, soon, taskServer } from "./support.js";

it.each<ClientOptions>([{}, { tasks: false }, { revisions: ["2025-06-18"] }])(
  "gets the desk's whole export, with progress, as the client %j",
  async (options) => {
    const client = await Client.connect(memoryTransport(supportDesk()), options);
    onTestFinished(() => client.close());
    const onProgress = vi.fn();
    const { content } = await client.callTool("export_tickets", { msPerTicket: 1 }, { onProgress });
    const lines = (content[0] as { text: string }).text.split("\n");
    const { structuredContent } = await client.callTool("search_tickets");
    expect({ tickets: lines.map((line) => JSON.parse(line)) }).toEqual(structuredContent);
    expect(onProgress.mock.lastCall).toMatchObject([{ progress: lines.length }]);
  },
);

it("follows a task past the timeout of a request, asking each question once", async () => {
  const { server, clientOf } = await taskServer();
  server.tool("ask", { task: true }, async (_, { elicit }) => {
    const [first, second] = [await elicit("a", nameForm), await elicit("b", nameForm)];
    await new Promise((resolve) => setTimeout(resolve, 2100));
    return `${first.content?.name} ${second.content?.name}`;
  });
  const elicit = vi.fn().mockReturnValueOnce(named("Ada")).mockReturnValueOnce(named("Bo"));
  const client = await clientOf({ elicit, limits: { requestMs: 2000 } });
  expect(await client.callTool("ask")).toMatchObject(saying("Ada Bo"));
  expect(elicit.mock.calls.map(([, { signal }]) => signal.aborted)).toEqual([false, false]);
});

it("lets another client take up a task, and its question, after the first has gone", async () => {
  const { server, client, clientOf, start, reaches } = await taskServer();
  server.tool("ask", { task: true }, async (_, { elicit }) => {
    return (await elicit("name", nameForm)).content?.name;
  });
  const taskId = await start("ask");
  await reaches(taskId, "input_required");
  await client.close();
  const next = await clientOf({ elicit: () => named("Bo") });
  expect(await next.awaitTask(taskId)).toMatchObject(saying("Bo"));
  expect(await next.awaitTask(taskId)).toMatchObject(saying("Bo"));
});

describe("a question that the user leaves open", () => {
  async function asking(options: ClientOptions = {}) {
    const { server, client, clientOf, start } = await taskServer();
    server.tool("ask", { task: true }, async (_, { elicit }) => {
      return (await elicit("name", nameForm)).content?.name;
    });
    const signals: AbortSignal[] = [];
    const slow = await clientOf({
      ...options,
      elicit: (_, { signal }) => new Promise(() => signals.push(signal)),
    });
    const taskId = await start("ask");
    const outcome = slow.awaitTask(taskId).catch((error: unknown) => error);
    const signal = await soon(() => signals[0] ?? expect.unreachable());
    return { client, taskId, outcome, signal };
  }

  it("is withdrawn when the task is cancelled", async () => {
    const { client, taskId, outcome, signal } = await asking();
    await client.cancelTask(taskId);
    expect(await outcome).toMatchObject({ kind: "cancelled" });
    expect(signal.aborted).toBe(true);
  });

  it("is withdrawn when another client has answered it", async () => {
    const { client, taskId, outcome, signal } = await asking();
    await client.awaitTask(taskId);
    expect(await outcome).toMatchObject(saying("Ada"));
    expect(signal.aborted).toBe(true);
  });

  it("does not hold the wait past its limit", async () => {
    const { outcome, signal } = await asking({ limits: { requestTotalMs: 3000 } });
    expect(await outcome).toMatchObject({ kind: "timeout" });
    expect(signal.aborted).toBe(true);
  });
});

it("cancels the task of a call that is aborted, but not one that is only awaited", async () => {
  const { client, start, run } = await taskServer();
  const stop = new AbortController();
  const [{ signal }, onProgress] = [stop, vi.fn()];
  const taskId = await start();
  const waits = [
    client.awaitTask(taskId, { signal }),
    client.callTool("hold", {}, { signal, onProgress }),
  ];
  const { context } = await run(1);
  context.progress(1);
  await soon(() => expect(onProgress).toHaveBeenCalled());
  stop.abort(new Error("Enough."));
  await Promise.all(waits.map((wait) => expect(wait).rejects.toThrow("Enough.")));
  await soon(() => expect(context.signal.aborted).toBe(true));
  expect((await client.getTask(taskId)).status).toBe("working");
});

it("throws a failed task's error, and says when a task was cancelled", async () => {
  const { client, start, run } = await taskServer();
  const [failed, cancelled] = [await start(), await start()];
  (await run()).fail(new RpcError(-5, "Broken."));
  await client.cancelTask(cancelled);
  await expect(client.awaitTask(failed)).rejects.toMatchObject({ code: -5, message: "Broken." });
  await expect(client.awaitTask(cancelled)).rejects.toMatchObject({ kind: "cancelled" });
});

it("gives a task up at the limit of its whole wait", async () => {
  const { clientOf, start } = await taskServer();
  const client = await clientOf({ limits: { requestTotalMs: 1000 } });
  await expect(client.awaitTask(await start())).rejects.toThrow(/limits\.requestTotalMs/);
});

it("polls on through a gateway's errors, naming the task in a header", async () => {
  const { url, start, run } = await taskServer();
  const taskId = await start();
  (await run()).finish("done");
  const mishaps = [
    async () => new Response("<html>", { status: 502 }),
    () => Promise.reject(new TypeError("fetch failed")),
  ];
  const gateway: typeof fetch = (to, init) => {
    const isPoll = new Headers(init?.headers).get("mcp-name") === taskId;
    return (isPoll && mishaps.shift()?.()) || fetch(to, init);
  };
  const client = await connect({ url, fetch: gateway, headers: { authorization: "alice" } });
  onTestFinished(() => client.close());
  expect(await client.awaitTask(taskId)).toMatchObject(saying("done"));
  expect(mishaps).toEqual([]);
});

it.each([
  [{ status: "pondering" }, /known "status"/],
  [{ status: "completed" }, /without a tool's result/],
  [{ status: "failed", statusMessage: "Disk full." }, /Disk full/],
  [
    { status: "input_required", inputRequests: { q: { method: "roots/list" } } },
    /"roots" callback/,
  ],
])("names what is wrong with the task %j", async (task, problem) => {
  const { server, client } = await taskServer();
  server.use(({ method }, next) => (method === "tasks/get" ? { taskId: "t", ...task } : next()));
  await expect(client.awaitTask("t")).rejects.toThrow(problem);
});
