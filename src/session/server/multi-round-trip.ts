// The three ways in which a question travels. The handler runs the same way under each.
import { ErrorCode, invalidParams, RpcError } from "../../jsonrpc/errors.js";
import { principalOf } from "../../primitives/context.js";
import {
  newJournal,
  recordResponses,
  type InputResponse,
  type Journal,
} from "../../primitives/handler-run.js";
import type { InputRequest } from "../../protocol/input-requests.js";
import { limitText } from "../../protocol/limits.js";
import { inputRequestToWire } from "../../protocol/wire.js";
import { andThen, isPromise, type MaybePromise } from "../../util/async.js";
import { valueBytes } from "../../util/budget.js";
import { digest } from "../../util/encoding.js";
import { canonicalJson } from "../../util/json/stringify.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { quote } from "../../util/text.js";
import type { ExecutionScope, ServerCall } from "./call.js";
import { HandlerContext, InputRequired } from "./context.js";

/** What is run, and run again, for one request. */
export type HandlerBody = (params: JsonObject, context: HandlerContext) => MaybePromise<object>;

/** Puts questions to the client while the server waits. */
export type Ask = (
  questions: ReadonlyMap<string, InputRequest>,
) => Promise<Map<string, InputResponse>>;

function nextRound(call: ServerCall, { journal, questions }: InputRequired): Journal {
  const { limits } = call.core;
  if (journal.rounds < limits.rounds) return { ...journal, rounds: journal.rounds + 1 };
  throw new RpcError(
    ErrorCode.InternalError,
    `The handler asks more rounds of questions than ${limitText(limits, "rounds")}, last ${quote([...questions.keys()][0])}. If a question's text differs on each run, make it inside context.once.`,
  );
}

/** Keeps the journal in memory, and asks and replays until the handler is through. */
export async function askUntilDone(
  call: ServerCall,
  scope: ExecutionScope,
  body: HandlerBody,
  ask: Ask,
  first: object,
): Promise<object> {
  let outcome = first;
  let claimed = 0;
  const claimRoomFor = (journal: Journal): void => {
    const more = Math.max(valueBytes(journal) - claimed, 0);
    claimed += more;
    if (call.claim.grow(more)) return;
    const limit = limitText(call.core.limits, "runningBytes");
    const message = `Its steps and answers do not fit within ${limit}. The request may be partly done.`;
    throw new RpcError(ErrorCode.InternalError, message);
  };
  while (outcome instanceof InputRequired) {
    scope.signal.throwIfAborted();
    const journal = nextRound(call, outcome);
    claimRoomFor(journal);
    recordResponses(journal, await ask(outcome.questions));
    scope.signal.throwIfAborted();
    claimRoomFor(journal);
    outcome = await new HandlerContext(call, scope, journal).run((context) =>
      body(call.freshParams(), context),
    );
  }
  return outcome;
}

/** What sealed state is good for: this caller, this method, and these very arguments. */
async function bindingOf(call: ServerCall): Promise<string> {
  const { name, uri, arguments: args } = call.freshParams();
  return digest(
    canonicalJson([principalOf(call.arrival.caller)?.id, call.method, name, uri, args ?? {}]),
  );
}

/** Hands the questions and the sealed journal to the client, and forgets both. */
async function inputRequired(call: ServerCall, asking: InputRequired): Promise<object> {
  const { sealer, limits } = call.core;
  const journal = { ...nextRound(call, asking), progress: call.highest };
  const requests = [...asking.questions].map(([key, question]) => [
    key,
    inputRequestToWire(question, call.settings.features),
  ]);
  return {
    resultType: "input_required",
    inputRequests: Object.fromEntries(requests),
    requestState: await sealer.seal(journal, await bindingOf(call), limits.questionMs),
  };
}

/** A client's `inputResponses`. */
export function readResponses(inputResponses: unknown): Map<string, InputResponse> {
  if (!isObject(inputResponses)) throw invalidParams('"inputResponses" must be an object.');
  const responses = new Map<string, InputResponse>();
  for (const [key, answer] of Object.entries(inputResponses)) {
    if (!isObject(answer))
      throw invalidParams(`Invalid answer to ${quote(key)}: it must be an object.`);
    responses.set(key, { answer });
  }
  return responses;
}

/** The journal that a retried request carries. */
async function carriedJournal(call: ServerCall): Promise<Journal> {
  const { requestState, inputResponses = {} } = call.params;
  const responses = readResponses(inputResponses);
  if (requestState === undefined) {
    return {
      ...newJournal(),
      questions: [...responses].map(([key, response]) => [key, { response }]),
    };
  }
  const journal = await call.core.sealer.open<Journal>(requestState, await bindingOf(call));
  recordResponses(journal, responses);
  call.highest = journal.progress;
  return journal;
}

function runFrom(
  call: ServerCall,
  body: HandlerBody,
  journal: Journal | undefined,
): MaybePromise<object> {
  const first = new HandlerContext(call, call, journal).run((context) =>
    body(call.params, context),
  );
  if (!isPromise(first)) return first;
  return first.then((outcome) => {
    if (!(outcome instanceof InputRequired)) return outcome;
    const { session } = call.arrival;
    if (call.settings.features.questions === "results" || !session)
      return inputRequired(call, outcome);
    return askUntilDone(call, call, body, (questions) => session.ask(call, questions), outcome);
  });
}

/** Serves a request whose handler may ask questions, in the way that its revision asks them. */
export function withQuestions(call: ServerCall, body: HandlerBody): MaybePromise<object> {
  const { requestState, inputResponses } = call.params;
  const isRetry = requestState !== undefined || inputResponses !== undefined;
  if (!isRetry || call.settings.features.questions !== "results")
    return runFrom(call, body, undefined);
  return andThen(carriedJournal(call), (journal) =>
    call.done ? {} : runFrom(call, body, journal),
  );
}
