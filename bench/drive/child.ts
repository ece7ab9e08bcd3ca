import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";

const PATIENCE_MS = 180_000;
const running = new Set<ChildProcessWithoutNullStreams>();
process.once("exit", () => running.forEach((child) => child.kill("SIGKILL")));

/** A Node process with a bare environment: `NODE_EXTRA_CA_CERTS` alone adds 50 ms to a start. */
export class Child {
  readonly process: ChildProcessWithoutNullStreams;
  /** Gives the exit code or the signal. */
  readonly exited: Promise<number | string>;
  stderr = "";
  readonly #waiting = new Set<(error: Error) => void>();
  #death: Error | undefined;

  /** With `channel`, the child can be asked things. */
  constructor(args: string[], { cwd, channel }: { cwd: string; channel: boolean }) {
    const stdio = ["pipe", "pipe", "pipe", ...(channel ? ["ipc"] : [])] as "pipe"[];
    const child = spawn(process.execPath, args, { cwd, env: {}, stdio });
    this.process = child as ChildProcessWithoutNullStreams;
    running.add(this.process);
    this.process.stdin.on("error", () => {});
    this.process.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.stderr = (this.stderr + text).slice(-2000);
    });
    this.exited = once(child, "exit").then(([code, signal]) => {
      running.delete(this.process);
      return signal ?? code;
    });
    child.once("close", (code, signal) => {
      this.#death = new Error(`${args.join(" ")} ended with ${signal ?? code}.\n${this.stderr}`);
      for (const fail of this.#waiting) fail(this.#death);
    });
  }

  /** Waits for something that needs the child, and fails if the child dies or stalls. */
  during<T>(work: Promise<T>, patienceMs = PATIENCE_MS): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      const leave = (): void => {
        clearTimeout(timer);
        this.#waiting.delete(fail);
      };
      const fail = (error: Error): void => {
        leave();
        reject(error);
      };
      const timer = setTimeout(() => fail(new Error(`Stalled for ${patienceMs} ms.`)), patienceMs);
      this.#waiting.add(fail);
      work.then(resolve, reject).finally(leave);
      if (this.#death) fail(this.#death);
    });
  }

  /** The child's next message. */
  async hear<T = number>(patienceMs?: number): Promise<T> {
    const [message] = await this.during(once(this.process, "message"), patienceMs);
    return message;
  }

  ask<T = number>(ask: string, details?: object, patienceMs?: number): Promise<T> {
    this.process.send({ ask, ...details });
    return this.hear<T>(patienceMs);
  }

  /** The address that an HTTP server prints once it listens. */
  async url(): Promise<URL> {
    const [line] = await this.during(once(this.process.stdout, "data"));
    return new URL(String(line).trim());
  }

  async stop(): Promise<void> {
    if (this.process.connected) this.process.disconnect();
    this.process.stdin.end();
    const timer = setTimeout(() => this.process.kill("SIGKILL"), 5000);
    await this.exited;
    clearTimeout(timer);
  }
}
