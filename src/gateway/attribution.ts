// Finds the call that a question belongs to. A stateless caller can be asked only in the result of
// one of its calls, but an upstream of the handshake era does not say which call is asking, unless
// the question comes on that call's own HTTP stream. Several people may be behind one connection,
// since callers with no principal cannot be told apart. So it is not left to a guess:
//
// - Calls that might ask are sent one at a time. A call's turn ends when it asks or is answered, or
//   after a moment. A tool that has run without asking needs no turn.
// - A question belongs to one of the calls that were running when it came. The one that asked cannot
//   end without the answer, so the question waits until only one of them is left.
import { ErrorCode, RpcError } from "../jsonrpc/errors.js";
import type { Caller } from "../protocol/caller.js";
import { METHODS } from "../protocol/methods.js";
import { unref } from "../util/async.js";
import { BoundedMap } from "../util/bounded-map.js";
import type { OpenQuestion, RelayedCall } from "./relayed-call.js";

/** How long a turn lasts at most, and how long for a tool that is known to ask. */
const TURN_MS = 500;
const ASKING_TURN_MS = 5000;
/** How long a question waits for all but one of its calls to end. */
const PRINCIPAL_WAIT_MS = 1000;
const ANONYMOUS_WAIT_MS = 10_000;
const MOST_SUBJECTS = 10_000;

const UNATTRIBUTED =
  "The gateway cannot tell whom to ask, as callers with no principal share this connection.";

interface Unplaced {
  question: OpenQuestion;
  /** The calls that were running when it came. */
  candidates: RelayedCall[];
  hasWaited: boolean;
}

const mayAsk = ({ call }: RelayedCall): boolean =>
  Boolean(METHODS.get(call.method)?.mayRequireInput);
const subjectOf = ({ call: { method, params } }: RelayedCall): string =>
  `${method} ${String(params.name ?? params.uri).slice(0, 256)}`;

/** Places the questions of one upstream whose callers are stateless. */
export class QuestionAttribution {
  readonly #unplaced = new Set<Unplaced>();
  /** For each tool, prompt and resource that has been used, whether it has ever asked. */
  readonly #asks = new BoundedMap<string, boolean>(MOST_SUBJECTS);
  readonly #queue = new Map<RelayedCall, () => void>();
  #turn: { call: RelayedCall; timer: ReturnType<typeof setTimeout> } | undefined;
  /** The upstream says which call is asking. */
  #isExplicit = false;

  constructor(
    private readonly running: ReadonlySet<RelayedCall>,
    private readonly caller: Caller,
  ) {}

  /** Resolves when a call may be sent, or may be given its answers. */
  takeTurn(call: RelayedCall): Promise<void> | undefined {
    // The one client of a stdio gateway is asked in any case, whichever call carries the question.
    if (this.caller === "local" || !this.#needsTurn(call)) return undefined;
    if (!this.#turn) return void this.#beginTurn(call);
    return new Promise((resolve, reject) => {
      this.#queue.set(call, resolve);
      const leave = (): void => void (this.#queue.delete(call) && reject(call.signal.reason));
      call.signal.addEventListener("abort", leave);
    });
  }

  /** Gives a call the questions that came while none was running, such as a first `roots/list`. */
  adopt(call: RelayedCall): Promise<unknown> | undefined {
    if (this.#unplaced.size === 0 || !mayAsk(call)) return undefined;
    const waiting = [...this.#unplaced].filter(
      ({ candidates, question }) => candidates.length === 0 && !question.signal.aborted,
    );
    const answers = waiting.map(
      (one) =>
        new Promise<void>((settled) => {
          const { request, signal, resolve, reject } = one.question;
          this.#unplaced.delete(one);
          signal.addEventListener("abort", () => settled());
          call.ask({
            request,
            signal,
            resolve: (answer) => settled(resolve(answer)),
            reject: (error) => settled(reject(error)),
          });
        }),
    );
    // The answers go out before the call does.
    return Promise.all(answers).then(() => new Promise((resume) => setTimeout(resume)));
  }

  place(question: OpenQuestion, within: RelayedCall | undefined): void {
    if (within && mayAsk(within)) {
      this.#isExplicit = true;
      return within.ask(question);
    }
    const candidates = [...this.running].filter(mayAsk);
    const unplaced = { question, candidates, hasWaited: this.caller === "local" };
    const giveUp = (): void => {
      unplaced.hasWaited = true;
      this.#placeAll();
    };
    this.#unplaced.add(unplaced);
    this.#placeAll();
    if (!this.#unplaced.has(unplaced)) return;
    unref(setTimeout(giveUp, this.caller === "anonymous" ? ANONYMOUS_WAIT_MS : PRINCIPAL_WAIT_MS));
    question.signal.addEventListener("abort", () => this.#unplaced.delete(unplaced));
  }

  /** A call has asked, or has ended. */
  onStep(call: RelayedCall): void {
    if (call.hasEnded) for (const question of call.takeQuestions()) this.place(question, undefined);
    // What is left of a cancelled call's questions must not go to the call that ran beside it.
    for (const one of call.isCancelled && this.caller === "anonymous" ? this.#unplaced : [])
      if (one.candidates.includes(call)) this.#refuse(one);
    this.#placeAll();
    const subject = subjectOf(call);
    if (call.hasAsked || (!call.isCancelled && !this.#asks.has(subject)))
      this.#asks.set(subject, call.hasAsked);
    if (this.#turn?.call === call) this.#endTurn();
    else this.#admit();
  }

  #placeAll(): void {
    for (const one of this.#unplaced) {
      one.candidates = one.candidates.filter((call) => this.running.has(call));
      const working = one.candidates.filter(({ isAsking }) => !isAsking);
      const [first, second] = working.length > 0 ? working : one.candidates;
      const isAnonymous = this.caller === "anonymous";
      if (first && (!second || (one.hasWaited && !isAnonymous))) {
        this.#unplaced.delete(one);
        first.ask(one.question);
      } else if (
        isAnonymous &&
        (first ? one.hasWaited : one.question.request.method !== "roots/list")
      )
        this.#refuse(one);
    }
  }

  #refuse(one: Unplaced): void {
    this.#unplaced.delete(one);
    one.question.reject(new RpcError(ErrorCode.InternalError, UNATTRIBUTED));
  }

  #needsTurn(call: RelayedCall): boolean {
    return !this.#isExplicit && mayAsk(call) && this.#asks.get(subjectOf(call)) !== false;
  }

  #beginTurn(call: RelayedCall): void {
    const ms = this.#asks.get(subjectOf(call)) && !call.hasAsked ? ASKING_TURN_MS : TURN_MS;
    this.#turn = { call, timer: setTimeout(() => this.#endTurn(), ms) };
  }

  #endTurn(): void {
    clearTimeout(this.#turn?.timer);
    this.#turn = undefined;
    this.#admit();
  }

  #admit(): void {
    for (const [call, go] of this.#queue) {
      if (this.#needsTurn(call) && this.#turn) continue;
      if (this.#needsTurn(call)) this.#beginTurn(call);
      this.#queue.delete(call);
      go();
    }
  }
}
