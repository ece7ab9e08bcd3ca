import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { dig, objects, readJson, stringOrJson, writeJson } from "../../../transcript/json.js";
import { displayValue, formatDuration } from "../../explain/format.js";
import type { PageCall } from "../../live/page-protocol.js";
import type { ShownView } from "../apps/shown-view.js";
import { ViewPanel } from "../apps/view-panel.js";
import { FoldedJson, JsonBlock } from "../parts/code.js";
import { Button, classes, Folded, Tag } from "../parts/controls.js";
import { isUserWaiting } from "../parts/focus.js";
import { useHasSelection } from "../parts/selection.js";
import { usePage } from "../state.js";
import { sendAction } from "./api.js";
import { BlocksView, ContentsView, MessagesView } from "./content.js";
import { whyStale } from "./updates.js";

function verdictOf({ running, result, error, request }: PageCall): [words: string, tone?: string] {
  const isFollowed = request.action === "follow";
  if (running) return [isFollowed ? "following" : "running", "warn"];
  if (error?.startsWith("Cancelled.")) return [isFollowed ? "stopped" : "cancelled"];
  if (error !== undefined) return ["failed", "bad"];
  return dig(result, "isError") ? ["tool error", "bad"] : ["done", "good"];
}

/** Returns what is shown of a call's outcome, for a search. */
export function outcomeTexts(call: PageCall): unknown[] {
  return [verdictOf(call)[0], call.result, call.error, call.cause].filter(Boolean);
}

/** Says in a word or two how a call is going, or how it ended. */
export function VerdictTag({ call, isStale }: { call: PageCall; isStale?: boolean }): JSX.Element {
  const [words, tone] = verdictOf(call);
  return <Tag tone={isStale ? undefined : tone}>{words}</Tag>;
}

function ProgressView({ progress }: Pick<PageCall, "progress">): JSX.Element {
  const counts = [progress?.progress, progress?.total].map(displayValue);
  const share = Number(counts[0] || NaN) / Number(counts[1]);
  return (
    <>
      <div class="buttons">
        <progress aria-label="Progress" {...(Number.isFinite(share) && { value: share })} />
        <span class="hint">{counts.filter(Boolean).join(" of ")}</span>
      </div>
      {progress?.message && <p class="hint">{displayValue(progress.message)}</p>}
    </>
  );
}

function ResultView({ result }: { result: unknown }): JSX.Element {
  const structured = dig(result, "structuredContent");
  const isShownAsText = useMemo(() => {
    const json = structured === undefined ? undefined : writeJson(structured);
    return objects(dig(result, "content")).some(
      ({ text }) => json && writeJson(readJson(stringOrJson(text))) === json,
    );
  }, [result]);
  return (
    <>
      <BlocksView blocks={dig(result, "content")} />
      {objects(dig(result, "contents")).map((contents) => (
        <ContentsView contents={contents} />
      ))}
      <MessagesView messages={dig(result, "messages")} />
      {structured !== undefined && !isShownAsText && (
        <div class="block">
          <p class="kicker">Structured content</p>
          <JsonBlock value={structured} />
        </div>
      )}
      <FoldedJson title="The whole result" value={result} />
    </>
  );
}

/**
 * Shows a call's progress or how it ended, and its tool's view. `place` names the entry that this is
 * in, and `isEdited` says that its form has changed since.
 */
export function OutcomeView({
  call,
  place,
  isEdited,
}: {
  call: PageCall;
  place: Pick<ShownView, "tab" | "itemKey">;
  isEdited?: boolean;
}): JSX.Element {
  const { id, running, progress, error, cause, ms, request, revision, time } = call;
  const element = useRef<HTMLDivElement>(null);
  const stale = usePage((state) => whyStale(state, call.epoch));
  const isFollowed = request.action === "follow";
  const held = useRef(call.result);
  if (!useHasSelection(element) || !isFollowed || !running) held.current = call.result;
  const result = held.current;
  useLayoutEffect(() => {
    if (isUserWaiting()) element.current?.scrollIntoView({ block: "nearest" });
  }, [id, running, result === undefined]);
  const when = `${new Date(time).toLocaleTimeString()}, ${revision}`;
  return (
    <div
      ref={element}
      class={classes("stack outcome", stale && "stale")}
      role="group"
      aria-label="Outcome"
      tabIndex={-1}
    >
      <div class="buttons">
        <span role="status">
          <VerdictTag call={call} isStale={Boolean(stale)} />
        </span>
        {ms !== undefined && !isFollowed && <span class="hint">{formatDuration(ms)}</span>}
        {stale && <Tag tone="warn">{stale}</Tag>}
        {stale && <span class="hint">{when}</span>}
        {isEdited && <Tag tone="warn">the form has changed since</Tag>}
        {result !== call.result && <Tag tone="warn">paused while text is selected</Tag>}
        {running && (
          <Button class="button end" onPress={() => sendAction({ action: "cancel", id })}>
            {isFollowed ? "Stop" : "Cancel"}
          </Button>
        )}
      </div>
      {running && result === undefined && <ProgressView progress={progress} />}
      {(cause ?? error) && <p class="notice bad">{cause ?? error}</p>}
      {stale && call.viewUri !== undefined && (
        <p class="hint">A view needs its connection. Call the tool again to see it.</p>
      )}
      <ViewPanel key="view" {...place} />
      {cause ? (
        <Folded title="What the server said">{error ?? <ResultView result={result} />}</Folded>
      ) : (
        result !== undefined && <ResultView result={result} />
      )}
    </div>
  );
}
