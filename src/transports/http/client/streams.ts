// Reads event streams, and resumes them with `Last-Event-ID` where they broke off.
// Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/transports#resumability-and-redelivery
import type { Id } from "../../../jsonrpc/codec.js";
import { failedBy, isRetryable } from "../../../session/client/errors.js";
import { sleep } from "../../../util/async.js";
import { mediaType } from "../../../util/http/body.js";
import type { HttpResponse } from "../../../util/http/client-adapter.js";
import { Backoff } from "../../../util/retry.js";
import { messageOf } from "../../../util/text.js";
import { networkFailure } from "./failures.js";
import type { HttpClient, ReceivedResponse } from "./http-client.js";

/** Opens a stream of the session with a GET. */
export type Reopen = (
  lastEventId: string | undefined,
  signal: AbortSignal,
) => Promise<ReceivedResponse>;

/** How often in a row a request's stream may fail to reopen before it counts as dead. */
const ATTEMPTS = 3;
const SHORTEST_RETRY_MS = 10;

/** Whether a response is an open event stream. */
export function isEventStream(answer: HttpResponse): boolean {
  return answer.status === 200 && mediaType(answer.header("content-type")) === "text/event-stream";
}

/** One stream, over as many connections as it takes. */
class ResumableStream {
  lastEventId: string | undefined;
  retryMs: number | undefined;

  constructor(
    private readonly client: HttpClient,
    /** The request that the stream answers. The standalone stream has none. */
    private readonly request?: Id,
  ) {}

  /** Reads one connection to its end, and gives what broke it, if anything did. */
  read(answer: HttpResponse, afterMessage?: () => void): Promise<unknown> {
    return this.client
      .events(answer, ({ event, data, id, retry }) => {
        // An id that no header could carry is of no use.
        if (id !== undefined) this.lastEventId = /^[\x20-\x7e]+$/.test(id) ? id : undefined;
        this.retryMs = retry ?? this.retryMs;
        if (!data?.trim() || (event && event !== "message")) return;
        this.client.inbox.message(data, this.request);
        afterMessage?.();
      })
      .catch((error: unknown) => error);
  }

  pause(backoff: number, signal: AbortSignal): Promise<void> {
    return sleep(Math.max(this.retryMs ?? 0, backoff, SHORTEST_RETRY_MS), signal);
  }
}

/** Reads the stream of a request until the answer has come. Throws if it never will. */
export async function readAnswer(
  client: HttpClient,
  id: Id,
  first: HttpResponse,
  { signal, reopen, onAnswer }: { signal: AbortSignal; reopen?: Reopen; onAnswer: () => void },
): Promise<void> {
  const { inbox, url } = client;
  const stream = new ResumableStream(client, id);
  const read = (answer: HttpResponse): Promise<unknown> =>
    stream.read(answer, () => inbox.awaits(id) || onAnswer());
  let cause = await read(first);
  const backoff = new Backoff();
  for (let failures = 0; inbox.awaits(id);) {
    const before = stream.lastEventId;
    if (!reopen || before === undefined || failures >= ATTEMPTS || failedBy(cause, "invalid")) {
      const broke = failedBy(cause, "http", "network") ? new Error(cause.message) : cause;
      throw networkFailure(url, "ended the stream before the answer came", broke);
    }
    await stream.pause(failures > 0 ? backoff.nextMs() : 0, signal);
    const answer = await reopen(before, signal).catch((error: unknown) => void (cause = error));
    if (answer && isEventStream(answer)) {
      cause = await read(answer);
      // A server that gave a `retry` may hang up with no news as often as it likes.
      const alive = stream.lastEventId !== before || (stream.retryMs !== undefined && !cause);
      failures = alive ? 0 : failures + 1;
      if (alive) backoff.reset();
    } else {
      if (answer) cause = await client.failure(answer);
      const isFinal = answer && !isRetryable(cause);
      if (answer?.status === 404) cause = new Error("it has forgotten the session");
      failures = isFinal ? ATTEMPTS : failures + 1;
    }
  }
}

interface StandaloneOptions {
  signal: AbortSignal;
  /** Is called whenever a try to open the stream has ended. */
  onSettled(): void;
  /** Ends the session if this status means that the server has forgotten it, and says so. */
  endIfLost(status: number): Promise<boolean>;
}

/** Keeps a session's standalone stream open, if the server offers one. Rejects once aborted. */
export async function keepStandalone(
  client: HttpClient,
  reopen: Reopen,
  { signal, onSettled, endIfLost }: StandaloneOptions,
): Promise<void> {
  const { inbox } = client;
  const stream = new ResumableStream(client);
  let offered = false;
  const backoff = new Backoff();
  for (let first = true; ; first = false) {
    const { lastEventId } = stream;
    const answer = await reopen(lastEventId, signal).catch((error: unknown) => {
      if (failedBy(error, "network")) return undefined;
      throw error;
    });
    onSettled();
    if (answer && isEventStream(answer)) {
      if (!first && lastEventId === undefined) inbox.stale();
      offered = true;
      const openedAt = performance.now();
      const broke = await stream.read(answer);
      if (failedBy(broke, "invalid")) {
        inbox.warning(messageOf(broke));
        // Resuming would only bring the same message again.
        stream.lastEventId = undefined;
      }
      const polled = stream.retryMs !== undefined && !broke;
      if (polled) backoff.reset();
      else backoff.resetIfHealthy(openedAt);
    } else if (answer) {
      const failure = await client.failure(answer);
      // A 409 says that the server has not yet noticed the end of the last connection.
      const isTemporary = isRetryable(failure) || answer.status === 409;
      // A server with no route for GET says 404 too, so that counts only once there was a stream.
      if (offered && (await endIfLost(answer.status))) return;
      if (!isTemporary && lastEventId === undefined) {
        if (offered) inbox.warning(`Notifications have stopped. ${failure.message}`);
        return;
      }
      if (!isTemporary) stream.lastEventId = undefined;
      else if (first) inbox.warning(`Notifications cannot come yet. ${failure.message}`);
    }
    await stream.pause(backoff.nextMs(), signal);
  }
}
