// A session of the handshake era over sockets of its own, so that it can vanish without a word.
import { once } from "node:events";
import { Agent, request, type IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";

const REVISION = "2025-11-25";

export class RawSession {
  readonly #agent = new Agent({ keepAlive: true });
  readonly #headers: Record<string, string> = {
    accept: "application/json, text/event-stream",
    "content-type": "application/json",
  };

  constructor(private readonly url: string) {}

  /** Makes the handshake and opens the session's stream. It throws the gateway's refusal. */
  async open() {
    const clientInfo = { name: "raw", version: "1" };
    const params = { protocolVersion: REVISION, capabilities: {}, clientInfo };
    const response = await this.#send("POST", { id: 0, method: "initialize", params });
    await resultOf(response);
    this.#headers["mcp-session-id"] = response.headers["mcp-session-id"] as string;
    this.#headers["mcp-protocol-version"] = REVISION;
    await this.#expect(202, "POST", { method: "notifications/initialized" });
    await this.#expect(200, "GET");
    return this;
  }

  /** Gives the id of the process that serves this session. */
  async pid() {
    const call = { id: 1, method: "tools/call", params: { name: "pid" } };
    const { content } = await resultOf(await this.#send("POST", call));
    return Number(content[0].text);
  }

  /** Resolves once the upstream has begun a call that it will never answer. */
  async hold() {
    const params = { name: "hold", _meta: { progressToken: "held" } };
    const response = await this.#send("POST", { id: 2, method: "tools/call", params });
    await new Promise<void>((resolve, reject) => {
      let body = "";
      response.on("data", (chunk) => (body += chunk).includes('"progress":1') && resolve());
      response.on("close", () => reject(new Error(`The call was not held: ${body}`)));
    });
  }

  cancelHold() {
    const params = { requestId: 2 };
    return this.#expect(202, "POST", { method: "notifications/cancelled", params });
  }

  async end() {
    await this.#expect(200, "DELETE");
    this.abandon();
  }

  abandon() {
    this.#agent.destroy();
  }

  async #expect(status: number, method: string, message?: object) {
    const response = await this.#send(method, message);
    if (response.statusCode !== status)
      throw new Error(`${method} got ${response.statusCode}: ${await text(response)}`);
    response.resume();
  }

  async #send(method: string, message?: object): Promise<IncomingMessage> {
    const sent = request(this.url, { method, agent: this.#agent, headers: this.#headers });
    sent.end(message && JSON.stringify({ jsonrpc: "2.0", ...message }));
    const [response] = await once(sent, "response");
    // Dropping the sockets is an error for each stream that is still open.
    sent.on("error", () => {});
    return response;
  }
}

/** Reads the last message of a response, whether that is JSON or a stream of events. */
async function resultOf(response: IncomingMessage) {
  const messages = (await text(response)).match(/\{.*\}/g)!;
  const { result, error } = JSON.parse(messages.at(-1)!);
  if (error) throw new Error(error.message);
  return result;
}
