// A client on stdio starts its server as a child process, and exchanges lines with it.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/stdio
import { refuseUnread } from "../../jsonrpc/codec.js";
import { limitText } from "../../protocol/limits.js";
import { ClientError } from "../../session/client/errors.js";
import type { ClientTransport, Inbox } from "../../session/transport.js";
import { validateStdioTarget } from "../../util/option-checks.js";
import { withheldProxyVariables } from "../../util/process/child-environment.js";
import { launch, type Command, type Exit, type Launched } from "../../util/process/launch.js";
import { LineWriter } from "../../util/process/line-writer.js";
import { printable, STDERR_MARK } from "../../util/text.js";
import { LineReader } from "../lines.js";
import { FramingWatch } from "./framing-watch.js";

/** A server to start, and where its stderr goes. */
export interface StdioTarget extends Command {
  /** Gets the server's stderr as it comes. Without it, only the end is kept, for error messages. */
  onStderr?: (text: string) => void;
}

const STDERR_KEPT = 2000;
/**
 * Requests that many sockets bring in one turn share a write, which saves about a quarter of the CPU
 * in the row `gateway-http-stdio`. It is taken now, so that a test's fake timers do not hold it up.
 */
const afterPoll = globalThis.setImmediate;

function exitError({ command, env }: Command, exit: Exit, stderr: string): ClientError {
  const { code, signal, failure } = exit;
  if (failure) return new ClientError("closed", failure.message, { cause: failure.cause });
  const [withheld] = code ? withheldProxyVariables(env) : [];
  const hint = withheld
    ? ` It was not given ${withheld}, which holds a password. If it needs that, put it in its env.`
    : "";
  const how = signal ? `was ended by ${signal}` : `exited with code ${code}`;
  const said = stderr.trim() && `${STDERR_MARK}\n${printable(stderr.trim())}`;
  return new ClientError("closed", `The server "${command}" ${how}.${hint}${said}`);
}

function readerFor(inbox: Inbox): LineReader {
  const tooLarge = `The server sent a message larger than ${limitText(inbox.limits, "messageBytes")}.`;
  let start = "";
  const failAnswered = (tail?: string): boolean => {
    const { id, isResponse } = refuseUnread(tooLarge, start, tail);
    if (id === null || !isResponse) return false;
    inbox.failed(id, new ClientError("invalid", tooLarge));
    return true;
  };
  return new LineReader(inbox.limits.messageBytes, {
    line: (line) => line.trim() !== "" && inbox.message(line),
    oversize(head) {
      start = head;
      if (!failAnswered()) inbox.warning(tooLarge);
    },
    skipped: failAnswered,
  });
}

/** Reaches a server by starting it. Closing ends its whole process tree. */
export function stdioTransport(target: StdioTarget): ClientTransport {
  validateStdioTarget(target);
  let starting: Promise<Launched> | undefined;
  let send: ClientTransport["send"] = () => {};
  let flush = (): void => {};
  let readToEnd = (): void => {};
  async function close(): Promise<void> {
    flush();
    const launched = await starting?.catch(() => undefined);
    readToEnd();
    await launched?.stop();
  }
  return {
    async start(inbox) {
      const { child, exited, stop } = await (starting = launch(target));
      const reader = readerFor(inbox);
      const writer = new LineWriter(child.stdin, (chunk) => child.stdin.write(chunk), afterPoll);
      let stderr = "";
      const framing = new FramingWatch(inbox);
      let mayPause = true;
      child.stdout.on("data", (chunk: Buffer) => {
        reader.push(chunk);
        framing.read(chunk);
        const pause = mayPause && inbox.caughtUp?.();
        if (!pause) return;
        child.stdout.pause();
        void pause.then(() => child.stdout.resume());
      });
      // A server cannot end while its write is blocked, and what it leaves in the pipe must be read.
      readToEnd = () => {
        mayPause = false;
        child.stdout.resume();
      };
      child.once("exit", readToEnd);
      child.stderr.setEncoding("utf8").on("data", (text: string) => {
        stderr = (stderr + text).slice(-STDERR_KEPT);
        target.onStderr?.(text);
      });
      // A server that has closed its stdout can never answer, even if it lives on.
      child.stdout.on("end", () => void stop());
      void exited.then((exit) => {
        reader.end();
        inbox.closed(exitError(target, exit, stderr));
      });
      flush = writer.flush;
      send = ({ text, id, method }) => {
        if (id !== undefined && !framing.admits(id, method)) return;
        if (writer.unsentBytes <= inbox.limits.unsentBytes) return writer.push(text);
        const stalled = `The server is not reading: more is unsent than ${limitText(inbox.limits, "unsentBytes")}.`;
        if (id === undefined) inbox.warning(stalled);
        else inbox.failed(id, new ClientError("network", stalled));
      };
    },
    send: (message) => send(message),
    stopProcess: close,
    close,
  };
}
