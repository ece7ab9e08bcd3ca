import { group } from "../../conformance/rules/view.js";
import { idKey } from "../../transcript/envelope.js";
import type { Transcript } from "../../transcript/format.js";
import {
  asText,
  clip,
  dig,
  isRecord,
  readJson,
  writeJson,
  type JsonRecord,
} from "../../transcript/json.js";
import { pairTranscript } from "../../transcript/pair-transcript.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { cuesOf, framesOf, type Line } from "./cues.js";
import { differences, type Ignores } from "./difference.js";
import { forLiveClient } from "./dynamic-values.js";
import { nameOf, type Mismatch } from "./mismatch.js";

/** Where the messages that belong to one request are sent. */
export interface Outlet {
  send(text: string): void;
  /** Sends the final response. `status` is used over HTTP. */
  end(text: string, status: number): void;
}

/** The options of a `ReplayServer`. */
export interface UnderstudyOptions {
  ignores: Ignores;
  onMismatch(mismatch: Mismatch): void;
  /** Sends a message that belongs to no request. */
  aside(text: string): void;
}

/**
 * The methods whose parameters need not match the recording. They say who the client is and what it
 * wants to be notified of.
 */
const ANY_PARAMS =
  /^(initialize|server\/discover|subscriptions\/listen|logging\/setLevel|notifications\/.*)$/;

/**
 * Returns the part of a request or response by which it is matched. Dynamic values count here,
 * because the live client got them from the recording.
 */
function essence({ method, params, result, error }: JsonRecord): unknown {
  if (method === undefined) return { result, error: dig(error, "code") };
  if (ANY_PARAMS.test(asText(method)) || !isRecord(params)) return { params: { arguments: {} } };
  const { _meta, ...rest } = params;
  return { params: { arguments: {}, ...rest } };
}

/** Plays the server's side of a transcript to a live client, in whatever order that client asks. */
export class Understudy {
  readonly #cues: Map<RecordedMessage | undefined, Line[]>;
  /** The recorded client's requests and notifications, by name. */
  readonly #recorded: Map<string, RecordedMessage[]>;
  /** For each name, the index of the first message that may not have been played yet. */
  readonly #next = new Map<string, number>();
  readonly #played = new Set<RecordedMessage>();
  /** For each recorded request that is being played, the live request that matched it. */
  readonly #running = new Map<RecordedMessage, { live: JsonRecord; outlet: Outlet }>();
  /** The requests that were sent to the live client and await its answer, by id. */
  readonly #asked = new Map<string, RecordedMessage>();

  constructor(
    transcript: Transcript,
    private readonly options: UnderstudyOptions,
  ) {
    const frames = framesOf(pairTranscript(transcript).sessions);
    this.#cues = cuesOf(frames);
    const sent = frames.flatMap(({ from, messages }) => (from === "client" ? messages : []));
    // A request that was refused at the HTTP level, say for a missing token, was sent again later.
    const playable = sent.filter(({ kind, response, frame }) => {
      return kind !== "response" && (response || (frame.exchange?.response?.status ?? 0) < 300);
    });
    this.#recorded = group(playable, ({ body }) => nameOf(body));
  }

  /** Sends what the recorded server sent before the client's first message. */
  begin(): void {
    this.#play(undefined);
  }

  /** Handles a line or body from the client. Returns whether it will get a response. */
  receive(text: string, outlet: Outlet): boolean {
    const value = readJson(text);
    if (!Array.isArray(value)) return this.#take(value, text, outlet);
    const answers: string[] = [];
    let owed = Infinity;
    const finish = (): void =>
      void (answers.length === owed && outlet.end(`[${answers.join(",")}]`, 200));
    const gather: Outlet = { send: outlet.send, end: (answer) => (answers.push(answer), finish()) };
    owed = value.filter((element) => this.#take(element, writeJson(element), gather)).length;
    if (owed > 0) finish();
    return owed > 0;
  }

  /** Abandons the requests that reply on this channel, because the client has stopped waiting. */
  drop(outlet: Outlet): void {
    for (const [recorded, running] of this.#running) {
      if (running.outlet === outlet) this.#running.delete(recorded);
    }
  }

  #take(live: unknown, text: string, outlet: Outlet): boolean {
    if (!isRecord(live)) {
      this.options.onMismatch({
        what: `The client sent no message: ${clip(text)}`,
        differences: [],
      });
      outlet.end(
        refusal(null, live === undefined ? -32700 : -32600, "That is no JSON-RPC message."),
        400,
      );
      return true;
    }
    if (!("method" in live)) {
      this.#takeAnswer(live);
      return false;
    }
    if (live.method === "notifications/cancelled") {
      for (const [recorded, running] of this.#running) {
        if (running.live.id === dig(live, "params", "requestId")) this.#running.delete(recorded);
      }
    }
    const isRequest = "id" in live;
    const recorded = this.#match(live);
    if (recorded && isRequest) this.#running.set(recorded, { live, outlet });
    if (recorded) this.#play(recorded);
    else if (isRequest) this.#improvise(live, outlet);
    return isRequest;
  }

  /** Finds the first matching message that has not been played, or else the last that matches. */
  #match(live: JsonRecord): RecordedMessage | undefined {
    const name = nameOf(live);
    const candidates = this.#recorded.get(name) ?? [];
    const same = ({ body }: RecordedMessage): boolean =>
      differences(essence(body), essence(live), this.options.ignores).length === 0;
    let next = this.#next.get(name) ?? 0;
    while (candidates[next] && this.#played.has(candidates[next]!)) next++;
    this.#next.set(name, next);
    for (let candidate; (candidate = candidates[next]); next++) {
      if (this.#played.has(candidate) || !same(candidate)) continue;
      this.#played.add(candidate);
      return candidate;
    }
    return candidates.findLast(same);
  }

  /** Answers a request that the recording does not hold. */
  #improvise(live: JsonRecord, outlet: Outlet): void {
    const { id, method } = live;
    if (method === "ping" || method === "logging/setLevel") {
      return outlet.end(writeJson({ jsonrpc: "2.0", id, result: {} }), 200);
    }
    const what = `${nameOf(live)} is not in the recording`;
    // A client may probe for the stateless era first. This error makes it use the handshake.
    if (method === "server/discover") return outlet.end(refusal(id, -32600, `${what}.`), 400);
    const [nearest] = this.#recorded.get(nameOf(live)) ?? [];
    const found = nearest
      ? differences(essence(nearest.body), essence(live), this.options.ignores)
      : [];
    const detail = nearest ? `${what} with these parameters` : what;
    if (!this.options.ignores(asText(method)))
      this.options.onMismatch({ what: detail, entry: nearest?.entry, differences: found });
    outlet.end(refusal(id, nearest ? -32602 : -32601, `${detail}.`), 200);
  }

  #takeAnswer(live: JsonRecord): void {
    const question = this.#asked.get(idKey(live.id));
    this.#asked.delete(idKey(live.id));
    const recorded = question?.response;
    if (!recorded) return;
    const found = differences(essence(recorded.body), essence(live), this.options.ignores);
    if (found.length > 0 && !this.options.ignores(question.method)) {
      const what = `The client's answer to ${question.method} differs`;
      this.options.onMismatch({ what, entry: recorded.entry, differences: found });
    }
    this.#play(recorded);
  }

  #play(cue: RecordedMessage | undefined): void {
    for (const { said, owner } of this.#cues.get(cue) ?? []) {
      const running = owner && this.#running.get(owner);
      if (!("body" in said)) this.options.aside(said.text);
      else if (!owner || running) this.#say(said, owner);
    }
  }

  #say(said: RecordedMessage, owner?: RecordedMessage): void {
    const { live = {}, outlet } = (owner && this.#running.get(owner)) ?? {};
    const unwanted = dig(live, "params", "_meta", "progressToken") === undefined;
    if (said.method === "notifications/progress" && unwanted) return;
    if (said.kind === "request") this.#asked.set(idKey(said.id), said);
    const text = writeJson(owner ? forLiveClient(said, live) : said.body);
    if (!outlet || !owner) return this.options.aside(text);
    if (said.kind !== "response") return outlet.send(text);
    this.#running.delete(owner);
    outlet.end(text, said.frame.exchange?.response?.status ?? 200);
  }
}

function refusal(id: unknown, code: number, message: string): string {
  return writeJson({ jsonrpc: "2.0", id, error: { code, message } });
}
