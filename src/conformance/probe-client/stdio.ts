import type { Launched } from "../../util/process/launch.js";
import { messageLineSink, splitIntoTestChunks, stderrLineSink } from "./bytes.js";
import type { ProbeConnection } from "./connection.js";
import { flawReporter, type ProbeListener } from "./listener.js";
import { pause, settlesWithin } from "./time.js";

const GRACE_MS = 300;
const BETWEEN_CHUNKS_MS = 8;

/** A connection over the standard streams of a server's process. */
export class StdioProbeConnection implements ProbeConnection {
  #exited = false;
  #signalled = false;
  /** The lines that wait while another line is being written in chunks. */
  #queued: string[] | undefined;

  constructor(
    private readonly server: Launched,
    private readonly listener: ProbeListener,
  ) {
    const from = "server";
    const output = messageLineSink(
      (text) => listener.receive({ kind: "message", from, text }),
      flawReporter(listener),
    );
    const errors = stderrLineSink((text) => listener.record({ kind: "stderr", from, text }));
    server.child.stdout.on("data", output.push).on("end", () => {
      // A killed process may stop in the middle of a line, which is not its fault.
      if (!this.#signalled) output.end();
    });
    server.child.stderr.on("data", errors.push);
    void server.exited.then((exit) => {
      this.#exited = true;
      errors.end();
      listener.record({ kind: "exit", from, ...exit });
      listener.markClosed();
    });
  }

  send(text: string): undefined {
    if (this.#queued) this.#queued.push(text);
    else this.sendTogether([text]);
  }

  /** Sends several lines in one write. */
  sendTogether(texts: string[]): void {
    for (const text of texts) this.listener.record({ kind: "message", from: "client", text });
    this.server.child.stdin.write(texts.map((text) => `${text}\n`).join(""));
  }

  /** Sends one line in several writes. */
  async sendInChunks(text: string): Promise<void> {
    const queued: string[] = (this.#queued = []);
    this.listener.record({ kind: "message", from: "client", text });
    for (const chunk of splitIntoTestChunks(`${text}\n`)) {
      this.server.child.stdin.write(chunk);
      await pause(BETWEEN_CHUNKS_MS);
    }
    this.#queued = undefined;
    queued.forEach((line) => this.send(line));
  }

  async close(exitMs?: number): Promise<void> {
    if (this.#exited) return;
    const { server, listener } = this;
    listener.record({ kind: "end", from: "client" });
    server.child.stdin.end();
    if (await settlesWithin(exitMs ?? GRACE_MS, server.exited)) return;
    if (exitMs) listener.record({ kind: "timeout", from: "server", ms: exitMs });
    this.#signalled = true;
    server.child.kill();
    await server.stop(GRACE_MS);
  }
}
