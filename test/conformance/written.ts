// Transcripts written out, for the rules that the model server and client do not both keep and break.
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

export function handshake(capabilities = {}, protocolVersion = "2025-11-25") {
  return [
    client({
      id: 0,
      method: "initialize",
      params: { protocolVersion, capabilities, clientInfo: info },
    }),
    server({ id: 0, result: { protocolVersion, capabilities: {}, serverInfo: info } }),
    client({ method: "notifications/initialized" }),
  ];
}

/** A transcript of one connection. */
export function transcriptOf(happenings, transport = "stdio") {
  const entries = [{ kind: "open", transport }, ...happenings];
  return readTranscript(
    entries.map((entry, time) => JSON.stringify({ time, connection: 1, ...entry })).join("\n"),
  );
}

const completion = { ref: { type: "ref/prompt", name: "a" }, argument: { name: "a", value: "" } };
const url = { mode: "url", message: "Go", url: "https://example.com/", elicitationId: "1" };
const ping = (id, progressToken) =>
  client({ id, method: "ping", params: { _meta: { progressToken } } });
const cancel = (requestId) => ({ method: "notifications/cancelled", params: { requestId } });
const trace = `00-${"a".repeat(32)}-${"b".repeat(16)}-01`;

/** For each rule, a function that gives a transcript which keeps it, or one which breaks it. */
export const WRITTEN = {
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
  "roots.not-found": (keeps) =>
    transcriptOf([
      ...handshake(),
      server({ id: 1, method: "roots/list" }),
      client(refusal(1, keeps ? -32601 : -32603)),
    ]),
};
