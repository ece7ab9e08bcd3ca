// The messages between the live page and the inspector's HTTP server. The page posts a `PageAction`
// to `/action`, and receives each `PageUpdate` as a server-sent event from `/events`.
import type { Progress, Prompt, Resource, ResourceTemplate, Tool } from "../../protocol/types.js";
import type { JsonRecord } from "../../transcript/json.js";
import type { Explanation, RuleProblem, Step } from "../explain/explanation.js";

/** What a server offers, as it was last listed. */
export interface ServerCatalogue {
  tools: Tool[];
  resources: Resource[];
  resourceTemplates: ResourceTemplate[];
  prompts: Prompt[];
}

/** The state of the inspector's connection to the MCP server. */
export interface InspectorConnectionState {
  status: "connecting" | "connected" | "disconnected";
  /** The revisions that the user can choose from. */
  revisions: string[];
  /** The revision that the user chose, if any. */
  pinned?: string;
  /** The revision that is in use. */
  revision?: string;
  /** Whether the server allows subscriptions to single resources. */
  subscribe?: boolean;
  /** Why the connection or a list failed. */
  error?: string;
}

/** The state of a tool call, a resource read or a prompt. `key` names the form that started it. */
export interface PageCall {
  key: string;
  running: boolean;
  progress?: Progress;
  result?: unknown;
  error?: string;
  ms?: number;
}

/** An input request from the server that waits for the user's answer. */
export interface OpenInputRequest {
  id: number;
  kind: "elicit" | "sample" | "roots";
  params: JsonRecord;
}

/** The state of the checker's run. A rule that is broken in several revisions is listed once. */
export interface CheckState {
  running: boolean;
  /** What the checker is doing now. */
  activity?: string;
  error?: string;
  notes?: string[];
  passed?: number;
  failures?: (RuleProblem & { revisions: string[] })[];
}

/** One event of the page's stream. Each field that is present replaces what the page had. */
export interface PageUpdate {
  connection?: InspectorConnectionState;
  catalogue?: ServerCatalogue;
  calls?: PageCall[];
  inputRequests?: OpenInputRequest[];
  check?: CheckState;
  /** The explanation, with only those steps that are new or have changed. */
  explanation?: Omit<Explanation, "steps"> & { changed: [index: number, step: Step][] };
}

/** What the page can ask the inspector to do. No action can name a command or a URL. */
export type PageAction =
  | { action: "connect"; revision?: string }
  | { action: "call" | "prompt"; key: string; name: string; args: JsonRecord }
  | { action: "read"; key: string; name: string; args?: JsonRecord }
  | { action: "follow" | "cancel"; key: string; name?: string }
  | { action: "complete"; ref: JsonRecord; name: string; value: string }
  | { action: "answer"; id: number; answer: JsonRecord }
  | { action: "check" };
