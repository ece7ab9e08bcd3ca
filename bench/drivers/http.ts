import type { Child } from "./child.js";
import { addition, expectSum, INITIALIZE, INITIALIZED, REVISION } from "./messages.js";
import type { Answer, Era } from "./messages.js";
import { messagesOf, RawHttp } from "./raw-http.js";

/** The headers of a stateless call. */
export const statelessHeaders = (name: string, method = "tools/call"): string =>
  `mcp-protocol-version: ${REVISION.stateless}\r\nmcp-method: ${method}\r\nmcp-name: ${name}\r\n`;

/** Makes the handshake, and returns the headers for the session's requests. */
export async function openSession(connection: RawHttp): Promise<string> {
  const { status, head, body } = await connection.send("", INITIALIZE);
  if (status !== 200) throw new Error(`initialize got ${status}: ${body}`);
  const session = /^mcp-session-id:.*\r\n/im.exec(head)?.[0] ?? "";
  const headers = `mcp-protocol-version: ${REVISION.handshake}\r\n${session}`;
  const ready = await connection.send(headers, INITIALIZED);
  if (ready.status >= 300) throw new Error(`initialized got ${ready.status}: ${ready.body}`);
  return headers;
}

/** Calls the tool `add` over HTTP. In the handshake era all connections share one session. */
export class HttpDriver {
  readonly #connections: RawHttp[] = [];
  #headers = statelessHeaders("add");
  #nextId = 1000;

  constructor(
    private readonly child: Child,
    private readonly era: Era,
    private readonly url: URL,
  ) {}

  get hasSession(): boolean {
    return /mcp-session-id/i.test(this.#headers);
  }

  async open(): Promise<void> {
    if (this.era === "stateless") return;
    this.#headers = await this.child.waitFor(openSession(this.#connection(0)));
  }

  async send(message: string): Promise<Answer | undefined> {
    const answer = await this.child.waitFor(this.#connection(0).send(this.#headers, message));
    return messagesOf<Answer>(answer).at(-1);
  }

  /** Opens sessions and leaves them idle. */
  async abandonSessions(count: number): Promise<void> {
    for (let made = 0; made < count; made++)
      await this.child.waitFor(openSession(this.#connection(0)));
  }

  /** Keeps connections busy for a time, checks each answer, and returns the number of calls. */
  async load(ms: number, connections: number): Promise<number> {
    const until = performance.now() + ms;
    const first = this.#nextId;
    const worker = async (_: unknown, index: number): Promise<void> => {
      const connection = this.#connection(index);
      do {
        const id = this.#nextId++;
        const answer = await connection.send(this.#headers, addition(this.era, id));
        expectSum(messagesOf<Answer>(answer).at(-1), id);
      } while (performance.now() < until);
    };
    await this.child.waitFor(Promise.all(Array.from({ length: connections }, worker)));
    return this.#nextId - first;
  }

  #connection(index: number): RawHttp {
    return (this.#connections[index] ??= new RawHttp(this.url));
  }
}
