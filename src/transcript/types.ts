import type { Entry, EntryOf, Side, TransportName } from "./format.js";
import type { JsonRecord } from "./json.js";
import type { SpecRevision } from "./revisions.js";

/** Where in the transcript something stands. */
export interface Placed {
  entry: number;
  time: number;
}

/** An entry of one kind, with its number. */
export type Numbered<Kind extends Entry["kind"]> = EntryOf<Kind> & Placed;

/** One process, or one client's traffic to a URL. */
export interface RecordedConnection {
  transport: TransportName;
  /** The revision that a checker set out to speak. */
  intended?: SpecRevision;
  /** The case that a staged server played on it. */
  scene?: string;
  sessions: RecordedSession[];
  /** When each side closed its output. */
  ended: Partial<Record<Side, Numbered<"end">>>;
  exits: Partial<Record<Side, Numbered<"exit">>>;
  flaws: Numbered<"flaw">[];
  /** The recorder gave up waiting for the process to exit. */
  lingered?: Numbered<"timeout">;
  lastStderr?: string;
}

/** What one `initialize` governs, or all the stateless traffic of a connection. */
export interface RecordedSession {
  connection: RecordedConnection;
  stateless: boolean;
  /** Absent if this was an attempt at an era that the server does not speak. */
  revision?: SpecRevision;
  initialize?: RecordedMessage;
  /** Whether an earlier `initialize` on the connection had succeeded. */
  followsHandshake?: boolean;
  /** The `Mcp-Session-Id` that the server gave. */
  id?: string;
  /** The DELETE that ended it. */
  deleted?: RecordedExchange;
  frames: Frame[];
  messages: RecordedMessage[];
  exchanges: RecordedExchange[];
  /** The definitions that were listed so far, by `tools/call:NAME` and `prompts/get:NAME`. */
  listed: Map<string, JsonRecord>;
}

/** One HTTP request with its response. */
export interface RecordedExchange extends Placed {
  request: Numbered<"request">;
  response?: Numbered<"response">;
  session: RecordedSession;
  /** The request's body. */
  body?: Frame;
  /** What came back: one body, or the messages of an event stream. */
  frames: Frame[];
  events: Numbered<"event">[];
  end?: Numbered<"end">;
  timeout?: Numbered<"timeout">;
}

/** One line, body or event: a message, a batch, or something that is neither. */
export interface Frame extends Placed {
  from: Side;
  text: string;
  /** `undefined` if the text is not JSON. */
  value: unknown;
  messages: RecordedMessage[];
  session: RecordedSession;
  exchange?: RecordedExchange;
  eventId?: string;
  /** Responses without an id, which can only be meant for this frame. */
  replies: RecordedMessage[];
}

/** One JSON-RPC message, or an attempt at one. */
export interface RecordedMessage extends Placed {
  from: Side;
  kind: "request" | "notification" | "response" | "unknown";
  body: JsonRecord;
  id: unknown;
  /** The method; for a response, that of its request. */
  method: string;
  params: JsonRecord;
  /** What is wrong with the envelope. */
  flaw?: string;
  frame: Frame;
  session: RecordedSession;
  /** For a response, the request that it answers; for a cancellation, the one that it cancels. */
  request?: RecordedMessage;
  /** For a request: its first response, with that response's result or error. */
  response?: RecordedMessage;
  result?: JsonRecord;
  error?: JsonRecord;
  /** For a request, the notification that cancelled it. */
  cancelled?: RecordedMessage;
  /** For a request, where the recorder stopped waiting for its response. */
  timeout?: Numbered<"timeout">;
  /** For `tools/call` and `prompts/get`, the definition as it was last listed. */
  definition?: JsonRecord;
}

/** A transcript, with its messages parsed, paired and assigned to revisions. */
export interface PairedTranscript {
  sessions: RecordedSession[];
  /** The revisions that the server was seen to speak. */
  spoken: Set<SpecRevision>;
  /** The first answer to `server/discover`. */
  discovered?: JsonRecord;
}
