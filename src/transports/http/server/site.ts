import { RpcError } from "../../../jsonrpc/errors.js";
import { isPromise, type MaybePromise } from "../../../primitives/async.js";
import { McpCode } from "../../../protocol/methods.js";
import { vetNames } from "../../../protocol/options.js";
import type { Core } from "../../../session/server/core.js";
import type { StreamSettings } from "./event-stream.js";
import { addHeaders, deny, pathOf, type Exchange } from "./exchange.js";
import type { HttpOptions, Protection } from "./options.js";
import type { HttpReply } from "./reply.js";

/** The last three are `serveHttp`'s. */
const OPTIONS = [
  "auth",
  "allowedHosts",
  "allowedOrigins",
  "legacySse",
  "keepAliveMs",
  "pollAfterMs",
  "onTraffic",
  "port",
  "host",
  "path",
];

/** The URL that a request was sent to, without its query. */
export function urlOf(exchange: Exchange): string {
  return `${exchange.secure ? "https" : "http"}://${exchange.header("host")}${pathOf(exchange)}`;
}

function readMs(name: string, value: number | undefined): number | undefined {
  if (value === undefined || (value >= 1 && value < 2 ** 31)) return value;
  throw new RangeError(`${name} must be between 1 and ${2 ** 31 - 1}.`);
}

/** What all parts of one endpoint share. */
export class Site implements StreamSettings {
  readonly protection: Protection | undefined;
  readonly keepAliveMs: number;
  readonly pollAfterMs: number | undefined;
  readonly unsentBytes: number;
  /** The responses that are waiting for their answers. */
  readonly running = new Set<HttpReply>();
  onIdle: (() => void) | undefined;

  constructor(
    readonly core: Core,
    readonly options: HttpOptions,
  ) {
    vetNames("An HTTP endpoint", options, OPTIONS);
    const { auth = "none" } = options;
    if (auth !== "none" && typeof auth?.authenticate !== "function") {
      throw new TypeError('auth takes a protection from "mcp-tenon/auth", or "none".');
    }
    this.protection = auth === "none" ? undefined : auth;
    this.keepAliveMs = readMs("keepAliveMs", options.keepAliveMs) ?? 15_000;
    this.pollAfterMs = readMs("pollAfterMs", options.pollAfterMs);
    this.unsentBytes = core.limits.unsentBytes;
  }

  /** A response has its answer. It counts as running until that is stored for resumption too. */
  finished(reply: HttpReply, stored: MaybePromise<void>): void {
    if (isPromise(stored)) return void stored.then(() => this.finished(reply, undefined));
    if (this.running.delete(reply) && this.running.size === 0) this.onIdle?.();
  }

  /** Answers a request whose serving threw. */
  fail(exchange: Exchange, thrown: unknown): void {
    if (!(thrown instanceof RpcError && thrown.code === McpCode.Unavailable))
      return deny(exchange, 500, this.core.report(thrown, "an HTTP request"));
    addHeaders(exchange, { "retry-after": "1" });
    deny(exchange, 503, thrown.message);
  }
}
