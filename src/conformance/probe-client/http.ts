import type { Recorder } from "../../transcript/recorder.js";
import { CookieJar } from "../../util/http/cookie-jar.js";
import type { ProbeConnection } from "./connection.js";
import { ProbeExchange, type HeaderChanges, type ProbeExchangeInit } from "./exchange.js";
import type { ProbeListener } from "./listener.js";
import { deferred, settlesWithin } from "./time.js";

/** An HTTP server to check: its URL, and the headers to send with every request. */
export interface HttpCheckTarget {
  url: string;
  headers?: Readonly<Record<string, string>>;
}

const POST_HEADERS = {
  accept: "application/json, text/event-stream",
  "content-type": "application/json",
};

/** A connection to a URL. It uses Streamable HTTP, or HTTP+SSE after `findEndpoint`. */
export class HttpProbeConnection implements ProbeConnection {
  readonly url: URL;
  /** The headers that every request carries. */
  readonly defaultHeaders: HeaderChanges;
  readonly #exchanges = new Set<ProbeExchange>();
  /** Behind a load balancer, a probe without its cookie would seem to have lost its session. */
  readonly #cookies = new CookieJar();
  #endpoint: URL;

  constructor(
    target: HttpCheckTarget,
    private readonly recorder: Recorder,
    private readonly listener: ProbeListener,
  ) {
    this.url = this.#endpoint = new URL(target.url);
    this.defaultHeaders = Object.fromEntries(
      Object.entries(target.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]),
    );
  }

  /** Starts an HTTP request with the default headers. */
  request(init: Partial<ProbeExchangeInit> & { method: string }): ProbeExchange {
    const headers = { ...this.defaultHeaders, ...init.headers };
    const id = this.recorder.nextExchange();
    const whole = { url: this.url, ...init, headers, cookies: this.#cookies };
    const exchange = new ProbeExchange(id, whole, this.listener);
    this.#exchanges.add(exchange);
    void exchange.done.then(() => this.#exchanges.delete(exchange));
    return exchange;
  }

  send(body: string, changes: HeaderChanges, inCapitals?: boolean): ProbeExchange {
    const headers = { ...POST_HEADERS, ...changes };
    return this.request({ method: "POST", url: this.#endpoint, headers, body, inCapitals });
  }

  /** Sends a GET for an event stream. */
  openEventStream(
    changes: HeaderChanges = {},
    onEvent?: ProbeExchangeInit["onEvent"],
  ): ProbeExchange {
    const headers = { accept: "text/event-stream", ...changes };
    return this.request({ method: "GET", headers, onEvent });
  }

  /** Opens the event stream of HTTP+SSE, and waits for it to name the endpoint to post to. */
  async findEndpoint(ms: number): Promise<{ stream: ProbeExchange; found: boolean }> {
    const named = deferred<string>();
    const stream = this.openEventStream({}, ({ event, data }) => {
      if (event === "endpoint" && data) named.resolve(data);
    });
    void stream.done.then(() => {
      named.resolve("");
      this.listener.markClosed();
    });
    if (!(await settlesWithin(ms, named.promise))) {
      this.listener.record({ kind: "timeout", from: "server", ms, exchange: stream.id });
      return { stream, found: false };
    }
    const endpoint = await named.promise;
    if (!endpoint || !URL.canParse(endpoint, this.url.href)) return { stream, found: false };
    this.#endpoint = new URL(endpoint, this.url);
    if (this.#endpoint.origin === this.url.origin) return { stream, found: true };
    stream.abort();
    throw new Error(
      `The server asks for messages at ${this.#endpoint.origin}, and the checker contacts ` +
        `nothing but ${this.url.origin}.`,
    );
  }

  async close(): Promise<void> {
    for (const exchange of this.#exchanges) exchange.abort();
  }
}
