/** Thrown through a handler to unwind it. Catching it changes nothing: the run is already over. */
export class InputRequiredSignal extends Error {
  override name = "OpenQuestion";
  override message = "The handler will run again once its question is answered.";
}

let unwinding = 0;

function onUnhandled(reason: unknown): void {
  const ours = reason instanceof InputRequiredSignal;
  if (!ours && process.listenerCount("unhandledRejection") === 1) throw reason;
}

/**
 * A handler may start two helpers that each ask, and be unwound while it awaits the first. The
 * second's rejection is then unhandled, which would end the process. Until the returned function is
 * called that one rejection is excused, and any other is as fatal as before.
 */
export function ignoreUnhandledSignals(): () => void {
  if (unwinding++ === 0) globalThis.process?.on?.("unhandledRejection", onUnhandled);
  return () => {
    if (--unwinding === 0) globalThis.process?.off?.("unhandledRejection", onUnhandled);
  };
}
