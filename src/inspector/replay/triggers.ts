// Works out which client message triggered each thing that the recorded server sent. A live client
// may send its requests in another order, so the replay server cannot follow the order of the file.
// It looks up the client's message instead, and sends what that message triggered.
import { idKey } from "../../transcript/envelope.js";
import { dig, writeJson } from "../../transcript/json.js";
import { META } from "../../transcript/revisions.js";
import type { Frame, RecordedMessage, RecordedSession } from "../../transcript/types.js";

/** Something that the recorded server sent. */
export interface ServerOutput {
  /** A message, or a frame that holds no message. */
  sent: RecordedMessage | Frame;
  /** The client's request that the output belongs to. */
  owner?: RecordedMessage;
}

/** Returns the frames of some sessions, in the order in which they were recorded. */
export function framesOf(sessions: RecordedSession[]): Frame[] {
  return sessions.flatMap(({ frames }) => frames).sort((a, b) => a.entry - b.entry);
}

/** Whether a request is a subscription, which stays open to carry notifications. */
export function isListen({ method }: RecordedMessage): boolean {
  return method === "subscriptions/listen";
}

/**
 * Groups the server's output by the client message that triggered it. What the server sent before
 * the client's first message is under the key `undefined`.
 */
export function outputByTrigger(frames: Frame[]): Map<RecordedMessage | undefined, ServerOutput[]> {
  const outputs = new Map<RecordedMessage | undefined, ServerOutput[]>();
  const requests = new Map<string, RecordedMessage>();
  const open: RecordedMessage[] = [];
  /** For each request, the client's latest message in it: the request itself or a later answer. */
  const latestByRequest = new Map<RecordedMessage, RecordedMessage>();
  const owners = new Map<RecordedMessage, RecordedMessage>();
  let latest: RecordedMessage | undefined;

  function ownerOf(message: RecordedMessage): RecordedMessage | undefined {
    const { kind, method, params, request, frame, entry } = message;
    if (kind === "response") return request;
    if (method === "notifications/progress")
      return requests.get(`token${writeJson(params.progressToken)}`);
    const subscription = dig(params, "_meta", META.subscription);
    if (subscription !== undefined) return requests.get(`id${idKey(subscription)}`);
    const [posted] = frame.exchange?.body?.messages ?? [];
    if (posted?.kind === "request") return posted;
    const isOver = ({ response, cancelled }: RecordedMessage): boolean =>
      ((response ?? cancelled)?.entry ?? Infinity) < entry;
    while (open.length > 0 && isOver(open.at(-1)!)) open.pop();
    return open.at(-1);
  }

  function noteClientMessage(message: RecordedMessage): void {
    const { kind, id, params, request } = message;
    latest = message;
    const owner = kind === "response" && request && owners.get(request);
    if (owner) latestByRequest.set(owner, message);
    if (kind !== "request") return;
    latestByRequest.set(message, message);
    requests.set(`id${idKey(id)}`, message);
    requests.set(`token${writeJson(dig(params, "_meta", "progressToken"))}`, message);
    if (!isListen(message)) open.push(message);
  }

  function add(trigger: RecordedMessage | undefined, output: ServerOutput): void {
    const triggered = outputs.get(trigger) ?? [];
    triggered.push(output);
    outputs.set(trigger, triggered);
  }

  for (const frame of frames) {
    if (frame.from === "client") frame.messages.forEach(noteClientMessage);
    else if (frame.value === undefined && !frame.exchange) add(latest, { sent: frame });
    for (const sent of frame.from === "server" ? frame.messages : []) {
      const owner = ownerOf(sent);
      if (owner) owners.set(sent, owner);
      const change = owner && isListen(owner) && !sent.method.endsWith("/acknowledged");
      // The server ended the subscription because the recorded client left. No message triggered
      // that, so it is not replayed.
      if (
        change &&
        (sent.kind === "response" ? "result" in sent.body : sent.method.endsWith("/cancelled"))
      )
        continue;
      add(owner && !change ? latestByRequest.get(owner) : latest, { sent, owner });
    }
  }
  return outputs;
}
