// Lets processes take turns at a file. The lock is a second file, which only one of them can create.
import { sleep, unref } from "./async.js";
import { fileSystem } from "./atomic-write.js";

/** A holder touches its lock every second. One that has not for this long is dead. */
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

/** Only one process clears a dead lock. Otherwise a second could remove the first one's new lock. */
async function removeAbandoned(lock: string): Promise<void> {
  const { rm } = fileSystem();
  const clearing = `${lock}.clearing`;
  if (await tryCreate(clearing)) {
    if (await isAbandoned(lock)) await rm(lock, { force: true });
    await rm(clearing, { force: true });
  } else if (await isAbandoned(clearing)) await rm(clearing, { force: true });
}

/** Waits for a file's lock, and gives the function that releases it. The file's folder must exist. */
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
