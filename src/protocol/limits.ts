import { LONGEST_TIMER_MS } from "../util/async.js";
import { validateOptionNames } from "../util/options.js";

const MiB = 1024 * 1024;
const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

/**
 * Every bound that a server or a client keeps. It is one table for the core, the extensions and the
 * cluster, because a user sets them in one option. A refusal names the limit that was reached.
 */
export interface Limits {
  /** The size of one message, in either direction and on any transport. */
  messageBytes: number;
  /** How deeply a message may nest. */
  depth: number;
  /** How many requests may run on one connection, and how many members a batch may have. */
  inFlight: number;
  /** The memory that all running requests may hold. */
  runningBytes: number;
  /** The memory that output may hold while readers have not taken it. */
  unsentBytes: number;
  /** The size of all HTTP bodies that are being received at one time. */
  receivingBytes: number;
  /** How many handshake sessions one HTTP endpoint holds. */
  sessions: number;
  /** The memory that all those sessions may hold. */
  sessionBytes: number;
  /** How long such a session may be idle. */
  sessionIdleMs: number;
  /** How many events of one stream are kept for resumption. */
  replayEvents: number;
  /** How many things one session or one listen request may follow. */
  subscriptions: number;
  /** How many processes the proxies of one server may have running. */
  upstreams: number;
  /** How long a caller's connection to an upstream may be idle. */
  upstreamIdleMs: number;
  /** How long a client waits for an answer. Progress starts the wait again. */
  requestMs: number;
  /** How long a client waits for an answer in all. */
  requestTotalMs: number;
  /** How long a client on stdio waits for `server/discover`, before it tries the handshake. */
  probeMs: number;
  /** How many pages one list may have. */
  pages: number;
  /** The memory that all the pages of one list may hold. */
  listBytes: number;
  /** How many rounds of input requests one call may have. */
  rounds: number;
  /** How long an input request stays open. */
  questionMs: number;
  /** The size of one JSON Schema. */
  schemaBytes: number;
  /** How many tasks may be running, or have a result that nobody has collected. */
  tasks: number;
  /** The memory that the results of all tasks may hold. */
  taskBytes: number;
  /** How long a task may go without progress or an answer, and how long its result is kept. */
  taskMs: number;
  /** How long an instance may be silent before its tasks and streams count as lost. */
  leaseMs: number;
  /**
   * How long running calls may take to finish on stdio, once stdin has ended or a signal has come.
   * It is also how long a closing `serveHttp` waits for a client that has stopped reading.
   */
  shutdownMs: number;
  /**
   * How long running calls may take to finish when an HTTP endpoint closes. It is also how long a
   * client on stdio has to read the last answers.
   */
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
  upstreams: 100,
  upstreamIdleMs: 10 * MINUTE,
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

/** Gives the defaults with a user's changes. */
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
