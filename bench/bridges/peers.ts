// Installs the other bridges, which are not dependencies of this package, and keeps them off the
// network: they are installed without their scripts, and run only in a network namespace that has
// nothing but loopback.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../drivers/install.js";
import { isIsolated } from "../drivers/isolation.js";

interface Release {
  name: string;
  version?: string;
}

const FOLDER = join(ROOT, ".cache", "bridges");

/** The path of a file of the installed bridges. It is given only inside the namespace. */
export function peerFile(path: string): string {
  if (!isIsolated())
    throw new Error("The other bridges run only in a network namespace that has only loopback.");
  return join(FOLDER, path);
}

function isInstalled({ name, version }: Release): boolean {
  const file = join(FOLDER, "node_modules", name, "package.json");
  return existsSync(file) && JSON.parse(readFileSync(file, "utf8")).version === version;
}

export function installBridges(peers: Release[]): void {
  mkdirSync(FOLDER, { recursive: true });
  cpSync(join(ROOT, "bench/bridges/mcp-proxy-stdio.mjs"), join(FOLDER, "mcp-proxy-stdio.mjs"));
  if (peers.every(isInstalled)) return;
  const flags = ["--ignore-scripts", "--save-exact", "--no-audit", "--no-fund"];
  const releases = peers.map(({ name, version }) => `${name}@${version}`);
  execFileSync("npm", ["install", "--prefix", FOLDER, ...flags, ...releases], {
    stdio: ["ignore", process.stderr, process.stderr],
  });
}
