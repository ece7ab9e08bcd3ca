import type { ComponentChild, JSX } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import {
  PHASE_MEANINGS,
  type Explanation,
  type HttpHead,
  type Step,
} from "../../explain/explanation.js";
import { formatDuration } from "../../explain/format.js";
import { CodeBlock } from "../parts/code.js";
import { Button, ExternalLink, Facts, TitledPart, Tag } from "../parts/controls.js";
import { decodeEscapes } from "../parts/escapes.js";
import { ProblemCard } from "../parts/problem-card.js";
import { usePage } from "../state.js";
import { Legend, TermsPart } from "./legend.js";
import { goToStep } from "./navigation.js";

const NO_ANSWER_MEANINGS = {
  cancelled: "It was cancelled before an answer came, and may or may not have taken effect.",
  open: "It stays open for as long as the subscription lasts.",
  pending: "No answer has come yet.",
  unanswered: "It was never answered, and may or may not have taken effect.",
  unknown: "The file holds no answer, but may have lost it.",
};
const KINDS: Partial<Record<Step["kind"], string>> = {
  junk: "not a message",
  http: "HTTP",
  remark: "",
};

/** A link to a step. */
export function StepLink({ index }: { index: number }): JSX.Element {
  return (
    <Button class="link" onPress={() => goToStep(index)}>
      step {index + 1}
    </Button>
  );
}

function linked(before: string, index: number | undefined, after = "."): ComponentChild {
  return index !== undefined && [before, " ", <StepLink index={index} />, after];
}

function pairing(step: Step, index: number, timed: boolean): ComponentChild {
  const { partner, unansweredState, timedOut, kind, ms } = step;
  const late = timedOut ? "It timed out. " : "";
  if (partner === undefined) return unansweredState && late + NO_ANSWER_MEANINGS[unansweredState];
  const verb = partner > index ? "Answered by" : kind === "notification" ? "Cancels" : "Answers";
  return linked(
    late + verb,
    partner,
    timed && ms !== undefined ? ` after ${formatDuration(ms)}.` : ".",
  );
}

function HeadBlock({ head: { line, headers } }: { head: HttpHead }): JSX.Element {
  return (
    <details>
      <summary>{line}</summary>
      <pre class="code">
        {Object.entries(headers).map(([name, value]) => [
          <span class="key">{name}</span>,
          `: ${value}\n`,
        ])}
      </pre>
    </details>
  );
}

/** Shows everything that is known about one step. */
function StepDetail({
  explanation,
  index,
}: {
  explanation: Explanation;
  index: number;
}): JSX.Element {
  const { steps, timed } = explanation;
  const step = steps[index]!;
  const { kind, from, title, meaning, spec, phase, terms, heads, line, party = "server" } = step;
  const text = step.text ?? step.summary;
  const decoded = useMemo(() => decodeEscapes(text), [text]);
  const direction =
    kind === "remark" ? from : from === "client" ? `client → ${party}` : `${party} → client`;
  let source = step.partial ? "As the log kept it" : "On the wire";
  if (step.topic === "authorization" && heads.length === 0) source = "Its fields, without secrets";
  if (party === "view") source = kind === "remark" ? "The reason" : "As it was posted";
  const sort = KINDS[kind] ?? kind;
  const answered = (kind === "result" || kind === "error") && steps[step.partner ?? -1];
  const facts = {
    Pair: pairing(step, index, timed),
    Retry:
      linked("Answers the question of", step.retryOf) || linked("Sent again in", step.retriedIn),
    Task: linked("Made in", step.task),
    State: phase && [<Tag tone="phase">{phase}</Tag>, ` ${PHASE_MEANINGS[phase]}`],
  };
  return (
    <>
      <header>
        <p class="kicker">
          {[`Step ${index + 1}`, step.server, direction, sort !== title && sort]
            .filter(Boolean)
            .join(" · ")}
        </p>
        <h2 class={step.failed ? "failed" : undefined}>
          {title}
          {answered && <small> for {answered.title}</small>}
        </h2>
        <Button class="button close" label="Close this step" onPress={goToStep}>
          ×
        </Button>
      </header>
      <p class="meaning">
        {meaning} {spec && <ExternalLink href={spec}>Read the spec</ExternalLink>}
      </p>
      {step.problems.map((problem) => (
        <ProblemCard problem={problem} />
      ))}
      <Facts facts={facts} />
      {terms && <TermsPart terms={terms} />}
      {step.topic === "authorization" && step.text && from === "client" && (
        <CodeBlock text={step.summary} />
      )}
      {heads.length > 0 && (
        <TitledPart title="HTTP">
          {heads.map((head) => (
            <HeadBlock head={head} />
          ))}
        </TitledPart>
      )}
      {decoded !== text && (
        <TitledPart title="With its escapes decoded">
          <CodeBlock text={decoded} />
        </TitledPart>
      )}
      {text && (
        <TitledPart title={line ? `${source} · line ${line}` : source}>
          <CodeBlock text={text} />
        </TitledPart>
      )}
    </>
  );
}

/** The side panel, with the selected step or else the legend. */
export function DetailPanel(): JSX.Element {
  const explanation = usePage((state) => state.explanation);
  const selected = usePage(({ user }) => user.selected);
  const index = explanation.steps[selected ?? -1] && selected;
  const panel = useRef<HTMLElement>(null);
  useLayoutEffect(() => void (panel.current!.scrollTop = 0), [index]);
  return (
    <section ref={panel} class="detail" aria-label="The chosen step" tabIndex={0}>
      {index === undefined ? (
        <Legend terms={explanation.terms} />
      ) : (
        <StepDetail key={index} explanation={explanation} index={index} />
      )}
    </section>
  );
}
