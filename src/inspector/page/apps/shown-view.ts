// The part of the page's state that describes the view. The page shows one view at a time.
import type { JsonRecord } from "../../../transcript/json.js";
import type { OpenedView } from "../../live/page-protocol.js";

/** The display modes that the inspector has. */
export const DISPLAY_MODES = ["inline", "fullscreen"] as const;

/** How a view is displayed. */
export type DisplayMode = (typeof DISPLAY_MODES)[number];

/** A view of MCP Apps, from the reading of its resource until its call is no longer shown. */
export interface ShownView {
  /** The tab and the key of the entry that holds it. That entry stays rendered until it has gone. */
  tab: "Tools" | "History";
  itemKey: string;
  callId: number;
  uri: string;
  /** A view that is `closed` or has `failed` has no frame, and `because` says why. */
  status: "loading" | "starting" | "ready" | "closing" | "closed" | "failed";
  because?: string;
  opened?: OpenedView;
  /** What a view that is slow to start has yet to do. */
  lateness?: string;
  mode: DisplayMode;
  /** The user has left the full screen, and the view may not ask its way back. */
  staysInline?: boolean;
  /** The modes that both the view and the inspector have. */
  modes: readonly DisplayMode[];
  /** The height that the view has asked for. */
  height?: number;
  /** A sentence for each thing that its CSP has blocked, each error of its script, and each refusal. */
  troubles: string[];
  /** The content of its latest `ui/message` requests. */
  messages: JsonRecord[][];
  modelContext?: JsonRecord;
  logs: string[];
  /** The link that it wants opened, while that waits for the user. */
  link?: { url: string; answer(isAllowed: boolean): void };
}

/** Reads and changes the state of one view. */
export interface ViewStore {
  get(): ShownView;
  set(changes: Partial<ShownView>): void;
  /** Changes what a view may send many times a second. The page is rendered once for all of them. */
  setSoon(changes: Partial<ShownView>): void;
}
