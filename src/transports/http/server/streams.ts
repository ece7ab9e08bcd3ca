// The event streams of a handshake session. A POST may be answered with a stream, and a GET opens
// the standalone stream, which carries the notifications that belong to no request. An event's id
// names its stream and its place in it, so a GET with `Last-Event-ID` can resume either kind.
// Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/transports#listening-for-messages-from-the-server
// Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/transports#resumability-and-redelivery
import { encode, type Id } from "../../../jsonrpc/codec.js";
import { principalOf, type Caller } from "../../../protocol/caller.js";
import { LOG_LEVELS } from "../../../protocol/types.js";
import {
  RESUME_MS,
  type EventStore,
  type StreamEvent,
} from "../../../session/server/stores/event-store.js";
import { STANDALONE, type HeldSession } from "../../../session/server/stores/held-session.js";
import type { Reauthenticate } from "../../../session/transport.js";
import type { HttpExchange } from "../../../util/http/exchange.js";
import { deny } from "./deny.js";
import type { EndpointState } from "./endpoint-state.js";
import { EventStream } from "./event-stream.js";
import type { ReplyStream } from "./reply.js";

/** The name of a request's stream begins with `r`, and that of a standalone stream with `s`. */
const EVENT_ID = /^([rs][\da-f-]{36})_(\d{1,15})$/;
/** How long a client should wait before it reconnects. */
const RETRY_MS = 500;

const FORGOTTEN =
  "That stream is unknown, or is no longer kept. Its request may or may not have taken effect.";

const keyOf = (session: HeldSession, stream: string): string => `${session.id}:${stream}`;

/** Tells a client that it will never get some events of a stream, at a level that it wants. */
function gapNotice({ settings }: HeldSession, count: number): string {
  const wanted = settings?.logLevel ?? "warning";
  const level = LOG_LEVELS.indexOf(wanted) > LOG_LEVELS.indexOf("warning") ? wanted : "warning";
  const data = `This stream resumes with a gap: ${count} of its events are no longer kept (limits.replayEvents, or the size of its log).`;
  return encode({ kind: "notification", method: "notifications/message", params: { level, data } });
}

/** Opens and resumes the streams of one endpoint's sessions. */
export class SessionStreams {
  readonly #events: EventStore;

  constructor(private readonly endpoint: EndpointState) {
    this.#events = endpoint.stores.events;
  }

  /** Makes the stream that answers a POST. A batch has no one `request`. */
  forRequest(session: HeldSession, request: Id | null, connection: EventStream): ReplyStream {
    const stream = `r${crypto.randomUUID()}`;
    session.attach(stream, connection);
    const writer = this.#writer(session, stream, connection, request);
    this.#pollLater(session, connection);
    return writer;
  }

  /** Serves a GET: the standalone stream, or the rest of a stream that was cut. */
  async open(exchange: HttpExchange, session: HeldSession, caller: Caller): Promise<void> {
    const lastEventId = exchange.header("last-event-id");
    const [, stream, at] = EVENT_ID.exec(lastEventId ?? "") ?? [];
    if (lastEventId && !stream) return deny(exchange, 400, "The Last-Event-ID is not one of ours.");
    if (stream?.startsWith("r")) return this.#resume(exchange, session, stream, Number(at));
    const push = this.#openStandalone(exchange, session, caller);
    if (!stream) return;
    const pushEveryChange = (): void => session.pushEveryChange();
    const missed = await this.#missedChanges(keyOf(session, stream), Number(at), pushEveryChange);
    if (missed) missed.forEach(push);
    else pushEveryChange();
  }

  /** Gives what writes a stream's events, both to its connection and to the event store. */
  #writer(
    session: HeldSession,
    stream: string,
    connection: EventStream,
    request?: Id | null,
  ): ReplyStream {
    const log = this.#events.writer(keyOf(session, stream), request);
    let at = 0;
    const emit = (data: string, last: boolean, retry?: number): Promise<unknown> => {
      // A reader that is behind can resume once it has taken what was written.
      if (!last && connection.stalled) connection.end();
      if (data || !last) connection.write({ id: `${stream}_${at}`, retry, data });
      return log({ at: at++, data, last });
    };
    // An empty first event gives the client an id to resume from.
    if (session.settings?.features.polledStreams) void emit("", false, RETRY_MS);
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

  /** Hangs up after `pollAfterMs`, if the client's revision has it poll for the rest. */
  #pollLater(session: HeldSession, connection: EventStream): void {
    const { pollAfterMs } = this.endpoint;
    if (pollAfterMs === undefined || !session.settings?.features.polledStreams) return;
    connection.at(Date.now() + pollAfterMs, () => connection.end());
  }

  /** Changes are logged for a while after the connection ends, in case the client comes back. */
  #openStandalone(
    exchange: HttpExchange,
    session: HeldSession,
    caller: Caller,
  ): (text: string) => void {
    const headers = exchange.headerEntries();
    session.makeRoomFor({ headers: () => headers, meta: {} });
    const connection = new EventStream(exchange, this.endpoint.keepAliveMs);
    const writer = this.#writer(session, `s${crypto.randomUUID()}`, connection);
    let endedAt = Infinity;
    const end = (): void => {
      session.stopPushing();
      void writer.end(undefined);
    };
    const push = (text: string): boolean => {
      if (Date.now() - endedAt < RESUME_MS) return writer.send(text);
      end();
      return false;
    };
    // Once this stream has ended, the session may be pushing to a newer one.
    const onRevoked = (): void => void (connection.open && end());
    let again = this.endpoint.reauthenticator(exchange, caller, onRevoked);
    const reauthenticate: Reauthenticate | undefined =
      again && (async (known) => (again ? again(known) : known));
    session.attach(STANDALONE, connection, () => {
      endedAt = Date.now();
      // This holds the request. A client that comes back for the log is authenticated anyway.
      again = undefined;
    });
    this.endpoint.stores.sessions.takeOver?.(session, STANDALONE);
    const outlet = { push, caughtUp: () => connection.caughtUp() };
    if (connection.open) session.pushTo(outlet, { caller, headers: () => headers, reauthenticate });
    connection.at(principalOf(caller)?.expiresAt, () => connection.end());
    return push;
  }

  /**
   * Gives what an earlier standalone stream carried after an event, or nothing if that is not known
   * in full. `onDoubt` is called if it turns out later that it was not.
   */
  async #missedChanges(
    key: string,
    after: number,
    onDoubt: () => void,
  ): Promise<string[] | undefined> {
    const events = await this.#events.read(key).catch(() => []);
    const last = events.at(-1);
    if (!last || events.some((event) => event.last)) return undefined;
    // Changes go to the new stream now. A client that gets no event of it will name this one again.
    void this.#events.writer(key)({ at: last.at + 1, data: "", last: true });
    const missed = events.filter(({ at }) => at > after);
    if (new Set(missed.map(({ at }) => at)).size < last.at - after) return undefined;
    if ((await this.#events.writerLives?.(last, onDoubt)) === false) return undefined;
    return missed.map(({ data }) => data);
  }

  /** Sends the events of a request's stream that the client has missed, and then each new one. */
  async #resume(
    exchange: HttpExchange,
    session: HeldSession,
    stream: string,
    after: number,
  ): Promise<void> {
    const resumption = await this.#events.resume(keyOf(session, stream));
    if (!resumption) return deny(exchange, 400, FORGOTTEN);
    const connection = new EventStream(exchange, this.endpoint.keepAliveMs);
    session.attach(stream, connection, resumption.stop);
    this.endpoint.stores.sessions.takeOver?.(session, stream);
    this.#pollLater(session, connection);
    if (!connection.open) return;
    const reader = {
      position: after,
      get stalled(): boolean {
        return connection.stalled;
      },
      write({ at, data, last }: StreamEvent): void {
        const gap = at - reader.position - 1;
        if (gap > 0) connection.write({ id: `${stream}_${at - 1}`, data: gapNotice(session, gap) });
        if (gap >= 0 && data) connection.write({ id: `${stream}_${at}`, data });
        reader.position = Math.max(reader.position, at);
        if (last) connection.end();
      },
      end: () => connection.end(),
    };
    resumption.start(reader);
  }
}
