// A child runs in a process group of its own, so that its whole tree can be ended. The price is
// that the signals which end this process do not reach it, so this file ends it when this process
// ends.
//
// At an exit, and at a signal that the program does not handle, this process closes each child's
// stdin, sends SIGTERM a little later, and sends SIGKILL if that is not enough. It blocks
// meanwhile, so the program does nothing more, and it then ends as it would have. Nothing can be
// done here about SIGKILL or a crash, so a small shell script waits for this process to vanish and
// takes the same steps.
import type { ChildProcess } from "node:child_process";

/** How long a child has between the end of its stdin and SIGTERM. */
const EOF_MS = 500;
/** How long it has between SIGTERM and SIGKILL. A Tenon server needs 3.5 s at most to roll back. */
const ROLLBACK_MS = 3750;
const POLL_MS = 10;
const WATCHDOG_POLL_MS = 125;
/** The signals with which a terminal or a supervisor asks a process to end. */
const SIGNALS: readonly NodeJS.Signals[] = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];

/** Each line of its input lists the groups, and then those of them that have not had SIGTERM. */
const WATCHDOG = `
while IFS=: read -r first second; do groups=$first; fresh=$second; done
alive() { for group in $groups; do kill -0 -$group && return; done; }
linger() {
  polls=$(($1 / ${WATCHDOG_POLL_MS}))
  while alive || exit; [ $((polls -= 1)) -ge 0 ]; do sleep ${WATCHDOG_POLL_MS / 1000}; done
}
linger ${EOF_MS}
for group in $fresh; do kill -TERM -$group; done
linger ${ROLLBACK_MS}
for group in $groups; do kill -KILL -$group; done`;

const windows = process.platform === "win32";
const now = (): number => process.uptime() * 1000;

/** Whether a signal reached any process of a group. */
function signalGroup(id: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-id, signal);
  } catch {
    return false;
  }
}

/** The groups whose processes have all ended, but have not been collected. Only Linux tells. */
function zombieGroups(): Set<number> {
  const { existsSync, readdirSync, readFileSync } = process.getBuiltinModule("node:fs");
  const [ended, live] = [new Set<number>(), new Set<number>()];
  const names = existsSync("/proc/self/stat") ? readdirSync("/proc") : [];
  for (const name of names.filter(Number)) {
    try {
      const stat = readFileSync(`/proc/${name}/stat`, "latin1");
      const [state, , group] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
      (state === "Z" ? ended : live).add(Number(group));
    } catch {
      // The process has gone since the folder was listed.
    }
  }
  return new Set([...ended].filter((id) => !live.has(id)));
}

function anyAlive(groups: readonly ProcessGroup[]): boolean {
  const present = windows ? [] : groups.filter(({ id }) => signalGroup(id, 0));
  if (present.length === 0) return false;
  const zombies = zombieGroups();
  return present.some(({ id }) => !zombies.has(id));
}

function blockWhileAlive(groups: readonly ProcessGroup[], ms: number): void {
  const cell = new Int32Array(new SharedArrayBuffer(4));
  for (const end = now() + ms; now() < end && anyAlive(groups);) Atomics.wait(cell, 0, 0, POLL_MS);
}

function startWatchdog(): ChildProcess {
  const watchdog = process
    .getBuiltinModule("node:child_process")
    .spawn("/bin/sh", ["-c", WATCHDOG, "tenon-watchdog"], {
      cwd: "/",
      env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
      stdio: ["pipe", "ignore", "ignore"],
      detached: true,
    });
  // A machine without a shell still has its children ended at an exit or a signal.
  watchdog.on("error", () => {}).unref();
  watchdog.stdin?.on("error", () => {});
  return watchdog;
}

/** The groups that this process has started and that have not ended. */
class RunningGroups {
  readonly #groups = new Set<ProcessGroup>();
  #watchdog: ChildProcess | undefined;

  add(group: ProcessGroup): void {
    if (this.#groups.add(group).size === 1) {
      process.on("exit", this.#endAll);
      process.on("newListener", this.#onListener).on("removeListener", this.#onListener);
      this.#updateListeners();
      if (!windows) this.#watchdog = startWatchdog();
    }
    this.tellWatchdog();
  }

  delete(group: ProcessGroup): void {
    if (!this.#groups.delete(group)) return;
    if (this.#groups.size > 0) return this.tellWatchdog();
    this.#watchdog?.kill("SIGKILL");
    this.#watchdog = undefined;
    process.off("newListener", this.#onListener).off("removeListener", this.#onListener);
    process.off("exit", this.#endAll);
    // A signal that came along with the child's exit would be lost if its listener went at once.
    setImmediate(this.#updateListeners);
  }

  tellWatchdog(): void {
    const all = [...this.#groups];
    const lists = [all, all.filter(({ terminated }) => !terminated)];
    const line = lists.map((list) => list.map(({ id }) => id).join(" ")).join(":");
    this.#watchdog?.stdin?.write(`${line}\n`);
  }

  readonly #onListener = (event: string | symbol): void => {
    if (SIGNALS.some((signal) => signal === event)) queueMicrotask(this.#updateListeners);
  };

  /**
   * Listens for a signal only while the program does not. So the program's own handler stays in
   * control, and so does a library that acts only if its listener is the only one.
   */
  readonly #updateListeners = (): void => {
    // Windows cannot raise a signal again, and the first process of a container does not die of
    // one.
    if (windows || process.pid === 1) return;
    for (const signal of SIGNALS) {
      const listeners = process.listeners(signal);
      const unhandled = listeners.every((listener) => listener === this.#onSignal);
      if (!unhandled || this.#groups.size === 0) process.off(signal, this.#onSignal);
      else if (listeners.length === 0) process.on(signal, this.#onSignal);
    }
  };

  readonly #onSignal = (signal: NodeJS.Signals): void => {
    // A second signal now ends this process at once, and the watchdog finishes the work.
    for (const one of SIGNALS) process.off(one, this.#onSignal);
    // Node would have restored the terminal, had nobody listened.
    if (process.getBuiltinModule("node:tty").isatty(0) && process.stdin.isRaw)
      process.stdin.setRawMode(false);
    this.#endAll();
    process.kill(process.pid, signal);
  };

  readonly #endAll = (): void => {
    const groups = [...this.#groups];
    for (const group of groups) group.leader.stdin?.destroy();
    blockWhileAlive(groups, EOF_MS);
    for (const group of groups) group.terminate();
    blockWhileAlive(groups, ROLLBACK_MS);
    for (const group of groups) group.kill();
  };
}

/**
 * Copies of this module share one list, or each would take the other's listener for the program's.
 */
function runningGroups(): RunningGroups {
  const shared = globalThis as Record<symbol, RunningGroups | undefined>;
  return (shared[Symbol.for("mcp-tenon.running-groups.1")] ??= new RunningGroups());
}

/**
 * A child that was spawned as `detached`, with all that it starts. It ends when this process does.
 */
export class ProcessGroup {
  /**
   * Whether it has had SIGTERM. A second one would cut short a child that handles only the first.
   */
  terminated = false;
  #killed = false;

  constructor(
    readonly id: number,
    readonly leader: ChildProcess,
  ) {
    runningGroups().add(this);
  }

  /** Asks every process to end. Windows has no way to ask, so there they are killed. */
  terminate(): void {
    if (windows) return this.kill();
    if (this.terminated || this.#killed) return;
    this.terminated = true;
    signalGroup(this.id, "SIGTERM");
    runningGroups().tellWatchdog();
  }

  /** Kills every process. The group is never signalled again, as its id may be given to another. */
  kill(): void {
    if (this.#killed) return;
    this.#killed = true;
    if (windows) {
      const { spawnSync } = process.getBuiltinModule("node:child_process");
      spawnSync("taskkill", ["/pid", String(this.id), "/T", "/F"], { windowsHide: true });
    } else signalGroup(this.id, "SIGKILL");
    runningGroups().delete(this);
  }

  /**
   * Ends what the leader has left behind. A wrapper such as a shell dies of a signal at once, while
   * the server under it may be rolling back, so after a signal the others get their time.
   */
  async endRest(signal: NodeJS.Signals | null): Promise<void> {
    const timers = process.getBuiltinModule("node:timers/promises");
    if (this.terminated || (signal && SIGNALS.includes(signal))) {
      this.terminate();
      for (const end = now() + ROLLBACK_MS; !this.#killed && now() < end && anyAlive([this]);)
        await timers.setTimeout(5 * POLL_MS);
    }
    this.kill();
    // Our listeners are gone after this turn, so a signal that the program then raises is not lost.
    await timers.setImmediate();
  }
}
