// Where the questions and the notifications of one upstream go. They reach only the caller that
// owns the connection. On a connection that several callers share, a message goes out only if it is
// known whose it is.
import { ErrorCode, invalidParams, RpcError } from "../jsonrpc/errors.js";
import type { Caller } from "../protocol/caller.js";
import { isInputRequest, missingCapabilities } from "../protocol/input-requests.js";
import type { RevisionFeatures } from "../protocol/revisions.js";
import { LISTS, wantsLog } from "../protocol/types.js";
import { inputRequestToWire } from "../protocol/wire.js";
import type { RequestOptions } from "../session/client/options.js";
import type { RequestSettings } from "../session/server/settings.js";
import type { JsonObject } from "../util/json/values.js";
import { quote } from "../util/text.js";
import { QuestionAttribution } from "./attribution.js";
import { passingMeta } from "./convert.js";
import type { Followers } from "./followers.js";
import type { RelayedCall } from "./relayed-call.js";
import type { SessionOutbox } from "./session-outbox.js";

const QUESTIONS = ["elicitation/create", "sampling/createMessage", "roots/list"];
/** The client's connection has dealt with these, or they say nothing to a caller. */
const NOT_PASSED = new Set(["notifications/cancelled", "notifications/subscriptions/acknowledged"]);

/** The options of a request that is a caller's. */
export interface RelayedRequest extends RequestOptions {
  relayed: RelayedCall;
}

/** Whose connection it is. */
export interface UpstreamOwner {
  /** It is absent if the connection is everyone's. */
  caller: Caller | undefined;
  /** The settings of the request for which the connection was made. */
  settings: RequestSettings;
  /** The way to the caller, if it has a session of the handshake era. */
  outbox: SessionOutbox | undefined;
}

/** Passes on what one upstream sends unasked. */
export class UpstreamTraffic {
  /** The calls that are open at the upstream, oldest first. */
  readonly running = new Set<RelayedCall>();
  readonly attribution: QuestionAttribution;
  /** The revision that the upstream speaks. */
  features: RevisionFeatures | undefined;
  #behind: Promise<void> | undefined;
  #resume: (() => void) | undefined;

  constructor(
    private readonly owner: UpstreamOwner,
    private readonly followers: Followers,
    /** The callers that have made calls on the connection. */
    private readonly users: ReadonlySet<unknown>,
  ) {
    this.attribution = new QuestionAttribution(this.running, owner.caller ?? "anonymous");
  }

  began(relayed: RelayedCall): void {
    this.running.add(relayed);
    this.owner.outbox?.flush(relayed.call);
    if (!this.owner.outbox) this.#resume?.();
  }

  async onRequest(
    method: string,
    params: JsonObject,
    signal: AbortSignal,
    within?: RequestOptions,
  ): Promise<object> {
    const { caller, settings, outbox } = this.owner;
    const relayed = (within as RelayedRequest | undefined)?.relayed;
    const request = { method, params };
    const isQuestion = QUESTIONS.includes(method);
    if (!caller || !(outbox || isQuestion))
      throw new RpcError(ErrorCode.MethodNotFound, `Method not found: ${quote(method)}.`);
    const carrier = (relayed ?? this.#oldest)?.call;
    if (outbox && (!isQuestion || this.features === settings.features))
      return outbox.request(method, params, signal, carrier);
    if (!isInputRequest(request)) throw invalidParams(`The parameters of ${method} are malformed.`);
    const missing = missingCapabilities(request, settings.clientCapabilities, settings.features);
    if (missing) {
      const message = `The client did not declare the capability ${JSON.stringify(missing)}.`;
      throw new RpcError(ErrorCode.MethodNotFound, message);
    }
    if (outbox)
      return outbox.request(
        method,
        inputRequestToWire(request, settings.features).params,
        signal,
        carrier,
      );
    return new Promise((resolve, reject) => {
      signal.addEventListener("abort", () => reject(signal.reason));
      this.attribution.place({ request, signal, resolve, reject }, relayed);
    });
  }

  onNotification(method: string, given: JsonObject, within?: RequestOptions): void {
    if (NOT_PASSED.has(method)) return;
    // Only a session knows its upstream's tasks. Without one, the task may be another caller's.
    if (!this.owner.outbox && method.startsWith("notifications/tasks")) return;
    const params: JsonObject = { ...given, _meta: passingMeta(given._meta) };
    const relayed = (within as RelayedRequest | undefined)?.relayed;
    const list = LISTS.find((one) => method === `notifications/${one}/list_changed`);
    const { outbox } = this.owner;
    let carrier = relayed;
    if (list) this.followers.listChanged(list, params);
    else if (method === "notifications/resources/updated") {
      if (typeof params.uri === "string") this.followers.updated({ ...params, uri: params.uri });
    } else if (method === "notifications/progress") {
      const { progressToken, ...progress } = params;
      if (typeof progress.progress === "number") relayed?.notify(method, progress);
    } else if (!outbox) (carrier ??= this.#onlyCaller(method))?.notify(method, params);
    else if (method !== "notifications/message" || isWanted(outbox, params.level))
      outbox.notify(method, params, (carrier ??= this.#oldest)?.call);
    // Reading is paused only where that holds up nobody else.
    if (!outbox && (this.running.size > 1 || this.followers.size > 0)) return;
    const { reply } = carrier?.call.source ?? {};
    this.#behind ??= reply ? reply.caughtUp?.() : outbox?.session.outlet?.caughtUp?.();
  }

  /** Has the upstream wait while its caller is behind with reading. */
  caughtUp(): Promise<void> | undefined {
    const behind = this.#behind;
    this.#behind = undefined;
    return behind && new Promise((resume) => void behind.then((this.#resume = resume)));
  }

  get #oldest(): RelayedCall | undefined {
    for (const relayed of this.running) if (!relayed.call.done) return relayed;
    return undefined;
  }

  /** Gives a call that can carry a notification which names none, if its caller is certain. */
  #onlyCaller(method: string): RelayedCall | undefined {
    const { caller = "anonymous" } = this.owner;
    // A line may also come after the answer to its call, while another caller's is running.
    if (this.users.size > 1 || (caller === "anonymous" && this.running.size > 1)) return undefined;
    for (const relayed of this.running)
      if (method !== "notifications/message" || relayed.call.settings.logLevel) return relayed;
    return undefined;
  }
}

function isWanted({ session, hasSetLevel }: SessionOutbox, level: unknown): boolean {
  const wanted = session.settings?.logLevel;
  return (!hasSetLevel && wanted === "info") || wantsLog(wanted, level);
}
