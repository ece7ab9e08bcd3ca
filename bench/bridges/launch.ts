// What the checks and the benchmark both need in order to start a bridge.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { accepts, freePort } from "../../test/cluster/processes.js";
import type { Child } from "../drivers/child.js";
import { TENON, type Bridge, type BridgeOptions } from "./bridges.js";

/** A bridge's whole environment, in which its home and its settings are a temporary folder. */
export const environmentIn = (folder: string): Record<string, string> => ({
  HOME: folder,
  TMPDIR: folder,
  XDG_CONFIG_HOME: join(folder, "config"),
  MCP_REMOTE_CONFIG_DIR: join(folder, "mcp-remote"),
  TENON_HOME: join(folder, "tenon"),
  DO_NOT_TRACK: "1",
});

/** Starts a bridge that serves a stdio server over HTTP, and waits until it listens. */
export async function listeningBridge(
  bridge: Bridge,
  command: string[],
  options: BridgeOptions,
  start: (args: string[]) => Child,
): Promise<{ child: Child; url: URL }> {
  if (bridge === TENON) {
    const child = start(bridge["http-stdio"]!(command, 0, options));
    return { child, url: await child.url() };
  }
  // With their logs off the others print no address, so they are given a port and then tried.
  const port = await freePort();
  const child = start(bridge["http-stdio"]!(command, port, options));
  child.process.stdout.resume();
  for (let tries = 0; !(await accepts(port)); tries++) {
    if (tries === 1000) throw new Error(`${bridge.name} does not listen.\n${child.stderr}`);
    await child.waitFor(sleep(30));
  }
  return { child, url: new URL(`http://127.0.0.1:${port}/mcp`) };
}
