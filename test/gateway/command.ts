// Runs `tenon gateway` as a user does, from a build that is made once for each test file.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { Client } from "mcp-tenon";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { HANDSHAKE } from "./support.js";

export const UPSTREAM = {
  command: process.execPath,
  args: [resolve("test/gateway/stdio-upstream.mjs")],
};
export const TARGET = ["--", UPSTREAM.command, ...UPSTREAM.args];

export function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Gives the ways to start the command. */
export function useCommand() {
  let folder;
  let files = 0;
  beforeAll(() => {
    mkdirSync(".cache", { recursive: true });
    folder = mkdtempSync(resolve(".cache", "gateway-"));
    execFileSync(process.execPath, ["scripts/build.js", `--out=${folder}/dist`]);
  });
  afterAll(() => rmSync(folder, { recursive: true }));
  const argsOf = (args) => [join(folder, "dist/cli.js"), "gateway", ...args];

  /** Gives the path of a new file, which is written only if it has a text. */
  function file(text) {
    const path = join(folder, `file-${++files}.json`);
    if (text !== undefined) writeFileSync(path, text, { mode: 0o700 });
    return path;
  }

  function start(args, env = {}) {
    const child = spawn(process.execPath, argsOf(args), {
      env: { ...process.env, TENON_HOME: folder, ...env },
    });
    const lines = createInterface(child.stdout);
    const gateway = { child, lines, log: "", ended: once(child, "close").then(([code]) => code) };
    child.stderr.on("data", (chunk) => (gateway.log += chunk));
    child.stdin.on("error", () => {});
    onTestFinished(async () => void (child.kill(), await gateway.ended));
    return gateway;
  }

  /** Starts a gateway on a free port. */
  async function overHttp(args, env) {
    const gateway = start(["--port", "0", ...args], env);
    const [url] = await Promise.race([
      once(gateway.lines, "line"),
      gateway.ended.then(() => Promise.reject(new Error(gateway.log))),
    ]);
    const health = async () => (await fetch(new URL("/health", url))).json();
    return Object.assign(gateway, { url, health });
  }

  /** Starts a gateway on stdio, and connects to it. */
  async function overStdio(args, env, revision = HANDSHAKE) {
    const gateway = start(args, env);
    const { stdin } = gateway.child;
    const transport = {
      async start(inbox) {
        gateway.lines.on("line", (line) => inbox.message(line));
        void gateway.ended.then(() => inbox.closed(new Error(gateway.log)));
      },
      send: ({ text }) => void stdin.write(`${text}\n`),
      close: async () => void (stdin.end(), await gateway.ended),
    };
    return Object.assign(gateway, {
      client: await Client.connect(transport, { revisions: [revision] }),
    });
  }

  const config = (mcpServers) => file(JSON.stringify({ mcpServers }));
  return { argsOf, file, config, start, overHttp, overStdio };
}
