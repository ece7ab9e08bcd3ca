import { exceedsBytes } from "../../../jsonrpc/json.js";
import { limitText, type Limits } from "../../../protocol/limits.js";
import { Body } from "../body.js";
import { addHeaders, deny, type Exchange } from "./exchange.js";

/** Reads request bodies, within the limit for each and the limit for all together. */
export class Intake {
  #receiving = 0;

  constructor(private readonly limits: Limits) {}

  /** Calls back with the body, unless the request is refused or its client leaves. */
  read(exchange: Exchange, then: (text: string) => void): void {
    const { limits } = this;
    if (Number(exchange.header("content-length")) > limits.messageBytes)
      return this.#tooLarge(exchange);
    const encoding = exchange.header("content-encoding")?.toLowerCase() ?? "identity";
    let body: Body | undefined = new Body();
    const release = (): void => {
      this.#receiving -= body?.bytes ?? 0;
      body = undefined;
    };
    exchange.read({
      chunk: (bytes) => {
        if (!body) return false;
        body.add(bytes);
        this.#receiving += bytes.length;
        if (encoding !== "identity") deny(exchange, 415, "The body must have no Content-Encoding.");
        else if (body.bytes > limits.messageBytes) this.#tooLarge(exchange);
        else if (this.#receiving > limits.receivingBytes) this.#tooBusy(exchange);
        else return true;
        release();
        return false;
      },
      end: (given) => {
        const text = given ?? body?.takeText();
        release();
        if (given !== undefined && exceedsBytes(given, limits.messageBytes))
          this.#tooLarge(exchange);
        else if (text !== undefined) then(text);
      },
      fail: release,
      refuse: (reason) => {
        release();
        deny(exchange, 400, reason);
      },
    });
  }

  #tooLarge(exchange: Exchange): void {
    deny(exchange, 413, `The body is larger than ${limitText(this.limits, "messageBytes")}.`);
  }

  #tooBusy(exchange: Exchange): void {
    addHeaders(exchange, { "retry-after": "1" });
    const limit = limitText(this.limits, "receivingBytes");
    deny(exchange, 503, `The bodies being received are together larger than ${limit}.`);
  }
}
