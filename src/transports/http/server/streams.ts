// The streams of a handshake session. An event's id names its stream and its place in it.
import { RESUME_MS, StreamLogs, type LogEntry } from "../../../cluster/shared-events.js";
import type { Sessions } from "../../../cluster/shared-sessions.js";
import { encode, type Id } from "../../../jsonrpc/codec.js";
import { principalOf, type Caller } from "../../../primitives/context.js";
import { McpCode } from "../../../protocol/methods.js";
import { LOG_LEVELS } from "../../../protocol/types.js";
import { STANDALONE, type HeldSession } from "../../../session/server/held-session.js";
import { unref } from "../../../util/async.js";
import { deny, type HttpExchange } from "../../../util/http/exchange.js";
import type { EndpointState } from "./endpoint-state.js";
import { EventStream } from "./event-stream.js";
import type { Outflow } from "./reply.js";

/** `r` marks the stream of a request, and `s` a standalone one. */
const EVENT_ID = /^([rs][\da-f-]{36})_(\d{1,15})$/;
/** How long a client should wait before it reconnects. */
const RETRY_MS = 500;
const ORPHANED = {
  code: McpCode.Unavailable,
  message: "The server instance that ran this request stopped. The request may be partly done.",
};

const FORGOTTEN =
  "That stream is unknown, or is no longer kept. Its request may or may not have taken effect.";

/** Tells a client that it will never get some events of a stream, at a level that it wants. */
function gapNotice({ session }: HeldSession, count: number): string {
  const wanted = session.settings?.logLevel ?? "warning";
  const level = LOG_LEVELS.indexOf(wanted) > LOG_LEVELS.indexOf("warning") ? wanted : "warning";
  const data = `This stream resumes with a gap: ${count} of its events are no longer kept (limits.replayEvents, or the size of its log).`;
  return encode({ kind: "notification", method: "notifications/message", params: { level, data } });
}

/** Opens and resumes the streams of one endpoint's sessions. */
export class Streams {
  readonly #logs: StreamLogs;

  constructor(
    private readonly site: EndpointState,
    private readonly sessions: Sessions,
  ) {
    this.#logs = new StreamLogs(site.core);
  }

  /** The stream that answers a POST. */
  forRequest(held: HeldSession, connection: EventStream, request: Id | undefined): Outflow {
    const stream = `r${crypto.randomUUID()}`;
    held.attach(stream, connection);
    const outflow = this.#write(held, stream, connection, request);
    this.#pollLater(held, connection);
    return outflow;
  }

  /** Serves a GET: the standalone stream, or the rest of a stream that was cut. */
  async open(exchange: HttpExchange, held: HeldSession, caller: Caller): Promise<void> {
    const lastEventId = exchange.header("last-event-id");
    const [, stream, at] = EVENT_ID.exec(lastEventId ?? "") ?? [];
    if (lastEventId && !stream) return deny(exchange, 400, "The Last-Event-ID is not one of ours.");
    if (stream?.startsWith("r")) return this.#resume(exchange, held, stream, Number(at));
    const push = this.#openStandalone(exchange, held, caller);
    if (!stream) return;
    await this.#catchUp(held, stream, Number(at), push);
  }

  close(): void {
    this.#logs.close();
  }

  #write(held: HeldSession, stream: string, connection: EventStream, request?: Id): Outflow {
    const log = this.#logs.writer(held.id, stream, request);
    let at = 0;
    const emit = (data: string, last: boolean, retry?: number): Promise<unknown> => {
      // A reader that is behind can resume once it has taken what was written.
      if (!last && connection.stalled) connection.end();
      if (data || !last) connection.write({ id: `${stream}_${at}`, retry, data });
      return log(at++, data, last);
    };
    if (held.session.settings?.features.polledStreams) void emit("", false, RETRY_MS);
    return {
      send(data) {
        void emit(data, false);
        return true;
      },
      async end(data = "") {
        const stored = emit(data, true);
        connection.end();
        await stored;
      },
    };
  }

  #pollLater(held: HeldSession, connection: EventStream): void {
    const { pollAfterMs } = this.site;
    if (pollAfterMs === undefined || !held.session.settings?.features.polledStreams) return;
    connection.at(Date.now() + pollAfterMs, () => connection.end());
  }

  /** Changes are logged for a while after the connection ends, in case the client comes back. */
  #openStandalone(
    exchange: HttpExchange,
    held: HeldSession,
    caller: Caller,
  ): (text: string) => void {
    const connection = new EventStream(exchange, this.site);
    const outflow = this.#write(held, `s${crypto.randomUUID()}`, connection);
    let endedAt = Infinity;
    const push = (text: string): void => {
      if (Date.now() - endedAt < RESUME_MS) return void outflow.send(text);
      held.session.pushTo(undefined);
      void outflow.end(undefined);
    };
    held.attach(STANDALONE, connection, () => (endedAt = Date.now()));
    this.sessions.takeOver(held, STANDALONE);
    if (connection.open) held.session.pushTo(push);
    connection.at(principalOf(caller)?.expiresAt, () => connection.end());
    return push;
  }

  /** Sends what a standalone stream carried after an event. If that is not known in full, all has changed. */
  async #catchUp(
    held: HeldSession,
    stream: string,
    after: number,
    push: (text: string) => void,
  ): Promise<void> {
    const { store, limits } = this.site.core;
    const everything = (): void => held.session.everyChange().forEach(push);
    const entries = await this.#logs.read(held.id, stream).catch(() => []);
    const last = entries.at(-1);
    if (!last || entries.some((entry) => entry.last)) return everything();
    // Changes go to the new stream now. A client that gets no event of it will name this one again.
    void this.#logs.writer(held.id, stream, undefined)(last.at + 1, "", true);
    const missed = new Set(entries.map(({ at }) => at).filter((at) => at > after));
    if (missed.size < last.at - after) return everything();
    const writerStopped = (): Promise<boolean> => this.#logs.isOrphan(last, 0).catch(() => true);
    if (await writerStopped()) return everything();
    for (const { at, data } of entries) if (at > after) push(data);
    // A writer that has only just stopped still holds its lease.
    const lookAgain = (): void => void writerStopped().then((stopped) => stopped && everything());
    if (store.shared) unref(setTimeout(lookAgain, limits.leaseMs));
  }

  /** Replays a request's stream from the log, then follows it, whichever instance writes it. */
  async #resume(
    exchange: HttpExchange,
    held: HeldSession,
    stream: string,
    after: number,
  ): Promise<void> {
    const logs = this.#logs;
    const early: LogEntry[] = [];
    let hear = (entry: LogEntry): void => void early.push(entry);
    const unfollow = await logs.follow(held.id, stream, (entry) => hear(entry));
    const unfinished = logs.unfinished(held.id, stream);
    const entries = await logs.read(held.id, stream).catch((error: unknown) => {
      unfollow();
      throw error;
    });
    const known = entries[0] ?? unfinished;
    if (!known) {
      unfollow();
      return deny(exchange, 400, FORGOTTEN);
    }
    const connection = new EventStream(exchange, this.site);
    let sent = after;
    const deliver = ({ at, data, last }: LogEntry): void => {
      if (at > sent + 1)
        connection.write({ id: `${stream}_${at - 1}`, data: gapNotice(held, at - sent - 1) });
      if (at > sent && data) connection.write({ id: `${stream}_${at}`, data });
      sent = Math.max(sent, at);
      if (last) connection.end();
    };
    // A dead writer announces nothing, and an outage loses announcements.
    const lookAgain = async (): Promise<void> => {
      const orphaned = await logs.isOrphan(known);
      (await logs.read(held.id, stream)).forEach(deliver);
      if (!orphaned) return;
      const data = encode({ kind: "error", id: known.request, error: ORPHANED });
      deliver({ ...known, at: sent + 1, data, last: true });
    };
    // One look serves all that was announced before it began.
    let wanted: { announced?: LogEntry } | undefined;
    let looking = Promise.resolve();
    const look = (announced?: LogEntry): void => {
      if (!wanted) {
        looking = looking
          .then(async () => {
            const latest = wanted?.announced;
            wanted = undefined;
            if (connection.open) await lookAgain();
            // The log may have lost even this by now.
            if (latest) deliver(latest);
          })
          .catch(() => connection.end());
      }
      wanted = { announced: announced ?? wanted?.announced };
    };
    const { store, limits } = this.site.core;
    const timer = store.shared ? unref(setInterval(look, limits.leaseMs / 4)) : undefined;
    held.attach(stream, connection, () => {
      clearInterval(timer);
      unfollow();
    });
    this.sessions.takeOver(held, stream);
    this.#pollLater(held, connection);
    hear = (entry) => {
      if (!entry.last && connection.stalled) connection.end();
      else if (entry.inLog) look();
      else if (entry.at > sent + 1) look(entry);
      else deliver(entry);
    };
    entries.forEach(deliver);
    early.splice(0).forEach(hear);
  }
}
