import { Server, type ServerProxy } from "../server.js";
import { VERSION } from "../util/version.js";
import {
  readProxySettings,
  type ProxyOptions,
  type ProxySettings,
  type ProxyTarget,
} from "./options.js";
import { RELAYED_CAPABILITIES, UpstreamProvider } from "./provider.js";

/** Makes a proxy from settings that have been checked, and gives its provider too. */
export function proxyWith(settings: ProxySettings): ServerProxy & { provider: UpstreamProvider } {
  const capabilities = RELAYED_CAPABILITIES;
  const server = new Server({ name: settings.name, version: VERSION, capabilities });
  const provider = (server.state.provider = new UpstreamProvider(settings, server.node));
  return { server, provider, close: () => provider.callers.close() };
}

/**
 * Stands for a server in another process, so that it can be mounted. Each caller gets a connection
 * of its own, which is made when it is first needed.
 *
 * @example
 * server.mount(proxy({ command: "node", args: ["files.js"] }), { prefix: "files" });
 */
export function proxy(target: ProxyTarget, options: ProxyOptions = {}): ServerProxy {
  const { server, close } = proxyWith(readProxySettings(target, options));
  return { server, close };
}
