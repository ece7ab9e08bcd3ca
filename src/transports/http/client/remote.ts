import { limitText } from "../../../protocol/limits.js";
import { ClientError } from "../../../session/client/errors.js";
import type { Inbox } from "../../../session/seam.js";
import { SseReader, type SseEvent } from "../../sse.js";
import { Body } from "../body.js";
import type { Carrier, HttpAnswer, HttpRequest } from "./carrier.js";
import { networkFailure, statusFailure } from "./failures.js";
import { readHeaders, readUrl, shown, type HttpTarget } from "./target.js";

/** A response, and the origin that gave it after any redirects. */
export type Arrived = HttpAnswer & { origin: string };

/** A session's id is as good as a credential, so it goes only to the origin that issued it. */
export interface SessionTicket {
  id: string;
  origin: string;
}

const REDIRECTS = 5;
const CHALLENGES = 4;

/** A server's URL, with the credentials that belong to it. */
export class Remote {
  readonly url: URL;
  readonly #headers: Record<string, string>;

  constructor(
    private readonly target: HttpTarget,
    private readonly carrier: Carrier,
    readonly inbox: Inbox,
  ) {
    this.url = readUrl(target.url);
    this.#headers = readHeaders(target.headers);
  }

  /** Makes a request, and makes it again once a challenge has been met. */
  async send(request: HttpRequest, session?: SessionTicket, url = this.url): Promise<Arrived> {
    const { auth } = this.target;
    if (!auth) return this.#follow(url, request, session, undefined);
    const { href, origin } = this.url;
    for (let attempt = 1; ; attempt++) {
      const sent = await auth.authorization(href);
      const answer = await this.#follow(url, request, session, sent);
      const { status } = answer;
      if (status !== 401 && status !== 403) return answer;
      // Leaving is no reason to have the user log in.
      if (answer.origin !== origin || attempt > CHALLENGES || request.method === "DELETE")
        return answer;
      const header = answer.header("www-authenticate");
      const said = await this.text(answer).catch(() => "");
      const failure = statusFailure(
        this.url,
        status,
        sent ? said.replaceAll(sent.replace(/^\S+ +/, ""), "[secret]") : said,
      );
      const { signal } = request;
      const met = await this.inbox.withUser(() =>
        auth.challenged({ url: href, status, header, sent, attempt, signal }),
      );
      if (!met) throw failure;
      this.inbox.stale();
    }
  }

  /** A whole body, within the limit. */
  async text(answer: HttpAnswer): Promise<string> {
    const body = new Body();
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
  async events(answer: HttpAnswer, event: (event: SseEvent) => void): Promise<void> {
    const oversize = (): never => {
      throw this.#tooLarge();
    };
    const reader = new SseReader(this.inbox.limits.messageBytes, { event, oversize });
    await answer.read((chunk) => reader.push(chunk));
  }

  /** The error for a response that is not the one wanted. */
  async failure(answer: HttpAnswer): Promise<ClientError> {
    return statusFailure(this.url, answer.status, await this.text(answer).catch(() => ""));
  }

  #tooLarge(): ClientError {
    const limit = limitText(this.inbox.limits, "messageBytes");
    return new ClientError("invalid", `${shown(this.url)} sent a message larger than ${limit}.`);
  }

  async #follow(
    first: URL,
    request: HttpRequest,
    session: SessionTicket | undefined,
    authorization: string | undefined,
  ): Promise<Arrived> {
    let home = true;
    for (let url = first, hops = 0; ; hops++) {
      const { origin } = url;
      // Once another origin has had a say in where we go, credentials stay behind for good.
      home &&= origin === this.url.origin;
      const headers = { ...(home && this.#headers), ...request.headers };
      if (home && authorization) headers.authorization = authorization;
      if (session?.origin === origin) headers["mcp-session-id"] = session.id;
      let answer: HttpAnswer;
      try {
        answer = await this.carrier.send(url, { ...request, headers });
      } catch (cause) {
        throw networkFailure(url, "could not be reached", cause);
      }
      const { status } = answer;
      const location = status >= 300 && status < 400 && answer.header("location");
      if (!location || !URL.canParse(location, url)) return Object.assign(answer, { origin });
      answer.discard();
      const next = new URL(location, url);
      const keepsRequest = status === 307 || status === 308 || request.method === "GET";
      const keepsSecurity = next.protocol === "https:" || next.protocol === url.protocol;
      if (!keepsRequest || !keepsSecurity || hops >= REDIRECTS) {
        const message = `${shown(url)} answered ${status}, a redirect to ${shown(next)} that cannot be followed. If that is the endpoint, use its URL.`;
        throw new ClientError("http", message, { status });
      }
      url = next;
    }
  }
}
