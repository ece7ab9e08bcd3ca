import { withUnfinishedNotes } from "../../transcript/check-notes.js";
import type { Transcript, TransportName } from "../../transcript/format.js";
import { Recorder } from "../../transcript/recorder.js";
import { secretsIn } from "../../transcript/redaction.js";
import type { SpecRevision } from "../../transcript/revisions.js";
import { launch, type Command } from "../../util/process/launch.js";
import type { CallPlan } from "../call-plan.js";
import { ProbeClient, type Timeouts } from "./client.js";
import { HttpProbeConnection, type HttpCheckTarget } from "./http.js";
import { ProbeReceiver } from "./receiver.js";
import { StdioProbeConnection } from "./stdio.js";

const SHORTENED_TIMEOUT_MS = 2500;
/** Once the transcript has used this share of its memory, no more reads or tool calls are made. */
const SHARE_FOR_CALLS = 0.5;

/** The state that all the connections of one server check share. */
export class ServerCheckRun {
  readonly recorder: Recorder;
  readonly timeouts: Timeouts;
  /** The notes that the report gets besides its findings. */
  readonly notes = new Set<string>();
  /** The reasons why the check could not finish. */
  readonly unfinished = new Set<string>();
  transport: TransportName;
  /** Whether an event stream has been opened and closed, to find out the transport. */
  hasClosedStream = false;
  readonly #connections = new Map<ProbeClient, number>();
  readonly #activity = { respondedAt: 0 };
  readonly #discarded = new Set<number | undefined>();

  constructor(
    public target: Command | HttpCheckTarget,
    readonly calls: CallPlan,
    readonly timeoutMs: number,
  ) {
    const secrets = secretsIn("url" in target ? target.headers : target.env);
    this.recorder = new Recorder({ source: "tenon check", subject: "server", secrets });
    this.transport = "url" in target ? "http" : "stdio";
    this.timeouts = {
      ms: timeoutMs,
      shorten: () => (this.timeouts.ms = Math.min(timeoutMs, SHORTENED_TIMEOUT_MS)),
    };
  }

  /** The clients that have been connected and not discarded. */
  get clients(): ProbeClient[] {
    return [...this.#connections.keys()];
  }

  /**
   * Whether the transcript is too large for more reads and calls. If so, the report gets a note.
   */
  get isNearlyFull(): boolean {
    const full = this.recorder.used > SHARE_FOR_CALLS;
    if (full) this.notes.add("The answers were so large that some reads and calls were left out.");
    return full;
  }

  /** Launches the server's process or prepares an HTTP connection. Nothing is sent yet. */
  async connect(revision: SpecRevision): Promise<ProbeClient> {
    const { target, transport, recorder } = this;
    const server = "url" in target ? target : await launch(target);
    const name = "url" in target ? target.url : [target.command, ...(target.args ?? [])];
    const receiver = new ProbeReceiver(
      recorder.open(transport, name, revision),
      transport === "http",
      recorder,
      "url" in target ? this.#activity : undefined,
    );
    const number = recorder.transcript.entries.at(-1)?.connection ?? 0;
    const connection =
      "url" in server
        ? new HttpProbeConnection(server, recorder, receiver)
        : new StdioProbeConnection(server, receiver);
    const client = new ProbeClient(revision, transport, receiver, connection, this.timeouts);
    this.#connections.set(client, number);
    return client;
  }

  /** Leaves these connections out of the transcript, because they show nothing about the server. */
  discard(clients: ProbeClient[]): void {
    for (const client of clients) {
      this.#discarded.add(this.#connections.get(client));
      this.#connections.delete(client);
    }
  }

  /** Returns the transcript without the discarded connections. Its last notes say what is missing. */
  transcript(): Transcript {
    const { header, entries } = this.recorder.transcript;
    const kept = entries.filter((entry) => !this.#discarded.has(entry.connection));
    return withUnfinishedNotes({ header, entries: kept }, this.unfinished);
  }
}
