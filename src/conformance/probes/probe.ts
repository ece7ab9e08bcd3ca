import { dig, type JsonRecord } from "../../transcript/json.js";
import type { ListMethod } from "../../transcript/revisions.js";
import type { ProbeClient } from "../probe-client/client.js";
import type { PendingProbeRequest } from "../probe-client/receiver.js";
import type { ServerCheckRun } from "../probe-client/run.js";

/** A tool that the check may call, with what its first call showed. */
export interface CallableTool {
  name: string;
  tool: JsonRecord;
  args: JsonRecord;
  /** Whether the tool is read-only and closed-world. */
  safe: boolean;
  /** Whether the checker may generate other arguments for the tool. */
  mayVaryArguments: boolean;
  /** How long the first call took, with the polls of its task. */
  ms?: number;
  /** Whether the tool itself took too long to be called again and again. */
  isSlow?: boolean;
  /** The `resultType` of the tool's first response. */
  resultType?: unknown;
}

/** What the probes have learned about a server in one revision. */
export interface KnownFeatures extends Record<ListMethod["member"], JsonRecord[]> {
  /** The capabilities that the server declared. */
  capabilities?: unknown;
  /** The lists that have more than one page. */
  paged: Set<ListMethod>;
  callable: CallableTool[];
  /** The subscription that the `unsubscribe` probe is going to end. */
  subscription?: PendingProbeRequest;
}

/** The argument that a probe receives. */
export interface ProbeContext {
  client: ProbeClient;
  known: KnownFeatures;
  run: ServerCheckRun;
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
    paged: new Set(),
    callable: [],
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
