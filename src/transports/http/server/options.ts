import type { Principal } from "../../../protocol/caller.js";
import type { TransportStores } from "../../../session/server/binding.js";
import type { TrafficListener } from "../../../session/transport.js";
import type { MaybePromise } from "../../../util/async.js";
import type { JsonObject } from "../../../util/json/values.js";

/** Why a request is not let in. */
export interface Denial {
  status: number;
  message: string;
  /** The value of `WWW-Authenticate`. */
  challenge?: string;
  /** Other headers of the response, by lower-case name. */
  headers?: Record<string, string>;
}

/** Who is calling, or why the request is not let in. */
export type AuthVerdict = { principal: Principal } | { denial: Denial };

/** A request's headers. As with `Headers`, a name may be in any case. */
export type RequestHeaders = Pick<Headers, "get">;

/** What a protection needs for credentials that are good for one request only. */
export interface ProtectedRequest {
  method: string;
  /** The records in the server's store, which all its instances see. */
  records: TransportStores["records"];
  /** Whether this request was let in before, and is judged again because its stream is still open. */
  isRecheck: boolean;
}

/**
 * Finds the caller of a request, from what the handler was called with. If it returns nothing, the
 * request gets 401. If it throws, the request gets 503.
 *
 * @example
 * nodeHandler(server, { auth: (request) => keys.find(request.headers["x-api-key"]) });
 */
export type Authenticate<Args extends unknown[]> = (
  ...args: Args
) => MaybePromise<Principal | null | undefined>;

/**
 * Decides who may use an endpoint; `mcp-tenon/auth` makes these. Each `url` is the request's own,
 * without its query. The client chose it, so it must never decide whether a token is valid.
 * `address` can, as it is where `serveHttp` serves the endpoint. Other handlers give none.
 */
export interface Protection {
  /** Finds the caller behind an `Authorization` header. If this throws, the request gets 503. */
  authenticate(
    authorization: string | undefined,
    url: string,
    address?: string,
    headers?: RequestHeaders,
    request?: ProtectedRequest,
  ): MaybePromise<AuthVerdict>;
  /** Makes the `WWW-Authenticate` value that asks a principal to come back with these scopes. */
  stepUp(scopes: readonly string[], principal: Principal, url: string, address?: string): string;
  /** Gives the public document at a URL under `/.well-known/`, if there is one. */
  metadata(url: string, address?: string): JsonObject | undefined;
  /** Is called with the endpoint's address once `serveHttp` is listening. */
  listening?(url: string): void;
}

/** How a server behaves over HTTP. `Args` is what an `auth` function is called with. */
export interface HttpOptions<Args extends unknown[] = [request: unknown]> {
  /**
   * Decides who may call: a protection from `mcp-tenon/auth`, or a function that finds a request's
   * principal. Beyond loopback, `serveHttp` needs this, or `"none"` to let in everyone.
   */
  auth?: Protection | Authenticate<Args> | "none";
  /** Host names that the endpoint answers to, beside loopback's. `"*"` allows all. */
  allowedHosts?: readonly string[];
  /**
   * Origins whose pages may call the endpoint; they get CORS headers. `"*"` allows all, but only a
   * page whose origin is named may send cookies.
   */
  allowedOrigins?: readonly string[];
  /** Also serves HTTP+SSE, the deprecated transport of the first revision. */
  legacySse?: boolean;
  /**
   * The silence after which a response gets a comment line, to keep proxies patient. Default 15 s.
   */
  keepAliveMs?: number;
  /** Hangs up on a call's stream after this long, where the client can poll for the rest. */
  pollAfterMs?: number;
  onTraffic?: TrafficListener;
}
