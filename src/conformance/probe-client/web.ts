import type { Recorder } from "../../transcript/recorder.js";
import type { HeaderChanges, Inbox, Link } from "./link.js";
import { deferred, within } from "./time.js";
import { Visit, type Errand } from "./visit.js";

/** An HTTP server to check: its URL, and the headers to send with every request. */
export interface Site {
  url: string;
  headers?: Readonly<Record<string, string>>;
}

const POSTING = {
  accept: "application/json, text/event-stream",
  "content-type": "application/json",
};

/** A connection to a URL. It uses Streamable HTTP, or HTTP+SSE after `findEndpoint`. */
export class Web implements Link {
  readonly url: URL;
  /** The headers that every request carries. */
  readonly standing: HeaderChanges;
  readonly #visits = new Set<Visit>();
  #endpoint: URL;

  constructor(
    site: Site,
    private readonly recorder: Recorder,
    private readonly inbox: Inbox,
  ) {
    this.url = this.#endpoint = new URL(site.url);
    this.standing = Object.fromEntries(
      Object.entries(site.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]),
    );
  }

  /** Starts an HTTP request with the default headers. */
  visit(errand: Partial<Errand> & { method: string }): Visit {
    const headers = { ...this.standing, ...errand.headers };
    const exchange = this.recorder.nextExchange();
    const visit = new Visit(exchange, { url: this.url, ...errand, headers }, this.inbox);
    this.#visits.add(visit);
    void visit.done.then(() => this.#visits.delete(visit));
    return visit;
  }

  send(body: string, changes: HeaderChanges): Visit {
    const headers = { ...POSTING, ...changes };
    return this.visit({ method: "POST", url: this.#endpoint, headers, body });
  }

  /** Sends a GET for an event stream. */
  listen(changes: HeaderChanges = {}, onEvent?: Errand["onEvent"]): Visit {
    const headers = { accept: "text/event-stream", ...changes };
    return this.visit({ method: "GET", headers, onEvent });
  }

  /** Opens the event stream of HTTP+SSE, and waits for it to name the endpoint to post to. */
  async findEndpoint(ms: number): Promise<{ stream: Visit; found: boolean }> {
    const named = deferred<string>();
    const stream = this.listen({}, ({ event, data }) => {
      if (event === "endpoint" && data) named.resolve(data);
    });
    void stream.done.then(() => {
      named.resolve("");
      this.inbox.gone();
    });
    if (!(await within(ms, named.promise))) {
      this.inbox.tape({ kind: "timeout", from: "server", ms, exchange: stream.exchange });
      return { stream, found: false };
    }
    const place = await named.promise;
    if (!place || !URL.canParse(place, this.url.href)) return { stream, found: false };
    this.#endpoint = new URL(place, this.url);
    if (this.#endpoint.origin === this.url.origin) return { stream, found: true };
    stream.abort();
    throw new Error(
      `The server asks for messages at ${this.#endpoint.origin}, and the checker contacts ` +
        `nothing but ${this.url.origin}.`,
    );
  }

  async close(): Promise<void> {
    for (const visit of this.#visits) visit.abort();
  }
}
