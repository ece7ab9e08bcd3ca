import type { ConnectionRecorder, Recorder } from "../../transcript/recorder.js";
import { launch, type Command, type Exit } from "../../util/process/launch.js";
import { stderrLineSink } from "../probe-client/bytes.js";
import { settlesWithin } from "../probe-client/time.js";
import { httpMockTransport } from "./http.js";
import { MockServer, type ClientProfile, type Scenario } from "./server.js";
import { stdioMockTransport } from "./stdio.js";

const EXIT_POLL_MS = 100;
const GRACE_MS = 300;
/** A client that exceeds these limits in one scenario is taken to be in an endless loop. */
const LIMITS = { entries: 3000, characters: 32 * 1024 * 1024 };

/** The state that all the scenarios of one client check share. */
export interface ClientCheck {
  client: Command;
  recorder: Recorder;
  timeoutMs: number;
  signal?: AbortSignal;
}

/** The outcome of running the client against one scenario. */
export interface ScenarioRun {
  mock: MockServer;
  /** The numbers that the run's connections have in the transcript. */
  connections: number[];
  /** Whether the client sent anything. */
  sentAnything: boolean;
  /** How the client's process ended. It is absent if the checker had to stop the client. */
  exit?: Exit;
  stderr: string[];
}

/** Starts the client once against one scenario, and waits until it exits or stays silent. */
export async function runScenario(
  check: ClientCheck,
  scenario: Scenario,
  profile: ClientProfile,
): Promise<ScenarioRun> {
  const { client, recorder, timeoutMs, signal } = check;
  signal?.throwIfAborted();
  const mock = new MockServer(scenario, { ...profile }, timeoutMs);
  const run: ScenarioRun = { mock, connections: [], sentAnything: false, stderr: [] };
  const recorders: ConnectionRecorder[] = [];
  const start = performance.now();
  let deadline = start + 2 * timeoutMs;
  let [entries, characters] = [0, 0];
  const exhausted = (): boolean =>
    recorder.full || entries > LIMITS.entries || characters > LIMITS.characters;
  const openRecorder = (): ConnectionRecorder => {
    const record = recorder.open(profile.transport, undefined, profile.revision, scenario.name);
    run.connections.push(recorder.transcript.entries.at(-1)?.connection ?? 0);
    recorders.push(record);
    return (entryData) => {
      if (exhausted()) return;
      entries++;
      characters += entryData.kind === "message" ? entryData.text.length : 0;
      run.sentAnything = true;
      deadline = Math.min(performance.now() + timeoutMs / 2, start + 4 * timeoutMs);
      record(entryData);
      if (exhausted()) mock.end();
    };
  };

  const transport = await (profile.transport === "http" ? httpMockTransport : stdioMockTransport)(
    mock,
    openRecorder,
    recorder,
  );
  try {
    const running = await launch({ ...client, args: [...(client.args ?? []), ...transport.args] });
    const errors = stderrLineSink((line) => run.stderr.push(line));
    running.child.stdout.resume();
    running.child.stderr.on("data", errors.push);
    while (!run.exit && !exhausted() && !signal?.aborted) {
      if (await settlesWithin(EXIT_POLL_MS, running.exited)) run.exit = await running.exited;
      else if (performance.now() > deadline && mock.pendingRequests === 0) break;
    }
    if (!run.exit) {
      // This stops recording, because what follows is caused by the checker and not by the client.
      entries = Infinity;
      await running.stop(GRACE_MS);
    }
    errors.end();
  } finally {
    mock.end();
    await transport.close();
  }
  entries = Infinity;
  for (const text of run.stderr) recorders.at(-1)?.({ kind: "stderr", from: "client", text });
  for (const record of recorders) {
    if (run.exit) record({ kind: "exit", from: "client", ...run.exit });
    else record({ kind: "timeout", from: "client", ms: timeoutMs / 2 });
  }
  return run;
}
