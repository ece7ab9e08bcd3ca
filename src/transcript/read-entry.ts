// Checks that the lines of a transcript have the fields that `format.ts` gives them.
import { TRANSCRIPT_VERSION, type TranscriptHeader } from "./format.js";
import { isRecord, show, type JsonRecord } from "./json.js";

type Test = (value: unknown) => boolean;

const string: Test = (value) => typeof value === "string";
const number: Test = (value) => typeof value === "number";
const among =
  (...allowed: string[]): Test =>
  (value) =>
    allowed.some((one) => one === value);
const optional =
  (test: Test): Test =>
  (value) =>
    value === undefined || value === null || test(value);
const from = among("client", "server");
const headers: Test = (value) => isRecord(value) && Object.values(value).every(string);
const [text, count] = [optional(string), optional(number)];

const FIELDS = new Map<unknown, Record<string, Test>>([
  [
    "open",
    {
      transport: among("stdio", "http", "sse", "other"),
      target: text,
      revision: text,
      scene: text,
      server: text,
    },
  ],
  [
    "message",
    {
      from,
      text: string,
      exchange: count,
      eventId: text,
      partial: optional(among("cut", "outline")),
    },
  ],
  ["request", { exchange: number, method: string, url: string, headers }],
  ["response", { exchange: number, status: number, headers }],
  ["event", { exchange: number, event: text, data: text, id: text, retry: count }],
  ["end", { from, exchange: count, error: text }],
  ["exit", { from, code: count, signal: text }],
  ["stderr", { from, text: string }],
  ["flaw", { from, flaw: among("encoding", "unterminated", "oversize", "flood"), exchange: count }],
  ["timeout", { from, ms: number, exchange: count }],
  ["oauth", { from, step: string, url: string, method: text, status: count, text }],
  ["view", { view: number, sender: among("host", "view"), text: string }],
  ["note", { text: string, report: text, count }],
]);

/** Returns the reason why a value is not an entry, or `undefined` if it is one. */
export function entryProblem(value: JsonRecord): string | undefined {
  const fields = FIELDS.get(value.kind);
  if (!fields) return `has the unknown kind ${show(value.kind)}`;
  if (!number(value.time) || !number(value.connection)) return "lacks its time or connection";
  const bad = Object.entries(fields).find(([name, test]) => !test(value[name]));
  return bad && `has a missing or bad "${bad[0]}"`;
}

/** Reads a header. It throws if the format is newer than this code. */
export function readHeader(value: JsonRecord): TranscriptHeader {
  const { version, started, source, subject, log, gaps } = value;
  if (typeof version !== "number") {
    throw new Error(
      `This transcript's header has the version ${show(version)}, which is no number.`,
    );
  }
  if (version > TRANSCRIPT_VERSION) {
    throw new Error(
      `This transcript has format version ${show(version)}, and this tenon reads up to version ` +
        `${TRANSCRIPT_VERSION}. A newer tenon wrote it: upgrade mcp-tenon to read it.`,
    );
  }
  return {
    format: "tenon-transcript",
    version,
    ...(typeof started === "string" && { started }),
    ...(typeof source === "string" && { source }),
    ...((subject === "client" || subject === "server") && { subject }),
    ...(typeof log === "string" && { log }),
    ...(gaps === true && { gaps }),
  };
}
