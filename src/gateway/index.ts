// `mcp-tenon/gateway`: a server in another process, mounted on one of your own.
export type { ServerProxy } from "../server.js";
export type { ProxyEvent, ProxyOptions, ProxyTarget } from "./options.js";
export { proxy } from "./proxy.js";
