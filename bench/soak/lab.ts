// What every scene works with: processes under a heap cap, and the limits that they run under.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { Limits } from "mcp-tenon";
import { resolveLimits } from "../../src/protocol/limits.js";
import { Child } from "../drive/child.js";

export const MiB = 2 ** 20;

export interface Scene {
  name: string;
  /** Throws if Tenon fails it. Gives what was measured, in words. */
  run(lab: Lab): Promise<string>;
}

/** What a process says about itself (subjects/probe.js). */
export interface State {
  held: number;
  peak: number;
  timers: number;
  handles: string[];
}

/** What the server under test has counted (subjects/server.js). */
export interface Counts {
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
/** Long enough for the longest step on a busy machine. */
const PATIENCE_MS = 1_200_000;

export const mib = (bytes: number): string => `${(bytes / MiB).toFixed(1)} MiB`;
export const many = (count: number): string => Math.round(count).toLocaleString("en-US");

/** Asks a child for something that takes long. */
export function order<T>(child: Child, ask: string, details: object): Promise<T> {
  return child.ask<T>(ask, details, PATIENCE_MS);
}

/** Waits until something is so. */
export async function until(what: string, isSo: () => unknown): Promise<void> {
  const deadline = performance.now() + PATIENCE_MS;
  while (!(await isSo())) {
    assert(performance.now() < deadline, `Waited in vain until ${what}.`);
    await sleep(25);
  }
}

export class Lab {
  /** The defaults or, in a quick run, a sixteenth of those that are sizes. */
  readonly limits = resolveLimits();
  /** The mixed calls that the scene has made. */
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

  /** A client that is connected to subjects/rogue.js. */
  async client(transport: "stdio" | "http", settings = {}, limits?: Partial<Limits>) {
    const args = ["rogue.js", transport, JSON.stringify(settings)];
    const target =
      transport === "http"
        ? { url: await this.start(args).url() }
        : { command: process.execPath, args };
    const child = this.start(["client.js"]);
    const revision = await child.ask<string>("connect", {
      target,
      limits: { ...this.#changed, requestMs: PATIENCE_MS, ...limits },
    });
    const call = (tool: string, args = {}, padding = 0): Promise<string> =>
      order<string>(child, "call", { tool, args, padding });
    return { child, revision, call };
  }

  async close(): Promise<void> {
    await Promise.all(this.#children.map((child) => child.stop()));
  }
}

/** Runs some abuse, and fails if a process was seen to hold more than twice `limit` meanwhile. */
export async function within(
  child: Child,
  limit: number,
  abuse: () => Promise<unknown>,
): Promise<string> {
  const before = await child.ask("watch");
  await abuse();
  const grown = (await child.ask<State>("state")).peak - before;
  const allowed = 2 * limit + 8 * MiB;
  assert(grown <= allowed, `It held ${mib(grown)} more, and may hold ${mib(allowed)}.`);
  return `peak ${mib(grown)}`;
}
