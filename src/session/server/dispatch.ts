// The way of a message: from the codec, through its terms and the method table, to a handler.
import { encode, type Decoded, type Id } from "../../jsonrpc/codec.js";
import { ErrorCode, invalidParams, RpcError, type ErrorObject } from "../../jsonrpc/errors.js";
import { limitText } from "../../protocol/limits.js";
import { McpCode, Meta, METHODS, whyUnavailable } from "../../protocol/methods.js";
import { andThen, isPromise, type MaybePromise } from "../../util/async.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { quote } from "../../util/text.js";
import type { Reply } from "../transport.js";
import { isDeliberate, ServerCall, type RequestSource } from "./call.js";
import { HandlerContext } from "./context.js";
import { HANDLERS } from "./handlers.js";
import { throughMiddleware } from "./middleware.js";
import type { ServerSession } from "./session.js";
import { negotiatedSettings, statedSettings, type RequestSettings } from "./settings.js";
import type { ServerState } from "./state.js";

const NO_META: JsonObject = Object.freeze({});

function invalidRequest(reason: string): ErrorObject {
  return { code: ErrorCode.InvalidRequest, message: `Invalid request: ${reason}.` };
}

/** Answers with an error before there is a call. */
export function refuse({ reply, session }: RequestSource, id: Id | null, error: ErrorObject): void {
  reply.end(
    encode({ kind: "error", id: id ?? session?.settings?.features.unreadableId, error }),
    error,
  );
}

/** The revision belongs to the request: what it states wins over what its connection remembers. */
function termsFor(
  core: ServerState,
  method: string,
  params: JsonObject,
  meta: JsonObject,
  session?: ServerSession,
): RequestSettings {
  const stated = meta[Meta.protocolVersion];
  const remembered = session?.agreedTerms();
  if (
    remembered &&
    method !== "initialize" &&
    (stated ?? remembered.features.revision) === remembered.features.revision
  ) {
    return remembered;
  }
  if (stated === undefined && method === "initialize")
    return negotiatedSettings(params, core.revisions);
  const handshake =
    stated === undefined &&
    method === "ping" &&
    core.revisions.find(({ era }) => era === "handshake");
  if (handshake && session) {
    // Either side may ping before the handshake.
    return {
      features: handshake,
      clientCapabilities: {},
      clientInfo: undefined,
      logLevel: undefined,
    };
  }
  if (core.revisions[0]?.era === "handshake") {
    // Any error of the stateless era would tell a client not to fall back to the handshake.
    throw new RpcError(
      ErrorCode.MethodNotFound,
      `${quote(method)} is not available before initialize.`,
    );
  }
  return statedSettings(meta, core.revisions);
}

function route(call: ServerCall): MaybePromise<object> {
  const { core: core, method, params } = call;
  const row = METHODS.get(method);
  const handler = HANDLERS.get(method);
  if (!row || !handler) {
    const custom = core.custom.entries.get(method);
    if (!custom)
      throw new RpcError(ErrorCode.MethodNotFound, `Method not found: ${quote(method)}.`);
    call.arrival.reply.began?.();
    return andThen(custom(params, new HandlerContext(call)), (result = {}) => {
      if (isObject(result)) return result;
      throw new TypeError(`The handler of ${method} must return an object or nothing.`);
    });
  }
  const reason = whyUnavailable(row, core.capabilities, call.settings.features);
  if (reason)
    throw new RpcError(ErrorCode.MethodNotFound, `Method not found: ${method}, as ${reason}.`);
  const subject = row.subject ? params[row.subject] : "";
  if (typeof subject !== "string")
    throw invalidParams(`${method} needs a string "${row.subject}".`);
  return handler(call, subject);
}

function openCall(
  core: ServerState,
  id: Id,
  method: string,
  params: unknown,
  source: string,
  arrival: RequestSource,
): ServerCall {
  const { session } = arrival;
  if (!isObject(params)) throw invalidParams('"params" must be an object.');
  const meta = params._meta ?? NO_META;
  if (!isObject(meta)) throw invalidParams('"_meta" must be an object.');
  if (session?.calls?.has(id)) {
    throw new RpcError(
      ErrorCode.InvalidRequest,
      `Invalid request: the id ${quote(id)} belongs to a request that is still running.`,
    );
  }
  if (session?.calls && session.calls.size >= core.limits.inFlight) {
    throw new RpcError(
      McpCode.LimitReached,
      `As many requests are running as ${limitText(core.limits, "inFlight")}.`,
    );
  }
  const settings = termsFor(core, method, params, meta, session);
  const claim = core.work.claim(arrival.caller, session, source, params);
  return (claim.work = new ServerCall(
    core,
    id,
    method,
    params,
    meta,
    settings,
    arrival,
    source,
    claim,
  ));
}

function runCall(call: ServerCall): void {
  const { core: core, arrival: arrival } = call;
  let outcome: MaybePromise<object>;
  try {
    outcome = core.middleware.length === 0 ? route(call) : throughMiddleware(call, route);
  } catch (thrown) {
    return call.fail(thrown);
  }
  if (!isPromise(outcome)) return call.succeed(outcome);
  // Only a request that has to wait can be cancelled, so only such a one is ever remembered.
  arrival.session?.remember(call);
  arrival.reply.pending?.(call);
  outcome.then(
    (result) => call.succeed(result),
    (thrown: unknown) => call.fail(thrown),
  );
  call.claim.hold(outcome);
}

function serveRequest(
  core: ServerState,
  id: Id,
  method: string,
  params: unknown,
  source: string,
  arrival: RequestSource,
): void {
  let call: ServerCall;
  try {
    call = openCall(core, id, method, params, source, arrival);
  } catch (thrown) {
    const error = isDeliberate(thrown)
      ? thrown
      : { code: ErrorCode.InternalError, message: core.report(thrown, "a request") };
    return refuse(arrival, id, error);
  }
  try {
    runCall(call);
  } finally {
    call.claim.release();
  }
}

function serveNotification(
  core: ServerState,
  method: string,
  params: unknown,
  source: string,
  { caller, session }: RequestSource,
): void {
  if (!isObject(params)) return;
  session?.notified(method, params);
  const listener = core.notified.entries.get(method);
  if (!listener) return;
  const listen = async (): Promise<void> => {
    const claim = core.work.claim(caller, session, source, params);
    const listening = (async () => listener(params))();
    claim.hold(listening);
    claim.release();
    await listening;
  };
  listen().catch((error: unknown) => core.report(error, method));
}

/** Gathers the answers to a batch's members into one. */
function serveBatch(core: ServerState, batch: Decoded[], arrival: RequestSource): void {
  const features = arrival.session?.settings?.features;
  if (!features?.batches) {
    const why = features
      ? `revision ${features.revision} has no batches`
      : "a batch needs a session whose revision has them";
    return refuse(arrival, null, invalidRequest(`${why}; send each message by itself`));
  }
  if (batch.length > core.limits.inFlight) {
    return refuse(
      arrival,
      null,
      invalidRequest(`the batch is longer than ${limitText(core.limits, "inFlight")}`),
    );
  }
  const answers: string[] = [];
  let open = batch.length;
  let room = core.limits.messageBytes;
  for (const message of batch) {
    const reply: Reply = {
      send: (text) => arrival.reply.send(text),
      pending: (work) => arrival.reply.pending?.(work),
      end(text) {
        if (text !== undefined && text.length >= room && message.kind === "request") {
          const error = {
            code: ErrorCode.InternalError,
            message: `The batch's answers are larger than ${limitText(core.limits, "messageBytes")}. This request was served, and may have taken effect.`,
          };
          answers.push(encode({ kind: "error", id: message.id, error }));
        } else if (text !== undefined) {
          room -= text.length + 1;
          answers.push(text);
        }
        if (--open === 0)
          arrival.reply.end(answers.length > 0 ? `[${answers.join(",")}]` : undefined);
      },
    };
    serve(core, message, "method" in message ? encode(message) : "", { ...arrival, reply });
  }
}

/** Serves what the codec made of `source`. Sooner or later `arrival.reply` is ended, exactly once. */
export function serve(
  core: ServerState,
  message: Decoded | Decoded[],
  source: string,
  arrival: RequestSource,
): void {
  if (Array.isArray(message)) return serveBatch(core, message, arrival);
  if (message.kind === "request") {
    if (message.id === null) return refuse(arrival, null, invalidRequest('"id" must not be null'));
    return serveRequest(core, message.id, message.method, message.params ?? {}, source, arrival);
  }
  if (message.kind === "invalid" && !message.isResponse)
    return refuse(arrival, message.id, message.error);
  if (message.kind === "notification")
    serveNotification(core, message.method, message.params ?? {}, source, arrival);
  else arrival.session?.asked?.settle(message);
  arrival.reply.end();
}
