// Sends the client's side of a transcript to a live server. Before each message, it waits until the
// server has sent everything that the recorded client had received by then. It drives the transport
// directly, with no `Client`, so that the recorded text is sent even if it is invalid.
import { resolveLimits } from "../../protocol/limits.js";
import { ClientError } from "../../session/client/errors.js";
import type { ClientTransport, Inbox } from "../../session/transport.js";
import { idKey, isRecordedId } from "../../transcript/envelope.js";
import type { Transcript } from "../../transcript/format.js";
import { dig, isRecord, readJson, writeJson, type JsonRecord } from "../../transcript/json.js";
import { entryBytes } from "../../transcript/memory.js";
import type { Frame, RecordedMessage } from "../../transcript/types.js";
import { duration } from "../explain/story.js";
import type { Ignores } from "./difference.js";
import { forLiveServer, learn, StandIns } from "./dynamic-values.js";
import type { Mismatch } from "./mismatch.js";
import { keyOfTransportId, outgoingOf, transportId } from "./outgoing.js";
import { scriptsOf, type Direction } from "./script.js";
import { Tally } from "./tally.js";

/** The options of `replayTranscript`. */
export interface ReplayOptions {
  ignores: Ignores;
  /** How much longer than in the recording a message may take. */
  timeoutMs: number;
}

/** How many messages were compared, how many of them were the same, and what did not match. */
export interface Replayed {
  compared: number;
  same: number;
  mismatches: Mismatch[];
}

type Owed = Extract<Direction, { expect: RecordedMessage }>;

/** How long to wait at the end for notifications that arrive later than they were recorded. */
const STRAGGLER_MS = 1000;
/** How much more memory the live server's messages may take than the recorded ones. */
const SURPLUS_BYTES = 512 * 1024 * 1024;
const POLL_MS = 100;
const UNFINISHED: readonly unknown[] = ["working", "input_required"];

const bytesOf = (text: string): number => entryBytes({ kind: "message", from: "server", text });

/** Plays one script to a live server. */
class Driver {
  readonly tally: Tally;
  /** The requests that are in flight, by id. */
  readonly #open = new Map<string, RecordedMessage>();
  /** The responses that the script expects. */
  readonly #answers = new Set<RecordedMessage>();
  /** For each method, how many more requests the script expects from the server. */
  readonly #questions = new Map<unknown, number>();
  /** The ids of requests that were abandoned or never answered. Their live answers are ignored. */
  readonly #unawaited = new Set<string>();
  readonly #liveIds = new Map<RecordedMessage, unknown>();
  /** The methods of notifications that failed to arrive once. They are not waited for again. */
  readonly #silent = new Set<string>();
  /** The memory that the live messages may still take. */
  #room = SURPLUS_BYTES;
  #heard = false;
  #over = false;
  #gone: Error | undefined;
  #wake = (): void => {};

  constructor(
    private readonly transport: ClientTransport,
    private readonly standIns: StandIns,
    private readonly options: ReplayOptions,
  ) {
    this.tally = new Tally(options.ignores, (recorded, live) => {
      if (recorded.kind === "request") this.#liveIds.set(recorded, live.id);
      else if (recorded.kind === "response") learn(standIns, recorded, live);
    });
  }

  async play(script: Direction[]): Promise<void> {
    for (const direction of script) {
      if (!("expect" in direction)) continue;
      const { kind, method, frame } = direction.expect;
      if (frame.messages[0] === direction.expect) this.#room += bytesOf(frame.text);
      if (kind === "response") this.#answers.add(direction.expect);
      if (kind === "request") this.#questions.set(method, (this.#questions.get(method) ?? 0) + 1);
    }
    await this.transport.start(this.#inbox());
    try {
      await this.#follow(script);
    } finally {
      this.#over = true;
      await this.transport.close();
    }
    if (this.#gone && !this.#heard) throw this.#gone;
    this.tally.close();
  }

  async #follow(script: Direction[]): Promise<void> {
    let owed: Owed[] = [];
    let sentAt = 0;
    for (const direction of script) {
      if ("expect" in direction) {
        this.tally.expect(direction.expect);
        owed.push(direction);
        continue;
      }
      await this.#collect(owed, sentAt);
      if (this.#gone)
        return this.tally.report(`The replay stops: ${this.#gone.message}`, direction.entry);
      [owed, sentAt] = [[], direction.time];
      if ("hangUp" in direction) await this.#cancel(direction.hangUp);
      else await this.#send(direction.send);
    }
    await this.#collect(owed, sentAt);
    await this.#until(() => !this.tally.waiting, STRAGGLER_MS);
  }

  async #collect(owed: Owed[], sentAt: number): Promise<void> {
    const began = performance.now();
    for (const { expect, owner, time } of owed) {
      const optional = expect.kind === "notification";
      if (optional && (this.#silent.has(expect.method) || this.options.ignores(expect.method)))
        continue;
      // Once a request has ended, nothing else that belongs to it will arrive.
      const overtaken = (): boolean => Boolean(owner) && this.#open.get(idKey(owner?.id)) !== owner;
      const patience = this.options.timeoutMs + Math.max(0, time - sentAt);
      const left = began + patience - performance.now();
      if (await this.#until(() => this.tally.has(expect) || overtaken(), left)) continue;
      if (optional) this.#silent.add(expect.method);
      if (expect.request) this.#giveUp(expect.request);
      this.tally.miss(expect, this.#gone?.message ?? `nothing came in ${duration(patience)}`);
    }
  }

  /** Waits for a condition. Returns false if the time runs out or the server is lost first. */
  async #until(condition: () => boolean, ms: number): Promise<boolean> {
    if (condition()) return true;
    let late = false;
    const timer = setTimeout(() => ((late = true), this.#wake()), Math.min(ms, 2 ** 31 - 1));
    while (!condition() && !late && !this.#gone) {
      await new Promise<void>((resolve) => (this.#wake = resolve));
    }
    clearTimeout(timer);
    return condition();
  }

  async #send(frame: Frame): Promise<void> {
    const { messages, value, text, session } = frame;
    const [first] = messages;
    if (first?.method === "notifications/cancelled" && first.request) {
      if (session.stateless && this.transport.drop) return this.#cancel(first.request);
      this.#giveUp(first.request);
    }
    const bodies = messages.flatMap((message) => {
      const { kind, id, request, response, body } = message;
      if (kind === "request" && response && this.#answers.has(response))
        this.#unawaited.delete(idKey(id));
      else if (kind === "request" && isRecordedId(id) && frame.replies.length === 0)
        this.#unawaited.add(idKey(id));
      if (kind === "request") this.#open.set(idKey(id), message);
      if (kind !== "response" || !request) return [forLiveServer(this.standIns, message)];
      return this.#liveIds.has(request) ? [{ ...body, id: this.#liveIds.get(request) }] : [];
    });
    if (bodies.length < messages.length && bodies.length === 0) return;
    const live = writeJson(Array.isArray(value) ? bodies : bodies[0]);
    const recorded = writeJson(
      Array.isArray(value) ? messages.map(({ body }) => body) : first?.body,
    );
    // The recorded text is sent where possible. It keeps what parsing loses, such as a repeated
    // key.
    const outgoing = outgoingOf(
      frame,
      live === recorded ? text.replace(/[\r\n]/g, " ") : live,
      bodies[0],
    );
    const delivered = this.transport.send(outgoing);
    if (outgoing.id === undefined) await delivered;
  }

  /** Cancels a request in the way of the live transport, which may differ from the recorded one. */
  async #cancel(request: RecordedMessage): Promise<void> {
    const { id } = request;
    this.#giveUp(request);
    if (this.transport.drop && isRecordedId(id)) return this.transport.drop(transportId(id));
    const method = "notifications/cancelled";
    await this.transport.send({
      method,
      text: writeJson({ jsonrpc: "2.0", method, params: { requestId: id } }),
    });
  }

  #giveUp(request: RecordedMessage): void {
    const { id } = request;
    this.tally.excuseProgress(request);
    this.#open.delete(idKey(id));
    this.#unawaited.add(idKey(id));
  }

  #hear(live: JsonRecord): void {
    const { id, method } = live;
    if (method === undefined) return this.#hearAnswer(live);
    const left = this.#questions.get(method) ?? 0;
    if (id !== undefined) this.#questions.set(method, left - 1);
    if (id === undefined || left > 0) return this.tally.hear(live);
    // The recording has no answer left for this request, and the server must not wait forever.
    const refusal = { error: { code: -32601, message: "The recording holds no answer to this." } };
    const answer = method === "ping" ? { result: {} } : refusal;
    void this.transport.send({ text: writeJson({ jsonrpc: "2.0", id, ...answer }) });
    if (method !== "ping") this.tally.surplus(live);
  }

  #hearAnswer(live: JsonRecord): void {
    const key = idKey(live.id);
    const request = this.#open.get(key);
    if (request && isBehind(request, live)) {
      setTimeout(() => {
        if (!this.#over && this.#open.get(key) === request) void this.#send(request.frame);
      }, POLL_MS).unref();
      return;
    }
    this.#open.delete(key);
    if (!this.#unawaited.has(key)) this.tally.hear(live);
  }

  #inbox(): Inbox {
    const lose = (error: Error): void => {
      if (!this.#over) this.#gone ??= error;
      this.#wake();
    };
    return {
      limits: resolveLimits(),
      message: (text) => {
        if (this.#over || this.#room < 0) return;
        if ((this.#room -= bytesOf(text)) < 0)
          return lose(new Error("The server said far more than the recording holds."));
        for (const live of [readJson(text)].flat().filter(isRecord)) {
          this.#heard = true;
          this.#hear(live);
        }
        this.#wake();
      },
      warning: (text) => void (this.#over || this.tally.report(text)),
      failed: (id, error) => {
        const request = this.#open.get(keyOfTransportId(id));
        if (this.#over || !request) return;
        if (!this.#heard && isOutOfReach(error)) return lose(error);
        this.#giveUp(request);
        for (const answer of request.response ? [request.response] : request.frame.replies) {
          this.tally.miss(answer, error.message);
        }
        this.#wake();
      },
      awaits: (id) => this.#open.has(keyOfTransportId(id)),
      withUser: (wait) => wait(),
      stale() {},
      sessionLost() {},
      closed: lose,
    };
  }
}

/** Whether an error means that the server cannot be reached, or refuses our credentials. */
function isOutOfReach(error: Error): boolean {
  // Any other kind of error comes from a login.
  if (!(error instanceof ClientError)) return true;
  return error.kind === "network" || [401, 403, 404, 502, 503, 504].includes(error.status ?? 0);
}

/** Whether a live poll found its task at an earlier stage than the recorded poll did. */
function isBehind({ method, result }: RecordedMessage, live: JsonRecord): boolean {
  const status = dig(live, "result", "status");
  if (method !== "tasks/get" || !result || !UNFINISHED.includes(status)) return false;
  return result.status !== "working" && result.status !== status;
}

/**
 * Sends a transcript's client side to a server, and compares the server's messages with the
 * recorded ones. It rejects if the server cannot be reached.
 */
export async function replay(
  transcript: Transcript,
  connect: () => ClientTransport,
  options: ReplayOptions,
): Promise<Replayed> {
  const scripts = scriptsOf(transcript);
  if (scripts.length === 0) throw new Error("The client says nothing in this transcript.");
  const standIns = new StandIns();
  const replayed: Replayed = { compared: 0, same: 0, mismatches: [] };
  for (const script of scripts) {
    const driver = new Driver(connect(), standIns, options);
    await driver.play(script);
    replayed.compared += driver.tally.compared;
    replayed.same += driver.tally.same;
    replayed.mismatches = replayed.mismatches.concat(driver.tally.mismatches);
  }
  return replayed;
}
