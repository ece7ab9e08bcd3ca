// The way of one caller's request to its upstream: the settings that go with it, and what the caller
// is told if it fails.
import { REAL_NAMES_ONLY } from "../extensions/apps/origin.js";
import { showsViews } from "../extensions/apps/protocol.js";
import { ErrorCode, isOwnError, PeerError, RpcError } from "../jsonrpc/errors.js";
import { Meta, methodOf } from "../protocol/methods.js";
import { wantsLog, type ClientCapabilities } from "../protocol/types.js";
import type { SendOptions } from "../session/client/connection.js";
import { ClientError, failedBy } from "../session/client/errors.js";
import type { ServerCall } from "../session/server/call.js";
import { isObject, type JsonObject } from "../util/json/values.js";
import { quote } from "../util/text.js";
import type { Callers, Visit } from "./callers.js";
import type { UpstreamConnection } from "./connection.js";
import { capabilitiesForUpstream, errorForCaller, passingMeta } from "./convert.js";
import { usesState } from "./losses.js";
import type { RelayedCall } from "./relayed-call.js";
import type { RelayedRequest } from "./traffic.js";

/** Whether a request that has failed in this way cannot have run. */
function wasRefused(error: unknown): boolean {
  if (!(error instanceof ClientError)) return true;
  return error.kind === "session" || (error.kind === "http" && (error.status ?? 0) < 500);
}

/** One request, and the connection on which it goes. */
export class Hop {
  /** The `_meta` for the upstream. A stateless one is told the caller's own settings in it. */
  meta: JsonObject | undefined;
  /** The upstream has refused the request until the user has visited the pages that these ask for. */
  visits: JsonObject | undefined;

  constructor(
    readonly call: ServerCall,
    readonly visit: Visit,
    readonly connection: UpstreamConnection,
    private readonly callers: Callers,
  ) {
    const { settings, params } = call;
    this.meta = passingMeta(params._meta);
    if (showsViews(settings.clientCapabilities))
      this.meta = { ...this.meta, [REAL_NAMES_ONLY]: true };
    if (connection.features.era === "handshake") return;
    this.meta = {
      ...this.meta,
      [Meta.clientCapabilities]: this.capabilities,
      [Meta.clientInfo]: settings.clientInfo,
      [Meta.logLevel]: settings.logLevel,
    };
  }

  /** Gives the way of a request, once its caller's upstream is ready. */
  static async open(call: ServerCall, callers: Callers, waitMs?: number): Promise<Hop> {
    const visit = callers.visit(call);
    return new Hop(call, visit, await visit.upstream.connect(call, waitMs), callers);
  }

  /** What the upstream is told that the caller can do. */
  get capabilities(): ClientCapabilities {
    const mayAsk = this.visit.upstream.owner.caller !== undefined;
    return capabilitiesForUpstream(this.call.settings, this.connection.features.era, mayAsk);
  }

  /** Whether the upstream may ask this caller a question without saying for which call. */
  get needsAttribution(): boolean {
    const { caller, outbox } = this.visit.upstream.owner;
    if (!caller || outbox || this.connection.features.era === "stateless") return false;
    const { elicitation, sampling, roots } = this.call.settings.clientCapabilities;
    return Boolean(elicitation ?? sampling ?? roots);
  }

  /**
   * Whether the experimental tasks of the handshake era pass as they are. They do between two
   * sessions of one revision, if no other server has to be told apart from this one.
   */
  get passesTasks(): boolean {
    const { call, visit, connection } = this;
    const isOwn = visit.upstream.owner.outbox !== undefined;
    return isOwn && call === call.root && call.settings.features === connection.features;
  }

  /** Sends a request as part of a call. How long to wait for it is the caller's business. */
  async send(
    relayed: RelayedCall,
    method: string,
    params: JsonObject,
    inputSchema?: JsonObject,
  ): Promise<JsonObject> {
    if (relayed.isCancelled) throw relayed.signal.reason;
    const options: SendOptions & RelayedRequest = {
      relayed,
      onSent: (withdraw) => (relayed.withdraw = withdraw),
      timeoutMs: Infinity,
      meta: this.meta,
      inputSchema,
      asksForProgress: this.call.meta.progressToken !== undefined,
    };
    const result = await this.connection.session.connection.request(method, params, options);
    if (isObject(result)) return result;
    throw new ClientError("invalid", `Its answer to ${method} is not an object.`);
  }

  /**
   * Sets the log level of an upstream of the handshake era, if the caller wants another. Where
   * several requests share the connection it is only ever lowered, and each filters for itself.
   */
  setLogLevel(): Promise<unknown> | undefined {
    const { upstream } = this.visit;
    const { outbox } = upstream.owner;
    const { features, capabilities, session } = this.connection;
    const level = this.call.settings.logLevel;
    if (!level || features.era === "stateless" || !capabilities.logging) return undefined;
    const current = upstream.logLevel ?? (outbox?.hasSetLevel === false ? "info" : undefined);
    if (outbox ? level === current : wantsLog(current, level)) return undefined;
    upstream.logLevel = level;
    return session.connection.request("logging/setLevel", { level }).catch(() => {});
  }

  /** Gives the error that the caller gets for a failure of its request. */
  errorFor(error: unknown, method = this.call.method): unknown {
    const { call, visit, callers } = this;
    if (isOwnError(error) || (call.done && call.signal.aborted)) return error;
    // No HTTP status may invite the caller to send the request again.
    if (Object(error).code !== ErrorCode.MethodNotFound) call.source.reply.began?.();
    if (error instanceof PeerError) return errorForCaller(call, error);
    visit.upstream.suspect(this.connection, error);
    const isLoss = failedBy(error, "closed", "session");
    if (isLoss && usesState(methodOf(method, this.call.server.extensions)))
      callers.losses.forget(visit.key);
    const problem = isLoss
      ? "has gone, and what it held for this caller is lost"
      : "did not answer";
    const outlook =
      wasRefused(error) || method !== call.method
        ? "did not run"
        : "may or may not have taken effect";
    const cause = visit.upstream.causeFor(call, error);
    const message = `The server ${quote(callers.serverName)} ${problem}. The request ${outlook}. ${cause}`;
    return new RpcError(ErrorCode.InternalError, message);
  }
}
