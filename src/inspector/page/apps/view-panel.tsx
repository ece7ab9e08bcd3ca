// Shows a view in its frame, and beside it all that the user should know of it.
// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#security-implications
import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { CSP_FIELDS } from "../../../extensions/apps/protocol.js";
import { formatCount } from "../../explain/format.js";
import type { OpenedView } from "../../live/page-protocol.js";
import { BlocksView } from "../live/content.js";
import { Contained } from "../live/item.js";
import { CodeBlock, JsonBlock } from "../parts/code.js";
import { Button, classes, Folded, Tag } from "../parts/controls.js";
import { isUserWaiting } from "../parts/focus.js";
import { VIEW_SANDBOX_FLAGS } from "../sandbox/messages.js";
import { usePage } from "../state.js";
import type { ShownView } from "./shown-view.js";
import { attachViewFrame, chooseDisplayMode, closeView, forgetView } from "./view-host.js";

const FIRST_HEIGHT = 240;
const ORIGIN_USES = {
  connectDomains: "connect to",
  resourceDomains: "load scripts, styles and media from",
  frameDomains: "hold frames from",
  baseUriDomains: "take its base URI from",
};

function Declarations({
  opened: { csp, refusals, permissions },
}: {
  opened: OpenedView;
}): JSX.Element {
  const uses = CSP_FIELDS.flatMap((field) =>
    csp[field] ? `It may ${ORIGIN_USES[field]} ${csp[field].join(", ")}.` : [],
  );
  const asked = `It asks for ${permissions.join(", ")}, which the inspector grants to no view.`;
  const warnings = [...uses, ...refusals, ...(permissions.length > 0 ? [asked] : [])];
  return (
    <div class="view-notes" tabIndex={warnings.length > 0 ? 0 : undefined}>
      {uses.length === 0 && <p class="hint">It runs in a sandbox, and may reach no origin.</p>}
      <p class="notice warn">{warnings.join("\n")}</p>
    </div>
  );
}

function SaidToModel({ view: { messages, modelContext, logs } }: { view: ShownView }): JSX.Element {
  return (
    <>
      {messages.map((blocks) => (
        <div class="block">
          <p class="kicker">The view says this in the chat, as the user</p>
          <BlocksView blocks={blocks} />
        </div>
      ))}
      {modelContext && (
        <div class="block">
          <p class="kicker">The view wants the model to know this</p>
          <BlocksView blocks={modelContext.content} />
          {modelContext.structuredContent !== undefined && (
            <JsonBlock value={modelContext.structuredContent} />
          )}
        </div>
      )}
      {logs.length > 0 && (
        <Folded title={`The view's log (${formatCount(logs.length, "line")})`}>
          <CodeBlock text={logs.join("\n")} />
        </Folded>
      )}
    </>
  );
}

function ViewBar({
  view: { uri, status, mode, modes },
  hasEnded,
}: {
  view: ShownView;
  hasEnded: boolean;
}): JSX.Element {
  const isFull = mode === "fullscreen";
  return (
    <div class="view-bar">
      <code title={uri}>{uri}</code>
      <span role="status">
        {status !== "ready" && <Tag tone={status === "failed" ? "bad" : undefined}>{status}</Tag>}
      </span>
      {status === "ready" && modes.includes("fullscreen") && (
        <Button onPress={() => chooseDisplayMode(isFull ? "inline" : "fullscreen")}>
          {isFull ? "Leave full screen" : "Full screen"}
        </Button>
      )}
      <Button
        label={hasEnded ? "Open the view again" : "Close the view"}
        inactive={status === "closing"}
        onPress={hasEnded ? forgetView : () => closeView("The user closed it.")}
      >
        {hasEnded ? "Open" : "Close"}
      </Button>
    </div>
  );
}

/** The view that the page shows, if it belongs to the call on this tab. */
export function ViewPanel({
  tab,
  itemKey,
}: Pick<ShownView, "tab" | "itemKey">): JSX.Element | null {
  const view = usePage(({ shownView }) =>
    shownView?.tab === tab && shownView.itemKey === itemKey ? shownView : undefined,
  );
  const element = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const isInUse = element.current?.contains(document.activeElement);
    if (isUserWaiting() && !isInUse) element.current?.scrollIntoView({ block: "nearest" });
  }, [view?.opened?.id, view?.height === undefined]);
  if (!view) return null;
  const { status, because, opened, lateness, mode, height = FIRST_HEIGHT, troubles } = view;
  const hasEnded = status === "closed" || status === "failed";
  const onKeyDown = ({ key }: KeyboardEvent): unknown =>
    key === "Escape" && chooseDisplayMode("inline");
  return (
    <div
      ref={element}
      class={classes("view", mode === "fullscreen" && "fullscreen")}
      role="group"
      aria-label="The tool's view"
      data-refocus=".view-bar .button"
      onKeyDown={onKeyDown}
    >
      <ViewBar view={view} hasEnded={hasEnded} />
      {opened && <Declarations opened={opened} />}
      {opened && !hasEnded && (
        <iframe
          key={opened.id}
          ref={attachViewFrame}
          class={classes(opened.prefersBorder && "bordered")}
          title={`The view of ${opened.tool.name}, in a sandbox`}
          sandbox={`${VIEW_SANDBOX_FLAGS} allow-same-origin`}
          referrerpolicy="no-referrer"
          src={opened.url}
          style={mode === "inline" ? { height: `${height}px` } : {}}
        />
      )}
      <div class="view-notes" tabIndex={mode === "fullscreen" ? 0 : undefined}>
        <div class="stack" role="status">
          {status === "failed" && (
            <p class="notice bad">{opened ? `The view was stopped. ${because}` : because}</p>
          )}
          {lateness && <p class="notice bad">{lateness}</p>}
          {troubles.length > 0 && <p class="notice warn">{troubles.join("\n")}</p>}
        </div>
        <Contained key={opened?.id}>
          <SaidToModel view={view} />
        </Contained>
      </div>
    </div>
  );
}
