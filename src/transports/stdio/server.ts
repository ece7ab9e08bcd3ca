// A server on stdio reads messages from stdin, a line each, and writes its own to stdout. When the
// client stops reading stdout, the server pauses reading stdin, so that answers cannot pile up.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/stdio
import { encode, peekId, refuseUnread } from "../../jsonrpc/codec.js";
import { ErrorCode } from "../../jsonrpc/errors.js";
import { limitText } from "../../protocol/limits.js";
import type { Servable } from "../../session/server/binding.js";
import type { CaughtUp, Reply, TrafficListener } from "../../session/transport.js";
import { waitAtMost } from "../../util/async.js";
import { KEEPING_UP_BYTES } from "../../util/budget.js";
import { validateStdioOptions } from "../../util/option-checks.js";
import { LineWriter } from "../../util/process/line-writer.js";
import { onTerminationSignals, reserveStdout } from "../../util/process/own-process.js";
import { withDebug } from "../debug.js";
import { LineReader } from "../lines.js";

/** How a server behaves on stdio. */
export interface StdioOptions {
  /** Runs after the last answer has been written, before the process exits. */
  onClose?: () => unknown;
  onTraffic?: TrafficListener;
}

/** Shorter answers are always sent, since an error in their place would save no memory. */
const SMALL_ANSWER_CHARS = 1024;

let isServing = false;

/**
 * Serves the client that started this process. When the client leaves, the process exits.
 *
 * @example
 * await serveStdio(server, { onClose: () => database.close() });
 */
export async function serveStdio(server: Servable, options: StdioOptions = {}): Promise<void> {
  validateStdioOptions(options);
  const { stdin, stdout, stderr } = process;
  if (isServing) throw new Error("serveStdio was called twice, but a process has only one stdin.");
  isServing = true;
  const write = reserveStdout();
  const binding = server.bind();
  const { limits } = binding;
  const onTraffic = withDebug(options.onTraffic);
  // A relay gathers answers for longer, which saves about a quarter of the CPU in the benchmark's row
  // `gateway-stdio-http`.
  const writer = new LineWriter(stdout, write, binding.isRelaying ? setImmediate : undefined);
  const isStalled = (): boolean => writer.unsentBytes > limits.unsentBytes;
  const put = (text?: string): boolean => {
    if (text === undefined) return true;
    onTraffic?.("server", text);
    writer.push(text);
    return true;
  };
  // Reading stops once the client has stalled, but the calls that are running still bring answers.
  const answer = (text?: string): boolean => {
    if (!text || text.length < SMALL_ANSWER_CHARS || writer.unsentBytes <= limits.runningBytes)
      return put(text);
    const id = peekId(text);
    const message = `The answer was dropped: the client has left more unread than ${limitText(limits, "runningBytes")}. The request was served, and may have taken effect.`;
    const error = { code: ErrorCode.InternalError, message };
    return put(id === null ? text : encode({ kind: "error", id, error }));
  };
  let leaving = false;
  // All who wait for the client share one promise.
  let catchingUp: Promise<void> | undefined;
  let onCaughtUp = (): void => {};
  const caughtUp: CaughtUp = () => {
    if (leaving || (writer.unsentBytes < KEEPING_UP_BYTES && !isStalled())) return;
    return (catchingUp ??= new Promise((resolve) => (onCaughtUp = resolve)));
  };
  const reply: Reply = { send: (text) => !isStalled() && put(text), end: answer, caughtUp };
  const connection = binding.accept(reply, { caller: "local" });

  // Lines that were read before the client stalled wait here, so that its answers cannot pile up.
  const waiting: string[] = [];
  const take = (line: string): void => {
    if (waiting.length > 0 || isStalled()) return void (waiting.push(line) && stdin.pause());
    onTraffic?.("client", line);
    connection.receive(line);
  };
  const tooLarge = `it is larger than ${limitText(limits, "messageBytes")}`;
  let unanswered: string | undefined;
  const reader = new LineReader(limits.messageBytes, {
    line: (line) => line.trim() !== "" && take(line),
    oversize(head) {
      const refusal = refuseUnread(tooLarge, head);
      unanswered = refusal.id === null ? head : undefined;
      connection.reject(refusal);
    },
    // Some clients write the id last, and would otherwise wait for their timeout.
    skipped(tail) {
      const refusal =
        unanswered === undefined ? undefined : refuseUnread(tooLarge, unanswered, tail);
      if (refusal && refusal.id !== null) connection.reject(refusal);
    },
  });

  const failed = (error: unknown, during: string): void => {
    binding.report(error, during);
    process.exitCode = 1;
  };
  let canAnswer = true;
  async function leave(): Promise<void> {
    if (leaving) return;
    leaving = true;
    onCaughtUp();
    await binding.stopAll();
    connection.close();
    await connection.drain();
    writer.flush();
    const written = new Promise((flushed) => write("", flushed));
    if (canAnswer) await waitAtMost(limits.drainMs, written);
    if (canAnswer && stdout.writableLength > 0) {
      const limit = limitText(limits, "drainMs");
      failed(new Error(`The client did not read the last answers within ${limit}.`), "stdio");
    }
    await (async () => options.onClose?.())().catch((error: unknown) => failed(error, "onClose"));
    // The last lines of the log may be the audit records of the calls that were stopped.
    await waitAtMost(limits.shutdownMs, new Promise((flushed) => stderr.write("", flushed)));
    process.exit();
  }

  // A client that has gone takes the reader of stderr with it, which must not cut a rollback short.
  stderr.on("error", () => {});
  stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (canAnswer && error.code !== "EPIPE") failed(error, "stdio");
    canAnswer = false;
    void leave();
  });
  function resume(): void {
    catchingUp = undefined;
    onCaughtUp();
    connection.resume();
    waiting.splice(0).forEach(take);
    if (waiting.length === 0) stdin.resume();
  }
  // During `drain` the stream still holds all that it has written, so new answers would double that.
  stdout.on("drain", () => setImmediate(resume));
  stdin.on("data", (chunk: Buffer) => {
    reader.push(chunk);
    writer.flush();
  });
  stdin.on("error", () => void leave());
  stdin.on("end", () => {
    reader.end();
    for (const line of waiting.splice(0)) connection.receive(line);
    void leave();
  });
  onTerminationSignals(() => void leave());
}
