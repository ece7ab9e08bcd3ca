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

/** Long enough for a client that does not wait for the handshake to show it. */
const HANDSHAKE_MS = 60;
const SERVER = { name: "tenon-check", version: "1" };
/** How servers of the handshake era refuse a stateless probe. A client must not count on one way. */
const OLD_REFUSALS = [-32000, -32600, -32602, -32601];

/** The tools of most scenes. Neither needs an argument. */
export const TOOLS = ["first", "second"].map((name) => ({
  name,
  description: "Does nothing.",
  inputSchema: { type: "object", properties: {} },
  annotations: { readOnlyHint: true, openWorldHint: false },
}));

/** The result of a call. */
export const DONE = { content: [{ type: "text", text: "Done: é 退款 🪵 \u2028." }] };

/** Where the answers to one message go. */
export interface Outlet {
  tape: ConnectionRecorder;
  /** Sends something that comes before the response. */
  tell(message: unknown): Promise<void>;
  /** Sends the response; over HTTP, with this status if nothing came before it. */
  finish(response: JsonRecord, status: number): Promise<void>;
}

/** A request, and the means to make things awkward before it is answered. */
export interface Cue {
  id: unknown;
  params: JsonRecord;
  revision: SpecRevision;
  /** The client's capabilities. */
  declared: unknown;
  /** How many requests with this method came before. */
  turn: number;
  notify(method: string, params?: JsonRecord): Promise<void>;
  /** Sends a request, or an array of them as a batch, and waits for the answers. */
  ask(requests: JsonRecord | JsonRecord[]): Promise<void>;
}

/** A result or, under `error`, an error. `undefined` leaves it to the ordinary server. */
type Reply = JsonRecord | undefined;

/** What the plain scene showed of a client. */
export interface Habits {
  revision: SpecRevision;
  transport: "http" | "stdio";
  asked?: unknown;
  declared?: unknown;
}

/** One legal but awkward way to be a server. */
export interface Scene {
  name: string;
  when?(habits: Habits): unknown;
  answers?: Record<string, (cue: Cue) => Reply | Promise<Reply>>;
  /** Messages are written in pieces and, over HTTP, in every form that an event may take. */
  inPieces?: boolean;
  /** Over HTTP, what befalls the first request for the tools. */
  mishap?: "session ends" | "stream breaks";
}

const refusal = (code: number, message: string, data?: unknown): JsonRecord => ({
  error: { code, message, data },
});

/** A server that speaks one revision and plays one scene. It serves a faulty client if it can. */
export class Play {
  /** Whether the client took part under this revision, and whether it tried a handshake. */
  joined = false;
  shookHands = false;
  /** How many questions await their answers. */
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

  /** Takes a line or body, and answers its requests. Tells whether there were any. */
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

  /** The client has gone, or has said too much. */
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

  /** Refuses what belongs to the other era, and notes what the client speaks. */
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
