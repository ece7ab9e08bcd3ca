import type { TransportName } from "../../transcript/format.js";
import { dig, writeJson, type JsonRecord } from "../../transcript/json.js";
import { META, STATELESS, type SpecRevision } from "../../transcript/revisions.js";
import { encode, mirroredValues } from "../mirrored.js";
import { answerTo } from "./answers.js";
import type { Answer, Awaited, Line } from "./line.js";
import type { HeaderChanges, Link } from "./link.js";
import { Pipe } from "./pipe.js";
import { pause, within } from "./time.js";
import type { Visit } from "./visit.js";
import { Web } from "./web.js";

/** The `clientInfo` that the probe client sends. */
export const IDENTITY = { name: "tenon-check", version: "1" };

const STREAM_END_MS = 1500;
const MOST_RESUMPTIONS = 20;
const MOST_QUESTIONS = 1000;
/** A method that has timed out this many times is not sent again on that connection. */
const MOST_SILENCES = 3;

/** The time to wait for a response. All the connections of a check share one of these. */
export interface Patience {
  ms: number;
  /** Shortens later waits. It is called after a timeout, which has already settled the verdict. */
  spent(): void;
}

/** The ways in which one request differs from an ordinary one. */
export interface Manner {
  id?: string | number;
  /** Keys to add to `_meta`. A value of `undefined` removes the key. */
  meta?: JsonRecord;
  headers?: HeaderChanges;
  /** The definition of the tool that is called. */
  tool?: JsonRecord;
  /** A timeout for this request alone. It is set where the server may well not respond. */
  ms?: number;
}

/** A request as it is sent. */
export interface Request extends JsonRecord {
  id: string | number;
  method: string;
}

/** The checker's client on one connection. It sends whatever a probe asks for, valid or not. */
export class Caller {
  readonly stateless: boolean;
  readonly web: Web | undefined;
  readonly pipe: Pipe | undefined;
  /** The capabilities that the checker declares. */
  capabilities: JsonRecord = {};
  /** Whether the client fills in elicitation forms. Otherwise it declines them. */
  consents = true;
  /** The notifications that the server has sent. */
  readonly notices: JsonRecord[] = [];
  /** The exchanges that have delivered their response, and that the server should now end. */
  readonly #finished: Visit[] = [];
  readonly #silences = new Map<string, number>();
  #closing: Promise<void> | undefined;
  #nextId = 1;
  #questions = 0;

  constructor(
    readonly revision: SpecRevision,
    readonly transport: TransportName,
    readonly line: Line,
    private readonly link: Link,
    readonly patience: Patience,
  ) {
    this.stateless = revision === STATELESS;
    this.web = link instanceof Web ? link : undefined;
    this.pipe = link instanceof Pipe ? link : undefined;
    line.onCall = (message) => this.#called(message);
  }

  /**
   * Builds a request. A stateless one gets the version, capabilities and client info in `_meta`.
   */
  request(method: string, params?: JsonRecord, { id, meta }: Manner = {}): Request {
    const terms = this.stateless && {
      [META.version]: this.revision,
      [META.capabilities]: this.capabilities,
      [META.clientInfo]: IDENTITY,
    };
    const whole = terms || meta ? { ...params, _meta: { ...terms, ...meta } } : params;
    return { jsonrpc: "2.0", id: id ?? this.#nextId++, method, params: whole };
  }

  /** Sends text unchanged. Over stateless HTTP, the headers mirror the message `mirrored`. */
  send(text: string, mirrored: unknown, { headers, tool }: Manner = {}): Visit | undefined {
    if (!this.line.alive) return undefined;
    const values = this.stateless && this.web ? [...mirroredValues(mirrored, tool)] : [];
    const encoded = values.map(([name, value]) => [
      name,
      value === undefined ? value : encode(value),
    ]);
    return this.link.send(text, { ...Object.fromEntries(encoded), ...headers });
  }

  /** Starts to wait for the response to a request that was just sent, over HTTP on `exchange`. */
  expect({ id, method }: Request, visit?: Visit, ms?: number): Awaited {
    const awaited = this.line.expect(id, method, ms ?? this.patience.ms);
    if (visit) void this.#follow(awaited, visit);
    void awaited.answer.then(({ timedOut }) => {
      const working = this.notices.some((one) => dig(one, "params", "progressToken") !== undefined);
      if (timedOut && ms === undefined && !(working && method === "tools/call")) {
        this.patience.spent();
      }
    });
    return awaited;
  }

  /** Sends a request without waiting for its response. */
  begin(request: Request, manner: Manner = {}): Awaited {
    return this.expect(request, this.send(writeJson(request), request, manner), manner.ms);
  }

  /** Sends a request and waits for its response. */
  async ask(method: string, params?: JsonRecord, manner: Manner = {}): Promise<Answer> {
    const silences = (): number => this.#silences.get(method) ?? 0;
    if (method !== this.idle && silences() >= MOST_SILENCES) return { ms: 0 };
    const answer = await this.begin(this.request(method, params, manner), manner).answer;
    if (answer.timedOut) this.#silences.set(method, silences() + 1);
    return answer;
  }

  /** The method that every server of this era can answer, and that changes nothing. */
  get idle(): string {
    return this.stateless ? "server/discover" : "ping";
  }

  /**
   * Sends a no-op request. Its response shows that the server has read everything sent before it.
   */
  fence(manner?: Manner): Promise<Answer> {
    return this.ask(this.idle, undefined, manner);
  }

  /** Sends a notification. */
  async notify(method: string, params?: JsonRecord): Promise<void> {
    const notice = { jsonrpc: "2.0", method, params };
    await this.finish(this.send(writeJson(notice), notice));
  }

  /** Waits for an HTTP exchange to end. If it does not, records a timeout and aborts it. */
  async finish(visit: Visit | undefined): Promise<void> {
    const { ms } = this.patience;
    if (!visit || (await within(ms, visit.done))) return;
    this.line.tape({ kind: "timeout", from: "server", ms, exchange: visit.exchange });
    this.patience.spent();
    visit.abort();
  }

  /** Cancels a request. Stateless HTTP closes the exchange, and the others send a notification. */
  async cancel(awaited: Awaited): Promise<void> {
    awaited.settle();
    if (this.stateless && this.web) awaited.visit?.abort();
    else await this.notify("notifications/cancelled", { requestId: awaited.id });
  }

  /** Ends the session and the connection. */
  close(exitMs?: number): Promise<void> {
    return (this.#closing ??= this.#close(exitMs));
  }

  async #close(exitMs?: number): Promise<void> {
    const { line, web } = this;
    await within(STREAM_END_MS, Promise.all(this.#finished.map(({ done }) => done)));
    for (const { exchange } of this.#finished.filter(({ open }) => open && line.alive)) {
      line.tape({ kind: "timeout", from: "server", ms: STREAM_END_MS, exchange });
    }
    if (web?.standing["mcp-session-id"] !== undefined) {
      await within(this.patience.ms, web.visit({ method: "DELETE" }).head);
    }
    const wasAlive = line.alive;
    line.gone();
    await this.link.close(wasAlive ? exitMs : undefined);
  }

  /** Watches a request's exchange, and resumes its stream if the server closes it early. */
  async #follow(awaited: Awaited, first: Visit): Promise<void> {
    let visit = (awaited.visit = first);
    let { retry } = visit;
    let lastId: string | undefined;
    for (let resumed = 0; ; resumed++) {
      await Promise.race([visit.done, awaited.answer]);
      if (!awaited.open) {
        const carries = this.transport === "http" && visit === first;
        if (carries && (await awaited.answer).responded) this.#finished.push(visit);
        return;
      }
      const status = visit.status ?? Infinity;
      if (this.transport === "sse" && status < 300) return;
      lastId = visit.eventIds.at(-1) ?? lastId;
      retry = visit.retry ?? retry;
      const resumable = lastId && !this.stateless && status < 300 && resumed < MOST_RESUMPTIONS;
      if (!resumable || !this.web) {
        // Only a missing response must be recorded here. The exchange records its own end.
        if (this.transport === "sse" && visit.error) awaited.expire();
        if (visit.error && visit.status === undefined) this.line.timeouts++;
        return awaited.settle();
      }
      await within(retry ?? 0, awaited.answer);
      if (!awaited.open) return;
      visit = this.web.listen({ "last-event-id": lastId });
    }
  }

  #called(message: JsonRecord): void {
    const { id, method, params } = message;
    if (id === undefined) return void this.notices.push(message);
    if (++this.#questions > MOST_QUESTIONS) return;
    const result = answerTo(method, params, this.consents);
    const error = { code: -32601, message: "Method not found" };
    const response = { jsonrpc: "2.0", id, ...(result ? { result } : { error }) };
    // The response is sent later, because its session id may have arrived in this same chunk.
    void pause(0).then(() => this.send(writeJson(response), undefined));
  }
}
