import { writeJson } from "./json.js";

/** The newest transcript format that this code reads, and the one that it writes. */
export const TRANSCRIPT_VERSION = 1;

/** A party to a conversation. */
export type Side = "client" | "server";

/** `http` is Streamable HTTP; `sse` is the older HTTP+SSE; `other` has no framing to judge. */
export type TransportName = "stdio" | "http" | "sse" | "other";

/** HTTP headers, by lower-case name. */
export type RecordedHeaders = Record<string, string>;

/** The first line of a transcript. */
export interface TranscriptHeader {
  format: "tenon-transcript";
  version: number;
  /** When recording began, in ISO 8601. */
  started?: string;
  /** What was recorded, in words. */
  source?: string;
  /** The side under test. The other side broke rules on purpose and is not judged. */
  subject?: Side;
}

/** Something that happened on a connection. */
export type Happening =
  /** A connection begins. A checker names the `revision` that it set out to speak, and its `scene`. */
  | { kind: "open"; transport: TransportName; target?: string; revision?: string; scene?: string }
  /** One line, HTTP body or `message` event, exactly as sent. It need not be valid JSON. */
  | { kind: "message"; from: Side; text: string; exchange?: number; eventId?: string }
  /** The head of an HTTP request. Its body follows as a message with the same `exchange`. */
  | { kind: "request"; exchange: number; method: string; url: string; headers: RecordedHeaders }
  /** The head of an HTTP response. */
  | { kind: "response"; exchange: number; status: number; headers: RecordedHeaders }
  /** A server-sent event that carries no message: `endpoint`, a priming event, `retry`. */
  | { kind: "event"; exchange: number; event?: string; data?: string; id?: string; retry?: number }
  /** A side closed its output or, with `exchange`, that exchange. */
  | { kind: "end"; from: Side; exchange?: number; error?: string }
  /** A side's process ended. */
  | { kind: "exit"; from: Side; code: number | null; signal: string | null }
  /** A line of a side's standard error. */
  | { kind: "stderr"; from: Side; text: string }
  /** A side's bytes were at fault in a way that text cannot show. */
  | { kind: "flaw"; from: Side; flaw: Flaw; exchange?: number }
  /** The recorder stopped waiting for `from` to answer request `id`, to end an exchange, or to exit. */
  | { kind: "timeout"; from: Side; ms: number; id?: string | number | bigint; exchange?: number }
  /** A remark, such as the name of the probe that follows. */
  | { kind: "note"; text: string };

/** Bytes that are not UTF-8, a last line with no line end, or output past the recorder's limits. */
export type Flaw = "encoding" | "unterminated" | "oversize" | "flood";

/** One line of a transcript. `time` is in milliseconds since recording began. */
export type Entry = Happening & { time: number; connection: number };

/** The entries of one kind. */
export type EntryOf<Kind extends Entry["kind"]> = Extract<Entry, { kind: Kind }>;

/** A recorded conversation. An entry's number is its index in `entries`. */
export interface Transcript {
  header: TranscriptHeader;
  entries: Entry[];
}

/** The other party. */
export function opposite(side: Side): Side {
  return side === "client" ? "server" : "client";
}

/** A header or an entry as a line of a file. */
export function formatLine(line: TranscriptHeader | Entry): string {
  return `${"id" in line ? writeJson(line) : JSON.stringify(line)}\n`;
}

/** The lines of a transcript, one by one, since all of them may be too long for one string. */
export function* transcriptLines({ header, entries }: Transcript): Generator<string> {
  yield formatLine(header);
  for (const entry of entries) yield formatLine(entry);
}

/** A transcript as JSON Lines. */
export function formatTranscript(transcript: Transcript): string {
  return [...transcriptLines(transcript)].join("");
}
