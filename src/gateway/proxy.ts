import type { ServerProxy } from "../server.js";
import { proxyWith } from "./mountable.js";
import { readProxySettings, type ProxyOptions, type ProxyTarget } from "./options.js";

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
