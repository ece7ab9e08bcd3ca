// A server check has two phases, and each opens one connection for each revision. The first phase
// finds out which revisions the server supports, and uses its features as a correct client would.
// The second sends invalid input. The connections of a phase run concurrently. On stdio, where each
// has a process of its own, the second phase begins as soon as the first has called the tools.
import type { JsonRecord } from "../../transcript/json.js";
import { NONEXISTENT_VERSIONS } from "../../transcript/nonexistent.js";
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
import { noKnownFeatures, type KnownFeatures } from "../probes/probe.js";
import { validCallsProbe } from "../probes/tools.js";
import {
  EARLY_PING,
  sendInitialize,
  tryRevision,
  type RevisionAttempt,
  type StartupWait,
} from "../probes/try-revision.js";
import type { CheckOptions } from "../options.js";
import type { ProbeClient } from "./client.js";
import { allClientCapabilities } from "./input-responses.js";
import { Lockstep } from "./lockstep.js";
import { ProbeRunner, type RunnerHost } from "./probe-runner.js";
import type { ServerCheckRun } from "./run.js";
import { deferred, runConcurrently, settlesWithin } from "./time.js";

const AFTER_CALLS = FEATURE_PROBES.indexOf(validCallsProbe) + 1;
const EXIT_MS = 4000;
/** Once one era has responded, the other era gets at least this much longer to respond. */
const OTHER_ERA_MS = 2000;
/** The whole check may take this many times the response timeout, and at least a minute. */
const TOTAL_TIMEOUT_FACTOR = 30;

/** A piece of work that opens its own connection, and returns that connection's client. */
type Job = () => Promise<ProbeClient>;

/** Whether a server's process exited before it sent anything. */
function exitedAtStart({ stdio, receiver }: ProbeClient): boolean {
  return Boolean(stdio) && !receiver.alive && receiver.frameCount + receiver.timeoutCount === 0;
}

/** Runs the probes against a server, in every revision that it supports. */
export class ServerCheck implements RunnerHost {
  readonly attempts = new Map<SpecRevision, RevisionAttempt>();
  readonly deadline: number;
  readonly lockstep = new Lockstep();
  readonly signal: AbortSignal | undefined;
  readonly #known = new Map<SpecRevision, KnownFeatures>();
  readonly #exitedAtStart = new Set<ProbeClient>();
  readonly #featuresUsed = deferred();
  #secondPhase: Promise<void> | undefined;
  #concurrency: number = SPEC_REVISIONS.length;

  constructor(
    readonly run: ServerCheckRun,
    private readonly only: SpecRevision | undefined,
    readonly wants: (probe: string) => boolean,
    private readonly options: CheckOptions,
  ) {
    this.deadline = performance.now() + Math.max(TOTAL_TIMEOUT_FACTOR * run.timeoutMs, 60_000);
    this.signal = options.signal;
  }

  /** The revisions that the server supports. */
  get supported(): SpecRevision[] {
    return SPEC_REVISIONS.filter((revision) => this.attempts.get(revision)?.supported);
  }

  /** Tries each revision, and uses every feature in those that the server supports. */
  async useFeatures(): Promise<void> {
    const { run } = this;
    const revisions = (run.transport === "sse" ? HANDSHAKE : SPEC_REVISIONS).toReversed();
    const listed = new Map(revisions.map((revision) => [revision, deferred()]));
    const eras = { stateless: deferred(), handshake: deferred() };
    const finished = this.#featuresUsed;
    const uncalled = new Set(revisions);
    const onCalled = (revision: SpecRevision): void => {
      uncalled.delete(revision);
      if (uncalled.size > 0 || run.transport !== "stdio" || this.#exitedAtStart.size > 0) return;
      // Its failure is thrown by the later call that waits for it.
      this.sendInvalidInput().catch(() => {});
    };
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
        const client = await this.#connect(revision, allClientCapabilities(revision));
        const attempt = await tryRevision(
          client,
          this.#startupWait(giveUp),
          this.wants(EARLY_PING),
        );
        this.attempts.set(revision, attempt);
        if (!attempt.supported) {
          await this.#close(client);
          onCalled(revision);
          return client;
        }
        own.resolve();
        const known = { ...noKnownFeatures(), capabilities: attempt.capabilities };
        this.#known.set(revision, known);
        const runner = new ProbeRunner(this, client, known);
        await runner.runAll(LISTING_PROBES);
        const isListed = runner.client.receiver.alive && runner.client.receiver.timeoutCount === 0;
        listed.get(revision)?.resolve();
        if (this.only && this.only !== revision) {
          onCalled(revision);
          return await this.#close(runner.client);
        }
        // The oldest revision has no tool annotations. It learns from the others which are safe.
        // Likewise, a tool that the user named may be listed in another revision only.
        if (revision === SPEC_REVISIONS[0] || run.calls.unmatched.length > 0)
          await Promise.all([...listed.values()].map((one) => one.promise));
        if (isListed) run.calls.requireMatches();
        await runner.runAll(FEATURE_PROBES.slice(0, AFTER_CALLS));
        onCalled(revision);
        await runner.runAll(FEATURE_PROBES.slice(AFTER_CALLS));
        this.options.onProgress?.(`${revision}: used every feature`);
        return await this.#close(runner.client);
      } finally {
        listed.get(revision)?.resolve();
      }
    };
    await this.#runJobs(revisions.map(job)).finally(finished.resolve);
  }

  /** Sends invalid input in each revision. Over HTTP this runs last, because it may crash the server. */
  sendInvalidInput(): Promise<void> {
    return (this.#secondPhase ??= this.#sendInvalidInput());
  }

  async #sendInvalidInput(): Promise<void> {
    if (this.run.recorder.full) return;
    const wanted = INVALID_INPUT_PROBES.some(({ name }) => this.wants(name));
    const jobs = [...this.#known]
      .filter(([revision]) => wanted && revision === (this.only ?? revision))
      .map(([revision, known]) => async (): Promise<ProbeClient> => {
        const client = await this.#connect(revision, {});
        if (!(await tryRevision(client, this.#startupWait())).supported) {
          if (exitedAtStart(client) && this.#concurrency > 1) return this.#close(client);
          this.run.unfinished.add("the server accepted one connection, but not the next");
          return this.#close(client);
        }
        const runner = new ProbeRunner(this, client, known);
        await runner.runAll(INVALID_INPUT_PROBES);
        this.options.onProgress?.(`${revision}: sent odd and invalid messages`);
        return this.#close(runner.client);
      });
    await this.#runJobs([...this.#versionOffers(), ...jobs], this.#featuresUsed.promise);
    await this.#confirmRunning();
  }

  async open(revision: SpecRevision, capabilities: JsonRecord): Promise<ProbeClient | undefined> {
    const client = await this.#connect(revision, capabilities);
    if ((await tryRevision(client, this.#startupWait())).supported) return client;
    await client.close();
    return undefined;
  }

  async openBeside(
    revision: SpecRevision,
    capabilities: JsonRecord,
  ): Promise<ProbeClient | undefined> {
    if (this.#concurrency === 1 || !this.attempts.get(revision)?.supported) return undefined;
    const client = await this.#connect(revision, capabilities);
    if ((await tryRevision(client, this.#startupWait())).supported) return client;
    // A server may be unable to run twice at once.
    if (exitedAtStart(client)) this.run.discard([client]);
    await client.close();
    return undefined;
  }

  isNewestOfEra(revision: SpecRevision): boolean {
    const newer = this.supported.filter((one) => one > revision && one !== STATELESS);
    return this.only !== undefined || newer.length === 0;
  }

  #versionOffers(): Job[] {
    const newest = this.supported.findLast((revision) => revision !== STATELESS);
    if (!newest || !this.wants(VERSION_OFFERS)) return [];
    return NONEXISTENT_VERSIONS.map((version) => async () => {
      const client = await this.run.connect(newest);
      client.beginProbe(VERSION_OFFERS);
      await sendInitialize(client, version, this.#startupWait());
      return this.#close(client);
    });
  }

  /** Connects once more to an HTTP server, which the very last message may have stopped. */
  async #confirmRunning(): Promise<void> {
    const [revision] = this.supported.filter((one) => one === (this.only ?? one));
    if (!revision || this.run.transport === "stdio" || this.run.unfinished.size > 0) return;
    const client = await this.open(revision, {});
    if (!client) this.run.unfinished.add("the server stopped, and did not come back");
    await client?.close();
  }

  #startupWait(giveUp?: Promise<void>): StartupWait {
    return {
      ms: this.run.transport === "stdio" ? 2 * this.run.timeoutMs : this.run.timeoutMs,
      giveUp,
    };
  }

  /**
   * Runs jobs concurrently. If the server cannot run twice at once, repeats them one by one, once
   * `othersDone` shows that no other copy is running.
   */
  async #runJobs(jobs: Job[], othersDone?: Promise<void>): Promise<void> {
    const again = new Map<Job, ProbeClient>();
    const concurrent = this.#concurrency > 1;
    await runConcurrently(jobs, concurrent ? jobs.length : 1, async (job) => {
      const client = await job();
      if (concurrent && this.#exitedAtStart.has(client)) again.set(job, client);
    });
    await othersDone;
    for (const job of this.supported.length > 0 ? jobs : []) {
      const exited = again.get(job);
      if (!exited) continue;
      const concurrency = this.#concurrency;
      this.run.discard([exited]);
      this.#concurrency = 1;
      if (this.#exitedAtStart.has(await job())) this.#concurrency = concurrency;
    }
  }

  async #connect(revision: SpecRevision, capabilities: JsonRecord): Promise<ProbeClient> {
    this.signal?.throwIfAborted();
    const client = await this.run.connect(revision);
    // An abort closes the open connections, but misses a process that was still being launched.
    this.signal?.throwIfAborted();
    client.capabilities = capabilities;
    return client;
  }

  async #close(client: ProbeClient): Promise<ProbeClient> {
    if (exitedAtStart(client)) this.#exitedAtStart.add(client);
    const judged = client.stateless && this.attempts.get(client.revision)?.supported;
    await client.close(judged ? Math.min(EXIT_MS, this.run.timeoutMs) : undefined);
    return client;
  }
}
