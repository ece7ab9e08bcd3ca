// Lets a process under test report on itself. It is imported first, so that it sees every timer.
import { createHook } from "node:async_hooks";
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

const handles = () => process.getActiveResourcesInfo().filter((name) => name !== "Immediate");

/** Reports the bytes held after garbage collection, and what is open. */
export const state = () => ({
  held: held(),
  timers: timers.size,
  handles: handles(),
  pid: process.pid,
});

let stopWatching;

/**
 * Looks at the memory after every callback of the event loop. What is in use, garbage included, is
 * never less than what is held, so garbage need only be collected when that figure is high. The peak
 * that results is at most `step` too low, and is over `allowed` if the true one is.
 */
function watch({ allowed, step }) {
  const before = held();
  let peak = 0;
  const mayBeHigher = () =>
    used() - before > (peak > allowed ? 2 * peak : Math.min(peak + step, allowed));
  function look() {
    if (!mayBeHigher()) return;
    // Most garbage is young, and is far cheaper to collect.
    globalThis.gc({ type: "minor" });
    if (mayBeHigher()) peak = Math.max(peak, held() - before);
  }
  const hook = createHook({ after: look }).enable();
  stopWatching = () => (hook.disable(), Math.max(peak, held() - before));
}

/** Handles the parent's commands with these functions. A failure ends the process. */
export function handleCommands(functions) {
  const all = { state, handles, watch, peak: () => stopWatching(), ...functions };
  process.on("message", async ({ ask, ...details }) =>
    process.send((await all[ask](details)) ?? 0),
  );
}
