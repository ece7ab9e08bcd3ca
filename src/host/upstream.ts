// One server of a host. Its supervisor gives it a new client after each restart, so its lists and
// subscriptions are held here, where they outlive any one client.
import { Client, type ClientOptions } from "../client.js";
import { transportFor } from "../connect.js";
import { withApps } from "../extensions/apps/protocol.js";
import { featuresOf } from "../protocol/revisions.js";
import type { ListKind, Prompt, Resource, ResourceTemplate, Tool } from "../protocol/types.js";
import { ClientError, failedBy } from "../session/client/errors.js";
import type { ResourceListener } from "../session/client/subscriptions.js";
import type { ClientTransport } from "../session/transport.js";
import { withDebug } from "../transports/debug.js";
import { abortable } from "../util/async.js";
import { messageOf, printable, quote } from "../util/text.js";
import type { ServerEntry, ToolPatterns, UpstreamTarget } from "./entry.js";
import { loginHint, withStoredLogin } from "./logins.js";
import { maskTargetSecrets } from "./mask.js";
import { validateClientOptionsFor, type HostSettings } from "./options.js";
import type { ServerStatus } from "./server-status.js";
import { Supervisor } from "./supervisor.js";
import { UpstreamList } from "./upstream-list.js";
import { UpstreamSubscriptions } from "./upstream-subscriptions.js";

/** A server's error can be as large as a whole message, so only this much of it is kept. */
const MAX_ERROR_CHARS = 4000;

/** The error for a request that was never sent, because its server is not running. */
export class NotRunningError extends ClientError {}

/** One server of a host, with its current client. */
export class Upstream {
  readonly status: ServerStatus;
  readonly tools: UpstreamList<Tool>;
  readonly prompts: UpstreamList<Prompt>;
  readonly resources: UpstreamList<Resource>;
  readonly templates: UpstreamList<ResourceTemplate>;
  /** The tools that the server's own entry includes and excludes. */
  readonly toolPatterns: ToolPatterns = {};
  readonly #target: UpstreamTarget | undefined;
  /** The transport of the latest connection, even after that connection is lost. */
  #transport: ClientTransport | undefined;
  /** The options of the first client, which were validated before any server started. */
  #firstOptions: ClientOptions | undefined;
  readonly #subscriptions = new UpstreamSubscriptions();
  readonly #supervisor: Supervisor<Client> | undefined;
  readonly #uncallable = new Set<string>();
  #lastWarning: string | undefined;

  constructor(
    readonly name: string,
    entry: ServerEntry | "blocked",
    private readonly settings: HostSettings,
    /** This callback is awaited before a new connection is used. */
    onConnected: (upstream: Upstream, client: Client) => Promise<void> | undefined,
  ) {
    this.tools = this.#createList("tools", (client) => this.#listCallableTools(client));
    this.prompts = this.#createList("prompts", (client) => client.listPrompts());
    this.resources = this.#createList("resources", (client) => client.listResources());
    this.templates = this.#createList("templates", (client) => client.listResourceTemplates());
    const unknown = { revision: undefined, error: undefined, instructions: undefined };
    this.status = { name, state: "starting", restarts: 0, ...unknown };
    if (entry === "disabled" || entry === "blocked") this.status.state = entry;
    else if (entry instanceof Error) {
      this.status.state = "failed";
      this.recordError(entry);
    } else [this.#target, this.toolPatterns] = [entry.target, entry.toolPatterns];
    const target = this.#target;
    this.#supervisor =
      target &&
      new Supervisor<Client>({
        restarts: settings.restarts,
        connect: (signal, markLost) => this.#connect(target, signal, markLost),
        prepare: async (client, signal) => {
          await abortable(this.#resubscribe(client), signal);
          await onConnected(this, client);
        },
        onReady: (client) => this.#onReady(client),
        onState: (state) => {
          this.status.state = state;
          this.notifyChanged("tools", "prompts", "resources");
        },
        onFailure: (error) => this.recordError(error),
      });
  }

  /** Throws if the host's `client` callback returns an unknown option for this server. */
  validateClientOptions(): void {
    if (this.#target === undefined) return;
    try {
      this.#firstOptions = this.settings.client?.(this.name);
    } catch {
      // The callback runs again when the server starts, and its error then fails only this server.
    }
    validateClientOptionsFor(this.name, this.#firstOptions);
  }

  /** Whether the server's items belong in the catalogue. They stay there during a restart. */
  get isInCatalogue(): boolean {
    return this.#supervisor?.isUp ?? false;
  }

  /** Restarts the server. It throws if the entry is disabled, blocked or invalid. */
  async restart(): Promise<void> {
    if (this.#target !== undefined) return this.start();
    const { state, error } = this.status;
    throw new Error(error ?? `The server ${quote(this.name)} is ${state}, and cannot be started.`);
  }

  /** Starts or restarts the server. It resolves when that succeeds or fails, or after `waitMs`. */
  async start(): Promise<void> {
    if (!this.#supervisor) return;
    this.#supervisor.start();
    await this.#waitWhileStarting();
    if (this.status.state !== "starting") return;
    this.#warn(`It is not ready after ${this.settings.waitMs} ms (waitMs), and joins once it is.`);
  }

  async close(): Promise<void> {
    await this.#supervisor?.close();
  }

  /**
   * Runs a request on the current client, first waiting up to `waitMs` if the server is starting.
   */
  async withClient<T>(request: (client: Client) => Promise<T>, signal?: AbortSignal): Promise<T> {
    await abortable(this.#waitWhileStarting(), signal);
    const client = this.#supervisor?.connection;
    if (!client) {
      const { state, error = "" } = this.status;
      const message = `The server ${quote(this.name)} is not running (${state}). ${error}`;
      throw new NotRunningError("closed", message.trim());
    }
    try {
      return await request(client);
    } catch (error) {
      this.#supervisor?.suspect(client, error);
      throw error;
    }
  }

  async subscribe(uri: string, listener: ResourceListener): Promise<() => Promise<void>> {
    const stop = await this.withClient((client) => client.subscribe(uri, listener));
    return this.#subscriptions.add({ uri, listener, stop });
  }

  /** Records an error in `status`, and warns of it unless it repeats the last warning. */
  recordError(error: unknown, prefix = ""): void {
    const whole = this.maskSecrets(messageOf(error));
    // A slice would keep the whole text in memory, so it is copied.
    const cut =
      whole.length > MAX_ERROR_CHARS && `${structuredClone(whole.slice(0, MAX_ERROR_CHARS))}…`;
    const message = prefix + printable(cut || whole);
    this.status.error = message;
    if (message !== this.#lastWarning) this.#warn((this.#lastWarning = message));
  }

  /** Masks the values of this server's `env` or `headers` in a text. */
  maskSecrets(text: string): string {
    return maskTargetSecrets(text, this.#target);
  }

  #warn(message: string): void {
    const label = `${quote(this.name)}: `;
    this.settings.warn(message.includes(`server ${label}`) ? message : `Server ${label}${message}`);
  }

  #createList<T>(what: string, list: (client: Client) => Promise<T[]>): UpstreamList<T> {
    const fetch = async (): Promise<T[] | undefined> => {
      if (this.status.state !== "ready") return undefined;
      return this.withClient(list).catch((error: unknown) => {
        if (!failedBy(error, "closed"))
          this.recordError(error, `Its ${what} could not be listed: `);
        return undefined;
      });
    };
    const caller = (): unknown => this.#transport?.credentialsKey?.();
    return new UpstreamList({ fetch, caller }, this.settings.waitMs);
  }

  /**
   * Leaves out each tool that can only be called as one of the experimental tasks of the handshake
   * era, which Tenon does not have.
   * Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/utilities/tasks#tool-level-negotiation
   */
  async #listCallableTools(client: Client): Promise<Tool[]> {
    const tools = await client.listTools();
    if (featuresOf(client.revision)?.era === "stateless") return tools;
    return tools.filter((tool) => {
      const { execution } = tool as { execution?: { taskSupport?: unknown } };
      if (execution?.taskSupport !== "required") return true;
      if (this.#uncallable.size < this.#uncallable.add(tool.name).size)
        this.#warn(
          `${quote(tool.name)} is not offered: it needs the experimental tasks of ${client.revision}.`,
        );
      return false;
    });
  }

  async #waitWhileStarting(): Promise<void> {
    await this.#supervisor?.waitWhileStarting(this.settings.waitMs);
  }

  /** Marks lists as possibly changed, and calls the host's `onChange`. */
  notifyChanged(...lists: ListKind[]): void {
    for (const list of lists) this[list].changed();
    if (lists.includes("resources")) this.templates.changed();
    this.#callListener(() => this.settings.onChange?.(this.name));
  }

  #callListener(listener: () => unknown): void {
    Promise.resolve()
      .then(listener)
      .catch((error: unknown) => this.#warn(`A listener threw: ${messageOf(error)}`));
  }

  async #connect(
    target: UpstreamTarget,
    signal: AbortSignal,
    markLost: (error: Error) => void,
  ): Promise<Client> {
    const userOptions = this.#firstOptions ?? this.settings.client?.(this.name) ?? {};
    this.#firstOptions = undefined;
    validateClientOptionsFor(this.name, userOptions);
    const options: ClientOptions = {
      ...userOptions,
      ...(this.settings.onView && { capabilities: withApps(userOptions.capabilities) }),
      signal: userOptions.signal ? AbortSignal.any([signal, userOptions.signal]) : signal,
      onTraffic:
        typeof target === "function" ? userOptions.onTraffic : withDebug(userOptions.onTraffic),
      onWarning:
        userOptions.onWarning ?? ((message) => this.#warn(maskTargetSecrets(message, target))),
      onListChanged: (list) => {
        this.notifyChanged(list);
        return userOptions.onListChanged?.(list);
      },
      onClose: (error) => {
        markLost(error);
        return userOptions.onClose?.(error);
      },
    };
    const reach = (given: Exclude<UpstreamTarget, () => unknown>): ClientTransport =>
      transportFor(this.settings.logins ? withStoredLogin(given) : { ...given });
    const transport = typeof target === "function" ? target() : reach(target);
    const client = await Client.connect(transport, options).catch((error: unknown) => {
      if (!this.settings.logins && failedBy(error, "http") && error.status === 401)
        error.message += loginHint(target);
      throw error;
    });
    this.#transport = transport;
    return client;
  }

  #onReady(client: Client): void {
    if (this.status.revision) this.status.restarts++;
    this.status.revision = client.revision;
    this.status.instructions = client.instructions;
    this.#lastWarning = undefined;
    // Updates may have been missed while the server was away, so each listener is called once.
    for (const { uri, listener } of this.#subscriptions) this.#callListener(() => listener(uri));
  }

  #resubscribe(client: Client): Promise<void> {
    return this.#subscriptions.renew(client, (error, uri) =>
      this.recordError(error, `${quote(uri)} could not be followed again: `),
    );
  }
}
