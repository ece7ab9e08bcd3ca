// Makes HTTP requests to one server: it adds the credentials and cookies, meets challenges, follows
// redirects, and reads bodies within the limits.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization
import { limitText } from "../../../protocol/limits.js";
import { ClientError } from "../../../session/client/errors.js";
import type { Inbox } from "../../../session/transport.js";
import { waitAtMost } from "../../../util/async.js";
import { BodyBuffer, mediaType } from "../../../util/http/body.js";
import type { HttpAdapter, HttpRequest, HttpResponse } from "../../../util/http/client-adapter.js";
import { CookieJar } from "../../../util/http/cookie-jar.js";
import { displayUrl, mayFollow, readHeaders, readUrl } from "../../../util/http/urls.js";
import { SseReader, type SseEvent } from "../../sse.js";
import { networkFailure, statusFailure, unanswered } from "./failures.js";
import type { IssuedSession } from "./issued-session.js";
import type { HttpTarget } from "./target.js";

/** A response, the URL that gave it after any redirects, and the credentials that it answers. */
export type ReceivedResponse = HttpResponse & { url: URL; secrets: (string | undefined)[] };

const CHALLENGES = 4;
/** How long an error page may take: its status has already said what matters. */
const ERROR_PAGE_MS = 1000;
/** A shorter header value would also match ordinary words. */
const SHORTEST_SECRET = 8;

/** An HTTP client for one server's URL, with the credentials that belong to it. */
export class HttpClient {
  readonly url: URL;
  readonly #headers: Record<string, string>;
  #cookies = { jar: new CookieJar(), caller: undefined as unknown };
  readonly #warn = (message: string): void => this.inbox.warning(message);

  constructor(
    private readonly target: HttpTarget,
    private readonly adapter: HttpAdapter,
    readonly inbox: Inbox,
  ) {
    this.url = readUrl(target.url);
    this.#headers = readHeaders(target.headers);
  }

  /** Gives a value that stays the same for as long as the credentials do. */
  credentialsKey(): unknown {
    const { auth, fetch } = this.target;
    if (auth) return auth.authorization(this.url.href, this.#warn);
    // A `fetch` of the user's own may add any credentials, so no two requests count as one
    // caller's.
    return fetch && !this.#headers.authorization ? Symbol("unknown") : undefined;
  }

  /** Makes a request, and makes it again once a challenge has been met. */
  async send(
    request: HttpRequest,
    session?: IssuedSession,
    url = this.url,
  ): Promise<ReceivedResponse> {
    const { auth } = this.target;
    if (!auth) return this.#sendFollowingRedirects(url, request, session, undefined);
    const { href, origin } = this.url;
    for (let attempt = 1; ; attempt++) {
      const sent = await auth.authorization(href, this.#warn);
      const response = await this.#sendFollowingRedirects(url, request, session, sent);
      const { status } = response;
      if (status !== 401 && status !== 403) return response;
      // Ending a session is no reason to have the user log in.
      if (response.url.origin !== origin || attempt > CHALLENGES || request.method === "DELETE")
        return response;
      const header = response.header("www-authenticate");
      const failure = await this.failure(response);
      const { signal } = request;
      const met = await this.inbox.withUser(() =>
        auth.challenged({ url: href, status, header, sent, attempt, signal }),
      );
      if (!met) throw failure;
      this.inbox.stale();
    }
  }

  /** Reads a whole body, within the limit. */
  async text(response: HttpResponse): Promise<string> {
    const body = new BodyBuffer();
    try {
      await response.read((chunk) => {
        body.add(chunk);
        if (body.bytes > this.inbox.limits.messageBytes) throw this.#tooLarge();
      });
    } catch (cause) {
      throw networkFailure(this.url, "broke off its answer", cause);
    }
    return body.takeText();
  }

  /** Reads an event stream to its end, and no faster than the inbox takes it. */
  async events(response: HttpResponse, event: (event: SseEvent) => void): Promise<void> {
    const oversize = (): never => {
      throw this.#tooLarge();
    };
    const reader = new SseReader(this.inbox.limits.messageBytes, { event, oversize });
    await response.read((chunk) => {
      reader.push(chunk);
      return this.inbox.caughtUp?.();
    });
  }

  /** Reads the body of an error response, as far as it can be had. */
  async refusal(response: HttpResponse): Promise<string> {
    const reading = this.text(response).catch(() => "");
    if (mediaType(response.header("content-type")) === "application/json") return reading;
    let body = "";
    await waitAtMost(
      ERROR_PAGE_MS,
      reading.then((text) => (body = text)),
    );
    response.discard();
    return body;
  }

  /** Makes the error for such a response, without any credential that the server has repeated. */
  async failure(response: ReceivedResponse, body?: string): Promise<ClientError> {
    let text = body ?? (await this.refusal(response));
    const own = Object.values(this.#headers).filter(({ length }) => length >= SHORTEST_SECRET);
    for (const secret of [...response.secrets, ...own])
      if (secret) text = text.replaceAll(secret, "[secret]");
    return statusFailure(response.url, response.status, text);
  }

  #tooLarge(): ClientError {
    const limit = limitText(this.inbox.limits, "messageBytes");
    return new ClientError(
      "invalid",
      `${displayUrl(this.url)} sent a message larger than ${limit}.`,
    );
  }

  /**
   * A cookie may stand for a user, so the cookies end with the credentials that earned them. A
   * session keeps them to its end, or a refreshed token would send it to another instance.
   */
  #jarFor(authorization: string | undefined, isInSession: boolean): CookieJar {
    const caller = this.target.auth ? authorization : this.credentialsKey();
    if (!isInSession && caller !== this.#cookies.caller)
      this.#cookies = { jar: new CookieJar(), caller };
    return this.#cookies.jar;
  }

  async #sendFollowingRedirects(
    first: URL,
    request: HttpRequest,
    session: IssuedSession | undefined,
    authorization: string | undefined,
  ): Promise<ReceivedResponse> {
    const jar = this.#jarFor(authorization, session !== undefined || first !== this.url);
    const { auth } = this.target;
    const { method } = request;
    let isOwnOrigin = true;
    let issued = session;
    for (let url = first, hops = 0; ; hops++) {
      const { origin } = url;
      // Once another origin has chosen where the request goes, credentials are left off for good.
      isOwnOrigin &&= origin === this.url.origin;
      const headers = { ...(isOwnOrigin && this.#headers), ...request.headers };
      if (isOwnOrigin && authorization) headers.authorization = authorization;
      if (issued?.origin === origin) headers["mcp-session-id"] = issued.id;
      else if (!isOwnOrigin) issued = undefined;
      const secrets = [headers.authorization?.replace(/^\S+ +/, "")];
      const send = async (added: Record<string, string> = {}): Promise<HttpResponse> => {
        secrets.push(...Object.values(added));
        const cookie = jar.header(origin, headers.cookie);
        const all = { ...headers, ...added };
        if (cookie && (isOwnOrigin || origin !== this.url.origin)) all.cookie = cookie;
        try {
          const answer = await this.adapter.send(url, { ...request, headers: all });
          jar.store(origin, answer.cookies);
          return answer;
        } catch (cause) {
          throw unanswered(url, cause);
        }
      };
      const response = await (isOwnOrigin && authorization && auth?.sendAuthorized
        ? auth.sendAuthorized({ endpoint: this.url.href, url, method, authorization, send })
        : send());
      const { status } = response;
      const location = status >= 300 && status < 400 && response.header("location");
      if (!location || !URL.canParse(location, url))
        return Object.assign(response, { url, secrets });
      response.discard();
      const next = new URL(location, url);
      if (!mayFollow({ from: url, to: next, status, method, hops })) {
        const message = `${displayUrl(url)} answered ${status}, a redirect to ${displayUrl(next)} that cannot be followed. If that is the endpoint, use its URL.`;
        throw new ClientError("http", message, { status });
      }
      url = next;
    }
  }
}
