// Finds the call that a question belongs to. A stateless caller can be asked only in the result of
// one of its calls, but an upstream of the handshake era does not say which call is asking, unless
// the question comes on that call's own HTTP stream. Several people may be behind one connection,
// since callers with no principal cannot be told apart.
//
// A question belongs to one of the calls that were working when it came, and a parked call is taken
// not to be. The one that asked cannot end without the answer, so the question waits until only one
// of them is left. `turns.ts` sees to it that there is seldom more than one to begin with.
import { ErrorCode, RpcError } from "../jsonrpc/errors.js";
import type { Caller } from "../protocol/caller.js";
import { unref, waitAtMost } from "../util/async.js";
import type { OpenQuestion, RelayedCall } from "./relayed-call.js";
import { Turns } from "./turns.js";

/** How long a question waits for all but one of its calls to end. */
const PRINCIPAL_WAIT_MS = 1000;
const ANONYMOUS_WAIT_MS = 10_000;
const PING_MS = 250;

const UNATTRIBUTED =
  "The gateway cannot tell whom to ask, as callers with no principal share this connection.";

interface Unplaced {
  question: OpenQuestion;
  /** The calls that it may belong to. */
  candidates: RelayedCall[];
  hasWaited: boolean;
}

/** Places the questions of one upstream whose callers are stateless. */
export class QuestionAttribution {
  readonly #unplaced = new Set<Unplaced>();
  readonly #turns = new Turns(() => [...this.#unplaced].some((one) => one.candidates.length > 1));

  constructor(
    private readonly running: ReadonlySet<RelayedCall>,
    private readonly caller: Caller,
  ) {
    // The one client of a stdio gateway is asked in any case, whichever call carries the question.
    if (caller === "local") this.#turns.abolish();
  }

  /** Resolves when a call may be sent, or may be given its answers. */
  takeTurn(call: RelayedCall): Promise<void> | undefined {
    return this.#turns.take(call);
  }

  /** Gives a call the questions that came while none was running, such as a first `roots/list`. */
  adopt(call: RelayedCall): Promise<unknown> | undefined {
    if (this.#unplaced.size === 0 || !call.mayAsk) return undefined;
    const waiting = [...this.#unplaced].filter(({ candidates }) => candidates.length === 0);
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
    if (question.signal.aborted) return;
    if (within?.mayAsk) {
      this.#turns.abolish();
      return within.ask(question);
    }
    const open = [...this.running].filter(({ mayAsk }) => mayAsk);
    const working = open.filter((call) => this.#turns.isWorking(call) || !call.isAsking);
    const candidates = working.length > 0 ? working : open;
    const unplaced = { question, candidates, hasWaited: this.caller === "local" };
    const giveUp = (): void => {
      unplaced.hasWaited = true;
      this.#placeAll();
    };
    this.#unplaced.add(unplaced);
    this.#placeAll();
    if (!this.#unplaced.has(unplaced)) return;
    unref(setTimeout(giveUp, this.caller === "anonymous" ? ANONYMOUS_WAIT_MS : PRINCIPAL_WAIT_MS));
    question.signal.addEventListener(
      "abort",
      () => this.#unplaced.delete(unplaced) && this.#placeAll(),
    );
  }

  /** A call has asked, or has ended. `ping` resolves once all that the upstream has written is here. */
  onStep(call: RelayedCall, ping: () => Promise<unknown>): void {
    if (!call.hasEnded) {
      const isAlone = this.running.size <= 1 && !this.#turns.isAwaited;
      return this.#turns.park(call, isAlone ? undefined : waitAtMost(PING_MS, ping()));
    }
    // What is left of a cancelled call's questions must not go to the call that ran beside it.
    for (const one of call.isCancelled && this.caller === "anonymous" ? this.#unplaced : [])
      if (one.candidates.includes(call)) this.#refuse(one);
    this.#turns.end(call);
    for (const question of call.takeQuestions()) {
      // A call that has ended may have carried another's question, or one that belongs to none.
      if (this.caller !== "anonymous" || question.request.method === "roots/list")
        this.place(question, undefined);
      else
        question.reject(
          new RpcError(ErrorCode.InternalError, "The call that was asking has ended."),
        );
    }
    this.#placeAll();
  }

  #placeAll(): void {
    const isAnonymous = this.caller === "anonymous";
    for (const one of this.#unplaced) {
      const candidates = (one.candidates = one.candidates.filter((call) => this.running.has(call)));
      // All the calls of a principal are that principal's, so in the end any of them will do.
      const isSettled = candidates.length === 1 || (one.hasWaited && !isAnonymous);
      const chosen = isSettled && (candidates.find(({ isAsking }) => !isAsking) ?? candidates[0]);
      const isHopeless =
        candidates.length > 0 ? one.hasWaited : one.question.request.method !== "roots/list";
      if (chosen) {
        this.#unplaced.delete(one);
        chosen.ask(one.question);
      } else if (isAnonymous && isHopeless) this.#refuse(one);
    }
    this.#turns.admit();
  }

  #refuse(one: Unplaced): void {
    this.#unplaced.delete(one);
    one.question.reject(new RpcError(ErrorCode.InternalError, UNATTRIBUTED));
  }
}
