import { idKey } from "../../transcript/envelope.js";
import type { Transcript } from "../../transcript/format.js";
import {
  clip,
  dig,
  isRecord,
  readJson,
  stringOrJson,
  writeJson,
  type JsonRecord,
} from "../../transcript/json.js";
import { pairTranscript } from "../../transcript/pair-transcript.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { group } from "../../util/group.js";
import { findDifferences, type IgnoreFilter } from "./difference.js";
import { forLiveClient } from "./dynamic-values.js";
import { messageName, type Mismatch } from "./mismatch.js";
import { framesOf, outputByTrigger, type ServerOutput } from "./triggers.js";

/** Where the messages that belong to one request are sent. */
export interface ReplyChannel {
  send(text: string): void;
  /** Sends the final response. `status` is used over HTTP. */
  end(text: string, status: number): void;
}

/** The options of a `ReplayServer`. */
export interface ReplayServerOptions {
  ignores: IgnoreFilter;
  onMismatch(mismatch: Mismatch): void;
  /** Sends a message that belongs to no request. */
  sendUnsolicited(text: string): void;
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
function matchedPart({ method, params, result, error }: JsonRecord): unknown {
  if (method === undefined) return { result, error: dig(error, "code") };
  if (ANY_PARAMS.test(stringOrJson(method)) || !isRecord(params))
    return { params: { arguments: {} } };
  const { _meta, ...rest } = params;
  return { params: { arguments: {}, ...rest } };
}

/** Plays the server's side of a transcript to a live client, in whatever order that client asks. */
export class ReplayServer {
  readonly #outputs: Map<RecordedMessage | undefined, ServerOutput[]>;
  /** The recorded client's requests and notifications, by name. */
  readonly #recorded: Map<string, RecordedMessage[]>;
  /** For each name, the index of the first message that may not have been played yet. */
  readonly #next = new Map<string, number>();
  readonly #played = new Set<RecordedMessage>();
  /** For each recorded request that is being played, the live request that matched it. */
  readonly #running = new Map<RecordedMessage, { live: JsonRecord; channel: ReplyChannel }>();
  /** The requests that were sent to the live client and await its answer, by id. */
  readonly #serverRequests = new Map<string, RecordedMessage>();

  constructor(
    transcript: Transcript,
    private readonly options: ReplayServerOptions,
  ) {
    const frames = framesOf(pairTranscript(transcript).sessions);
    this.#outputs = outputByTrigger(frames);
    const fromClient = frames.flatMap(({ from, messages }) => (from === "client" ? messages : []));
    // A request that was refused at the HTTP level, say for a missing token, was sent again later.
    const playable = fromClient.filter(({ kind, response, frame }) => {
      return kind !== "response" && (response || (frame.exchange?.response?.status ?? 0) < 300);
    });
    this.#recorded = group(playable, ({ body }) => messageName(body));
  }

  /** Sends what the recorded server sent before the client's first message. */
  begin(): void {
    this.#play(undefined);
  }

  /** Handles a line or body from the client. Returns whether it will get a response. */
  receive(text: string, channel: ReplyChannel): boolean {
    const value = readJson(text);
    if (!Array.isArray(value)) return this.#handleMessage(value, text, channel);
    const answers: string[] = [];
    // The number of answers is not known until every element of the batch has been handled.
    let expected = Infinity;
    const finish = (): void => {
      if (answers.length === expected) channel.end(`[${answers.join(",")}]`, 200);
    };
    const batchChannel: ReplyChannel = {
      send: channel.send,
      end(answer) {
        answers.push(answer);
        finish();
      },
    };
    expected = value.filter((element) =>
      this.#handleMessage(element, writeJson(element), batchChannel),
    ).length;
    if (expected > 0) finish();
    return expected > 0;
  }

  /** Abandons the requests that reply on this channel, because the client has stopped waiting. */
  drop(channel: ReplyChannel): void {
    for (const [recorded, running] of this.#running) {
      if (running.channel === channel) this.#running.delete(recorded);
    }
  }

  #handleMessage(live: unknown, text: string, channel: ReplyChannel): boolean {
    if (!isRecord(live)) {
      this.options.onMismatch({
        what: `The client sent no message: ${clip(text)}`,
        differences: [],
      });
      channel.end(
        errorResponse(null, live === undefined ? -32700 : -32600, "That is no JSON-RPC message."),
        400,
      );
      return true;
    }
    if (!("method" in live)) {
      this.#handleResponse(live);
      return false;
    }
    if (live.method === "notifications/cancelled") {
      for (const [recorded, running] of this.#running) {
        if (running.live.id === dig(live, "params", "requestId")) this.#running.delete(recorded);
      }
    }
    const isRequest = "id" in live;
    const recorded = this.#match(live);
    if (recorded && isRequest) this.#running.set(recorded, { live, channel });
    if (recorded) this.#play(recorded);
    else if (isRequest) this.#answerUnrecorded(live, channel);
    return isRequest;
  }

  /** Finds the first matching message that has not been played, or else the last that matches. */
  #match(live: JsonRecord): RecordedMessage | undefined {
    const name = messageName(live);
    const candidates = this.#recorded.get(name) ?? [];
    const same = ({ body }: RecordedMessage): boolean =>
      findDifferences(matchedPart(body), matchedPart(live), this.options.ignores).length === 0;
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
  #answerUnrecorded(live: JsonRecord, channel: ReplyChannel): void {
    const { id, method } = live;
    if (method === "ping" || method === "logging/setLevel") {
      return channel.end(writeJson({ jsonrpc: "2.0", id, result: {} }), 200);
    }
    const what = `${messageName(live)} is not in the recording`;
    // A client may probe for the stateless era first. This error makes it use the handshake.
    if (method === "server/discover")
      return channel.end(errorResponse(id, -32600, `${what}.`), 400);
    const [nearest] = this.#recorded.get(messageName(live)) ?? [];
    const found = nearest
      ? findDifferences(matchedPart(nearest.body), matchedPart(live), this.options.ignores)
      : [];
    const detail = nearest ? `${what} with these parameters` : what;
    if (!this.options.ignores(stringOrJson(method)))
      this.options.onMismatch({ what: detail, entry: nearest?.entry, differences: found });
    channel.end(errorResponse(id, nearest ? -32602 : -32601, `${detail}.`), 200);
  }

  #handleResponse(live: JsonRecord): void {
    const request = this.#serverRequests.get(idKey(live.id));
    this.#serverRequests.delete(idKey(live.id));
    const recorded = request?.response;
    if (!recorded) return;
    const found = findDifferences(
      matchedPart(recorded.body),
      matchedPart(live),
      this.options.ignores,
    );
    if (found.length > 0 && !this.options.ignores(request.method)) {
      const what = `The client's answer to ${request.method} differs`;
      this.options.onMismatch({ what, entry: recorded.entry, differences: found });
    }
    this.#play(recorded);
  }

  #play(trigger: RecordedMessage | undefined): void {
    for (const { sent, owner } of this.#outputs.get(trigger) ?? []) {
      const running = owner && this.#running.get(owner);
      if (!("body" in sent)) this.options.sendUnsolicited(sent.text);
      else if (!owner || running) this.#send(sent, owner);
    }
  }

  #send(sent: RecordedMessage, owner?: RecordedMessage): void {
    const { live = {}, channel } = (owner && this.#running.get(owner)) ?? {};
    const unwanted = dig(live, "params", "_meta", "progressToken") === undefined;
    if (sent.method === "notifications/progress" && unwanted) return;
    if (sent.kind === "request") this.#serverRequests.set(idKey(sent.id), sent);
    const text = writeJson(owner ? forLiveClient(sent, live) : sent.body);
    if (!channel || !owner) return this.options.sendUnsolicited(text);
    if (sent.kind !== "response") return channel.send(text);
    this.#running.delete(owner);
    channel.end(text, sent.frame.exchange?.response?.status ?? 200);
  }
}

function errorResponse(id: unknown, code: number, message: string): string {
  return writeJson({ jsonrpc: "2.0", id, error: { code, message } });
}
