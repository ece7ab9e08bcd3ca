import { idKey, isRecordedId } from "../../transcript/envelope.js";
import { dig, isRecord, readJson, type JsonRecord } from "../../transcript/json.js";
import type { ConnectionRecorder } from "../../transcript/recorder.js";
import {
  asRevision,
  HANDSHAKE,
  META,
  SPEC_REVISIONS,
  STATELESS,
  type SpecRevision,
} from "../../transcript/revisions.js";
import { deferred, pause, within } from "../probe-client/time.js";

/** The response to `initialize` is delayed by this much, to reveal a client that does not wait. */
const HANDSHAKE_MS = 60;
const SERVER = { name: "tenon-check", version: "1" };
/**
 * The error codes with which handshake-era servers refuse a stateless request. Each revision uses a
 * different one, because a client must not rely on any one of them.
 */
const OLD_REFUSALS = [-32000, -32600, -32602, -32601];

/** The tools that most scenarios list. Neither needs an argument. */
export const TOOLS = ["first", "second"].map((name) => ({
  name,
  description: "Does nothing.",
  inputSchema: { type: "object", properties: {} },
  annotations: { readOnlyHint: true, openWorldHint: false },
}));

/** The usual result of a tool call. */
export const DONE = { content: [{ type: "text", text: "Done: é 退款 🪵 \u2028." }] };

/** The channel on which the mock server responds to one incoming message. */
export interface Outlet {
  tape: ConnectionRecorder;
  /** Sends a message that comes before the response. */
  tell(message: unknown): Promise<void>;
  /** Sends the response. Over HTTP it gets this status, unless a message was sent before it. */
  finish(response: JsonRecord, status: number): Promise<void>;
}

/** A client's request as a scenario sees it, with ways to send messages before the response. */
export interface Cue {
  id: unknown;
  params: JsonRecord;
  revision: SpecRevision;
  /** The client's capabilities. */
  declared: unknown;
  /** The number of earlier requests with this method. */
  turn: number;
  notify(method: string, params?: JsonRecord): Promise<void>;
  /** Sends a request, or an array of requests as a batch, and waits for the responses. */
  ask(requests: JsonRecord | JsonRecord[]): Promise<void>;
}

/** A result, or an error under the key `error`. `undefined` selects the default response. */
type Reply = JsonRecord | undefined;

/** The revision and transport of a run, and what the client sent in the plain scenario. */
export interface Habits {
  revision: SpecRevision;
  transport: "http" | "stdio";
  asked?: unknown;
  declared?: unknown;
}

/** A server behaviour that the spec allows, but that a client may not be prepared for. */
export interface Scene {
  name: string;
  when?(habits: Habits): unknown;
  answers?: Record<string, (cue: Cue) => Reply | Promise<Reply>>;
  /** Whether messages are written in small chunks and, over HTTP, with unusual event syntax. */
  inPieces?: boolean;
  /** What goes wrong with the first `tools/list` over HTTP. */
  mishap?: "session ends" | "stream breaks";
}

const refusal = (code: number, message: string, data?: unknown): JsonRecord => ({
  error: { code, message, data },
});

/**
 * A server that supports one revision and runs one scenario. It serves a faulty client if it can.
 */
export class Play {
  /** These tell whether the client went on in this revision, and whether it sent `initialize`. */
  joined = false;
  shookHands = false;
  /** The number of the server's own requests and batches that are waiting for a response. */
  asking = 0;
  readonly #turns = new Map<string, number>();
  readonly #questions = new Map<string, () => void>();
  readonly #over = deferred();
  #ended = false;
  #offered: unknown;

  constructor(
    readonly scene: Scene,
    readonly habits: Habits,
    private readonly timeoutMs: number,
  ) {}

  /** Handles one line or body, and responds to its requests. Returns whether there were any. */
  async take(text: string, outlet: Outlet): Promise<boolean> {
    if (this.#ended) return false;
    const messages = [readJson(text)].flat().filter(isRecord);
    for (const { id, method } of messages) {
      if (method === undefined) this.#questions.get(idKey(id))?.();
    }
    const requests = messages.filter(({ id, method }) => id !== undefined && method !== undefined);
    await Promise.all(requests.map((request) => this.#serve(request, outlet)));
    return requests.length > 0;
  }

  /** Stops serving, because the client has exited or has sent too much. */
  end(): void {
    this.#ended = true;
    this.#over.resolve();
  }

  async #serve(request: JsonRecord, outlet: Outlet): Promise<void> {
    const { habits } = this;
    const { revision } = habits;
    const method = typeof request.method === "string" ? request.method : "";
    const params = isRecord(request.params) ? request.params : {};
    const stateless = revision === STATELESS;
    const turn = this.#turns.get(method) ?? 0;
    this.#turns.set(method, turn + 1);
    if (stateless) habits.declared = dig(params, "_meta", META.capabilities);
    const cue: Cue = {
      id: request.id,
      params,
      revision,
      declared: habits.declared,
      turn,
      notify: (name, told) => outlet.tell({ jsonrpc: "2.0", method: name, params: told }),
      ask: (requests) => this.#ask(requests, outlet),
    };
    const { answers = {} } = this.scene;
    const reply =
      (await this.#wrongEra(method, params)) ??
      (Object.hasOwn(answers, method) ? await answers[method]?.(cue) : undefined) ??
      this.#ordinary(method);
    const { error } = reply;
    const cached = method === "server/discover" || method.endsWith("/list");
    const marks = stateless && {
      resultType: "complete",
      _meta: { [META.serverInfo]: SERVER },
      ...(cached && { ttlMs: 0, cacheScope: "private" }),
    };
    const outcome = error ? { error } : { result: { ...marks, ...reply } };
    const unknown = dig(error, "code") === -32601;
    const status = !error ? 200 : !unknown ? 400 : stateless ? 404 : 200;
    await outlet.finish({ jsonrpc: "2.0", id: request.id, ...outcome }, status);
  }

  /** Refuses requests of another era or version, and notes which revision the client uses. */
  async #wrongEra(method: string, params: JsonRecord): Promise<Reply> {
    const { habits } = this;
    const { revision, transport } = habits;
    const version = dig(params, "_meta", META.version);
    if (method === "initialize") {
      this.shookHands = true;
      const unsupported = { supported: [revision], requested: params.protocolVersion };
      if (revision === STATELESS)
        return refusal(-32022, "Unsupported protocol version", unsupported);
      habits.asked = params.protocolVersion;
      habits.declared = params.capabilities;
      const asked = asRevision(habits.asked, HANDSHAKE);
      this.#offered = asked && asked < revision ? asked : revision;
      await pause(HANDSHAKE_MS);
    } else if (revision !== STATELESS && (version !== undefined || method === "server/discover")) {
      const code =
        transport === "stdio" ? OLD_REFUSALS[SPEC_REVISIONS.indexOf(revision)] : undefined;
      return refusal(code ?? -32000, "Not initialized");
    } else if (revision === STATELESS && typeof version === "string" && version !== revision) {
      return refusal(-32022, "Unsupported protocol version", {
        supported: [revision],
        requested: version,
      });
    } else if (method !== "ping") {
      this.joined ||= (this.#offered ?? revision) === revision;
    }
    return undefined;
  }

  #ordinary(method: string): JsonRecord {
    const { revision } = this.habits;
    const capabilities = { tools: { listChanged: false }, logging: {} };
    if (method === "tools/list") return { tools: TOOLS };
    if (method === "tools/call") return DONE;
    if (revision === STATELESS) {
      if (method === "server/discover") return { supportedVersions: [revision], capabilities };
    } else if (method === "initialize") {
      return { protocolVersion: this.#offered, capabilities, serverInfo: SERVER };
    } else if (method === "ping" || method === "logging/setLevel") return {};
    return refusal(-32601, "Method not found");
  }

  async #ask(requests: JsonRecord | JsonRecord[], { tell, tape }: Outlet): Promise<void> {
    const all = [requests].flat().map((request): JsonRecord => ({ jsonrpc: "2.0", ...request }));
    const ms = this.timeoutMs / 2;
    const answered = all.map(async ({ id }) => {
      const answer = deferred();
      this.#questions.set(idKey(id), answer.resolve);
      if (await within(ms, Promise.race([answer.promise, this.#over.promise]))) return;
      tape({ kind: "timeout", from: "client", ms, id: isRecordedId(id) ? id : undefined });
    });
    this.asking++;
    await tell(Array.isArray(requests) ? all : all[0]);
    await Promise.all(answered);
    this.asking--;
  }
}
