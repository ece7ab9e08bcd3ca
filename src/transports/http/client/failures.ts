// A failure names the URL, the status and the likely cause.
import { ClientError } from "../../../session/client/errors.js";
import { isObject } from "../../../util/json/values.js";
import { messageOf, printableLine } from "../../../util/text.js";
import { displayUrl } from "./target.js";

const LIKELY_CAUSES = new Map<number, string>([
  [401, "It wants credentials, or refuses those that were sent."],
  [403, "The credentials may lack a scope, or the Host or Origin may not be allowed."],
  [404, "Check the path: an MCP endpoint often ends in /mcp."],
  [405, "That path may not be an MCP endpoint."],
  [413, "The message is larger than the server takes."],
  [429, "Too many requests were made. Try again later."],
  [431, "The headers are too long. They repeat a tool's marked arguments, and a resource's URI."],
  [502, "A proxy could not reach the server behind it."],
  [503, "The server is overloaded, starting or stopping."],
  [504, "A proxy gave up waiting for the server behind it."],
]);

const PLAIN_HTTP = "Does it speak plain http?";
const HINTS = new Map<string, string>([
  ["ECONNREFUSED", "Is the server running?"],
  ["EPROTO", PLAIN_HTTP],
  ["ERR_SSL_WRONG_VERSION_NUMBER", PLAIN_HTTP],
  ["ERR_SSL_PACKET_LENGTH_TOO_LONG", PLAIN_HTTP],
]);
const HANG_UPS = ["ECONNRESET", "EPIPE", "UND_ERR_SOCKET"];

function saidIn(body: string): string {
  try {
    const parsed: unknown = JSON.parse(body);
    const error = isObject(parsed) ? parsed.error : undefined;
    return isObject(error) && typeof error.message === "string" ? error.message : body;
  } catch {
    return body.trimStart().startsWith("<") ? "" : body;
  }
}

/** A response that is not a JSON-RPC answer. */
export function statusFailure(url: URL, status: number, body: string): ClientError {
  const cause = LIKELY_CAUSES.get(status) ?? (status >= 500 ? "The server failed." : "");
  const said = printableLine(saidIn(body).trim(), 300);
  const parts = [`${displayUrl(url)} answered ${status}.`, cause, said && `It said: ${said}`];
  return new ClientError("http", parts.filter(Boolean).join(" "), { status });
}

function rootOf(cause: unknown): unknown {
  return cause instanceof Error && cause.cause ? rootOf(cause.cause) : cause;
}

function codeOf(cause: unknown): string {
  const root = rootOf(cause);
  return isObject(root) ? String(root.code) : "";
}

/** A connection that could not be made, or that broke. */
export function networkFailure(url: URL, what: string, cause?: unknown): ClientError {
  if (cause instanceof ClientError) return cause;
  const said = cause ? printableLine(messageOf(rootOf(cause)).trim() || codeOf(cause)) : "";
  const detail = said.replaceAll(url.href, displayUrl(url)).replace(/\.$/, "");
  const stop = detail.endsWith("?") ? "" : ".";
  const hint = HINTS.get(codeOf(cause));
  const message = `${displayUrl(url)} ${what}${detail && `: ${detail}`}${stop}${hint ? ` ${hint}` : ""}`;
  return new ClientError("network", message, { cause });
}

/** A request that got no response. If the connection was made, the server may have acted on it. */
export function unanswered(url: URL, cause: unknown): ClientError {
  const what = HANG_UPS.includes(codeOf(cause))
    ? "hung up without an answer"
    : "could not be reached";
  return networkFailure(url, what, cause);
}
