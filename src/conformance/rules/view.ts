import { opposite, type Side } from "../../transcript/format.js";
import { dig } from "../../transcript/json.js";
import { META, type SpecRevision } from "../../transcript/revisions.js";
import type {
  Frame,
  PairedTranscript,
  RecordedConnection,
  RecordedExchange,
  RecordedMessage,
  RecordedSession,
} from "../../transcript/types.js";
import { group } from "../../util/group.js";
import { irregularityOf, type Irregularity } from "./irregular.js";
import { outagesOf } from "./outages.js";

/** Whether a log has kept all of a frame, and of the requests or responses that are paired with it. */
function isWhole({ partial, messages }: Frame): boolean {
  return (
    !partial && !messages.some(({ request, response }) => (request ?? response)?.frame.partial)
  );
}

/** The part of a transcript that a rule judges: one side's behaviour in one revision. */
export class RuleView {
  readonly other: Side;
  readonly sessions: RecordedSession[];
  readonly connections: RecordedConnection[];
  /** The frames and the messages that the judged side sent. */
  readonly frames: Frame[];
  readonly sent: RecordedMessage[];
  /**
   * The judged side's messages, except responses to requests that may have been read in another
   * era.
   */
  readonly inRevision: RecordedMessage[];
  /** The frames that the other side sent, except those that were lost in an outage. */
  readonly received: Frame[];
  /** The exchanges of Streamable HTTP. */
  readonly exchanges: RecordedExchange[];
  /** The other side's regular requests, which are those that have no `Irregularity`. */
  readonly requests: RecordedMessage[];
  readonly #byMethod: Map<string, RecordedMessage[]>;
  readonly #irregular: Map<Irregularity | undefined, RecordedMessage[]>;
  readonly #sentByMethod: Map<string, RecordedMessage[]>;

  constructor(
    readonly transcript: PairedTranscript,
    readonly revision: SpecRevision,
    readonly side: Side,
  ) {
    this.other = opposite(side);
    this.sessions = transcript.sessions.filter((session) => session.revision === revision);
    this.connections = [...new Set(this.sessions.map(({ connection }) => connection))];
    const frames = this.sessions.flatMap((session) => session.frames).filter(isWhole);
    this.frames = frames.filter(({ from }) => from === side);
    this.sent = this.frames.flatMap(({ messages }) => messages);
    const lost = side === "server" ? outagesOf(transcript).lost : undefined;
    this.received = frames.filter((frame) => frame.from !== side && !lost?.has(frame));
    this.exchanges = this.sessions.flatMap(({ connection, exchanges }) =>
      connection.transport === "http"
        ? exchanges.filter(({ body }) => !body || !lost?.has(body))
        : [],
    );
    const asked = this.received
      .flatMap(({ messages }) => messages)
      .filter(({ kind }) => kind === "request");
    this.#irregular = group(asked, (request) => irregularityOf(request, revision));
    this.requests = this.#irregular.get(undefined) ?? [];
    const ambiguous = new Set<RecordedMessage | undefined>(
      transcript.supported.size > 1
        ? [...this.irregular("missing-meta"), ...this.irregular("headers")]
        : [],
    );
    this.inRevision = this.sent.filter(({ request }) => !ambiguous.has(request));
    this.#byMethod = group(this.requests, ({ method }) => method);
    this.#sentByMethod = group(
      this.sent.filter(({ kind }) => kind !== "response"),
      ({ method }) => method,
    );
  }

  /** Returns the other side's regular requests with these methods that got a response. */
  answered(...methods: string[]): RecordedMessage[] {
    return methods
      .flatMap((method) => this.#byMethod.get(method) ?? [])
      .filter(({ response }) => response);
  }

  /** Returns the other side's requests that have this irregularity. */
  irregular(irregularity: Irregularity): RecordedMessage[] {
    return this.#irregular.get(irregularity) ?? [];
  }

  /** Returns the requests and notifications with these methods that the judged side sent. */
  sentWith(...methods: string[]): RecordedMessage[] {
    return methods.flatMap((method) => this.#sentByMethod.get(method) ?? []);
  }

  /**
   * Returns the server's capabilities in a session, or `undefined` if the transcript lacks them.
   */
  serverCapabilities(session: RecordedSession): unknown {
    return (session.stateless ? this.transcript.discovered : session.initialize?.result)
      ?.capabilities;
  }

  /** Returns the client's capabilities at the time when a message was sent. */
  clientCapabilities({ session, params }: RecordedMessage): unknown {
    return session.stateless
      ? dig(params, "_meta", META.capabilities)
      : session.initialize?.params.capabilities;
  }
}
