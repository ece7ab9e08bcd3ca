// Passes one request upstream, and makes a provider's answer of what comes back. How a question
// travels depends on the two eras:
//
//   upstream    caller      the question
//   handshake   handshake   is passed on as a request, by `traffic.ts`
//   handshake   stateless   parks the call, which the caller's retry resumes
//   stateless   handshake   becomes `InputRequired`, and the server makes the rounds
//   stateless   stateless   becomes `InputRequired`, with the upstream's state sealed in ours
//
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/mrtr
import { startTask } from "../extensions/tasks/call-as-task.js";
import { takesTasks } from "../extensions/tasks/server.js";
import { ErrorCode, invalidParams, RpcError } from "../jsonrpc/errors.js";
import { errorResult } from "../primitives/tool-results.js";
import { CapabilityError } from "../protocol/errors.js";
import type { InputRequest, InputResponse } from "../protocol/input-requests.js";
import { storageFor } from "../server.js";
import { InputRequired, type Retry } from "../session/provider.js";
import type { ExecutionScope, ServerCall } from "../session/server/call.js";
import { sleep, type MaybePromise } from "../util/async.js";
import { isObject, type JsonObject } from "../util/json/values.js";
import { quote } from "../util/text.js";
import type { Callers } from "./callers.js";
import { resultForCaller } from "./convert.js";
import { Hop } from "./hop.js";
import { usesState } from "./losses.js";
import type { ParkedCall, ParkedStep, ParkingTicket } from "./parked-calls.js";
import { missingFor, readQuestions } from "./questions.js";
import { atEndOf, listenerOf, RelayedCall, type CallListener } from "./relayed-call.js";
import { resourcesOf } from "./server-resources.js";
import { cancelUpstreamTask, followUpstreamTask } from "./tasks.js";
import { sendCall, type ToolRequest } from "./tool-request.js";

/** How long to wait before asking again, when an upstream has state but no question yet. */
const NOT_YET_MS = 250;
const GUARDED_FIELDS = ["name", "uri", "arguments", "ref", "task"];

/** What a proxy seals into `requestState`. */
export interface RelayState {
  /** Names the mount whose proxy has asked. */
  path: string;
  /** The call is parked. */
  ticket?: ParkingTicket;
  /** The `requestState` of a stateless upstream. */
  upstreamState?: unknown;
  /** The questions were pages that the user had to visit before the call could run. */
  wereVisits?: boolean;
}

/** A request on its way through a proxy. */
export interface Forwarding {
  callers: Callers;
  call: ServerCall;
  path: string;
  /** The parameters under the upstream's own names. */
  params: JsonObject;
  tool?: ToolRequest;
  /** Makes the last changes to a complete result. */
  adapt?(result: JsonObject): MaybePromise<JsonObject>;
}

/** Sends a request upstream, or goes on with one that has asked a question. */
export async function forward(request: Forwarding, retry?: Retry): Promise<object> {
  const { callers, call } = request;
  const state = retry?.state as RelayState | undefined;
  if (state?.ticket) {
    const { parked } = resourcesOf(call);
    const step = await parked.resume(state.ticket, [...(retry?.responses ?? [])], listenerOf(call));
    // A retry states its own capabilities, which may be fewer than the upstream was told.
    const missing = missingFor(call, step.questions ?? []);
    if (missing) {
      parked.take((step.ticket as ParkingTicket).call)?.cancel();
      throw new CapabilityError(missing);
    }
    return answerFor(request, step);
  }
  const visit = callers.visit(call);
  const { upstream } = visit;
  const hop = new Hop(call, visit, upstream.connection ?? (await upstream.connect(call)), callers);
  if (state) upstream.awaitsAnswerUntil = 0;
  const params = paramsFor(request, hop, retry);
  if (usesState(call.row)) {
    callers.losses.tell(visit.key, state !== undefined);
    upstream.users.add(visit.key);
  }
  try {
    const step = await begin(hop, call, (relayed) => sendCall(hop, relayed, params, request.tool));
    if (hop.visits) return inputRequired(request, hop, { inputRequests: hop.visits });
    // In the handshake era, a field of this name means nothing.
    const result = hop.connection.features.era === "stateless" ? step.result : undefined;
    if (result?.resultType === "input_required") return inputRequired(request, hop, result);
    if (result?.resultType === "task") return await followTask(request, hop, result);
    return answerFor(request, step);
  } catch (error) {
    // The handshake era has no error for a missing capability, so there the tool has failed.
    const isMissing =
      error instanceof CapabilityError && call.settings.features.era === "handshake";
    if (isMissing && request.tool) return errorResult(error.message);
    throw error;
  }
}

/** Go's JSON reader ignores the case of a field, so `Name` could call a tool that no guard has seen. */
function refuseLookalikes(params: JsonObject): void {
  for (const field in params) {
    const plain = field.toUpperCase().toLowerCase();
    if (field !== plain && GUARDED_FIELDS.includes(plain))
      throw invalidParams(`The parameter ${quote(field)} must be spelled "${plain}".`);
  }
}

/** Gives the parameters to send. Only a stateless upstream takes a retry's responses. */
function paramsFor({ params: given }: Forwarding, hop: Hop, retry: Retry | undefined): JsonObject {
  const { _meta, requestState, inputResponses, ...params } = given;
  if (hop.call.row) refuseLookalikes(params);
  if (!retry) return params;
  const { upstreamState, wereVisits } = (retry.state ?? {}) as Partial<RelayState>;
  const answers = [...retry.responses].map(([key, { answer, refusal }]) => {
    const isRefused = wereVisits && Object(answer).action !== "accept";
    if (refusal === undefined && !isRefused) return [key, answer];
    const message = `The server cannot go on without an answer: ${refusal ?? "the user did not visit its page"}`;
    throw new RpcError(ErrorCode.InternalError, message);
  });
  if (hop.connection.features.era === "handshake") return params;
  // Each of a stateless caller's rounds has a progress token of its own.
  if (hop.call.settings.features.era === "stateless") hop.call.root.highestProgress = undefined;
  const responses = answers.length > 0 || inputResponses ? Object.fromEntries(answers) : undefined;
  return { ...params, inputResponses: responses, requestState: upstreamState };
}

/** Opens a call at the upstream, and waits for its first step. */
function begin(
  hop: Hop,
  scope: ExecutionScope,
  work: (relayed: RelayedCall) => Promise<JsonObject>,
): Promise<ParkedStep> {
  const { call, connection, visit } = hop;
  const { upstream } = visit;
  const { traffic } = upstream;
  const relayed = new RelayedCall(call);
  const attribution = hop.needsAttribution ? traffic.attribution : undefined;
  relayed.onStep = attribution && (() => attribution.onStep(relayed, () => connection.ping()));
  const run = async (): Promise<JsonObject> => {
    for (const wait of [
      () => hop.setLogLevel(),
      () => attribution?.adopt(relayed),
      () => attribution?.takeTurn(relayed),
    ]) {
      const waiting = wait();
      if (waiting) await upstream.during(waiting);
    }
    traffic.began(relayed);
    try {
      return resultForCaller(call, await work(relayed), connection.features);
    } catch (error) {
      throw hop.errorFor(error);
    } finally {
      traffic.running.delete(relayed);
      upstream.usedAt = Date.now();
    }
  };
  const nextStep = async (): Promise<ParkedStep> => {
    const step = await relayed.nextStep();
    return step.questions ? { ...step, ticket: await resourcesOf(call).parked.park(parked) } : step;
  };
  const parked: ParkedCall = {
    cancel: () => relayed.cancel(),
    async resume(responses: [string, InputResponse][], listener: CallListener) {
      relayed.attach(listener);
      if (traffic.running.has(relayed)) await attribution?.takeTurn(relayed);
      relayed.answer(responses);
      return nextStep();
    },
  };
  relayed.attach(listenerOf(call, scope));
  relayed.run(run());
  return nextStep();
}

/** Makes the provider's answer from a step of a call. */
function answerFor(
  request: Forwarding,
  step: ParkedStep,
  scope: ExecutionScope = request.call,
): MaybePromise<object> {
  const { call, path, adapt } = request;
  if (step.result) return adapt ? adapt(step.result) : step.result;
  const ticket = step.ticket as ParkingTicket;
  const state: RelayState = { path, ticket };
  return new InputRequired(new Map(step.questions), state, async (responses) => {
    const next = await resourcesOf(call).parked.resume(
      ticket,
      [...responses],
      listenerOf(call, scope),
    );
    return answerFor(request, next, scope);
  });
}

/** Passes on the `input_required` result of an upstream that keeps nothing between rounds. */
function inputRequired(request: Forwarding, hop: Hop, result: JsonObject): InputRequired {
  const { resultType, inputRequests, requestState, ...fields } = result;
  const questions: Map<string, InputRequest> = readQuestions(
    hop,
    isObject(inputRequests) ? inputRequests : {},
  );
  const wereVisits = hop.connection.features.era === "handshake" || undefined;
  const state: RelayState = { path: request.path, upstreamState: requestState, wereVisits };
  const { call, visit } = hop;
  visit.upstream.awaitsAnswerUntil = Date.now() + call.server.limits.questionMs;
  if (visit.outbox) atEndOf(call, () => (visit.upstream.awaitsAnswerUntil = 0));
  const resume = async (responses: ReadonlyMap<string, InputResponse>): Promise<object> => {
    if (questions.size === 0) await sleep(NOT_YET_MS, request.call.signal);
    return forward(request, { state, responses });
  };
  return new InputRequired(questions, state, resume, fields);
}

/**
 * Follows an upstream's task. A caller that takes tasks gets one of the gateway's own, which has an
 * owner, is wrapped by middleware and can be polled on any instance. Any other caller just waits.
 */
async function followTask(request: Forwarding, hop: Hop, created: JsonObject): Promise<object> {
  const { call } = request;
  const follow = async (scope: ExecutionScope): Promise<object> =>
    answerFor(
      request,
      await begin(hop, scope, (relayed) => followUpstreamTask(hop, relayed, created)),
      scope,
    );
  if (!takesTasks(call)) return follow(call);
  call.source.reply.began?.();
  return startTask(storageFor(call).tasks, call.root, follow).catch((error: unknown) => {
    cancelUpstreamTask(hop, created.taskId);
    throw error;
  });
}
