// A gateway on HTTP in a process of its own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

export type GatewayProcess = Awaited<ReturnType<typeof startGateway>>;

/** Runs Node with these arguments, and waits until the gateway has printed its URL. */
export async function startGateway(args: string[], env: Record<string, string> = {}) {
  const child = spawn(process.execPath, args, {
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "pipe", "ipc"],
  });
  let log = "";
  child.stderr!.on("data", (chunk) => (log += chunk));
  const exited = once(child, "exit");
  const [url] = await Promise.race([
    once(createInterface({ input: child.stdout! }), "line"),
    exited.then(() => Promise.reject(new Error(`The gateway did not start:\n${log}`))),
  ]);
  return {
    child,
    url: url as string,
    port: Number(new URL(url).port),
    log: () => log,
    async stop(signal: NodeJS.Signals = "SIGTERM") {
      child.kill(signal);
      await exited;
    },
  };
}
