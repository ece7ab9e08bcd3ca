// The host's side of one view's lifecycle: the handshake, the tool's input and result, changes of the
// context, and the teardown. Until the view says `initialized`, it gets only answers to its requests.
// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#lifecycle
import { invalidParams, invalidRequest, RpcError } from "../../../jsonrpc/errors.js";
import { dig, isRecord, readJson, writeJson, type JsonRecord } from "../../../transcript/json.js";
import { waitAtMost } from "../../../util/async.js";
import type { OpenedView, PageCall } from "../../live/page-protocol.js";
import { isViewRequestId } from "../sandbox/messages.js";
import { changingContext, contextChanges, viewInitializeResult } from "./host-context.js";
import { DISPLAY_MODES, type ViewStore } from "./shown-view.js";
import { TrafficReporter } from "./traffic-reporter.js";
import { ViewChannel } from "./view-channel.js";
import {
  HOST_REFUSED,
  noteViewError,
  serveViewRequest,
  takeSandboxReport,
  takeViewNotification,
} from "./view-methods.js";

const START_MS = 5000;
const TEARDOWN_MS = 2000;
const TEARDOWN_ID = "teardown";
const MAX_RELAYED = 64;
const RELAYED_METHODS = ["tools/call", "resources/read"];

/** The steps of a view's start, each with what to say if the view gets no further. */
const LATENESS = {
  framed:
    "The sandbox has not loaded. It is on a second port, which this browser must be able to reach.",
  loaded: "The view has not sent ui/initialize, so it has been sent neither input nor result.",
  answered:
    "The view has not sent ui/notifications/initialized, so it has been sent neither input nor result.",
  initialized: undefined,
};

/** Talks with one view, from the moment that its frame is made until the frame is removed. */
export class ViewBridge {
  readonly #reporter: TrafficReporter;
  readonly #channel: ViewChannel;
  readonly #ended = new AbortController();
  readonly #resizes = new ResizeObserver(() => this.sendChanges());
  /** The ids, as JSON, of the requests that are with the server. */
  readonly #relayed = new Set<string>();
  #phase: keyof typeof LATENESS = "framed";
  #isLate = false;
  #context: JsonRecord = {};
  #hasOutcome = false;
  #closing: Promise<void> | undefined;
  #onTornDown: (() => void) | undefined;

  constructor(
    server: number,
    private readonly opened: OpenedView,
    private call: PageCall,
    private readonly store: ViewStore,
  ) {
    const { signal } = this.#ended;
    const stop = (reason: string): void => this.stop(reason);
    this.#reporter = new TrafficReporter(server, opened.id, stop);
    this.#channel = new ViewChannel(
      opened,
      this.#reporter,
      {
        loaded: () => this.#enter("loaded"),
        received: (message, text, flaw) => this.#receive(message, text, flaw),
        reported: (report) => takeSandboxReport(report, store),
        stopped: stop,
      },
      signal,
    );
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    scheme.addEventListener("change", () => this.sendChanges(), { signal });
    addEventListener("pagehide", () => this.stop("The page was left.", true), { signal });
    const timer = setTimeout(() => {
      this.#isLate = true;
      this.#enter(this.#phase);
    }, START_MS);
    signal.addEventListener("abort", () => clearTimeout(timer));
  }

  /** Takes the frame that the page has made for the view. */
  attach(frame: HTMLIFrameElement): void {
    this.#channel.frame = frame;
    this.#resizes.observe(frame);
  }

  /** Tells the view what it does not know yet: a change of the context, or how its call has ended. */
  sendChanges(call = this.call): void {
    this.call = call;
    if (this.#phase !== "initialized" || this.#ended.signal.aborted) return;
    const changes = contextChanges(this.#context, this.#contextNow());
    Object.assign(this.#context, changes);
    if (changes) this.#notify("host-context-changed", changes);
    if (call.running || this.#hasOutcome) return;
    this.#hasOutcome = true;
    if (call.error === undefined) return this.#notify("tool-result", call.result);
    // The error itself may quote paths and logs of this machine, which are not for the view.
    const isCancelled = call.error.startsWith("Cancelled.");
    const reason = isCancelled ? "The call was cancelled." : "The call failed without a result.";
    this.#notify("tool-cancelled", { reason });
  }

  /** Passes on the answer to a relayed request. The inspector has recorded it. */
  passAnswer(view: number, text: string): void {
    const answer = readJson(text);
    if (view !== this.opened.id || !this.#relayed.delete(writeJson(dig(answer, "id")))) return;
    this.#channel.post(text);
    if (dig(answer, "error")) noteViewError(dig(answer, "error", "message"), this.store);
  }

  /** Tells the view that it is about to be removed, and removes it when it answers or time is up. */
  close(reason: string): Promise<void> {
    return (this.#closing ??= this.#tearDown(reason));
  }

  /** Removes the view without waiting for it. */
  stop(reason: string, isLeaving = false): void {
    if (!this.#closing) this.#sendTeardown(reason);
    this.#end("failed", reason, isLeaving);
  }

  async #tearDown(reason: string): Promise<void> {
    if (this.#sendTeardown(reason)) {
      this.store.set({ status: "closing", mode: "inline" });
      await waitAtMost(TEARDOWN_MS, new Promise<void>((resolve) => (this.#onTornDown = resolve)));
    }
    this.#end("closed", reason);
  }

  #sendTeardown(reason: string): boolean {
    if (this.#phase !== "initialized" || this.#ended.signal.aborted) return false;
    const request = { id: TEARDOWN_ID, method: "ui/resource-teardown", params: { reason } };
    const text = writeJson({ jsonrpc: "2.0", ...request });
    this.#reporter.reportAlways({ sender: "host", text });
    this.#channel.post(text);
    return true;
  }

  #end(status: "closed" | "failed", because: string, isLeaving = false): void {
    if (this.#ended.signal.aborted) return;
    this.#ended.abort();
    this.#resizes.disconnect();
    this.#channel.frame = undefined;
    this.#reporter.close(because, isLeaving);
    this.store.set({ status, because, mode: "inline", link: undefined, lateness: undefined });
  }

  #enter(phase: keyof typeof LATENESS): void {
    this.#phase = phase;
    if (this.#closing) return;
    const status = phase === "initialized" ? "ready" : "starting";
    this.store.set({ status, lateness: this.#isLate ? LATENESS[phase] : undefined });
  }

  #contextNow(): JsonRecord {
    return changingContext(this.#channel.frame, this.store.get().mode);
  }

  #notify(name: string, params: unknown): void {
    this.#channel.send({ method: `ui/notifications/${name}`, params });
  }

  #receive(message: unknown, text: string, flaw?: string): void {
    const { jsonrpc, id, method, params = {}, result, error } = isRecord(message) ? message : {};
    // A response is never answered, even if it is malformed, or two errors could echo for ever.
    if (method === undefined && (result !== undefined || error !== undefined)) {
      const onTornDown = id === TEARDOWN_ID ? this.#onTornDown : undefined;
      if (!onTornDown) return this.#reporter.report("view", text);
      this.#onTornDown = undefined;
      this.#reporter.reportAlways({ sender: "view", text });
      return onTornDown();
    }
    const isWellFormed =
      jsonrpc === "2.0" && typeof method === "string" && (id === undefined || isViewRequestId(id));
    if (isWellFormed && isRecord(params) && this.#relay(method, id, params, text)) return;
    this.#reporter.report("view", text);
    if (!isWellFormed) {
      const reason = `the message ${flaw ?? "is not a JSON-RPC 2.0 request or notification"}`;
      if (isViewRequestId(id) || this.#phase === "initialized")
        this.#refuse(isViewRequestId(id) ? id : null, invalidRequest(reason));
    } else if (id !== undefined) void this.#answer(id, method, params);
    else if (isRecord(params)) this.#takeNotification(method, params);
  }

  /** Hands a message to the inspector, if it is for the server and may go there now. */
  #relay(method: string, id: unknown, params: JsonRecord, text: string): boolean {
    const key = writeJson(id);
    if (id === undefined) {
      const isCancellation = method === "notifications/cancelled";
      if (!isCancellation || !this.#relayed.delete(writeJson(params.requestId))) return false;
    } else {
      const hasRoom = this.#relayed.size < MAX_RELAYED && !this.#relayed.has(key);
      if (!RELAYED_METHODS.includes(method) || this.#phase !== "initialized" || !hasRoom)
        return false;
      this.#relayed.add(key);
    }
    this.#reporter.reportAlways({ sender: "view", text, isRelayed: true });
    return true;
  }

  #takeNotification(method: string, params: JsonRecord): void {
    if (method !== "ui/notifications/initialized")
      return takeViewNotification(method, params, this.store);
    if (this.#phase !== "answered") return;
    this.#hasOutcome = false;
    this.#notify("tool-input", { arguments: this.call.request.args ?? {} });
    this.#enter("initialized");
    this.sendChanges();
  }

  async #answer(id: unknown, method: string, params: unknown): Promise<void> {
    try {
      const served = this.#serve(id, method, params);
      const result = served instanceof Promise ? await served : served;
      if (!this.#ended.signal.aborted) this.#channel.send({ id, result });
    } catch (error) {
      if (!(error instanceof RpcError)) throw error;
      this.#refuse(id, error);
    }
  }

  #serve(id: unknown, method: string, params: unknown): JsonRecord | Promise<JsonRecord> {
    if (!isRecord(params)) throw invalidParams('The "params" must be an object.');
    if (method === "ping") return {};
    if (method === "ui/initialize") return this.#initialize(params);
    if (this.#phase !== "initialized")
      throw invalidRequest("ui/initialize and ui/notifications/initialized must come first");
    if (this.#relayed.has(writeJson(id))) throw invalidRequest("an open request has this id");
    if (RELAYED_METHODS.includes(method))
      throw new RpcError(HOST_REFUSED, `The view has ${MAX_RELAYED} open requests already.`);
    const isInSight = this.#channel.frame?.checkVisibility() ?? false;
    return serveViewRequest(method, params, this.store, isInSight);
  }

  /** A view that has loaded itself again begins again, and gets the input and the result again. */
  #initialize({ appCapabilities }: JsonRecord): JsonRecord {
    if (!isRecord(appCapabilities))
      throw invalidParams('ui/initialize needs "appCapabilities", an object.');
    const { availableDisplayModes: declared } = appCapabilities;
    for (const key of this.#relayed) {
      const params = { requestId: readJson(key), reason: "The view has begun again." };
      const text = writeJson({ jsonrpc: "2.0", method: "notifications/cancelled", params });
      this.#reporter.reportAlways({ sender: "host", text, isRelayed: true });
    }
    this.#relayed.clear();
    this.#enter("answered");
    this.store.set({
      modes: DISPLAY_MODES.filter((mode) => !Array.isArray(declared) || declared.includes(mode)),
      mode: "inline",
      link: undefined,
    });
    this.#context = this.#contextNow();
    return viewInitializeResult(this.opened, this.#context);
  }

  #refuse(id: unknown, { code, message }: RpcError): void {
    if (this.#ended.signal.aborted) return;
    this.#channel.send({ id, error: { code, message } });
    noteViewError(message, this.store);
  }
}
