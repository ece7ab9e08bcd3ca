import type { Step, StepTopic } from "../../explain/explanation.js";
import { button, h, setChildren } from "./dom.js";

type Group = StepTopic | "problems";

const ORDER: Group[] = [
  "problems",
  "lifecycle",
  "tools",
  "resources",
  "prompts",
  "questions",
  "tasks",
  "utilities",
  "transport",
  "stderr",
];

/** Whether a step failed or broke a rule. */
export function isProblem({ failed, problems }: Step): boolean {
  return Boolean(failed) || problems.length > 0;
}

function belongs(step: Step, group: Group): boolean {
  return group === "problems" ? isProblem(step) : step.topic === group;
}

/** The search box, and a toggle for each topic that occurs. */
export class Filters {
  readonly search = h("input", {
    type: "search",
    placeholder: "Search",
    ariaLabel: "Search the messages",
  });
  readonly element: HTMLElement;
  readonly #chips: Map<Group, HTMLButtonElement>;
  readonly #chosen = new Set<Group>();

  constructor(onChange: () => void) {
    const chip = (group: Group): HTMLButtonElement =>
      button(
        "",
        () => {
          if (!this.#chosen.delete(group)) this.#chosen.add(group);
          onChange();
        },
        `chip ${group}`,
      );
    this.#chips = new Map(ORDER.map((group) => [group, chip(group)]));
    this.search.oninput = onChange;
    this.element = h("div", "filters", this.search, h("div", "chips", [...this.#chips.values()]));
  }

  /** Lets every step through again. */
  clear(): void {
    this.#chosen.clear();
    this.search.value = "";
  }

  /** Returns the indexes of the steps that pass the filters, and updates the toggles. */
  apply(steps: Step[]): number[] {
    for (const [group, chip] of this.#chips) {
      const count = steps.filter((step) => belongs(step, group)).length;
      chip.hidden = count === 0 && !this.#chosen.has(group);
      chip.ariaPressed = String(this.#chosen.has(group));
      setChildren(chip, group, h("small", "", count.toLocaleString("en")));
    }
    const chosen = [...this.#chosen];
    const wanted = this.search.value.trim().toLowerCase();
    const mentions = ({ title, summary, text = "", problems }: Step): boolean =>
      [title, summary, text, ...problems.map(({ rule }) => rule)].some((part) =>
        part.toLowerCase().includes(wanted),
      );
    return steps.flatMap((step, index) => {
      const inGroup = chosen.length === 0 || chosen.some((group) => belongs(step, group));
      return inGroup && (!wanted || mentions(step)) ? [index] : [];
    });
  }
}
