// What every scenario works with: processes under a heap cap, and the limits that they run under.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { Limits } from "mcp-tenon";
import { resolveLimits } from "../../src/protocol/limits.js";
import { Child } from "../drivers/child.js";

/** One test of the soak. The flag `--scenes` selects it by name. */
export interface Scenario {
  name: string;
  /** The limits that it tries just under their values and well past them. */
  tries?: (keyof Limits)[];
  /** Throws if Tenon fails the test. Resolves with a description of what was measured. */
  run(harness: Harness): Promise<string>;
}

/** What a process reports about itself, through subjects/process-state.js. */
export interface ProcessState {
  held: number;
  timers: number;
  handles: string[];
}

/** What the server under test has counted (subjects/server.js). */
export interface ServerCounts {
  running: number;
  blobs: number;
  flooded: number;
  unexpected: string[];
  /** Whether it has stopped reading its standard input. */
  isPaused: boolean;
}

const SIZES = [
  "messageBytes",
  "unsentBytes",
  "receivingBytes",
  "runningBytes",
  "sessionBytes",
  "listBytes",
  "taskBytes",
  "inFlight",
  "sessions",
  "subscriptions",
  "upstreams",
  "pages",
  "tasks",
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

export const countsOf = (server: Child): Promise<ServerCounts> =>
  server.ask<ServerCounts>("counts");

/** Counts the processes that a process has started, and that still run. */
export async function childCountOf(parent: Child): Promise<number> {
  const handles = await parent.ask<string[]>("handles");
  return handles.filter((handle) => handle === "ProcessWrap").length;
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
    for (const name of quick ? SIZES : [])
      this.#changed[name] = this.limits[name] = Math.floor(this.limits[name] / QUICK_DIVISOR);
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

  /** Starts `tenon gateway` over HTTP. Without a URL, its upstreams are subjects/server.js. */
  gateway(upstream?: string, heapMiB?: number): Child {
    const { upstreams } = this.#changed;
    const flags = upstreams ? ["--max-upstreams", String(upstreams)] : [];
    const target = upstream
      ? ["--url", upstream]
      : ["--", process.execPath, "--expose-gc", "server.js", "stdio", "{}"];
    return this.start(["gateway.js", "gateway", "--port", "0", ...flags, ...target], heapMiB);
  }

  /** Starts a Tenon client, and connects it to subjects/misbehaving-server.js. */
  async client(transport: "stdio" | "http", settings = {}, limits?: Partial<Limits>) {
    const args = ["misbehaving-server.js", transport, JSON.stringify(settings)];
    return this.clientOf(
      transport === "http"
        ? { url: await this.start(args).url() }
        : { command: process.execPath, args },
      { limits },
    );
  }

  async clientOf(target: object, options: { limits?: Partial<Limits>; revisions?: string[] }) {
    const child = this.start(["client.js"]);
    const limits = { ...this.#changed, requestMs: TIMEOUT_MS, ...options.limits };
    await child.ask("connect", { target, options: { ...options, limits } });
    const call = (tool: string, args = {}, padding = 0): Promise<string> =>
      askWithLongTimeout<string>(child, "call", { tool, args, padding });
    return { child, call };
  }

  async close(): Promise<void> {
    // A server over HTTP does not end with its input.
    for (const child of this.#children) child.process.kill();
    await Promise.all(this.#children.map((child) => child.stop()));
  }
}
