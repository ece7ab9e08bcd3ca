// Handles Ctrl+C, SIGTERM and a closed terminal. While a command listens for these signals, it must
// end its own child processes. When it exits, or is not listening, `launch` ends them.
import { constants } from "node:os";
import type { LoopbackServer } from "../inspector/loopback.js";
import { flushOutput } from "./output.js";
import { printWarning } from "./status.js";
import { print } from "./terminal.js";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** How long work may take to clean up after a signal. */
const CLEANUP_MS = 10_000;

/** The error that means that a signal has ended the command's work. */
export class Interrupted extends Error {
  /** The code with which a shell reports that signal. */
  readonly exitCode: number;

  constructor(signal: NodeJS.Signals) {
    super(`Interrupted by ${signal}.`);
    this.exitCode = 128 + constants.signals[signal];
  }
}

/** Runs work and aborts it at a signal. A second signal, or a slow cleanup, ends the process. */
export async function interruptible<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const stopped = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const stop = (signal: NodeJS.Signals): void => {
    const reason = new Interrupted(signal);
    if (stopped.signal.aborted) process.exit(reason.exitCode);
    timer = setTimeout(() => process.exit(reason.exitCode), CLEANUP_MS);
    stopped.abort(reason);
  };
  for (const signal of SIGNALS) process.on(signal, stop);
  try {
    return await work(stopped.signal);
  } finally {
    clearTimeout(timer);
    for (const signal of SIGNALS) process.off(signal, stop);
  }
}

/** Starts a server, prints its URL and a hint, and closes the server at a signal. */
export function serveUntilInterrupted(
  start: () => Promise<LoopbackServer>,
  hint: string,
): Promise<void> {
  return interruptible(async (signal) => {
    const stopped = new Promise((resolve) => signal.addEventListener("abort", resolve));
    const server = await start();
    try {
      print(server.url);
      await flushOutput();
      printWarning(hint);
      await stopped;
    } finally {
      await server.close();
    }
  });
}
