import { dig, type JsonRecord } from "../../transcript/json.js";
import type { List } from "../../transcript/revisions.js";
import type { Caller } from "../probe-client/caller.js";
import type { Awaited } from "../probe-client/line.js";
import type { Run } from "../probe-client/run.js";

/** A tool that may be called, and how its first call went. */
export interface Callable {
  name: string;
  tool: JsonRecord;
  args: JsonRecord;
  /** Whether it only reads. */
  safe: boolean;
  /** Whether the checker may make up other arguments for it. */
  free: boolean;
  ms?: number;
  /** The `resultType` of its first answer. */
  outcome?: unknown;
}

/** What has been learned of a server under one revision. */
export interface Known extends Record<List["member"], JsonRecord[]> {
  /** Its capabilities. */
  offered?: unknown;
  /** The lists that have more than one page. */
  paged: Set<List>;
  callable: Callable[];
  /** A subscription that is to be ended halfway. */
  listening?: Awaited;
}

/** What a probe works with. */
export interface Bench {
  caller: Caller;
  known: Known;
  run: Run;
}

/** One way to provoke a server. It judges nothing: the rules do that, from the transcript. */
export interface Probe {
  name: string;
  /** Whether it applies. By default it does. */
  when?(bench: Bench): unknown;
  run(bench: Bench): Promise<unknown>;
}

/** How many requests a probe has in flight. */
export const WIDTH = 6;

/** Nothing learned yet. */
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

/** The test that the server declared a capability, or has not said what it has. */
export function offers(...path: string[]): (bench: Bench) => unknown {
  return ({ known }) => known.offered === undefined || dig(known.offered, ...path);
}

/** At most `most` items, spread over the list. The report says when some were left out. */
export function spread<Item>(list: Item[], most: number, what: string, run: Run): Item[] {
  if (list.length <= most) return list;
  run.notes.add(`Of the ${what}, a sample of ${most} was tried.`);
  const step = (list.length - 1) / (most - 1);
  const picked = new Set(Array.from({ length: most }, (_, index) => Math.round(index * step)));
  return list.filter((_, index) => picked.has(index));
}

/** The string values of one member of each item. */
export function textsOf(list: JsonRecord[], member: string): string[] {
  return list.map((item) => item[member]).filter((value) => typeof value === "string");
}
