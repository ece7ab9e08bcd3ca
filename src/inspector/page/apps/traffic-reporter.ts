// Reports a view's messages to the inspector, which records them and relays some to the server.
import { messageOf } from "../../../util/text.js";
import type { PageAction, ViewTraffic } from "../../live/page-protocol.js";
import { requestAction } from "../live/api.js";

/** Beyond these, only a view's requests to the server and its teardown are recorded. */
const MAX_RECORDED = 1000;
const MAX_RECORDED_LENGTH = 8 * 1024 * 1024;
const BATCH_LENGTH = 1024 * 1024;
const NO_LONGER_RECORDED =
  "The view has passed the limit of 1,000 messages or 8 MiB. From here on, only what it asks of the server is recorded.";

/** Sends one batch at a time, so that the messages keep their order and take up one connection. */
export class TrafficReporter {
  readonly #waiting: ViewTraffic[] = [];
  #sent: Promise<void> = Promise.resolve();
  #count = 0;
  #length = 0;
  #isFull = false;

  constructor(
    private readonly server: number,
    private readonly view: number,
    /** Is called if the inspector refuses a batch, or cannot be reached. */
    private readonly onFailure: (reason: string) => void,
  ) {}

  /** Reports a message, unless the view has had its share of the transcript. */
  report(sender: "host" | "view", text: string): void {
    if (this.#isFull) return;
    this.#length += text.length;
    this.#isFull = ++this.#count > MAX_RECORDED || this.#length > MAX_RECORDED_LENGTH;
    this.reportAlways(
      this.#isFull ? { sender: "recorder", text: NO_LONGER_RECORDED } : { sender, text },
    );
  }

  /** Reports a message whatever the view has had. */
  reportAlways(message: ViewTraffic): void {
    if (this.#waiting.push(message) === 1) this.#sent = this.#sent.then(() => this.#sendWaiting());
  }

  /** Says that the view has gone. On a page that is being left, there is no time to wait in line. */
  close(reason: string, isLeaving = false): void {
    const send = (): Promise<void> =>
      this.#send({ action: "close-view", view: this.view, reason }, true);
    if (isLeaving) void send();
    else this.#sent = this.#sent.then(send);
  }

  async #sendWaiting(): Promise<void> {
    while (this.#waiting.length > 0) {
      let length = 0;
      const last = this.#waiting.findIndex(({ text }) => (length += text.length) > BATCH_LENGTH);
      const messages = this.#waiting.splice(0, last === -1 ? Infinity : last + 1);
      await this.#send({ action: "view-traffic", view: this.view, messages });
    }
  }

  async #send(action: PageAction, keepalive = false): Promise<void> {
    await requestAction(action, { server: this.server, keepalive }).catch((error: unknown) =>
      this.onFailure(messageOf(error)),
    );
  }
}
