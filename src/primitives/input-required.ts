/** This is thrown through a handler to stop it. Catching it changes nothing, as the run is over. */
export class InputRequiredSignal extends Error {
  override name = "InputRequiredSignal";
  override message = "The handler will run again once its question is answered.";
}

let ignoring = 0;

function onUnhandled(reason: unknown): void {
  const ours = reason instanceof InputRequiredSignal;
  if (!ours && process.listenerCount("unhandledRejection") === 1) throw reason;
}

/**
 * A handler may start two functions that each ask, and be stopped while it awaits the first. The
 * second's rejection is then unhandled, which would end the process. So that one kind of rejection
 * is ignored until the returned function is called. Any other is as fatal as before.
 */
export function ignoreUnhandledSignals(): () => void {
  if (ignoring++ === 0) globalThis.process?.on?.("unhandledRejection", onUnhandled);
  return () => {
    if (--ignoring === 0) globalThis.process?.off?.("unhandledRejection", onUnhandled);
  };
}
