// Makes a temporary project in which `mcp-tenon` is a real build, installed as a user's would be.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** Builds the package, copies a folder of scripts beside it, and returns the project's folder. */
export function installPackage(scripts?: string): string {
  mkdirSync(join(ROOT, ".cache"), { recursive: true });
  const folder = mkdtempSync(join(ROOT, ".cache", "project-"));
  // The folder is removed however the run ends.
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  process.once("SIGINT", () => process.exit(130));
  process.once("SIGTERM", () => process.exit(143));
  const installed = join(folder, "node_modules", "mcp-tenon");
  execFileSync(process.execPath, ["scripts/build.js", `--out=${join(installed, "dist")}`], {
    cwd: ROOT,
    stdio: ["ignore", "ignore", "inherit"],
  });
  cpSync(join(ROOT, "package.json"), join(installed, "package.json"));
  if (scripts) cpSync(join(ROOT, scripts), folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
  return folder;
}
