// The server that wrote the samples, and that opens them again. Its questions and its rate limit are
// part of what is stored, so they must stay as they are.
import { audit, fetchHandler, rateLimit, RpcError, Server } from "mcp-tenon";
import type { AuditRecord, Protection, ServerOptions } from "mcp-tenon";

export const ENDPOINT = "http://localhost/mcp";
export const SECRET = "a secret that is only for these samples";

const byName: Protection = {
  authenticate: (header) => ({ principal: { id: header ?? "nobody", scopes: [] } }),
  stepUp: () => "Bearer",
  metadata: () => undefined,
};
const form = (message: string) =>
  ({
    message,
    requestedSchema: { type: "object", properties: { text: { type: "string" } } },
  }) as const;

export const answer = (text: string) => ({ action: "accept", content: { text } });

async function* eventsOf(response: Response) {
  let rest = "";
  for await (const chunk of response.body!.pipeThrough(new TextDecoderStream())) {
    const blocks = (rest + chunk).split("\n\n");
    rest = blocks.pop()!;
    for (const block of blocks) {
      const field = (name: string) => new RegExp(`^${name}: ?(.*)$`, "m").exec(block)?.[1];
      if (field("data") !== undefined) yield { id: field("id"), data: field("data")! };
    }
  }
}

/** The events of a response, one at a time. */
export function readerOf(response: Response) {
  const events = eventsOf(response);
  const event = async () => (await events.next()).value!;
  async function message() {
    for (;;) {
      const { data } = await event();
      if (data) return JSON.parse(data);
    }
  }
  return { event, message };
}

/** The last message of a response, whether that is JSON or a stream. */
export async function lastOf(response: Response) {
  if (!response.headers.get("content-type")?.includes("stream")) return response.json();
  let last = "";
  for await (const { data } of eventsOf(response)) last = data || last;
  return JSON.parse(last);
}

export function openDesk(options: Partial<ServerOptions> = {}) {
  const [records, charges, errors] = [[] as AuditRecord[], [] as string[], [] as unknown[]];
  const server = new Server({
    name: "desk",
    version: "1.0.0",
    secret: SECRET,
    onError: (error) => void errors.push(error),
    ...options,
    limits: { drainMs: 1, ...options.limits },
  });
  server.use(audit({ write: (record) => records.push(record), redact: ["password"] }));
  server.use(rateLimit({ limit: 3, windowMs: 3_600_000, methods: ["prompts/get"] }));
  server.prompt("greet", {}, () => "Hello.");
  server.resource("note://{id}", {}, () => "A note.");
  server.tool("report", {}, (_, { log, progress }) => {
    progress(1, 2);
    log("info", "mild");
    log("error", "grave");
    return "Reported 退款.";
  });
  server.tool("export", { task: true }, () => ({ rows: 2, title: "退款" }));
  server.tool("jam", { task: true }, () => {
    throw new RpcError(-32602, "The printer is jammed.", { tray: 2 });
  });
  server.tool("hold", { task: true }, (_, { progress, signal }) => {
    progress(1, 2, "Half way");
    return new Promise((resolve) => signal.addEventListener("abort", () => resolve("Stopped.")));
  });
  server.tool("survey", { task: true }, async (_, { elicit }) => {
    await Promise.all([elicit("name", form("Name?")), elicit("town", form("Town?"))]);
    return "Thanks.";
  });
  server.tool("order", {}, async (_, { once, elicit }) => {
    const name = await elicit("name", form("Name?"));
    const { receipt } = await once("charge", (key) => (charges.push(key), { receipt: "R-7" }));
    const town = await elicit("town", form("Town?"));
    const key = await once("ship", (key) => key);
    return `${receipt} for ${name.content?.text} in ${town.content?.text}, shipped as ${key}`;
  });
  const handler = fetchHandler(server, { auth: byName, legacySse: true, allowedHosts: ["*"] });

  const send = (method: string, headers: object, message?: object, url = ENDPOINT) =>
    handler(
      new Request(url, {
        method,
        headers: {
          authorization: "ada",
          accept: message ? "application/json, text/event-stream" : "text/event-stream",
          ...(message && { "content-type": "application/json" }),
          ...headers,
        },
        body: message && JSON.stringify({ jsonrpc: "2.0", ...message }),
      }),
    );

  /** A stateless request, and its answer. */
  async function ask(method: string, params: Record<string, unknown>, authorization = "ada") {
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": "2026-07-28",
      "io.modelcontextprotocol/clientCapabilities": {
        elicitation: {},
        extensions: { "io.modelcontextprotocol/tasks": {} },
      },
    };
    const headers = {
      authorization,
      "mcp-protocol-version": "2026-07-28",
      "mcp-method": method,
      "mcp-name": params.name ?? params.taskId,
    };
    return lastOf(await send("POST", headers, { id: 1, method, params: { ...params, _meta } }));
  }

  const inSession = (id: string, authorization = "ada") => {
    const own = { authorization, "mcp-session-id": id, "mcp-protocol-version": "2025-11-25" };
    return {
      post: (message: object) => send("POST", own, message),
      get: (lastEventId?: string) =>
        send("GET", { ...own, ...(lastEventId && { "last-event-id": lastEventId }) }),
    };
  };
  return { server, records, charges, errors, send, ask, inSession, close: handler.close };
}

/** The calls whose audit records are kept. */
export async function makeAuditedCalls({ ask }: ReturnType<typeof openDesk>) {
  await ask("tools/call", { name: "report", arguments: { user: { password: "x" }, note: "退" } });
  await ask("tools/call", { name: "order" }, "bob");
  await ask("tools/call", { name: "export" });
  await ask("tools/call", { name: "missing" });
}
