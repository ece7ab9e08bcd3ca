import { dig, type JsonRecord } from "../../transcript/json.js";
import type { ListMethod, SpecRevision } from "../../transcript/revisions.js";
import type { ProbeClient } from "../probe-client/client.js";
import type { ProbeExchange } from "../probe-client/exchange.js";
import type { PendingProbeRequest } from "../probe-client/receiver.js";
import type { ServerCheckRun } from "../probe-client/run.js";
import { runConcurrently } from "../probe-client/time.js";

/** A tool that the check may call, with what its first call showed. */
export interface CallableTool {
  name: string;
  tool: JsonRecord;
  args: JsonRecord;
  /** Whether the tool is read-only and closed-world. */
  safe: boolean;
  /** Whether the checker may generate other arguments for the tool. */
  mayVaryArguments: boolean;
  /** How long a call took, with the polls of its task. */
  ms?: number;
  /** Whether the tool itself took too long to be called again and again. */
  isSlow?: boolean;
  /** The `resultType` of the tool's first response. */
  resultType?: unknown;
  /** Whether the tool takes so long that it is called again only where that can show something. */
  lasts?: boolean;
  /** These tell what came during the tool's call: questions, a URL, logs, changes and progress. */
  asks?: boolean;
  asksForUrl?: boolean;
  logs?: boolean;
  announces?: boolean;
  reportsProgress?: boolean;
}

/** A request that a stateless server answered with `input_required`. */
export interface AskingRequest {
  method: string;
  params: JsonRecord;
  tool?: JsonRecord;
  /** Whether the request may be given any answer, and other parameters. */
  safe: boolean;
}

/** What the probes have learned about a server in one revision. */
export interface KnownFeatures extends Record<ListMethod["member"], JsonRecord[]> {
  /** The capabilities that the server declared. */
  capabilities?: unknown;
  /** The lists that have more than one page, each with the cursor of its second page. */
  paged: Map<ListMethod, string>;
  callable: CallableTool[];
  asking: AskingRequest[];
  /** The subscription that the `unsubscribe` probe is going to end. */
  subscription?: PendingProbeRequest;
  /** The stream that a handshake client opened with GET. */
  standaloneStream?: ProbeExchange;
}

/** The argument that a probe receives. */
export interface ProbeContext {
  /** The client of the current connection. `recover` may replace it. */
  readonly client: ProbeClient;
  known: KnownFeatures;
  run: ServerCheckRun;
  /** The revisions that the server is known to support. */
  readonly supported: SpecRevision[];
  /** Whether no newer revision of this era is being checked. Costly probes run only there. */
  readonly isNewestOfEra: boolean;
  /** Whether the connection is open and, if a request has timed out, still answers. */
  isResponsive(): Promise<boolean>;
  /** Connects again if the connection is lost. Returns false if the check cannot go on. */
  recover(): Promise<boolean>;
  /** Connects a second client, if the server allows one. The probe has to close it. */
  openAnother(capabilities: JsonRecord, revision?: SpecRevision): Promise<ProbeClient | undefined>;
}

/**
 * One step of a server check. A probe only sends requests. The rules judge the transcript later.
 */
export interface Probe {
  name: string;
  /** Whether the probe applies. A probe without `when` always applies. */
  when?(context: ProbeContext): unknown;
  run(context: ProbeContext): Promise<unknown>;
}

/** A probe has at most this many requests in flight. */
export const PROBE_CONCURRENCY = 6;

/** Returns the initial state, in which nothing is known about the server. */
export function noKnownFeatures(): KnownFeatures {
  return {
    tools: [],
    prompts: [],
    resources: [],
    resourceTemplates: [],
    paged: new Map(),
    callable: [],
    asking: [],
  };
}

/** Returns a test of whether the server declared a capability, or its capabilities are unknown. */
export function serverDeclares(...path: string[]): (context: ProbeContext) => unknown {
  return ({ known }) => known.capabilities === undefined || dig(known.capabilities, ...path);
}

/**
 * Picks at most `max` items, evenly spread over the list. The report notes any that are left out.
 */
export function evenSample<Item>(
  list: Item[],
  max: number,
  what: string,
  run: ServerCheckRun,
): Item[] {
  if (list.length <= max) return list;
  run.notes.add(`Of the ${what}, a sample of ${max} was tried.`);
  const step = (list.length - 1) / (max - 1);
  const picked = new Set(Array.from({ length: max }, (_, index) => Math.round(index * step)));
  return list.filter((_, index) => picked.has(index));
}

/** Returns one member of each item, where that member is a string. */
export function stringMembers(list: JsonRecord[], member: string): string[] {
  return list.map((item) => item[member]).filter((value) => typeof value === "string");
}

/**
 * Runs `work` for each item, several at a time. If the server dies or hangs, the items that were in
 * flight are tried again one by one, to show which was the cause. Returns the items that were.
 */
export async function forEachItem<Item>(
  context: ProbeContext,
  list: Item[],
  concurrency: number,
  work: (item: Item) => Promise<unknown>,
): Promise<Item[]> {
  const survives = async (item: Item): Promise<boolean> => {
    if (!context.run.isNearlyFull) await work(item);
    return context.isResponsive();
  };
  const inFlight: Item[] = [];
  const untried: Item[] = [];
  await runConcurrently(list, concurrency, async (item) => {
    if (!context.client.receiver.alive) untried.push(item);
    else if (!(await survives(item))) inFlight.push(item);
  });
  const fatal = inFlight.length === 1 ? inFlight.splice(0) : [];
  for (const item of [...inFlight, ...untried]) {
    if ((await context.recover()) && !(await survives(item))) fatal.push(item);
  }
  if (fatal.length > 0) await context.recover();
  return fatal;
}

/** Whether a connection uses Streamable HTTP in a handshake revision. */
export function inSession({ client }: ProbeContext): boolean {
  return client.transport === "http" && !client.stateless;
}

/** Whether a connection uses Streamable HTTP in the stateless revision. */
export function statelessHttp({ client }: ProbeContext): boolean {
  return client.transport === "http" && client.stateless;
}
