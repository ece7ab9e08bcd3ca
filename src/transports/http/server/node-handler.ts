import type { IncomingMessage, ServerResponse } from "node:http";
import type { Servable } from "../../../session/server/binding.js";
import {
  closeWithApp,
  hijack,
  type FastifyReplyLike,
  type FastifyRequestLike,
} from "../../../util/http/fastify.js";
import { NodeExchange } from "../../../util/http/node-exchange.js";
import { validateHandlerOptions } from "../../../util/option-checks.js";
import { withDebug } from "../../debug.js";
import { Endpoint } from "./endpoint.js";
import type { HttpOptions } from "./options.js";

/** A request of `node:http`, Express or Fastify. */
export type NodeRequest = IncomingMessage | FastifyRequestLike;

/** Serves MCP on whichever path it is mounted. */
export interface NodeHandler<Incoming extends NodeRequest = NodeRequest> {
  (request: Incoming, response: ServerResponse | FastifyReplyLike): void;
  /** Refuses new requests, lets running ones finish, and ends all streams. */
  close(): Promise<void>;
}

/**
 * Makes a handler for `node:http`, Express or Fastify, with or without a JSON parser before it.
 * `Incoming` is the type of the request, as an `auth` function gets it.
 *
 * @example
 * app.all("/mcp", nodeHandler(server));
 */
export function nodeHandler<Incoming extends NodeRequest = NodeRequest>(
  server: Servable,
  options: HttpOptions<[request: Incoming]> = {},
): NodeHandler<Incoming> {
  validateHandlerOptions("nodeHandler", server, options);
  const endpoint = new Endpoint(server, { ...options, onTraffic: withDebug(options.onTraffic) });
  const close = (): Promise<void> => endpoint.close();
  const apps = new WeakSet<object>();

  function fromFastify(request: FastifyRequestLike, reply: FastifyReplyLike): NodeExchange {
    if (!apps.has(request.server)) closeWithApp(request.server, close);
    apps.add(request.server);
    return new NodeExchange(request.raw, hijack(reply), endpoint.backlog, request.body);
  }

  function handle(request: Incoming, response: ServerResponse | FastifyReplyLike): void {
    const exchange =
      "hijack" in response
        ? fromFastify(request as FastifyRequestLike, response)
        : new NodeExchange(request as IncomingMessage, response, endpoint.backlog);
    endpoint.handle(exchange, [request]);
  }
  return Object.assign(handle, { close });
}
