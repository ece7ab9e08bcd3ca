// Fixed transcripts for the rules that the model server and client do not both keep and break.
import { readTranscript } from "mcp-tenon/conformance";

const info = { name: "peer", version: "1" };
const META = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": {},
};

export const client = (body) => ({
  kind: "message",
  from: "client",
  text: JSON.stringify({ jsonrpc: "2.0", ...body }),
});
export const server = (body) => ({ ...client(body), from: "server" });
const refusal = (id, code) => ({ id, error: { code, message: "No" } });

export function handshake(capabilities = {}, protocolVersion = "2025-11-25", offered = {}) {
  return [
    client({
      id: 0,
      method: "initialize",
      params: { protocolVersion, capabilities, clientInfo: info },
    }),
    server({ id: 0, result: { protocolVersion, capabilities: offered, serverInfo: info } }),
    client({ method: "notifications/initialized" }),
  ];
}

/** A transcript of one connection. */
export function transcriptOf(entries, transport = "stdio") {
  const all = [{ kind: "open", transport }, ...entries];
  return readTranscript(
    all.map((entry, time) => JSON.stringify({ time, connection: 1, ...entry })).join("\n"),
  );
}

const completion = { ref: { type: "ref/prompt", name: "a" }, argument: { name: "a", value: "" } };
const url = { mode: "url", message: "Go", url: "https://example.com/", elicitationId: "1" };
const ping = (id, progressToken) =>
  client({ id, method: "ping", params: { _meta: { progressToken } } });
const cancel = (requestId) => ({ method: "notifications/cancelled", params: { requestId } });
const trace = `00-${"a".repeat(32)}-${"b".repeat(16)}-01`;

const use = { role: "assistant", content: { type: "tool_use", id: "1", name: "a", input: {} } };
const outcome = { role: "user", content: { type: "tool_result", toolUseId: "1", content: [] } };

const tag = { "io.modelcontextprotocol/subscriptionId": 1 };
const filter = { toolsListChanged: true };
const identity = { "io.modelcontextprotocol/serverInfo": info };
const complete = (id, _meta, more) =>
  server({ id, result: { resultType: "complete", _meta: { ...identity, ..._meta }, ...more } });

/** The two messages with which a server ends a subscription on a pipe. */
export const ENDING = { result: complete(1, tag), cancellation: server(cancel(1)) };

/** A subscription on a pipe, then these entries, then one more request with its answer. */
export const subscription = (...entries) =>
  transcriptOf([
    client({
      id: 1,
      method: "subscriptions/listen",
      params: { _meta: META, notifications: filter },
    }),
    server({
      method: "notifications/subscriptions/acknowledged",
      params: { _meta: tag, notifications: filter },
    }),
    ...entries,
    client({ id: 2, method: "tools/list", params: { _meta: META } }),
    complete(2, {}, { tools: [], ttlMs: 0, cacheScope: "public" }),
  ]);

/** A handshake with a server that has these settings for the skills extension. */
export const skillsHandshake = (settings) =>
  handshake({}, undefined, {
    resources: {},
    extensions: { "io.modelcontextprotocol/skills": settings },
  });

/** For each rule, a function that gives a transcript which keeps it, or one which breaks it. */
export const FIXTURE_TRANSCRIPTS = {
  "meta.trace-context": (keeps) =>
    transcriptOf([
      client({
        id: 1,
        method: "tools/list",
        params: { _meta: { ...META, traceparent: keeps ? trace : "x" } },
      }),
    ]),
  "capabilities.not-found": (keeps) =>
    transcriptOf([
      ...handshake(),
      client({ id: 1, method: "completion/complete", params: completion }),
      server(refusal(1, keeps ? -32601 : -32603)),
    ]),
  "auth.scope-hint": (keeps) =>
    transcriptOf(
      [
        { kind: "request", exchange: 1, method: "POST", url: "/mcp", headers: {} },
        { ...handshake()[0], exchange: 1 },
        {
          kind: "response",
          exchange: 1,
          status: 403,
          headers: {
            "www-authenticate": `Bearer error="insufficient_scope"${keeps ? ', scope="a"' : ""}`,
          },
        },
      ],
      "http",
    ),
  "auth.token-not-in-url": (keeps) =>
    transcriptOf(
      [
        {
          kind: "request",
          exchange: 1,
          method: "POST",
          url: keeps ? "/mcp" : "/mcp?access_token=a",
          headers: keeps ? { authorization: "Bearer a" } : {},
        },
        { ...handshake()[0], exchange: 1 },
      ],
      "http",
    ),
  "sampling.tool-results": (keeps) =>
    transcriptOf([
      ...handshake({ sampling: { tools: {} } }),
      server({
        id: 1,
        method: "sampling/createMessage",
        params: { messages: keeps ? [use, outcome] : [use], maxTokens: 9 },
      }),
    ]),
  "subscriptions.closing-result": (keeps) =>
    subscription(...(keeps ? [ENDING.result] : []), ENDING.cancellation),
  "subscriptions.closing-cancellation": (keeps) =>
    subscription(ENDING.result, ...(keeps ? [ENDING.cancellation] : [])),
  "cancel.target": (keeps) =>
    transcriptOf([...handshake(), ping(1), client(cancel(keeps ? 1 : "1"))]),
  "cancel.by-server": (keeps) =>
    transcriptOf([
      client({ id: 1, method: "subscriptions/listen", params: { _meta: META, notifications: {} } }),
      server(cancel(keeps ? 1 : 2)),
    ]),
  "progress.unique-token": (keeps) =>
    transcriptOf([...handshake(), ping(1, 7), ping(2, keeps ? "7" : 7)]),
  "elicitation.undeclared-mode": (keeps) =>
    transcriptOf([
      ...handshake({ elicitation: {} }),
      server({ id: 1, method: "elicitation/create", params: url }),
      client(refusal(1, keeps ? -32602 : -32603)),
    ]),
  "apps.client-mime-types": (keeps) =>
    transcriptOf(
      handshake({
        extensions: {
          "io.modelcontextprotocol/ui": keeps ? { mimeTypes: ["text/html;profile=mcp-app"] } : {},
        },
      }),
    ),
  "skills.client-declared": (keeps) =>
    transcriptOf([
      ...skillsHandshake(keeps ? {} : undefined),
      client({ id: 1, method: "skills/list" }),
    ]),
  "skills.client-directory-read": (keeps) =>
    transcriptOf([
      ...skillsHandshake(keeps ? { directoryRead: true } : {}),
      client({ id: 1, method: "resources/directory/read", params: { uri: "skill://a" } }),
    ]),
  "roots.not-found": (keeps) =>
    transcriptOf([
      ...handshake(),
      server({ id: 1, method: "roots/list" }),
      client(refusal(1, keeps ? -32601 : -32603)),
    ]),
};
