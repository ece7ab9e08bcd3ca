import { refuseUnread } from "../../jsonrpc/codec.js";
import { atMost } from "../../primitives/async.js";
import { limitText } from "../../protocol/limits.js";
import type { TrafficListener } from "../../session/seam.js";
import { Pipe } from "../../session/server/pipe.js";
import type { Server } from "../../session/server/server.js";
import { LineReader } from "../lines.js";
import { withDebug } from "./debug.js";
import { LineWriter } from "./writer.js";

/** How a server behaves on stdio. */
export interface StdioOptions {
  /** Runs after the last answer has been written, before the process exits. */
  onClose?: () => unknown;
  onTraffic?: TrafficListener;
}

let serving = false;

/** Keeps stdout for the protocol: whatever else is written to it goes to stderr. */
function takeStdout(): NodeJS.WriteStream["write"] {
  if (serving) throw new Error("serveStdio was called twice, but a process has only one stdin.");
  serving = true;
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = (...args: unknown[]) =>
    Reflect.apply(process.stderr.write, process.stderr, args) as boolean;
  return write;
}

/** Serves the client that started this process. When the client leaves, the process exits. */
export async function serveStdio(server: Server, options: StdioOptions = {}): Promise<void> {
  const { core } = server;
  const { limits } = core;
  const { stdin, stdout } = process;
  const write = takeStdout();
  const onTraffic = withDebug(options.onTraffic);
  const writer = new LineWriter(write);
  const isStalled = (): boolean => stdout.writableLength > limits.unsentBytes;
  const put = (text?: string): boolean => {
    if (text === undefined) return true;
    onTraffic?.("server", text);
    writer.push(text);
    return true;
  };
  const pipe = new Pipe(core, { send: (text) => !isStalled() && put(text), end: put }, "local");

  // Lines that were read before the client stalled wait here, so that its answers cannot pile up.
  const waiting: string[] = [];
  const take = (line: string): void => {
    if (waiting.length > 0 || isStalled()) return void (waiting.push(line) && stdin.pause());
    onTraffic?.("client", line);
    pipe.receive(line);
  };
  const tooLarge = `it is larger than ${limitText(limits, "messageBytes")}`;
  let unanswered: string | undefined;
  const reader = new LineReader(limits.messageBytes, {
    line: (line) => line.trim() !== "" && take(line),
    oversize(head) {
      const refusal = refuseUnread(tooLarge, head);
      unanswered = refusal.id === null ? head : undefined;
      pipe.serve(refusal, "");
    },
    // Some clients write the id last, and would otherwise wait for their timeout.
    skipped(tail) {
      const refusal =
        unanswered === undefined ? undefined : refuseUnread(tooLarge, unanswered, tail);
      if (refusal && refusal.id !== null) pipe.serve(refusal, "");
    },
  });

  let leaving = false;
  async function leave(canAnswer: boolean): Promise<void> {
    if (leaving) return;
    leaving = true;
    if (canAnswer) {
      await pipe.drain();
      writer.flush();
      await atMost(limits.shutdownMs, new Promise((flushed) => write("", flushed)));
    } else pipe.close();
    try {
      await options.onClose?.();
    } catch (error) {
      core.report(error, "onClose");
      process.exitCode = 1;
    }
    process.exit();
  }

  stdout.on("error", () => void leave(false));
  stdout.on("drain", () => {
    pipe.resume();
    waiting.splice(0).forEach(take);
    if (waiting.length === 0) stdin.resume();
  });
  stdin.on("data", (chunk: Buffer) => {
    reader.push(chunk);
    writer.flush();
  });
  stdin.on("error", () => void leave(true));
  stdin.on("end", () => {
    reader.end();
    for (const line of waiting.splice(0)) pipe.receive(line);
    void leave(true);
  });
  process.once("SIGTERM", () => void leave(true));
}
