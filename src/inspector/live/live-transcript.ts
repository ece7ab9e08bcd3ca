import type { Transcript } from "../../transcript/format.js";
import { Recorder } from "../../transcript/recorder.js";
import { narrate } from "../explain/narrate.js";
import type { Step, Story } from "../explain/story.js";
import type { Update } from "./events.js";

const MOST_BYTES = 256 * 1024 * 1024;
const SHORTEST_PAUSE_MS = 30;
/**
 * The whole transcript is explained again on each refresh. To leave time for calls, the pause after
 * a long one is this many times as long as the refresh took.
 */
const PAUSE_PER_TELLING = 4;
const SHORT_STORY = 500;

/** Joins the fields of a step that later messages can change. */
function signature(step: Step): string {
  const { partner, fate, phase, meaning, spec, problems } = step;
  return [partner, fate, phase, meaning, spec, problems.length].join();
}

/** Records the inspector's conversation, and sends the page its explanation as it grows. */
export class Chronicle {
  readonly recorder: Recorder;
  readonly transcript: Transcript;
  #story: Story = { timed: true, leads: [], steps: [] };
  #due = false;
  #pause = SHORTEST_PAUSE_MS;

  constructor(
    secrets: string[],
    private readonly publish: (update: Update) => void,
  ) {
    const onEntry = (): void => this.#tellSoon();
    const source = "tenon inspect";
    this.recorder = new Recorder({ source, secrets, onEntry, mostBytes: MOST_BYTES });
    this.transcript = this.recorder.transcript;
  }

  /** The whole explanation, for a page that has just opened. */
  get whole(): Update["story"] {
    const { steps, ...rest } = this.#story;
    return { ...rest, changed: [...steps.entries()] };
  }

  #tellSoon(): void {
    if (!this.#due) setTimeout(() => this.#tell(), this.#pause).unref();
    this.#due = true;
  }

  #tell(): void {
    const began = performance.now();
    const before = this.#story.steps;
    this.#story = narrate({ ...this.transcript, growing: true });
    const { steps, ...rest } = this.#story;
    const changed = [...steps.entries()].filter(([index, step]) => {
      const told = before[index];
      return !told || signature(told) !== signature(step);
    });
    this.publish({ story: { ...rest, changed } });
    this.#due = false;
    const earned = steps.length < SHORT_STORY ? 0 : (performance.now() - began) * PAUSE_PER_TELLING;
    this.#pause = Math.max(SHORTEST_PAUSE_MS, earned);
  }
}
