import { dig, type JsonRecord } from "../../transcript/json.js";
import type { List } from "../../transcript/revisions.js";
import type { Caller } from "../probe-client/caller.js";
import type { Awaited } from "../probe-client/line.js";
import type { Run } from "../probe-client/run.js";

/** A tool that the check may call, with what its first call showed. */
export interface Callable {
  name: string;
  tool: JsonRecord;
  args: JsonRecord;
  /** Whether the tool is read-only and closed-world. */
  safe: boolean;
  /** Whether the checker may generate other arguments for the tool. */
  free: boolean;
  ms?: number;
  /** The `resultType` of the tool's first response. */
  outcome?: unknown;
}

/** What the probes have learned about a server in one revision. */
export interface Known extends Record<List["member"], JsonRecord[]> {
  /** The capabilities that the server declared. */
  offered?: unknown;
  /** The lists that have more than one page. */
  paged: Set<List>;
  callable: Callable[];
  /** The subscription that the `unsubscribe` probe is going to end. */
  listening?: Awaited;
}

/** The argument that a probe receives. */
export interface Bench {
  caller: Caller;
  known: Known;
  run: Run;
}

/**
 * One step of a server check. A probe only sends requests. The rules judge the transcript later.
 */
export interface Probe {
  name: string;
  /** Whether the probe applies. A probe without `when` always applies. */
  when?(bench: Bench): unknown;
  run(bench: Bench): Promise<unknown>;
}

/** A probe has at most this many requests in flight. */
export const WIDTH = 6;

/** Returns the initial state, in which nothing is known about the server. */
export function nothingKnown(): Known {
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
export function offers(...path: string[]): (bench: Bench) => unknown {
  return ({ known }) => known.offered === undefined || dig(known.offered, ...path);
}

/**
 * Picks at most `max` items, evenly spread over the list. The report notes any that are left out.
 */
export function spread<Item>(list: Item[], most: number, what: string, run: Run): Item[] {
  if (list.length <= most) return list;
  run.notes.add(`Of the ${what}, a sample of ${most} was tried.`);
  const step = (list.length - 1) / (most - 1);
  const picked = new Set(Array.from({ length: most }, (_, index) => Math.round(index * step)));
  return list.filter((_, index) => picked.has(index));
}

/** Returns one member of each item, where that member is a string. */
export function textsOf(list: JsonRecord[], member: string): string[] {
  return list.map((item) => item[member]).filter((value) => typeof value === "string");
}
