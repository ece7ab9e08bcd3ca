// Fastify wraps Node's request and response in objects of its own. These types name the few parts
// of those that are used, so that Tenon depends neither on Fastify nor on its types.
// See: https://fastify.dev/docs/latest/Reference/Reply/#hijack
import type { IncomingMessage, OutgoingHttpHeader, ServerResponse } from "node:http";

/** What Tenon needs of Fastify's request, and what that has in common with Node's. */
export interface FastifyRequestLike extends Pick<
  IncomingMessage,
  "headers" | "method" | "url" | "socket"
> {
  raw: IncomingMessage;
  body?: unknown;
  /** The application, or the plugin that has the route. */
  server: object;
}

/** What Tenon needs of Fastify's reply. */
export interface FastifyReplyLike {
  raw: ServerResponse;
  hijack(): unknown;
  getHeaders(): Record<string, OutgoingHttpHeader | undefined>;
}

/** Takes a response over from Fastify, with the headers that hooks and plugins have set so far. */
export function hijack(reply: FastifyReplyLike): ServerResponse {
  // This comes first, so that Fastify can still answer if a header is not valid.
  for (const [name, value] of Object.entries(reply.getHeaders()))
    if (value !== undefined) reply.raw.setHeader(name, value);
  reply.hijack();
  return reply.raw;
}

/**
 * Has `app.close()` wait for `close` first, since it would otherwise wait for open streams forever.
 * A route's handler meets the application only once that has started, when `addHook` is refused.
 * The method `onClose`, which Fastify has from its plugin loader, still works then, and what is
 * added last runs first.
 */
export function closeWithApp(app: object, close: () => Promise<void>): void {
  if ("onClose" in app && typeof app.onClose === "function") app.onClose(async () => close());
}
