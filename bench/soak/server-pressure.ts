// A server under a reader that stops, a flood of notifications, and a message that never ends.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { Child } from "../drive/child.js";
import { openSession, statelessHeaders } from "../drive/http.js";
import { call, expectText, request, type Era } from "../drive/messages.js";
import { RawHttp, requestHead } from "../drive/socket.js";
import { many, mib, until, within, type Counts, type Lab, type Scene } from "./lab.js";
import {
  dial,
  expectServing,
  overhear,
  padded,
  PipePeer,
  pour,
  streamEnd,
  withProgress,
} from "./peers.js";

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

const countsOf = (server: Child): Promise<Counts> => server.ask<Counts>("counts");
const flooded = (server: Child, count: number): Promise<void> =>
  until("the flood is over", async () => (await countsOf(server)).flooded === count);

/**
 * Ten times `unsentBytes` of notifications. Short ones fill the limit, as they are the dearest to
 * hold: Node's record of a waiting write outweighs its text, so the allowance is doubled.
 */
function floodOf({ limits }: Lab, of: string): { args: string; count: number; allowance: number } {
  const short = Math.ceil((1.1 * limits.unsentBytes) / SHORT_BYTES);
  const long = Math.ceil((8.9 * limits.unsentBytes) / LONG_BYTES);
  const args = JSON.stringify({ short, long, uris: URIS, of });
  return { args, count: short + long, allowance: 2 * limits.unsentBytes };
}

/** How many `blob` calls the server has served, once it has stopped taking more. */
async function blobsServed(server: Child): Promise<number> {
  for (let before = 0; ; await sleep(500)) {
    const { blobs } = await countsOf(server);
    if (blobs > 0 && blobs === before) return blobs;
    before = blobs;
  }
}

const blobCall = ({ limits }: Lab, id: number): string =>
  call("stateless", id, "blob", `{"bytes":${limits.unsentBytes / BLOBS_IN_LIMIT}}`);

const stalledPipe: Scene = {
  name: "server-stalled-stdio",
  async run(lab) {
    const peer = new PipePeer(lab.server("stdio"));
    const [under, total] = [Math.floor(0.98 * BLOBS_IN_LIMIT), 10 * BLOBS_IN_LIMIT];
    const held = await within(peer.child, lab.limits.unsentBytes, async () => {
      for (let id = 0; id < under; id++) peer.send(blobCall(lab, id));
      await until(
        "all under the limit are served",
        async () => (await countsOf(peer.child)).blobs === under,
      );
      for (let id = under; id < total; id++) peer.send(blobCall(lab, id));
      assert((await blobsServed(peer.child)) < 1.1 * BLOBS_IN_LIMIT, "It went on reading.");
      peer.listen();
      await until(
        "all are answered",
        async () => (await countsOf(peer.child)) && peer.answers.size === total,
      );
      await peer.expectAlive();
    });
    const text = `${lab.limits.unsentBytes / BLOBS_IN_LIMIT} characters`;
    for (let id = 0; id < total; id++) expectText(peer.answers.get(id), text);
    return `${mib(10 * lab.limits.unsentBytes)} of answers, none lost; ${held}`;
  },
};

const stalledSocket: Scene = {
  name: "server-stalled-http",
  async run(lab) {
    const server = lab.server("http");
    const url = await server.url();
    const socket = await dial(url);
    const body = blobCall(lab, 1);
    const one = requestHead(url, "POST", statelessHeaders("blob"), body.length) + body;
    const held = await within(server, lab.limits.unsentBytes, async () => {
      socket.write(one.repeat(10 * BLOBS_IN_LIMIT));
      await blobsServed(server);
    });
    await expectServing(url);
    socket.destroy();
    return `${mib(10 * lab.limits.unsentBytes)} of answers asked for on one connection; ${held}`;
  },
};

const floodedPipe = (of: "progress" | "updates"): Scene => ({
  name: `server-flood-stdio-${of}`,
  async run(lab) {
    const peer = new PipePeer(lab.server("stdio"));
    const { args, count, allowance } = floodOf(lab, of);
    const held = await within(peer.child, allowance, async () => {
      if (of === "updates") peer.send(LISTEN);
      peer.send(withProgress(call("stateless", 2, "flood", args)));
      await flooded(peer.child, count);
    });
    expectText(await peer.listen().answer(2), "Flooded.");
    if (of === "updates") assert(peer.answers.has(1), "The stalled subscriber was not dropped.");
    await peer.expectAlive();
    return `${many(count)} notifications, unread; ${held}`;
  },
});

/** The flood goes to the caller's own stream or, as updates, to a subscriber's. */
const floodedSocket = (era: Era, of: "progress" | "updates"): Scene => ({
  name: `server-flood-http-${era}-${of}`,
  async run(lab) {
    const server = lab.server("http");
    const url = await server.url();
    const [caller, subscriber, connection] = [await dial(url), await dial(url), new RawHttp(url)];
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
    const { args, count } = floodOf(lab, of);
    const body = session
      ? call(era, 2, "flood", `${args},"_meta":{"progressToken":1}`)
      : withProgress(call(era, 2, "flood", args));
    const held = await within(server, lab.limits.unsentBytes, async () => {
      caller.write(
        requestHead(url, "POST", session ?? statelessHeaders("flood"), body.length) + body,
      );
      await flooded(server, count);
    });
    await expectServing(url);
    if (of === "updates") await server.during(streamEnd(subscriber));
    for (const socket of [caller, subscriber]) socket.destroy();
    return `${many(count)} notifications, unread; ${held}`;
  },
});

const manySubscribers: Scene = {
  name: "server-flood-http-subscribers",
  async run(lab) {
    const server = lab.server("http");
    const url = await server.url();
    const headers = statelessHeaders("", "subscriptions/listen");
    const subscribers = await Promise.all(Array.from({ length: 6 }, () => dial(url)));
    for (const socket of subscribers) {
      socket.write(requestHead(url, "POST", headers, LISTEN.length) + LISTEN);
      await until("the subscriber's stream is open", () => socket.bytesRead > 0);
    }
    const { args, count } = floodOf(lab, "updates");
    const connection = new RawHttp(url);
    const held = await within(server, lab.limits.unsentBytes, () =>
      connection.send(statelessHeaders("flood"), call("stateless", 2, "flood", args)),
    );
    await expectServing(url);
    for (const socket of subscribers) socket.destroy();
    connection.close();
    return `${many(count)} notifications, unread by six subscribers; ${held}`;
  },
};

const endlessLine: Scene = {
  name: "server-endless-stdio",
  async run(lab) {
    const peer = new PipePeer(lab.server("stdio")).listen();
    const { stdin } = peer.child.process;
    const bytes = 10 * lab.limits.messageBytes;
    const { head, filler, tail } = padded(1, bytes);
    const held = await within(peer.child, lab.limits.messageBytes, async () => {
      stdin.write(head);
      await pour(stdin, filler);
    });
    assert.match((await peer.answer(1)).error?.message ?? "", /limits\.messageBytes/);
    peer.send(tail);
    await peer.expectAlive();
    return `${mib(bytes)} with no line end, refused before its end; ${held}`;
  },
};

const endlessBody = (pieces: "large" | "tiny"): Scene => ({
  name: `server-endless-http-${pieces}`,
  async run(lab) {
    // A body in one-byte chunks is slow to send, so it is tried against a smaller limit.
    const messageBytes = lab.limits.messageBytes / (pieces === "tiny" ? 16 : 1);
    const server = lab.server("http", { messageBytes });
    const url = await server.url();
    const socket = await dial(url);
    const heard = overhear(socket);
    const held = await within(server, messageBytes, async () => {
      const head = requestHead(url, "POST", "", 0);
      socket.write(head.replace("content-length: 0", "transfer-encoding: chunked"));
      if (pieces === "tiny") socket.write("1\r\nx\r\n".repeat(2 * messageBytes));
      else {
        socket.write(`${(20 * messageBytes).toString(16)}\r\n`);
        await pour(socket, 10 * messageBytes);
      }
      await server.during(until("it is refused", heard));
    });
    assert.match(heard(), /^HTTP\/1.1 413[^]*limits\.messageBytes/);
    socket.destroy();
    await expectServing(url);
    return `a body in ${pieces} chunks, refused past ${mib(messageBytes)}; ${held}`;
  },
});

export const SERVER_PRESSURE: Scene[] = [
  stalledPipe,
  stalledSocket,
  ...(["progress", "updates"] as const).flatMap((of) => [
    floodedPipe(of),
    floodedSocket("stateless", of),
    floodedSocket("handshake", of),
  ]),
  manySubscribers,
  endlessLine,
  endlessBody("large"),
  endlessBody("tiny"),
];
