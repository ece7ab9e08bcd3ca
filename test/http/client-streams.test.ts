import { setImmediate as turn } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import {
  HTTP_CLIENTS,
  DONE,
  EVENT_STREAM,
  failureOf,
  LONG_WAIT,
  scripted,
  SESSION_SERVER,
  STATELESS_SERVER,
} from "./scripted-server.js";
import { textOf } from "./wire.js";
import { start } from "./test-server.js";

const notice = (method, params) =>
  `data: ${JSON.stringify({ jsonrpc: "2.0", method: `notifications/${method}`, params })}\n\n`;
const cutAfter =
  (events) =>
  ({ stream, response }) =>
    stream(events, () => response.socket.end());
const endAfter =
  (events) =>
  ({ stream, response }) =>
    stream(events, () => response.end());
const acknowledgement = ({ id, params }) =>
  notice("subscriptions/acknowledged", {
    ...params,
    _meta: { "io.modelcontextprotocol/subscriptionId": id },
  });
/** A timer may fire a moment early by the clock. */
const SLACK_MS = 5;

describe.each(HTTP_CLIENTS)("event streams, over %s", (_, connect) => {
  test.each([
    ["LF", "\n"],
    ["CRLF", "\r\n"],
    ["CR", "\r"],
  ])("text is intact with %s, a byte at a time", async (_, end) => {
    const text = "退款\u2028🙂";
    const { url } = await scripted({
      ...STATELESS_SERVER,
      async "tools/call"({ response, message }) {
        const [head, ...tail] = message({ result: { content: [{ type: "text", text }] } }).split(
          ",",
        );
        const lines = [
          "\uFEFF: hello",
          "",
          "id: 1",
          "data:",
          "",
          "event: other",
          "data: ?",
          "",
          `data:${head},`,
          `data: ${tail}`,
          "",
          "",
        ];
        response.writeHead(200, { "content-type": "Text/Event-Stream; charset=utf-8" });
        for (const byte of Buffer.from(lines.join(end)))
          await turn(response.write(Buffer.of(byte)));
      },
    });
    const warnings = [];
    const client = await connect({ url }, { onWarning: (warning) => warnings.push(warning) });
    expect([textOf(await client.callTool("any")), warnings]).toEqual([text, []]);
  });

  test("junk is a warning, and progress after the answer is dropped", async () => {
    const { url } = await scripted({
      ...STATELESS_SERVER,
      "tools/call"({ id, status, message }) {
        const progress = (progress) => notice("progress", { progressToken: id, progress });
        status(
          200,
          `data: junk\n\n${progress(1)}data: ${message({ result: DONE })}\n\n${progress(2)}`,
          EVENT_STREAM,
        );
      },
    });
    const received = [];
    const client = await connect({ url }, { onWarning: (warning) => received.push(warning) });
    await client.callTool("any", {}, { onProgress: ({ progress }) => received.push(progress) });
    await client.ping();
    expect(received).toEqual([expect.stringContaining("junk"), 1]);
  });

  test("a cut stream is resumed from its last id, no sooner than retry says", async () => {
    const { url, asked } = await scripted({
      ...SESSION_SERVER,
      "tools/call": cutAfter("id: first\nretry: 150\ndata:\n\nid: unfinished\ndata: {"),
      GET({ headers, status, message }) {
        if (!headers["last-event-id"]) return status(405);
        status(
          200,
          `data: ${message({ id: asked("tools/call")[0].id, result: DONE })}\n\n`,
          EVENT_STREAM,
        );
      },
    });
    expect(textOf(await (await connect({ url })).callTool("any"))).toBe("done");
    const resumed = asked("GET").at(-1);
    expect(resumed.headers).toMatchObject({
      "last-event-id": "first",
      "mcp-session-id": "session-1",
    });
    expect(resumed.at - asked("tools/call")[0].at).toBeGreaterThan(150 - SLACK_MS);
    expect(asked("tools/call")).toHaveLength(1);
  });

  test("a server that hangs up to be polled is polled to the answer", async () => {
    const { url, nextCall } = await start({ http: { pollAfterMs: 1 } });
    const client = await connect({ url }, { revisions: ["2025-11-25"] });
    const steps = [];
    const result = client.callTool(
      "stream",
      {},
      { onProgress: ({ progress }) => steps.push(progress) },
    );
    const call = await nextCall();
    await expect.poll(() => steps, LONG_WAIT).toEqual([1]);
    call.context.progress(2);
    call.finish("polled");
    expect([textOf(await result), steps]).toEqual(["polled", [1, 2]]);
  });

  test.each([
    [
      "a stateless stream is cut, although it has ids",
      STATELESS_SERVER,
      cutAfter("id: 1\ndata:\n\n"),
    ],
    ["a stateless stream ends", STATELESS_SERVER, endAfter(":\n\n")],
    [
      "the connection is cut before any answer",
      STATELESS_SERVER,
      ({ response }) => response.destroy(),
    ],
    [
      "a JSON answer is cut",
      STATELESS_SERVER,
      ({ response }) => response.write("{", () => response.socket.end()),
    ],
    ["a session's stream has no ids", SESSION_SERVER, cutAfter(":\n\n")],
    ["resuming is refused", SESSION_SERVER, cutAfter("id: 1\ndata:\n\n")],
    [
      "resuming keeps failing",
      { ...SESSION_SERVER, GET: ({ status }) => status(502) },
      cutAfter("id: 1\ndata:\n\n"),
    ],
    [
      "resuming brings nothing new",
      { ...SESSION_SERVER, GET: endAfter(":\n\n") },
      cutAfter("id: 1\ndata:\n\n"),
    ],
  ])("a call fails, and is not repeated, when %s", async (_, server, call) => {
    const { url, asked } = await scripted({ ...server, "tools/call": call });
    const failure = await failureOf((await connect({ url })).callTool("any"));
    expect(failure).toMatchObject({ kind: "network", message: expect.stringContaining(url) });
    expect(failure.message).not.toMatch(/\.\.|could not be reached/);
    expect(asked("tools/call")).toHaveLength(1);
  });

  test("a session that is lost in the middle of a call is named as the cause", async () => {
    const { url, asked } = await scripted({
      ...SESSION_SERVER,
      "tools/call": cutAfter("id: 1\ndata:\n\n"),
      GET: ({ headers, status }) => status(headers["last-event-id"] ? 404 : 405),
    });
    const failure = await failureOf((await connect({ url })).callTool("any"));
    expect(failure).toMatchObject({
      kind: "network",
      message: expect.stringContaining("forgotten the session"),
    });
    expect(asked("tools/call")).toHaveLength(1);
  });

  test("a repeatable call is sent once more, with a new id", async () => {
    const { url, asked } = await scripted({
      ...STATELESS_SERVER,
      "tools/call": (call) => (call.count === 2 ? call.result(DONE) : cutAfter(":\n\n")(call)),
    });
    const client = await connect({ url });
    expect(textOf(await client.callTool("any", {}, { repeatable: true }))).toBe("done");
    await failureOf(client.callTool("any", {}, { repeatable: true }));
    expect(new Set(asked("tools/call").map(({ id }) => id)).size).toBe(4);
  });

  test.each([
    ["JSON", ({ response }) => response.write(" ".repeat(2000))],
    ["an event", ({ stream }) => stream(`data: ${"x".repeat(2000)}`)],
  ])("%s past limits.messageBytes fails the call before it ends", async (_, call) => {
    const { url } = await scripted({ ...STATELESS_SERVER, "tools/call": call });
    const client = await connect({ url }, { limits: { messageBytes: 1000 } });
    expect((await failureOf(client.callTool("any"))).message).toContain("limits.messageBytes");
    await client.ping();
  });

  test("the GET stream is resumed from its last id", async () => {
    const { url, asked } = await scripted({
      ...SESSION_SERVER,
      GET: (get) =>
        get.count === 1
          ? cutAfter("id: 41\ndata:\n\n")(get)
          : get.stream(notice("tools/list_changed")),
    });
    const changed = [];
    await connect({ url }, { onListChanged: (list) => changed.push(list) });
    await expect.poll(() => changed, LONG_WAIT).toEqual(["tools"]);
    expect(asked("GET")[1].headers["last-event-id"]).toBe("41");
  });

  test("a GET stream that hangs up to be polled is not taken for a failing one", async () => {
    const { url } = await scripted({
      ...SESSION_SERVER,
      GET: (get) =>
        get.count < 20
          ? endAfter(`id: ${get.count}\nretry: 1\ndata:\n\n`)(get)
          : get.stream(notice("tools/list_changed")),
    });
    const changed = [];
    await connect({ url }, { onListChanged: (list) => changed.push(list) });
    await expect.poll(() => changed, LONG_WAIT).toEqual(["tools"]);
  });

  test("a listen stream is re-opened with growing pauses, and what it missed is reported", async () => {
    const { url, asked } = await scripted({
      ...STATELESS_SERVER,
      "subscriptions/listen"(listen) {
        if (listen.count === 1) cutAfter(acknowledgement(listen))(listen);
        else if (listen.count < 4) listen.status(503);
        else listen.stream(acknowledgement(listen));
      },
    });
    const changed = [];
    await connect({ url }, { onListChanged: (list) => changed.push(list) });
    await expect.poll(() => changed, LONG_WAIT).toEqual(["tools"]);
    const times = asked("subscriptions/listen").map(({ at }) => at);
    for (const [index, least] of [75, 150, 300].entries())
      expect(times[index + 1] - times[index]).toBeGreaterThan(least - SLACK_MS);
  });

  test("a listen stream that is refused for good is reported", async () => {
    const { url } = await scripted({
      ...STATELESS_SERVER,
      "subscriptions/listen": (listen) =>
        listen.count === 1 ? cutAfter(acknowledgement(listen))(listen) : listen.status(401),
    });
    const warnings = [];
    await connect({ url }, { onListChanged() {}, onWarning: (warning) => warnings.push(warning) });
    await expect.poll(() => warnings, LONG_WAIT).toEqual([expect.stringContaining("answered 401")]);
  });
});
