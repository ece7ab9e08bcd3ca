import { dig, isRecord } from "../../transcript/json.js";
import { NONEXISTENT } from "../../transcript/nonexistent.js";
import {
  asRevision,
  META,
  SPEC_LOG_LEVELS,
  STATELESS,
  type SpecRevision,
} from "../../transcript/revisions.js";
import type { RecordedExchange, RecordedMessage } from "../../transcript/types.js";
import { mirrorFlaw } from "../mirrored-headers.js";
import { inspectMessage } from "../shapes/inspect.js";

/**
 * A reason for which a request may be refused before its method is considered. Each reason has its
 * own rule, and the rules about features ignore such requests. A request with no irregularity is
 * called regular.
 */
export type Irregularity =
  | "stopped-by-http"
  | "origin"
  | "session-missing"
  | "session-unknown"
  | "session-ended"
  | "version-header"
  | "no-version-header"
  | "envelope"
  | "batch"
  | "missing-meta"
  | "headers"
  | "session-headers"
  | "version"
  | "log-level"
  | "params"
  | "early"
  | "repeated-initialize";

/** Whether an HTTP status asks the client to come back later. */
export function isBusy(status = 0): boolean {
  return status === 429 || status === 503;
}

/** Whether an HTTP status redirects or refuses a request before it is handled as MCP. */
export function isStoppedByHttp(status = 0): boolean {
  return [307, 308, 401, 403, 413].includes(status) || isBusy(status);
}

/** Whether this is an `initialize` that was refused because a handshake had already succeeded. */
export function isRefusedRepeat({ method, error, session, frame }: RecordedMessage): boolean {
  if (method !== "initialize" || !error) return false;
  return session.connection.transport === "http"
    ? "mcp-session-id" in (frame.exchange?.request.headers ?? {})
    : session.followsHandshake === true;
}

/** Whether an exchange came from an origin that no server can have reason to trust. */
export function isForeign({ request, session }: RecordedExchange): boolean {
  const { origin } = request.headers;
  // A recorded page with no origin may be one that its server was told to trust.
  const isProbed = session.connection.intendedRevision && !session.connection.scene;
  return Boolean(origin?.includes(NONEXISTENT.domain) || (origin === "null" && isProbed));
}

function sessionIrregularity(exchange: RecordedExchange): Irregularity | undefined {
  const { session, request, response, entry, body } = exchange;
  const sent = request.headers["mcp-session-id"];
  // A recording may begin after the handshake, and then does not show the id being given.
  const id = session.initialize ? session.id : sent;
  if (id === undefined) return undefined;
  if (sent === undefined) return "session-missing";
  if (sent !== id) return "session-unknown";
  if (entry > (session.deleted?.response?.entry ?? Infinity)) return "session-ended";
  // A server may end a session at any time with a 404. A 404 with error -32601 is an answer
  // instead.
  const answered = body?.messages.some(({ error }) => error?.code === -32601);
  return response?.status === 404 && request.method === "POST" && !answered
    ? "stopped-by-http"
    : undefined;
}

/** Returns the irregularity of an HTTP request that does not depend on its body, if it has one. */
export function httpIrregularity(
  exchange: RecordedExchange,
  revision: SpecRevision,
): Irregularity | undefined {
  const { request, response, session } = exchange;
  if (isForeign(exchange)) return "origin";
  if (isStoppedByHttp(response?.status)) return "stopped-by-http";
  const opens = session.initialize?.frame.exchange === exchange;
  if (session.connection.transport !== "http" || session.stateless || opens) return undefined;
  const version = request.headers["mcp-protocol-version"];
  const inSession = sessionIrregularity(exchange);
  if (inSession) return inSession;
  if (version === undefined) return revision >= "2025-06-18" ? "no-version-header" : undefined;
  const refusedAsOther = version !== revision && response?.status === 400;
  return asRevision(version) && !refusedAsOther ? undefined : "version-header";
}

function statelessIrregularity(request: RecordedMessage): Irregularity | undefined {
  const meta = request.params._meta;
  const version = dig(meta, META.version);
  const level = dig(meta, META.logLevel);
  const { exchange, session } = request.frame;
  if (typeof version !== "string" || !isRecord(dig(meta, META.capabilities))) return "missing-meta";
  const headers = session.connection.transport === "http" && exchange?.request.headers;
  if (headers && mirrorFlaw(headers, request.body, request.definition)) return "headers";
  // A server that also has sessions may take these for a handshake client's, and refuse them.
  const hasSessionHeaders = headers && ("mcp-session-id" in headers || "last-event-id" in headers);
  if (hasSessionHeaders && (exchange?.response?.status ?? 0) >= 400) return "session-headers";
  if (version !== STATELESS) return "version";
  return level === undefined || SPEC_LOG_LEVELS.includes(level) ? undefined : "log-level";
}

/** Returns the irregularity of a request, if it has one. */
export function irregularityOf(
  request: RecordedMessage,
  revision: SpecRevision,
): Irregularity | undefined {
  const { frame, session, from, method } = request;
  const overHttp =
    from === "client" && frame.exchange && httpIrregularity(frame.exchange, revision);
  if (overHttp) return overHttp;
  if (request.flaw) return "envelope";
  if (isRefusedRepeat(request)) return "repeated-initialize";
  if (Array.isArray(frame.value)) return "batch";
  const inStateless = from === "client" && session.stateless && statelessIrregularity(request);
  if (inStateless) return inStateless;
  if (inspectMessage(request, revision)?.problems.some(({ topic }) => topic === "shape")) {
    return method === "logging/setLevel" ? "log-level" : "params";
  }
  const agreed = session.initialize?.response?.entry ?? Infinity;
  const early = !session.stateless && session.initialize && request.entry < agreed;
  return early && method !== "initialize" && method !== "ping" ? "early" : undefined;
}
