// Tests a server against a reader that stops, a flood of notifications, and an endless message.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { Child } from "../drivers/child.js";
import { openSession, statelessHeaders } from "../drivers/http.js";
import { call, expectText, request, type Answer, type Era } from "../drivers/messages.js";
import { messagesOf, RawHttp, requestHead } from "../drivers/raw-http.js";
import { formatCount, formatMiB } from "../format.js";
import { countsOf, until, type Harness, type Scenario } from "./harness.js";
import { expectBoundedMemory } from "./memory.js";
import {
  openSocket,
  expectServing,
  captureStart,
  padded,
  RawStdioClient,
  writeFiller,
  streamEnd,
  withProgress,
} from "./raw-clients.js";

/** The tool `flood` puts one of these in each notification, which then has at least this size. */
const URIS = ["soak://item/1", `soak://item/${"2".repeat(4000)}`];
const [SHORT_BYTES, LONG_BYTES] = [120, 4120];
const BLOBS_IN_LIMIT = 512;
const LISTEN = request(
  "stateless",
  1,
  "subscriptions/listen",
  `"notifications":{"resourceSubscriptions":${JSON.stringify(URIS)}}`,
);

const flooded = (server: Child, count: number): Promise<void> =>
  until("the flood is over", async () => (await countsOf(server)).flooded === count);

/** Plans ten times `unsentBytes` of notifications. Short ones cost the most, so they fill it. */
function floodOf({ limits }: Harness, of: string): { args: string; count: number } {
  const short = Math.ceil((1.1 * limits.unsentBytes) / SHORT_BYTES);
  const long = Math.ceil((8.9 * limits.unsentBytes) / LONG_BYTES);
  const args = JSON.stringify({ short, long, uris: URIS, of });
  return { args, count: short + long };
}

/** How many `blob` calls the server has served, once it has stopped taking more. */
async function blobsServed(server: Child): Promise<number> {
  for (let before = 0; ; await sleep(500)) {
    const { blobs } = await countsOf(server);
    if (blobs > 0 && blobs === before) return blobs;
    before = blobs;
  }
}

const blobCall = ({ limits }: Harness, id: number): string =>
  call("stateless", id, "blob", `{"bytes":${limits.unsentBytes / BLOBS_IN_LIMIT}}`);

const stalledStdio: Scenario = {
  name: "server-stalled-stdio",
  tries: ["unsentBytes"],
  async run(harness) {
    const peer = new RawStdioClient(harness.server("stdio"));
    const [under, total] = [Math.floor(0.98 * BLOBS_IN_LIMIT), 10 * BLOBS_IN_LIMIT];
    const peak = await expectBoundedMemory(peer.child, harness.limits.unsentBytes, async () => {
      for (let id = 0; id < under; id++) peer.send(blobCall(harness, id));
      await until(
        "all under the limit are served",
        async () => (await countsOf(peer.child)).blobs === under,
      );
      for (let id = under; id < total; id++) peer.send(blobCall(harness, id));
      await until("it stops reading", async () => {
        const { blobs, isPaused } = await countsOf(peer.child);
        assert(blobs < 1.1 * BLOBS_IN_LIMIT, "It went on reading.");
        return isPaused;
      });
      peer.listen();
      await until(
        "all are answered",
        async () => (await countsOf(peer.child)) && peer.answers.size === total,
      );
      await peer.expectAlive();
    });
    const text = `${harness.limits.unsentBytes / BLOBS_IN_LIMIT} characters`;
    for (let id = 0; id < total; id++) expectText(peer.answers.get(id), text);
    return `${formatMiB(10 * harness.limits.unsentBytes)} of answers, none lost; ${peak}`;
  },
};

const stalledHttp: Scenario = {
  name: "server-stalled-http",
  async run(harness) {
    const server = harness.server("http");
    const url = await server.url();
    const socket = await openSocket(url);
    const body = blobCall(harness, 1);
    const one = requestHead(url, "POST", statelessHeaders("blob"), body.length) + body;
    const peak = await expectBoundedMemory(server, harness.limits.unsentBytes, async () => {
      socket.write(one.repeat(10 * BLOBS_IN_LIMIT));
      await blobsServed(server);
    });
    await expectServing(url);
    socket.destroy();
    return `${formatMiB(10 * harness.limits.unsentBytes)} of answers asked for on one connection; ${peak}`;
  },
};

const floodedStdio = (of: "progress" | "updates"): Scenario => ({
  name: `server-flood-stdio-${of}`,
  async run(harness) {
    const peer = new RawStdioClient(harness.server("stdio"));
    const { args, count } = floodOf(harness, of);
    const peak = await expectBoundedMemory(peer.child, harness.limits.unsentBytes, async () => {
      if (of === "updates") peer.send(LISTEN);
      peer.send(withProgress(call("stateless", 2, "flood", args)));
      await flooded(peer.child, count);
    });
    expectText(await peer.listen().answer(2), "Flooded.");
    if (of === "updates") assert(peer.answers.has(1), "The stalled subscriber was not dropped.");
    await peer.expectAlive();
    return `${formatCount(count)} notifications, unread; ${peak}`;
  },
});

/** The flood goes to the caller's own stream or, as updates, to a subscriber's. */
const floodedHttp = (era: Era, of: "progress" | "updates"): Scenario => ({
  name: `server-flood-http-${era}-${of}`,
  async run(harness) {
    const server = harness.server("http");
    const url = await server.url();
    const [caller, subscriber, connection] = [
      await openSocket(url),
      await openSocket(url),
      new RawHttp(url),
    ];
    const session = era === "handshake" ? await openSession(connection) : undefined;
    if (of === "updates") {
      const headers = statelessHeaders("", "subscriptions/listen");
      for (const uri of session ? URIS : [])
        await connection.send(session!, request(era, 1, "resources/subscribe", `"uri":"${uri}"`));
      subscriber.write(
        session
          ? requestHead(url, "GET", session, 0)
          : requestHead(url, "POST", headers, LISTEN.length) + LISTEN,
      );
      await until("the subscriber's stream is open", () => subscriber.bytesRead > 0);
    }
    const { args, count } = floodOf(harness, of);
    const body = session
      ? call(era, 2, "flood", `${args},"_meta":{"progressToken":1}`)
      : withProgress(call(era, 2, "flood", args));
    const peak = await expectBoundedMemory(server, harness.limits.unsentBytes, async () => {
      caller.write(
        requestHead(url, "POST", session ?? statelessHeaders("flood"), body.length) + body,
      );
      await flooded(server, count);
    });
    await expectServing(url);
    if (of === "updates") await server.waitFor(streamEnd(subscriber));
    for (const socket of [caller, subscriber]) socket.destroy();
    return `${formatCount(count)} notifications, unread; ${peak}`;
  },
});

const manySubscribers: Scenario = {
  name: "server-flood-http-subscribers",
  async run(harness) {
    const server = harness.server("http");
    const url = await server.url();
    const headers = statelessHeaders("", "subscriptions/listen");
    const subscribers = await Promise.all(Array.from({ length: 6 }, () => openSocket(url)));
    for (const socket of subscribers) {
      socket.write(requestHead(url, "POST", headers, LISTEN.length) + LISTEN);
      await until("the subscriber's stream is open", () => socket.bytesRead > 0);
    }
    const { args, count } = floodOf(harness, "updates");
    const connection = new RawHttp(url);
    const peak = await expectBoundedMemory(server, harness.limits.unsentBytes, async () => {
      const body = call("stateless", 2, "flood", args);
      const answer = await connection.send(statelessHeaders("flood"), body);
      expectText(messagesOf<Answer>(answer)[0], "Flooded.");
    });
    await expectServing(url);
    for (const socket of subscribers) socket.destroy();
    connection.close();
    return `${formatCount(count)} notifications, unread by six subscribers; ${peak}`;
  },
};

const endlessLine: Scenario = {
  name: "server-endless-stdio",
  async run(harness) {
    const peer = new RawStdioClient(harness.server("stdio")).listen();
    const { stdin } = peer.child.process;
    const bytes = 10 * harness.limits.messageBytes;
    const { head, filler, tail } = padded(1, bytes);
    const peak = await expectBoundedMemory(peer.child, harness.limits.messageBytes, async () => {
      stdin.write(head);
      await writeFiller(stdin, filler);
    });
    assert.match((await peer.answer(1)).error?.message ?? "", /limits\.messageBytes/);
    peer.send(tail);
    await peer.expectAlive();
    return `${formatMiB(bytes)} with no line end, refused before its end; ${peak}`;
  },
};

const endlessBody = (pieces: "large" | "tiny"): Scenario => ({
  name: `server-endless-http-${pieces}`,
  async run(harness) {
    // A body in one-byte chunks is slow to send, so it is tried against a smaller limit.
    const messageBytes = harness.limits.messageBytes / (pieces === "tiny" ? 16 : 1);
    const server = harness.server("http", { messageBytes });
    const url = await server.url();
    const socket = await openSocket(url);
    const received = captureStart(socket);
    const peak = await expectBoundedMemory(server, messageBytes, async () => {
      const head = requestHead(url, "POST", "", 0);
      socket.write(head.replace("content-length: 0", "transfer-encoding: chunked"));
      if (pieces === "tiny") socket.write("1\r\nx\r\n".repeat(2 * messageBytes));
      else {
        socket.write(`${(20 * messageBytes).toString(16)}\r\n`);
        await writeFiller(socket, 10 * messageBytes);
      }
      await server.waitFor(until("it is refused", received));
    });
    assert.match(received(), /^HTTP\/1.1 413[^]*limits\.messageBytes/);
    socket.destroy();
    await expectServing(url);
    return `a body in ${pieces} chunks, refused past ${formatMiB(messageBytes)}; ${peak}`;
  },
});

export const SERVER_PRESSURE: Scenario[] = [
  stalledStdio,
  stalledHttp,
  ...(["progress", "updates"] as const).flatMap((of) => [
    floodedStdio(of),
    floodedHttp("stateless", of),
    floodedHttp("handshake", of),
  ]),
  manySubscribers,
  endlessLine,
  endlessBody("large"),
  endlessBody("tiny"),
];
