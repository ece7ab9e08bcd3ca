import type { Explanation, Headline } from "../../explain/explanation.js";
import { legend, stepDetail } from "./detail.js";
import { Diagram } from "./diagram.js";
import { button, h, setChildren, type Child } from "./dom.js";
import { Filters, isProblem } from "./filters.js";

/** Shows an explanation: its headlines, the filters, the diagram and the panel for one step. */
export class Viewer {
  readonly conversation: HTMLElement;
  readonly detail = h("aside", { className: "detail", ariaLabel: "The chosen step", tabIndex: 0 });
  readonly #headlines = h("ul", "headlines");
  readonly #actors = h("div", "actors");
  readonly #filters = new Filters(() => this.#filter(false));
  readonly #diagram = new Diagram((index) => this.select(index));
  #explanation: Explanation = { timed: false, headlines: [], steps: [] };
  #shown: number[] = [];
  #selected: number | undefined;
  #drawnDetail = "";

  constructor() {
    const parts = [this.#headlines, this.#filters.element, this.#actors, this.#diagram.element];
    this.conversation = h(
      "section",
      { className: "conversation", ariaLabel: "Conversation" },
      parts,
    );
    document.addEventListener("keydown", (event) => this.#onKeyDown(event));
  }

  /** Shows an explanation, or a later state of the same one. */
  show(explanation: Explanation, follow = false): void {
    this.#explanation = explanation;
    const actor = (side: string, name?: string): Child =>
      h("div", `actor ${side.toLowerCase()}`, h("b", "", side), h("span", "", name));
    const { client, server } = explanation.terms ?? {};
    setChildren(this.#actors, h("div", "", actor("Client", client), actor("Server", server)));
    setChildren(
      this.#headlines,
      explanation.headlines.map((headline) => this.#headline(headline)),
    );
    this.#filter(follow);
    this.#drawDetail();
  }

  /** Opens a step, even one that the filters hide. Without an index, it closes the open step. */
  select(index?: number): void {
    this.#selected = this.#explanation.steps[index ?? -1] && index;
    if (this.#selected !== undefined && !this.#shown.includes(this.#selected)) {
      this.#filters.clear();
      this.#filter(false);
    }
    this.#drawDetail();
    this.#diagram.select(this.#selected);
    const address = new URL(location.href);
    address.hash = this.#selected === undefined ? "" : `step-${this.#selected + 1}`;
    history.replaceState(null, "", address);
  }

  #headline({ tone, text, step }: Headline): Child {
    const go = step !== undefined && button(`step ${step + 1}`, () => this.select(step), "link");
    return h("li", tone, h("span", "", text, " ", go));
  }

  #filter(follow: boolean): void {
    this.#shown = this.#filters.apply(this.#explanation.steps);
    this.#diagram.show(this.#explanation, this.#shown, follow);
  }

  /**
   * Redraws the panel only if its content has changed, so that a reader keeps their place in it.
   */
  #drawDetail(): void {
    const index = this.#selected;
    const content = JSON.stringify([
      index,
      this.#explanation.steps[index ?? -1] ?? this.#explanation.terms,
    ]);
    if (content === this.#drawnDetail) return;
    this.#drawnDetail = content;
    const go = (to?: number): void => {
      this.select(to);
      this.#diagram.element.focus();
    };
    document.body.classList.toggle("reading", index !== undefined);
    setChildren(
      this.detail,
      index === undefined ? legend(this.#explanation) : stepDetail(this.#explanation, index, go),
    );
    this.detail.scrollTop = 0;
  }

  /** Returns the index of the step that a key moves to. */
  #destination(key: string): number | undefined {
    const shown = this.#shown;
    const { steps } = this.#explanation;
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

  #onKeyDown(event: KeyboardEvent): void {
    const { key, target, ctrlKey, metaKey, altKey } = event;
    const within = (selector: string): boolean =>
      target instanceof Element && !!target.closest(selector);
    if (ctrlKey || metaKey || altKey || within(".server-panel, select")) return;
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
