// One server of a host: its client, which is replaced whenever the server is lost.
import { Client, type ClientOptions } from "../client.js";
import { transportFor } from "../connect.js";
import type { Revision } from "../protocol/revisions.js";
import type { ListKind, Prompt, Resource, ResourceTemplate, Tool } from "../protocol/types.js";
import { ClientError, failedBy } from "../session/client/errors.js";
import type { ResourceListener } from "../session/client/subscriptions.js";
import type { ClientTransport } from "../session/transport.js";
import { withDebug } from "../transports/debug.js";
import { abortable, waitAtMost } from "../util/async.js";
import { Backoff } from "../util/retry.js";
import { messageOf, printable, quote } from "../util/text.js";
import type { Route, ServerEntry, ToolChoice } from "./entry.js";
import { Listing } from "./listing.js";
import { masked } from "./mask.js";
import { vetClientOptionsOf, type Settings } from "./options.js";

/** How one server of a host is doing. */
export interface ServerStatus {
  name: string;
  /** `blocked` means that the allow-list leaves it out. */
  state: "starting" | "ready" | "restarting" | "failed" | "disabled" | "blocked" | "closed";
  /** That of the latest connection. */
  revision: Revision | undefined;
  /** The last thing that went wrong. It stays after the server has recovered. */
  error: string | undefined;
  /** How often it has been connected again. */
  restarts: number;
  /** What the server wants a model to know. It is absent while it differs from its pin. */
  instructions: string | undefined;
}

interface Subscription {
  uri: string;
  listener: ResourceListener;
  stop: () => Promise<void>;
}

/** A connection that lasted this long was healthy, and its end starts the backoff afresh. */
const HEALTHY_MS = 30_000;

/** A server's error may be as long as a message. */
const LONGEST_ERROR = 4000;

/** The request was never sent. */
export class NotRunning extends ClientError {}

function isOutage(error: unknown): boolean {
  return failedBy(error, "network") || (failedBy(error, "http") && (error.status ?? 0) >= 500);
}

/** Keeps one server connected. */
export class Member {
  readonly status: ServerStatus;
  readonly tools: Listing<Tool>;
  readonly prompts: Listing<Prompt>;
  readonly resources: Listing<Resource>;
  readonly templates: Listing<ResourceTemplate>;
  /** What its own entry says of its tools. */
  readonly choice: ToolChoice = {};
  readonly #route: Route | undefined;
  /** That of the latest connection, even once it is lost. */
  #transport: ClientTransport | undefined;
  /** The client's options for the first connection, which were checked before any server started. */
  #firstOptions: ClientOptions | undefined;
  readonly #subscriptions = new Set<Subscription>();
  #connection: { client: Client; lose(error: unknown): void } | undefined;
  #stop = new AbortController();
  #running: Promise<void> = Promise.resolve();
  readonly #waiting = new Set<() => void>();
  #warned: string | undefined;

  constructor(
    readonly name: string,
    entry: ServerEntry | "blocked",
    private readonly settings: Settings,
    /** Is awaited before a new connection is used. */
    private readonly onConnected: (member: Member, client: Client) => Promise<void> | undefined,
  ) {
    this.tools = this.#listing("tools", (client) => client.listTools());
    this.prompts = this.#listing("prompts", (client) => client.listPrompts());
    this.resources = this.#listing("resources", (client) => client.listResources());
    this.templates = this.#listing("templates", (client) => client.listResourceTemplates());
    const unknown = { revision: undefined, error: undefined, instructions: undefined };
    this.status = { name, state: "starting", restarts: 0, ...unknown };
    if (entry === "disabled" || entry === "blocked") this.status.state = entry;
    else if (entry instanceof Error) {
      this.status.state = "failed";
      this.report(entry);
    } else [this.#route, this.choice] = [entry.route, entry.choice];
  }

  /** Throws if the option `client` gives this server an option that is not known. */
  vetClientOptions(): void {
    if (this.#route === undefined) return;
    try {
      this.#firstOptions = this.settings.client?.(this.name);
    } catch {
      // It is asked again when the server starts, and its error then fails only this server.
    }
    vetClientOptionsOf(this.name, this.#firstOptions);
  }

  /** Whether what it offers belongs in the catalogue. A restart does not take that away. */
  get offering(): boolean {
    return this.status.state === "ready" || this.status.state === "restarting";
  }

  /** Starts afresh at the user's wish, or says why it cannot. */
  async restart(): Promise<void> {
    if (this.#route !== undefined) return this.start();
    const { state, error } = this.status;
    throw new Error(error ?? `The server ${quote(this.name)} is ${state}, and cannot be started.`);
  }

  /** Starts, or starts afresh. Resolves once it is ready, has failed, or has had its time. */
  async start(): Promise<void> {
    const route = this.#route;
    if (route === undefined) return;
    this.#stop.abort();
    const { signal } = (this.#stop = new AbortController());
    this.#enter(this.offering ? "restarting" : "starting");
    this.#running = this.#running.then(() => this.#supervise(route, signal));
    await this.#settled();
    if (this.status.state !== "starting") return;
    this.#warn(`It is not ready after ${this.settings.waitMs} ms (waitMs), and joins once it is.`);
  }

  async close(): Promise<void> {
    this.#stop.abort();
    if (this.#route !== undefined) this.#enter("closed");
    await this.#running;
  }

  /** Makes a request, after waiting a while for a server that is on its way up. */
  async use<T>(request: (client: Client) => Promise<T>, signal?: AbortSignal): Promise<T> {
    await abortable(this.#settled(), signal);
    const connection = this.#connection;
    if (!connection || this.status.state !== "ready") {
      const { state, error = "" } = this.status;
      const message = `The server ${quote(this.name)} is not running (${state}). ${error}`;
      throw new NotRunning("closed", message.trim());
    }
    try {
      return await request(connection.client);
    } catch (error) {
      // Nothing announces that a remote server has gone, and one dead stream does not prove it.
      if (isOutage(error)) {
        connection.client
          .ping()
          .catch((again: unknown) => isOutage(again) && connection.lose(again));
      }
      throw error;
    }
  }

  async subscribe(uri: string, listener: ResourceListener): Promise<() => Promise<void>> {
    const stop = await this.use((client) => client.subscribe(uri, listener));
    const subscription = { uri, listener, stop };
    this.#subscriptions.add(subscription);
    return async () => {
      if (this.#subscriptions.delete(subscription)) await subscription.stop().catch(() => {});
    };
  }

  /** Keeps an error for `status`, and passes it on unless it repeats the one before. */
  report(error: unknown, doing = ""): void {
    const whole = this.masked(messageOf(error));
    // A slice would keep the whole text in memory, so it is copied.
    const cut =
      whole.length > LONGEST_ERROR && `${structuredClone(whole.slice(0, LONGEST_ERROR))}…`;
    const message = doing + printable(cut || whole);
    this.status.error = message;
    if (message !== this.#warned) this.#warn((this.#warned = message));
  }

  /** Text without the values that this server was given. */
  masked(text: string): string {
    return masked(text, this.#route);
  }

  #warn(message: string): void {
    const label = `${quote(this.name)}: `;
    this.settings.warn(message.includes(`server ${label}`) ? message : `Server ${label}${message}`);
  }

  #listing<T>(what: string, list: (client: Client) => Promise<T[]>): Listing<T> {
    const fetch = async (): Promise<T[] | undefined> => {
      if (this.status.state !== "ready") return undefined;
      return this.use(list).catch((error: unknown) => {
        if (!failedBy(error, "closed")) this.report(error, `Its ${what} could not be listed: `);
        return undefined;
      });
    };
    return new Listing({ fetch, caller: () => this.#transport?.caller?.() }, this.settings.waitMs);
  }

  async #settled(): Promise<void> {
    if (this.status.state !== "starting" && this.status.state !== "restarting") return;
    let wake = (): void => {};
    const woken = new Promise<void>((resolve) => this.#waiting.add((wake = resolve)));
    await waitAtMost(this.settings.waitMs, woken);
    this.#waiting.delete(wake);
  }

  #enter(state: ServerStatus["state"]): void {
    if (state === this.status.state) return;
    this.status.state = state;
    if (state !== "starting" && state !== "restarting") for (const wake of this.#waiting) wake();
    this.changed("tools", "prompts", "resources");
  }

  /** Announces that lists have changed, or may have. */
  changed(...lists: ListKind[]): void {
    for (const list of lists) this[list].changed();
    if (lists.includes("resources")) this.templates.changed();
    this.#tell(() => this.settings.onChange?.(this.name));
  }

  #tell(listener: () => unknown): void {
    Promise.resolve()
      .then(listener)
      .catch((error: unknown) => this.#warn(`A listener threw: ${messageOf(error)}`));
  }

  /** A command that has never worked is not tried again. A remote server is, while it is down. */
  async #supervise(route: Route, signal: AbortSignal): Promise<void> {
    for (let failures = 0; !signal.aborted; failures++) {
      let ended: unknown;
      let client: Client | undefined;
      try {
        let lose: (error: unknown) => void = () => {};
        const lost = new Promise((resolve) => (lose = resolve));
        client = await this.#connect(route, signal, lose);
        await abortable(this.#resubscribe(client), signal);
        await this.onConnected(this, client);
        signal.throwIfAborted();
        this.#adopt(client, lose);
        const since = performance.now();
        ended = await abortable(lost, signal);
        if (performance.now() - since > HEALTHY_MS) failures = 0;
      } catch (error) {
        ended = error;
      }
      this.#connection = undefined;
      const restarting = this.offering && failures < this.settings.restarts;
      if (!signal.aborted) {
        this.#enter(restarting ? "restarting" : "failed");
        this.report(ended);
      }
      await client?.close().catch(() => {});
      if (!restarting && !isOutage(ended)) return;
      await new Backoff().wait(signal).catch(() => {});
    }
  }

  async #connect(route: Route, signal: AbortSignal, lose: (error: Error) => void): Promise<Client> {
    const own = this.#firstOptions ?? this.settings.client?.(this.name) ?? {};
    this.#firstOptions = undefined;
    vetClientOptionsOf(this.name, own);
    const options: ClientOptions = {
      ...own,
      signal: own.signal ? AbortSignal.any([signal, own.signal]) : signal,
      onTraffic: typeof route === "function" ? own.onTraffic : withDebug(own.onTraffic),
      onWarning: own.onWarning ?? ((message) => this.#warn(masked(message, route))),
      onListChanged: (list) => {
        this.changed(list);
        return own.onListChanged?.(list);
      },
      onClose: (error) => {
        lose(error);
        return own.onClose?.(error);
      },
    };
    const transport = typeof route === "function" ? route() : transportFor({ ...route });
    const client = await Client.connect(transport, options);
    this.#transport = transport;
    return client;
  }

  #adopt(client: Client, lose: (error: unknown) => void): void {
    if (this.status.revision) this.status.restarts++;
    this.status.revision = client.revision;
    this.status.instructions = client.instructions;
    this.#connection = { client, lose };
    this.#warned = undefined;
    this.#enter("ready");
    // Whatever changed while the server was away went unheard.
    for (const { uri, listener } of this.#subscriptions) this.#tell(() => listener(uri));
  }

  async #resubscribe(client: Client): Promise<void> {
    const renew = async (subscription: Subscription): Promise<void> => {
      try {
        subscription.stop = await client.subscribe(subscription.uri, subscription.listener);
        if (!this.#subscriptions.has(subscription)) await subscription.stop();
      } catch (error) {
        this.report(error, `${quote(subscription.uri)} could not be followed again: `);
      }
    };
    await Promise.all([...this.#subscriptions].map(renew));
  }
}
