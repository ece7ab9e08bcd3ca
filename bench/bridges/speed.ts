// Measures the CPU time that a bridge takes to relay a call to subjects/floor.js.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Child } from "../drivers/child.js";
import { HttpDriver } from "../drivers/http.js";
import { StdioDriver } from "../drivers/stdio.js";
import { cpuPerUnit, floorArgs, warm, type Measurement, type Trial } from "../measurements.js";
import type { BridgeOptions, Direction } from "./bridges.js";
import { environmentIn, listeningBridge } from "./launch.js";

const IN_FLIGHT = 8;

/** The running processes, as Linux shows them. One that ends meanwhile is left out. */
function processes(): { pid: number; parent: number; command: string }[] {
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        const parent = /^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))![1];
        const command = readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ");
        return [{ pid: Number(pid), parent: Number(parent), command }];
      } catch {
        return [];
      }
    });
}

/**
 * The meter counts one process, so a bridge must have started none but the floor, and perhaps a
 * shell that waits for it.
 */
function expectNoHelpers(bridge: Child): void {
  if (process.platform !== "linux") return;
  const all = processes();
  const family = [bridge.process.pid];
  for (const member of family)
    for (const { pid, command } of all.filter(({ parent }) => parent === member)) {
      if (!/^(\S*sh -c )?\S+ '?floor\.js/.test(command))
        throw new Error(`The CPU time of its process "${command}" would not be counted.`);
      family.push(pid);
    }
}

async function startBridge({ subject, cwd, start }: Trial, direction: Direction) {
  const bridge = subject.bridge!;
  const dist = join(cwd, "node_modules", "mcp-tenon", "dist");
  const options: BridgeOptions = { dist, serverEra: "handshake", fastest: true };
  const env = environmentIn(cwd);
  if (direction === "stdio-http") {
    const url = await start(floorArgs("http"), { helper: true }).url();
    const child = start(bridge[direction]!(url.href, options), { env });
    return { child, driver: new StdioDriver(child, "handshake") };
  }
  const command = [process.execPath, ...floorArgs("stdio")];
  const { child, url } = await listeningBridge(bridge, command, options, (args) =>
    start(args, { env }),
  );
  return { child, driver: new HttpDriver(child, "handshake", url) };
}

export function bridgeCpu(direction: Direction): Measurement {
  return async (trial) => {
    const { child, driver } = await startBridge(trial, direction);
    await driver.open();
    const round = (): Promise<number> => driver.load(trial.ms, IN_FLIGHT);
    await warm(round);
    expectNoHelpers(child);
    return () => cpuPerUnit(child, round);
  };
}
