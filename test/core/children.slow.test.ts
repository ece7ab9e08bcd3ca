// No child outlives its parent. Each parent is a real process, with a bundle of the library.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { build } from "esbuild";
import { afterAll, beforeAll, describe, test, type TestContext } from "vitest";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;

// A careful child takes 1.5 s to roll back, and a second SIGTERM would kill it. A deaf one ignores
// the end of its stdin, and a stubborn one SIGTERM too.
const CHILD = `
import { writeFileSync } from "node:fs";
const [kind, mark] = process.argv.slice(2);
const rollBack = (ms) => setTimeout(() => (writeFileSync(mark, "rolled back"), process.exit()), ms);
if (kind === "stubborn") process.on("SIGTERM", () => {});
if (kind === "careful") process.once("SIGTERM", () => rollBack(1500));
if (kind === "polite") process.stdin.on("end", () => rollBack(0)).resume();
setInterval(() => {}, 1000);
console.log(process.pid);`;

const PRELUDE = `
import { once } from "node:events";
import { launch } from "./launch.js";
const [child, mark] = process.argv.slice(2);
async function start(kind, { wrapped = false, by = launch } = {}) {
  const words = [process.execPath, child, kind, mark];
  const [command, ...args] = wrapped ? ["sh", "-c", '"$@"; :', "sh", ...words] : words;
  const launched = await by({ command, args });
  const [pid] = await once(launched.child.stdout, "data");
  return { ...launched, pid: parseInt(pid) };
}
const ready = (...started) => console.log(started.map(({ pid }) => pid).join(" "));`;

let folder: string;
beforeAll(async () => {
  mkdirSync(".cache", { recursive: true });
  folder = resolve(mkdtempSync(".cache/children-"));
  writeFileSync(join(folder, "child.js"), CHILD);
  const source = "src/util/process/launch.ts";
  await build({
    entryPoints: { launch: source, copy: source, host: "src/host/index.ts" },
    outdir: folder,
    bundle: true,
    format: "esm",
    platform: "node",
    packages: "external",
  });
});
afterAll(() => rmSync(folder, { recursive: true }));

function isRunning(pid: number) {
  try {
    process.kill(pid, 0);
    // Where nothing collects orphans, an ended process lingers as a zombie.
    return (
      process.platform !== "linux" || !readFileSync(`/proc/${pid}/stat`, "utf8").includes(") Z ")
    );
  } catch {
    return false;
  }
}

/** Runs a program until it has called `ready` with its children. */
async function parentWith({ onTestFinished }: TestContext, program: string) {
  const name = join(folder, crypto.randomUUID());
  writeFileSync(`${name}.js`, `${PRELUDE}\n${program}`);
  const words = [process.execPath, `${name}.js`, join(folder, "child.js"), name];
  const parent = spawn("sh", ["-c", 'ulimit -c 0; exec "$@"', "sh", ...words], { cwd: folder });
  const ended = once(parent, "exit").then(([code, signal]) => signal ?? code);
  const lines = createInterface({ input: parent.stdout })[Symbol.asyncIterator]();
  const line = async () => (await lines.next()).value;
  const pids: number[] = (await line()).split(" ").map(Number);
  const left = () => pids.filter(isRunning);
  onTestFinished(() => {
    parent.kill("SIGKILL");
    for (const pid of left()) process.kill(pid, "SIGKILL");
  });
  return { parent, ended, line, pids, left, mark: () => readFileSync(name, "utf8") };
}

const patiently = { timeout: 30_000 };

describe.concurrent("a parent", () => {
  test.for(SIGNALS)("dies of %s, and leaves no child or grandchild", async (signal, context) => {
    const { parent, ended, left } = await parentWith(
      context,
      `ready(await start("deaf"), await start("deaf", { wrapped: true }));`,
    );
    parent.kill(signal);
    context.expect(await ended).toBe(signal);
    context.expect(left()).toEqual([]);
  });

  test.for([
    ["process.exit(7)", 7],
    ['throw new Error("Oops")', 1],
    ['Promise.reject(new Error("Oops"))', 1],
    ['process.kill(process.pid, "SIGINT")', "SIGINT"],
    ['process.kill(process.pid, "SIGKILL")', "SIGKILL"],
  ])("that runs %s lets one child roll back, and kills another", async ([end, how], context) => {
    const { ended, left, mark } = await parentWith(
      context,
      `ready(await start("stubborn", { wrapped: true }), await start("careful", { wrapped: true }));
      setImmediate(() => { ${end} });`,
    );
    context.expect(await ended).toBe(how);
    await context.expect.poll(left, patiently).toEqual([]);
    context.expect(mark()).toBe("rolled back");
  });

  test("lets a child leave on the end of its stdin, and itself does nothing more", async (context) => {
    const { parent, ended, line, mark } = await parentWith(
      context,
      `const polite = await start("polite");
      ready(polite);
      console.log(await polite.exited);`,
    );
    parent.kill("SIGTERM");
    context
      .expect([await ended, await line(), mark()])
      .toEqual(["SIGTERM", undefined, "rolled back"]);
  });

  test.for(["before", "after"])("keeps a handler added %s the start", async (when, context) => {
    const listen = `process.once("SIGINT", () => console.log(process.listenerCount("SIGINT")));`;
    const { parent, ended, line, pids, left } = await parentWith(
      context,
      `${when === "before" ? listen : ""}
      const deaf = await start("deaf");
      ${when === "after" ? listen : ""}
      process.stdin.on("data", () => console.log("still here"));
      setImmediate(ready, deaf);`,
    );
    parent.kill("SIGINT");
    context.expect(await line()).toBe("0");
    parent.stdin.write("\n");
    context.expect([await line(), left()]).toEqual(["still here", pids]);
    parent.kill("SIGINT");
    context.expect([await ended, left()]).toEqual(["SIGINT", []]);
  });

  test("whose only handler raises the signal again leaves no child", async (context) => {
    const { parent, ended, left } = await parentWith(
      context,
      `const deaf = await start("deaf");
      process.on("SIGHUP", function last() {
        if (process.listenerCount("SIGHUP") > 1) return;
        process.off("SIGHUP", last).kill(process.pid, "SIGHUP");
      });
      setImmediate(ready, deaf);`,
    );
    parent.kill("SIGHUP");
    context.expect(await ended).toBe("SIGHUP");
    await context.expect.poll(left, patiently).toEqual([]);
  });

  test("with two copies of the library ends the children of both", async (context) => {
    const { parent, ended, left } = await parentWith(
      context,
      `const { launch: by } = await import("./copy.js");
      ready(await start("deaf"), await start("deaf", { by }));`,
    );
    parent.kill("SIGTERM");
    context.expect([await ended, left()]).toEqual(["SIGTERM", []]);
  });

  test("that is a host ends a server which ignores the end of its stdin", async (context) => {
    const { parent, ended, left } = await parentWith(
      context,
      `const { Host } = await import("./host.js");
      const args = ["-c", 'echo $$ > "$0"; exec sleep 600', mark];
      void Host.start({ servers: { deaf: { command: "sh", args } } });
      const { existsSync, readFileSync } = await import("node:fs");
      const pid = () => existsSync(mark) && parseInt(readFileSync(mark, "utf8"));
      while (!pid()) await new Promise((resolve) => setTimeout(resolve, 10));
      ready({ pid: pid() });`,
    );
    parent.kill("SIGINT");
    context.expect([await ended, left()]).toEqual(["SIGINT", []]);
  });

  test("that stops a wrapper lets the server under it roll back", async (context) => {
    const { ended, left, mark } = await parentWith(
      context,
      `const careful = await start("careful", { wrapped: true });
      ready(careful);
      careful.child.kill("SIGTERM");
      await careful.exited;`,
    );
    context.expect([await ended, left(), mark()]).toEqual([0, [], "rolled back"]);
  });

  test("has no listener of ours left once its children have gone", async (context) => {
    const { ended, line } = await parentWith(
      context,
      `const events = ["exit", "newListener", "removeListener", ...${JSON.stringify(SIGNALS)}];
      const count = () => events.flatMap((event) => process.listeners(event)).length;
      await new Promise(setImmediate);
      const before = count();
      const polite = await start("polite");
      ready(polite);
      await polite.stop();
      console.log(count() - before);
      process.kill(process.pid, "SIGINT");`,
    );
    context.expect([await line(), await ended]).toEqual(["0", "SIGINT"]);
  });
});
