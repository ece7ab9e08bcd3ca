import type { Lead, Story } from "../../explain/story.js";
import { detailOf, legend } from "./detail.js";
import { Diagram } from "./diagram.js";
import { button, fill, h, type Child } from "./dom.js";
import { Filters, isProblem } from "./filters.js";

/** Shows an explanation: its headlines, the filters, the diagram and the panel for one step. */
export class Viewer {
  readonly conversation: HTMLElement;
  readonly detail = h("aside", { className: "detail", ariaLabel: "The chosen step", tabIndex: 0 });
  readonly #leads = h("ul", "leads");
  readonly #actors = h("div", "actors");
  readonly #filters = new Filters(() => this.#filter(false));
  readonly #diagram = new Diagram((index) => this.select(index));
  #story: Story = { timed: false, leads: [], steps: [] };
  #shown: number[] = [];
  #selected: number | undefined;
  #described = "";

  constructor() {
    const parts = [this.#leads, this.#filters.element, this.#actors, this.#diagram.element];
    this.conversation = h(
      "section",
      { className: "conversation", ariaLabel: "Conversation" },
      parts,
    );
    document.addEventListener("keydown", (event) => this.#press(event));
  }

  /** Shows an explanation, or a later state of the same one. */
  show(story: Story, follow = false): void {
    this.#story = story;
    const actor = (side: string, name?: string): Child =>
      h("div", `actor ${side.toLowerCase()}`, h("b", "", side), h("span", "", name));
    const { client, server } = story.terms ?? {};
    fill(this.#actors, h("div", "", actor("Client", client), actor("Server", server)));
    fill(
      this.#leads,
      story.leads.map((lead) => this.#lead(lead)),
    );
    this.#filter(follow);
    this.#describe();
  }

  /** Opens a step, even one that the filters hide. Without an index, it closes the open step. */
  select(index?: number): void {
    this.#selected = this.#story.steps[index ?? -1] && index;
    if (this.#selected !== undefined && !this.#shown.includes(this.#selected)) {
      this.#filters.clear();
      this.#filter(false);
    }
    this.#describe();
    this.#diagram.select(this.#selected);
    const address = new URL(location.href);
    address.hash = this.#selected === undefined ? "" : `step-${this.#selected + 1}`;
    history.replaceState(null, "", address);
  }

  #lead({ tone, text, step }: Lead): Child {
    const go = step !== undefined && button(`step ${step + 1}`, () => this.select(step), "link");
    return h("li", tone, h("span", "", text, " ", go));
  }

  #filter(follow: boolean): void {
    this.#shown = this.#filters.apply(this.#story.steps);
    this.#diagram.show(this.#story, this.#shown, follow);
  }

  /**
   * Redraws the panel only if its content has changed, so that a reader keeps their place in it.
   */
  #describe(): void {
    const index = this.#selected;
    const subject = JSON.stringify([index, this.#story.steps[index ?? -1] ?? this.#story.terms]);
    if (subject === this.#described) return;
    this.#described = subject;
    const go = (to?: number): void => {
      this.select(to);
      this.#diagram.element.focus();
    };
    document.body.classList.toggle("reading", index !== undefined);
    fill(this.detail, index === undefined ? legend(this.#story) : detailOf(this.#story, index, go));
    this.detail.scrollTop = 0;
  }

  /** Returns the index of the step that a key moves to. */
  #destination(key: string): number | undefined {
    const shown = this.#shown;
    const { steps } = this.#story;
    const at = shown.indexOf(this.#selected ?? -1);
    const move = (by: number): number | undefined =>
      shown[Math.max(0, Math.min(shown.length - 1, at + by))];
    const problem = (index: number): boolean => isProblem(steps[index]!);
    if (key === "ArrowDown" || key === "j") return move(1);
    if (key === "ArrowUp" || key === "k") return move(-1);
    if (key === "PageDown") return move(this.#diagram.pageRows);
    if (key === "PageUp") return move(-this.#diagram.pageRows);
    if (key === "Home") return shown[0];
    if (key === "End") return shown.at(-1);
    if (key === "p") return steps[this.#selected ?? -1]?.partner;
    return key === "n" ? (shown.slice(at + 1).find(problem) ?? shown.find(problem)) : undefined;
  }

  #press(event: KeyboardEvent): void {
    const { key, target, ctrlKey, metaKey, altKey } = event;
    const within = (selector: string): boolean =>
      target instanceof Element && !!target.closest(selector);
    if (ctrlKey || metaKey || altKey || within(".workbench, select")) return;
    if (target === this.#filters.search && key !== "Enter" && key !== "ArrowDown") return;
    if (key === "Escape") return this.select();
    // In the panel, the arrow keys scroll a long message.
    if (within(".detail") && key.length > 1) return;
    const next = this.#destination(target === this.#filters.search ? "Home" : key);
    if (key === "/") this.#filters.search.focus();
    else if (next === undefined) return;
    else {
      this.select(next);
      this.#diagram.element.focus();
    }
    event.preventDefault();
  }
}
