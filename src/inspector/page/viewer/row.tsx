import type { ComponentChild, JSX } from "preact";
import { useMemo } from "preact/hooks";
import { isProblem, outcomeLabel, type Step } from "../../explain/explanation.js";
import { formatDuration } from "../../explain/format.js";
import { classes, Tag } from "../parts/controls.js";
import { decodeEscapes } from "../parts/escapes.js";
import { selectStep } from "./navigation.js";

/** Says whether each side is working on a request. */
export type BusySides = Record<"client" | "server", boolean>;

/** For each step, says which sides are busy just after that step. */
export function busySpans(steps: Step[]): BusySides[] {
  const until = { client: -1, server: -1 };
  const cancelledAt = new Map<number | undefined, number>();
  steps.forEach(({ kind, partner }, at) => kind === "notification" && cancelledAt.set(partner, at));
  return steps.map(({ kind, from, partner, party }, index) => {
    const worker = from === "client" ? "server" : "client";
    const end = partner ?? cancelledAt.get(index) ?? -1;
    if (kind === "request" && !party) until[worker] = Math.max(until[worker], end);
    return { client: until.client > index, server: until.server > index };
  });
}

function marginOf(step: Step, index: number, timed: boolean): ComponentChild {
  const { problems, phaseChanged, phase, ms, partner = Infinity } = step;
  const outcome = outcomeLabel(step);
  if (problems.some(({ level }) => level === "must")) return <Tag tone="bad">✗ must</Tag>;
  if (problems.length > 0) return <Tag tone="warn">! should</Tag>;
  if (outcome && isProblem(step)) return <span class="trouble">{outcome}</span>;
  if (phaseChanged && phase) return <Tag tone="phase">{phase}</Tag>;
  return outcome ?? (timed && partner < index && ms !== undefined && formatDuration(ms));
}

interface RowProps {
  step: Step;
  index: number;
  /** The row's place among those that the filters let through, and their number. */
  position: number;
  count: number;
  timed: boolean;
  isSelected: boolean;
  isPaired: boolean;
  busyAbove?: BusySides;
  busyBelow?: BusySides;
}

/** One arrow of the diagram, or one remark. It is rendered again only if its properties change. */
export function DiagramRow(props: RowProps): JSX.Element {
  return useMemo(() => rowOf(props), Object.values(props));
}

function rowOf(props: RowProps): JSX.Element {
  const { step, index, timed, busyAbove, busyBelow } = props;
  const { kind, from, topic, title, id, summary, failed, time, meaning, party } = step;
  const bar = (side: "client" | "server"): ComponentChild => {
    const [above, below] = [busyAbove?.[side], busyBelow?.[side]];
    return (
      (above || below) && <i class={classes("busy", side, above && "above", below && "below")} />
    );
  };
  return (
    <div
      id={`row-${index + 1}`}
      class={classes(
        "row",
        `is-${kind}`,
        `from-${from}`,
        topic,
        party && "aside",
        failed && "failed",
        props.isPaired && "paired",
      )}
      role="option"
      aria-selected={props.isSelected}
      aria-posinset={props.position + 1}
      aria-setsize={props.count}
      // A live diagram may scroll between the press and the release, which would lose a click.
      onMouseDown={() => selectStep(index)}
    >
      <span class="when">
        <b>{index + 1}</b>
        {timed && formatDuration(time)}
      </span>
      <span class="lane">
        {bar("client")}
        {bar("server")}
        <span class="label">
          {from && <span class="unseen">{(from === "server" && party) || from}: </span>}
          {step.server && <span class="tag">{step.server}</span>}
          <b>{title}</b>
          {id && <small>#{id}</small>}
          <span class="summary">{decodeEscapes(summary)}</span>
        </span>
        {kind !== "remark" && <i class="arrow" />}
        {kind !== "remark" && <span class="why">{meaning}</span>}
        {party && <span class="party">{party}</span>}
      </span>
      <span class="margin">{marginOf(step, index, timed)}</span>
    </div>
  );
}
