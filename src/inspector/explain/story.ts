// The data that `tenon explain` makes from a transcript. The terminal output, the Mermaid diagram
// and the page are all rendered from it.
import type { Level } from "../../conformance/finding.js";
import type { Phase } from "../../protocol/lifecycle.js";
import type { RecordedHeaders, Side } from "../../transcript/format.js";

/** What a step is about. */
export type Topic =
  | "lifecycle"
  | "tools"
  | "resources"
  | "prompts"
  | "questions"
  | "tasks"
  | "utilities"
  | "transport"
  | "stderr";

/** A rule that a step breaks. */
export interface Problem {
  rule: string;
  level: Level;
  side: Side;
  /** What the rule asks for. */
  says: string;
  expected: string;
  actual: string;
  spec: string;
}

/** The first line and the headers of an HTTP request or response. */
export interface Head {
  line: string;
  headers: RecordedHeaders;
}

/** The revision, names and capabilities that the two sides agreed on. */
export interface Terms {
  revision: string;
  client: string;
  server: string;
  clientCapabilities: string[];
  /** These are unknown if a stateless client never sent `server/discover`. */
  serverCapabilities?: string[];
}

/**
 * One arrow of the sequence diagram, or a remark beside it. Any text in a step may have come from a
 * peer, so it must be escaped before it is shown.
 */
export interface Step {
  /**
   * `junk` is text that is not JSON-RPC. `http` is an HTTP request or response without a message.
   * `remark` is an event that is not drawn as an arrow, such as an exit.
   */
  kind: "request" | "result" | "error" | "notification" | "junk" | "http" | "remark";
  from?: Side;
  time: number;
  topic: Topic;
  /** The method, or what happened. */
  title: string;
  /** The request's id, as JSON. */
  id?: string;
  /** The part of the content that matters, in a few words. */
  gist: string;
  /** One sentence on what the step is for. */
  meaning: string;
  spec?: string;
  /** Whether the step reports a failure. A failure by itself breaks no rule. */
  failed?: boolean;
  /** The index of the step that answers this one, or of the request that it answers or cancels. */
  partner?: number;
  /** For a step about a task, the index of the step that created the task. */
  task?: number;
  /** How long the answer took. */
  ms?: number;
  /** What became of a request that has no answer. */
  fate?: "cancelled" | "open" | "pending" | "unanswered";
  /** The lifecycle phase after this step. */
  phase?: Phase;
  /** Whether this step changed the phase. */
  entered?: boolean;
  terms?: Terms;
  heads: Head[];
  /** The text as it was sent. */
  text?: string;
  /** The step's line number in the transcript file. */
  line?: number;
  problems: Problem[];
}

/** A sentence that a reader should see first, with the index of the step that shows it. */
export interface Lead {
  tone: "good" | "plain" | "bad";
  text: string;
  step?: number;
}

/** A conversation explained step by step. `explainTranscript` makes one. */
export interface Story {
  source?: string;
  /** Whether the steps have times. Those of a bare log do not. */
  timed: boolean;
  /** The terms that were negotiated last. */
  terms?: Terms;
  transport?: string;
  leads: Lead[];
  steps: Step[];
}

/** What each phase of the lifecycle means. */
export const PHASES: Readonly<Record<Phase, string>> = {
  new: "Nothing is agreed yet.",
  probing: "The client is finding out which era the server belongs to.",
  stateless: "There is no session: every request brings its own terms.",
  initializing: "The handshake has begun.",
  negotiated: "The terms are agreed, and the client has yet to confirm them.",
  ready: "The session is open for work.",
  closed: "The conversation is over.",
};

/** Formats a length of time to about three significant digits. */
export function duration(ms: number): string {
  if (ms >= 1000) return `${(ms / 1000).toFixed(ms < 10_000 ? 2 : 1)} s`;
  return `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
}

/** Formats a count with its noun, such as "1 tool" or "1,200 tools". */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
