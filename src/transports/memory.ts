import type { Principal } from "../protocol/caller.js";
import type { Servable } from "../session/server/binding.js";
import type { ClientTransport, Connection } from "../session/transport.js";
import { isStringList } from "../util/json/values.js";
import { validateOptionNames } from "../util/options.js";

/** Who the client of a memory transport is. */
export interface MemoryTransportOptions {
  /** Scopes apply to this caller. Without one, the client is trusted as on stdio. */
  principal?: Principal;
  /** What the server finds in `context.headers`. */
  headers?: Record<string, string>;
}

/**
 * Reaches a server in the same process. Messages still cross as JSON, and never synchronously.
 *
 * @example
 * const client = await Client.connect(memoryTransport(server));
 * const ann = await Client.connect(memoryTransport(server, { principal: { id: "ann", scopes: [] } }));
 */
export function memoryTransport(
  server: Servable,
  options: MemoryTransportOptions = {},
): ClientTransport {
  validateOptionNames("memoryTransport", options, ["principal", "headers"]);
  const { principal } = options;
  if (
    principal !== undefined &&
    !(typeof principal?.id === "string" && isStringList(principal.scopes))
  )
    throw new TypeError('memoryTransport takes a principal such as { id: "ann", scopes: [] }.');
  const entries = options.headers && [...new Headers(options.headers)];
  let connection: Connection | undefined;
  return {
    async start(inbox) {
      const deliver = (text?: string): boolean => {
        if (text !== undefined) queueMicrotask(() => inbox.message(text));
        return true;
      };
      const binding = server.bind();
      connection = binding.accept(
        { send: deliver, end: deliver },
        { caller: principal ?? "local", headers: entries && (() => entries) },
      );
      // Nothing closes this binding, so the server's other transports must not wait for it.
      binding.release();
    },
    send: ({ text }) => queueMicrotask(() => connection?.receive(text)),
    async close() {
      connection?.close();
    },
  };
}
