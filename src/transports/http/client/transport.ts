// The client's side of Streamable HTTP. Each message is one POST, and its answer is JSON or an
// event stream. In the handshake era the transport also keeps the session's id and its standalone
// stream. If `initialize` is refused as HTTP, it falls back to HTTP+SSE.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/streamable-http
// Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/transports#streamable-http
import { decodeMessage, encode, type Id } from "../../../jsonrpc/codec.js";
import { ErrorCode } from "../../../jsonrpc/errors.js";
import { isStatelessCode, McpCode, supportedVersionsIn } from "../../../protocol/errors.js";
import { limitText } from "../../../protocol/limits.js";
import { featuresOf } from "../../../protocol/revisions.js";
import type { JsonSchema } from "../../../protocol/types.js";
import { headerParametersOf, type HeaderParameter } from "../../../schema/subschemas.js";
import { ClientError, failedBy, isRetryable } from "../../../session/client/errors.js";
import type { ClientTransport, Inbox, Outgoing } from "../../../session/transport.js";
import { unref, waitAtMost } from "../../../util/async.js";
import { mediaType } from "../../../util/http/body.js";
import { fetchAdapter, type HttpAdapter } from "../../../util/http/client-adapter.js";
import { displayUrl } from "../../../util/http/urls.js";
import { validateHttpTarget } from "../../../util/option-checks.js";
import { retry } from "../../../util/retry.js";
import { messageOf, quote } from "../../../util/text.js";
import { TransientMap } from "../../../util/transient.js";
import { mcpHeaders } from "../mcp-headers.js";
import { HttpClient, type ReceivedResponse } from "./http-client.js";
import { openHttpSse } from "./http-sse.js";
import { IssuedSession } from "./issued-session.js";
import { isEventStream, keepStandalone, readAnswer, type Reopen } from "./streams.js";
import type { HttpTarget } from "./target.js";

/** How long to wait for something that a server need not do: open a stream, or end one. */
const COURTESY_MS = 1000;
const NO_PARAMETERS: readonly HeaderParameter[] = [];

/** Carries a client's messages over HTTP, under any revision. */
export class HttpTransport implements ClientTransport {
  #client!: HttpClient;
  #session: IssuedSession | undefined;
  #revision: string | undefined;
  /** Where messages go, if the server turned out to speak HTTP+SSE. */
  #httpSse: URL | undefined;
  /** Ends the stream that belongs to no request. */
  #standalone: AbortController | undefined;
  /** The exchanges that are under way, by request id if they have one. */
  readonly #exchanges = new TransientMap<Id | Outgoing, AbortController>();
  readonly #headerParameters = new WeakMap<JsonSchema, readonly HeaderParameter[]>();
  readonly #deliveries = new Set<Promise<void>>();

  constructor(
    private readonly target: HttpTarget,
    private readonly adapter: HttpAdapter,
  ) {
    validateHttpTarget(target);
  }

  /** Whether the server turned out to speak HTTP+SSE. */
  get usesHttpSse(): boolean {
    return this.#httpSse !== undefined;
  }

  async start(inbox: Inbox): Promise<void> {
    this.#client = new HttpClient(this.target, this.adapter, inbox);
  }

  send(message: Outgoing): Promise<void> {
    const { inbox } = this.#client;
    // Each answer takes a connection, and a server can ask without end and accept none.
    if (message.method === undefined && this.#deliveries.size >= inbox.limits.inFlight) {
      const limit = limitText(inbox.limits, "inFlight");
      inbox.warning(`An answer was not sent: the server has not accepted as many as ${limit}.`);
      return Promise.resolve();
    }
    const sending = this.#exchange(message);
    if (message.id !== undefined) return sending;
    this.#deliveries.add(sending);
    return sending.finally(() => this.#deliveries.delete(sending));
  }

  credentialsKey(): unknown {
    return this.#client.credentialsKey();
  }

  drop(id: Id): void {
    this.#exchanges.get(id)?.abort();
  }

  async close(): Promise<void> {
    // A cancellation that was sent just before closing should still arrive.
    if (this.#deliveries.size > 0) await waitAtMost(COURTESY_MS, Promise.all(this.#deliveries));
    const session = this.#session;
    this.#session = undefined;
    this.#standalone?.abort();
    for (const controller of this.#exchanges.values()) controller.abort();
    if (session) {
      const signal = AbortSignal.timeout(COURTESY_MS);
      const request = { method: "DELETE", headers: this.#versionHeader(), signal } as const;
      await this.#client.send(request, session).then(
        (answer) => answer.discard(),
        () => {},
      );
    }
    this.adapter.close?.();
  }

  async #exchange(message: Outgoing): Promise<void> {
    const { inbox } = this.#client;
    const { id, method } = message;
    const controller = new AbortController();
    this.#exchanges.set(id ?? message, controller);
    const limit = id === undefined && setTimeout(() => controller.abort(), inbox.limits.requestMs);
    try {
      const mustArrive = method === undefined || method === "notifications/cancelled";
      await (mustArrive
        ? this.#postUntilDelivered(message, controller)
        : this.#post(message, controller));
    } catch (thrown) {
      const error = thrown instanceof Error ? thrown : new Error(String(thrown));
      if (id !== undefined) inbox.failed(id, error);
      else if (!controller.signal.aborted)
        inbox.warning(`${method ?? "An answer"} was not delivered. ${messageOf(error)}`);
    } finally {
      if (limit) clearTimeout(limit);
      this.#exchanges.delete(id ?? message);
    }
  }

  /** A server's call waits for a response or a cancellation, and both are safe to send again. */
  async #postUntilDelivered(message: Outgoing, controller: AbortController): Promise<void> {
    const when = (error: unknown, failures: number): boolean => {
      // A 500 or a 501 says that the message did arrive, and would fail in the same way again.
      const hasArrived = failedBy(error, "http") && (error.status === 500 || error.status === 501);
      if (!isRetryable(error) || hasArrived) return false;
      const notice = `${message.method ?? "An answer"} was not delivered, and is sent again.`;
      if (failures === 0 && !controller.signal.aborted)
        this.#client.inbox.warning(`${notice} ${messageOf(error)}`);
      return true;
    };
    const { signal } = controller;
    await retry(() => this.#post(message, controller), { when, signal, longestPauseMs: 1000 });
  }

  async #post(message: Outgoing, controller: AbortController): Promise<void> {
    const client = this.#client;
    const { id, method, text } = message;
    const { signal } = controller;
    if (method === "initialize") this.#session = undefined;
    const session = this.#session;
    const request = {
      method: "POST",
      headers: this.#headers(message),
      body: text,
      signal,
    } as const;
    const answer = await client.send(request, session, this.#httpSse);
    if (answer.status < 200 || answer.status > 299)
      return this.#onErrorStatus(message, answer, session, controller);
    const issued = method === "initialize" && answer.header("mcp-session-id");
    if (issued) this.#session = new IssuedSession(issued, answer.url.origin, client.inbox);
    if (id === undefined || this.#httpSse) {
      if (isEventStream(answer)) answer.discard();
      else await client.text(answer);
      if (method === "notifications/initialized" && !this.#httpSse)
        await this.#openStandalone(message);
    } else if (isEventStream(answer)) {
      let lingering: ReturnType<typeof setTimeout> | undefined;
      const onAnswer = (): void =>
        void (lingering ??= unref(setTimeout(() => controller.abort(), COURTESY_MS)));
      const resumes = !featuresOf(message.revision)?.dropCancels;
      const reopen = resumes ? this.#reopener(this.#session) : undefined;
      await readAnswer(client, id, answer, { signal, reopen, onAnswer }).finally(() =>
        clearTimeout(lingering),
      );
    } else {
      const body = await client.text(answer);
      if (/^\s*[[{]/.test(body)) client.inbox.message(body, id);
      if (!client.inbox.awaits(id)) return;
      const type = quote(mediaType(answer.header("content-type")));
      const problem = `${displayUrl(client.url)} answered ${answer.status} with ${body ? type : "an empty body"}, but no answer to ${method}. Is it an MCP endpoint?`;
      throw new ClientError("invalid", problem, { status: answer.status });
    }
  }

  /** Handles an error status: a lost session, a JSON-RPC error, an HTTP+SSE server or a failure. */
  async #onErrorStatus(
    message: Outgoing,
    answer: ReceivedResponse,
    session: IssuedSession | undefined,
    controller: AbortController,
  ): Promise<void> {
    const client = this.#client;
    const { id, method } = message;
    const { status } = answer;
    const body = await client.refusal(answer);
    const decoded = decodeMessage(body, client.inbox.limits);
    const error = !Array.isArray(decoded) && decoded.kind === "error" ? decoded : undefined;
    const isAnswer =
      id !== undefined && !Array.isArray(decoded) && "id" in decoded && decoded.id === id;
    if (isAnswer && decoded.kind === "result" && status !== 401)
      return client.inbox.message(body, id);
    if (await session?.isLost({ status, method, code: error?.error.code, isAnswer })) {
      this.#onSessionLost(session);
      const problem = `${displayUrl(client.url)} answered ${status}: it has forgotten the session.`;
      throw new ClientError("session", problem, { status });
    }
    const opening = method === "server/discover" || method === "initialize";
    const isUnknownMethod = status === 500 && error?.error.code === ErrorCode.MethodNotFound;
    const isAboutHttp = status === 401 || (opening && status !== 400 && !isUnknownMethod);
    if (id !== undefined && error && !isAboutHttp) {
      if (isAnswer) return client.inbox.message(body, id);
      // A server that refuses a request by its headers has not read the id.
      const { code, data } = error.error;
      const isOfEra = opening && (isStatelessCode(code) || supportedVersionsIn(data));
      if (isOfEra || code === McpCode.UnsupportedVersion)
        return client.inbox.message(encode({ ...error, id }), id);
    }
    if (method === "initialize" && !this.#httpSse && [400, 404, 405].includes(status)) {
      this.#httpSse = await openHttpSse(client, this.#newStandalone());
      if (this.#httpSse) return this.#post(message, controller);
    }
    if (method === "initialize" && this.#httpSse && status === 404) {
      const problem = `${displayUrl(client.url)} named ${displayUrl(this.#httpSse)} for its messages, which answered 404. Does a proxy change the path?`;
      throw new ClientError("http", problem, { status });
    }
    throw await client.failure(answer, body);
  }

  #headers({
    method,
    params = {},
    revision,
    inputSchema,
    subjectField,
  }: Outgoing): Record<string, string> {
    const headers: Record<string, string> = {
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
    };
    if (revision) headers["mcp-protocol-version"] = revision;
    if (method === undefined || !featuresOf(revision)?.mcpHeaders) return headers;
    let parameters = inputSchema ? this.#headerParameters.get(inputSchema) : NO_PARAMETERS;
    if (inputSchema && !parameters)
      this.#headerParameters.set(inputSchema, (parameters = headerParametersOf(inputSchema)));
    return Object.assign(
      headers,
      mcpHeaders(method, params, parameters ?? NO_PARAMETERS, subjectField),
    );
  }

  #versionHeader(): Record<string, string> {
    return this.#revision ? { "mcp-protocol-version": this.#revision } : {};
  }

  #reopener(session: IssuedSession | undefined): Reopen {
    return (lastEventId, signal) => {
      const headers: Record<string, string> = {
        accept: "text/event-stream",
        ...this.#versionHeader(),
      };
      if (lastEventId !== undefined) headers["last-event-id"] = lastEventId;
      return this.#client.send({ method: "GET", headers, signal }, session);
    };
  }

  #newStandalone(): AbortSignal {
    this.#standalone?.abort();
    return (this.#standalone = new AbortController()).signal;
  }

  /** Opens the standalone stream, and waits a little, so that no early notification is missed. */
  #openStandalone({ revision }: Outgoing): Promise<void> {
    const session = this.#session;
    const signal = this.#newStandalone();
    this.#revision = revision;
    const settled = new Promise<void>((onSettled) => {
      const endIfLost = async (status: number): Promise<boolean> => {
        const isLost = session ? await session.isLost({ status }) : status === 404;
        if (isLost) this.#onSessionLost(session);
        return isLost;
      };
      keepStandalone(this.#client, this.#reopener(session), { signal, onSettled, endIfLost })
        .catch((error: unknown) => {
          if (!signal.aborted)
            this.#client.inbox.warning(`Notifications will not come. ${messageOf(error)}`);
        })
        .finally(onSettled);
    });
    return waitAtMost(COURTESY_MS, settled);
  }

  /** Several requests may learn of one loss, and some of them after the next session has begun. */
  #onSessionLost(session: IssuedSession | undefined): void {
    if (this.#session !== session) return;
    this.#standalone?.abort();
    this.#client.inbox.sessionLost();
  }
}

/**
 * Reaches a server over HTTP with `fetch`, on any runtime.
 *
 * @example
 * const client = await Client.connect(httpTransport({ url: "https://example.com/mcp" }));
 */
export function httpTransport(target: HttpTarget): ClientTransport {
  return new HttpTransport(target, fetchAdapter(target.fetch ?? ((url, init) => fetch(url, init))));
}
