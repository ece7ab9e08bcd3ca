// A lock that lets processes take turns at a file. The lock is a second file, `FILE.lock`, which
// only one process can create. Its holder updates its modification time every second, so that
// others can recognize and remove the lock of a process that died.
import { sleep, unref } from "./async.js";
import { fileSystem } from "./atomic-write.js";

/** A lock that has not been touched for this long belongs to a dead process. */
const ABANDONED_MS = 15_000;
const POLL_MS = 20;

async function tryCreate(lock: string): Promise<boolean> {
  try {
    await fileSystem().writeFile(lock, "", { flag: "wx", mode: 0o600 });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
    throw error;
  }
}

async function isAbandoned(lock: string): Promise<boolean> {
  const stats = await fileSystem()
    .stat(lock)
    .catch(() => undefined);
  return stats !== undefined && Math.abs(Date.now() - stats.mtimeMs) > ABANDONED_MS;
}

/**
 * Removes an abandoned lock. This takes a lock of its own, because otherwise a second process could
 * remove the new lock that the first has just created.
 */
async function removeAbandoned(lock: string): Promise<void> {
  const { rm } = fileSystem();
  const clearing = `${lock}.clearing`;
  if (await tryCreate(clearing)) {
    if (await isAbandoned(lock)) await rm(lock, { force: true });
    await rm(clearing, { force: true });
  } else if (await isAbandoned(clearing)) await rm(clearing, { force: true });
}

/** Waits for a file's lock, and returns the function that releases it. The folder must exist. */
export async function lockFile(file: string, timeoutMs = Infinity): Promise<() => Promise<void>> {
  const { rm, utimes } = fileSystem();
  const lock = `${file}.lock`;
  const deadline = performance.now() + timeoutMs;
  while (!(await tryCreate(lock))) {
    if (performance.now() > deadline) throw new Error(`another process keeps holding ${lock}`);
    if (await isAbandoned(lock)) await removeAbandoned(lock);
    await sleep(POLL_MS * Math.random());
  }
  const touch = (): void => void utimes(lock, new Date(), new Date()).catch(() => {});
  const heartbeat = unref(setInterval(touch, 1000));
  return () => {
    clearInterval(heartbeat);
    return rm(lock, { force: true });
  };
}
