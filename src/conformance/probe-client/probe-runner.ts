// Runs a list of probes on one connection. If the server dies or hangs, the probe that caused it is
// not run again, and the remaining ones get a new connection.
import type { JsonRecord } from "../../transcript/json.js";
import { LIST_METHODS, type SpecRevision } from "../../transcript/revisions.js";
import { ALL_PROBES } from "../probes/index.js";
import { fetchPages } from "../probes/lists.js";
import type { KnownFeatures, Probe, ProbeContext } from "../probes/probe.js";
import type { ProbeClient } from "./client.js";
import type { Lockstep } from "./lockstep.js";
import type { ServerCheckRun } from "./run.js";
import { HEAD_MS, scheduleAfterInput, settlesWithin } from "./time.js";

/** What a runner needs from the check that it belongs to. */
export interface RunnerHost {
  run: ServerCheckRun;
  /** The time, on the clock of `performance.now`, at which the check stops. */
  deadline: number;
  lockstep: Lockstep;
  signal?: AbortSignal;
  /** The revisions that the server is known to support. */
  supported: SpecRevision[];
  wants(probe: string): boolean;
  /** Whether no newer revision of the same era is being checked. */
  isNewestOfEra(revision: SpecRevision): boolean;
  /** Opens a connection. Returns `undefined` if the server does not accept it. */
  open(revision: SpecRevision, capabilities: JsonRecord): Promise<ProbeClient | undefined>;
  /** Opens a connection beside those that are open, if the server can have several. */
  openBeside(revision: SpecRevision, capabilities: JsonRecord): Promise<ProbeClient | undefined>;
}

/** The context in which probes run. Its client is replaced whenever the connection is lost. */
export class ProbeRunner implements ProbeContext {
  readonly run: ServerCheckRun;
  #probeName = "";
  #timeoutsSeen = 0;
  #stopped = false;

  constructor(
    private readonly host: RunnerHost,
    public client: ProbeClient,
    readonly known: KnownFeatures,
  ) {
    this.run = host.run;
  }

  get supported(): SpecRevision[] {
    return this.host.supported;
  }

  get isNewestOfEra(): boolean {
    return this.host.isNewestOfEra(this.client.revision);
  }

  /** Runs the probes that apply, in order. */
  async runAll(probes: Probe[]): Promise<void> {
    const { host } = this;
    for (const probe of probes) {
      host.signal?.throwIfAborted();
      if (!host.wants(probe.name) || (probe.when && !probe.when(this))) continue;
      const work = (): Promise<void> => this.#runOne(probe);
      await (this.client.stdio ? work() : host.lockstep.run(ALL_PROBES.indexOf(probe), work));
    }
  }

  async recover(): Promise<boolean> {
    const { host, run, client } = this;
    if (this.#stopped || run.recorder.full || host.signal?.aborted) return false;
    if (performance.now() > host.deadline) return this.#stop("it ran out of time");
    if (client.receiver.flooded) return this.#stop("the server flooded the connection");
    if (client.receiver.alive) return true;
    await client.close();
    const fresh = await host.open(client.revision, client.capabilities);
    if (fresh) await this.#introduce(fresh, "restart");
    if (!fresh?.receiver.alive) return this.#stop("the server stopped, and did not come back");
    fresh.answer = client.answer;
    fresh.beginProbe(this.#probeName);
    this.client = fresh;
    this.#timeoutsSeen = fresh.receiver.timeoutCount;
    return true;
  }

  async openAnother(
    capabilities: JsonRecord,
    revision = this.client.revision,
  ): Promise<ProbeClient | undefined> {
    const other = await this.host.openBeside(revision, capabilities);
    if (other) await this.#introduce(other, this.#probeName);
    return other;
  }

  async isResponsive(): Promise<boolean> {
    const { client } = this;
    const { receiver } = client;
    if (receiver.timeoutCount > this.#timeoutsSeen && !(await client.roundTrip()).responded)
      receiver.markClosed();
    this.#timeoutsSeen = receiver.timeoutCount;
    return receiver.alive;
  }

  /**
   * Opens a new session's standalone stream, on which a server may ask its questions. Then lists
   * the tools, since the rules judge a call by its own connection's list.
   */
  async #introduce(client: ProbeClient, probeName: string): Promise<void> {
    client.beginProbe(probeName);
    const stream =
      client.transport === "http" && !client.stateless && client.http?.openEventStream();
    if (stream) await settlesWithin(HEAD_MS, stream.head);
    if (this.known.tools.length > 0) await fetchPages(client, this.run, LIST_METHODS[0]);
  }

  async #runOne(probe: Probe): Promise<void> {
    this.#probeName = probe.name;
    if (!(await this.recover())) return;
    this.client.beginProbe(probe.name);
    const cancelTimer = scheduleAfterInput(this.host.deadline - performance.now(), () => {
      this.#stop("it ran out of time");
      this.client.receiver.markClosed();
    });
    await probe.run(this).finally(cancelTimer);
    await this.isResponsive();
  }

  #stop(reason: string): false {
    this.#stopped = true;
    this.run.unfinished.add(reason);
    return false;
  }
}
