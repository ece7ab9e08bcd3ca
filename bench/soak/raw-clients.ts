// Clients that misbehave, and share no code with Tenon.
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { createInterface, type Interface } from "node:readline";
import type { Writable } from "node:stream";
import type { Child } from "../drivers/child.js";
import { addition, call, expectSum, type Answer } from "../drivers/messages.js";
import { openSession, statelessHeaders } from "../drivers/http.js";
import { messagesOf, RawHttp, requestHead } from "../drivers/raw-http.js";

const BLOCK = Buffer.alloc(65_536, "x");

/** Writes filler as fast as it is read. It stops early if the stream is destroyed. */
export async function writeFiller(output: Writable, bytes: number): Promise<void> {
  for (let left = bytes; left > 0 && !output.destroyed; left -= BLOCK.length)
    await new Promise((written) => output.write(BLOCK.subarray(0, left), written));
}

/** The two ends of a call of `length`, and how much filler makes it exactly `bytes` long. */
export function padded(id: number, bytes: number): { head: string; filler: number; tail: string } {
  const [head = "", tail = ""] = call("stateless", id, "length", '{"text":"|"}').split("|");
  return { head, filler: bytes - head.length - tail.length, tail };
}

/** The ids from 1 to `count`, or as many that follow `after`. */
export const idsOf = (count: number, after = 0): number[] =>
  Array.from({ length: count }, (_, index) => after + index + 1);

/** Throws unless exactly the first `count` answers are results, and the rest name a limit. */
export function expectRefusedAfter(count: number, answers: Answer[], limit: RegExp): void {
  for (const { error } of answers.slice(0, count)) assert.equal(error, undefined);
  for (const { error } of answers.slice(count)) assert.match(error?.message ?? "", limit);
}

/** Adds a progress token to a stateless call. */
export const withProgress = (message: string): string =>
  message.replace('"_meta":{', '"_meta":{"progressToken":1,');

/** A stateless client on a server's standard streams. It reads nothing until `listen`. */
export class RawStdioClient {
  /** Answers by id, with long texts cut short. */
  readonly answers = new Map<number | undefined, Answer>();
  readonly methods = new Map<string, number>();
  #repeated: number | undefined;
  #lines!: Interface;

  constructor(readonly child: Child) {}

  listen(): this {
    this.#lines = createInterface(this.child.process.stdout).on("line", (line) => {
      const message: Answer = JSON.parse(line);
      const { id, method, result } = message;
      if (method) return void this.methods.set(method, (this.methods.get(method) ?? 0) + 1);
      if (this.answers.has(id)) this.#repeated = id;
      const [block] = result?.content ?? [];
      if (block && block.text.length > 1000) block.text = `${block.text.length} characters`;
      this.answers.set(id, message);
    });
    return this;
  }

  send(line: string): void {
    this.child.process.stdin.write(`${line}\n`);
  }

  /** Sends a line, and waits until the server has taken it. */
  async write(line: string): Promise<void> {
    await new Promise((written) => this.child.process.stdin.write(`${line}\n`, written));
  }

  cancel(requestId: number): void {
    this.send(
      JSON.stringify({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId } }),
    );
  }

  async answer(id: number): Promise<Answer> {
    while (!this.answers.has(id)) await this.child.waitFor(once(this.#lines, "line"));
    if (this.#repeated !== undefined) throw new Error(`${this.#repeated} was answered twice.`);
    return this.answers.get(id)!;
  }

  /** Sends requests with these ids, a hundred at a time, and gives their answers. */
  async askAll(ids: number[], lineOf: (id: number) => string): Promise<Answer[]> {
    const answers: Answer[] = [];
    for (let at = 0; at < ids.length; at += 100) {
      const batch = ids.slice(at, at + 100);
      for (const id of batch) this.send(lineOf(id));
      for (const id of batch) answers.push(await this.answer(id));
    }
    return answers;
  }

  ask(id: number, line: string): Promise<Answer> {
    this.send(line);
    return this.answer(id);
  }

  /** Throws unless the connection still serves. */
  async expectAlive(id = -1): Promise<void> {
    expectSum(await this.ask(id, addition("stateless", id)), id);
  }
}

/** Opens a socket, which reads nothing until it has a `data` listener. */
export async function openSocket(url: URL): Promise<Socket> {
  const socket = connect(Number(url.port), url.hostname);
  await once(socket, "connect");
  return socket.on("error", () => {});
}

/** Starts reading, and returns a function that gives the first few kilobytes received. */
export function captureStart(socket: Socket): () => string {
  let text = "";
  socket.on("data", (chunk) => (text += text.length < 4096 ? chunk.toString("latin1") : ""));
  return () => text;
}

/** Reads a chunked response to its end, or to the end of its connection. */
export function streamEnd(socket: Socket): Promise<void> {
  let last = "";
  return new Promise((ended) => {
    if (socket.destroyed) return ended();
    socket.on("close", () => ended());
    socket.on("data", (chunk) => {
      last = (last + chunk.subarray(-7).toString("latin1")).slice(-7);
      if (last === "\r\n0\r\n\r\n") ended();
    });
  });
}

/** Throws unless the endpoint still serves. */
export async function expectServing(url: URL): Promise<void> {
  const connection = new RawHttp(url);
  const answer = await connection.send(statelessHeaders("add"), addition("stateless", 1));
  connection.close();
  expectSum(messagesOf<Answer>(answer)[0], 1);
}

/** Opens a session and its stream, and abandons both. It gives the start of the stream's response. */
export async function abandonSession(url: URL, connection: RawHttp, headers = ""): Promise<string> {
  const session = await openSession(connection);
  const listening = await openSocket(url);
  listening.write(requestHead(url, "GET", session + headers, 0));
  const [start] = await once(listening, "data");
  listening.resetAndDestroy();
  return String(start);
}
