// What every scenario works with: processes under a heap cap, and the limits that they run under.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { Limits } from "mcp-tenon";
import { resolveLimits } from "../../src/protocol/limits.js";
import { Child } from "../drivers/child.js";
import { formatMiB, MiB } from "../format.js";

/** One test of the soak. The flag `--scenes` selects it by name. */
export interface Scenario {
  name: string;
  /** Throws if Tenon fails the test. Resolves with a description of what was measured. */
  run(harness: Harness): Promise<string>;
}

/** What a process reports about itself, through subjects/process-state.js. */
export interface ProcessState {
  held: number;
  peak: number;
  timers: number;
  handles: string[];
}

/** What the server under test has counted (subjects/server.js). */
export interface ServerCounts {
  running: number;
  blobs: number;
  flooded: number;
  unexpected: string[];
}

const SIZES = [
  "messageBytes",
  "unsentBytes",
  "receivingBytes",
  "inFlight",
  "sessions",
  "pages",
] as const;
const QUICK_DIVISOR = 16;
/** This must cover the longest step on a busy machine. */
const TIMEOUT_MS = 1_200_000;

export function askWithLongTimeout<T>(child: Child, ask: string, details: object): Promise<T> {
  return child.ask<T>(ask, details, TIMEOUT_MS);
}

/** Polls until the condition holds. `what` describes it for the error message. */
export async function until(what: string, condition: () => unknown): Promise<void> {
  const deadline = performance.now() + TIMEOUT_MS;
  while (!(await condition())) {
    assert(performance.now() < deadline, `Timed out waiting until ${what}.`);
    await sleep(25);
  }
}

/** Starts the processes of one scenario, and stops them when it is over. */
export class Harness {
  /** The defaults or, in a quick run, a sixteenth of those that are sizes. */
  readonly limits = resolveLimits();
  /** The mixed calls that the scenario has made. */
  calls = 0;
  readonly #changed: Partial<Limits> = {};
  readonly #children: Child[] = [];

  constructor(
    private readonly cwd: string,
    readonly quick: boolean,
  ) {
    for (const name of quick ? SIZES : []) this.#changed[name] = this.limits[name] /= QUICK_DIVISOR;
  }

  start(args: string[], heapMiB = this.quick ? 256 : 640): Child {
    const flags = ["--expose-gc", `--max-old-space-size=${heapMiB}`];
    const child = new Child([...flags, ...args], { cwd: this.cwd, channel: true });
    this.#children.push(child);
    return child;
  }

  server(transport: "stdio" | "http", limits?: Partial<Limits>, heapMiB?: number): Child {
    const all = JSON.stringify({ ...this.#changed, ...limits });
    return this.start(["server.js", transport, all], heapMiB);
  }

  /** Starts a Tenon client, and connects it to subjects/misbehaving-server.js. */
  async client(transport: "stdio" | "http", settings = {}, limits?: Partial<Limits>) {
    const args = ["misbehaving-server.js", transport, JSON.stringify(settings)];
    const target =
      transport === "http"
        ? { url: await this.start(args).url() }
        : { command: process.execPath, args };
    const child = this.start(["client.js"]);
    const revision = await child.ask<string>("connect", {
      target,
      limits: { ...this.#changed, requestMs: TIMEOUT_MS, ...limits },
    });
    const call = (tool: string, args = {}, padding = 0): Promise<string> =>
      askWithLongTimeout<string>(child, "call", { tool, args, padding });
    return { child, revision, call };
  }

  async close(): Promise<void> {
    await Promise.all(this.#children.map((child) => child.stop()));
  }
}

/** Runs a load, and fails if the child's memory grows by more than twice `limit` plus 8 MiB. */
export async function expectBoundedMemory(
  child: Child,
  limit: number,
  load: () => Promise<unknown>,
): Promise<string> {
  const before = await child.ask("watch");
  await load();
  const grown = (await child.ask<ProcessState>("state")).peak - before;
  const allowed = 2 * limit + 8 * MiB;
  assert(grown <= allowed, `It held ${formatMiB(grown)} more, and may hold ${formatMiB(allowed)}.`);
  return `peak ${formatMiB(grown)}`;
}
