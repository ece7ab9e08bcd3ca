import { Client } from "../session/client/client.js";
import { vetClientOptions, type ClientOptions } from "../session/client/options.js";
import type { ClientTransport } from "../session/seam.js";
import { nodeCarrier } from "./http/client/node-carrier.js";
import type { HttpTarget } from "./http/client/target.js";
import { HttpTransport, httpTransport } from "./http/client/transport.js";
import { stdioTransport, type StdioTarget } from "./stdio/client.js";
import { withDebug } from "./stdio/debug.js";

/** The transport that starts or reaches a server. */
export function transportFor(target: StdioTarget | HttpTarget): ClientTransport {
  if ("url" in target && target.url !== undefined)
    return target.fetch ? httpTransport(target) : new HttpTransport(target, nodeCarrier());
  if ("command" in target && typeof target.command === "string") return stdioTransport(target);
  throw new TypeError(
    "connect takes { command, args } to start a server, or { url } to reach one.",
  );
}

/** Starts or reaches a server, and connects a client to it. */
export async function connect(
  target: StdioTarget | HttpTarget,
  options: ClientOptions = {},
): Promise<Client> {
  vetClientOptions(options);
  const onTraffic = withDebug(options.onTraffic);
  return Client.connect(transportFor({ ...target }), { ...options, onTraffic });
}
