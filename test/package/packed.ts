// Packs the package and installs it, as a user would.
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

export const INSTALL_MS = 900_000;
const NOT_SOURCE = ["node_modules", ".git", ".cache", "dist"];
export const manifest = JSON.parse(readFileSync("package.json", "utf8"));
export const ENTRIES = Object.keys(manifest.exports)
  .filter((path) => path !== "./package.json")
  .map((path) => manifest.name + path.slice(1));

// What `npm run` and git hooks export describes this project, and not the user's.
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) =>
      !/^(npm_(package|lifecycle|config_local)|GIT_(DIR|INDEX|WORK)|NODE_(ENV|PATH))/.test(name),
  ),
);

/** Gives a command's stdout, or fails with all that it printed. */
export function run(cwd, command, ...args) {
  return new Promise<string>((resolve, reject) =>
    execFile(command, args, { cwd, env }, (error, stdout) =>
      error ? reject(new Error(`${error.message}\n${stdout}`)) : resolve(stdout),
    ),
  );
}

/** Makes a scratch folder that holds the source as a git repository, and its tarball. */
export async function pack() {
  const scratch = mkdtempSync(join(tmpdir(), "tenon-package-"));
  const source = join(scratch, "source");
  cpSync(".", source, { recursive: true, filter: (path) => !NOT_SOURCE.includes(path) });
  const git = (...args) =>
    run(source, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", ...args);
  await git("init");
  await git("add", ".");
  await git("commit", "--no-gpg-sign", "-m", "Source");
  symlinkSync(resolve("node_modules"), join(source, "node_modules"));
  await run(source, "npm", "pack", "--pack-destination", scratch);
  return { scratch, source, tarball: join(scratch, `${manifest.name}-${manifest.version}.tgz`) };
}

/** Installs packages into a new folder inside `scratch`, and returns that folder. */
export async function install(scratch, ...specifiers) {
  const folder = mkdtempSync(join(scratch, "user-"));
  mkdirSync(join(folder, "node_modules"));
  await run(folder, "npm", "install", "--no-audit", "--no-fund", "--prefer-offline", ...specifiers);
  return folder;
}
