// Applies the inspector's updates to the page's state.
import { readJson } from "../../../transcript/json.js";
import type { PageCall, PageUpdate } from "../../live/page-protocol.js";
import {
  BLANK_SERVER,
  pageState,
  setPage,
  setUser,
  type PageState,
  type PanelTab,
  type RemoteState,
} from "../state.js";
import { inspectorUrl } from "./api.js";
import { catalogueEntries, mergeEntries, type ListTab } from "./entries.js";
import { restorePlace } from "./storage.js";

const STOPPED = "tenon inspect has stopped. Start it again, and open the address that it prints.";

function withCall(calls: PageCall[], call: PageCall): PageCall[] {
  const at = calls.findLastIndex(({ id }) => id === call.id);
  return at === -1 ? [...calls, call] : calls.with(at, call);
}

function applyUpdate({ call, droppedCall, explanation, ...rest }: PageUpdate): void {
  const state = pageState();
  const remote: RemoteState = { ...state.remote, ...rest };
  if (rest.catalogue) {
    const entries = catalogueEntries(rest.catalogue);
    for (const tab of Object.keys(entries) as ListTab[])
      entries[tab] = mergeEntries(remote.entries[tab], entries[tab], state.user.open[tab]);
    remote.entries = entries;
  }
  if (call) remote.calls = withCall(remote.calls, call);
  if (droppedCall) remote.calls = remote.calls.filter(({ id }) => id !== droppedCall);
  if (!explanation) return setPage({ remote });
  const { changed, ...summary } = explanation;
  const steps = [...state.explanation.steps];
  for (const [index, step] of changed) steps[index] = step;
  setPage({ remote, explanation: { ...summary, steps } });
  restorePlace();
}

/** Shows that the chosen server cannot be used, and why. */
export function showFailure(error: string): void {
  const { connection = { epoch: 0, revisions: [] } } = pageState().remote;
  applyUpdate({
    connection: { ...connection, status: "disconnected", error, details: undefined },
  });
}

/** Listens to the updates for the chosen server, and returns the function that stops that. */
export function listenToInspector(
  onViewAnswer: (answer: NonNullable<PageUpdate["viewAnswer"]>) => void,
): () => void {
  const events = new EventSource(inspectorUrl("/events"));
  events.onmessage = ({ data }: MessageEvent<string>) => {
    const update = readJson(data) as PageUpdate;
    if (update.viewAnswer) onViewAnswer(update.viewAnswer);
    else applyUpdate(update);
  };
  events.onerror = () => showFailure(STOPPED);
  return () => events.close();
}

/** Shows another server. What was entered for this one is kept for the way back. */
export function switchServer(next: number): void {
  const { server, user, others } = pageState();
  const all = { ...others, [server]: user };
  setPage({ ...BLANK_SERVER, server: next, others: all, user: all[next] ?? BLANK_SERVER.user });
}

/** Shows a tab of the server panel. Its list takes the server's order, and keeps an open entry. */
export function showTab(tab: PanelTab): void {
  const { remote, user } = pageState();
  if (tab === user.tab) return;
  setUser({ tab });
  if (!remote.catalogue || !(tab in remote.entries)) return;
  const list = tab as ListTab;
  const open = remote.entries[list].filter(
    ({ key, isRemoved }) => isRemoved && key === user.open[list],
  );
  const entries = {
    ...remote.entries,
    [list]: [...catalogueEntries(remote.catalogue)[list], ...open],
  };
  setPage({ remote: { ...remote, entries } });
}

/** Says why what was made in an epoch is no longer current, or returns `undefined` if it is. */
export function whyStale(
  { remote: { connection } }: PageState,
  epoch: number | undefined,
): string | undefined {
  if (epoch === undefined || !connection) return undefined;
  if (epoch !== connection.epoch) return "from an earlier connection";
  return connection.status === "connected" ? undefined : "from before the connection was lost";
}

/** Returns the latest call that a form has made. */
export function latestCall({ remote }: PageState, key: string): PageCall | undefined {
  return remote.calls.findLast(({ request }) => request.key === key);
}
