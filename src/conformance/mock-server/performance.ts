import type { ConnectionRecorder, Recorder } from "../../transcript/recorder.js";
import { launch, type Command, type Exit } from "../../util/process/launch.js";
import { stderrLines } from "../probe-client/bytes.js";
import { within } from "../probe-client/time.js";
import { pipeVenue } from "./pipe-venue.js";
import { Play, type Habits, type Scene } from "./play.js";
import { webVenue } from "./web-venue.js";

const GLANCE_MS = 100;
const GRACE_MS = 300;
/** A client that exceeds these limits in one scenario is taken to be in an endless loop. */
const MOST = { entries: 3000, characters: 32 * 1024 * 1024 };

/** The state that all the scenarios of one client check share. */
export interface Theatre {
  client: Command;
  recorder: Recorder;
  timeoutMs: number;
  signal?: AbortSignal;
}

/** The outcome of running the client against one scenario. */
export interface Performance {
  play: Play;
  /** The numbers that the run's connections have in the transcript. */
  connections: number[];
  /** Whether the client sent anything. */
  appeared: boolean;
  /** How the client's process ended. It is absent if the checker had to stop the client. */
  exit?: Exit;
  stderr: string[];
}

/** Starts the client once against one scenario, and waits until it exits or stays silent. */
export async function perform(
  theatre: Theatre,
  scene: Scene,
  habits: Habits,
): Promise<Performance> {
  const { client, recorder, timeoutMs, signal } = theatre;
  signal?.throwIfAborted();
  const play = new Play(scene, { ...habits }, timeoutMs);
  const performed: Performance = { play, connections: [], appeared: false, stderr: [] };
  const tapes: ConnectionRecorder[] = [];
  const start = performance.now();
  let deadline = start + 2 * timeoutMs;
  let [entries, characters] = [0, 0];
  const exhausted = (): boolean =>
    recorder.full || entries > MOST.entries || characters > MOST.characters;
  const openTape = (): ConnectionRecorder => {
    const tape = recorder.open(habits.transport, undefined, habits.revision, scene.name);
    performed.connections.push(recorder.transcript.entries.at(-1)?.connection ?? 0);
    tapes.push(tape);
    return (happening) => {
      if (exhausted()) return;
      entries++;
      characters += happening.kind === "message" ? happening.text.length : 0;
      performed.appeared = true;
      deadline = Math.min(performance.now() + timeoutMs / 2, start + 4 * timeoutMs);
      tape(happening);
      if (exhausted()) play.end();
    };
  };

  const venue = await (habits.transport === "http" ? webVenue : pipeVenue)(
    play,
    openTape,
    recorder,
  );
  try {
    const running = await launch({ ...client, args: [...(client.args ?? []), ...venue.words] });
    const errors = stderrLines((line) => performed.stderr.push(line));
    running.child.stdout.resume();
    running.child.stderr.on("data", errors.push);
    while (!performed.exit && !exhausted() && !signal?.aborted) {
      if (await within(GLANCE_MS, running.exited)) performed.exit = await running.exited;
      else if (performance.now() > deadline && play.asking === 0) break;
    }
    if (!performed.exit) {
      // This stops recording, because what follows is caused by the checker and not by the client.
      entries = Infinity;
      await running.stop(GRACE_MS);
    }
    errors.end();
  } finally {
    play.end();
    await venue.close();
  }
  entries = Infinity;
  for (const text of performed.stderr) tapes.at(-1)?.({ kind: "stderr", from: "client", text });
  for (const tape of tapes) {
    if (performed.exit) tape({ kind: "exit", from: "client", ...performed.exit });
    else tape({ kind: "timeout", from: "client", ms: timeoutMs / 2 });
  }
  return performed;
}
