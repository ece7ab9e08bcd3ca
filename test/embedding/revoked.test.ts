// A stream outlives the request that opened it, so its key may be revoked while it is open.
import { AsyncLocalStorage } from "node:async_hooks";
import { nodeHandler } from "mcp-tenon/node";
import { describe, expect, onTestFinished, test } from "vitest";
import { TASKS_EXTENSION } from "../../src/extensions/tasks/protocol.js";
import { deferred, ERAS, mailbox, newServer, STATELESS } from "../core/support.js";
import { listening } from "../http/test-server.js";
import { openSession, stateless } from "../http/wire.js";
import { ANN, settled } from "./support.js";

const _meta = {
  "io.modelcontextprotocol/clientCapabilities": { extensions: { [TASKS_EXTENSION.id]: {} } },
};

/** Ann has two keys. `auth` finds the key in the async context, as a framework's user may be. */
async function start() {
  const errors = mailbox();
  const server = newServer({ onError: errors.put });
  const [release, steps] = [deferred(), {}];
  server.tool("export", { task: true }, async (_, { progress }) => {
    steps.progress = progress;
    await release.promise;
    return "The result.";
  });
  const keys = { owner: () => ANN, listener: () => ANN };
  const key = new AsyncLocalStorage();
  const handler = nodeHandler(server, { auth: () => keys[key.getStore()]() });
  onTestFinished(() => (release.resolve(), handler.close()));
  const url = await listening((request, response) =>
    key.run(request.headers.authorization, handler, request, response),
  );
  const ask = (authorization, method, params, name) =>
    stateless(url, method, { ...params, _meta }, { authorization, "mcp-name": name });
  async function listen(notifications) {
    const stream = await ask("listener", "subscriptions/listen", { notifications });
    await stream.message();
    return stream;
  }
  return { server, url, keys, errors, ask, listen, steps, finish: release.resolve };
}

const failing = () => Promise.reject(new Error("The database is down."));

describe.each(ERAS)("under %s, a change to a list", (revision) => {
  async function following() {
    const app = await start();
    const stream =
      revision === STATELESS
        ? await app.listen({ toolsListChanged: true })
        : await (await openSession(app.url, revision, "listener")).get();
    app.server.listChanged("tools");
    expect((await stream.message()).method).toBe("notifications/tools/list_changed");
    return { ...app, stream };
  }

  test.each([undefined, { principal: "ann" }])(
    "ends the stream of a revoked key, unheard (%j)",
    async (audience) => {
      const { server, keys, stream } = await following();
      keys.listener = () => undefined;
      server.listChanged("tools", audience);
      expect((await stream.message())?.method).toBeUndefined();
      expect(await stream.messages()).toEqual([]);
    },
  );

  test("is not lost when auth fails", async () => {
    const { server, keys, errors, stream } = await following();
    keys.listener = failing;
    server.listChanged("tools");
    expect((await stream.message()).method).toBe("notifications/tools/list_changed");
    expect(errors.unread).toHaveLength(1);
  });
});

describe("a stream that follows a task", () => {
  async function following() {
    const app = await start();
    const called = await app.ask("owner", "tools/call", { name: "export" }, "export");
    const { taskId } = (await called.json()).result;
    const stream = await app.listen({ taskIds: [taskId] });
    expect((await stream.message()).params).toMatchObject({ taskId, status: "working" });
    return { ...app, stream };
  }

  test("gets the result of a task that ended while its key was being verified", async () => {
    const { keys, steps, finish, stream } = await following();
    const [asked, verified] = [deferred(), deferred()];
    keys.listener = () => (asked.resolve(), verified.promise);
    steps.progress(1, 2, "Half.");
    await asked.promise;
    finish();
    await settled();
    verified.resolve(ANN);
    expect((await stream.message()).params.statusMessage).toContain("Half.");
    expect((await stream.message()).params.result.content[0].text).toBe("The result.");
  });

  test("ends without the result if its key was revoked", async () => {
    const { keys, finish, stream } = await following();
    keys.listener = () => undefined;
    finish();
    expect((await stream.message()).result).toBeDefined();
    expect(await stream.messages()).toEqual([]);
  });

  test("ends without the result if auth fails, which the operator hears", async () => {
    const { keys, errors, finish, stream } = await following();
    keys.listener = failing;
    finish();
    expect((await stream.message()).result).toBeDefined();
    expect(errors.unread).toHaveLength(1);
  });
});
