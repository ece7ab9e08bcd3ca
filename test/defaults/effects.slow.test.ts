// Work that has begun finishes, or is aborted and given a bounded time to roll back and be audited.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, serveHttp } from "mcp-tenon/node";
import { describe, expect, onTestFinished, test } from "vitest";
import {
  clientOf,
  mailbox,
  newServer,
  statelessMeta,
  textOf,
  wireTo,
  STATELESS,
} from "../core/support.js";
import { bank } from "./bank.js";

const TASKS = { extensions: { "io.modelcontextprotocol/tasks": {} } };
const LONG_SETTLE = { shutdownMs: 10, drainMs: 10, settleMs: 60_000 };

describe("on stdio", () => {
  function start(name, limits = LONG_SETTLE, args = {}) {
    const child = spawn(process.execPath, [
      "--import",
      "tsx",
      "test/defaults/bank-stdio.ts",
      JSON.stringify(limits),
    ]);
    onTestFinished(() => void child.kill("SIGKILL"));
    const notes = mailbox();
    const logged = once(createInterface({ input: child.stderr }).on("line", notes.put), "close");
    const send = (message) =>
      child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
    send({
      id: 1,
      method: "tools/call",
      params: { name, arguments: args, _meta: statelessMeta(TASKS) },
    });
    const ended = Promise.all([once(child, "exit"), logged]).then(([[code]]) => code);
    return { child, notes, send, ended, noted: (line) => notes.next((one) => one === line) };
  }
  const endInput = ({ child }) => child.stdin.end();

  test.each([
    ["stdin ends", "transfer", endInput, "cancelled", 0],
    ["stdin ends during a task", "transfer_task", endInput, "task", 0],
    ["stdin ends after a timeout", "transfer_quickly", endInput, "tool_error", 0],
    [
      "stdin ends after a cancellation",
      "transfer",
      (server) => {
        server.send({ method: "notifications/cancelled", params: { requestId: 1 } });
        endInput(server);
      },
      "cancelled",
      0,
    ],
    ["SIGTERM comes", "transfer", ({ child }) => child.kill("SIGTERM"), "cancelled", 0],
    ["SIGINT comes", "transfer", ({ child }) => child.kill("SIGINT"), "cancelled", 130],
    ["SIGHUP comes", "transfer", ({ child }) => child.kill("SIGHUP"), "cancelled", 129],
  ])("a tool rolls back and is audited when %s", async (_, name, end, outcome, code) => {
    const server = start(name);
    await server.noted("debit");
    end(server);
    expect(await server.ended).toBe(code);
    expect(server.notes.unread.sort()).toEqual([`audit ${outcome}`, "rollback"]);
  });

  test("a tool that ignores its signal holds the exit only for limits.settleMs", async () => {
    const server = start("stuck", { ...LONG_SETTLE, settleMs: 500 });
    await server.noted("debit");
    endInput(server);
    expect([await server.ended, server.notes.unread]).toEqual([0, ["audit cancelled"]]);
  });

  const size = 4_000_000;

  test("a reader that pauses after stdin has ended gets all of its answer", async () => {
    const server = start("statement", { shutdownMs: 200 }, { size });
    await server.noted("audit ok");
    endInput(server);
    await sleep(1000);
    expect(textOf(JSON.parse(await text(server.child.stdout)).result)).toHaveLength(size);
    expect(await server.ended).toBe(0);
  });

  test("answers past limits.runningBytes give way to errors that say that the calls ran", async () => {
    const server = start("statement", { runningBytes: size }, { size });
    const params = { name: "statement", arguments: { size }, _meta: statelessMeta() };
    for (const id of [2, 3, 4]) server.send({ id, method: "tools/call", params });
    for (let count = 0; count < 4; count++) await server.noted("audit ok");
    endInput(server);
    const answers = (await text(server.child.stdout))
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(answers.map(({ id }) => id).sort()).toEqual([1, 2, 3, 4]);
    expect(textOf(answers[0].result)).toHaveLength(size);
    expect(answers[2].error.message).toMatch(/limits\.runningBytes.*may have taken effect/);
  });

  test("one that never reads it gets a failing exit code", async () => {
    const server = start("statement", { drainMs: 50 }, { size });
    await server.noted("audit ok");
    endInput(server);
    expect(await server.ended).toBe(1);
  });
});

test.each([
  ["transfer", "audit cancelled"],
  ["transfer_task", "audit task"],
])("closing an HTTP endpoint waits for %s to roll back", async (name, record) => {
  const notes = mailbox();
  const { url, close } = await serveHttp(bank(notes.put, LONG_SETTLE), { port: 0 });
  const client = await connect({ url });
  onTestFinished(() => client.close());
  const calling = client.startTool(name).catch(() => {});
  await notes.next((note) => note === "debit");
  if (name === "transfer_task") await calling;
  await close();
  expect(notes.unread.sort()).toEqual([record, "rollback"]);
  await calling;
});

test("a task whose call is cancelled before its answer is rolled back", async () => {
  const notes = mailbox();
  const server = bank(notes.put);
  server.use((_, next) => next().then(() => new Promise(() => {})));
  const wire = await wireTo(server, STATELESS, TASKS);
  const requestId = wire.start("tools/call", { name: "transfer_task" });
  expect(await notes.next()).toBe("debit");
  wire.send({ method: "notifications/cancelled", params: { requestId } });
  expect([await notes.next(), await notes.next()].sort()).toEqual(["audit cancelled", "rollback"]);
});

test("draining a connection of one's own waits for the rollback", async () => {
  const notes = mailbox();
  const wire = await wireTo(bank(notes.put, LONG_SETTLE), STATELESS);
  wire.start("tools/call", { name: "transfer" });
  await notes.next();
  await wire.connection.drain();
  expect(notes.unread.sort()).toEqual(["audit cancelled", "rollback"]);
  expect((await wire.next()).error.message).toMatch(/may be partly done/);
});

describe("a task", () => {
  test("that shows progress outlasts limits.taskMs and the call's timeout", async () => {
    const server = newServer({ limits: { taskMs: 1000 } });
    server.tool("long", { task: true }, async (_, { progress }) => {
      for (let step = 1; step <= 50; step++)
        await sleep(50).then(() => progress(0, 1, `Queued for ${step}`));
      return "Done.";
    });
    const client = await clientOf(server);
    expect(textOf(await client.callTool("long", {}, { timeoutMs: 2000 }))).toBe("Done.");
  });

  test("that is silent for limits.taskMs fails in words, and is logged", async () => {
    const errors = [];
    const server = newServer({
      limits: { taskMs: 1000 },
      onError: (error) => errors.push(error.message),
    });
    server.tool("silent", { task: true }, (_, { signal }) => once(signal, "abort"));
    const said = /limits\.taskMs.*may be partly done/;
    await expect((await clientOf(server)).callTool("silent")).rejects.toThrow(said);
    expect(errors).toEqual([expect.stringMatching(said)]);
  });

  test("that is silent for the call's timeout ends as a silent call does", async () => {
    const notes = mailbox();
    const client = await clientOf(bank(notes.put));
    await client.listTools();
    const calling = client.callTool("transfer_task", {}, { timeoutMs: 1000 });
    await expect(calling).rejects.toMatchObject({ kind: "timeout" });
    await notes.next((note) => note === "rollback");
  });
});
