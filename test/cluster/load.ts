// Clients of both eras that keep calling, and a record of what became of each call.
import { setTimeout as sleep } from "node:timers/promises";
import type { CallToolResult, Client, Progress, Revision } from "mcp-tenon";
import { connect } from "mcp-tenon/node";

/** Twice the default lease, which is the longest that anything should have to wait. */
export const HANG_MS = 20_000;
const REVISIONS: Revision[] = ["2026-07-28", "2026-07-28", "2025-11-25", "2025-03-26"];
const TOOLS = ["echo", "quiet", "work", "ask", "work_task", "ask_task"];
const PAUSE_MS = 100;

export interface Attempt {
  token: string;
  tool: string;
  revision: Revision;
  /** The phase in which it began, and the one in which it ended. */
  phases: [string, string];
  ms: number;
  outcome: "answered" | "error" | "hung" | "wrong";
  detail: string;
  /** Set once the server has acknowledged a task. */
  taskId?: string;
}

export class Load {
  phase = "healthy";
  handshakes = 0;
  readonly attempts: Attempt[] = [];
  readonly #clients: Client[] = [];
  readonly #running: Promise<unknown>[] = [];
  #stopped = false;

  /** Tasks are followed by a client other than the one that started them. */
  follower!: Client;

  async start(url: string) {
    this.follower = await this.#connect(url, REVISIONS[0]!);
    for (const revision of REVISIONS) {
      const client = await this.#connect(url, revision);
      // The oldest revision here has no elicitation.
      const tools = TOOLS.filter((tool) => revision > "2025-06" || !tool.startsWith("ask"));
      for (const tool of [...tools, ...tools]) this.#running.push(this.#keepCalling(client, tool));
    }
  }

  /** Resolves once one instance has acknowledged a task that only its death will end. */
  async startEndless(port: number) {
    const client = await this.#connect(`http://127.0.0.1:${port}/mcp`, REVISIONS[0]!);
    await new Promise<void>((next) => {
      this.#running.push(this.#attempt(client, "endless_task", next).then(next));
    });
  }

  async stop() {
    this.#stopped = true;
    while (this.#running.length > 0) await Promise.all(this.#running.splice(0));
  }

  close() {
    return Promise.all(this.#clients.map((client) => client.close()));
  }

  async #connect(url: string, revision: Revision) {
    const client = await connect(
      { url },
      {
        revisions: [revision],
        // A user takes a moment, so failures also fall between a question and its answer.
        elicit: ({ message }) => sleep(200, { action: "accept", content: { token: message } }),
        onTraffic: (_, text) => void (text.includes('"method":"initialize"') && this.handshakes++),
        onWarning() {},
      },
    );
    this.#clients.push(client);
    return client;
  }

  async #keepCalling(client: Client, tool: string) {
    for (; !this.#stopped; await sleep(PAUSE_MS)) {
      // The next call does not wait for a task, only for its acknowledgement.
      await new Promise<void>((next) => {
        const onTask = () => void setTimeout(next, 3 * PAUSE_MS);
        this.#running.push(this.#attempt(client, tool, onTask).then(next));
      });
    }
  }

  async #attempt(client: Client, tool: string, onTask: () => void) {
    const [token, began, phase] = [crypto.randomUUID(), performance.now(), this.phase];
    const signal = AbortSignal.timeout(HANG_MS);
    const received = [token];
    const onProgress = ({ message }: Progress) => received.push(`${message}`);
    let taskId: string | undefined;
    const call = async (): Promise<CallToolResult> => {
      const { task, result } = await client.startTool(tool, { token }, { signal, onProgress });
      if (!task) return result;
      taskId = task.taskId;
      onTask();
      return this.follower.awaitTask(taskId, { signal });
    };
    const verdict = await call().then(
      ({ content: [block] }) => {
        received.push(block?.type === "text" ? block.text : "no text");
        const other = received.find((text) => text !== token);
        return { outcome: other === undefined ? "answered" : "wrong", detail: `${other}` } as const;
      },
      ({ message }) => ({ outcome: signal.aborted ? "hung" : "error", detail: message }) as const,
    );
    const { revision } = client;
    const ms = performance.now() - began;
    this.attempts.push({
      token,
      tool,
      revision,
      phases: [phase, this.phase],
      ms,
      taskId,
      ...verdict,
    });
  }
}
