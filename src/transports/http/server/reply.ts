// The response to one POST commits late. An answer that comes first is sent as plain JSON, with the
// status that fits it. If another message comes before the answer, or the wait is long, the
// response becomes an event stream, and its status is 200 from then on.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/streamable-http#receiving-messages
import { ErrorCode, type ErrorObject } from "../../../jsonrpc/errors.js";
import { principalOf, type Caller } from "../../../protocol/caller.js";
import { McpCode, ScopeError } from "../../../protocol/errors.js";
import type { Reply } from "../../../session/transport.js";
import { unref, type MaybePromise } from "../../../util/async.js";
import { accepts, addHeaders, urlOf, type HttpExchange } from "../../../util/http/exchange.js";
import { isObject } from "../../../util/json/values.js";
import type { Work } from "../../../util/running-work.js";
import type { EndpointState, RunningReply } from "./endpoint-state.js";
import { EventStream } from "./event-stream.js";

/** Where the messages of a response go once it has become a stream. */
export interface ReplyStream {
  send(text: string): boolean;
  end(text: string | undefined): MaybePromise<void>;
}

const STATUS = new Map<number, number>([
  [ErrorCode.ParseError, 400],
  [McpCode.HeaderMismatch, 400],
  [McpCode.MissingCapability, 400],
  [McpCode.UnsupportedVersion, 400],
  [McpCode.InsufficientScope, 403],
]);

/** These statuses tell a client that nothing was done, and that it may send the request again. */
const NOT_RUN = new Map<number, number>([
  [McpCode.LimitReached, 429],
  [McpCode.Unavailable, 503],
]);

/** The response to one POST. */
export class HttpReply implements Reply, RunningReply {
  /**
   * The HTTP status for an error that has none of its own. It is 400 until a stateless request's
   * headers are validated, and for a POST in a session that is not a single request.
   */
  refusalStatus: number | undefined = undefined;
  /** Whether the body held a request, which must be answered with JSON or a stream. */
  expectsAnswer = false;
  /** Makes the stream resumable. Only a session sets this. Without one, a drop cancels. */
  resumable: ((events: EventStream) => ReplyStream) | undefined = undefined;
  #works: Work[] | undefined = undefined;
  #stream: ReplyStream | undefined = undefined;
  #events: EventStream | undefined = undefined;
  #timer: ReturnType<typeof setTimeout> | undefined = undefined;
  #gone = false;
  #hasBegun = false;
  #hasEnded = false;

  constructor(
    private readonly endpoint: EndpointState,
    private readonly exchange: HttpExchange,
    private readonly caller: Caller,
  ) {}

  send(text: string): boolean {
    const sent = this.#open()?.send(text) ?? false;
    if (sent) this.endpoint.options.onTraffic?.("server", text);
    return sent;
  }

  end(text?: string, error?: ErrorObject): void {
    const { exchange, endpoint } = this;
    this.#hasEnded = true;
    clearTimeout(this.#timer);
    if (text !== undefined) endpoint.options.onTraffic?.("server", text);
    const status = error ? this.#statusOf(error) : 200;
    // A cancelled request gets no answer, so its response is a stream that ends at once.
    const asStream =
      text === undefined
        ? this.expectsAnswer
        : status === 200 && !accepts(exchange, "application/json");
    const stream = this.#stream ?? (asStream ? this.#open() : undefined);
    let ending: MaybePromise<void> = undefined;
    if (stream) ending = stream.end(text);
    else if (!this.#gone) exchange.respond(text === undefined ? 202 : status, text);
    if (this.#works) endpoint.finished(this, ending);
  }

  pending(work: Work): void {
    if (this.#works) return void this.#works.push(work);
    this.#works = [work];
    this.endpoint.running.add(this);
    // Most handlers are done within this turn, and then need neither a timer nor a listener.
    this.exchange.afterTurn(() => this.#hasEnded || this.#watch());
  }

  /** Opens a stream if the wait grows long, and notices if the client leaves. */
  #watch(): void {
    const { endpoint } = this;
    const patience = Math.min(
      endpoint.keepAliveMs,
      (this.resumable && endpoint.pollAfterMs) ?? Infinity,
    );
    if (!this.#stream) this.#timer = unref(setTimeout(() => this.#open(), patience));
    this.exchange.onGone(() => {
      this.#gone = true;
      if (!this.resumable) this.each("cancel");
    });
  }

  /** A handler has begun, so no status may say any longer that the request did not run. */
  began(): void {
    this.#hasBegun = true;
  }

  caughtUp(): Promise<void> | undefined {
    return this.#events?.caughtUp();
  }

  /** Tells all the work behind this response to do something. */
  each(action: keyof Work): void {
    if (action === "abandon") this.began();
    for (const work of this.#works ?? []) work[action]("drainMs");
  }

  #open(): ReplyStream | undefined {
    if (this.#stream || this.#gone || !accepts(this.exchange, "text/event-stream"))
      return this.#stream;
    const events = (this.#events = new EventStream(this.exchange, this.endpoint.keepAliveMs));
    if (this.resumable) return (this.#stream = this.resumable(events));
    // A subscription must not outlive the credential that it was opened with.
    events.at(principalOf(this.caller)?.expiresAt, () => this.each("windDown"));
    return (this.#stream = {
      send(data) {
        if (events.stalled) return false;
        events.write({ data });
        return true;
      },
      end(data) {
        if (data !== undefined) events.write({ data });
        events.end();
      },
    });
  }

  #statusOf(error: ErrorObject): number {
    const { exchange } = this;
    const { protection, address } = this.endpoint;
    const principal = principalOf(this.caller);
    if (error instanceof ScopeError && principal && protection) {
      const challenge = protection.stepUp(error.scopes, principal, urlOf(exchange), address);
      addHeaders(exchange, { "www-authenticate": challenge });
    }
    if (this.#hasBegun) return STATUS.get(error.code) ?? 200;
    if (isObject(error.data) && typeof error.data.retryAfterMs === "number") {
      addHeaders(exchange, { "retry-after": String(Math.ceil(error.data.retryAfterMs / 1000)) });
    }
    // In a session, 404 would mean that the session is gone.
    if (error.code === ErrorCode.MethodNotFound && !this.resumable)
      return this.refusalStatus ?? 404;
    return STATUS.get(error.code) ?? NOT_RUN.get(error.code) ?? this.refusalStatus ?? 200;
  }
}
