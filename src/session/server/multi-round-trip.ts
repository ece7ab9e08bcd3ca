// Multi round-trip requests: what happens when a provider needs input from the client.
//
// A stateless client gets the input requests in an `input_required` result, with the provider's
// state sealed as `requestState`, and the server forgets the call. The client sends its request
// again with `inputResponses` and that state, and `readRetry` opens them for the provider.
//
// A client of the handshake era is sent each input request as a JSON-RPC request, by
// `server-requests.ts`. The call stays open, and `askUntilDone` makes the rounds that a stateless
// client would make.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/mrtr
import { ErrorCode, invalidParams, RpcError } from "../../jsonrpc/errors.js";
import { principalOf } from "../../protocol/caller.js";
import type { InputRequest, InputResponse } from "../../protocol/input-requests.js";
import { limitText } from "../../protocol/limits.js";
import { inputRequestToWire } from "../../protocol/wire.js";
import { valueBytes } from "../../util/budget.js";
import { digest } from "../../util/encoding.js";
import { canonicalJson } from "../../util/json/stringify.js";
import { isObject } from "../../util/json/values.js";
import { quote } from "../../util/text.js";
import { InputRequired, type Retry } from "../provider.js";
import type { ExecutionScope, ServerCall } from "./call.js";

/** Puts input requests to the client while the server waits. */
export type Ask = (
  inputRequests: ReadonlyMap<string, InputRequest>,
) => Promise<ReadonlyMap<string, InputResponse>>;

/** What the server adds to a provider's state, so that a retry counts on where it left off. */
interface Counters {
  rounds: number;
  progress: number | undefined;
}

/** Makes the result that hands the input requests, and the sealed state, to a stateless client. */
export async function inputRequiredResult(
  call: ServerCall,
  required: InputRequired,
): Promise<object> {
  const { requestState: codec, limits } = call.server;
  countRound(call, required);
  const counters: Counters = { rounds: call.rounds, progress: call.highestProgress };
  const state = { ...required.state, ...counters };
  const inputRequests = [...required.inputRequests].map(([key, request]) => [
    key,
    inputRequestToWire(request, call.settings.features),
  ]);
  return {
    ...required.fields,
    resultType: "input_required",
    inputRequests: Object.fromEntries(inputRequests),
    requestState: await codec.seal(state, await fingerprintOf(call), limits.questionMs),
  };
}

/** Whether a request is a stateless client's retry. */
export function isRetry({ params, settings }: ServerCall): boolean {
  const bringsInput = params.requestState !== undefined || params.inputResponses !== undefined;
  return bringsInput && settings.features.inputRequests === "input_required";
}

/** Reads the responses that a retry brings, and opens its state. */
export async function readRetry(call: ServerCall): Promise<Retry> {
  const { requestState, inputResponses = {} } = call.params;
  const responses = readInputResponses(inputResponses);
  if (requestState === undefined) return { state: undefined, responses };
  const state = await call.server.requestState.open<Counters>(
    requestState,
    await fingerprintOf(call),
  );
  call.rounds = state.rounds;
  call.highestProgress = state.progress;
  return { state, responses };
}

/** Reads a client's `inputResponses`. */
export function readInputResponses(inputResponses: unknown): Map<string, InputResponse> {
  if (!isObject(inputResponses)) throw invalidParams('"inputResponses" must be an object.');
  const responses = new Map<string, InputResponse>();
  for (const [key, answer] of Object.entries(inputResponses)) {
    if (!isObject(answer))
      throw invalidParams(`Invalid answer to ${quote(key)}: it must be an object.`);
    responses.set(key, { answer });
  }
  return responses;
}

/** Asks the client and resumes the provider, round after round, until there is a result. */
export async function askUntilDone(
  call: ServerCall,
  scope: ExecutionScope,
  first: object,
  ask: Ask,
): Promise<object> {
  // The state waits in memory here, so it counts towards what the request holds.
  let claimed = 0;
  const claimRoomFor = (held: unknown[]): void => {
    const more = Math.max(valueBytes(held) - claimed, 0);
    claimed += more;
    if (call.claim.grow(more)) return;
    const message = `Its steps and answers do not fit within ${limitText(call.server.limits, "runningBytes")}. The request may be partly done.`;
    throw new RpcError(ErrorCode.InternalError, message);
  };
  let outcome = first;
  while (outcome instanceof InputRequired) {
    scope.signal.throwIfAborted();
    countRound(call, outcome);
    claimRoomFor([outcome.state]);
    const responses = await ask(outcome.inputRequests);
    scope.signal.throwIfAborted();
    claimRoomFor([outcome.state, ...responses.values()]);
    outcome = await outcome.resume(responses);
  }
  return outcome;
}

function countRound(call: ServerCall, { inputRequests }: InputRequired): void {
  const { limits } = call.server;
  if (call.rounds++ < limits.rounds) return;
  const message = `The handler asks more rounds of questions than ${limitText(limits, "rounds")}, last ${quote([...inputRequests.keys()][0])}. If a question's text differs on each run, make it inside context.once.`;
  throw new RpcError(ErrorCode.InternalError, message);
}

/** Sealed state is good for one caller, one method and the very same arguments. */
function fingerprintOf({ source, method, params, snapshot }: ServerCall): Promise<string> {
  const { name, uri, arguments: args } = snapshot ?? params;
  return digest(canonicalJson([principalOf(source.caller)?.id, method, name, uri, args ?? {}]));
}
