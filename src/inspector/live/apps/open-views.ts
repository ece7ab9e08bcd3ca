// The inspector's half of hosting views. The page talks with a view, and reports each message here.
// This half reads the view's resource, records the messages, and relays those that are for the
// server. Relayed calls stay out of the history, which holds only what the user did.
// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#lifecycle
import { VIEW_PERMISSIONS, viewUriOf } from "../../../extensions/apps/protocol.js";
import { ErrorCode, RpcError, type ErrorObject } from "../../../jsonrpc/errors.js";
import type { Tool } from "../../../protocol/types.js";
import { dig, isRecord, readJson, writeJson, type JsonRecord } from "../../../transcript/json.js";
import type { ConnectionRecorder, Recorder } from "../../../transcript/recorder.js";
import { messageOf, quote } from "../../../util/text.js";
import type { CatalogueKeeper } from "../catalogue.js";
import type { InspectorConnection } from "../connection.js";
import type { OpenedView, PageCall, PublishUpdate } from "../page-protocol.js";
import type { PageAddress, SandboxServer, ViewSandbox } from "./sandbox-server.js";
import { relayViewRequest, toolAsViewKnowsIt } from "./view-relay.js";
import { readViewResource } from "./view-resource.js";

/** A page shows one view at a time, but a page that has crashed never closes its own. */
const MAX_VIEWS = 16;
/** The part of the conversation's memory that may be used up while one view is open. */
const MEMORY_SHARE = 1 / 4;

interface HeldView {
  id: number;
  epoch: number;
  opener: Tool;
  sandbox: ViewSandbox;
  record: ConnectionRecorder;
  /** How much of the recorder's memory was used when the view was opened. */
  usedBefore: number;
  /** The requests that are with the server, by their id as JSON. */
  relayed: Map<string, AbortController>;
}

/** What the views of one server work with. */
interface ViewParts {
  connection: InspectorConnection;
  lists: CatalogueKeeper;
  recorder: Recorder;
  sandboxes: SandboxServer;
  publish: PublishUpdate;
}

/** The views that pages show of one server. */
export class OpenViews {
  readonly #views = new Map<number, HeldView>();
  #count = 0;

  constructor(private readonly parts: ViewParts) {}

  /** Reads the view of a call's tool, and makes a sandbox for it. */
  async open(call: PageCall | undefined, page: PageAddress): Promise<OpenedView> {
    const { connection, lists, recorder, sandboxes } = this.parts;
    const { client, record, state } = connection;
    if (call?.epoch !== state.epoch) throw new Error("The call is not one of this connection.");
    const { tools = [], resources = [] } = lists.catalogue ?? {};
    const opener = tools.find(({ name }) => name === call.request.name);
    const uri = opener && viewUriOf(opener);
    if (!opener || uri === undefined)
      throw new Error(`The server no longer lists a view for ${quote(call.request.name)}.`);
    const { html, meta } = await readViewResource(client, uri, resources).catch(
      (cause: unknown) => {
        throw new Error(recorder.redactor.url(messageOf(cause)), { cause });
      },
    );
    const sandbox = await sandboxes.open(page, dig(meta, "csp"));
    const id = ++this.#count;
    const { epoch } = state;
    const usedBefore = recorder.used;
    this.#views.set(id, { id, epoch, opener, sandbox, record, usedBefore, relayed: new Map() });
    for (const oldest of [...this.#views.keys()].slice(0, -MAX_VIEWS))
      this.close(oldest, `More than ${MAX_VIEWS} views were open.`);
    const { url, csp, refusals } = sandbox;
    return {
      ...{ id, url, html, csp, refusals },
      tool: toolAsViewKnowsIt(opener),
      permissions: VIEW_PERMISSIONS.filter((name) => dig(meta, "permissions", name)),
      prefersBorder: dig(meta, "prefersBorder") !== false,
    };
  }

  /** Records what a page reports, and relays what it marks. It throws if the view has to be closed. */
  report(id: number, messages: JsonRecord[]): void {
    const view = this.#views.get(id);
    if (!view) throw new Error("The inspector has closed this view, as too many were open.");
    if (this.parts.recorder.used - view.usedBefore > MEMORY_SHARE)
      throw new Error(
        "A quarter of the conversation's memory was used up while this view was open.",
      );
    for (const { sender, text, isRelayed } of messages) {
      if (typeof text !== "string") throw new Error('A view\'s message needs "text", a string.');
      if (sender === "recorder") view.record({ kind: "note", text });
      else
        view.record({ kind: "view", view: id, sender: sender === "host" ? sender : "view", text });
      const message = isRelayed ? readJson(text) : undefined;
      if (!isRecord(message)) continue;
      if (message.method !== "notifications/cancelled") void this.#relay(view, message);
      else cancel(view, writeJson(dig(message, "params", "requestId")), "The view cancelled it.");
    }
  }

  /** Forgets a view, and cancels its requests. */
  close(id: number, reason: string): void {
    const view = this.#views.get(id);
    if (!view) return;
    this.#views.delete(id);
    view.sandbox.close();
    view.record({ kind: "view", view: id, sender: "host", text: reason, closed: true });
    for (const key of view.relayed.keys()) cancel(view, key, "The view was closed.");
  }

  /** Cancels the requests of every view, because their connection is about to end. */
  cancelRequests(): void {
    for (const view of this.#views.values())
      for (const key of view.relayed.keys()) cancel(view, key, "The connection is ending.");
  }

  async #relay(view: HeldView, request: JsonRecord): Promise<void> {
    const { connection, lists, publish } = this.parts;
    const key = writeJson(request.id);
    const stop = new AbortController();
    view.relayed.set(key, stop);
    let outcome: { result: unknown } | { error: ErrorObject };
    try {
      if (view.epoch !== connection.state.epoch)
        throw new Error("The view's connection has ended.");
      const tools = lists.catalogue?.tools ?? [];
      const context = {
        client: connection.client,
        tools,
        opener: view.opener,
        signal: stop.signal,
      };
      outcome = { result: await relayViewRequest(request, context) };
    } catch (error) {
      outcome = { error: this.#errorFor(error) };
    }
    if (stop.signal.aborted) return;
    view.relayed.delete(key);
    const text = writeJson({ jsonrpc: "2.0", id: request.id, ...outcome });
    view.record({ kind: "view", view: view.id, sender: "host", text });
    publish({ viewAnswer: { view: view.id, text } });
  }

  /** The client's own errors may quote the server's address or its stderr, so they are redacted. */
  #errorFor(error: unknown): ErrorObject {
    if (error instanceof RpcError)
      return { code: error.code, message: error.message, data: error.data };
    const message = this.parts.recorder.redactor.url(messageOf(error));
    return { code: ErrorCode.InternalError, message };
  }
}

function cancel({ relayed }: HeldView, key: string, reason: string): void {
  relayed.get(key)?.abort(reason);
  relayed.delete(key);
}
