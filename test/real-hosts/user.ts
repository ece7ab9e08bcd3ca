import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import type { RealHost } from "./hosts.js";

/** Makes a home folder with the host's settings, and returns the options that run a program there. */
export function newUser(host: RealHost, folder: string, modelUrl: string) {
  const [home, cwd, tmp] = ["home", "project", "tmp"].map((name) => join(folder, name));
  const settings = join(home, host.settingsFile);
  for (const one of [dirname(settings), cwd, tmp]) mkdirSync(one, { recursive: true });
  writeFileSync(settings, host.settings(modelUrl));
  return { cwd, env: { PATH: process.env.PATH, HOME: home, TMPDIR: tmp, ...host.env(modelUrl) } };
}

/** Runs a host on one prompt, and returns what it has printed. */
export function runHost(
  host: RealHost,
  user: ReturnType<typeof newUser>,
  prompt: string,
  signal: AbortSignal,
) {
  const running = promisify(execFile)(host.program, [...host.args, prompt], { ...user, signal });
  running.child.stdin!.end();
  return running;
}
