/**
 * Runs `action` after `ms`, and returns a function that cancels it. Input that has already arrived
 * is read first, so that a stall in the checker is never blamed on its subject.
 */
export function scheduleAfterInput(ms: number, action: () => void): () => void {
  let immediate: NodeJS.Immediate | undefined;
  const timer = setTimeout(() => (immediate = setImmediate(action)), ms);
  return () => {
    clearTimeout(timer);
    clearImmediate(immediate);
  };
}

/** Resolves after `ms`, once input that has already arrived has been read. */
export function pause(ms: number): Promise<void> {
  return new Promise((resolve) => scheduleAfterInput(ms, resolve));
}

/** Whether a promise settles within `ms`. */
export function settlesWithin(ms: number, promise: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve) => {
    const cancelTimer = scheduleAfterInput(ms, () => resolve(false));
    const settled = (): void => {
      cancelTimer();
      resolve(true);
    };
    promise.then(settled, settled);
  });
}

/** A promise, with the function that fulfils it. */
export interface Deferred<Value = void> {
  promise: Promise<Value>;
  resolve(value: Value): void;
}

/** Creates a promise that is fulfilled from outside. */
export function deferred<Value = void>(): Deferred<Value> {
  let resolve: (value: Value) => void = () => {};
  const promise = new Promise<Value>((fulfil) => (resolve = fulfil));
  return { promise, resolve };
}

/**
 * Runs `work` on each item, `concurrency` items at a time. If one fails, the others finish before
 * the error is thrown.
 */
export async function runConcurrently<Item>(
  list: readonly Item[],
  concurrency: number,
  work: (item: Item) => Promise<unknown>,
): Promise<void> {
  const queue = list.values();
  const worker = async (): Promise<void> => {
    for (const item of queue) await work(item);
  };
  for (const outcome of await Promise.allSettled(Array.from({ length: concurrency }, worker))) {
    if (outcome.status === "rejected") throw outcome.reason;
  }
}

/** The time to wait for the head of a stream. A server may delay it until it has an event to send. */
export const HEAD_MS = 300;
