import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { writeJson } from "../../transcript/json.js";
import type { ConnectionRecorder, Recorder } from "../../transcript/recorder.js";
import { LineReader } from "../../transports/lines.js";
import { MESSAGE_BYTES, messageLines } from "../probe-client/bytes.js";
import { within } from "../probe-client/time.js";
import type { Outlet, Play } from "./play.js";
import { writerTo, type OpenTape, type Venue } from "./venue.js";

const LAST_WORDS_MS = 300;

/**
 * The source of the program that the client starts as its server. It relays its standard streams to
 * the checker over a local socket, and reports how it was stopped. It reports a signal only after
 * any end of input that came before the signal.
 */
const RELAY = `const socket = require("node:net").connect(process.argv[2]);
const last = (word) => socket.writable && socket.end(word + "\\n");
socket.on("error", () => {}).on("close", () => process.exit()).pipe(process.stdout);
process.stdout.on("error", () => {});
process.stdin.on("data", (bytes) => socket.write("=" + bytes.toString("base64") + "\\n"));
process.stdin.on("end", () => last("end"));
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) {
  process.on(signal, () => setImmediate(() => setImmediate(last, signal)));
}
`;

function attend(socket: Socket, play: Play, tape: ConnectionRecorder, recorder: Recorder): void {
  const write = writerTo(socket, play.scene.inPieces);
  const tell = (message: unknown): Promise<void> => {
    const text = writeJson(message);
    tape({ kind: "message", from: "server", text });
    return write(`${text}\n`);
  };
  const outlet: Outlet = { tape, tell, finish: tell };
  const input = messageLines(
    (text) => {
      tape({ kind: "message", from: "client", text });
      void play.take(text, outlet);
    },
    (flaw) => tape({ kind: "flaw", from: "client", flaw }),
  );
  const report = (word: string): void => {
    if (word.startsWith("=")) return input.push(Buffer.from(word.slice(1), "base64"));
    if (word !== "end") return tape({ kind: "exit", from: "server", code: null, signal: word });
    input.end();
    tape({ kind: "end", from: "client" });
  };
  const reports = new LineReader(MESSAGE_BYTES, { line: report, oversize: () => socket.destroy() });
  socket
    .setNoDelay()
    .on("error", () => {})
    .on("data", (chunk: Buffer) =>
      recorder.hold(chunk.length) ? reports.push(chunk) : socket.destroy(),
    );
}

/** Serves a mock server through a command that the client starts as its stdio server. */
export async function pipeVenue(
  play: Play,
  openTape: OpenTape,
  recorder: Recorder,
): Promise<Venue> {
  const folder = await mkdtemp(join(tmpdir(), "tenon-"));
  const relay = join(folder, "server.cjs");
  const address = join(process.platform === "win32" ? "\\\\?\\pipe" : "", folder, "pipe");
  const sockets = new Map<Socket, Promise<unknown>>();
  const server = createServer((socket) => {
    sockets.set(socket, new Promise((resolve) => socket.on("close", resolve)));
    attend(socket, play, openTape(), recorder);
  });
  await Promise.all([writeFile(relay, RELAY), once(server.listen(address), "listening")]);
  return {
    words: [process.execPath, relay, address],
    async close() {
      await within(LAST_WORDS_MS, Promise.all(sockets.values()));
      for (const socket of sockets.keys()) socket.destroy();
      await once(server.close(), "close");
      await rm(folder, { recursive: true, force: true });
    },
  };
}
