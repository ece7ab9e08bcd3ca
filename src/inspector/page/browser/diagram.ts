import type { Explanation, Step } from "../../explain/explanation.js";
import { formatDuration } from "../../explain/format.js";
import { classes, h, setChildren, tag, type Child } from "./dom.js";

/** The height of a row in pixels. It must match diagram.css. Only the rows in view are created. */
const ROW_HEIGHT = 58;
const SPARE_ROWS = 6;

/** For each step, says whether each side is working on a request just after that step. */
function busySpans(steps: Step[]): Record<"client" | "server", boolean>[] {
  const until = { client: -1, server: -1 };
  const cancelledAt = new Map<number | undefined, number>();
  steps.forEach(({ kind, partner }, at) => kind === "notification" && cancelledAt.set(partner, at));
  return steps.map(({ kind, from, partner }, index) => {
    const worker = from === "client" ? "server" : "client";
    const end = partner ?? cancelledAt.get(index) ?? -1;
    if (kind === "request") until[worker] = Math.max(until[worker], end);
    return { client: until.client > index, server: until.server > index };
  });
}

function margin(
  { problems, phaseChanged, phase, ms, unansweredState, partner = Infinity }: Step,
  index: number,
  timed: boolean,
): Child {
  const [worst] = problems.filter(({ level }) => level === "must");
  if (problems.length > 0) return tag(worst ? "✗ must" : "! should", worst ? "bad" : "warn");
  if (phaseChanged && phase) return tag(phase, "phase");
  if (unansweredState)
    return unansweredState === "unanswered"
      ? "no answer"
      : unansweredState === "pending"
        ? "waiting…"
        : unansweredState;
  return timed && partner < index && ms !== undefined && formatDuration(ms);
}

/** The sequence diagram: a list box in which each arrow is an option. */
export class Diagram {
  readonly element: HTMLElement;
  readonly #rows = h("div", "rows");
  readonly #canvas = h("div", "canvas", this.#rows);
  #explanation: Explanation = { timed: false, headlines: [], steps: [] };
  #busy: ReturnType<typeof busySpans> = [];
  #shown: number[] = [];
  #selected: number | undefined;
  #drawn = "";
  /** Whether the reader was at the end when they last scrolled. */
  #atEnd = true;
  /** Whether a reader who is at the end is kept there as steps are added. */
  #follows = false;
  #top = 0;

  constructor(private readonly onPick: (index: number) => void) {
    const box = { className: "diagram", role: "listbox", ariaLabel: "Steps", tabIndex: 0 };
    this.element = h("div", box, this.#canvas);
    this.element.addEventListener("scroll", () => this.#scrolled(), { passive: true });
    new ResizeObserver(() => this.#resized()).observe(this.element);
  }

  /** How many rows are in view. */
  get pageRows(): number {
    return Math.max(1, Math.floor(this.element.clientHeight / ROW_HEIGHT));
  }

  /** Shows the steps with these indexes. With `follow`, a reader who was at the end stays there. */
  show(explanation: Explanation, shown: number[], follow: boolean): void {
    this.#follows ||= follow;
    if (explanation !== this.#explanation) this.#busy = busySpans(explanation.steps);
    this.#explanation = explanation;
    this.#shown = shown;
    this.#canvas.style.height = `${shown.length * ROW_HEIGHT}px`;
    this.#canvas.classList.toggle("empty", shown.length === 0 && explanation.steps.length > 0);
    if (follow) this.#stayAtEnd();
    this.#draw(true);
  }

  /** Marks a step and its partner, and brings the step into view. */
  select(index: number | undefined): void {
    this.#selected = index;
    this.#reveal();
    if (index === undefined) this.element.removeAttribute("aria-activedescendant");
    else this.element.setAttribute("aria-activedescendant", `row-${index + 1}`);
    this.#draw(true);
  }

  #reveal(): void {
    const top = this.#shown.indexOf(this.#selected ?? -1) * ROW_HEIGHT;
    const { scrollTop, clientHeight } = this.element;
    if (top < 0) return;
    this.element.scrollTop = Math.min(top, Math.max(scrollTop, top + ROW_HEIGHT - clientHeight));
  }

  #stayAtEnd(): void {
    if (!this.#follows || !this.#atEnd) return;
    this.element.scrollTop = this.element.scrollHeight;
    this.#top = this.element.scrollTop;
  }

  #scrolled(): void {
    const { scrollTop, scrollHeight, clientHeight } = this.element;
    // Only scrolling up counts as leaving the end. The box may also shrink, or the list grow.
    if (scrollTop + clientHeight >= scrollHeight - ROW_HEIGHT / 2) this.#atEnd = true;
    else if (scrollTop < this.#top) this.#atEnd = false;
    this.#top = scrollTop;
    this.#draw(false);
  }

  #resized(): void {
    if (this.#selected === undefined) this.#stayAtEnd();
    else this.#reveal();
    this.#draw(false);
  }

  #draw(changed: boolean): void {
    const first = Math.max(0, Math.floor(this.element.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const last = first + this.pageRows + 2 * SPARE_ROWS;
    if (!changed && this.#drawn === `${first}-${last}`) return;
    this.#drawn = `${first}-${last}`;
    this.#rows.style.transform = `translateY(${first * ROW_HEIGHT}px)`;
    const rows = this.#shown.slice(first, last).map((index, at) => this.#row(index, first + at));
    setChildren(this.#rows, rows);
  }

  #row(index: number, position: number): Child {
    const { steps, timed } = this.#explanation;
    const step = steps[index];
    if (!step) return undefined;
    const { kind, from, topic, title, id, summary, failed, time, meaning } = step;
    const bar = (side: "client" | "server"): Child => {
      const [above, below] = [this.#busy[index - 1]?.[side], this.#busy[index]?.[side]];
      return (above || below) && h("i", classes("busy", side, above && "above", below && "below"));
    };
    const paired = steps[this.#selected ?? -1]?.partner === index;
    const option = {
      id: `row-${index + 1}`,
      className: classes(
        "row",
        `is-${kind}`,
        `from-${from}`,
        topic,
        failed && "failed",
        paired && "paired",
      ),
      role: "option",
      ariaSelected: String(index === this.#selected),
      ariaPosInSet: String(position + 1),
      ariaSetSize: String(this.#shown.length),
      // A live page may redraw between the press and the release, which would lose a click.
      onmousedown: () => this.onPick(index),
    };
    const label = [
      h("b", "", title),
      id && h("small", "", `#${id}`),
      h("span", "summary", summary),
    ];
    return h(
      "div",
      option,
      h("span", "when", h("b", "", String(index + 1)), timed && formatDuration(time)),
      h(
        "span",
        "lane",
        [bar("client"), bar("server")],
        h("span", "label", from && h("span", "unseen", `${from}: `), label),
        kind !== "remark" && [h("i", "arrow"), h("span", "why", meaning)],
      ),
      h("span", "margin", margin(step, index, timed)),
    );
  }
}
