import { Server, type ServerProxy } from "../server.js";
import { VERSION } from "../util/version.js";
import type { ProxySettings } from "./options.js";
import { RELAYED_CAPABILITIES, UpstreamProvider } from "./provider.js";

/** Makes a proxy from settings that have been checked, and gives its provider too. */
export function proxyWith(settings: ProxySettings): ServerProxy & { provider: UpstreamProvider } {
  const capabilities = RELAYED_CAPABILITIES;
  const server = new Server({ name: settings.name, version: VERSION, capabilities });
  const provider = (server.state.provider = new UpstreamProvider(settings, server.node));
  return { server, provider, close: () => provider.callers.close() };
}
