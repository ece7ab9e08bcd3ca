// Lets processes take turns at a file. The lock is a second file, which only one of them can create.
import { rm, stat, utimes, writeFile } from "node:fs/promises";
import { background, sleep } from "../primitives/async.js";

/** A holder touches its lock every second. One that has not for this long is dead. */
const ABANDONED_MS = 10_000;
const LONGEST_WAIT_MS = 60_000;
const POLL_MS = 20;

async function create(lock: string): Promise<boolean> {
  try {
    await writeFile(lock, "", { flag: "wx" });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
    throw error;
  }
}

async function isAbandoned(lock: string): Promise<boolean> {
  const held = await stat(lock).catch(() => undefined);
  return held !== undefined && Math.abs(Date.now() - held.mtimeMs) > ABANDONED_MS;
}

/** Only one process clears a dead lock. Otherwise a second could remove the first one's new lock. */
async function clear(lock: string): Promise<void> {
  const clearing = `${lock}.clearing`;
  if (await create(clearing)) {
    if (await isAbandoned(lock)) await rm(lock, { force: true });
    await rm(clearing, { force: true });
  } else if (await isAbandoned(clearing)) await rm(clearing, { force: true });
}

/** Runs `work` while no other holder of this file's lock runs. The file's folder must exist. */
export async function withFileLock<T>(file: string, work: () => Promise<T>): Promise<T> {
  const lock = `${file}.lock`;
  const deadline = performance.now() + LONGEST_WAIT_MS;
  while (!(await create(lock))) {
    if (performance.now() > deadline) throw new Error(`another process keeps holding ${lock}`);
    if (await isAbandoned(lock)) await clear(lock);
    await sleep(POLL_MS * Math.random());
  }
  const touch = (): void => void utimes(lock, new Date(), new Date()).catch(() => {});
  const heartbeat = background(setInterval(touch, 1000));
  try {
    return await work();
  } finally {
    clearInterval(heartbeat);
    await rm(lock, { force: true });
  }
}
