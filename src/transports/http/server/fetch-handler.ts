import type { Servable } from "../../../session/server/binding.js";
import { FetchExchange } from "../../../util/http/fetch-exchange.js";
import { validateHandlerOptions } from "../../../util/option-checks.js";
import { Endpoint } from "./endpoint.js";
import type { HttpOptions } from "./options.js";

/** Serves MCP on whichever path it is mounted. */
export interface FetchHandler {
  (request: Request): Promise<Response>;
  /** Refuses new requests, lets running ones finish, and ends all streams. */
  close(): Promise<void>;
}

/**
 * Makes a handler for runtimes that use `Request` and `Response`: Hono, Bun, Deno and Workers.
 *
 * @example
 * export default { fetch: fetchHandler(server) };
 */
export function fetchHandler(server: Servable, options: HttpOptions = {}): FetchHandler {
  validateHandlerOptions("fetchHandler", server, options);
  const endpoint = new Endpoint(server, options);
  const handle = (request: Request): Promise<Response> =>
    new Promise((resolve) =>
      endpoint.handle(new FetchExchange(request, resolve, endpoint.backlog)),
    );
  return Object.assign(handle, { close: () => endpoint.close() });
}
