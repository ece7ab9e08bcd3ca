import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "mcp-tenon/node";
import { describe, expect, onTestFinished, test } from "vitest";
import { callTool, openSession, stateless, textOf } from "./wire.js";
import { MOUNTS, start } from "./test-server.js";

/** Longer than a test may take, so that a close that waits them out fails. */
const limits = { drainMs: 150_000, shutdownMs: 150_000 };

describe.each(Object.keys(MOUNTS))("closing %s", (mount) => {
  test("lets running calls finish, and refuses new ones", async () => {
    const { url, close, nextCall } = await start({ mount, limits });
    const session = await openSession(url);
    const streams = [await callTool(url, "stream"), await session.call(1, "stream")];
    let closed = false;
    const closing = close().then(() => (closed = true));
    const refused = await callTool(url, "echo");
    expect([refused.status, refused.headers["retry-after"], closed]).toEqual([503, "1", false]);
    for (const stream of streams) {
      (await nextCall()).finish("done");
      expect(textOf((await stream.messages()).at(-1))).toBe("done");
    }
    await closing;
  });

  test("ends subscriptions and GET streams without waiting", async () => {
    const { url, close } = await start({ mount, limits });
    const listen = await stateless(url, "subscriptions/listen", { notifications: {} });
    const changes = await (await openSession(url)).get();
    await close();
    expect((await listen.messages()).at(-1)).toMatchObject({ id: 1, result: {} });
    expect(await changes.messages()).toEqual([]);
  });

  test("still takes the answer to an open question", async () => {
    const { url, close } = await start({ mount, limits: { drainMs: 20_000 } });
    const elicit = () => {
      void close();
      return { action: "accept", content: { name: "Ada" } };
    };
    const client = await connect({ url }, { revisions: ["2025-11-25"], elicit });
    onTestFinished(() => client.close());
    expect(textOf(await client.callTool("greet"))).toBe("Hello, Ada.");
  });

  test("fails a call that outlasts limits.drainMs, and stops its work", async () => {
    const { url, close, nextCall } = await start({ mount, limits: { drainMs: 20 } });
    const request = callTool(url, "hold");
    const call = await nextCall();
    await close();
    expect(call.context.signal.aborted).toBe(true);
    const answer = await request;
    // The call has run, and a proxy or a client may send it again after 503.
    expect([answer.status, await answer.text()]).toEqual([
      200,
      expect.stringContaining("limits.drainMs"),
    ]);
  });
});

describe("closing serveHttp", () => {
  test.each(["before", "after"])(
    "delivers all of a large answer given %s it began",
    async (when) => {
      const { url, close, nextCall } = await start({ limits });
      const request = callTool(url, "hold");
      const call = await nextCall();
      if (when === "after") void close();
      call.finish("x".repeat(20_000_000));
      const answer = await request;
      void close();
      await sleep(100);
      expect(textOf(await answer.json())).toHaveLength(20_000_000);
    },
  );

  test("waits beyond limits.shutdownMs for a reader that is still reading", async () => {
    const { url, close, nextCall } = await start({ limits: { ...limits, shutdownMs: 1000 } });
    const request = callTool(url, "hold");
    (await nextCall()).finish("x".repeat(40_000_000));
    const answer = await request;
    void close();
    expect(await answer.slowly(5)).toBe(Number(answer.headers["content-length"]));
  });

  test("does not wait for ever on a reader that has stalled", async () => {
    const { url, close, nextCall } = await start();
    const request = callTool(url, "hold");
    (await nextCall()).finish("x".repeat(20_000_000));
    const answer = await request;
    await close();
    await expect(answer.text()).rejects.toThrow("aborted");
  });

  test("frees the port, although a client keeps its connection", async () => {
    const { url, close } = await start({ limits });
    const client = await connect({ url });
    onTestFinished(() => client.close());
    await Promise.all([close(), close()]);
    const next = await start({ http: { port: Number(new URL(url).port) } });
    expect(next.url).toBe(url);
  });
});
