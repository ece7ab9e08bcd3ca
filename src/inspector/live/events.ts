// What the live page and its server say to each other.
import type { Progress, Prompt, Resource, ResourceTemplate, Tool } from "../../protocol/types.js";
import type { JsonRecord } from "../../transcript/json.js";
import type { Problem, Step, Story } from "../explain/story.js";

/** What a server offers, as it was last listed. */
export interface Catalogue {
  tools: Tool[];
  resources: Resource[];
  resourceTemplates: ResourceTemplate[];
  prompts: Prompt[];
}

/** Where the connection stands. */
export interface Link {
  status: "connecting" | "connected" | "disconnected";
  /** The revisions to choose from, the one that was chosen, and the one in use. */
  revisions: string[];
  pinned?: string;
  revision?: string;
  /** Whether single resources can be followed. */
  subscribe?: boolean;
  /** Why the connection or a list failed. */
  error?: string;
}

/** A call, a read or a prompt. `key` names the form that it came from. */
export interface Call {
  key: string;
  running: boolean;
  progress?: Progress;
  result?: unknown;
  error?: string;
  ms?: number;
}

/** A question from the server that waits for the user. */
export interface OpenQuestion {
  id: number;
  kind: "elicit" | "sample" | "roots";
  params: JsonRecord;
}

/** The checker's verdict. A rule that is broken in several revisions is given once. */
export interface Checked {
  running: boolean;
  /** What the checker is at. */
  doing?: string;
  error?: string;
  notes?: string[];
  passed?: number;
  failures?: (Problem & { revisions: string[] })[];
}

/** One event of the page's stream. Whatever it holds replaces what the page had. */
export interface Update {
  link?: Link;
  catalogue?: Catalogue;
  calls?: Call[];
  questions?: OpenQuestion[];
  check?: Checked;
  /** The story, with only those steps that are new or have changed. */
  story?: Omit<Story, "steps"> & { changed: [index: number, step: Step][] };
}

/** What the page can ask for. Nothing here names a command or an address. */
export type Action =
  | { action: "connect"; revision?: string }
  | { action: "call" | "prompt"; key: string; name: string; args: JsonRecord }
  | { action: "read"; key: string; name: string; args?: JsonRecord }
  | { action: "follow" | "cancel"; key: string; name?: string }
  | { action: "complete"; ref: JsonRecord; name: string; value: string }
  | { action: "answer"; id: number; answer: JsonRecord }
  | { action: "check" };
