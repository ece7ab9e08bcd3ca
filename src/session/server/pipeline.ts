// Every message that a server receives takes this one way, whatever its transport and revision:
//
// decode → settings → middleware → Provider → encode
//
// The transport has decoded the message. `serveRequest` resolves its settings, once, and makes a
// `ServerCall` of it. `route` looks the method up, has it served, and converts the result to the
// client's revision. The call then encodes the answer. A synchronous tool is answered before
// `serve` returns, unless there is middleware, a `requestState` to open, or a validator to load.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic#messages
import type { Decoded, Message } from "../../jsonrpc/codec.js";
import {
  ErrorCode,
  invalidParams,
  invalidRequest,
  isOwnError,
  RpcError,
} from "../../jsonrpc/errors.js";
import { methodOf, METHODS, whyUnavailable, type Method } from "../../protocol/methods.js";
import { resultToWire } from "../../protocol/wire.js";
import { andThen } from "../../util/async.js";
import { JsonText } from "../../util/json/stringify.js";
import { copyTree, isObject, type JsonObject } from "../../util/json/values.js";
import { InputRequired, type Outcome } from "../provider.js";
import { claimFor } from "./admission.js";
import { serveBatch } from "./batch.js";
import { ServerCall } from "./call.js";
import { refuse, type RequestSource } from "./request-source.js";
import { serveMethod } from "./methods.js";
import { throughMiddleware } from "./middleware.js";
import {
  askUntilDone,
  inputRequiredResult,
  isRetry,
  readRetry,
  type Ask,
} from "./multi-round-trip.js";
import { sendInputRequests } from "./server-requests.js";
import { resolveSettings } from "./settings.js";
import type { ServerState } from "./state.js";

type RequestMessage = Extract<Message, { kind: "request" }>;

/** Serves a message or a batch. Sooner or later `source.reply` is ended, exactly once. */
export function serve(
  state: ServerState,
  message: Decoded | Decoded[],
  source: RequestSource,
): void {
  if (Array.isArray(message)) {
    return serveBatch(message, source, state.limits, (member, reply) =>
      serve(state, member, { ...source, reply }),
    );
  }
  if (message.kind === "request") return serveRequest(state, message, source);
  if (message.kind === "invalid" && !message.isResponse)
    return refuse(source, message.id, message.error);
  if (message.kind === "notification")
    serveNotification(state, message.method, message.params ?? {}, source);
  else source.session?.sentRequests?.settle(message);
  source.reply.end();
}

function serveRequest(state: ServerState, request: RequestMessage, source: RequestSource): void {
  let call: ServerCall;
  try {
    call = openCall(state, request, source);
  } catch (thrown) {
    const error = isOwnError(thrown)
      ? thrown
      : { code: ErrorCode.InternalError, message: state.report(thrown, "a request") };
    return refuse(source, request.id, error);
  }
  try {
    const wrapper = state.wrappers.get(call.method);
    if (wrapper) call.answerWith(wrapper(call, () => routeThroughMiddleware(state, call)));
    else if (state.middleware.length > 0) call.answerWith(routeThroughMiddleware(state, call));
    else call.answerWith(route(state, call));
  } catch (thrown) {
    // After the answer, only the transport can have thrown, and it is the one to hear of that.
    if (call.done) throw thrown;
    call.fail(thrown);
  } finally {
    call.claim.release();
  }
}

/** Checks a request's envelope, resolves its settings, and makes room for it. */
function openCall(state: ServerState, request: RequestMessage, source: RequestSource): ServerCall {
  const { id, method, params = {} } = request;
  const { session } = source;
  if (id === null) throw invalidRequest('"id" must not be null');
  if (!isObject(params)) throw invalidParams('"params" must be an object.');
  const meta = params._meta ?? {};
  if (!isObject(meta)) throw invalidParams('"_meta" must be an object.');
  session?.admit(id);
  const settings = resolveSettings(method, params, meta, state.revisions, session);
  const heldRefusal = source.validate && validateRequest(state, source, method, params);
  // The claim reserves the request's memory. It lasts until `serveRequest` has released it and
  // every promise that was given to `claim.hold` has settled.
  const claim = claimFor(state, source, request);
  const call = new ServerCall(state, id, method, params, meta, settings, source, claim);
  call.heldRefusal = heldRefusal;
  if (method === "tools/call" && source.validate && state.provider.relays?.length)
    call.sentParams = state.middleware.length > 0 ? copyTree(params) : params;
  claim.work = call;
  return call;
}

/**
 * Has the transport check a request against its headers. A complaint about a tool's own headers
 * would show that the tool exists. So where tools may be hidden, it is returned and not thrown.
 */
function validateRequest(
  { provider, extensions }: ServerState,
  source: RequestSource,
  method: string,
  params: JsonObject,
): RpcError | undefined {
  const subjectField = methodOf(method, extensions)?.subjectField;
  const headerParameters =
    method === "tools/call" ? provider.headerParameters(params.name as string) : [];
  try {
    source.validate?.({ method, params, subjectField, headerParameters });
    return undefined;
  } catch (thrown) {
    if (!isOwnError(thrown) || !provider.hides("tools")) throw thrown;
    source.validate?.({ method, params, subjectField, headerParameters: [] });
    return thrown;
  }
}

/** Has a call served by `route`, inside the server's middleware. */
export function routeThroughMiddleware(state: ServerState, call: ServerCall): Outcome {
  return throughMiddleware(state.middleware, call, () => route(state, call));
}

/** Has a call served, by the method table or else by the provider's own methods. */
export function route(state: ServerState, call: ServerCall): Outcome {
  const { method, params } = call;
  const row = methodOf(method, state.extensions);
  if (!row) return state.provider.request(call);
  // A mounted server is asked only for what the outer one offers.
  const reason =
    call === call.root && whyUnavailable(row, state.provider.capabilities, call.settings.features);
  // The server that a provider stands for may have a method of its own by an extension's name.
  if (reason && state.provider.introduce && !METHODS.has(method))
    return state.provider.request(call);
  if (reason)
    throw new RpcError(ErrorCode.MethodNotFound, `Method not found: ${method}, as ${reason}.`);
  const subject = row.subjectField ? params[row.subjectField] : "";
  if (typeof subject !== "string")
    throw invalidParams(`${method} needs a string "${row.subjectField}".`);
  // Middleware may have the same call served more than once, and each time starts afresh.
  call.root.rounds = 0;
  const outcome =
    row.mayRequireInput && isRetry(call)
      ? serveRetry(state, call, subject)
      : serveMethod(state, call, subject);
  return andThen(outcome, (answer) => finish(call.root, row, answer));
}

async function serveRetry(state: ServerState, call: ServerCall, subject: string): Promise<object> {
  const retry = await readRetry(call.root);
  if (call.done) throw call.signal.reason;
  return serveMethod(state, call, subject, retry);
}

/**
 * Converts a provider's result to the client's revision. If the answer is `InputRequired`, a
 * stateless client gets an `input_required` result, and a client of the handshake era is sent
 * requests until the provider is done.
 */
function finish(call: ServerCall, row: Method, answer: object): Outcome {
  const { features } = call.settings;
  if (answer instanceof InputRequired) {
    const { session } = call.source;
    if (features.inputRequests === "input_required" || !session)
      return inputRequiredResult(call, answer);
    const ask: Ask = (inputRequests) => sendInputRequests(call, session, inputRequests);
    return askUntilDone(call, call, answer, ask).then((result) => finish(call, row, result));
  }
  return answer instanceof JsonText ? answer : resultToWire(call.method, answer, features, row);
}

function serveNotification(
  state: ServerState,
  method: string,
  params: unknown,
  source: RequestSource,
): void {
  if (!isObject(params)) return;
  source.session?.onNotification(method, params);
  state.provider.relays?.forEach((relay) => relay.onNotification(source, method, params));
  const listener = state.provider.listenerFor(method);
  if (!listener) return;
  const run = async (): Promise<void> => {
    const claim = claimFor(state, source, { method, params });
    const running = (async () => listener(params))();
    claim.hold(running);
    claim.release();
    await running;
  };
  run().catch((error: unknown) => state.report(error, method));
}
