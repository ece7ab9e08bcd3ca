// The three ways in which a question travels. The handler runs the same way under each.
import { ErrorCode, invalidParams, RpcError } from "../../jsonrpc/errors.js";
import { isObject, type JsonObject } from "../../jsonrpc/json.js";
import { canonical } from "../../jsonrpc/stringify.js";
import { after, isPromise, type MaybePromise } from "../../primitives/async.js";
import { valueBytes } from "../../primitives/budget.js";
import { principalOf } from "../../primitives/context.js";
import { newJournal, record, type Journal, type Response } from "../../primitives/round.js";
import { digest } from "../../protocol/encoding.js";
import { limitText } from "../../protocol/limits.js";
import type { Question } from "../../protocol/questions.js";
import { quote } from "../../protocol/text.js";
import { questionToWire } from "../../protocol/wire.js";
import type { Call, Scope } from "./call.js";
import { Asking, RunContext } from "./context.js";

/** What is run, and run again, for one request. */
export type Body = (params: JsonObject, context: RunContext) => MaybePromise<object>;

/** Puts questions to the client while the server waits. */
export type Ask = (questions: ReadonlyMap<string, Question>) => Promise<Map<string, Response>>;

function nextRound(call: Call, { journal, questions }: Asking): Journal {
  const { limits } = call.core;
  if (journal.rounds < limits.rounds) return { ...journal, rounds: journal.rounds + 1 };
  throw new RpcError(
    ErrorCode.InternalError,
    `The handler asks more rounds of questions than ${limitText(limits, "rounds")}, last ${quote([...questions.keys()][0])}. If a question's text differs on each run, make it inside context.once.`,
  );
}

/** Keeps the journal in memory, and asks and replays until the handler is through. */
export async function askUntilDone(
  call: Call,
  scope: Scope,
  body: Body,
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
  while (outcome instanceof Asking) {
    scope.signal.throwIfAborted();
    const journal = nextRound(call, outcome);
    claimRoomFor(journal);
    record(journal, await ask(outcome.questions));
    scope.signal.throwIfAborted();
    claimRoomFor(journal);
    outcome = await new RunContext(call, scope, journal).run((context) =>
      body(call.freshParams(), context),
    );
  }
  return outcome;
}

/** What sealed state is good for: this caller, this method, and these very arguments. */
async function bindingOf(call: Call): Promise<string> {
  const { name, uri, arguments: args } = call.freshParams();
  return digest(
    canonical([principalOf(call.arrival.caller)?.id, call.method, name, uri, args ?? {}]),
  );
}

/** Hands the questions and the sealed journal to the client, and forgets both. */
async function inputRequired(call: Call, asking: Asking): Promise<object> {
  const { sealer, limits } = call.core;
  const journal = { ...nextRound(call, asking), progress: call.highest };
  const requests = [...asking.questions].map(([key, question]) => [
    key,
    questionToWire(question, call.terms.traits),
  ]);
  return {
    resultType: "input_required",
    inputRequests: Object.fromEntries(requests),
    requestState: await sealer.seal(journal, await bindingOf(call), limits.questionMs),
  };
}

/** A client's `inputResponses`. */
export function readResponses(inputResponses: unknown): Map<string, Response> {
  if (!isObject(inputResponses)) throw invalidParams('"inputResponses" must be an object.');
  const responses = new Map<string, Response>();
  for (const [key, answer] of Object.entries(inputResponses)) {
    if (!isObject(answer))
      throw invalidParams(`Invalid answer to ${quote(key)}: it must be an object.`);
    responses.set(key, { answer });
  }
  return responses;
}

/** The journal that a retried request carries. */
async function carriedJournal(call: Call): Promise<Journal> {
  const { requestState, inputResponses = {} } = call.params;
  const responses = readResponses(inputResponses);
  if (requestState === undefined) {
    return {
      ...newJournal(),
      questions: [...responses].map(([key, response]) => [key, { response }]),
    };
  }
  const journal = await call.core.sealer.open<Journal>(requestState, await bindingOf(call));
  record(journal, responses);
  call.highest = journal.progress;
  return journal;
}

function runFrom(call: Call, body: Body, journal: Journal | undefined): MaybePromise<object> {
  const first = new RunContext(call, call, journal).run((context) => body(call.params, context));
  if (!isPromise(first)) return first;
  return first.then((outcome) => {
    if (!(outcome instanceof Asking)) return outcome;
    const { session } = call.arrival;
    if (call.terms.traits.questions === "results" || !session) return inputRequired(call, outcome);
    return askUntilDone(call, call, body, (questions) => session.ask(call, questions), outcome);
  });
}

/** Serves a request whose handler may ask questions, in the way that its revision asks them. */
export function withQuestions(call: Call, body: Body): MaybePromise<object> {
  const { requestState, inputResponses } = call.params;
  const isRetry = requestState !== undefined || inputResponses !== undefined;
  if (!isRetry || call.terms.traits.questions !== "results") return runFrom(call, body, undefined);
  return after(carriedJournal(call), (journal) => (call.done ? {} : runFrom(call, body, journal)));
}
