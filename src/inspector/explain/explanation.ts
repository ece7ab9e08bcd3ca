// The data that `tenon explain` makes from a transcript. The terminal output, the Mermaid diagram
// and the page are all rendered from it.
import type { Level } from "../../conformance/finding.js";
import type { Phase } from "../../protocol/lifecycle.js";
import type { Partiality, RecordedHeaders, Side } from "../../transcript/format.js";

/** What a step is about. */
export type StepTopic =
  | "lifecycle"
  | "authorization"
  | "tools"
  | "resources"
  | "prompts"
  | "questions"
  | "tasks"
  | "apps"
  | "utilities"
  | "transport"
  | "stderr";

/** A rule that a step breaks. */
export interface RuleProblem {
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
export interface HttpHead {
  line: string;
  headers: RecordedHeaders;
}

/** The revision, names and capabilities that the two sides agreed on. */
export interface NegotiatedTerms {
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
  /** Whom the client speaks with in a step of a login or of an app, if that is not the server. */
  party?: "issuer" | "browser" | "view";
  time: number;
  /** The number of the connection that the step belongs to. */
  connection: number;
  /** The server's name, if the steps come from a log that has several servers. */
  server?: string;
  topic: StepTopic;
  /** The method, or what happened. */
  title: string;
  /** The request's id, as JSON. */
  id?: string;
  /** The part of the content that matters, in a few words. */
  summary: string;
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
  /** For a request that is sent again, the index of the `input_required` step that asked for it. */
  retryOf?: number;
  /** For an `input_required` result, the index of the step that sends the request again. */
  retriedIn?: number;
  /**
   * What became of a request that has no answer. It is `unknown` if the file may have lost the
   * answer. `outcomeLabel` puts it into words.
   */
  unansweredState?: "cancelled" | "open" | "pending" | "unanswered" | "unknown";
  /** Whether the sender or the recorder gave up waiting for this request. An answer may follow. */
  timedOut?: boolean;
  /** The lifecycle phase after this step. */
  phase?: Phase;
  /** Whether this step changed the phase. */
  phaseChanged?: boolean;
  terms?: NegotiatedTerms;
  heads: HttpHead[];
  /** The text as it was sent. */
  text?: string;
  /** Whether a log has cut the message, or kept only its outline. `meaning` says so in words. */
  partial?: Partiality;
  /** The step's line number in the transcript file. */
  line?: number;
  problems: RuleProblem[];
}

/** A sentence that a reader should see first, with the index of the step that shows it. */
export interface Headline {
  tone: "good" | "plain" | "bad";
  text: string;
  step?: number;
}

/** A conversation explained step by step. `explainTranscript` makes one. */
export interface Explanation {
  source?: string;
  /** Whether the steps have times. Those of a bare log do not. */
  timed: boolean;
  /** The terms that were negotiated last. In a growing transcript, they are the latest connection's. */
  terms?: NegotiatedTerms;
  transport?: string;
  headlines: Headline[];
  steps: Step[];
}

/** What each phase of the lifecycle means. */
export const PHASE_MEANINGS: Readonly<Record<Phase, string>> = {
  new: "Nothing is agreed yet.",
  probing: "The client is finding out which era the server belongs to.",
  stateless: "There is no session: every request brings its own terms.",
  initializing: "The handshake has begun.",
  negotiated: "The terms are agreed, and the client has yet to confirm them.",
  ready: "The session is open for work.",
  closed: "The conversation is over.",
};

const NO_ANSWER_LABELS = {
  cancelled: "cancelled",
  open: "stays open",
  pending: "not answered yet",
  unanswered: "never answered",
  unknown: "no answer in the file",
};

/** Says in a few words what became of a request that timed out or has no answer. */
export function outcomeLabel({ timedOut, unansweredState }: Step): string | undefined {
  return timedOut ? "timed out" : unansweredState && NO_ANSWER_LABELS[unansweredState];
}

/**
 * Whether a step failed, breaks a rule, or is a request that timed out or was never answered. A
 * request that a user cancelled, an open subscription and a request that still waits are no problem.
 */
export function isProblem({ failed, problems, timedOut, unansweredState }: Step): boolean {
  return Boolean(failed || timedOut || problems.length > 0 || unansweredState === "unanswered");
}

/** Counts the steps that are messages, leaving out remarks and bare HTTP. */
export function countMessages(steps: Step[]): number {
  return steps.filter(({ kind }) => kind !== "remark" && kind !== "http").length;
}
