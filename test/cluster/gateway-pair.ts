// Two gateways on Redis behind nginx, in front of one HTTP server that runs in this process.
import { Server, type ClientOptions, type Context, type Revision } from "mcp-tenon";
import { connect, serveHttp } from "mcp-tenon/node";
import { expect, onTestFinished } from "vitest";
import { startGateway } from "../gateway/many-callers/gateway-process.js";
import { addLoadTools } from "./load-tools.js";
import { nameForm, soon } from "./pair.js";
import { startNginx, startRedis } from "./processes.js";

/** A call that waits at the upstream until the test ends it. */
interface HeldCall {
  signal: AbortSignal;
  progress(done: number): void;
  finish(): void;
}

async function startUpstream() {
  // A killed gateway leaves a call open, which closing need not wait for.
  const server = new Server({ name: "upstream", version: "1", limits: { drainMs: 50 } });
  /** The token of each call, as often as its effect has run. */
  const effects: string[] = [];
  const held = new Map<string, HeldCall>();
  addLoadTools(server, (token) => effects.push(token));

  async function askAndHold({ token, questions }: Record<string, unknown>, context: Context) {
    await context.once("effect", () => effects.push(`${token}`));
    const names: unknown[] = [];
    while (names.length < Number(questions))
      names.push((await context.elicit(`name-${names.length}`, nameForm)).content?.name);
    const { signal, progress } = context;
    await new Promise<void>((finish) => held.set(`${token}`, { signal, progress, finish }));
    return names.join(" and ");
  }
  server.tool("hold", {}, askAndHold);
  server.tool("hold_task", { task: true }, askAndHold);
  server.resource("note://{id}", {}, () => "A note.");
  const { url, close } = await serveHttp(server, { port: 0 });
  return {
    server,
    url,
    close,
    runsOf: (token: string) => effects.filter((one) => one === token).length,
    heldCall: (token: string) => soon(() => held.get(token) ?? expect.unreachable()),
  };
}

export type GatewayPair = Awaited<ReturnType<typeof startGatewayPair>>;

/** `cli` is the built command, and the gateways speak only `revision` upstream. */
export async function startGatewayPair(cli: string, revision: Revision) {
  const [redis, upstream] = await Promise.all([startRedis(), startUpstream()]);
  const flags = ["--port", "0", "--redis", redis.url, "--revision", revision];
  const env = { TENON_GATEWAY_SECRET: crypto.randomUUID() };
  const gateways = await Promise.all(
    [1, 2].map(() => startGateway([cli, "gateway", ...flags, "--url", upstream.url], env)),
  );
  const nginx = await startNginx(gateways.map(({ port }) => port));

  /** The last address is the one that answered, if nginx had to try both. */
  const gatewayOf = ({ headers }: Response) =>
    gateways.findIndex(({ port }) => headers.get("x-served-by")!.endsWith(`:${port}`));

  /** Uses up turns of the round robin, so that the next request goes to the other gateway. */
  async function steerAwayFrom(gateway: number) {
    const health = new URL("/health", nginx.url);
    while (gatewayOf(await fetch(health, { method: "HEAD" })) !== gateway);
  }

  /** Connects a client, and notes which gateway serves each of its requests. */
  async function clientOf(revision: Revision, options: ClientOptions = {}) {
    const requests: { kind: string; gateway?: number }[] = [];
    const noting: typeof fetch = async (url, init) => {
      const kind = init?.body ? (JSON.parse(`${init.body}`).method ?? "answer") : init?.method;
      const request: (typeof requests)[number] = { kind };
      requests.push(request);
      const response = await fetch(url, init);
      request.gateway = gatewayOf(response);
      return response;
    };
    /** Gives the gateway that served each request of a kind, once all have a response. */
    const servedBy = (kind: string) =>
      soon(() => {
        const served = requests.filter((one) => one.kind === kind).map(({ gateway }) => gateway!);
        expect(served).not.toEqual([]);
        expect(served).not.toContain(undefined);
        return served;
      });
    const target = { url: nginx.url, fetch: noting };
    const client = await connect(target, { revisions: [revision], onWarning() {}, ...options });
    onTestFinished(() => client.close());
    return { client, servedBy };
  }

  async function close() {
    await nginx.remove();
    await Promise.all(gateways.map((gateway) => gateway.stop("SIGKILL")));
    await Promise.all([redis.remove(), upstream.close()]);
  }
  return { upstream, gateways, nginx, steerAwayFrom, clientOf, close };
}
