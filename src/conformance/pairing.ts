import { idKey } from "./envelope.js";
import { isObject, objects } from "./json.js";
import type { Frame, Message } from "./model.js";
import { opposite } from "./transcript.js";

const DEFINES = new Map([
  ["tools/list", { member: "tools", used: "tools/call" }],
  ["prompts/list", { member: "prompts", used: "prompts/get" }],
]);

/** Requests that share an id, oldest first, and how many of them have been answered. */
interface Queue {
  requests: Message[];
  answered: number;
}

/** Matches responses to requests within one id space: a pipe, or an HTTP session. */
export class Pairing {
  readonly #requests = new Map<string, Queue>();
  /** The frames that a response without an id may be meant for, by the side that would send it. */
  readonly #suspects = {
    client: { malformed: [] as Frame[], next: 0, last: undefined as Frame | undefined },
    server: { malformed: [] as Frame[], next: 0, last: undefined as Frame | undefined },
  };

  /** Takes the next frame. */
  add(frame: Frame): void {
    const suspects = this.#suspects[opposite(frame.from)];
    const [first] = frame.messages;
    if (first?.kind !== "response") {
      if (!first || first.flaw || Array.isArray(frame.value)) suspects.malformed.push(frame);
      else if (first.kind === "notification") suspects.last = frame;
    }
    for (const message of frame.messages) {
      if (message.kind === "request") this.#request(message);
      else if (message.kind === "response") this.#response(message);
      else if (message.method === "notifications/cancelled") this.#cancellation(message);
    }
  }

  #request(request: Message): void {
    const key = request.from + idKey(request.id);
    const queue = this.#requests.get(key) ?? { requests: [], answered: 0 };
    queue.requests.push(request);
    this.#requests.set(key, queue);
    const { name } = request.params;
    if (typeof name === "string") {
      request.definition = request.session.listed.get(`${request.method}:${name}`);
    }
  }

  #cancellation(notice: Message): void {
    const request = this.#requests.get(notice.from + idKey(notice.params.requestId));
    const target = request?.requests.at(-1);
    if (target) target.cancelled ??= notice;
    notice.request = target;
  }

  #response(response: Message): void {
    const suspects = this.#suspects[response.from];
    const posted = response.from === "server" ? response.frame.exchange?.body : undefined;
    if (idKey(response.id) === "") {
      const frame = posted ?? suspects.malformed[suspects.next] ?? suspects.last;
      if (frame === suspects.malformed[suspects.next] && frame) suspects.next++;
      frame?.replies.push(response);
      return;
    }
    const request =
      (posted?.messages.length === 1 && posted.messages.find(({ id }) => id === response.id)) ||
      this.#oldestOpen(opposite(response.from) + idKey(response.id));
    if (!request || request.kind !== "request") return;
    // The answer to a later message shows that earlier malformed ones were passed over in silence.
    while ((suspects.malformed[suspects.next]?.entry ?? Infinity) <= request.entry) suspects.next++;
    response.request = request;
    response.method = request.method;
    if (!request.response) settle(request, response);
  }

  #oldestOpen(key: string): Message | undefined {
    const queue = this.#requests.get(key);
    while (queue?.requests[queue.answered]?.response) queue.answered++;
    return queue?.requests[queue.answered] ?? queue?.requests.at(-1);
  }
}

function settle(request: Message, response: Message): void {
  const { result, error } = response.body;
  request.response = response;
  if (isObject(error)) request.error = error;
  else if (isObject(result)) request.result = result;
  const defines = DEFINES.get(request.method);
  for (const definition of defines ? objects(request.result?.[defines.member]) : []) {
    if (typeof definition.name !== "string") continue;
    request.session.listed.set(`${defines?.used}:${definition.name}`, definition);
  }
}
