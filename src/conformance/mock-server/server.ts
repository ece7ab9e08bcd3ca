import { idKey, isRecordedId } from "../../transcript/envelope.js";
import { dig, isRecord, readJson, show, type JsonRecord } from "../../transcript/json.js";
import type { ConnectionRecorder } from "../../transcript/recorder.js";
import {
  asRevision,
  HANDSHAKE,
  META,
  SPEC_REVISIONS,
  STATELESS,
  type SpecRevision,
} from "../../transcript/revisions.js";
import { deferred, pause, settlesWithin } from "../probe-client/time.js";

/** The response to `initialize` is delayed by this much, to reveal a client that does not wait. */
const HANDSHAKE_MS = 60;
/** A stalled response is held back for this share of the timeout, and at most this long. */
const STALL_SHARE = 0.6;
const MAX_STALL_MS = 6000;
const SERVER_INFO = { name: "tenon-check", version: "1" };
/**
 * The error codes with which handshake-era servers refuse a stateless request. On stdio each
 * revision uses a different one, because a client must not rely on any one of them.
 */
const HANDSHAKE_ERA_CODES = [-32000, -32600, -32602, -32601];

/** The tools that most scenarios list. Neither needs an argument. */
export const MOCK_TOOLS = ["first", "second"].map((name) => ({
  name,
  description: "Does nothing.",
  inputSchema: { type: "object", properties: {} },
  annotations: { readOnlyHint: true, openWorldHint: false },
}));

/** The usual result of a tool call. */
export const MOCK_TOOL_RESULT = { content: [{ type: "text", text: "Done: é 退款 🪵 \u2028." }] };

/** The channel on which the mock server responds to one incoming message. */
export interface MockResponder {
  record: ConnectionRecorder;
  /** Sends a message that comes before the response. */
  send(message: unknown): Promise<void>;
  /** Sends the response. Over HTTP it gets this status, unless a message was sent before it. */
  finish(response: JsonRecord, status: number): Promise<void>;
}

/** A client's request as a scenario sees it, with ways to send messages before the response. */
export interface MockRequest {
  id: unknown;
  params: JsonRecord;
  revision: SpecRevision;
  /** The client's capabilities. */
  capabilities: unknown;
  /** The number of earlier requests with this method. */
  earlierRequests: number;
  /** The number of those that had this `name`. */
  earlierCalls: number;
  /** The origin at which the mock server is reached, if that is over HTTP. */
  origin?: string;
  /** Holds the response back for some seconds. Returns false if the client cancels meanwhile. */
  stall(): Promise<boolean>;
  notify(method: string, params?: JsonRecord): Promise<void>;
  /** Sends a request, or an array of requests as a batch, and waits for the responses. */
  sendRequests(requests: JsonRecord | JsonRecord[]): Promise<void>;
}

/** A result, or an error under the key `error`. `undefined` selects the default response. */
type Reply = JsonRecord | undefined;

/** The revision and transport of a run, and what the client sent in the plain scenario. */
export interface ClientProfile {
  revision: SpecRevision;
  transport: "http" | "stdio";
  requestedVersion?: unknown;
  capabilities?: unknown;
  /** Whether the client tried the stateless era before the handshake. */
  probed?: boolean;
}

/** A server behaviour that the spec allows, but that a client may not be prepared for. */
export interface Scenario {
  name: string;
  when?(profile: ClientProfile): unknown;
  /** Whether the scenario runs only in the newest revision to which it applies. */
  once?: boolean;
  /** The server's capabilities, if they are not the usual ones. */
  capabilities?: JsonRecord;
  /** A line that the server writes to its standard error. */
  stderr?: string;
  handlers?: Record<string, (mockRequest: MockRequest) => Reply | Promise<Reply>>;
  /** Whether messages are written in small chunks and, over HTTP, with unusual event syntax. */
  inChunks?: boolean;
  /** The way in which the HTTP endpoint differs from the usual one. */
  endpoint?: "no sessions" | "no deletion" | "stream breaks";
  /** Whether a stateless probe gets an empty 400 or, on stdio, an error code of the server's own. */
  refusesPlainly?: boolean;
  /** The method whose first request finds that its session has ended. */
  sessionEndsAt?: string;
}

const errorReply = (code: number, message: string, data?: unknown): JsonRecord => ({
  error: { code, message, data },
});

/**
 * A server that supports one revision and runs one scenario. It serves a faulty client if it can.
 */
export class MockServer {
  /** These tell whether the client went on in this revision, and whether it sent `initialize`. */
  usedRevision = false;
  sentInitialize = false;
  /** The number of things that the server itself is waiting for: responses, and the end of a stall. */
  pendingRequests = 0;
  origin: string | undefined;
  readonly #requestCounts = new Map<string, number>();
  readonly #responseWaiters = new Map<string, () => void>();
  readonly #stalled = new Map<string, () => void>();
  readonly #stopped = deferred();
  #ended = false;
  #offeredVersion: unknown;

  constructor(
    readonly scenario: Scenario,
    readonly profile: ClientProfile,
    private readonly timeoutMs: number,
  ) {}

  /** Whether the client has called as many tools as the plain scenario lists. */
  get wasEachToolCalled(): boolean {
    return (this.#requestCounts.get("tools/call") ?? 0) >= MOCK_TOOLS.length;
  }

  /** Handles one line or body, and responds to its requests. Returns whether there were any. */
  async receive(text: string, responder: MockResponder): Promise<boolean> {
    if (this.#ended) return false;
    const messages = [readJson(text)].flat().filter(isRecord);
    for (const { id, method, params } of messages) {
      if (method === undefined) this.#responseWaiters.get(idKey(id))?.();
      if (method === "notifications/cancelled")
        this.#stalled.get(idKey(dig(params, "requestId")))?.();
    }
    const requests = messages.filter(({ id, method }) => id !== undefined && method !== undefined);
    await Promise.all(requests.map((request) => this.#serve(request, responder)));
    return requests.length > 0;
  }

  /** Stops serving, because the client has exited or has sent too much. */
  end(): void {
    this.#ended = true;
    this.#stopped.resolve();
  }

  async #serve(request: JsonRecord, responder: MockResponder): Promise<void> {
    const { profile } = this;
    const { revision } = profile;
    const method = typeof request.method === "string" ? request.method : "";
    const params = isRecord(request.params) ? request.params : {};
    const stateless = revision === STATELESS;
    if (stateless) profile.capabilities = dig(params, "_meta", META.capabilities);
    let isWanted = true;
    const mockRequest: MockRequest = {
      id: request.id,
      params,
      revision,
      capabilities: profile.capabilities,
      earlierRequests: this.#count(method),
      earlierCalls: this.#count(`${method} ${show(params.name)}`),
      origin: this.origin,
      stall: async () => (isWanted = await this.#stall(request.id)),
      notify: (name, data) => responder.send({ jsonrpc: "2.0", method: name, params: data }),
      sendRequests: (requests) => this.#request(requests, responder),
    };
    const { handlers = {} } = this.scenario;
    const reply =
      (await this.#refuseOtherRevisions(method, params)) ??
      (Object.hasOwn(handlers, method) ? await handlers[method]?.(mockRequest) : undefined) ??
      this.#defaultReply(method);
    if (!isWanted) return;
    const { error } = reply;
    const cached = method === "server/discover" || method.endsWith("/list");
    const statelessFields = stateless && {
      resultType: "complete",
      _meta: { [META.serverInfo]: SERVER_INFO },
      ...(cached && { ttlMs: 0, cacheScope: "private" }),
    };
    const outcome = error ? { error } : { result: { ...statelessFields, ...reply } };
    const unknown = dig(error, "code") === -32601;
    const status = !error ? 200 : !unknown ? 400 : stateless ? 404 : 200;
    await responder.finish({ jsonrpc: "2.0", id: request.id, ...outcome }, status);
  }

  async #stall(id: unknown): Promise<boolean> {
    const cancelled = deferred();
    this.#stalled.set(idKey(id), cancelled.resolve);
    this.pendingRequests++;
    const ms = Math.min(MAX_STALL_MS, STALL_SHARE * this.timeoutMs);
    const isOver = await settlesWithin(
      ms,
      Promise.race([cancelled.promise, this.#stopped.promise]),
    );
    this.pendingRequests--;
    return !isOver;
  }

  /** Counts a request under a key, and returns how many came before it. */
  #count(key: string): number {
    const earlier = this.#requestCounts.get(key) ?? 0;
    this.#requestCounts.set(key, earlier + 1);
    return earlier;
  }

  /** Refuses requests of another era or version, and notes which revision the client uses. */
  async #refuseOtherRevisions(method: string, params: JsonRecord): Promise<Reply> {
    const { profile } = this;
    const { revision, transport } = profile;
    const version = dig(params, "_meta", META.version);
    // After the handshake, such a request is served, so that the rules see all that the client does.
    const isEarlyStateless = version !== undefined && !this.sentInitialize;
    if (method === "initialize") {
      this.sentInitialize = true;
      const unsupported = { supported: [revision], requested: params.protocolVersion };
      if (revision === STATELESS)
        return errorReply(-32022, "Unsupported protocol version", unsupported);
      profile.requestedVersion = params.protocolVersion;
      profile.capabilities = params.capabilities;
      const asked = asRevision(profile.requestedVersion, HANDSHAKE);
      this.#offeredVersion = asked && asked < revision ? asked : revision;
      await pause(HANDSHAKE_MS);
    } else if (revision !== STATELESS && (isEarlyStateless || method === "server/discover")) {
      profile.probed = true;
      const code =
        transport === "stdio" ? HANDSHAKE_ERA_CODES[SPEC_REVISIONS.indexOf(revision)] : undefined;
      return errorReply(this.scenario.refusesPlainly ? 1 : (code ?? -32000), "Not initialized");
    } else if (revision === STATELESS && typeof version === "string" && version !== revision) {
      return errorReply(-32022, "Unsupported protocol version", {
        supported: [revision],
        requested: version,
      });
    } else if (method !== "ping") {
      this.usedRevision ||= (this.#offeredVersion ?? revision) === revision;
    }
    return undefined;
  }

  #defaultReply(method: string): JsonRecord {
    const { revision } = this.profile;
    const { capabilities = { tools: { listChanged: false }, logging: {} } } = this.scenario;
    if (method === "tools/list") return { tools: MOCK_TOOLS };
    if (method === "tools/call") return MOCK_TOOL_RESULT;
    if (revision === STATELESS) {
      if (method === "server/discover") return { supportedVersions: [revision], capabilities };
    } else if (method === "initialize") {
      return { protocolVersion: this.#offeredVersion, capabilities, serverInfo: SERVER_INFO };
    } else if (method === "ping" || method === "logging/setLevel") return {};
    return errorReply(-32601, "Method not found");
  }

  async #request(
    requests: JsonRecord | JsonRecord[],
    { send, record }: MockResponder,
  ): Promise<void> {
    const all = [requests].flat().map((request): JsonRecord => ({ jsonrpc: "2.0", ...request }));
    const ms = this.timeoutMs / 2;
    const answered = all
      .filter(({ id }) => id !== undefined)
      .map(async ({ id }) => {
        const answer = deferred();
        this.#responseWaiters.set(idKey(id), answer.resolve);
        if (await settlesWithin(ms, Promise.race([answer.promise, this.#stopped.promise]))) return;
        record({ kind: "timeout", from: "client", ms, id: isRecordedId(id) ? id : undefined });
      });
    this.pendingRequests++;
    await send(Array.isArray(requests) ? all : all[0]);
    await Promise.all(answered);
    this.pendingRequests--;
  }
}
