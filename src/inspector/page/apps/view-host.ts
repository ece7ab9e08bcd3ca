// Decides which view the page shows: that of the call in the open entry, on the Tools or the History
// tab. When another call takes its place, the old view is torn down before the new one is opened.
// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#4-cleanup
import { messageOf } from "../../../util/text.js";
import type { OpenedView, PageCall, PageUpdate } from "../../live/page-protocol.js";
import { requestAction } from "../live/api.js";
import { latestCall, switchServer } from "../live/updates.js";
import { pageState, setPage, watchPage, type PageState } from "../state.js";
import type { DisplayMode, ShownView, ViewStore } from "./shown-view.js";
import { ViewBridge } from "./view-bridge.js";

/** One showing of a view. It has a bridge once the view's resource has been read. */
interface Showing {
  call: PageCall;
  bridge?: ViewBridge;
  isLeaving?: boolean;
}

const RENDER_PAUSE_MS = 50;

let showing: Showing | undefined;
let chosenServer: number | undefined;

function isConnected({ remote: { connection } }: PageState, { epoch }: PageCall): boolean {
  return connection?.epoch === epoch && connection.status !== "disconnected";
}

function callWithViewOn(state: PageState, tab: ShownView["tab"]): PageCall | undefined {
  const key = state.user.open[tab] ?? "";
  const call =
    tab === "Tools" ? latestCall(state, key) : state.remote.calls.find(({ id }) => `${id}` === key);
  return call?.viewUri !== undefined && isConnected(state, call) ? call : undefined;
}

/** Returns the call whose view belongs on the page. A view stays while another tab is looked at. */
function wantedView(state: PageState): [ShownView["tab"], PageCall] | undefined {
  // The steps come last of all the state, and before them the latest call is not known.
  if (state.explanation.steps.length === 0) return undefined;
  for (const tab of [state.user.tab, state.shownView?.tab]) {
    if (tab !== "Tools" && tab !== "History") continue;
    const call = callWithViewOn(state, tab);
    if (call) return [tab, call];
  }
  return undefined;
}

function changeView(changes: Partial<ShownView>): void {
  const { shownView } = pageState();
  if (shownView) setPage({ shownView: { ...shownView, ...changes } });
}

/** Sets the display mode for the user. A view cannot undo the user's choice to have it inline. */
export function chooseDisplayMode(mode: DisplayMode): void {
  if (mode !== pageState().shownView?.mode) changeView({ mode, staysInline: mode === "inline" });
}

/** Returns the store of one showing. Once that has been replaced, it can no longer change the page. */
function storeFor(own: Showing, first: ShownView): ViewStore {
  let unrendered: Partial<ShownView> | undefined;
  function set(changes: Partial<ShownView>): void {
    if (showing === own) changeView({ ...unrendered, ...changes });
    unrendered = undefined;
  }
  return {
    get: () => ({ ...(showing === own ? pageState().shownView! : first), ...unrendered }),
    set,
    setSoon(changes) {
      if (!unrendered) setTimeout(() => set({}), RENDER_PAUSE_MS);
      unrendered = { ...unrendered, ...changes };
    },
  };
}

async function show(tab: ShownView["tab"], call: PageCall): Promise<void> {
  const { server, user } = pageState();
  const own: Showing = (showing = { call });
  const shownView: ShownView = {
    ...{ tab, itemKey: user.open[tab]!, callId: call.id, uri: call.viewUri! },
    ...{ status: "loading", mode: "inline", modes: [], troubles: [], messages: [], logs: [] },
  };
  const store = storeFor(own, shownView);
  setPage({ shownView });
  try {
    const opened = await requestAction<OpenedView>({ action: "open-view", call: call.id });
    const bridge = new ViewBridge(server, opened, own.call, store);
    if (showing !== own || store.get().status !== "loading")
      return await bridge.close("It was no longer wanted when it had been read.");
    own.bridge = bridge;
    store.set({ status: "starting", opened });
  } catch (error) {
    store.set({ status: "failed", because: messageOf(error) });
  }
}

function followState(): void {
  const state = pageState();
  const { shownView, remote } = state;
  const [tab, call] = wantedView(state) ?? [];
  const own = showing;
  if (!own || !shownView) return void (tab && call && show(tab, call));
  own.call = remote.calls.findLast(({ id }) => id === own.call.id) ?? own.call;
  own.bridge?.sendChanges(own.call);
  if (own.isLeaving || (tab === shownView.tab && call?.id === shownView.callId)) return;
  own.isLeaving = true;
  let reason = "The user has turned to something else.";
  if (call?.request.key === own.call.request.key && call.id > own.call.id)
    reason = "The tool was called again.";
  if (!isConnected(state, own.call)) reason = "The connection to the server has ended.";
  void closeView(reason).then(() => showing === own && forgetView());
}

/** Begins to show the view of whichever call is open. Call it once. */
export function hostViews(): void {
  let isScheduled = false;
  watchPage(() => {
    if (isScheduled) return;
    isScheduled = true;
    // The page is rendered in the first of these, so a view is told the dimensions of its new mode.
    queueMicrotask(() =>
      queueMicrotask(() => {
        isScheduled = false;
        followState();
      }),
    );
  });
}

/** Tears the view down, if there is one. It stays closed until `forgetView`, or another call. */
export async function closeView(because: string): Promise<void> {
  if (showing?.bridge) return showing.bridge.close(because);
  if (pageState().shownView?.status === "loading") changeView({ status: "closed", because });
}

/** Forgets a view that has no frame. If its call is still open, the view is then opened afresh. */
export function forgetView(): void {
  showing = undefined;
  setPage({ shownView: undefined });
}

/** Shows another server, once this one's view has been torn down. */
export async function leaveForServer(position: number): Promise<void> {
  chosenServer = position;
  if (showing) await closeView("The user has turned to another server.");
  // The user may have chosen again meanwhile, even the server that is still shown.
  if (chosenServer !== position) return;
  forgetView();
  if (position !== pageState().server) switchServer(position);
}

/** Gives the view's bridge the frame that was made for it. */
export function attachViewFrame(frame: HTMLIFrameElement | null): void {
  if (frame) showing?.bridge?.attach(frame);
}

/** Passes the answer to a relayed request on to the view that made it, if this page shows that. */
export function passViewAnswer({ view, text }: NonNullable<PageUpdate["viewAnswer"]>): void {
  showing?.bridge?.passAnswer(view, text);
}
