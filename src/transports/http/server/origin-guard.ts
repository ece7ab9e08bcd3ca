// Keeps web pages away from an endpoint. A page that uses DNS rebinding sends a foreign `Host`, and
// one that makes a cross-site call sends a foreign `Origin`.
// A browser adds a user's cookies to a request whichever page makes it. So where an `auth` function
// may take a cookie as proof, only the endpoint's own pages and those of named origins may send one.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/streamable-http#security--endpoint
import { allowOrigin } from "../../../util/http/cors.js";
import { addHeaders, type HttpExchange } from "../../../util/http/exchange.js";
import { isLoopback } from "../../../util/http/loopback.js";
import { isStringList } from "../../../util/json/values.js";
import { quote } from "../../../util/text.js";
import { deny } from "./deny.js";
import type { HttpOptions } from "./options.js";

const ADDRESS = /^(\d{1,3}(\.\d{1,3}){3}|\[[\da-f:.]+\])$/;
const HOST = /^([\w.-]+|\[[\da-f:.]+\])(?::\d{1,5})?$/;
const FOREIGN_COOKIES =
  "A page of another origin may send cookies only in a CORS request, and only if allowedOrigins names it.";
const CORS_HEADERS = {
  exposed: "Mcp-Session-Id, MCP-Protocol-Version, WWW-Authenticate, Retry-After, DPoP-Nonce",
  allowed:
    "Accept, Authorization, Content-Type, Last-Event-ID, MCP-Protocol-Version, Mcp-Method, Mcp-Name, Mcp-Session-Id",
};

/** Reads an option that must hold a list of strings. */
export function readList(option: string, list: readonly string[] = []): readonly string[] {
  if (isStringList(list)) return list;
  throw new TypeError(`${option} takes a list of strings.`);
}

function readOrigin(origin: string): string {
  if (origin === "*") return origin;
  const url = URL.canParse(origin) ? new URL(origin) : undefined;
  if (url?.host && !url.host.includes("*")) return `${url.protocol}//${url.host}`;
  throw new TypeError(`allowedOrigins takes origins like "https://app.example", not "${origin}".`);
}

function readHost(host: string): string {
  if (host === "*" || HOST.test(host.toLowerCase())) return host.toLowerCase();
  throw new TypeError(`allowedHosts takes names like "mcp.example", not "${host}".`);
}

/** Checks `Host` and `Origin`, and speaks CORS to the origins that are named. */
export class OriginGuard {
  readonly #hosts: ReadonlySet<string>;
  readonly #origins: ReadonlySet<string>;
  readonly #guardsCookies: boolean;
  #lastHost: string | undefined;

  /** `byAddress` lets in a `Host` that is an IP address, which rebinding cannot produce. */
  constructor(
    { allowedHosts, allowedOrigins, auth }: HttpOptions<never>,
    private readonly byAddress: boolean,
  ) {
    this.#hosts = new Set(readList("allowedHosts", allowedHosts).map(readHost));
    this.#origins = new Set(readList("allowedOrigins", allowedOrigins).map(readOrigin));
    this.#guardsCookies = typeof auth === "function";
  }

  /** Gives true if the request may go on. Otherwise it has been answered. */
  admits(exchange: HttpExchange): boolean {
    const host = exchange.header("host") ?? "";
    if (host !== this.#lastHost && !this.#knows(host.toLowerCase())) {
      deny(exchange, 403, `The Host ${quote(host)} is not in this server's allowedHosts.`);
      return false;
    }
    this.#lastHost = host;
    const origin = exchange.header("origin");
    if (this.#guardsCookies && this.#hasForeignCookies(exchange, origin, host)) {
      deny(exchange, 403, FOREIGN_COOKIES);
      return false;
    }
    if (origin === undefined) return true;
    const isNamed = this.#origins.has(origin);
    if (isNamed) addHeaders(exchange, { "access-control-allow-credentials": "true" });
    if (isNamed || this.#origins.has("*")) return allowOrigin(exchange, origin, CORS_HEADERS);
    if (this.#isOwn(origin, host.toLowerCase())) return true;
    deny(exchange, 403, `The Origin ${quote(origin)} is not in this server's allowedOrigins.`);
    return false;
  }

  /** Whether a page that would otherwise be let in has sent cookies that it may not use. */
  #hasForeignCookies(exchange: HttpExchange, origin: string | undefined, host: string): boolean {
    if (exchange.header("cookie") === undefined) return false;
    // The GET of an image or a link has no `Origin`, and could open an HTTP+SSE stream.
    if (origin === undefined) return exchange.header("sec-fetch-site")?.endsWith("-site") ?? false;
    const isTrusted = this.#origins.has(origin) || this.#isOwn(origin, host.toLowerCase());
    return this.#origins.has("*") && !isTrusted;
  }

  #knows(host: string): boolean {
    const name = HOST.exec(host)?.[1];
    if (name === undefined) return false;
    const named = this.#hosts.has(name) || this.#hosts.has(host) || this.#hosts.has("*");
    return named || isLoopback(name) || (this.byAddress && ADDRESS.test(name));
  }

  /** Under `allowedHosts: ["*"]`, a page that has rebound its name would look like our own. */
  #isOwn(origin: string, host: string): boolean {
    if (!URL.canParse(origin)) return false;
    const url = new URL(origin);
    if (isLoopback(url.hostname)) return isLoopback(HOST.exec(host)?.[1] ?? "");
    return url.host === host && !this.#hosts.has("*");
  }
}
