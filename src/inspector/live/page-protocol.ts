// The messages between the live page and the inspector's HTTP server. The page posts a `PageAction`
// to `/action`, and receives each `PageUpdate` as a server-sent event from `/events`.
//
// Each attempt to connect begins a new epoch. Lists, results and verdicts carry the epoch in which
// they were made, so the page can tell which of them are still current.
import type { ListingChange } from "../../diff/change.js";
import type { ServerListing } from "../../diff/listing.js";
import type { ViewCsp } from "../../extensions/apps/protocol.js";
import type { LintResult } from "../../lint/lint-listing.js";
import type { Progress, Tool } from "../../protocol/types.js";
import type { JsonRecord } from "../../transcript/json.js";
import type { Explanation, RuleProblem, Step } from "../explain/explanation.js";

/** What a server offers, as it was last listed, and what `tenon lint` finds in that. */
export interface ServerCatalogue extends ServerListing {
  epoch: number;
  lint: LintResult;
}

/** How a server's lists differ from those before, as `tenon diff` says it. */
export interface CatalogueChanges {
  epoch: number;
  time: number;
  /** Why the server was listed again. */
  cause: string;
  changes: ListingChange[];
}

/** The state of the inspector's connection to the MCP server. */
export interface InspectorConnectionState {
  /** An `unreachable` server is one at a URL that has stopped answering. It can still be tried. */
  status: "connecting" | "connected" | "unreachable" | "disconnected";
  epoch: number;
  /** The revisions that the user can choose from. */
  revisions: string[];
  /** The revision that the user chose, if any. */
  pinned?: string;
  /** The revision that is in use. */
  revision?: string;
  /** Why the connection failed. */
  error?: string;
  /** The whole error, if `error` gives only its cause. */
  details?: string;
  /** Why the connection is not what the user may expect. */
  warning?: string;
}

/** The state of the login to a protected server. */
export interface LoginState {
  /** The issuer's page, while it waits for the user. */
  url?: string;
  /** Whether requests carry a token of the stored login. */
  isLoggedIn: boolean;
}

/** What `--watch` is watching, or why it cannot. */
export interface WatchState {
  paths: string[];
  error?: string;
}

/** A request that the user makes. `key` names the form that shows its outcome. */
export interface PageRequest {
  action: "call" | "prompt" | "read" | "follow";
  key: string;
  /** The name of a tool or a prompt, a resource's URI, or a template. */
  name: string;
  args?: JsonRecord;
}

/** One entry of the history: a request, and how it is going or how it ended. */
export interface PageCall {
  id: number;
  request: PageRequest;
  epoch: number;
  revision: string;
  time: number;
  /** The `tenon` command that makes the same request, if there is one. */
  command?: string;
  /** The URI of the tool's view, if it has one. */
  viewUri?: string;
  running: boolean;
  progress?: Progress;
  result?: unknown;
  error?: string;
  /** The cause of a failure, if that lies in the revision. */
  cause?: string;
  ms?: number;
}

/** What the page needs to show the view of a call. It is the answer to `open-view`. */
export interface OpenedView {
  id: number;
  /** The address of the view's sandbox proxy. */
  url: string;
  html: string;
  /** The tool whose view it is, under the name that the view knows. */
  tool: Tool;
  /** The origins that the view may reach. */
  csp: ViewCsp;
  /** A sentence for each of its declared origins that it may not reach. */
  refusals: string[];
  /** The browser's features that it asks for. It gets none. */
  permissions: string[];
  prefersBorder: boolean;
}

/** A message between a view and the page, as JSON, or a note of the page's own about them. */
export interface ViewTraffic {
  sender: "host" | "view" | "recorder";
  text: string;
  /** Whether it is for the server. The answer to such a request comes as a `viewAnswer`. */
  isRelayed?: boolean;
}

/** An input request from the server that waits for the user's answer. */
export interface OpenInputRequest {
  id: number;
  kind: "elicit" | "sample" | "roots";
  params: JsonRecord;
}

/** The options of `tenon check` that the page offers. */
export interface CheckSettings {
  revision?: string;
  /** The tools to call besides the harmless ones, or `false` for none at all. */
  calls?: Record<string, JsonRecord | true> | false;
  callReadOnly?: boolean;
  rules?: string[];
  timeoutMs?: number;
  strict?: boolean;
}

/** The state of the checker's run. A rule that is broken in several revisions is listed once. */
export interface CheckState {
  running: boolean;
  epoch?: number;
  settings?: CheckSettings;
  /** What the checker is doing now. */
  activity?: string;
  error?: string;
  notes?: string[];
  verdict?: "PASS" | "FAIL" | "INCOMPLETE";
  revisions?: string[];
  passed?: number;
  failures?: (RuleProblem & { revisions: string[] })[];
}

/** One event of the page's stream. Each field that is present replaces what the page had. */
export interface PageUpdate {
  connection?: InspectorConnectionState;
  catalogue?: ServerCatalogue;
  changes?: CatalogueChanges;
  login?: LoginState;
  watch?: WatchState;
  /** One call of the history, which is new or has changed. */
  call?: PageCall;
  /** The id of a call that the history no longer has room for. */
  droppedCall?: number;
  inputRequests?: OpenInputRequest[];
  /** The positions of the servers that wait for an answer, whichever one the page shows. */
  asking?: number[];
  check?: CheckState;
  /** The JSON-RPC response to a request that was relayed for a view. The page passes it on. */
  viewAnswer?: { view: number; text: string };
  /** The explanation, with only those steps that are new or have changed. */
  explanation?: Omit<Explanation, "steps"> & { changed: [index: number, step: Step][] };
}

/** What the page can ask the inspector to do. No action can name a command or a URL. */
export type PageAction =
  | PageRequest
  | { action: "connect"; revision?: string }
  | { action: "cancel"; id: number }
  | { action: "complete"; ref: JsonRecord; name: string; value: string; others: JsonRecord }
  | { action: "validate"; schema: unknown; value: unknown }
  | { action: "answer"; id: number; answer: JsonRecord }
  | { action: "open-view"; call: number }
  | { action: "view-traffic"; view: number; messages: ViewTraffic[] }
  | { action: "close-view"; view: number; reason: string }
  | { action: "check"; settings: CheckSettings }
  | { action: "stop-check" | "logout" };

/** A function that sends an update to every page that is open. */
export type PublishUpdate = (update: PageUpdate) => void;
