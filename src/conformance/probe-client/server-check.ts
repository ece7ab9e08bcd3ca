// A server check has two phases, and each opens one connection for each revision. The first phase
// finds out which revisions the server supports, and uses its features as a correct client would.
// The second sends invalid input. The connections of a phase run concurrently.
import { NONEXISTENT } from "../../transcript/nonexistent.js";
import {
  HANDSHAKE,
  SPEC_REVISIONS,
  STATELESS,
  type SpecRevision,
} from "../../transcript/revisions.js";
import {
  FEATURE_PROBES,
  INVALID_INPUT_PROBES,
  LISTING_PROBES,
  VERSION_OFFERS,
} from "../probes/index.js";
import { relistToolsProbe } from "../probes/lists.js";
import { noKnownFeatures, type KnownFeatures, type Probe } from "../probes/probe.js";
import {
  sendInitialize,
  tryRevision,
  type RevisionAttempt,
  type StartupWait,
} from "../probes/try-revision.js";
import type { CheckOptions } from "../report.js";
import type { ProbeClient } from "./client.js";
import { allClientCapabilities } from "./input-responses.js";
import type { ServerCheckRun } from "./run.js";
import { deferred, runConcurrently, scheduleAfterInput, settlesWithin } from "./time.js";

const MAX_RESTARTS = 4;
const EXIT_MS = 4000;
/** Once one era has responded, the other era gets at least this much longer to respond. */
const OTHER_ERA_MS = 2000;
/** The whole check may take this many times the response timeout, and at least a minute. */
const TOTAL_TIMEOUT_FACTOR = 12;

/** A piece of work that opens its own connection, and returns that connection's client. */
type Job = () => Promise<ProbeClient>;

/** Runs the probes against a server, in every revision that it supports. */
export class ServerCheck {
  readonly attempts = new Map<SpecRevision, RevisionAttempt>();
  readonly #known = new Map<SpecRevision, KnownFeatures>();
  readonly #deadline: number;
  /** The clients whose server process exited before it sent anything. */
  readonly #exitedAtStart = new Set<ProbeClient>();
  #concurrency: number = SPEC_REVISIONS.length;

  constructor(
    private readonly run: ServerCheckRun,
    private readonly only: SpecRevision | undefined,
    private readonly options: CheckOptions,
  ) {
    this.#deadline = performance.now() + Math.max(TOTAL_TIMEOUT_FACTOR * run.timeoutMs, 60_000);
  }

  /** The revisions that the server supports. */
  get supported(): SpecRevision[] {
    return SPEC_REVISIONS.filter((revision) => this.attempts.get(revision)?.supported);
  }

  /** Tries each revision, and uses every feature in those that the server supports. */
  async useFeatures(): Promise<void> {
    const revisions = (this.run.transport === "sse" ? HANDSHAKE : SPEC_REVISIONS).toReversed();
    const listed = new Map(revisions.map((revision) => [revision, deferred()]));
    const eras = { stateless: deferred(), handshake: deferred() };
    const finished = deferred();
    const start = performance.now();
    // A server may never respond in an era that it does not support, so that wait is cut short.
    // Once an era is known to be supported, a copy that is slow to start gets the full timeout.
    const giveUpOnEra = async (own: Promise<void>, other: Promise<void>): Promise<void> => {
      await other;
      const ms = OTHER_ERA_MS + 2 * (performance.now() - start);
      if (await settlesWithin(ms, Promise.race([own, finished.promise]))) await finished.promise;
    };

    const job = (revision: SpecRevision) => async (): Promise<ProbeClient> => {
      const [own, other] =
        revision === STATELESS
          ? [eras.stateless, eras.handshake]
          : [eras.handshake, eras.stateless];
      try {
        const giveUp = this.#concurrency > 1 ? giveUpOnEra(own.promise, other.promise) : undefined;
        const [first, attempt] = await this.#open(
          revision,
          allClientCapabilities(revision),
          giveUp,
        );
        this.attempts.set(revision, attempt);
        if (!attempt.supported) return await this.#close(first);
        own.resolve();
        this.#known.set(revision, { ...noKnownFeatures(), capabilities: attempt.capabilities });
        const client = await this.#runProbes(first, LISTING_PROBES);
        listed.get(revision)?.resolve();
        if (this.only && this.only !== revision) return await this.#close(client);
        // The oldest revision has no tool annotations. It learns from the others which are safe.
        if (revision === SPEC_REVISIONS[0])
          await Promise.all([...listed.values()].map((one) => one.promise));
        await this.#close(await this.#runProbes(client, FEATURE_PROBES));
        this.options.onProgress?.(`${revision}: used every feature`);
        return client;
      } finally {
        listed.get(revision)?.resolve();
      }
    };
    await this.#runJobs(revisions.map(job)).finally(finished.resolve);
  }

  /** Sends invalid input in each revision. This runs last, because it may crash an HTTP server. */
  async sendInvalidInput(): Promise<void> {
    if (this.run.recorder.full) return;
    const jobs = this.supported
      .filter((revision) => revision === (this.only ?? revision))
      .map((revision) => async (): Promise<ProbeClient> => {
        const [client, { supported }] = await this.#open(revision, {});
        await this.#close(supported ? await this.#runProbes(client, INVALID_INPUT_PROBES) : client);
        if (supported) this.options.onProgress?.(`${revision}: sent odd and invalid messages`);
        return client;
      });
    const newest = this.supported.findLast((revision) => revision !== STATELESS);
    const offer = (revision: SpecRevision, version: string) => async (): Promise<ProbeClient> => {
      const client = await this.run.connect(revision);
      await sendInitialize(client, version, this.#startupWait());
      return this.#close(client);
    };
    const versions = this.#wants(VERSION_OFFERS)
      ? [NONEXISTENT.version, NONEXISTENT.ancientVersion]
      : [];
    await this.#runJobs([...(newest ? versions.map((one) => offer(newest, one)) : []), ...jobs]);
  }

  #wants(name: string): boolean {
    return this.options.parts?.includes(name) ?? true;
  }

  #startupWait(giveUp?: Promise<void>): StartupWait {
    return {
      ms: this.run.transport === "stdio" ? 2 * this.run.timeoutMs : this.run.timeoutMs,
      giveUp,
    };
  }

  /** Runs jobs concurrently. If the server cannot run twice at once, repeats them one by one. */
  async #runJobs(jobs: Job[]): Promise<void> {
    const again = new Map<Job, ProbeClient>();
    const concurrent = this.#concurrency > 1;
    await runConcurrently(jobs, concurrent ? jobs.length : 1, async (job) => {
      const client = await job();
      if (concurrent && this.#exitedAtStart.has(client)) again.set(job, client);
    });
    for (const job of this.supported.length > 0 ? jobs : []) {
      const exited = again.get(job);
      if (!exited) continue;
      const concurrency = this.#concurrency;
      this.run.discard([exited]);
      this.#concurrency = 1;
      if (this.#exitedAtStart.has(await job())) this.#concurrency = concurrency;
    }
  }

  async #open(
    revision: SpecRevision,
    capabilities: ProbeClient["capabilities"],
    giveUp?: Promise<void>,
  ): Promise<[ProbeClient, RevisionAttempt]> {
    this.options.signal?.throwIfAborted();
    const client = await this.run.connect(revision);
    // An abort closes the open connections, but misses a process that was still being launched.
    this.options.signal?.throwIfAborted();
    client.capabilities = capabilities;
    return [client, await tryRevision(client, this.#startupWait(giveUp))];
  }

  async #close(client: ProbeClient): Promise<ProbeClient> {
    const { receiver, stdio, stateless, revision } = client;
    if (stdio && !receiver.alive && receiver.frameCount === 0 && receiver.timeoutCount === 0)
      this.#exitedAtStart.add(client);
    const judged = stateless && this.attempts.get(revision)?.supported;
    await client.close(judged ? Math.min(EXIT_MS, this.run.timeoutMs) : undefined);
    return client;
  }

  /** Runs probes in order. If the server dies or hangs, the remaining ones get a new connection. */
  async #runProbes(first: ProbeClient, probes: Probe[]): Promise<ProbeClient> {
    const { run, options } = this;
    const { revision, capabilities } = first;
    const known = this.#known.get(revision) ?? noKnownFeatures();
    let client = first;
    let restarts = 0;
    const stop = (reason: string): ProbeClient => {
      run.notes.add(`Some probes were not run: ${reason}.`);
      return client;
    };
    for (const probe of probes) {
      options.signal?.throwIfAborted();
      if (run.recorder.full) return client;
      if (!this.#wants(probe.name) || (probe.when && !probe.when({ client, known, run }))) continue;
      if (performance.now() > this.#deadline) return stop("the check ran out of time");
      if (client.receiver.flooded) return stop("the server flooded the connection");
      if (!client.receiver.alive) {
        if (++restarts > MAX_RESTARTS) return stop("the server kept dying or hanging");
        await client.close();
        const [fresh, { supported }] = await this.#open(revision, capabilities);
        client = fresh;
        if (!supported) return stop("the server did not come back");
        if (known.tools.length > 0) await relistToolsProbe.run({ client, known, run });
      }
      const { receiver } = client;
      const { timeoutCount } = receiver;
      receiver.record({ kind: "note", text: `probe: ${probe.name}` });
      const cancelTimer = scheduleAfterInput(this.#deadline - performance.now(), () =>
        receiver.markClosed(),
      );
      await probe.run({ client, known, run }).finally(cancelTimer);
      if (receiver.timeoutCount > timeoutCount && !(await client.roundTrip()).responded)
        receiver.markClosed();
    }
    return client;
  }
}
