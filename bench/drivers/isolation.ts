// Keeps other people's programs off the network, by moving the whole run into a network namespace
// that has nothing but loopback.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { ROOT } from "./install.js";

const LOOPBACK_ONLY = join(ROOT, "scripts", "loopback-only.sh");
const MARKER = "TENON_BENCH_ISOLATED";

/** Tells whether this machine can make the namespace, which takes Linux and iproute2. */
export const canIsolate = (): boolean => spawnSync(LOOPBACK_ONLY, ["true"]).status === 0;

/** Tells whether this is the run that `isolate` has started, and it has no other network. */
export function isIsolated(): boolean {
  const addresses = Object.values(networkInterfaces()).flat();
  return !!process.env[MARKER] && addresses.every((address) => address?.internal);
}

/**
 * Runs this program again inside the namespace, and exits as that run does. It returns only in the
 * inner run.
 */
export async function isolate(): Promise<void> {
  if (isIsolated()) return;
  const command = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const env = { ...process.env, [MARKER]: "1" };
  const inner = spawn(LOOPBACK_ONLY, command, { env, stdio: "inherit" });
  for (const signal of ["SIGINT", "SIGTERM"] as const) process.on(signal, () => inner.kill(signal));
  const [code] = await once(inner, "exit");
  process.exit(code ?? 1);
}
