import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";

const TIMEOUT_MS = 180_000;
const running = new Set<ChildProcessWithoutNullStreams>();
process.once("exit", () => running.forEach((child) => child.kill("SIGKILL")));

interface ChildOptions {
  cwd: string;
  /** Gives the child an IPC channel, which `ask` and `nextMessage` need. */
  channel: boolean;
  env?: Record<string, string>;
  /** The program to start in place of Node. */
  executable?: string;
}

/**
 * A child process, as a rule of Node. It inherits no environment, because `NODE_EXTRA_CA_CERTS` alone adds
 * 50 ms to a start.
 */
export class Child {
  readonly process: ChildProcessWithoutNullStreams;
  /** Resolves with the exit code or the signal. */
  readonly exited: Promise<number | string>;
  stderr = "";
  readonly #waiting = new Set<(error: Error) => void>();
  #exitError: Error | undefined;

  constructor(args: string[], { cwd, channel, env = {}, executable }: ChildOptions) {
    const stdio = ["pipe", "pipe", "pipe", ...(channel ? ["ipc"] : [])] as "pipe"[];
    const child = spawn(executable ?? process.execPath, args, { cwd, env, stdio });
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
      this.#exitError = new Error(
        `${args.join(" ")} ended with ${signal ?? code}.\n${this.stderr}`,
      );
      for (const fail of this.#waiting) fail(this.#exitError);
    });
  }

  /** Waits for something that needs the child, and fails if the child dies or stalls. */
  waitFor<T>(work: Promise<T>, timeoutMs = TIMEOUT_MS): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      const cleanUp = (): void => {
        clearTimeout(timer);
        this.#waiting.delete(fail);
      };
      const fail = (error: Error): void => {
        cleanUp();
        reject(error);
      };
      const timer = setTimeout(() => fail(new Error(`Stalled for ${timeoutMs} ms.`)), timeoutMs);
      this.#waiting.add(fail);
      work.then(resolve, reject).finally(cleanUp);
      if (this.#exitError) fail(this.#exitError);
    });
  }

  async nextMessage<T = number>(timeoutMs?: number): Promise<T> {
    const [message] = await this.waitFor(once(this.process, "message"), timeoutMs);
    return message;
  }

  /** Sends the child a command, and waits for its reply. */
  ask<T = number>(ask: string, details?: object, timeoutMs?: number): Promise<T> {
    this.process.send({ ask, ...details });
    return this.nextMessage<T>(timeoutMs);
  }

  /** The address that an HTTP server prints once it listens. */
  async url(): Promise<URL> {
    const [line] = await this.waitFor(once(this.process.stdout, "data"));
    return new URL(String(line).trim());
  }

  /** Asks the child to end, and kills it after this long. */
  async stop(graceMs = 5000): Promise<void> {
    if (this.process.connected) this.process.disconnect();
    this.process.stdin.end();
    const timer = setTimeout(() => this.process.kill("SIGKILL"), graceMs);
    await this.exited;
    clearTimeout(timer);
  }
}
