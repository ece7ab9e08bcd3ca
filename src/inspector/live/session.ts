import { Client } from "../../client.js";
import { REVISIONS, selectRevisions } from "../../protocol/revisions.js";
import type { ListKind } from "../../protocol/types.js";
import type { ClientOptions } from "../../session/client/options.js";
import type { TrafficListener } from "../../session/transport.js";
import type { ConnectionRecorder, Recorder } from "../../transcript/recorder.js";
import type { HttpTarget } from "../../transports/http/client/target.js";
import { HttpTransport } from "../../transports/http/client/transport.js";
import { stdioTransport } from "../../transports/stdio/client.js";
import { nodeAdapter } from "../../util/http/node-adapter.js";
import type { Command } from "../../util/process/launch.js";
import { messageOf } from "../../util/text.js";
import { stderrLines } from "../tap/listen.js";
import type { ToolFilter } from "../tool-filter.js";
import type { Catalogue, Link, Update } from "./events.js";
import { overhear } from "./record-http.js";

/** The one server that an inspector may reach. */
export type Subject = Command | (HttpTarget & { url: string });

const NOTHING: Catalogue = { tools: [], resources: [], resourceTemplates: [], prompts: [] };

/** The inspector's connection to its server, and what that server offers. */
export class Session {
  link: Link = { status: "connecting", revisions: REVISIONS.map(({ revision }) => revision) };
  catalogue = NOTHING;
  #client: Client | undefined;
  #attempt = new AbortController();
  #settled: Promise<void> = Promise.resolve();

  constructor(
    private readonly subject: Subject,
    private readonly recorder: Recorder,
    private readonly answers: ClientOptions,
    private readonly publish: (update: Update) => void,
    private readonly allows?: ToolFilter,
  ) {}

  /** The connected client. Reading this throws if there is none. */
  get client(): Client {
    if (!this.#client) throw new Error("The server is not connected. Try Reconnect.");
    return this.#client;
  }

  /** Connects again, under the pinned revision or else the newest that both sides speak. */
  connect(pinned?: string): void {
    const revisions = selectRevisions(pinned ? [pinned] : undefined).map(
      ({ revision }) => revision,
    );
    const closed = this.close();
    const { signal } = (this.#attempt = new AbortController());
    this.#show({ status: "connecting", pinned, revision: undefined, error: undefined });
    this.catalogue = NOTHING;
    this.publish({ catalogue: NOTHING });
    this.#settled = closed.then(() => this.#open({ revisions, signal }, signal));
  }

  /** Ends the connection, or the attempt to connect. */
  async close(): Promise<void> {
    this.#attempt.abort();
    const client = this.#client;
    this.#client = undefined;
    await Promise.all([client?.close(), this.#settled]);
  }

  async #open(options: ClientOptions, signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    const { subject, recorder } = this;
    const tape =
      "url" in subject
        ? recorder.open("http", subject.url)
        : recorder.open("stdio", [subject.command, ...(subject.args ?? [])]);
    const stderr = stderrLines(tape);
    const onStderr = (text: string): void => stderr.push(Buffer.from(text));
    const onTraffic: TrafficListener = (from, text) => tape({ kind: "message", from, text });
    const hangUp = (): void => tape({ kind: "end", from: "client" });
    if (!("url" in subject)) signal.addEventListener("abort", hangUp);
    const lost = (error: unknown): void => {
      stderr.end();
      if (signal.aborted) return;
      signal.removeEventListener("abort", hangUp);
      this.#client = undefined;
      tape({ kind: "end", from: "server", error: messageOf(error) });
      this.#show({ status: "disconnected", error: recorder.redactor.url(messageOf(error)) });
    };
    try {
      const all = { ...this.#listeners(tape), ...options, onClose: lost };
      const client = await ("url" in subject
        ? Client.connect(new HttpTransport(subject, overhear(nodeAdapter(), recorder, tape)), all)
        : Client.connect(stdioTransport({ ...subject, onStderr }), { ...all, onTraffic }));
      if (signal.aborted) return await client.close();
      this.#client = client;
      const { revision, serverCapabilities } = client;
      this.#show({
        status: "connected",
        revision,
        subscribe: serverCapabilities.resources?.subscribe,
      });
      for (const kind of ["tools", "resources", "prompts"] as const) await this.#list(kind);
    } catch (error) {
      lost(error);
    }
  }

  #listeners(tape: ConnectionRecorder): ClientOptions {
    // However many changes are announced during a fetch, they cause only one more fetch after it.
    const stale = new Set<ListKind>();
    const fetching = new Set<ListKind>();
    const onListChanged = async (kind: ListKind): Promise<void> => {
      stale.add(kind);
      if (fetching.has(kind)) return;
      fetching.add(kind);
      while (stale.delete(kind)) await this.#list(kind);
      fetching.delete(kind);
    };
    return {
      ...this.answers,
      name: "tenon-inspect",
      logLevel: "debug",
      onWarning: (text) => tape({ kind: "note", text }),
      onListChanged,
    };
  }

  async #list(kind: ListKind): Promise<void> {
    const client = this.#client;
    if (!client) return;
    const fetch = async <Item>(list: () => Promise<Item[]>): Promise<Item[]> => {
      try {
        return client.serverCapabilities[kind] ? await list() : [];
      } catch (error) {
        const reason = this.recorder.redactor.url(messageOf(error));
        if (client === this.#client) this.#show({ error: `Listing the ${kind} failed: ${reason}` });
        return [];
      }
    };
    const listed: Partial<Catalogue> = {};
    if (kind === "tools") {
      const tools = await fetch(() => client.listTools());
      listed.tools = tools.filter(({ name }) => this.allows?.(name) ?? true);
    } else if (kind === "prompts") listed.prompts = await fetch(() => client.listPrompts());
    else {
      listed.resources = await fetch(() => client.listResources());
      listed.resourceTemplates = await fetch(() => client.listResourceTemplates());
    }
    if (client !== this.#client) return;
    this.catalogue = { ...this.catalogue, ...listed };
    this.publish({ catalogue: this.catalogue });
  }

  #show(changes: Partial<Link>): void {
    this.link = { ...this.link, ...changes };
    this.publish({ link: this.link });
  }
}
