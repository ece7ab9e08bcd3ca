import { LONGEST_TIMER_MS, unref } from "./async.js";

/** What expires within this time is freed in one go. */
const SWEEP_MS = 100;

/** Frees what has expired in some maps. It keeps one timer set, and none while they are empty. */
export class Sweeper {
  #timer: ReturnType<typeof setTimeout> | undefined;
  #due = Infinity;

  constructor(private readonly maps: readonly { soonest: number; sweep(): void }[]) {}

  /** Sets the timer for the next expiry. Call it after each change to a map. */
  watch(): void {
    const due = Math.min(...this.maps.map(({ soonest }) => soonest));
    if (due >= this.#due && due !== Infinity) return;
    clearTimeout(this.#timer);
    this.#due = due;
    const wait = Math.min(Math.max(due - Date.now(), SWEEP_MS), LONGEST_TIMER_MS);
    this.#timer = due === Infinity ? undefined : unref(setTimeout(() => this.#sweep(), wait));
  }

  /** Stops the timer until the next change. */
  pause(): void {
    clearTimeout(this.#timer);
    this.#due = Infinity;
  }

  #sweep(): void {
    for (const map of this.maps) map.sweep();
    this.#due = Infinity;
    this.watch();
  }
}
