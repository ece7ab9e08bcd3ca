import { Server, type ClientOptions, type Context, type ServerOptions } from "mcp-tenon";
import { connect, serveHttp } from "mcp-tenon/node";
import { expect, onTestFinished } from "vitest";
import { byName, soon } from "../cluster/pair.js";

export { nameForm, soon } from "../cluster/pair.js";

export const saying = (text: string) => ({ content: [{ type: "text", text }] });
export const named = (name: unknown) => ({ action: "accept", content: { name } }) as const;

/** A server over HTTP with the task `hold`, which runs until the test ends it. */
export async function taskServer(options: Partial<ServerOptions> = {}) {
  const errors: unknown[] = [];
  const onError = (error: unknown) => errors.push(error);
  const limits = { drainMs: 50, shutdownMs: 50, settleMs: 50, ...options.limits };
  const server = new Server({ name: "tasks", version: "1", onError, ...options, limits });
  const runs: { context: Context; finish(value: unknown): void; fail(error: unknown): void }[] = [];
  server.tool(
    "hold",
    { task: true },
    (_, context) => new Promise((finish, fail) => runs.push({ context, finish, fail })),
  );
  const { url, close } = await serveHttp(server, { port: 0, auth: byName });
  onTestFinished(close);

  async function clientOf(options: ClientOptions = {}, authorization = "alice") {
    const client = await connect({ url, headers: { authorization } }, options);
    onTestFinished(() => client.close());
    return client;
  }
  const client = await clientOf({ elicit: () => named("Ada") });
  const start = async (tool = "hold") => (await client.startTool(tool)).task!.taskId;
  const run = (index = 0) => soon(() => runs[index] ?? expect.unreachable());
  /** The task, once it has this status. */
  const reaches = (taskId: string, status: string) =>
    soon(async () => {
      const task = await client.getTask(taskId);
      expect(task.status).toBe(status);
      return task;
    });
  return { server, url, errors, runs, run, client, clientOf, start, reaches };
}
