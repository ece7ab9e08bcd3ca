// Measures the CPU time that a bridge takes to relay a call to subjects/floor.js.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Child } from "../drivers/child.js";
import { HttpDriver } from "../drivers/http.js";
import { statOf } from "../drivers/proc.js";
import { StdioDriver } from "../drivers/stdio.js";
import { floorArgs, warm, type Measurement, type Trial } from "../measurements.js";
import type { BridgeOptions, Direction } from "./bridges.js";
import { environmentIn, listeningBridge } from "./launch.js";

const IN_FLIGHT = 8;

/** The running processes, as Linux shows them. One that ends meanwhile is left out. */
function processes(): { pid: number; parent: number; args: string[]; cpu: number }[] {
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        const args = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
        return [{ pid: Number(pid), args, ...statOf(Number(pid)) }];
      } catch {
        return [];
      }
    });
}

/**
 * Microseconds of CPU time of a bridge and, on Linux, of all that it has started but the floor,
 * such as a shell or a watchdog.
 */
async function cpuOf(bridge: Child): Promise<number> {
  let total = await bridge.ask("cpu");
  const others = process.platform === "linux" ? processes() : [];
  const family = [bridge.process.pid];
  for (const member of family)
    for (const { pid, parent, args, cpu } of others) {
      if (parent !== member || args[1] === "floor.js") continue;
      family.push(pid);
      total += cpu;
    }
  return total;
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
    return async () => {
      const before = await cpuOf(child);
      const calls = await round();
      return ((await cpuOf(child)) - before) / calls;
    };
  };
}
