import { addHeaders, type HttpExchange } from "./exchange.js";

/** The headers that pages of an allowed origin may read, and those that they may send. */
export interface CorsHeaders {
  exposed: string;
  allowed: string;
}

/** Lets a page of this origin read the response. It gives false if it has answered a preflight. */
export function allowOrigin(exchange: HttpExchange, origin: string, headers: CorsHeaders): boolean {
  addHeaders(exchange, {
    "access-control-allow-origin": origin,
    "access-control-expose-headers": headers.exposed,
    vary: "Origin",
  });
  if (exchange.method !== "OPTIONS") return true;
  // Not every header can be listed in advance, and the origin is trusted.
  const asked = exchange.header("access-control-request-headers")?.match(/[\w!#$%&'*+.^`|~-]+/g);
  addHeaders(exchange, {
    "access-control-allow-methods": "GET, POST, DELETE",
    "access-control-allow-headers": [headers.allowed, ...(asked ?? [])].join(", "),
    "access-control-max-age": "7200",
  });
  exchange.respond(204);
  return false;
}
