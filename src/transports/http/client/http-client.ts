import { limitText } from "../../../protocol/limits.js";
import { ClientError } from "../../../session/client/errors.js";
import type { Inbox } from "../../../session/transport.js";
import { waitAtMost } from "../../../util/async.js";
import { BodyBuffer, mediaType } from "../../../util/http/body.js";
import type { HttpAdapter, HttpRequest, HttpResponse } from "../../../util/http/client-adapter.js";
import { isLoopback } from "../../../util/http/loopback.js";
import { SseReader, type SseEvent } from "../../sse.js";
import { networkFailure, statusFailure, unanswered } from "./failures.js";
import { displayUrl, readHeaders, readUrl, type HttpTarget } from "./target.js";

/** A response, the URL that gave it after any redirects, and the `Authorization` that it answers. */
export type ReceivedResponse = HttpResponse & { url: URL; authorization: string | undefined };

/** A session's id is as good as a credential, so it goes only to the origin that issued it. */
export interface IssuedSession {
  id: string;
  origin: string;
}

const REDIRECTS = 5;
const CHALLENGES = 4;
/** How long an error page may take: its status has already said what matters. */
const ERROR_PAGE_MS = 1000;
/** A shorter header value would also match ordinary words. */
const SHORTEST_SECRET = 8;

/** A server's URL, with the credentials that belong to it. */
export class HttpClient {
  readonly url: URL;
  readonly #headers: Record<string, string>;
  readonly #warn = (message: string): void => this.inbox.warning(message);

  constructor(
    private readonly target: HttpTarget,
    private readonly adapter: HttpAdapter,
    readonly inbox: Inbox,
  ) {
    this.url = readUrl(target.url);
    this.#headers = readHeaders(target.headers);
  }

  /** A value that is the same for as long as the credentials are. */
  caller(): unknown {
    const { auth, fetch } = this.target;
    if (auth) return auth.authorization(this.url.href, this.#warn);
    // A `fetch` of the user's own may add any credentials, so no two requests count as one caller's.
    return fetch && !this.#headers.authorization ? Symbol("unknown") : undefined;
  }

  /** Makes a request, and makes it again once a challenge has been met. */
  async send(
    request: HttpRequest,
    session?: IssuedSession,
    url = this.url,
  ): Promise<ReceivedResponse> {
    const { auth } = this.target;
    if (!auth) return this.#follow(url, request, session, undefined);
    const { href, origin } = this.url;
    for (let attempt = 1; ; attempt++) {
      const sent = await auth.authorization(href, this.#warn);
      const answer = await this.#follow(url, request, session, sent);
      const { status } = answer;
      if (status !== 401 && status !== 403) return answer;
      // Leaving is no reason to have the user log in.
      if (answer.url.origin !== origin || attempt > CHALLENGES || request.method === "DELETE")
        return answer;
      const header = answer.header("www-authenticate");
      const failure = await this.failure(answer);
      const { signal } = request;
      const met = await this.inbox.withUser(() =>
        auth.challenged({ url: href, status, header, sent, attempt, signal }),
      );
      if (!met) throw failure;
      this.inbox.stale();
    }
  }

  /** A whole body, within the limit. */
  async text(answer: HttpResponse): Promise<string> {
    const body = new BodyBuffer();
    try {
      await answer.read((chunk) => {
        body.add(chunk);
        if (body.bytes > this.inbox.limits.messageBytes) throw this.#tooLarge();
      });
    } catch (cause) {
      throw networkFailure(this.url, "broke off its answer", cause);
    }
    return body.takeText();
  }

  /** Reads an event stream to its end. */
  async events(answer: HttpResponse, event: (event: SseEvent) => void): Promise<void> {
    const oversize = (): never => {
      throw this.#tooLarge();
    };
    const reader = new SseReader(this.inbox.limits.messageBytes, { event, oversize });
    await answer.read((chunk) => reader.push(chunk));
  }

  /** The body of a response that is not the one wanted, if it can be had. */
  async refusal(answer: HttpResponse): Promise<string> {
    const reading = this.text(answer).catch(() => "");
    if (mediaType(answer.header("content-type")) === "application/json") return reading;
    let said = "";
    await waitAtMost(
      ERROR_PAGE_MS,
      reading.then((text) => (said = text)),
    );
    answer.discard();
    return said;
  }

  /** The error for such a response. A server may repeat the credential that it refuses. */
  async failure(answer: ReceivedResponse, body?: string): Promise<ClientError> {
    let said = body ?? (await this.refusal(answer));
    const token = answer.authorization?.replace(/^\S+ +/, "");
    const own = Object.values(this.#headers).filter(({ length }) => length >= SHORTEST_SECRET);
    for (const secret of [token, ...own]) if (secret) said = said.replaceAll(secret, "[secret]");
    return statusFailure(answer.url, answer.status, said);
  }

  #tooLarge(): ClientError {
    const limit = limitText(this.inbox.limits, "messageBytes");
    return new ClientError(
      "invalid",
      `${displayUrl(this.url)} sent a message larger than ${limit}.`,
    );
  }

  async #follow(
    first: URL,
    request: HttpRequest,
    session: IssuedSession | undefined,
    authorization: string | undefined,
  ): Promise<ReceivedResponse> {
    let home = true;
    let ticket = session;
    for (let url = first, hops = 0; ; hops++) {
      const { origin } = url;
      // Once another origin has had a say in where we go, credentials stay behind for good.
      home &&= origin === this.url.origin;
      const headers = { ...(home && this.#headers), ...request.headers };
      if (home && authorization) headers.authorization = authorization;
      if (ticket?.origin === origin) headers["mcp-session-id"] = ticket.id;
      else if (!home) ticket = undefined;
      let answer: HttpResponse;
      try {
        answer = await this.adapter.send(url, { ...request, headers });
      } catch (cause) {
        throw unanswered(url, cause);
      }
      const { status } = answer;
      const location = status >= 300 && status < 400 && answer.header("location");
      if (!location || !URL.canParse(location, url))
        return Object.assign(answer, { url, authorization: headers.authorization });
      answer.discard();
      const next = new URL(location, url);
      const keepsRequest = status === 307 || status === 308 || request.method === "GET";
      const keepsSecurity = next.protocol === "https:" || next.protocol === url.protocol;
      // A server must not be able to send our request on to an address that only we can reach.
      const keepsHost =
        next.hostname === url.hostname || [url, next].every((one) => isLoopback(one.hostname));
      if (!keepsRequest || !keepsSecurity || !keepsHost || hops >= REDIRECTS) {
        const message = `${displayUrl(url)} answered ${status}, a redirect to ${displayUrl(next)} that cannot be followed. If that is the endpoint, use its URL.`;
        throw new ClientError("http", message, { status });
      }
      url = next;
    }
  }
}
