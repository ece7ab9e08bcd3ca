import type { Readable, Writable } from "node:stream";
import type { Recorder } from "../../conformance/recorder.js";
import { messageOf } from "../../protocol/text.js";
import { launch, type Command, type Exit } from "../../transports/stdio/launch.js";
import { messageLines, stderrLines, type Listener } from "./listen.js";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR2"] as const;

/** Copies a stream, and gives the function that stops it from waiting for a slow reader. */
function relay(source: Readable, sink: Writable, listener: Listener): () => void {
  let patient = true;
  source.on("data", (chunk: Buffer) => {
    listener.push(chunk);
    if (!sink.write(chunk) && patient) source.pause();
  });
  source.once("end", () => listener.end());
  sink.on("drain", () => source.resume());
  // The writer would have found its pipe broken, and so it must now.
  sink.on("error", () => source.destroy());
  return () => {
    patient = false;
    source.resume();
  };
}

function flushed(sink: Writable): Promise<unknown> {
  return new Promise((resolve) => sink.write("", resolve));
}

/** Stands in for a stdio server: passes this process's streams and signals on, and records. */
export async function tapStdio(target: Command, recorder: Recorder): Promise<Exit> {
  const tape = recorder.open("stdio", [target.command, ...(target.args ?? [])]);
  // The host chose this process's environment with the server in mind.
  const env = { ...process.env, ...target.env };
  const { child, exited } = await launch({ ...target, env }).catch((error: unknown) => {
    tape({ kind: "end", from: "server", error: messageOf(error) });
    throw error;
  });

  const forward = (signal: NodeJS.Signals): void => {
    tape({ kind: "note", text: `The tap passed ${signal} on to the server.` });
    child.kill(signal);
  };
  for (const signal of SIGNALS) process.on(signal, forward);

  relay(process.stdin, child.stdin, messageLines(tape, "client"));
  process.stdin.once("end", () => child.stdin.end());
  const outputs = [
    relay(child.stdout, process.stdout, messageLines(tape, "server")),
    relay(child.stderr, process.stderr, stderrLines(tape)),
  ];
  // What is left in the pipes is bounded, and is thrown away unless it is read soon.
  child.once("exit", () => outputs.forEach((hurry) => hurry()));

  const exit = await exited;
  tape({ kind: "exit", from: "server", ...exit });
  for (const signal of SIGNALS) process.off(signal, forward);
  process.stdin.destroy();
  await Promise.all([flushed(process.stdout), flushed(process.stderr)]);
  return exit;
}
