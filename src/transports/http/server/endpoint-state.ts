import { RpcError } from "../../../jsonrpc/errors.js";
import { McpCode } from "../../../protocol/methods.js";
import type { ServerState } from "../../../session/server/state.js";
import { isPromise, type MaybePromise } from "../../../util/async.js";
import { SessionTable } from "../../../util/fair-table.js";
import { addHeaders, deny, pathOf, type HttpExchange } from "../../../util/http/exchange.js";
import type { StreamSettings } from "./event-stream.js";
import type { HttpOptions, Protection } from "./options.js";
import type { HttpReply } from "./reply.js";

/** The URL that a request was sent to, without its query. */
export function urlOf(exchange: HttpExchange): string {
  return `${exchange.secure ? "https" : "http"}://${exchange.header("host")}${pathOf(exchange)}`;
}

function readMs(name: string, value: number | undefined): number | undefined {
  if (value === undefined || (value >= 1 && value < 2 ** 31)) return value;
  throw new RangeError(`${name} must be between 1 and ${2 ** 31 - 1}.`);
}

/** What all parts of one endpoint share. */
export class EndpointState implements StreamSettings {
  readonly protection: Protection | undefined;
  readonly keepAliveMs: number;
  readonly pollAfterMs: number | undefined;
  /** The sessions of both transports that have them. */
  readonly table: SessionTable;
  /** The responses that are waiting for their answers. */
  readonly running = new Set<HttpReply>();
  onIdle: (() => void) | undefined;

  constructor(
    readonly core: ServerState,
    readonly options: HttpOptions,
  ) {
    const { auth = "none" } = options;
    if (auth !== "none" && typeof auth?.authenticate !== "function") {
      throw new TypeError('auth takes a protection from "mcp-tenon/auth", or "none".');
    }
    if (options.legacySse !== undefined && typeof options.legacySse !== "boolean")
      throw new TypeError("legacySse takes true or false.");
    this.protection = auth === "none" ? undefined : auth;
    this.keepAliveMs = readMs("keepAliveMs", options.keepAliveMs) ?? 15_000;
    this.pollAfterMs = readMs("pollAfterMs", options.pollAfterMs);
    this.table = new SessionTable(core.limits);
  }

  /** A response has its answer. It counts as running until that is stored for resumption too. */
  finished(reply: HttpReply, stored: MaybePromise<void>): void {
    if (isPromise(stored)) return void stored.then(() => this.finished(reply, undefined));
    if (this.running.delete(reply) && this.running.size === 0) this.onIdle?.();
  }

  /** Answers a request whose serving threw before anything had been done for it. */
  fail(exchange: HttpExchange, thrown: unknown): void {
    const passing: number[] = [McpCode.Unavailable, McpCode.LimitReached];
    if (!(thrown instanceof RpcError && passing.includes(thrown.code)))
      return deny(exchange, 500, this.core.report(thrown, "an HTTP request"));
    addHeaders(exchange, { "retry-after": "1" });
    deny(exchange, 503, thrown.message);
  }
}
