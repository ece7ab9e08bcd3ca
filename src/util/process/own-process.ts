/**
 * The signals with which a terminal ends a process, and the exit code that a shell expects of each.
 */
const TERMINAL_SIGNALS = { SIGINT: 130, SIGHUP: 129 };

/** Gives the only function that writes to stdout. Whatever else is written there goes to stderr. */
export function reserveStdout(): NodeJS.WriteStream["write"] {
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = (...args: unknown[]) =>
    Reflect.apply(process.stderr.write, process.stderr, args) as boolean;
  return write;
}

/**
 * Has the process end in good order on SIGTERM, and on a SIGINT or SIGHUP that nothing else
 * handles.
 */
export function onTerminationSignals(leave: () => void): void {
  process.once("SIGTERM", leave);
  let interrupted = false;
  for (const [signal, code] of Object.entries(TERMINAL_SIGNALS)) {
    process.prependListener(signal as NodeJS.Signals, () => {
      // A program that handles the signal itself stays in control. A second signal does not wait.
      if (process.listenerCount(signal) > 1) return;
      if (interrupted) process.exit(code);
      interrupted = true;
      process.exitCode = code;
      leave();
    });
  }
}
