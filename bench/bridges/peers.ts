// Installs the other bridges, which are not dependencies of this package, and keeps them off the
// network: they are installed without their scripts, and run only in a network namespace that has
// nothing but loopback.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { ROOT } from "../drivers/install.js";

interface Release {
  name: string;
  version?: string;
}

const FOLDER = join(ROOT, ".cache", "bridges");
const LOOPBACK_ONLY = join(ROOT, "scripts", "loopback-only.sh");
const MARKER = "TENON_BENCH_ISOLATED";

/** The path of a file of the installed bridges. It is given only inside the namespace. */
export function peerFile(path: string): string {
  const addresses = Object.values(networkInterfaces()).flat();
  if (!process.env[MARKER] || addresses.some((address) => !address?.internal))
    throw new Error("The other bridges run only in a network namespace that has only loopback.");
  return join(FOLDER, path);
}

/** Tells whether this machine can make the namespace, which takes Linux and iproute2. */
export const canIsolate = (): boolean => spawnSync(LOOPBACK_ONLY, ["true"]).status === 0;

function isInstalled({ name, version }: Release): boolean {
  const file = join(FOLDER, "node_modules", name, "package.json");
  return existsSync(file) && JSON.parse(readFileSync(file, "utf8")).version === version;
}

function install(peers: Release[]): void {
  mkdirSync(FOLDER, { recursive: true });
  cpSync(join(ROOT, "bench/bridges/mcp-proxy-stdio.mjs"), join(FOLDER, "mcp-proxy-stdio.mjs"));
  if (peers.every(isInstalled)) return;
  const flags = ["--ignore-scripts", "--save-exact", "--no-audit", "--no-fund"];
  const releases = peers.map(({ name, version }) => `${name}@${version}`);
  execFileSync("npm", ["install", "--prefix", FOLDER, ...flags, ...releases], {
    stdio: ["ignore", process.stderr, process.stderr],
  });
}

/**
 * Installs these bridges, runs this program again inside the namespace, and exits as that run does.
 * It returns only in the inner run.
 */
export async function installAndIsolate(peers: Release[]): Promise<void> {
  if (process.env[MARKER]) return;
  install(peers);
  const command = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const env = { ...process.env, [MARKER]: "1" };
  const inner = spawn(LOOPBACK_ONLY, command, { env, stdio: "inherit" });
  for (const signal of ["SIGINT", "SIGTERM"] as const) process.on(signal, () => inner.kill(signal));
  const [code] = await once(inner, "exit");
  process.exit(code ?? 1);
}
