// How each kind of figure is taken from one subject.
import { setTimeout as sleep } from "node:timers/promises";
import type { Child } from "./drivers/child.js";
import { HttpDriver } from "./drivers/http.js";
import {
  addition,
  call,
  expectSum,
  expectText,
  isRefusal,
  request,
  REVISION,
} from "./drivers/messages.js";
import type { Era } from "./drivers/messages.js";
import { checkGuards, checkValidation, ORDERS } from "./drivers/orders.js";
import { statOf } from "./drivers/proc.js";
import { StdioDriver } from "./drivers/stdio.js";
import type { Subject } from "./subjects.js";

export type Transport = "stdio" | "http";

export interface StartOptions {
  metered?: boolean;
  /** The child serves the subject, and is not profiled. */
  helper?: boolean;
  env?: Record<string, string>;
  /** The program to start in place of Node. It is neither metered nor profiled. */
  executable?: string;
}

/** What a measurement is given for one subject in one row of the table. */
export interface Trial {
  subject: Subject;
  /** The length of one round. */
  ms: number;
  /** The temporary project's folder. */
  cwd: string;
  /** Starts Node in the temporary project. The child is stopped when the row is done. */
  start(args: string[], options?: StartOptions): Child;
}

/** Starts a subject and warms it up. Resolves with the function that takes one sample. */
export type Measurement<Sample = number> = (trial: Trial) => Promise<() => Promise<Sample>>;

const TOOLS = 100;
const IN_FLIGHT = { stdio: 64, http: 16 };
const WARM = { calls: 30_000, leastMs: 1000, mostMs: 15_000 };
/** A rate that the slowest subject sustains with room to spare, and the calls in one sample. */
export const LATENCY = { perSecond: 500, calls: 500 };
const SESSIONS = 2000;
/** A host asks its model between the list and the first call, which takes at least this long. */
const PAUSE_MS = 200;

/** Starts a subject's server with the arguments that subjects/workload.js describes. */
function startServer(
  { subject: { script, program, args = [] }, start }: Trial,
  [transport, tools, ...flags]: [Transport, number, ...string[]],
  { metered = true, nodeFlags = [] as string[] } = {},
): Child {
  const rest = [transport, String(tools), ...args, ...flags];
  if (!program) return start([...nodeFlags, `${script}.js`, ...rest], { metered });
  const [executable, ...first] = program.command;
  return start([...first, ...rest], { executable });
}

/** Node is given time to write a profile. Other programs' HTTP servers would not end unasked. */
export const stopServer = ({ program }: Subject, child: Child): Promise<void> =>
  child.stop(program ? 0 : undefined);

export const floorArgs = (transport: Transport): string[] => ["floor.js", transport, String(TOOLS)];

/** Starts a server, opens a connection, and makes sure that arguments are validated. */
async function serve(trial: Trial, transport: Transport, era: Era, tools = TOOLS) {
  const child = startServer(trial, [transport, tools, era]);
  const driver =
    transport === "stdio"
      ? new StdioDriver(child, era)
      : new HttpDriver(child, era, await child.url());
  await driver.open();
  expectSum(await driver.send(addition(era, 1)), 1);
  const answer = await driver.send(call(era, 2, "add", '{"a":"1","b":7}'));
  if (!isRefusal(answer) && trial.subject.name !== "floor")
    throw new Error("It took a string for a number, so it does not validate.");
  return { child, driver };
}

/** Microseconds of a child's CPU time, on all its threads, for each unit of some work. */
async function cpuPerUnit(child: Child, work: () => Promise<number>): Promise<number> {
  const cpu = async (): Promise<number> =>
    child.process.connected ? child.ask("cpu") : statOf(child.process.pid!).cpu;
  const before = await cpu();
  const units = await work();
  return ((await cpu()) - before) / units;
}

/** Node's compiler needs a number of calls, not a time, so a slow subject is warmed for longer. */
export async function warm(round: () => Promise<number>, subject?: Subject): Promise<void> {
  const began = performance.now();
  // Go and Python compile nothing as they run.
  let left = subject?.program ? 0 : WARM.calls;
  while (performance.now() - began < (left > 0 ? WARM.mostMs : WARM.leastMs)) left -= await round();
}

export function serverCpu(transport: Transport, era: Era, tools = TOOLS): Measurement {
  return async (trial) => {
    const { child, driver } = await serve(trial, transport, era, tools);
    const round = (): Promise<number> => driver.load(trial.ms, IN_FLIGHT[transport]);
    await warm(round, trial.subject);
    return () => cpuPerUnit(child, round);
  };
}

/** Measures a server that authenticates, runs a middleware, and answers an order with a quote. */
export function realisticCpu(era: Era): Measurement {
  return async (trial) => {
    const child = startServer(trial, ["http", TOOLS, era, "realistic"]);
    const driver = new HttpDriver(child, era, await child.url(), ORDERS);
    await driver.open();
    await checkGuards(driver, era);
    if (trial.subject.name !== "floor") await checkValidation(driver, era);
    const round = (): Promise<number> => driver.load(trial.ms, IN_FLIGHT.http);
    await warm(round, trial.subject);
    return () => cpuPerUnit(child, round);
  };
}

/** The milliseconds that each of some calls takes, when they come at a fixed rate. */
export function latencies(transport: Transport): Measurement<number[]> {
  return async (trial) => {
    const { driver } = await serve(trial, transport, "handshake");
    await warm(() => driver.load(trial.ms, IN_FLIGHT[transport]), trial.subject);
    // Calls that come one by one take other paths than a flood does, so those are warmed too.
    await driver.latencies(LATENCY.perSecond, LATENCY.calls / 2);
    return () => driver.latencies(LATENCY.perSecond, LATENCY.calls);
  };
}

/** Measures a server while one client lists its tools again and again. */
export const listCpu: Measurement = async (trial) => {
  const { child, driver } = await serve(trial, "stdio", "handshake");
  const round = async (): Promise<number> => {
    let lists = 0;
    for (const until = performance.now() + trial.ms; performance.now() < until; lists++) {
      const answer = await driver.send(request("handshake", 3, "tools/list"));
      if (answer?.result?.tools?.length !== TOOLS) throw new Error("It did not list every tool.");
    }
    return lists;
  };
  for (const until = performance.now() + WARM.leastMs; performance.now() < until;) await round();
  return () => cpuPerUnit(child, round);
};

/** Measures a client while it calls subjects/floor.js, which runs in a process of its own. */
export function clientCpu(transport: Transport, era: Era): Measurement {
  return async ({ subject, ms, start }) => {
    const args = floorArgs(transport);
    const target =
      transport === "http"
        ? { url: await start(args, { helper: true }).url() }
        : { command: process.execPath, args };
    const child = start(["client.js", subject.script!, REVISION[era], JSON.stringify(target), era]);
    await child.nextMessage();
    const round = (): Promise<number> => child.ask("calls", { ms, inFlight: IN_FLIGHT[transport] });
    await warm(round);
    return () => cpuPerUnit(child, round);
  };
}

/** Wall time from the spawn, through the handshake, to the first answer of this kind. */
export function coldStart(first: "list" | "call"): Measurement {
  return async (trial) => {
    async function sample(): Promise<number> {
      const began = performance.now();
      const child = startServer(trial, ["stdio", TOOLS, "start"], { metered: false });
      const driver = new StdioDriver(child, "handshake");
      await driver.open();
      const answer = await driver.send(
        first === "list" ? request("handshake", 1, "tools/list") : addition("handshake", 1),
      );
      const took = performance.now() - began;
      if (first === "call") expectSum(answer, 1);
      else if (answer.result?.tools?.length !== TOOLS) throw new Error("Tools are missing.");
      await stopServer(trial.subject, child);
      return took;
    }
    await sample();
    return sample;
  };
}

/** Wall time of a new server's first call, which is sent a moment after its list has come. */
export const firstCall: Measurement = async (trial) => async () => {
  const child = startServer(trial, ["stdio", TOOLS, "start"], { metered: false });
  const driver = new StdioDriver(child, "handshake");
  await driver.open();
  const list = await driver.send(request("handshake", 1, "tools/list"));
  if (list.result?.tools?.length !== TOOLS) throw new Error("Tools are missing.");
  await sleep(PAUSE_MS);
  const began = performance.now();
  const answer = await driver.send(addition("handshake", 2));
  const took = performance.now() - began;
  expectSum(answer, 2);
  await stopServer(trial.subject, child);
  return took;
};

/** Milliseconds of CPU for one call on stdio with a string of this many megabytes. */
export function largeArgument(megabytes: number): Measurement {
  return async (trial) => {
    const { child, driver } = await serve(trial, "stdio", "handshake");
    const text = "Lorem ipsum dolor sit amet, elit. ".repeat(megabytes * 32_000);
    const args = JSON.stringify({ text: text.slice(0, megabytes * 1_000_000) });
    let id = 10;
    async function send(): Promise<number> {
      const answer = await driver.send(call("handshake", id++, "length", args));
      expectText(answer, String(megabytes * 1_000_000));
      return 1;
    }
    await send();
    return async () => (await cpuPerUnit(child, send)) / 1000;
  };
}

/** Kilobytes of heap, after garbage collection, for each idle HTTP session. */
export const sessionHeap: Measurement = async (trial) => async () => {
  const nodeFlags = ["--expose-gc", "--no-flush-bytecode"];
  const child = startServer(trial, ["http", TOOLS, "handshake"], { nodeFlags });
  const driver = new HttpDriver(child, "handshake", await child.url());
  await driver.open();
  if (!driver.hasSession) throw new Error("It gave no session id.");
  await driver.abandonSessions(SESSIONS);
  const before = await child.ask("heap");
  await driver.abandonSessions(SESSIONS);
  const after = await child.ask("heap");
  // The oldest session still answers, so none was forgotten to save room.
  expectSum(await driver.send(addition("handshake", 1)), 1);
  await child.stop();
  return (after - before) / SESSIONS / 1000;
};

/** Divides one measurement's figure by another's, and multiplies by `scale`. */
export function growth(large: Measurement, small: Measurement, scale = 1): Measurement {
  return async (trial) => {
    const [numerator, denominator] = [await large(trial), await small(trial)];
    return async () => (scale * (await numerator())) / (await denominator());
  };
}
