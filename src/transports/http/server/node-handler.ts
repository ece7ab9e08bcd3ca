import type { IncomingMessage, ServerResponse } from "node:http";
import type { Servable } from "../../../session/server/binding.js";
import { NodeExchange } from "../../../util/http/node-exchange.js";
import { validateHandlerOptions } from "../../../util/option-checks.js";
import { withDebug } from "../../debug.js";
import { Endpoint } from "./endpoint.js";
import type { HttpOptions } from "./options.js";

/** Serves MCP on whichever path it is mounted. */
export interface NodeHandler {
  (request: IncomingMessage, response: ServerResponse): void;
  /** Refuses new requests, lets running ones finish, and ends all streams. */
  close(): Promise<void>;
}

/**
 * Makes a handler for `node:http` and Express, with or without `express.json()` before it.
 *
 * @example
 * app.all("/mcp", nodeHandler(server));
 */
export function nodeHandler(server: Servable, options: HttpOptions = {}): NodeHandler {
  validateHandlerOptions("nodeHandler", server, options);
  const endpoint = new Endpoint(server, { ...options, onTraffic: withDebug(options.onTraffic) });
  const handle = (request: IncomingMessage, response: ServerResponse): void =>
    endpoint.handle(new NodeExchange(request, response, endpoint.backlog));
  return Object.assign(handle, { close: () => endpoint.close() });
}
