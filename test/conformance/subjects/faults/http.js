// Faults of the HTTP transports and of authorization.
import { CALLS, call, fault, only, GROWS, head, HTTP, MODERN, OLD } from "./make.js";

const omits = (duty) => ({ ...HTTP, omits: duty });
const status =
  (wanted) =>
  ({ status }) =>
    status === wanted;
const LOCKED = { ...HTTP, protected: true };
const MIRRORED = [CALLS, "tools anew", "mirrored headers"];
const EDGES = [CALLS, "tools anew", "edge headers"];

export const httpFaults = [
  fault("http.origin", "any", "foreign origin", HTTP, { trusts: () => true }),
  fault("http.origin", "by prefix", "foreign origin", HTTP, {
    trusts: (origin) => origin.startsWith("http://localhost"),
  }),
  fault("http.origin", "on GET", "foreign origin", HTTP, {
    in: OLD.slice(1),
    trusts: (_, method) => method === "GET",
  }),
  fault("http.origin", "null", "foreign origin", HTTP, { trusts: (origin) => origin === "null" }),
  fault("http.origin", "on DELETE", "foreign origin", HTTP, {
    in: OLD.slice(1),
    trusts: (_, method) => method === "DELETE",
  }),
  fault("message.answered", "a charset is refused", "media types", HTTP, {
    refuses: ({ headers }) => headers["content-type"]?.includes(";") && 415,
  }),
  fault("http.notification-accepted", "204", "notifications", head(status(202), 204)),
  fault(
    "http.content-type",
    "plain text",
    [],
    head(
      (_, { body }) => /^(initialize|server)/.test(body.method),
      (headers) => (headers["content-type"] = "text/plain"),
    ),
  ),
  fault(
    "http.success-status",
    "201",
    [],
    head((_, { body }) => body.method === "prompts/list", 201),
  ),
  fault("http.own-stream", "replays another stream", "resumption", omits("streams apart"), {
    in: OLD.slice(1),
  }),
  fault("http.replay-own-stream", "all that came later", "resumption", omits("streams apart")),
  fault(
    "http.replay-own-stream",
    "in any session",
    [CALLS, "resuming one of several"],
    omits("sessions apart"),
    only("work"),
  ),
  fault(
    "http.replay-after",
    "from the named event",
    "resumption",
    omits("skipping the named event"),
    // In 2025-11-25 the first event is empty, so its replay repeats no message.
    { in: OLD.slice(1, 3) },
  ),
  fault("http.related-notifications", "on the standalone stream", ["event streams", CALLS], HTTP, {
    in: OLD.slice(1),
    tools: ["work"],
    onSend(message, { method }, peer) {
      if (message.method !== "notifications/progress" || !method) return undefined;
      peer.push(message);
      return [];
    },
  }),
  fault("http.stream-ends", "stays open", CALLS, only("media"), omits("ending streams")),
  fault("http.stream-primed", "unprimed", [], omits("priming")),
  fault("http.retry-before-closing", "hangs up", CALLS, only("work"), HTTP, {
    onSend: (message) => (message.result?.content?.[0].text === "Done." ? [] : undefined),
  }),
  fault(
    "http.unbuffered",
    "no header",
    "subscribe",
    head(status(200), (headers) => delete headers["x-accel-buffering"]),
  ),
  fault(
    "http.related-notifications",
    "another's progress",
    CALLS,
    only("work"),
    HTTP,
    call("notifications/progress", ({ params }) => (params.progressToken = "x")),
  ),
  fault(
    "http.get",
    "404",
    "event streams",
    head((_, { method }) => method === "GET", 404),
  ),
  fault(
    "http.no-broadcast",
    "on both streams",
    [CALLS, "event streams"],
    GROWS,
    omits("one stream"),
  ),
  fault("http.unique-event-ids", "always 1", [], omits("fresh event ids")),
  fault("session.id-characters", "a space", [], HTTP, {
    sessionId: () => `a ${crypto.randomUUID()}`,
  }),
  fault("session.id-unguessable", "counted", [], HTTP, {
    sessionId: (count) => `session-number-0000${count}`,
  }),
  fault(
    "session.id-missing",
    "404",
    "session ids",
    head(({ status }, { headers }) => status === 400 && !headers["mcp-session-id"], 404),
  ),
  fault(
    "session.delete",
    "500",
    [],
    head((_, { method }) => method === "DELETE", 500),
  ),
  fault("session.ended", "400", "session ids", head(status(404), 400)),
  fault("session.ended", "lives on", "session ids", omits("ending sessions")),
  fault("session.unknown", "any will do", "session ids", omits("knowing sessions")),
  fault(
    "session.unknown",
    "not for a notification",
    "session ids",
    head(({ status }, { body }) => status === 404 && body.method && !("id" in body), 202),
  ),
  fault(
    "session.none-stateless",
    "minted",
    [],
    head(status(200), (headers) => (headers["mcp-session-id"] = "minted")),
  ),
  fault("session.no-get-or-delete", "404", "old habits", head(status(405), 404)),
  fault(
    "headers.bad-version",
    "any date in range",
    "version header",
    head((_, { headers }) => headers["mcp-protocol-version"] === "2025-08-01", 200),
  ),
  fault("headers.bad-version", "ignored", "version header", omits("version header")),
  fault(
    "headers.version-assumed",
    "refused",
    "version header",
    { speaks: OLD.slice(1, 3), in: OLD.slice(2, 3), sessionless: true },
    head((_, { headers, body }) => body.method === "ping" && !headers["mcp-protocol-version"], 400),
  ),
  ...["mcp-method", "mcp-name", "mcp-param-word", "mcp-protocol-version"].map((name) =>
    fault("headers.mismatch", `${name} is not read`, MIRRORED, only("echo"), omits(name)),
  ),
  fault("headers.base64-decoded", "compared as it is", MIRRORED, only("echo"), omits("decoding")),
  fault("headers.mismatch", "compared without case", MIRRORED, only("echo"), omits("letter case")),
  fault(
    "headers.mismatch",
    "a falsy value is not compared",
    EDGES,
    only("echo"),
    omits("falsy values"),
  ),
  fault(
    "headers.mismatch",
    "a header without a value",
    EDGES,
    only("echo"),
    omits("surplus headers"),
  ),
  fault("headers.mismatch", "Latin-1 is accepted", EDGES, only("echo"), omits("ASCII")),
  fault("headers.numeric", "compared as text", MIRRORED, only("echo"), omits("numbers")),
  fault("headers.error-status", "200", "unknown method", head(status(404), 200)),
  fault("sse.endpoint", "a message first", [], {
    over: ["sse"],
    preamble: 'data: {"jsonrpc":"2.0","method":"notifications/hello"}\n\n',
  }),
  fault("auth.made-up-token", "any token", "credentials", LOCKED, { omits: "tokens" }),
  fault(
    "auth.challenge",
    "none",
    "credentials",
    LOCKED,
    head(status(401), (headers) => delete headers["www-authenticate"]),
  ),
  fault(
    "auth.metadata",
    "not there",
    "credentials",
    LOCKED,
    head((_, { url }) => url.includes("well-known"), 404),
  ),
  fault("auth.metadata-content", "no issuer", "credentials", LOCKED, {
    metadata: { authorization_servers: [] },
  }),
  fault("auth.no-offline-access", "asked for", "credentials", LOCKED, {
    in: [MODERN],
    metadata: { scopes_supported: ["offline_access"] },
  }),
  fault(
    "auth.scope-hint",
    "no scope",
    "foreign origin",
    head(status(403), (headers) => (headers["www-authenticate"] = "Bearer")),
  ),
];
