// Real servers on loopback, each with its files in a temporary folder.
import assert from "node:assert";
import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const cleanUps = new Set<() => void>();
process.once("exit", () => cleanUps.forEach((cleanUp) => cleanUp()));

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

export function accepts(port: number) {
  const socket = connect(port, "127.0.0.1");
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}

/** A program that listens on a port, and can be stopped and started again. */
export class Service {
  output = "";
  #child: ChildProcess | undefined;

  constructor(
    readonly port: number,
    private readonly command: string[],
    private readonly settings: { folder?: string; env?: Record<string, string> } = {},
  ) {
    cleanUps.add(this.#cleanUp);
  }

  get pid() {
    return this.#child?.pid;
  }

  get running() {
    return this.#child?.exitCode === null && this.#child.signalCode === null;
  }

  async start() {
    const [program, ...args] = this.command;
    // Debian keeps nginx off an ordinary user's path.
    const env = { ...process.env, ...this.settings.env, PATH: `${process.env.PATH}:/usr/sbin` };
    const child = (this.#child = spawn(program!, args, { env, stdio: ["ignore", "pipe", "pipe"] }));
    for (const stream of [child.stdout, child.stderr])
      stream.on("data", (chunk) => (this.output += chunk));
    await once(child, "spawn").catch((cause) => {
      throw new Error(`Cannot run ${program}. Is it installed?`, { cause });
    });
    for (const deadline = Date.now() + 60_000; !(await accepts(this.port)); await sleep(25)) {
      if (!this.running || Date.now() > deadline)
        throw new Error(`${program} did not start:\n${this.output}`);
    }
    return this;
  }

  signal(signal: NodeJS.Signals) {
    this.#child?.kill(signal);
  }

  /** Gives the exit code, which is null if a signal ended it. */
  async stop(signal: NodeJS.Signals = "SIGTERM") {
    if (!this.running) return this.#child?.exitCode;
    this.signal(signal);
    const stubborn = setTimeout(() => this.signal("SIGKILL"), 30_000);
    await once(this.#child!, "exit").finally(() => clearTimeout(stubborn));
    return this.#child?.exitCode;
  }

  async remove() {
    this.signal("SIGCONT");
    await this.stop();
    this.#cleanUp();
  }

  readonly #cleanUp = () => {
    cleanUps.delete(this.#cleanUp);
    this.signal("SIGKILL");
    const { folder } = this.settings;
    if (folder) rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  };
}

export async function startRedis(...more: string[]) {
  const folder = mkdtempSync(join(tmpdir(), "tenon-redis-"));
  const port = await freePort();
  const flags = ["--bind", "127.0.0.1", "--port", `${port}`, "--dir", folder];
  const command = ["redis-server", ...flags, "--appendonly", "yes", "--save", "", ...more];
  const service = await new Service(port, command, { folder }).start();
  return Object.assign(service, { url: `redis://127.0.0.1:${port}` });
}

/**
 * Runs the documented configuration, with free ports in place of its three. Each response
 * names the instance that gave it, in `X-Served-By`.
 */
export async function startNginx([first, second]: number[]) {
  const folder = mkdtempSync(join(tmpdir(), "tenon-nginx-"));
  const port = await freePort();
  const ports: Record<string, unknown> = { 8080: port, 3001: first, 3002: second };
  const site = readFileSync("examples/nginx.conf", "utf8").replace(
    /127\.0\.0\.1:(\d+)/g,
    (_, documented) => `127.0.0.1:${ports[documented]}`,
  );
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
  writeFileSync(join(folder, "site.conf"), site);
  writeFileSync(
    join(folder, "nginx.conf"),
    `daemon off; master_process off; pid nginx.pid;
    events { worker_connections 2048; }
    http {
      log_format upstream $upstream_addr; access_log access.log upstream;
      ${temporary.map((kind) => `${kind}_temp_path ${kind};`).join(" ")}
      add_header X-Served-By $upstream_addr always;
      include site.conf;
    }`,
  );
  const command = ["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"];
  const service = await new Service(port, command, { folder }).start();
  /** How many requests the instance on a port has been given. */
  const requestsTo = (instance: number) =>
    readFileSync(join(folder, "access.log"), "utf8")
      .split("\n")
      .filter((line) => line === `127.0.0.1:${instance}`).length;
  return Object.assign(service, { url: `http://127.0.0.1:${port}/mcp`, requestsTo });
}

/** Redis, two instances of a server, and nginx before them, for as long as `use` takes. */
export async function withCluster<T>(
  script: string,
  use: (cluster: Cluster) => Promise<T>,
  env: Record<string, string> = {},
) {
  const cluster = await startCluster(script, env);
  const { nginx, instances, redis } = cluster;
  try {
    const outcome = await use(cluster);
    const shares = instances.map(({ port }) => nginx.requestsTo(port));
    assert(Math.min(...shares) > Math.max(...shares) / 10, `Uneven shares of requests: ${shares}`);
    console.log(`  requests served by each instance: ${shares.join(", ")}`);
    return outcome;
  } catch (error) {
    for (const { output } of instances) console.error(output.slice(-2000));
    throw error;
  } finally {
    for (const service of [nginx, ...instances, redis]) await service.remove();
  }
}

export type Cluster = Awaited<ReturnType<typeof startCluster>>;

async function startCluster(script: string, more: Record<string, string>) {
  const redis = await startRedis();
  const shared = { REDIS_URL: redis.url, MCP_SECRET: crypto.randomUUID(), ...more };
  const startInstance = async () => {
    const port = await freePort();
    const env = { ...shared, PORT: `${port}` };
    return new Service(port, [process.execPath, "--import", "tsx", script], { env }).start();
  };
  const instances = [await startInstance(), await startInstance()] as const;
  const nginx = await startNginx(instances.map(({ port }) => port));
  return { redis, instances, nginx, url: nginx.url };
}
