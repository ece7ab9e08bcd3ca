// Reading event streams, and picking them up again where they broke off.
import type { Id } from "../../../jsonrpc/codec.js";
import { ClientError, failedBy } from "../../../session/client/errors.js";
import { backoffMs, sleep } from "../../../util/async.js";
import { mediaType } from "../../../util/http/body.js";
import type { HttpResponse } from "../../../util/http/client-adapter.js";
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
/** A stream that lasted this long was healthy, and its end starts the backoff afresh. */
const HEALTHY_MS = 10_000;

/** Whether a response is an open event stream. */
export function isEventStream(answer: HttpResponse): boolean {
  return answer.status === 200 && mediaType(answer.header("content-type")) === "text/event-stream";
}

/** One stream, over as many connections as it takes. */
class Cursor {
  lastEventId: string | undefined;
  retryMs: number | undefined;

  constructor(private readonly client: HttpClient) {}

  /** Reads one connection to its end, and gives what broke it, if anything did. */
  read(answer: HttpResponse, afterMessage?: () => void): Promise<unknown> {
    return this.client
      .events(answer, ({ event, data, id, retry }) => {
        // An id that no header could carry is of no use.
        if (id !== undefined) this.lastEventId = /^[\x20-\x7e]+$/.test(id) ? id : undefined;
        this.retryMs = retry ?? this.retryMs;
        if (!data?.trim() || (event && event !== "message")) return;
        this.client.inbox.message(data);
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
  const cursor = new Cursor(client);
  const read = (answer: HttpResponse): Promise<unknown> =>
    cursor.read(answer, () => inbox.awaits(id) || onAnswer());
  let cause = await read(first);
  for (let failures = 0; inbox.awaits(id);) {
    const before = cursor.lastEventId;
    if (!reopen || before === undefined || failures >= ATTEMPTS || failedBy(cause, "invalid")) {
      const broke = failedBy(cause, "http", "network") ? new Error(cause.message) : cause;
      throw networkFailure(url, "ended the stream before the answer came", broke);
    }
    await cursor.pause(failures > 0 ? backoffMs(failures - 1) : 0, signal);
    const answer = await reopen(before, signal).catch((error: unknown) => void (cause = error));
    if (answer && isEventStream(answer)) {
      cause = await read(answer);
      // A server that gave a `retry` may hang up with no news as often as it likes.
      const alive = cursor.lastEventId !== before || (cursor.retryMs !== undefined && !cause);
      failures = alive ? 0 : failures + 1;
    } else {
      if (answer) cause = await client.failure(answer);
      if (answer?.status === 404) cause = new Error("it has forgotten the session");
      failures = answer && answer.status < 500 ? ATTEMPTS : failures + 1;
    }
  }
}

/** Keeps a session's standalone stream open, if the server offers one. Rejects once aborted. */
export async function keepStandalone(
  client: HttpClient,
  reopen: Reopen,
  { signal, onSettled, onLost }: { signal: AbortSignal; onSettled(): void; onLost(): void },
): Promise<void> {
  const { inbox } = client;
  const cursor = new Cursor(client);
  let offered = false;
  for (let failures = 0, first = true; ; failures++, first = false) {
    const { lastEventId } = cursor;
    const answer = await reopen(lastEventId, signal).catch((error: unknown) => {
      if (error instanceof ClientError && error.kind === "network") return undefined;
      throw error;
    });
    onSettled();
    if (answer && isEventStream(answer)) {
      if (!first && lastEventId === undefined) inbox.stale();
      offered = true;
      const openedAt = performance.now();
      const broke = await cursor.read(answer);
      if (failedBy(broke, "invalid")) {
        inbox.warning(messageOf(broke));
        // Resuming would only bring the same message again.
        cursor.lastEventId = undefined;
      }
      const polled = cursor.retryMs !== undefined && !broke;
      if (polled || performance.now() - openedAt > HEALTHY_MS) failures = 0;
    } else if (answer) {
      const failure = await client.failure(answer);
      const passing = answer.status >= 500 || answer.status === 409 || answer.status === 429;
      // A server with no route for GET says 404 too, so that counts only once there was a stream.
      if (offered && answer.status === 404) return onLost();
      if (!passing && lastEventId === undefined) {
        if (offered) inbox.warning(`Notifications have stopped. ${failure.message}`);
        return;
      }
      if (!passing) cursor.lastEventId = undefined;
    }
    await cursor.pause(backoffMs(failures), signal);
  }
}
