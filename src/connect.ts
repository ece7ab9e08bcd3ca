import { Client, type ClientOptions } from "./client.js";
import type { ClientTransport } from "./session/transport.js";
import { withDebug } from "./transports/debug.js";
import type { HttpTarget } from "./transports/http/client/target.js";
import { httpTransport, HttpTransport } from "./transports/http/client/transport.js";
import { stdioTransport, type StdioTarget } from "./transports/stdio/client.js";
import { nodeAdapter } from "./util/http/node-adapter.js";
import { validateClientOptions } from "./util/option-checks.js";

/** The transport that starts or reaches a server. */
export function transportFor(target: StdioTarget | HttpTarget): ClientTransport {
  if ("url" in target && target.url !== undefined)
    return target.fetch ? httpTransport(target) : new HttpTransport(target, nodeAdapter());
  if ("command" in target && typeof target.command === "string") return stdioTransport(target);
  throw new TypeError(
    "connect takes { command, args } to start a server, or { url } to reach one.",
  );
}

/**
 * Starts or reaches a server, and connects a client to it. `Tools`, from `tenon types`, types the
 * client's tool calls.
 *
 * @example
 * const local = await connect({ command: "node", args: ["server.js"] });
 * const remote = await connect({ url: "https://example.com/mcp" });
 */
export async function connect<Tools = unknown>(
  target: StdioTarget | HttpTarget,
  options: ClientOptions = {},
): Promise<Client<Tools>> {
  validateClientOptions(options);
  const onTraffic = withDebug(options.onTraffic);
  return Client.connect<Tools>(transportFor({ ...target }), { ...options, onTraffic });
}
