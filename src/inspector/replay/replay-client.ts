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
import { formatDuration } from "../explain/format.js";
import { clientScriptsOf, type ScriptStep } from "./client-script.js";
import { ReplayComparison } from "./comparison.js";
import type { IgnoreFilter } from "./difference.js";
import { forLiveServer, learnLiveValues, LiveValues } from "./dynamic-values.js";
import type { Mismatch } from "./mismatch.js";
import { keyOfTransportId, outgoingOf, transportId } from "./outgoing.js";

/** The options of `replayTranscript`. */
export interface ReplayOptions {
  ignores: IgnoreFilter;
  /** How much longer than in the recording a message may take. */
  timeoutMs: number;
}

/** How many messages were compared, how many of them were the same, and what did not match. */
export interface ReplayResult {
  compared: number;
  same: number;
  mismatches: Mismatch[];
}

type Expectation = Extract<ScriptStep, { expect: RecordedMessage }>;

/** How long to wait at the end for notifications that arrive later than they were recorded. */
const LATE_NOTIFICATION_MS = 1000;
/** How much more memory the live server's messages may take than the recorded ones. */
const SURPLUS_BYTES = 512 * 1024 * 1024;
const POLL_MS = 100;
const UNFINISHED: readonly unknown[] = ["working", "input_required"];

const bytesOf = (text: string): number => entryBytes({ kind: "message", from: "server", text });

/** Plays one script to a live server. */
class ReplayClient {
  readonly comparison: ReplayComparison;
  /** The requests that are in flight, by id. */
  readonly #inFlight = new Map<string, RecordedMessage>();
  /** The responses that the script expects. */
  readonly #expectedResponses = new Set<RecordedMessage>();
  /** For each method, how many more requests the script expects from the server. */
  readonly #serverRequestsLeft = new Map<unknown, number>();
  /** The ids of requests that were abandoned or never answered. Their live answers are ignored. */
  readonly #unawaited = new Set<string>();
  readonly #liveIds = new Map<RecordedMessage, unknown>();
  /** The methods of notifications that failed to arrive once. They are not waited for again. */
  readonly #missingNotifications = new Set<string>();
  /** The memory that the live messages may still take. */
  #bytesLeft = SURPLUS_BYTES;
  #hasReceived = false;
  #finished = false;
  #connectionError: Error | undefined;
  #wake = (): void => {};

  constructor(
    private readonly transport: ClientTransport,
    private readonly liveValues: LiveValues,
    private readonly options: ReplayOptions,
  ) {
    this.comparison = new ReplayComparison(options.ignores, (recorded, live) => {
      if (recorded.kind === "request") this.#liveIds.set(recorded, live.id);
      else if (recorded.kind === "response") learnLiveValues(liveValues, recorded, live);
    });
  }

  async play(script: ScriptStep[]): Promise<void> {
    for (const step of script) {
      if (!("expect" in step)) continue;
      const { kind, method, frame } = step.expect;
      if (frame.messages[0] === step.expect) this.#bytesLeft += bytesOf(frame.text);
      if (kind === "response") this.#expectedResponses.add(step.expect);
      if (kind === "request")
        this.#serverRequestsLeft.set(method, (this.#serverRequestsLeft.get(method) ?? 0) + 1);
    }
    await this.transport.start(this.#inbox());
    try {
      await this.#runSteps(script);
    } finally {
      this.#finished = true;
      await this.transport.close();
    }
    if (this.#connectionError && !this.#hasReceived) throw this.#connectionError;
    this.comparison.close();
  }

  async #runSteps(script: ScriptStep[]): Promise<void> {
    let expected: Expectation[] = [];
    let sentAt = 0;
    for (const step of script) {
      if ("expect" in step) {
        this.comparison.expect(step.expect);
        expected.push(step);
        continue;
      }
      await this.#awaitExpected(expected, sentAt);
      if (this.#connectionError)
        return this.comparison.report(
          `The replay stops: ${this.#connectionError.message}`,
          step.entry,
        );
      [expected, sentAt] = [[], step.time];
      if ("hangUp" in step) await this.#cancel(step.hangUp);
      else await this.#send(step.send);
    }
    await this.#awaitExpected(expected, sentAt);
    await this.#waitUntil(() => !this.comparison.waiting, LATE_NOTIFICATION_MS);
  }

  async #awaitExpected(expected: Expectation[], sentAt: number): Promise<void> {
    const began = performance.now();
    for (const { expect, owner, time } of expected) {
      const optional = expect.kind === "notification";
      if (
        optional &&
        (this.#missingNotifications.has(expect.method) || this.options.ignores(expect.method))
      )
        continue;
      // Once a request has ended, nothing else that belongs to it will arrive.
      const ownerEnded = (): boolean =>
        Boolean(owner) && this.#inFlight.get(idKey(owner?.id)) !== owner;
      const allowedMs = this.options.timeoutMs + Math.max(0, time - sentAt);
      const left = began + allowedMs - performance.now();
      if (await this.#waitUntil(() => this.comparison.isSettled(expect) || ownerEnded(), left))
        continue;
      if (optional) this.#missingNotifications.add(expect.method);
      if (expect.request) this.#abandon(expect.request);
      this.comparison.reportMissing(
        expect,
        this.#connectionError?.message ?? `nothing came in ${formatDuration(allowedMs)}`,
      );
    }
  }

  /** Waits for a condition. Returns false if the time runs out or the server is lost first. */
  async #waitUntil(condition: () => boolean, ms: number): Promise<boolean> {
    if (condition()) return true;
    let late = false;
    const expire = (): void => {
      late = true;
      this.#wake();
    };
    const timer = setTimeout(expire, Math.min(ms, 2 ** 31 - 1));
    while (!condition() && !late && !this.#connectionError) {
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
      this.#abandon(first.request);
    }
    const bodies = messages.flatMap((message) => {
      const { kind, id, request, response, body } = message;
      if (kind === "request" && response && this.#expectedResponses.has(response))
        this.#unawaited.delete(idKey(id));
      else if (kind === "request" && isRecordedId(id) && frame.replies.length === 0)
        this.#unawaited.add(idKey(id));
      if (kind === "request") this.#inFlight.set(idKey(id), message);
      if (kind !== "response" || !request) return [forLiveServer(this.liveValues, message)];
      return this.#liveIds.has(request) ? [{ ...body, id: this.#liveIds.get(request) }] : [];
    });
    if (bodies.length < messages.length && bodies.length === 0) return;
    const live = writeJson(Array.isArray(value) ? bodies : bodies[0]);
    const recorded = writeJson(
      Array.isArray(value) ? messages.map(({ body }) => body) : first?.body,
    );
    // The recorded text is preferred, since it keeps what parsing loses, such as a repeated key.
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
    this.#abandon(request);
    if (this.transport.drop && isRecordedId(id)) return this.transport.drop(transportId(id));
    const method = "notifications/cancelled";
    await this.transport.send({
      method,
      text: writeJson({ jsonrpc: "2.0", method, params: { requestId: id } }),
    });
  }

  #abandon(request: RecordedMessage): void {
    const { id } = request;
    this.comparison.allowExtraProgress(request);
    this.#inFlight.delete(idKey(id));
    this.#unawaited.add(idKey(id));
  }

  #receive(live: JsonRecord): void {
    const { id, method } = live;
    if (method === undefined) return this.#receiveResponse(live);
    const left = this.#serverRequestsLeft.get(method) ?? 0;
    if (id !== undefined) this.#serverRequestsLeft.set(method, left - 1);
    if (id === undefined || left > 0) return this.comparison.receive(live);
    // The recording has no answer left for this request, and the server must not wait forever.
    const refusal = { error: { code: -32601, message: "The recording holds no answer to this." } };
    const answer = method === "ping" ? { result: {} } : refusal;
    void this.transport.send({ text: writeJson({ jsonrpc: "2.0", id, ...answer }) });
    if (method !== "ping") this.comparison.reportUnexpected(live);
  }

  #receiveResponse(live: JsonRecord): void {
    const key = idKey(live.id);
    const request = this.#inFlight.get(key);
    // A live task may need more polls than the recorded one did, so the poll is repeated.
    if (request && isBehind(request, live)) {
      setTimeout(() => {
        if (!this.#finished && this.#inFlight.get(key) === request) void this.#send(request.frame);
      }, POLL_MS).unref();
      return;
    }
    this.#inFlight.delete(key);
    if (!this.#unawaited.has(key)) this.comparison.receive(live);
  }

  #inbox(): Inbox {
    const lose = (error: Error): void => {
      if (!this.#finished) this.#connectionError ??= error;
      this.#wake();
    };
    return {
      limits: resolveLimits(),
      message: (text) => {
        if (this.#finished || this.#bytesLeft < 0) return;
        if ((this.#bytesLeft -= bytesOf(text)) < 0)
          return lose(new Error("The server said far more than the recording holds."));
        for (const live of [readJson(text)].flat().filter(isRecord)) {
          this.#hasReceived = true;
          this.#receive(live);
        }
        this.#wake();
      },
      warning: (text) => void (this.#finished || this.comparison.report(text)),
      failed: (id, error) => {
        const request = this.#inFlight.get(keyOfTransportId(id));
        if (this.#finished || !request) return;
        if (!this.#hasReceived && isUnreachable(error)) return lose(error);
        this.#abandon(request);
        for (const answer of request.response ? [request.response] : request.frame.replies) {
          this.comparison.reportMissing(answer, error.message);
        }
        this.#wake();
      },
      awaits: (id) => this.#inFlight.has(keyOfTransportId(id)),
      withUser: (wait) => wait(),
      stale() {},
      sessionLost() {},
      closed: lose,
    };
  }
}

/** Whether an error means that the server cannot be reached, or refuses our credentials. */
function isUnreachable(error: Error): boolean {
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
export async function replayTranscript(
  transcript: Transcript,
  connect: () => ClientTransport,
  options: ReplayOptions,
): Promise<ReplayResult> {
  const scripts = clientScriptsOf(transcript);
  if (scripts.length === 0) throw new Error("The client says nothing in this transcript.");
  const liveValues = new LiveValues();
  const result: ReplayResult = { compared: 0, same: 0, mismatches: [] };
  for (const script of scripts) {
    const client = new ReplayClient(connect(), liveValues, options);
    await client.play(script);
    result.compared += client.comparison.compared;
    result.same += client.comparison.same;
    result.mismatches = result.mismatches.concat(client.comparison.mismatches);
  }
  return result;
}
