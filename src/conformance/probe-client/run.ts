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

/** Which tools may be called besides the safe ones, and with what; `false` allows none at all. */
export type PlannedCalls = false | Readonly<Record<string, JsonRecord | true>>;

const SHORTENED_MS = 2500;
/** Once the transcript has taken this share of its memory, nothing more is read or called. */
const SHARE_FOR_CALLS = 0.5;

/** What the connections of one check have in common. */
export class Run {
  readonly recorder: Recorder;
  readonly patience: Patience;
  /** What the report should say besides its findings. */
  readonly notes = new Set<string>();
  /** The tools that some revision shows to be safe, and all that any revision lists. */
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

  /** The connections so far. */
  get callers(): Caller[] {
    return [...this.#connections.keys()];
  }

  /** Whether the transcript has grown so large that it should not grow much more. */
  get full(): boolean {
    const full = this.recorder.used > SHARE_FOR_CALLS;
    if (full) this.notes.add("The answers were so large that some reads and calls were left out.");
    return full;
  }

  /** Starts a process or a series of HTTP requests. Nothing is said yet. */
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

  /** Leaves connections out of the transcript, because they say nothing about the server. */
  discard(callers: Caller[]): void {
    for (const caller of callers) {
      this.#discarded.add(this.#connections.get(caller));
      this.#connections.delete(caller);
    }
  }

  /** Does work that changes a setting which an HTTP server might share between its sessions. */
  inTurn(work: () => Promise<void>): Promise<void> {
    if (this.transport === "stdio") return work();
    const done = this.#turn.then(work);
    this.#turn = done.catch(() => {});
    return done;
  }

  /** What was recorded. */
  transcript(): Transcript {
    const { header, entries } = this.recorder.transcript;
    return { header, entries: entries.filter((entry) => !this.#discarded.has(entry.connection)) };
  }
}
