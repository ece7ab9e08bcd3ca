// Lets a process under test report on itself. It is imported first, so that it sees every timer.
import { getHeapStatistics } from "node:v8";

const timers = new Set();
const { setTimeout, setInterval, clearTimeout } = globalThis;
const track = (timer) => (timers.add(timer), timer);

// Node's own list of active resources leaves out the timers that would not keep it running.
globalThis.setTimeout = (callback, ms, ...args) => {
  const timer = track(setTimeout(() => (timers.delete(timer), callback(...args)), ms));
  return timer;
};
globalThis.setInterval = (...args) => track(setInterval(...args));
globalThis.clearTimeout = globalThis.clearInterval = (timer) => {
  timers.delete(timer);
  clearTimeout(timer);
};

function used() {
  const heap = getHeapStatistics();
  return heap.used_heap_size + heap.external_memory;
}

function held() {
  globalThis.gc();
  globalThis.gc();
  return used();
}

let peak = 0;

/** Reports the bytes held after garbage collection, their peak since `watch`, and what is open. */
export function state() {
  const now = held();
  const handles = process.getActiveResourcesInfo().filter((name) => name !== "Immediate");
  return { held: now, peak: Math.max(peak, now), timers: timers.size, handles, pid: process.pid };
}

/** Collects garbage whenever there may be a new peak, but for no more than a third of the time. */
function watch() {
  let restUntil = 0;
  peak = held();
  setInterval(() => {
    const began = performance.now();
    if (began < restUntil || used() < 1.1 * peak + 2 ** 20) return;
    peak = Math.max(peak, held());
    restUntil = began + 3 * (performance.now() - began);
  }, 2).unref();
  return peak;
}

/** Handles the parent's commands with these functions. A failure ends the process. */
export function handleCommands(functions) {
  const all = { state, watch, ...functions };
  process.on("message", async ({ ask, ...details }) =>
    process.send((await all[ask](details)) ?? 0),
  );
}
