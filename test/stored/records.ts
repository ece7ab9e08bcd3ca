// The records that release 7fe0542 left in Redis still serve, beside an old instance or after it.
import { readFileSync } from "node:fs";
import type { Limits, Store } from "mcp-tenon";
import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { answer, ENDPOINT, lastOf, openDesk, readerOf } from "./desk.js";

/** One key of Redis, with its prefix. A sorted set's scores are times of expiry. */
export type Dumped = { key: string; ttlMs: number } & (
  | { type: "string"; value: string }
  | { type: "list"; value: string[] }
  | { type: "zset"; value: { value: string; score: number }[] }
);

const sample = JSON.parse(readFileSync("test/stored/samples/redis.json", "utf8"));
const { writtenAt, sessionId, streams, pipeUrl, tasks } = sample;
const records: Dumped[] = sample.records;
const logOf = (name: string) =>
  records.find(({ key }) => key === `tenon:${name}`)!.value as string[];
const updated = { method: "notifications/resources/updated", params: { uri: "note://1" } };

/** `load` gives a shared store that holds some records. */
export function storedRecords(load: (records: Dumped[]) => Promise<Store>) {
  afterEach(() => void vi.useRealTimers());

  async function upgraded({ leases = true, limits = {} as Partial<Limits> } = {}) {
    vi.useFakeTimers({ toFake: ["Date"], now: writtenAt });
    const loaded = await load(records.filter(({ key }) => leases || !key.includes(":lease:")));
    const restorers: (() => void)[] = [];
    const subscribe: Store["subscribe"] = (channel, listener, onRestored) => {
      if (onRestored) restorers.push(onRestored);
      return loaded.subscribe(channel, listener, onRestored);
    };
    const store = { ...loaded, upSince: 0, subscribe };
    const desk = openDesk({ store, limits });
    onTestFinished(async () => {
      await desk.close();
      expect(desk.errors).toEqual([]);
    });
    /** An old instance writes to a bus's log while this one is cut off. */
    async function miss(channel: string, entries: string[]) {
      for (const entry of entries) await store.append(`bus:${channel}`, entry, 60_000, 1000);
      restorers.forEach((restore) => restore());
    }
    return { ...desk, store, miss, session: desk.inSession(sessionId) };
  }

  describe("a session", () => {
    it("serves its owner at its log level, and nobody else", async () => {
      const { session, inSession } = await upgraded();
      const call = { id: 9, method: "tools/call", params: { name: "report" } };
      const { message } = readerOf(await session.post(call));
      expect(await message()).toMatchObject({ params: { level: "error", data: "grave" } });
      expect(await message()).toMatchObject({ id: 9, result: {} });
      expect((await inSession(sessionId, "bob").post(call)).status).toBe(404);
    });

    it("keeps its client's capabilities", async () => {
      const { session } = await upgraded();
      const asking = await session.post({ id: 9, method: "tools/call", params: { name: "order" } });
      expect(await readerOf(asking).message()).toMatchObject({ method: "elicitation/create" });
    });

    it("keeps its subscription, and takes another", async () => {
      const { session, server } = await upgraded();
      const params = { uri: "note://2" };
      await lastOf(await session.post({ id: 9, method: "resources/subscribe", params }));
      const { message } = readerOf(await session.get());
      for (const id of [1, 2]) server.resourceUpdated(`note://${id}`);
      expect([await message(), await message()]).toMatchObject([updated, { params }]);
    });
  });

  describe("a stream's log", () => {
    it("is replayed to its end", async () => {
      const { session } = await upgraded();
      const { message } = readerOf(await session.get(streams.finished));
      expect([await message(), await message(), await message()]).toMatchObject([
        { params: { progress: 1, total: 2 } },
        { params: { data: "grave" } },
        { id: 3, result: { content: [{ text: "Reported 退款." }] } },
      ]);
    });

    it("ends with an error for its request once its writer's lease has gone", async () => {
      const { session } = await upgraded({ leases: false, limits: { leaseMs: 40 } });
      const { message } = readerOf(await session.get(streams.running));
      expect([await message(), await message()]).toMatchObject([
        { params: { message: "Half way" } },
        { id: 4, error: {} },
      ]);
    });

    it("gives a standalone stream the change that it missed", async () => {
      const { session } = await upgraded();
      expect(await readerOf(await session.get(streams.standalone)).message()).toMatchObject(
        updated,
      );
    });
  });

  describe("a task", () => {
    it.each(Object.keys(tasks))("that is %s reads as it did, for its owner", async (status) => {
      const { ask } = await upgraded();
      const { pollIntervalMs: _, ...task } = tasks[status];
      const { taskId } = task;
      expect(await ask("tasks/get", { taskId })).toMatchObject({ result: { ...task, status } });
      expect(await ask("tasks/get", { taskId }, "bob")).toMatchObject({ error: { code: -32602 } });
    });

    it("takes its last answer, in the form that the old instance waits for", async () => {
      const { ask, store } = await upgraded();
      const { taskId } = tasks.input_required;
      await ask("tasks/update", { taskId, inputResponses: { town: answer("Turin") } });
      expect((await ask("tasks/get", { taskId })).result.status).toBe("working");
      expect(JSON.parse((await store.get(`task:${taskId}`))!)).toMatchObject({
        version: 1,
        responses: [
          ["name", { answer: answer("Ada") }],
          ["town", { answer: answer("Turin") }],
        ],
      });
    });

    it("can be cancelled", async () => {
      const { ask } = await upgraded();
      const { taskId } = tasks.working;
      await ask("tasks/cancel", { taskId });
      expect((await ask("tasks/get", { taskId })).result.status).toBe("cancelled");
    });

    it("has failed once its lease has gone", async () => {
      const { ask } = await upgraded({ leases: false });
      const { taskId } = tasks.working;
      expect((await ask("tasks/get", { taskId })).result.status).toBe("failed");
    });

    it("counts against the limit while it runs, and leaves room under a wider one", async () => {
      const full = await upgraded({ limits: { tasks: 2 } });
      expect((await full.ask("tools/call", { name: "export" })).error.message).toMatch(/limits\./);
      const roomy = await upgraded();
      expect((await roomy.ask("tools/call", { name: "export" })).result.resultType).toBe("task");
    });
  });

  describe("a bus's log", () => {
    it("of changes is caught up on", async () => {
      const { session, miss } = await upgraded();
      const { message } = readerOf(await session.get());
      await miss("changes", logOf("bus:changes"));
      expect(await message()).toMatchObject(updated);
    });

    it("of sessions hands a stream over", async () => {
      const { session, miss } = await upgraded();
      const stream = await session.get();
      await miss("sessions", logOf("bus:sessions"));
      // The body is whole only once the server has hung up.
      expect(await stream.text()).toMatch(/^id: ?s/m);
    });

    it("of HTTP+SSE sessions delivers a message", async () => {
      const { send, miss } = await upgraded();
      const { event, message } = readerOf(await send("GET", {}));
      const idOf = (url: string) => new URL(url, ENDPOINT).searchParams.get("sessionId")!;
      const id = idOf((await event()).data);
      const readdressed = logOf("bus:pipes").map((entry) => entry.replace(idOf(pipeUrl), id));
      await miss("pipes", readdressed);
      expect(await message()).toMatchObject({ id: "piped", result: {} });
    });
  });

  it("an HTTP+SSE session takes its owner's messages, and nobody else's", async () => {
    const { send } = await upgraded();
    const post = (authorization: string) =>
      send("POST", { authorization }, { id: 9, method: "ping" }, pipeUrl);
    expect([(await post("ada")).status, (await post("bob")).status]).toEqual([202, 404]);
  });

  it("a rate counter goes on from where it was", async () => {
    const { ask } = await upgraded();
    expect(await ask("prompts/get", { name: "greet" })).toHaveProperty("result");
    expect((await ask("prompts/get", { name: "greet" })).error.message).toMatch(/rate limit/);
  });
}
