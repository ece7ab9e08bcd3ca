import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { isProblem, type Step } from "../../explain/explanation.js";
import { Button } from "../parts/controls.js";
import { decodeEscapes } from "../parts/escapes.js";
import { focusAfterRender } from "../parts/focus.js";
import { setUser, usePage, type UserState } from "../state.js";
import { StepLink } from "./detail.js";
import { Diagram } from "./diagram.js";
import { currentlyShown, selectStep } from "./navigation.js";

const GROUPS: UserState["groups"] = [
  ...(["problems", "lifecycle", "authorization", "tools", "resources", "prompts"] as const),
  ...(["questions", "tasks", "apps", "utilities", "transport", "stderr"] as const),
];

function countGroups(steps: Step[]): Partial<Record<(typeof GROUPS)[number], number>> {
  const counts: ReturnType<typeof countGroups> = { problems: steps.filter(isProblem).length };
  for (const { topic } of steps) counts[topic] = (counts[topic] ?? 0) + 1;
  return counts;
}

function openLegend(): void {
  selectStep();
  setUser({ showsLegend: true });
  focusAfterRender(() => document.querySelector(".detail"));
}

/** The search box, and a toggle for each topic that occurs. */
function Filters({ steps, found }: { steps: Step[]; found: number }): JSX.Element {
  const search = usePage(({ user }) => user.search);
  const chosen = usePage(({ user }) => user.groups);
  const counts = useMemo(() => countGroups(steps), [steps]);
  const toggle = (group: (typeof GROUPS)[number]): void =>
    setUser({ groups: GROUPS.filter((one) => chosen.includes(one) !== (one === group)) });
  return (
    <div class="filters">
      <input
        type="search"
        placeholder="Search"
        aria-label="Search the messages"
        value={search}
        onInput={({ currentTarget }) => setUser({ search: currentTarget.value })}
      />
      <span class="unseen" role="status">
        {found < steps.length && `${found} of ${steps.length} steps are shown.`}
      </span>
      <div class="chips">
        {GROUPS.filter((group) => counts[group] || chosen.includes(group)).map((group) => (
          <Button
            key={group}
            class={`chip ${group}`}
            pressed={chosen.includes(group)}
            onPress={() => toggle(group)}
          >
            {group}
            <small>{(counts[group] ?? 0).toLocaleString("en")}</small>
          </Button>
        ))}
      </div>
      <Button class="chip legend-button" onPress={openLegend}>
        Legend
      </Button>
    </div>
  );
}

/** Shows an explanation: its headlines, the filters and the diagram. */
export function ConversationView({ isLive = false }: { isLive?: boolean }): JSX.Element {
  const { headlines, terms, steps } = usePage((state) => state.explanation);
  const shown = usePage(currentlyShown);
  return (
    <section class="conversation" aria-label="Conversation" data-refocus=".diagram">
      <ul class="headlines" aria-label="Summary" tabIndex={0}>
        {headlines.map(({ tone, text, step }) => (
          <li class={tone}>
            <span>
              {decodeEscapes(text)} {step !== undefined && <StepLink index={step} />}
            </span>
          </li>
        ))}
      </ul>
      <Filters steps={steps} found={shown.length} />
      <div class="actors">
        <div>
          <div class="actor client">
            <b>Client</b>
            <span>{terms?.client}</span>
          </div>
          <div class="actor server">
            <b>Server</b>
            <span>{terms?.server}</span>
          </div>
        </div>
      </div>
      <Diagram shown={shown} isLive={isLive} />
    </section>
  );
}
