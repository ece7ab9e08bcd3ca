import type { Launched } from "../../util/process/launch.js";
import { awkwardPieces, messageLines, stderrLines } from "./bytes.js";
import { flawsTo, type Inbox, type Link } from "./link.js";
import { pause, within } from "./time.js";

const GRACE_MS = 300;
const BETWEEN_PIECES_MS = 8;

/** A connection over the standard streams of a server's process. */
export class Pipe implements Link {
  #exited = false;
  #signalled = false;
  /** The lines that wait while another line is being written in chunks. */
  #held: string[] | undefined;

  constructor(
    private readonly server: Launched,
    private readonly inbox: Inbox,
  ) {
    const from = "server";
    const output = messageLines(
      (text) => inbox.heard({ kind: "message", from, text }),
      flawsTo(inbox),
    );
    const errors = stderrLines((text) => inbox.tape({ kind: "stderr", from, text }));
    server.child.stdout.on("data", output.push).on("end", () => {
      // A killed process may stop in the middle of a line, which is not its fault.
      if (!this.#signalled) output.end();
    });
    server.child.stderr.on("data", errors.push);
    void server.exited.then((exit) => {
      this.#exited = true;
      errors.end();
      inbox.tape({ kind: "exit", from, ...exit });
      inbox.gone();
    });
  }

  send(text: string): undefined {
    if (this.#held) this.#held.push(text);
    else this.sendTogether([text]);
  }

  /** Sends several lines in one write. */
  sendTogether(texts: string[]): void {
    for (const text of texts) this.inbox.tape({ kind: "message", from: "client", text });
    this.server.child.stdin.write(texts.map((text) => `${text}\n`).join(""));
  }

  /** Sends one line in several writes. */
  async sendInPieces(text: string): Promise<void> {
    const held: string[] = (this.#held = []);
    this.inbox.tape({ kind: "message", from: "client", text });
    for (const piece of awkwardPieces(`${text}\n`)) {
      this.server.child.stdin.write(piece);
      await pause(BETWEEN_PIECES_MS);
    }
    this.#held = undefined;
    held.forEach((line) => this.send(line));
  }

  async close(exitMs?: number): Promise<void> {
    if (this.#exited) return;
    const { server, inbox } = this;
    inbox.tape({ kind: "end", from: "client" });
    server.child.stdin.end();
    if (await within(exitMs ?? GRACE_MS, server.exited)) return;
    if (exitMs) inbox.tape({ kind: "timeout", from: "server", ms: exitMs });
    this.#signalled = true;
    server.child.kill();
    await server.stop(GRACE_MS);
  }
}
