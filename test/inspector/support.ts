import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { readTranscript } from "mcp-tenon/conformance";
import { afterAll, beforeAll } from "vitest";
import { explainTranscript } from "../../src/inspector/explain/explain-transcript.js";

/** Returns a function that makes paths in a temporary folder, which is removed after the tests. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "tenon-inspector-"));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return (name) => join(folder, name);
}

/** Builds the command line once for a test file, since the build starts much faster than tsx. */
export function builtCli() {
  // The folder is inside the project, so that the build finds its dependencies.
  mkdirSync(".cache", { recursive: true });
  const folder = resolve(mkdtempSync(".cache/inspector-"));
  beforeAll(() => void execFileSync(process.execPath, ["scripts/build.js", `--out=${folder}`]));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  process.env.TENON_HOME = join(folder, "home");
  const command = (...args) => ({
    command: process.execPath,
    args: [join(folder, "cli.js"), ...args],
  });
  const start = (args, options?) => spawn(process.execPath, command(...args).args, options);
  const run = (args, input: string | Buffer = "", options?) => {
    const child = start(args, options);
    child.stdin.on("error", () => {}).end(input);
    return ended(child);
  };
  return { command, start, run };
}

/** Waits for a process to end, and returns its output and exit status. */
export async function ended(child) {
  const [out, err] = [[], []];
  child.stdout.on("data", (chunk) => out.push(chunk));
  child.stderr.on("data", (chunk) => err.push(chunk));
  const [code, signal] = await once(child, "close");
  const bytes = Buffer.concat(out);
  return { code, signal, bytes, stdout: bytes.toString(), stderr: Buffer.concat(err).toString() };
}

/** The target that runs a few lines of JavaScript. */
export const node = (source) => ["--", process.execPath, "-e", source];

export const read = (file) => readTranscript(readFileSync(file, "utf8"));

export const client = (message) => messageFrom("client", message);
export const server = (message) => messageFrom("server", message);

function messageFrom(from, message) {
  const text =
    typeof message === "string" ? message : JSON.stringify({ jsonrpc: "2.0", ...message });
  return { kind: "message", from, text };
}

/** Makes a transcript of these events, a millisecond apart. */
export function transcriptOf(events, transport = "stdio") {
  const all = [{ kind: "open", transport }, ...events];
  const entries = all.map((event, time) => ({ time, connection: 1, ...event }));
  return { header: { format: "tenon-transcript", version: 1 }, entries };
}

export const explanationOf = (events, transport?) =>
  explainTranscript(transcriptOf(events, transport));

/** A handshake in which the server declares these capabilities. */
export function handshake(capabilities: object = { tools: {} }, picked = "2025-11-25") {
  const clientInfo = { name: "host", version: "1" };
  const serverInfo = { name: "desk", version: "2" };
  return [
    client({
      id: 0,
      method: "initialize",
      params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo },
    }),
    server({ id: 0, result: { protocolVersion: picked, capabilities, serverInfo } }),
    client({ method: "notifications/initialized" }),
  ];
}

/** Makes a transcript of a handshake and tool calls, with about this many messages. */
export function manyCalls(messages) {
  const calls = Array.from({ length: messages / 2 }, (_, at) => [
    client({
      id: at + 1,
      method: "tools/call",
      params: { name: "echo", arguments: { word: `word-${at + 1}` } },
    }),
    server({ id: at + 1, result: { content: [{ type: "text", text: `word-${at + 1}` }] } }),
  ]);
  return transcriptOf([...handshake(), ...calls.flat()]);
}

/** Text with markup, a script end tag, terminal escapes, a Markdown fence and Mermaid syntax. */
export const HOSTILE =
  '</script><img src=x onerror="document.title=1"><b id=hostile>\u001b[2J\u009b31m\u0007\u202e\r```\nA->>B: x; %%{init}%%';

/** A conversation with hostile text in every place that a peer controls. */
export function hostileTranscript() {
  const party = { name: HOSTILE, version: HOSTILE };
  const capabilities = { [HOSTILE]: { [HOSTILE]: true }, tools: {} };
  const params = { protocolVersion: "2025-11-25", capabilities };
  const { header, entries } = transcriptOf([
    client({ id: HOSTILE, method: "initialize", params: { ...params, clientInfo: party } }),
    server({ id: HOSTILE, result: { ...params, serverInfo: party } }),
    client({ id: 1, method: "tools/list" }),
    server({
      id: 1,
      result: { tools: [{ name: HOSTILE, description: HOSTILE, inputSchema: HOSTILE }] },
    }),
    client({ id: 2, method: HOSTILE, params: { [HOSTILE]: HOSTILE } }),
    server({ id: 2, error: { code: HOSTILE, message: HOSTILE } }),
    server(HOSTILE),
    { kind: "stderr", from: "server", text: HOSTILE },
    { kind: "note", text: HOSTILE },
    {
      kind: "request",
      exchange: 1,
      method: HOSTILE,
      url: HOSTILE,
      headers: { [HOSTILE]: HOSTILE },
    },
    { kind: "response", exchange: 1, status: 401, headers: { "www-authenticate": HOSTILE } },
    { kind: "end", from: "server", error: HOSTILE },
    { kind: "exit", from: "server", code: null, signal: HOSTILE },
  ]);
  return { header: { ...header, source: HOSTILE }, entries };
}

/** An id that a double cannot hold. */
export const LONG_ID = "1234567890123456789";

/** The target of a server that changes no digit. */
export const LEDGER = ["--", process.execPath, resolve("test/inspector/ledger-server.js")];
