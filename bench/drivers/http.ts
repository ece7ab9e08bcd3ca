import type { Child } from "./child.js";
import { ADDITIONS, INITIALIZE, INITIALIZED, REVISION } from "./messages.js";
import type { Answer, Era, Workload } from "./messages.js";
import { openLoop } from "./open-loop.js";
import { messagesOf, RawHttp } from "./raw-http.js";

/** The headers of a stateless call. */
export const statelessHeaders = (name: string, method = "tools/call"): string =>
  `mcp-protocol-version: ${REVISION.stateless}\r\nmcp-method: ${method}\r\nmcp-name: ${name}\r\n`;

/** Makes the handshake, and returns the headers for the session's requests. */
export async function openSession(connection: RawHttp, common = ""): Promise<string> {
  const { status, head, body } = await connection.send(common, INITIALIZE);
  if (status !== 200) throw new Error(`initialize got ${status}: ${body}`);
  const session = /^mcp-session-id:.*\r\n/im.exec(head)?.[0] ?? "";
  const headers = `${common}mcp-protocol-version: ${REVISION.handshake}\r\n${session}`;
  const ready = await connection.send(headers, INITIALIZED);
  if (ready.status >= 300) throw new Error(`initialized got ${ready.status}: ${ready.body}`);
  return headers;
}

/** Calls tools over HTTP. In the handshake era all connections share one session. */
export class HttpDriver {
  readonly #connections: RawHttp[] = [];
  #sessionHeaders = "";
  #nextId = 1000;

  constructor(
    private readonly child: Child,
    private readonly era: Era,
    private readonly url: URL,
    private readonly workload: Workload = ADDITIONS,
  ) {}

  get hasSession(): boolean {
    return /mcp-session-id/i.test(this.#sessionHeaders);
  }

  async open(): Promise<void> {
    if (this.era === "stateless") return;
    const opening = openSession(this.#connection(0), this.workload.headers);
    this.#sessionHeaders = await this.child.waitFor(opening);
  }

  async send(message: string, tool = this.workload.tool): Promise<Answer | undefined> {
    const answer = await this.child.waitFor(this.#connection(0).send(this.#headers(tool), message));
    return messagesOf<Answer>(answer).at(-1);
  }

  /** The status that a call gets when it has these headers in place of the workload's. */
  async statusWith(headers: string): Promise<number> {
    const { tool, message, headers: usual } = this.workload;
    // A server may close the connection after a refusal, so this one is not used again.
    const connection = new RawHttp(this.url);
    const sent = connection.send(this.#headers(tool).replace(usual, headers), message(this.era, 1));
    const { status } = await this.child.waitFor(sent);
    connection.close();
    return status;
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
    const { tool, message, check } = this.workload;
    const headers = this.#headers(tool);
    const worker = async (_: unknown, index: number): Promise<void> => {
      const connection = this.#connection(index);
      do {
        const id = this.#nextId++;
        const answer = await connection.send(headers, message(this.era, id));
        check(messagesOf<Answer>(answer).at(-1), id);
      } while (performance.now() < until);
    };
    await this.child.waitFor(Promise.all(Array.from({ length: connections }, worker)));
    return this.#nextId - first;
  }

  /** Calls at a fixed rate, checks each answer, and returns the milliseconds that each took. */
  latencies(perSecond: number, count: number): Promise<number[]> {
    const { tool, message, check } = this.workload;
    const headers = this.#headers(tool);
    const idle = [...this.#connections];
    const call = async (): Promise<void> => {
      // A call never waits for a connection. If all are busy, it opens another.
      const connection = idle.pop() ?? this.#connection(this.#connections.length);
      const id = this.#nextId++;
      check(messagesOf<Answer>(await connection.send(headers, message(this.era, id))).at(-1), id);
      idle.push(connection);
    };
    return this.child.waitFor(openLoop(perSecond, count, call));
  }

  #headers(tool: string): string {
    if (this.era === "handshake") return this.#sessionHeaders;
    return this.workload.headers + statelessHeaders(tool);
  }

  #connection(index: number): RawHttp {
    return (this.#connections[index] ??= new RawHttp(this.url));
  }
}
