import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { clip, members, writeJson } from "../../../transcript/json.js";
import { REDACTED } from "../../../util/secret-fields.js";
import { messageOf } from "../../../util/text.js";
import { displayValue } from "../../explain/format.js";
import type { PageCall } from "../../live/page-protocol.js";
import { draftOf } from "../form/draft.js";
import { CodeBlock, JsonBlock } from "../parts/code.js";
import { Button } from "../parts/controls.js";
import { beginWaiting, focusAfterRender } from "../parts/focus.js";
import { pageState, setUserEntry, usePage } from "../state.js";
import { valueMatcher } from "../viewer/search.js";
import { requestAction, useRefusal } from "./api.js";
import type { ListTab } from "./entries.js";
import { PanelItem, SearchedSheet, useViewHolder } from "./item.js";
import { outcomeTexts, OutcomeView, VerdictTag } from "./outcome.js";
import { showTab, whyStale } from "./updates.js";

const TABS: Record<PageCall["request"]["action"], ListTab> = {
  call: "Tools",
  prompt: "Prompts",
  read: "Resources",
  follow: "Resources",
};

function CallSummary({ call }: { call: PageCall }): JSX.Element {
  const { name, args } = call.request;
  const isStale = usePage((state) => whyStale(state, call.epoch) !== undefined);
  const facts = [
    new Date(call.time).toLocaleTimeString(),
    members(args).length > 0 && clip(writeJson(args), 200),
  ];
  return (
    <>
      <b>{displayValue(name)}</b> <VerdictTag call={call} isStale={isStale} />
      <p class="hint">{facts.filter(Boolean).join(" · ")}</p>
    </>
  );
}

function CallBody({ call }: { call: PageCall }): JSX.Element {
  const { request, command, running } = call;
  const tab = TABS[request.action];
  const entry = usePage(({ remote }) => remote.entries[tab].find(({ key }) => key === request.key));
  const [refusal, setRefusal] = useRefusal();
  const [isCopied, setCopied] = useState(false);
  const refused = (error: unknown): void => setRefusal(messageOf(error));

  function runAgain(): void {
    beginWaiting();
    requestAction<number>(request).then(
      (id) => setUserEntry("open", "History", String(id)),
      refused,
    );
  }
  function edit(): void {
    const { schema } = entry!;
    setUserEntry("forms", request.key, { draft: draftOf(schema, request.args, schema) });
    setUserEntry("open", tab, request.key);
    if (pageState().user.filters[tab]) setUserEntry("filters", tab, "");
    showTab(tab);
    focusAfterRender(() =>
      document.querySelector(".pane:not([hidden]) .item[open] :is(textarea, select, .primary)"),
    );
  }
  const copy = (): Promise<void> =>
    navigator.clipboard.writeText(command!).then(() => setCopied(true), refused);

  return (
    <>
      {members(request.args).length > 0 && <JsonBlock value={request.args} />}
      {command && <CodeBlock text={command} />}
      {command?.includes(REDACTED) && (
        <p class="hint">Put the credential back in place of {REDACTED}.</p>
      )}
      <div class="buttons">
        <Button class="button primary" inactive={running} onPress={runAgain}>
          Run again
        </Button>
        {command && <Button onPress={copy}>Copy the command</Button>}
        {entry?.schema && <Button onPress={edit}>Edit</Button>}
      </div>
      <p class={`notice ${refusal ? "bad" : "good"}`} role="status">
        {refusal ?? (isCopied && "Copied.")}
      </p>
      <OutcomeView call={call} place={{ tab: "History", itemKey: String(call.id) }} />
    </>
  );
}

/** The calls that were made, newest first. Each can be run again, or copied as a command. */
export function HistoryList(): JSX.Element {
  const calls = usePage(({ remote }) => remote.calls);
  const openKey = usePage(({ user }) => user.open.History);
  const filter = usePage(({ user }) => user.filters.History ?? "").trim();
  const has = valueMatcher(filter);
  const viewHolder = useViewHolder("History");
  const shown = filter
    ? calls.filter(
        (call) =>
          String(call.id) === viewHolder ||
          has(call.request.name, call.request.args, call.command, outcomeTexts(call)),
      )
    : calls;
  return (
    <SearchedSheet tab="History">
      {shown.toReversed().map((call) => (
        <PanelItem
          key={call.id}
          tab="History"
          itemKey={String(call.id)}
          isOpen={String(call.id) === openKey}
          summary={<CallSummary call={call} />}
        >
          <CallBody call={call} />
        </PanelItem>
      ))}
      {shown.length === 0 && (
        <p class="hint padded">
          {filter ? "Nothing matches." : "Each call that you make is listed here."}
        </p>
      )}
    </SearchedSheet>
  );
}
