import { LONGEST_TIMER_MS } from "../util/async.js";
import { validateOptionNames } from "../util/options.js";

const MiB = 1024 * 1024;
const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

/** Every bound that a server or a client keeps. A refusal names the one that was reached. */
export interface Limits {
  /** One message, either way, on any transport. */
  messageBytes: number;
  /** How deeply a message may nest. */
  depth: number;
  /** Requests being served on one connection, and members of one batch. */
  inFlight: number;
  /** Memory that all the requests being served hold. */
  runningBytes: number;
  /** Memory held by output that readers have not taken yet. */
  unsentBytes: number;
  /** All HTTP bodies being received at one time. */
  receivingBytes: number;
  /** Handshake sessions held by one HTTP endpoint. */
  sessions: number;
  /** Memory that all those sessions hold. */
  sessionBytes: number;
  /** How long such a session may be idle. */
  sessionIdleMs: number;
  /** Events of one stream that are kept for resumption. */
  replayEvents: number;
  /** Resources or tasks followed by one session or one listen request. */
  subscriptions: number;
  /** A client's wait for an answer; progress renews it. */
  requestMs: number;
  /** A client's wait for an answer in all. */
  requestTotalMs: number;
  /** Silence after `server/discover` on a pipe, before the handshake is tried. */
  probeMs: number;
  /** Pages of one list. */
  pages: number;
  /** Memory that all the pages of one list hold. */
  listBytes: number;
  /** Rounds of questions in one call. */
  rounds: number;
  /** How long a question stays open. */
  questionMs: number;
  /** One JSON Schema. */
  schemaBytes: number;
  /** Tasks that are running, or whose result nobody has collected. */
  tasks: number;
  /** Memory that the results of all tasks hold. */
  taskBytes: number;
  /** How long a task may go without progress or an answer, and how long its result is kept. */
  taskMs: number;
  /** How long an instance may be silent before its tasks and streams count as lost. */
  leaseMs: number;
  /** How long running calls may take to finish once stdin has ended. */
  shutdownMs: number;
  /** How long they may take when an HTTP endpoint closes. */
  drainMs: number;
  /** How long handlers that were aborted may take to roll back, before a server closes. */
  settleMs: number;
}

const DEFAULTS: Limits = {
  messageBytes: 64 * MiB,
  depth: 1000,
  inFlight: 10_000,
  runningBytes: 512 * MiB,
  unsentBytes: 128 * MiB,
  receivingBytes: 256 * MiB,
  sessions: 10_000,
  sessionBytes: 256 * MiB,
  sessionIdleMs: 24 * HOUR,
  replayEvents: 1000,
  subscriptions: 10_000,
  requestMs: MINUTE,
  requestTotalMs: HOUR,
  probeMs: 5000,
  pages: 10_000,
  listBytes: 256 * MiB,
  rounds: 32,
  questionMs: 15 * MINUTE,
  schemaBytes: MiB,
  tasks: 10_000,
  taskBytes: 256 * MiB,
  taskMs: HOUR,
  leaseMs: 10_000,
  shutdownMs: 1000,
  drainMs: 10_000,
  settleMs: 2500,
};

/** The defaults with a user's changes. */
export function resolveLimits(given: Partial<Limits> = {}): Limits {
  const limits = { ...DEFAULTS };
  validateOptionNames("limits", given, Object.keys(DEFAULTS));
  for (const name of Object.keys(given) as (keyof Limits)[]) {
    const value = given[name] ?? DEFAULTS[name];
    if (typeof value !== "number" || !(value > 0))
      throw new RangeError(`limits.${name} must be a number above zero.`);
    limits[name] = name.endsWith("Ms") ? Math.min(Math.ceil(value), LONGEST_TIMER_MS) : value;
  }
  return limits;
}

/** Names a limit for a refusal. */
export function limitText(limits: Limits, name: keyof Limits): string {
  return `the limit of ${limits[name]} (limits.${name})`;
}
