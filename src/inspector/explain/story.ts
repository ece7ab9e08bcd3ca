// What `explain` makes of a transcript. The terminal, the diagram and the page all show this.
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

/** What the two sides settled on. */
export interface Terms {
  revision: string;
  client: string;
  server: string;
  clientCapabilities: string[];
  /** Absent if a stateless client never asked. */
  serverCapabilities?: string[];
}

/** One arrow of the sequence diagram, or a remark beside it. Any text in it may be a peer's. */
export interface Step {
  /** `junk` is not JSON-RPC; `http` is a head without a message; `remark` is no arrow. */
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
  /** Whether it reports a failure, which by itself breaks no rule. */
  failed?: boolean;
  /** The index of a request's answer, or of the request that this answers or cancels. */
  partner?: number;
  /** The index of the step at which the task that this concerns was made. */
  task?: number;
  /** How long the answer took. */
  ms?: number;
  /** What became of a request that has no answer. */
  fate?: "cancelled" | "open" | "pending" | "unanswered";
  /** The lifecycle phase after this step, and whether this step led to it. */
  phase?: Phase;
  entered?: boolean;
  terms?: Terms;
  heads: Head[];
  /** The text as it was sent. */
  text?: string;
  /** Its line in the file. */
  line?: number;
  problems: Problem[];
}

/** Something that a reader should learn first, and the step that shows it. */
export interface Lead {
  tone: "good" | "plain" | "bad";
  text: string;
  step?: number;
}

/** A conversation, explained. */
export interface Story {
  source?: string;
  /** False for a bare log, which has no times. */
  timed: boolean;
  /** The latest terms. */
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

/** A length of time, to the precision that a reader wants. */
export function duration(ms: number): string {
  if (ms >= 1000) return `${(ms / 1000).toFixed(ms < 10_000 ? 2 : 1)} s`;
  return `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
}

/** A number with its noun. */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
