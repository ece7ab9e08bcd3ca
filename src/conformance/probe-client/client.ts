import { PROBE_NOTE } from "../../transcript/check-notes.js";
import type { TransportName } from "../../transcript/format.js";
import { dig, writeJson, type JsonRecord } from "../../transcript/json.js";
import { META, STATELESS, type SpecRevision } from "../../transcript/revisions.js";
import { mirroredValues, toMirroredHeader } from "../mirrored-headers.js";
import { isBusy } from "../rules/irregular.js";
import type { ProbeConnection } from "./connection.js";
import type { HeaderChanges, ProbeExchange } from "./exchange.js";
import { HttpProbeConnection } from "./http.js";
import { sampleInputResponse, type InputAnswer } from "./input-responses.js";
import type { PendingProbeRequest, ProbeOutcome, ProbeReceiver } from "./receiver.js";
import { StdioProbeConnection } from "./stdio.js";
import { pause, settlesWithin } from "./time.js";

/** The `clientInfo` that the probe client sends. */
export const PROBE_CLIENT_INFO = { name: "tenon-check", version: "1" };

const STREAM_END_MS = 1500;
const MAX_RESUMPTIONS = 20;
const MAX_SERVER_REQUESTS = 1000;
/** A connection follows `Retry-After` this many times. */
const MAX_WAITS = 5;
/** A method that has timed out this many times is not sent again on that connection. */
const MAX_TIMEOUTS_PER_METHOD = 3;

/** The time to wait for a response. All the connections of a check share one of these. */
export interface Timeouts {
  ms: number;
  /** Shortens later waits. It is called after a timeout, which has already settled the verdict. */
  shorten(): void;
}

/** The ways in which one request differs from an ordinary one. */
export interface ProbeRequestOptions {
  id?: string | number;
  /** Keys to add to `_meta`. A value of `undefined` removes the key. */
  meta?: JsonRecord;
  headers?: HeaderChanges;
  /** Whether the names of the headers are sent in capitals. */
  inCapitals?: boolean;
  /** The definition of the tool that is called. */
  tool?: JsonRecord;
  /** A timeout for this request alone. It is set where the server may well not respond. */
  ms?: number;
}

/** A request as it is sent. */
export interface ProbeRequest extends JsonRecord {
  id: string | number;
  method: string;
}

/** The checker's client on one connection. It sends whatever a probe asks for, valid or not. */
export class ProbeClient {
  readonly stateless: boolean;
  readonly http: HttpProbeConnection | undefined;
  readonly stdio: StdioProbeConnection | undefined;
  /** The capabilities that the checker declares. */
  capabilities: JsonRecord = {};
  /** How the client answers requests for input. */
  answer: InputAnswer = "accept";
  /** The requests other than `ping` that the server has sent. */
  readonly inputRequests: JsonRecord[] = [];
  /** While this is set, it receives each of those, and the probe has to call `respondTo`. */
  onInputRequest: ((request: JsonRecord) => void) | undefined;
  /** The notifications that the server has sent. */
  readonly notifications: JsonRecord[] = [];
  /** The exchanges that have delivered their response, and that the server should now end. */
  readonly #finished: ProbeExchange[] = [];
  readonly #timeoutsByMethod = new Map<string, number>();
  #closing: Promise<void> | undefined;
  #nextId = 1;
  #serverRequests = 0;
  #waitsLeft = MAX_WAITS;

  constructor(
    readonly revision: SpecRevision,
    readonly transport: TransportName,
    readonly receiver: ProbeReceiver,
    private readonly connection: ProbeConnection,
    readonly timeouts: Timeouts,
  ) {
    this.stateless = revision === STATELESS;
    this.http = connection instanceof HttpProbeConnection ? connection : undefined;
    this.stdio = connection instanceof StdioProbeConnection ? connection : undefined;
    receiver.onServerMessage = (message) => this.#onServerMessage(message);
  }

  /**
   * Builds a request. A stateless one gets the version, capabilities and client info in `_meta`.
   */
  buildRequest(
    method: string,
    params?: JsonRecord,
    { id, meta }: ProbeRequestOptions = {},
  ): ProbeRequest {
    const statelessMeta = this.stateless && {
      [META.version]: this.revision,
      [META.capabilities]: this.capabilities,
      [META.clientInfo]: PROBE_CLIENT_INFO,
    };
    const whole =
      statelessMeta || meta ? { ...params, _meta: { ...statelessMeta, ...meta } } : params;
    return { jsonrpc: "2.0", id: id ?? this.#nextId++, method, params: whole };
  }

  /** Sends text unchanged. Over stateless HTTP, the headers mirror the message `mirrored`. */
  send(
    text: string,
    mirrored: unknown,
    { headers, tool, inCapitals }: ProbeRequestOptions = {},
  ): ProbeExchange | undefined {
    if (!this.receiver.alive) return undefined;
    const values = this.stateless && this.http ? [...mirroredValues(mirrored, tool)] : [];
    const encoded = values.map(([name, value]) => [
      name,
      value === undefined ? value : toMirroredHeader(value),
    ]);
    return this.connection.send(text, { ...Object.fromEntries(encoded), ...headers }, inCapitals);
  }

  /** Starts to wait for the response to a request that was just sent, over HTTP on `exchange`. */
  expectResponse(
    { id, method }: ProbeRequest,
    exchange?: ProbeExchange,
    ms?: number,
  ): PendingProbeRequest {
    const pending = this.receiver.expectResponse(id, method, ms ?? this.timeouts.ms);
    if (exchange) void this.#follow(pending, exchange);
    void pending.outcome.then(({ timedOut }) => {
      const working = this.notifications.some(
        (one) => dig(one, "params", "progressToken") !== undefined,
      );
      if (timedOut && ms === undefined && !(working && method === "tools/call")) {
        this.timeouts.shorten();
      }
    });
    return pending;
  }

  /** Sends a request without waiting for its response. */
  startRequest(request: ProbeRequest, options: ProbeRequestOptions = {}): PendingProbeRequest {
    return this.expectResponse(
      request,
      this.send(writeJson(request), request, options),
      options.ms,
    );
  }

  /** Sends a request and waits for its response. */
  async request(
    method: string,
    params?: JsonRecord,
    options: ProbeRequestOptions = {},
  ): Promise<ProbeOutcome> {
    const timeoutCount = (): number => this.#timeoutsByMethod.get(method) ?? 0;
    if (method !== this.noopMethod && timeoutCount() >= MAX_TIMEOUTS_PER_METHOD) return { ms: 0 };
    const outcome = await this.startRequest(this.buildRequest(method, params, options), options)
      .outcome;
    if (outcome.timedOut) this.#timeoutsByMethod.set(method, timeoutCount() + 1);
    const waitMs = 1000 * Number(outcome.exchange?.headers["retry-after"]);
    const mayRetry = waitMs <= this.timeouts.ms && options.id === undefined;
    if (!isBusy(outcome.exchange?.status) || !mayRetry || this.#waitsLeft-- <= 0) return outcome;
    await pause(waitMs);
    return this.request(method, params, options);
  }

  /** The method that every server of this era can answer, and that changes nothing. */
  get noopMethod(): string {
    return this.stateless ? "server/discover" : "ping";
  }

  /**
   * Sends a no-op request. Its response shows that the server has read everything sent before it.
   */
  roundTrip(options?: ProbeRequestOptions): Promise<ProbeOutcome> {
    return this.request(this.noopMethod, undefined, options);
  }

  /** Sends a notification. */
  async notify(method: string, params?: JsonRecord, options?: ProbeRequestOptions): Promise<void> {
    const notification = { jsonrpc: "2.0", method, params };
    await this.waitForEnd(this.send(writeJson(notification), notification, options));
  }

  /** Waits for an HTTP exchange to end. If it does not, records a timeout and aborts it. */
  async waitForEnd(exchange: ProbeExchange | undefined): Promise<void> {
    const { ms } = this.timeouts;
    if (!exchange || (await this.receiver.waitFor(exchange.done, ms))) return;
    this.receiver.record({ kind: "timeout", from: "server", ms, exchange: exchange.id });
    this.timeouts.shorten();
    exchange.abort();
  }

  /** Cancels a request. Stateless HTTP closes the exchange, and the others send a notification. */
  async cancel(pending: PendingProbeRequest): Promise<void> {
    pending.settle();
    if (this.stateless && this.http) pending.exchange?.abort();
    else
      await this.notify("notifications/cancelled", {
        requestId: pending.id,
        reason: "Only a test.",
      });
  }

  /** Answers a request of the server's. `text` goes wherever the answer has free text. */
  respondTo({ id, method, params }: JsonRecord, text?: string): void {
    const result = sampleInputResponse(method, params, this.answer, text);
    const fails = this.answer === "error" && method !== "ping";
    const error = fails
      ? { code: -1, message: "The user rejected the request" }
      : { code: -32601, message: "Method not found" };
    const response = { jsonrpc: "2.0", id, ...(result && !fails ? { result } : { error }) };
    // The response is sent later, because its session id may have arrived in this same chunk.
    void pause(0).then(() => this.send(writeJson(response), undefined));
  }

  /** Records the name of the probe that sends the next messages. */
  beginProbe(name: string): void {
    this.receiver.record({ kind: "note", text: PROBE_NOTE + name });
  }

  /** Ends the session and the connection. */
  close(exitMs?: number): Promise<void> {
    return (this.#closing ??= this.#close(exitMs));
  }

  async #close(exitMs?: number): Promise<void> {
    const { receiver, http } = this;
    await settlesWithin(STREAM_END_MS, Promise.all(this.#finished.map(({ done }) => done)));
    for (const { id: exchangeId } of this.#finished.filter(({ open }) => open && receiver.alive)) {
      receiver.record({ kind: "timeout", from: "server", ms: STREAM_END_MS, exchange: exchangeId });
    }
    if (http?.defaultHeaders["mcp-session-id"] !== undefined) {
      const { ms } = this.timeouts;
      const { id, head } = http.request({ method: "DELETE" });
      if (!(await receiver.waitFor(head, ms)))
        receiver.record({ kind: "timeout", from: "server", ms, exchange: id });
    }
    const wasAlive = receiver.alive;
    receiver.markClosed();
    await this.connection.close(wasAlive ? exitMs : undefined);
  }

  /** Watches a request's exchange, and resumes its stream if the server closes it early. */
  async #follow(pending: PendingProbeRequest, first: ProbeExchange): Promise<void> {
    let exchange = (pending.exchange = first);
    let { retry } = exchange;
    let lastId: string | undefined;
    for (let resumed = 0; ; resumed++) {
      await Promise.race([exchange.done, pending.outcome]);
      if (!pending.open) {
        const carries = this.transport === "http" && exchange === first;
        if (carries && (await pending.outcome).responded) this.#finished.push(exchange);
        return;
      }
      const status = exchange.status ?? Infinity;
      if (this.transport === "sse" && status < 300) return;
      lastId = exchange.eventIds.at(-1) ?? lastId;
      retry = exchange.retry ?? retry;
      const resumable = lastId && !this.stateless && status < 300 && resumed < MAX_RESUMPTIONS;
      if (!resumable || !this.http) {
        // Only a missing response must be recorded here. The exchange records its own end.
        if (this.transport === "sse" && exchange.error) pending.expire();
        if (exchange.error && exchange.status === undefined) this.receiver.timeoutCount++;
        return pending.settle();
      }
      await settlesWithin(retry ?? 0, pending.outcome);
      if (!pending.open) return;
      exchange = this.http.openEventStream({ "last-event-id": lastId });
    }
  }

  #onServerMessage(message: JsonRecord): void {
    if (message.id === undefined) return void this.notifications.push(message);
    if (++this.#serverRequests > MAX_SERVER_REQUESTS) return;
    const asksForInput = message.method !== "ping";
    if (asksForInput) this.inputRequests.push(message);
    if (asksForInput && this.onInputRequest) this.onInputRequest(message);
    else this.respondTo(message);
  }
}
