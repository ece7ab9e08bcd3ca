// Keeps one server connected, for a host or for a gateway. A loop connects, waits until the
// connection is lost, and connects again after a pause, with a new connection each time.
import { failedBy } from "../session/client/errors.js";
import { abortable, waitAtMost } from "../util/async.js";
import { Backoff } from "../util/retry.js";

/** A connection that lasted this long was healthy, so the count of restarts begins again. */
const HEALTHY_MS = 30_000;

/** Where a supervisor stands with its server. */
export type SupervisorState = "starting" | "ready" | "restarting" | "failed" | "closed";

/** A connection that a supervisor can look after. */
export interface Supervised {
  ping(): Promise<void>;
  close(): Promise<void>;
}

/** How a supervisor reaches its server, and what it tells its owner. */
export interface Supervision<Connection> {
  /** How many restarts in a row are tried before the server counts as failed. */
  restarts: number;
  /** Makes a connection, which calls `markLost` if it ends by itself. */
  connect(signal: AbortSignal, markLost: (error: unknown) => void): Promise<Connection>;
  /** Is awaited before a new connection is used. */
  prepare(connection: Connection, signal: AbortSignal): Promise<void>;
  onReady(connection: Connection): void;
  onState(state: SupervisorState): void;
  onFailure(error: unknown): void;
}

/** Whether an error suggests that a remote server is down. A busy server (429) is not down. */
function isOutage(error: unknown): boolean {
  return failedBy(error, "network") || (failedBy(error, "http") && (error.status ?? 0) >= 500);
}

/** Starts one server, and starts it again when it is lost. */
export class Supervisor<Connection extends Supervised> {
  #state: SupervisorState = "starting";
  #current: { connection: Connection; markLost(error: unknown): void } | undefined;
  #stop = new AbortController();
  #running: Promise<void> = Promise.resolve();
  readonly #waiting = new Set<() => void>();

  constructor(private readonly owner: Supervision<Connection>) {}

  get state(): SupervisorState {
    return this.#state;
  }

  /** The connection to use, if the server is ready. */
  get connection(): Connection | undefined {
    return this.#state === "ready" ? this.#current?.connection : undefined;
  }

  /** Whether the server is running, or is expected back after a crash. */
  get isUp(): boolean {
    return this.#state === "ready" || this.#state === "restarting";
  }

  get isStarting(): boolean {
    return this.#state === "starting" || this.#state === "restarting";
  }

  /** Starts the server, once any earlier connection has closed. */
  start(): void {
    this.#stop.abort();
    const { signal } = (this.#stop = new AbortController());
    this.#setState(this.isUp ? "restarting" : "starting");
    this.#running = this.#running.then(() => this.#supervise(signal));
  }

  async close(): Promise<void> {
    this.#stop.abort();
    this.#setState("closed");
    await this.#running;
  }

  /** Waits until a start has succeeded or failed, but no longer than `ms`. */
  async waitWhileStarting(ms: number): Promise<void> {
    if (!this.isStarting) return;
    let wake = (): void => {};
    const woken = new Promise<void>((resolve) => this.#waiting.add((wake = resolve)));
    await waitAtMost(ms, woken);
    this.#waiting.delete(wake);
  }

  /**
   * Hears that a request has failed. A remote server does not announce that it has gone, and one
   * failed request does not prove it. The connection counts as lost only if a ping fails too.
   */
  suspect(connection: Connection, error: unknown): void {
    const current = this.#current;
    if (current?.connection !== connection || !isOutage(error)) return;
    connection.ping().catch((again: unknown) => isOutage(again) && current.markLost(again));
  }

  #setState(state: SupervisorState): void {
    if (state === this.#state) return;
    this.#state = state;
    if (!this.isStarting) for (const wake of this.#waiting) wake();
    this.owner.onState(state);
  }

  /**
   * Connects, and reconnects whenever the connection is lost. A command that has never started is
   * not tried again, but a remote server is retried for as long as it is down.
   */
  async #supervise(signal: AbortSignal): Promise<void> {
    const { owner } = this;
    const backoff = new Backoff();
    while (!signal.aborted) {
      let failure: unknown;
      let connection: Connection | undefined;
      try {
        let markLost: (error: unknown) => void = () => {};
        const lost = new Promise((resolve) => (markLost = resolve));
        connection = await owner.connect(signal, markLost);
        await owner.prepare(connection, signal);
        signal.throwIfAborted();
        this.#current = { connection, markLost };
        owner.onReady(connection);
        this.#setState("ready");
        const connectedAt = performance.now();
        failure = await abortable(lost, signal);
        if (performance.now() - connectedAt > HEALTHY_MS) backoff.reset();
      } catch (error) {
        failure = error;
      }
      this.#current = undefined;
      const restarting = this.isUp && backoff.failures < owner.restarts;
      if (!signal.aborted) {
        this.#setState(restarting ? "restarting" : "failed");
        owner.onFailure(failure);
      }
      await connection?.close().catch(() => {});
      if (!restarting && !isOutage(failure)) return;
      await backoff.wait(signal).catch(() => {});
    }
  }
}
