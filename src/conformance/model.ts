import type { JsonObject } from "./json.js";
import type { Revision } from "./revisions.js";
import type { Entry, EntryOf, Side, TransportName } from "./transcript.js";

/** Where in the transcript something stands. */
export interface Placed {
  entry: number;
  time: number;
}

/** An entry of one kind, with its number. */
export type Numbered<Kind extends Entry["kind"]> = EntryOf<Kind> & Placed;

/** One process, or one client's traffic to a URL. */
export interface Connection {
  transport: TransportName;
  /** The revision that a checker set out to speak. */
  intended?: Revision;
  /** The case that a staged server played on it. */
  scene?: string;
  sessions: Session[];
  /** When each side closed its output. */
  ended: Partial<Record<Side, Numbered<"end">>>;
  exits: Partial<Record<Side, Numbered<"exit">>>;
  flaws: Numbered<"flaw">[];
  /** The recorder gave up waiting for the process to exit. */
  lingered?: Numbered<"timeout">;
  lastStderr?: string;
}

/** What one `initialize` governs, or all the stateless traffic of a connection. */
export interface Session {
  connection: Connection;
  stateless: boolean;
  /** Absent if this was an attempt at an era that the server does not speak. */
  revision?: Revision;
  initialize?: Message;
  /** Whether an earlier `initialize` on the connection had succeeded. */
  followsHandshake?: boolean;
  /** The `Mcp-Session-Id` that the server gave. */
  id?: string;
  /** The DELETE that ended it. */
  deleted?: Exchange;
  frames: Frame[];
  messages: Message[];
  exchanges: Exchange[];
  /** The definitions that were listed so far, by `tools/call:NAME` and `prompts/get:NAME`. */
  listed: Map<string, JsonObject>;
}

/** One HTTP request with its response. */
export interface Exchange extends Placed {
  request: Numbered<"request">;
  response?: Numbered<"response">;
  session: Session;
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
  messages: Message[];
  session: Session;
  exchange?: Exchange;
  eventId?: string;
  /** Responses without an id, which can only be meant for this frame. */
  replies: Message[];
}

/** One JSON-RPC message, or an attempt at one. */
export interface Message extends Placed {
  from: Side;
  kind: "request" | "notification" | "response" | "unknown";
  body: JsonObject;
  id: unknown;
  /** The method; for a response, that of its request. */
  method: string;
  params: JsonObject;
  /** What is wrong with the envelope. */
  flaw?: string;
  frame: Frame;
  session: Session;
  /** For a response, the request that it answers; for a cancellation, the one that it cancels. */
  request?: Message;
  /** For a request: its first response, with that response's result or error. */
  response?: Message;
  result?: JsonObject;
  error?: JsonObject;
  /** For a request, the notification that cancelled it. */
  cancelled?: Message;
  /** For a request, where the recorder stopped waiting for its response. */
  timeout?: Numbered<"timeout">;
  /** For `tools/call` and `prompts/get`, the definition as it was last listed. */
  definition?: JsonObject;
}

/** A transcript, with its messages parsed, paired and assigned to revisions. */
export interface Conversation {
  sessions: Session[];
  /** The revisions that the server was seen to speak. */
  spoken: Set<Revision>;
  /** The first answer to `server/discover`. */
  discovered?: JsonObject;
}
