import type { Servable } from "../session/server/binding.js";
import type { ClientTransport, Connection } from "../session/transport.js";
import { validateOptionNames } from "../util/options.js";

/**
 * Reaches a server in the same process. Messages still cross as JSON, and never synchronously.
 *
 * @example
 * const client = await Client.connect(memoryTransport(server));
 */
export function memoryTransport(server: Servable, options?: never): ClientTransport {
  validateOptionNames("memoryTransport", options, []);
  let connection: Connection | undefined;
  return {
    async start(inbox) {
      const deliver = (text?: string): boolean => {
        if (text !== undefined) queueMicrotask(() => inbox.message(text));
        return true;
      };
      connection = server.accept({ send: deliver, end: deliver });
    },
    send: ({ text }) => queueMicrotask(() => connection?.receive(text)),
    async close() {
      connection?.close();
    },
  };
}
