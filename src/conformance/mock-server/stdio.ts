import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { writeJson } from "../../transcript/json.js";
import type { ConnectionRecorder, Recorder } from "../../transcript/recorder.js";
import { LineReader } from "../../transports/lines.js";
import { MAX_FRAME_BYTES, messageLineSink } from "../probe-client/bytes.js";
import { settlesWithin } from "../probe-client/time.js";
import type { MockResponder, MockServer } from "./server.js";
import { orderedWriter, type MockTransport, type OpenRecorder } from "./transport.js";

const DRAIN_MS = 300;
const LINGER_MS = 30;

/**
 * The source of the program that the client starts as its server. It relays its standard streams to
 * the checker over a local socket, and reports how it was stopped. It stays for a moment after
 * the end of its input, so that a signal which does not wait for it is always seen.
 */
const RELAY = `const socket = require("node:net").connect(process.argv[2]);
const last = (words) => socket.writable && socket.end(words);
socket.on("error", () => {}).on("close", () => process.exit()).pipe(process.stdout);
process.stdout.on("error", () => {});
if (process.argv[3]) console.error(process.argv[3]);
const report = (line) => socket.writable && socket.write(line + "\\n");
process.stdin.on("data", (bytes) => report("=" + bytes.toString("base64")));
process.stdin.on("end", () => {
  report("end");
  setTimeout(() => setImmediate(last), ${LINGER_MS});
});
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) {
  process.on(signal, () => setImmediate(() => last(signal + "\\n")));
}
`;

function serveSocket(
  socket: Socket,
  mock: MockServer,
  record: ConnectionRecorder,
  recorder: Recorder,
): void {
  const write = orderedWriter(socket, mock.scenario.inChunks);
  const send = (message: unknown): Promise<void> => {
    const text = writeJson(message);
    record({ kind: "message", from: "server", text });
    return write(`${text}\n`);
  };
  const responder: MockResponder = { record, send, finish: send };
  const input = messageLineSink(
    (text) => {
      record({ kind: "message", from: "client", text });
      void mock.receive(text, responder);
    },
    (flaw) => record({ kind: "flaw", from: "client", flaw }),
  );
  const report = (line: string): void => {
    if (line.startsWith("=")) return input.push(Buffer.from(line.slice(1), "base64"));
    if (line !== "end") return record({ kind: "exit", from: "server", code: null, signal: line });
    input.end();
    record({ kind: "end", from: "client" });
  };
  const reports = new LineReader(MAX_FRAME_BYTES, {
    line: report,
    oversize: () => socket.destroy(),
  });
  socket
    .setNoDelay()
    .on("error", () => {})
    .on("data", (chunk: Buffer) =>
      recorder.reserve(chunk.length) ? reports.push(chunk) : socket.destroy(),
    );
}

/** Serves a mock server through a command that the client starts as its stdio server. */
export async function stdioMockTransport(
  mock: MockServer,
  openRecorder: OpenRecorder,
  recorder: Recorder,
): Promise<MockTransport> {
  const folder = await mkdtemp(join(tmpdir(), "tenon-"));
  const relay = join(folder, "server.cjs");
  const address = join(process.platform === "win32" ? "\\\\?\\pipe" : "", folder, "pipe");
  const sockets = new Map<Socket, Promise<unknown>>();
  const server = createServer((socket) => {
    sockets.set(socket, new Promise((resolve) => socket.on("close", resolve)));
    serveSocket(socket, mock, openRecorder(), recorder);
  });
  await Promise.all([writeFile(relay, RELAY), once(server.listen(address), "listening")]);
  return {
    args: [
      process.execPath,
      relay,
      address,
      ...(mock.scenario.stderr ? [mock.scenario.stderr] : []),
    ],
    async close() {
      await settlesWithin(DRAIN_MS, Promise.all(sockets.values()));
      for (const socket of sockets.keys()) socket.destroy();
      await once(server.close(), "close");
      await rm(folder, { recursive: true, force: true });
    },
  };
}
