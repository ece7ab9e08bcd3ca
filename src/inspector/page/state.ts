// The page has one state, and everything on it is rendered from that. What the user has entered is
// kept apart from what the inspector has said, so no update from the inspector can overwrite it.
import { useLayoutEffect, useReducer, useRef } from "preact/hooks";
import type { Explanation, StepTopic } from "../explain/explanation.js";
import type { PageCall, PageUpdate } from "../live/page-protocol.js";
import type { ShownView } from "./apps/shown-view.js";
import type { FormState } from "./form/draft.js";
import type { CatalogueEntry, ListTab } from "./live/entries.js";

/** A tab of the server panel. */
export type PanelTab = ListTab | "History" | "Check" | "About" | "stderr";

/** What the user has set on the Check tab. */
export interface CheckForm {
  revision?: string;
  calls: "harmless" | "read-only" | "none";
  /** The names of further tools to call. */
  tools: string[];
  rules: string;
  timeout: string;
  strict: boolean;
}

/** What the user has typed, chosen and opened for one server. */
export interface UserState {
  search: string;
  groups: (StepTopic | "problems")[];
  /** The index of the step that is open. */
  selected?: number;
  /** Whether the legend was asked for, on a screen that has no room to show it always. */
  showsLegend: boolean;
  tab: PanelTab;
  /** The key of the entry that is open on each tab. */
  open: Partial<Record<PanelTab, string>>;
  filters: Partial<Record<PanelTab, string>>;
  forms: Record<string, FormState>;
  check: CheckForm;
  /** The time of the last report of changes that was dismissed. */
  dismissed?: number;
}

/** What the inspector has said of the chosen server. */
export interface RemoteState extends Omit<
  PageUpdate,
  "call" | "droppedCall" | "explanation" | "viewAnswer"
> {
  entries: Record<ListTab, CatalogueEntry[]>;
  /** The history, oldest first. */
  calls: PageCall[];
}

/** The whole state of the page. */
export interface PageState {
  explanation: Explanation;
  remote: RemoteState;
  user: UserState;
  /** The position of the server that is shown, among those of the page. */
  server: number;
  /** The user's state for each of the other servers. */
  others: Record<number, UserState>;
  /** The half of the live page that a narrow screen shows. */
  view: "Server" | "Conversation";
  theme?: "light" | "dark";
  /** The view of MCP Apps that the page shows. */
  shownView?: ShownView;
}

/** The state for a server of which nothing is known yet, and for which nothing was entered. */
export const BLANK_SERVER: Pick<PageState, "explanation" | "remote" | "user"> = {
  explanation: { timed: false, headlines: [], steps: [] },
  remote: { entries: { Tools: [], Resources: [], Prompts: [] }, calls: [] },
  user: {
    search: "",
    groups: [],
    showsLegend: false,
    tab: "Tools",
    open: {},
    filters: {},
    forms: {},
    check: { calls: "harmless", tools: [], rules: "", timeout: "", strict: false },
  },
};

let state: PageState = { ...BLANK_SERVER, server: 0, others: {}, view: "Server" };
const listeners = new Set<() => void>();

/** Returns the state, for an event handler. A component calls `usePage` instead. */
export function pageState(): PageState {
  return state;
}

/** Changes the state, and renders the components that read what has changed. */
export function setPage(changes: Partial<PageState>): void {
  state = { ...state, ...changes };
  for (const listener of listeners) listener();
}

/** Calls a function after each change of the state. A component calls `usePage` instead. */
export function watchPage(listener: () => void): void {
  listeners.add(listener);
}

/** Changes what the user has entered. */
export function setUser(changes: Partial<UserState>): void {
  setPage({ user: { ...state.user, ...changes } });
}

/** Sets one member of a record in the user's state, such as one form or the filter of one tab. */
export function setUserEntry<Name extends "open" | "filters" | "forms">(
  name: Name,
  key: keyof UserState[Name],
  value: UserState[Name][keyof UserState[Name]],
): void {
  setUser({ [name]: { ...state.user[name], [key]: value } });
}

/** Reads a part of the state, and renders the component again whenever that part changes. */
export function usePage<Part>(select: (state: PageState) => Part): Part {
  const [, render] = useReducer<number, void>((count) => count + 1, 0);
  const part = select(state);
  const latest = useRef({ select, part });
  latest.current = { select, part };
  useLayoutEffect(() => {
    const listener = (): void => {
      if (latest.current.select(state) !== latest.current.part) render();
    };
    listeners.add(listener);
    listener();
    return () => void listeners.delete(listener);
  }, []);
  return part;
}
