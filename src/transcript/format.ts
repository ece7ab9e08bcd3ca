// The transcript format. Start here to read this folder.
//
// A transcript is a record of the MCP traffic between clients and servers, stored as JSON Lines: a
// header, and then one entry for each thing that happened. Messages are kept as the text that was
// sent, so a transcript can hold malformed ones. docs/transcripts.md describes the format for
// users.
//
// To write a transcript, `recorder.ts` passes each entry through `redaction.ts`. To read one,
// `reader.ts` parses the lines, and `pair-transcript.ts` links the entries into the sessions,
// requests and responses of `types.ts`. The checker and the inspector both work from that form.
// `logs/` reads the logs of hosts into the same entries.
//
// This folder has its own JSON parsing and its own table of revisions, and imports nothing but
// `util/` and the SSE framing. A bug in the library therefore cannot hide itself in a transcript.
import { writeJson } from "./json.js";

/** The newest transcript format that this code reads, and the one that it writes. */
export const TRANSCRIPT_VERSION = 1;

/** One end of a connection. */
export type Side = "client" | "server";

/**
 * A connection's transport. `http` is Streamable HTTP, `sse` is the older HTTP+SSE, and `other` is
 * a transport whose framing is not judged.
 */
export type TransportName = "stdio" | "http" | "sse" | "other";

/** HTTP headers, by lower-case name. */
export type RecordedHeaders = Record<string, string>;

/** The first line of a transcript. */
export interface TranscriptHeader {
  format: "tenon-transcript";
  version: number;
  /** The time at which recording began, in ISO 8601. */
  started?: string;
  /** A description of what was recorded. */
  source?: string;
  /** The side under test. The other side broke rules on purpose and is not judged. */
  subject?: Side;
  /** The host whose log this was read from. A log does not show all that was sent, nor how. */
  log?: string;
  /** Whether lines that may have held messages were lost from the middle of the file. */
  gaps?: boolean;
}

/** The content of an entry, before the recorder adds the time and the connection's number. */
export type EntryData =
  /**
   * A connection begins. A checker also records the `revision` that it tries and, as `scene`, the
   * name of the scenario that its mock server runs. A log gives the name of the `server`, and is
   * `mixed` if it has the lines of several processes under that name at once. It is `remote` if the
   * log shows that the host reaches the server over HTTP.
   */
  | {
      kind: "open";
      transport: TransportName;
      target?: string;
      revision?: string;
      scene?: string;
      server?: string;
      mixed?: boolean;
      remote?: boolean;
    }
  /**
   * One line, HTTP body or `message` event, exactly as sent. It need not be valid JSON. If it is
   * `partial`, the text holds only what a log has kept of it.
   */
  | {
      kind: "message";
      from: Side;
      text: string;
      exchange?: number;
      eventId?: string;
      partial?: Partiality;
    }
  /** The head of an HTTP request. Its body follows as a message with the same `exchange`. */
  | { kind: "request"; exchange: number; method: string; url: string; headers: RecordedHeaders }
  /** The head of an HTTP response. */
  | { kind: "response"; exchange: number; status: number; headers: RecordedHeaders }
  /** A server-sent event that carries no message: `endpoint`, a priming event, `retry`. */
  | { kind: "event"; exchange: number; event?: string; data?: string; id?: string; retry?: number }
  /** A side closed its output. If `exchange` is set, it closed only that HTTP exchange. */
  | { kind: "end"; from: Side; exchange?: number; error?: string }
  /** A side's process ended. */
  | { kind: "exit"; from: Side; code: number | null; signal: string | null }
  /** A line of a side's standard error. */
  | { kind: "stderr"; from: Side; text: string }
  /** A side's bytes had a defect that the recorded text cannot show. */
  | { kind: "flaw"; from: Side; flaw: Flaw; exchange?: number }
  /**
   * The recorder stopped waiting for `from` to answer request `id`, to end `exchange` or, if
   * neither is set, to exit.
   */
  | { kind: "timeout"; from: Side; ms: number; id?: string | number | bigint; exchange?: number }
  /**
   * A request of an OAuth login or, from the "server", its answer. `text` holds its fields as JSON.
   */
  | {
      kind: "oauth";
      from: Side;
      step: string;
      url: string;
      method?: string;
      status?: number;
      text?: string;
    }
  /**
   * A message between a view of MCP Apps and its host, as JSON. `view` is the view's number. If
   * `closed` is set, the host has removed the view, and `text` says why.
   */
  | { kind: "view"; view: number; sender: "host" | "view"; text: string; closed?: boolean }
  /** A remark, such as the name of the probe that follows, or a line of a host's log. */
  | { kind: "note"; text: string; report?: HostReport; count?: number };

/** What a log has kept of a message: its start, or only its method, id and error code. */
export type Partiality = "cut" | "outline";

/**
 * What a host reports in its log: that it has connected, found `count` tools, found no capability for
 * tools, still waits for the handshake, could not read the server's output, or met another error.
 * A line is `unattributed` if the log does not show whether the host or the server wrote it.
 */
export type HostReport =
  "connected" | "tools" | "no-tools" | "waiting" | "unreadable" | "error" | "unattributed";

/**
 * A defect in a side's bytes: they are not UTF-8, the last line has no line end, one message is
 * over the recorder's size limit, or there are too many unrequested messages.
 */
export type Flaw = "encoding" | "unterminated" | "oversize" | "flood";

/** One line of a transcript. `time` is in milliseconds since recording began. */
export type Entry = EntryData & { time: number; connection: number };

/** The entries of one kind. */
export type EntryOf<Kind extends Entry["kind"]> = Extract<Entry, { kind: Kind }>;

/** A recording of MCP traffic. An entry's number is its index in `entries`. */
export interface Transcript {
  header: TranscriptHeader;
  entries: Entry[];
}

/** Returns the other side of the connection. */
export function opposite(side: Side): Side {
  return side === "client" ? "server" : "client";
}

/** Formats a header or an entry as one line of a transcript file. */
export function formatLine(line: TranscriptHeader | Entry): string {
  return `${"id" in line ? writeJson(line) : JSON.stringify(line)}\n`;
}

/** Yields a transcript's lines one by one, because together they may be too long for one string. */
export function* transcriptLines({ header, entries }: Transcript): Generator<string> {
  yield formatLine(header);
  for (const entry of entries) yield formatLine(entry);
}

/**
 * Formats a transcript as JSON Lines, which `readTranscript` reads back.
 *
 * @example
 * await writeFile("check.jsonl", formatTranscript(report.transcript));
 */
export function formatTranscript(transcript: Transcript): string {
  return [...transcriptLines(transcript)].join("");
}
