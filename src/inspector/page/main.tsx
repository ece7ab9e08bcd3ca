// The page's entry point. It runs in a browser, bundled by `assets.ts`. Start at `state.ts`.
import { Fragment, options, render, type JSX } from "preact";
import { printable } from "../../util/text.js";
import { countMessages } from "../explain/explanation.js";
import { formatCount } from "../explain/format.js";
import { hostViews } from "./apps/view-host.js";
import type { PageData } from "./html.js";
import { LivePage } from "./live/live-page.js";
import { restoreUserState } from "./live/storage.js";
import { classes, Tag } from "./parts/controls.js";
import { watchFocus } from "./parts/focus.js";
import { TopBar } from "./parts/top-bar.js";
import { setPage, usePage } from "./state.js";
import { ConversationView } from "./viewer/conversation.js";
import { DetailPanel } from "./viewer/detail.js";
import { onPageKey, selectStep } from "./viewer/navigation.js";

// Any string may be a peer's, so none gets to reorder the text around it or to hide a character.
const escaped = (child: unknown): unknown =>
  typeof child === "string" ? printable(child) : Array.isArray(child) ? child.map(escaped) : child;
options.vnode = ({ type, props }) => {
  if (typeof type === "string" || type === Fragment)
    props.children = escaped(props.children) as typeof props.children;
};

function SavedPage({ title }: { title: string }): JSX.Element {
  const { source, terms, transport, steps } = usePage((state) => state.explanation);
  const facts = [terms?.revision, transport, formatCount(countMessages(steps), "message")];
  return (
    <>
      <TopBar title={title} subtitle={source}>
        {facts.map((fact) => fact && <Tag>{fact}</Tag>)}
      </TopBar>
      <main>
        <ConversationView />
        <DetailPanel />
      </main>
    </>
  );
}

function Page({ content }: { content: JSX.Element }): JSX.Element {
  const isReading = usePage(({ user }) => user.selected !== undefined || user.showsLegend);
  const view = usePage((state) => state.view);
  return (
    <div
      data-refocus=".tabs [aria-pressed=true]|.server-panel .tabs [aria-pressed=true]"
      class={classes("page", isReading && "reading", view === "Conversation" && "watching")}
    >
      {content}
    </div>
  );
}

function openLinkedStep(): void {
  const [, number] = /^#step-(\d+)$/.exec(location.hash) ?? [];
  if (number) selectStep(Number(number) - 1);
}

const data = JSON.parse(document.getElementById("data")!.textContent) as PageData;
const root = document.body.appendChild(document.createElement("div"));
if (data.explanation) setPage({ explanation: data.explanation });
else restoreUserState(data.servers!);
if (data.servers) hostViews();
openLinkedStep();
addEventListener("hashchange", openLinkedStep);
addEventListener("keydown", onPageKey);
watchFocus(root);
const content = data.servers ? (
  <LivePage servers={data.servers} />
) : (
  <SavedPage title={data.title} />
);
render(<Page content={content} />, root);
