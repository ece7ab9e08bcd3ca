import type { Servable } from "../../../session/server/binding.js";
import { FetchExchange } from "../../../util/http/fetch-exchange.js";
import { validateHandlerOptions } from "../../../util/option-checks.js";
import { Endpoint } from "./endpoint.js";
import type { HttpOptions } from "./options.js";

const NO_REQUEST =
  "fetchHandler takes a Request. In Hono, give it c.req.raw. In Express or Fastify, use nodeHandler.";

/**
 * Serves MCP on whichever path it is mounted. A second argument is passed on to an `auth` function,
 * and is required if that function needs one.
 */
export interface FetchHandler<Extra = unknown> {
  (
    request: Request,
    ...rest: undefined extends Extra ? [extra?: Extra] : [extra: Extra]
  ): Promise<Response>;
  /** Refuses new requests, lets running ones finish, and ends all streams. */
  close(): Promise<void>;
}

/**
 * Makes a handler for runtimes that use `Request` and `Response`: Hono, Bun, Deno and Workers.
 *
 * @example
 * export default { fetch: fetchHandler(server) };
 */
export function fetchHandler<Extra = unknown>(
  server: Servable,
  options: HttpOptions<[request: Request, extra: Extra]> = {},
): FetchHandler<Extra> {
  validateHandlerOptions("fetchHandler", server, options);
  const endpoint = new Endpoint(server, options);
  const handle = (request: Request, extra?: Extra): Promise<Response> =>
    new Promise((resolve) => {
      if (typeof request?.headers?.get !== "function") throw new TypeError(NO_REQUEST);
      const exchange = new FetchExchange(request, resolve, endpoint.backlog);
      endpoint.handle(exchange, [request, extra as Extra]);
    });
  return Object.assign(handle, { close: () => endpoint.close() });
}
