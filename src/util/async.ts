/** A longer timer would fire at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A value now or later. Synchronous handlers stay synchronous all the way to the wire. */
export type MaybePromise<T> = T | PromiseLike<T>;

/** Whether a value has to be waited for. */
export function isPromise<T>(value: MaybePromise<T>): value is PromiseLike<T> {
  return typeof (value as { then?: unknown } | null | undefined)?.then === "function";
}

/** Goes on with a value as soon as it is there. A user's thenable may return nothing from `then`. */
export function andThen<T, U>(
  value: MaybePromise<T>,
  next: (value: T) => MaybePromise<U>,
): MaybePromise<U> {
  return isPromise(value) ? Promise.resolve(value).then(next) : next(value);
}

/** Lets the process exit although this timer is set, on runtimes whose timers would hold it. */
export function unref<Timer>(timer: Timer): Timer {
  (timer as { unref?(): void }).unref?.();
  return timer;
}

/** Waits for a promise, or rejects with the signal's reason as soon as it aborts. */
export function abortable<T>(promise: PromiseLike<T>, signal?: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason);
    if (signal?.aborted) abort();
    else signal?.addEventListener("abort", abort);
    void promise.then(resolve, reject).then(() => signal?.removeEventListener("abort", abort));
  });
}

/** Waits, unless the signal aborts first. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  let timer: ReturnType<typeof setTimeout>;
  const elapsed = new Promise<void>((resolve) => {
    timer = setTimeout(resolve, Math.min(ms, LONGEST_TIMER_MS));
  });
  return abortable(elapsed, signal).finally(() => clearTimeout(timer));
}

/** Waits for a promise to settle, but no longer than `ms`. */
export async function waitAtMost(ms: number, promise: PromiseLike<unknown>): Promise<void> {
  const settled = new AbortController();
  await Promise.race([promise, sleep(ms, settled.signal)]).catch(() => {});
  settled.abort();
}

/** Runs actions with no more than `width` of them under way at a time. */
export class Lanes {
  readonly #running: Promise<unknown>[] = [];

  constructor(private readonly width: number) {}

  /** Starts an action once the one that is `width` places ahead of it has ended. */
  run<T>(action: () => Promise<T>): Promise<T> {
    const ahead = this.#running.length < this.width ? undefined : this.#running.shift();
    const started = ahead ? ahead.then(action, action) : action();
    this.#running.push(started);
    return started;
  }
}
