import type { Readable, Writable } from "node:stream";
import { resolveLimits } from "../../protocol/limits.js";
import { CHUNK_BYTES } from "../../transcript/memory.js";
import type { Recorder } from "../../transcript/recorder.js";
import { launch, type Command, type Exit } from "../../util/process/launch.js";
import { messageOf } from "../../util/text.js";
import { stderrRecorder, stdioRecorder, type StreamRecorder } from "./stream-recorders.js";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR2"] as const;

const { unsentBytes } = resolveLimits();

/**
 * Copies a stream, pausing the source while the sink is full. It returns a function that raises the
 * number of bytes that may be buffered for a slow reader before the source is paused.
 */
function relay(
  source: Readable,
  sink: Writable,
  recorder: StreamRecorder,
): (bytes: number) => void {
  let [unsent, allowed] = [0, 0];
  const resumeIfRoom = (): void => void (unsent <= allowed && source.resume());
  source.on("data", (chunk: Buffer) => {
    const bytes = chunk.length + CHUNK_BYTES;
    recorder.push(chunk);
    unsent += bytes;
    const hasRoom = sink.write(chunk, () => {
      unsent -= bytes;
      resumeIfRoom();
    });
    if (!hasRoom && unsent > allowed) source.pause();
  });
  source.once("end", () => recorder.end());
  // Without the tap, the writer would have found its pipe broken, so it must find that now too.
  sink.on("error", () => source.destroy());
  return (bytes) => {
    allowed = Math.max(allowed, bytes);
    resumeIfRoom();
  };
}

/** Starts a stdio server, passes this process's streams and signals on to it, and records. */
export async function tapStdio(
  target: Command,
  recorder: Recorder,
  output: Writable,
): Promise<Exit> {
  const record = recorder.open("stdio", [target.command, ...(target.args ?? [])]);
  // The host chose this process's environment with the server in mind.
  const env = { ...process.env, ...target.env };
  const { child, exited } = await launch({ ...target, env }).catch((error: unknown) => {
    record({ kind: "end", from: "server", error: messageOf(error) });
    throw error;
  });

  const forward = (signal: NodeJS.Signals): void => {
    record({ kind: "note", text: `The tap passed ${signal} on to the server.` });
    child.kill(signal);
  };
  for (const signal of SIGNALS) process.on(signal, forward);

  relay(process.stdin, child.stdin, stdioRecorder(record, "client"));
  const outputs = [
    relay(child.stdout, output, stdioRecorder(record, "server")),
    relay(child.stderr, process.stderr, stderrRecorder(record)),
  ];
  process.stdin.once("end", () => {
    child.stdin.end();
    // Many servers exit at this point without waiting for a slow reader, so the tap buffers their
    // output and waits in their place.
    for (const allow of outputs) allow(unsentBytes);
  });
  // After the exit, what is left in the pipes is discarded unless it is read soon.
  child.once("exit", () => outputs.forEach((allow) => allow(2 * unsentBytes)));

  const exit = await exited;
  record({ kind: "exit", from: "server", ...exit });
  for (const signal of SIGNALS) process.off(signal, forward);
  process.stdin.destroy();
  await new Promise((resolve) => process.stderr.write("", resolve));
  return exit;
}
