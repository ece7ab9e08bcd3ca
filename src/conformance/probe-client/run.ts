import type { Transcript, TransportName } from "../../transcript/format.js";
import type { JsonRecord } from "../../transcript/json.js";
import { Recorder } from "../../transcript/recorder.js";
import { secretsIn } from "../../transcript/redaction.js";
import type { SpecRevision } from "../../transcript/revisions.js";
import { launch, type Command } from "../../util/process/launch.js";
import { Caller, type Patience } from "./caller.js";
import { Line } from "./line.js";
import { Pipe } from "./pipe.js";
import { Web, type Site } from "./web.js";

/**
 * The tools to call besides the safe ones, with their arguments. `false` forbids all tool calls.
 */
export type PlannedCalls = false | Readonly<Record<string, JsonRecord | true>>;

const SHORTENED_MS = 2500;
/** Once the transcript has used this share of its memory, no more reads or tool calls are made. */
const SHARE_FOR_CALLS = 0.5;

/** The state that all the connections of one server check share. */
export class Run {
  readonly recorder: Recorder;
  readonly patience: Patience;
  /** The notes that the report gets besides its findings. */
  readonly notes = new Set<string>();
  /** These name the tools that some revision marks as safe, and all that any revision lists. */
  readonly safe = new Set<string>();
  readonly listed = new Set<string>();
  transport: TransportName;
  readonly #connections = new Map<Caller, number>();
  readonly #discarded = new Set<number | undefined>();
  #turn: Promise<unknown> = Promise.resolve();

  constructor(
    public target: Command | Site,
    readonly calls: PlannedCalls,
    readonly timeoutMs: number,
    readonly allows: (name: string) => boolean = () => true,
  ) {
    const secrets = secretsIn("url" in target ? target.headers : target.env);
    this.recorder = new Recorder({ source: "tenon check", subject: "server", secrets });
    this.transport = "url" in target ? "http" : "stdio";
    this.patience = {
      ms: timeoutMs,
      spent: () => (this.patience.ms = Math.min(timeoutMs, SHORTENED_MS)),
    };
  }

  /** The clients that have been connected and not discarded. */
  get callers(): Caller[] {
    return [...this.#connections.keys()];
  }

  /**
   * Whether the transcript is too large for more reads and calls. If so, the report gets a note.
   */
  get full(): boolean {
    const full = this.recorder.used > SHARE_FOR_CALLS;
    if (full) this.notes.add("The answers were so large that some reads and calls were left out.");
    return full;
  }

  /** Launches the server's process or prepares an HTTP connection. Nothing is sent yet. */
  async connect(revision: SpecRevision): Promise<Caller> {
    const { target, transport, recorder } = this;
    const server = "url" in target ? target : await launch(target);
    const name = "url" in target ? target.url : [target.command, ...(target.args ?? [])];
    const line = new Line(recorder.open(transport, name, revision), transport === "http", recorder);
    const number = recorder.transcript.entries.at(-1)?.connection ?? 0;
    const link = "url" in server ? new Web(server, recorder, line) : new Pipe(server, line);
    const caller = new Caller(revision, transport, line, link, this.patience);
    this.#connections.set(caller, number);
    return caller;
  }

  /** Leaves these connections out of the transcript, because they show nothing about the server. */
  discard(callers: Caller[]): void {
    for (const caller of callers) {
      this.#discarded.add(this.#connections.get(caller));
      this.#connections.delete(caller);
    }
  }

  /** Runs work one at a time over HTTP, for settings that a server might share between sessions. */
  inTurn(work: () => Promise<void>): Promise<void> {
    if (this.transport === "stdio") return work();
    const done = this.#turn.then(work);
    this.#turn = done.catch(() => {});
    return done;
  }

  /** Returns the transcript without the discarded connections. */
  transcript(): Transcript {
    const { header, entries } = this.recorder.transcript;
    return { header, entries: entries.filter((entry) => !this.#discarded.has(entry.connection)) };
  }
}
