// A server check has two phases, and each opens one connection for each revision. The first phase
// finds out which revisions the server supports, and uses its features as a correct client would.
// The second sends invalid input. The connections of a phase run concurrently.
import { MADE_UP } from "../../transcript/made-up.js";
import {
  HANDSHAKE,
  SPEC_REVISIONS,
  STATELESS,
  type SpecRevision,
} from "../../transcript/revisions.js";
import { ORDEAL, SURVEY, TOUR, VERSION_OFFERS } from "../probes/index.js";
import { toolsAnew } from "../probes/lists.js";
import { initialize, open, type Opening, type Wait } from "../probes/opening.js";
import { nothingKnown, type Known, type Probe } from "../probes/probe.js";
import type { CheckOptions } from "../report.js";
import { everyCapability } from "./answers.js";
import type { Caller } from "./caller.js";
import type { Run } from "./run.js";
import { after, deferred, pooled, within } from "./time.js";

const MOST_RESTARTS = 4;
const EXIT_MS = 4000;
/** Once one era has responded, the other era gets at least this much longer to respond. */
const OTHER_ERA_MS = 2000;
/** The whole check may take this many times the response timeout, and at least a minute. */
const WAITS_IN_ALL = 12;

/** A piece of work that opens its own connection, and returns that connection's client. */
type Job = () => Promise<Caller>;

/** Runs the probes against a server, in every revision that it supports. */
export class Examination {
  readonly openings = new Map<SpecRevision, Opening>();
  readonly #known = new Map<SpecRevision, Known>();
  readonly #deadline: number;
  /** The clients whose server process exited before it sent anything. */
  readonly #stillborn = new Set<Caller>();
  #width: number = SPEC_REVISIONS.length;

  constructor(
    private readonly run: Run,
    private readonly only: SpecRevision | undefined,
    private readonly options: CheckOptions,
  ) {
    this.#deadline = performance.now() + Math.max(WAITS_IN_ALL * run.timeoutMs, 60_000);
  }

  /** The revisions that the server supports. */
  get spoken(): SpecRevision[] {
    return SPEC_REVISIONS.filter((revision) => this.openings.get(revision)?.spoken);
  }

  /** Tries each revision, and uses every feature in those that the server supports. */
  async tour(): Promise<void> {
    const revisions = (this.run.transport === "sse" ? HANDSHAKE : SPEC_REVISIONS).toReversed();
    const surveyed = new Map(revisions.map((revision) => [revision, deferred()]));
    const eras = { stateless: deferred(), handshake: deferred() };
    const over = deferred();
    const start = performance.now();
    // A server may never respond in an era that it does not support, so that wait is cut short.
    // Once an era is known to be supported, a copy that is slow to start gets the full timeout.
    const givenUp = async (own: Promise<void>, other: Promise<void>): Promise<void> => {
      await other;
      const ms = OTHER_ERA_MS + 2 * (performance.now() - start);
      if (await within(ms, Promise.race([own, over.promise]))) await over.promise;
    };

    const job = (revision: SpecRevision) => async (): Promise<Caller> => {
      const [own, other] =
        revision === STATELESS
          ? [eras.stateless, eras.handshake]
          : [eras.handshake, eras.stateless];
      try {
        const enough = this.#width > 1 ? givenUp(own.promise, other.promise) : undefined;
        const [first, opening] = await this.#open(revision, everyCapability(revision), enough);
        this.openings.set(revision, opening);
        if (!opening.spoken) return await this.#close(first);
        own.resolve();
        this.#known.set(revision, { ...nothingKnown(), offered: opening.offered });
        const caller = await this.#probe(first, SURVEY);
        surveyed.get(revision)?.resolve();
        if (this.only && this.only !== revision) return await this.#close(caller);
        // The oldest revision has no tool annotations. It learns from the others which are safe.
        if (revision === SPEC_REVISIONS[0])
          await Promise.all([...surveyed.values()].map((one) => one.promise));
        await this.#close(await this.#probe(caller, TOUR));
        this.options.onProgress?.(`${revision}: used every feature`);
        return caller;
      } finally {
        surveyed.get(revision)?.resolve();
      }
    };
    await this.#stage(revisions.map(job)).finally(over.resolve);
  }

  /** Sends invalid input in each revision. This runs last, because it may crash an HTTP server. */
  async ordeal(): Promise<void> {
    if (this.run.recorder.full) return;
    const jobs = this.spoken
      .filter((revision) => revision === (this.only ?? revision))
      .map((revision) => async (): Promise<Caller> => {
        const [caller, { spoken }] = await this.#open(revision, {});
        await this.#close(spoken ? await this.#probe(caller, ORDEAL) : caller);
        if (spoken) this.options.onProgress?.(`${revision}: sent odd and invalid messages`);
        return caller;
      });
    const newest = this.spoken.findLast((revision) => revision !== STATELESS);
    const offer = (revision: SpecRevision, version: string) => async (): Promise<Caller> => {
      const caller = await this.run.connect(revision);
      await initialize(caller, version, this.#wait());
      return this.#close(caller);
    };
    const versions = this.#wants(VERSION_OFFERS) ? [MADE_UP.version, MADE_UP.ancientVersion] : [];
    await this.#stage([...(newest ? versions.map((one) => offer(newest, one)) : []), ...jobs]);
  }

  #wants(name: string): boolean {
    return this.options.parts?.includes(name) ?? true;
  }

  #wait(enough?: Promise<void>): Wait {
    return {
      ms: this.run.transport === "stdio" ? 2 * this.run.timeoutMs : this.run.timeoutMs,
      enough,
    };
  }

  /** Runs jobs concurrently. If the server cannot run twice at once, repeats them one by one. */
  async #stage(jobs: Job[]): Promise<void> {
    const again = new Map<Job, Caller>();
    const crowded = this.#width > 1;
    await pooled(jobs, crowded ? jobs.length : 1, async (job) => {
      const caller = await job();
      if (crowded && this.#stillborn.has(caller)) again.set(job, caller);
    });
    for (const job of this.spoken.length > 0 ? jobs : []) {
      const stillborn = again.get(job);
      if (!stillborn) continue;
      const width = this.#width;
      this.run.discard([stillborn]);
      this.#width = 1;
      if (this.#stillborn.has(await job())) this.#width = width;
    }
  }

  async #open(
    revision: SpecRevision,
    capabilities: Caller["capabilities"],
    enough?: Promise<void>,
  ): Promise<[Caller, Opening]> {
    this.options.signal?.throwIfAborted();
    const caller = await this.run.connect(revision);
    // An abort closes the open connections, but misses a process that was still being launched.
    this.options.signal?.throwIfAborted();
    caller.capabilities = capabilities;
    return [caller, await open(caller, this.#wait(enough))];
  }

  async #close(caller: Caller): Promise<Caller> {
    const { line, pipe, stateless, revision } = caller;
    if (pipe && !line.alive && line.frames === 0 && line.timeouts === 0)
      this.#stillborn.add(caller);
    const judged = stateless && this.openings.get(revision)?.spoken;
    await caller.close(judged ? Math.min(EXIT_MS, this.run.timeoutMs) : undefined);
    return caller;
  }

  /** Runs probes in order. If the server dies or hangs, the remaining ones get a new connection. */
  async #probe(first: Caller, probes: Probe[]): Promise<Caller> {
    const { run, options } = this;
    const { revision, capabilities } = first;
    const known = this.#known.get(revision) ?? nothingKnown();
    let caller = first;
    let restarts = 0;
    const stop = (reason: string): Caller => {
      run.notes.add(`Some probes were not run: ${reason}.`);
      return caller;
    };
    for (const probe of probes) {
      options.signal?.throwIfAborted();
      if (run.recorder.full) return caller;
      if (!this.#wants(probe.name) || (probe.when && !probe.when({ caller, known, run }))) continue;
      if (performance.now() > this.#deadline) return stop("the check ran out of time");
      if (caller.line.flooded) return stop("the server flooded the connection");
      if (!caller.line.alive) {
        if (++restarts > MOST_RESTARTS) return stop("the server kept dying or hanging");
        await caller.close();
        const [fresh, { spoken }] = await this.#open(revision, capabilities);
        caller = fresh;
        if (!spoken) return stop("the server did not come back");
        if (known.tools.length > 0) await toolsAnew.run({ caller, known, run });
      }
      const { line } = caller;
      const { timeouts } = line;
      line.tape({ kind: "note", text: `probe: ${probe.name}` });
      const callOff = after(this.#deadline - performance.now(), () => line.gone());
      await probe.run({ caller, known, run }).finally(callOff);
      if (line.timeouts > timeouts && !(await caller.fence()).responded) line.gone();
    }
    return caller;
  }
}
