import { setImmediate as turn } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { byName } from "../cluster/pair.js";
import {
  begin,
  callTool,
  initialize,
  openSession,
  post,
  POST_HEADERS,
  rpc,
  send,
  stateless,
  textOf,
} from "./wire.js";
import { ADAPTERS, start } from "./test-server.js";

const LONG_WAIT = { timeout: 60_000 };
const HELLO = JSON.stringify(initialize("2025-11-25"));
/** Together these are several times what a loopback socket buffers. */
const [NOTE, NOTES] = ["x".repeat(16_000), 2000];

async function flood(send) {
  for (let step = 2; step < NOTES; step++) {
    send(step);
    await turn();
  }
}

describe.each(ADAPTERS)("bodies through %s", (mount) => {
  const limits = { messageBytes: 1000 };

  test("one that announces too much gets 413 before a byte of it is sent", async () => {
    const { url } = await start({ mount, limits });
    const request = begin(url, "POST", { ...POST_HEADERS, "content-length": 1001 });
    request.outgoing.flushHeaders();
    const answer = await request;
    expect([answer.status, await answer.text()]).toEqual([
      413,
      expect.stringContaining("limits.messageBytes"),
    ]);
  });

  test("one that streams too much gets 413 before it ends", async () => {
    const { url } = await start({ mount, limits });
    const request = begin(url, "POST", POST_HEADERS);
    request.outgoing.write(" ".repeat(600));
    request.outgoing.write(" ".repeat(401));
    expect((await request).status).toBe(413);
    expect((await post(url, HELLO.padEnd(1000))).status).toBe(200);
  });

  test("one that comes a byte at a time is read whole", async () => {
    const { url } = await start({ mount });
    const session = await openSession(url);
    const request = begin(url, "POST", { ...POST_HEADERS, "mcp-session-id": session.id });
    const call = rpc(1, "tools/call", { name: "echo", arguments: { text: "退款\u2028🙂" } });
    for (const byte of Buffer.from(JSON.stringify(call))) request.outgoing.write(Buffer.of(byte));
    request.outgoing.end();
    expect(textOf(await (await request).json())).toBe("退款\u2028🙂");
  });

  test("all together keep to limits.receivingBytes, and a sender that vanishes frees its share", async () => {
    const { url } = await start({ mount, limits: { receivingBytes: 1000 } });
    const status = async () => (await post(url, HELLO.padEnd(950))).status;
    const senders = [1, 2].map(() => begin(url, "POST", POST_HEADERS));
    for (const { outgoing } of senders) outgoing.write(" ".repeat(900));
    const refused = await Promise.race(senders);
    expect([refused.status, refused.headers["retry-after"]]).toEqual([503, "1"]);
    expect(await refused.text()).toContain("limits.receivingBytes");
    for (const sender of senders) sender.hangUp();
    await expect.poll(status, LONG_WAIT).toBe(200);
  });

  /** Leaves one upload of this size hanging. Its twin's refusal shows that it has arrived. */
  async function stalledUpload(url, bytes) {
    const senders = [1, 2].map(() => begin(url, "POST", POST_HEADERS));
    for (const { outgoing } of senders) outgoing.write(" ".repeat(bytes));
    await Promise.race(senders);
    return () => Promise.all(senders.map(async (sender) => (await sender).status));
  }

  test("a stalled upload gives way to a small request", async () => {
    const { url } = await start({ mount, limits: { receivingBytes: 1000 } });
    const statuses = await stalledUpload(url, 990);
    expect((await post(url, HELLO)).status).toBe(200);
    expect(await statuses()).toEqual([503, 503]);
  });

  test("the principal that holds the most gives way, however small its uploads are", async () => {
    const { url } = await start({
      mount,
      limits: { receivingBytes: 1000 },
      http: { auth: byName },
    });
    const headers = { ...POST_HEADERS, authorization: "mallory" };
    const senders = Array.from({ length: 11 }, () => begin(url, "POST", headers));
    for (const { outgoing } of senders) outgoing.write(" ".repeat(100));
    await Promise.race(senders);
    expect((await post(url, HELLO.padEnd(400), { authorization: "alice" })).status).toBe(200);
  });
});

test("a body that express.json() has read still keeps to limits.messageBytes", async () => {
  const { url } = await start({
    mount: "Express behind express.json()",
    limits: { messageBytes: 1000 },
  });
  const request = begin(url, "POST", POST_HEADERS);
  request.outgoing.write('{"text":');
  request.outgoing.end(`"${"é".repeat(600)}"}`);
  expect((await request).status).toBe(413);
});

describe.each(ADAPTERS)("a reader that has stalled, through %s,", (mount) => {
  const limits = { unsentBytes: 100_000, replayEvents: 5 };

  test("loses progress, but not the answer", async () => {
    const { url, nextCall } = await start({ mount, limits });
    const stream = await callTool(url, "stream");
    const call = await nextCall();
    await flood((step) => call.context.progress(step, NOTES, NOTE));
    call.finish("done");
    const messages = await stream.messages();
    expect(messages.length).toBeLessThan(NOTES / 2);
    expect(textOf(messages.at(-1))).toBe("done");
  });

  test("is dropped as a subscriber", async () => {
    const { url, server } = await start({ mount, limits });
    const uri = `note://${NOTE}`;
    const stream = await stateless(url, "subscriptions/listen", {
      notifications: { resourceSubscriptions: [uri] },
    });
    await flood(() => server.resourceUpdated(uri));
    expect((await stream.messages()).length).toBeLessThan(NOTES / 2);
  });

  test("is cut off in a session, and can resume", async () => {
    const { url, nextCall } = await start({ mount, limits });
    const session = await openSession(url);
    const stream = await session.call(1, "stream");
    const { id } = await stream.event();
    const call = await nextCall();
    await flood((step) => call.context.progress(step, NOTES, NOTE));
    call.finish("done");
    const taken = await stream.messages();
    expect(taken.length).toBeLessThan(NOTES / 2);
    expect(textOf((await (await session.get({ "last-event-id": id })).messages()).at(-1))).toBe(
      "done",
    );
  });
});

test("an HTTP+SSE reader that has stalled is cut off, and its work stops", async () => {
  const { url, nextCall } = await start({
    limits: { unsentBytes: 100_000 },
    http: { legacySse: true },
  });
  const endpoint = new URL((await (await send(url, "GET")).event()).data, url);
  await post(endpoint, HELLO);
  await post(endpoint, rpc(1, "tools/call", { name: "hold", _meta: { progressToken: 1 } }));
  const call = await nextCall();
  await flood((step) => call.context.progress(step, NOTES, NOTE));
  expect(call.context.signal.aborted).toBe(true);
});
