import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { isVisibleTo, viewUriOf } from "../../../extensions/apps/protocol.js";
import { lintProblems } from "../../../lint/problems.js";
import { dig, writeJson, type JsonRecord } from "../../../transcript/json.js";
import { messageOf } from "../../../util/text.js";
import { displayValue, formatCount } from "../../explain/format.js";
import { readForm } from "../form/read-form.js";
import { SchemaForm } from "../form/schema-form.js";
import { FoldedJson } from "../parts/code.js";
import { Button, Folded, Tag } from "../parts/controls.js";
import { beginWaiting } from "../parts/focus.js";
import { usePage } from "../state.js";
import { valueMatcher } from "../viewer/search.js";
import { requestAction, useRefusal } from "./api.js";
import type { CatalogueEntry, ListTab } from "./entries.js";
import { PanelItem, SearchedSheet, useViewHolder } from "./item.js";
import { LintFindings, lintTone } from "./lint-findings.js";
import { OutcomeView } from "./outcome.js";
import { latestCall } from "./updates.js";

const HINTS = [
  ["readOnlyHint", "read-only", "good"],
  ["destructiveHint", "destructive", "bad"],
  ["openWorldHint", "open world", "warn"],
] as const;
const VERBS = { call: "Call", read: "Read", follow: "Follow", prompt: "Get" };

/** Returns the labels for what a tool says of MCP Apps. */
function appTagsOf(tool: JsonRecord): [string, string?][] {
  const [forModel, forApps] = [isVisibleTo(tool, "model"), isVisibleTo(tool, "app")];
  const tags: [string, string?][] = viewUriOf(tool) === undefined ? [] : [["has a view", "app"]];
  if (forModel !== forApps) tags.push([forApps ? "only for apps" : "only for the model", "app"]);
  else if (!forModel) tags.push(["for neither the model nor apps", "warn"]);
  return tags;
}

/** Returns the labels that stand beside an entry's name, each with its colour. */
function tagsOf({
  action,
  definition,
  ref,
  tokens,
  findings,
  isRemoved,
}: CatalogueEntry): [string, string?][] {
  const tags: ([string, string?] | false | undefined)[] = [
    isRemoved && ["no longer listed", "bad"],
    ...HINTS.map(
      ([hint, label, tone]): [string, string] | false =>
        dig(definition, "annotations", hint) === true && [label, tone],
    ),
    ...(action === "call" ? appTagsOf(definition) : []),
    action === "read" && ref && ["template"],
    definition.mimeType !== undefined && [displayValue(definition.mimeType)],
    findings && [formatCount(lintProblems(findings).length, "lint finding"), lintTone(findings)],
    tokens !== undefined && [`≈ ${formatCount(tokens, "token")}`],
  ];
  return tags.filter((tag) => tag !== false && tag !== undefined);
}

function EntrySummary({ entry }: { entry: CatalogueEntry }): JSX.Element {
  const { name, definition } = entry;
  const about =
    definition.description ?? definition.title ?? (definition.name !== name && definition.name);
  return (
    <>
      <b>{displayValue(name)}</b>
      {tagsOf(entry).map(([text, tone]) => [" ", <Tag tone={tone}>{text}</Tag>])}
      {typeof about === "string" && <p class="hint">{about}</p>}
    </>
  );
}

function EntryBody({ entry }: { entry: CatalogueEntry }): JSX.Element {
  const { key, action, name, schema, ref, definition, findings } = entry;
  const call = usePage((state) => latestCall(state, key));
  const form = usePage(({ user }) => user.forms[key]);
  const canFollow = usePage(
    ({ remote }) => !schema && Boolean(remote.catalogue?.capabilities.resources?.subscribe),
  );
  const [refusal, setRefusal] = useRefusal();
  const sent = call?.request.args;
  const isEdited = useMemo(
    () => Boolean(sent && form) && writeJson(readForm(schema, form!).value) !== writeJson(sent),
    [schema, form, sent],
  );
  const submit = (args: JsonRecord): Promise<unknown> =>
    requestAction({ action, key, name, args: schema && args });
  function follow(): void {
    beginWaiting();
    setRefusal(undefined);
    requestAction({ action: "follow", key, name }).catch((error: unknown) =>
      setRefusal(messageOf(error)),
    );
  }
  return (
    <>
      <SchemaForm
        formKey={key}
        schema={schema}
        verb={VERBS[action]}
        submit={submit}
        isBusy={call?.running}
        completes={ref}
      >
        {canFollow && (
          <Button inactive={call?.running} onPress={follow}>
            Follow
          </Button>
        )}
      </SchemaForm>
      <p class="notice bad">{refusal}</p>
      {call && (
        <OutcomeView call={call} place={{ tab: "Tools", itemKey: key }} isEdited={isEdited} />
      )}
      <div>
        {findings && (
          <Folded title="What lint finds">
            <LintFindings findings={findings} />
          </Folded>
        )}
        <FoldedJson title="The definition" value={definition} />
      </div>
    </>
  );
}

/** The tools, the resources or the prompts, each with its form. */
export function CatalogueList({ tab }: { tab: ListTab }): JSX.Element {
  const entries = usePage(({ remote }) => remote.entries[tab]);
  const catalogue = usePage(({ remote }) => remote.catalogue);
  const openKey = usePage(({ user }) => user.open[tab]);
  const filter = usePage(({ user }) => user.filters[tab] ?? "").trim();
  const calls = usePage(({ remote }) => (filter ? remote.calls : undefined));
  const has = valueMatcher(filter);
  // Earlier results count too, or an entry would vanish from the search while it is called again.
  const foundByResult = new Set(
    calls?.filter(({ result, error }) => has(result ?? error)).map(({ request }) => request.key),
  );
  const viewHolder = useViewHolder(tab);
  const matches = (entry: CatalogueEntry): boolean =>
    entry.key === viewHolder ||
    foundByResult.has(entry.key) ||
    has(
      entry.definition,
      tagsOf(entry).map(([text]) => text),
      entry.findings?.map(({ rule, message, fix }) => [rule, message, fix]),
    );
  const shown = filter ? entries.filter(matches) : entries;
  const noun = tab.toLowerCase();
  const errors = Object.entries(catalogue?.errors ?? {}).filter(([field]) =>
    field.startsWith(noun.slice(0, -1)),
  );
  let absence = catalogue ? `No ${noun} are listed.` : `The ${noun} have not been listed yet.`;
  if (entries.length > 0) absence = "Nothing matches.";
  return (
    <SearchedSheet tab={tab}>
      {shown.map((entry) => (
        <PanelItem
          key={entry.key}
          tab={tab}
          itemKey={entry.key}
          isOpen={entry.key === openKey}
          isRemoved={entry.isRemoved}
          summary={<EntrySummary entry={entry} />}
        >
          <EntryBody entry={entry} />
        </PanelItem>
      ))}
      {shown.length === 0 && errors.length === 0 && <p class="hint padded">{absence}</p>}
    </SearchedSheet>
  );
}
