// Two instances of one server in this process. Each one's connection to the store can be cut.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { Server } from "mcp-tenon";
import type { ClientOptions, HttpOptions, Limits, Protection, Store } from "mcp-tenon";
import { connect, nodeHandler } from "mcp-tenon/node";
import { onTestFinished, vi } from "vitest";

/** One instance's connection to the store. */
export interface StoreConnection {
  store: Store;
  cut(): Promise<void>;
  reconnect(): Promise<void>;
}

/** Opens two connections to the same empty store. */
export type ConnectPair = () => Promise<[StoreConnection, StoreConnection]>;

export const soon = <T>(check: () => T) => vi.waitFor(check, { timeout: 30_000, interval: 10 });

/** Authenticates every caller, and uses the Authorization header as the principal's id. */
export const byName: Protection = {
  authenticate: (header) => ({ principal: { id: header ?? "nobody", scopes: [] } }),
  stepUp: () => "Bearer",
  metadata: () => undefined,
};

export const nameForm = {
  message: "Name?",
  requestedSchema: { type: "object", properties: { name: { type: "string" } } },
} as const;

async function startInstance(
  name: string,
  connection: StoreConnection,
  limits: Partial<Limits>,
  http: HttpOptions,
) {
  const { store } = connection;
  const errors: unknown[] = [];
  const shared = { name: "pair", version: "1", secret: "s".repeat(32), limits };
  const server = new Server({ ...shared, store, onError: (error) => errors.push(error) });
  /** The calls of `hold` that have begun here. */
  const held: { signal: AbortSignal; progress(done: number): void; finish(text: string): void }[] =
    [];
  server.tool("where", {}, () => name);
  server.tool("log", {}, (_, { log }) => {
    log("info", "mild");
    log("error", "grave");
    return name;
  });
  server.tool("hold", { task: true }, (_, { signal, progress }) => {
    progress(1);
    return new Promise((finish) => held.push({ signal, progress, finish }));
  });
  server.tool("ask", { task: true }, async (_, context) => {
    const began = await context.once("began", () => name);
    const { content } = await context.elicit("name", nameForm);
    return `${content?.name} from ${began} to ${name}`;
  });
  server.resource("note://{+id}", {}, () => name);

  const handler = nodeHandler(server, { auth: byName, ...http });
  const listener = createServer(handler).listen(0, "127.0.0.1");
  await once(listener, "listening");
  const hangUp = () => listener.closeAllConnections();
  onTestFinished(async () => {
    await handler.close();
    listener.close();
    hangUp();
  });
  const url = `http://127.0.0.1:${(listener.address() as AddressInfo).port}/mcp`;
  /** Cuts every connection, so that the instance seems to have crashed. */
  const die = () => connection.cut().then(hangUp);
  return { ...connection, server, url, errors, held, hangUp, die, close: handler.close };
}

export type Instance = Awaited<ReturnType<typeof startInstance>>;

export async function startPair(
  connectPair: ConnectPair,
  limits: Partial<Limits> = {},
  http: HttpOptions = {},
) {
  const [first, second] = await connectPair();
  const a = await startInstance("a", first, { drainMs: 50, ...limits }, http);
  const b = await startInstance("b", second, { drainMs: 50, ...limits }, http);

  /** A client whose every request goes wherever `route.to` points at that moment. */
  async function clientOf(to: Instance, options: ClientOptions = {}, authorization = "alice") {
    const route = { to, headers: new Headers() };
    const routed: typeof fetch = (_, init) => {
      route.headers = new Headers(init?.headers);
      return fetch(route.to.url, init);
    };
    const target = { url: to.url, fetch: routed, headers: { authorization } };
    const client = await connect(target, { onWarning() {}, ...options });
    onTestFinished(() => client.close());
    return { client, route };
  }
  return { a, b, clientOf };
}
