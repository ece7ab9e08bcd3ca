// The page of `tenon inspect`. It adds the server panel and the connection's controls to the viewer.
import { Fragment, type JSX } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { closeView, leaveForServer, passViewAnswer } from "../apps/view-host.js";
import type { ServerChoice } from "../html.js";
import { ActionMenu, Button, Tag } from "../parts/controls.js";
import { keepFieldInView } from "../parts/focus.js";
import { TopBar } from "../parts/top-bar.js";
import { setPage, usePage, type PanelTab } from "../state.js";
import { ConversationView } from "../viewer/conversation.js";
import { DetailPanel } from "../viewer/detail.js";
import { AboutTab } from "./about-tab.js";
import { inspectorUrl, sendAction } from "./api.js";
import { CatalogueList } from "./catalogue-list.js";
import { CheckTab } from "./check-tab.js";
import { HistoryList } from "./history.js";
import { Notices } from "./notices.js";
import { QuestionCards } from "./questions.js";
import { StderrTab, useStderrSteps } from "./stderr-tab.js";
import { listenToInspector, showFailure, showTab } from "./updates.js";

const STATUS_TONES = {
  connecting: "warn",
  connected: "good",
  unreachable: "bad",
  disconnected: "bad",
};
/** Every pane stays on the page while another is shown, so that it keeps its scroll position. */
const PANES: Record<PanelTab, JSX.Element> = {
  Tools: <CatalogueList tab="Tools" />,
  Resources: <CatalogueList tab="Resources" />,
  Prompts: <CatalogueList tab="Prompts" />,
  History: <HistoryList />,
  About: <AboutTab />,
  Check: <CheckTab />,
  stderr: <StderrTab />,
};
const TABS = Object.keys(PANES) as PanelTab[];

function ConnectionControls(): JSX.Element {
  const connection = usePage(({ remote }) => remote.connection);
  const { status = "connecting", revisions = [], pinned, revision } = connection ?? {};
  // The view goes first, so that it can still reach its server while it is torn down.
  const connect = (chosen?: string): void =>
    void closeView("The user is connecting again.").then(() =>
      sendAction({ action: "connect", revision: chosen || undefined }),
    );
  return (
    <>
      <span class="status" role="status">
        <Tag tone={STATUS_TONES[status]}>{status}</Tag>
      </span>
      <ActionMenu label="Revision" value={pinned ?? ""} onChoose={connect}>
        <option value="">{!pinned && revision ? `${revision} (newest)` : "Newest revision"}</option>
        {revisions.map((one) => (
          <option value={one}>{one}</option>
        ))}
      </ActionMenu>
      <Button onPress={() => connect(pinned)}>Reconnect</Button>
      <a class="button" href={inspectorUrl("/transcript")} download="transcript.jsonl">
        Save<span class="wordy"> transcript</span>
      </a>
    </>
  );
}

function PanelTabs({ tab }: { tab: PanelTab }): JSX.Element {
  const entries = usePage(({ remote }) => remote.entries);
  const History = usePage(({ remote }) => remote.calls.length);
  const counts: Partial<Record<PanelTab, number>> = { History, stderr: useStderrSteps()[1].length };
  for (const [name, list] of Object.entries(entries))
    counts[name as PanelTab] = list.filter(({ isRemoved }) => !isRemoved).length;
  return (
    <nav class="tabs" aria-label="Parts of the server">
      {TABS.map((name) => (
        <Button class="" pressed={name === tab} onPress={() => showTab(name)}>
          {name} <small>{counts[name] || undefined}</small>
        </Button>
      ))}
    </nav>
  );
}

function ServerPanel(): JSX.Element {
  const tab = usePage(({ user }) => user.tab);
  useLayoutEffect(() => keepFieldInView(document.querySelector(".pane:not([hidden])")!), [tab]);
  return (
    <section
      class="server-panel"
      aria-label="Server"
      data-refocus=".pane:not([hidden]) .item[open] .outcome|.tabs [aria-pressed=true]"
    >
      <PanelTabs tab={tab} />
      {TABS.map((name) => (
        <div class="pane" hidden={name !== tab}>
          {PANES[name]}
        </div>
      ))}
      <QuestionCards />
    </section>
  );
}

/** The buttons with which a narrow screen shows one half of the page at a time. */
function ViewSwitcher(): JSX.Element {
  const view = usePage((state) => state.view);
  const questions = usePage(
    ({ remote, shownView }) => remote.inputRequests?.length || shownView?.link,
  );
  return (
    <nav class="tabs switcher" aria-label="Halves of the page">
      {(["Server", "Conversation"] as const).map((name) => (
        <Button class="" pressed={name === view} onPress={() => setPage({ view: name })}>
          {name} {name === "Server" && Boolean(questions) && <Tag tone="warn">asks you</Tag>}
        </Button>
      ))}
    </nav>
  );
}

/** The live page for one of these servers. */
export function LivePage({ servers }: { servers: ServerChoice[] }): JSX.Element {
  const position = usePage(({ server }) => server);
  const { title, error } = servers[position]!;
  useLayoutEffect(
    () => (error ? showFailure(error) : listenToInspector(passViewAnswer)),
    [position],
  );
  const menu = servers.length > 1 && (
    <ActionMenu
      label="Server to inspect"
      value={String(position)}
      onChoose={(value) => void leaveForServer(Number(value))}
    >
      {servers.map(({ name }, at) => (
        <option value={at}>{name}</option>
      ))}
    </ActionMenu>
  );
  return (
    <>
      <TopBar title={title} menu={menu}>
        <ConnectionControls />
      </TopBar>
      <ViewSwitcher />
      <Fragment key={position}>
        <main class="live">
          <ServerPanel />
          <ConversationView isLive />
          <DetailPanel />
        </main>
        <Notices servers={servers} />
      </Fragment>
    </>
  );
}
