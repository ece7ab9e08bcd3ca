// Node loads this before the gateway. It counts the upstream processes as Node itself sees them, so it
// does not depend on the gateway's own books. It answers any message once none is left.
import { subscribe } from "node:diagnostics_channel";
import process from "node:process";
import { setImmediate } from "node:timers/promises";
import { getHeapSpaceStatistics } from "node:v8";

let running = 0;
let mostProcesses = 0;
let onNoneLeft;

subscribe("child_process", ({ process: child }) => {
  child.once("spawn", () => {
    // The one watchdog, which ends the upstreams if the gateway is killed, is not among them.
    if (child.spawnargs.includes("tenon-watchdog")) return;
    mostProcesses = Math.max(mostProcesses, ++running);
    child.once("exit", () => --running === 0 && onNoneLeft?.());
  });
});

process.on("message", async () => {
  if (running > 0) await new Promise((resolve) => (onNoneLeft = resolve));
  // What a finalizer lets go of is freed only by a later collection.
  for (let pass = 0; pass < 3; pass++) await setImmediate().then(() => globalThis.gc());
  // Compiled code is left out, as it grows while functions become hot.
  const heapBytes = getHeapSpaceStatistics()
    .filter(({ space_name }) => !space_name.startsWith("code"))
    .reduce((sum, { space_used_size }) => sum + space_used_size, 0);
  process.send({ mostProcesses, heapBytes });
});
process.channel.unref();
