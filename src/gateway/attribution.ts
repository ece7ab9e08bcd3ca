// Finds the call that a question belongs to. A stateless caller can be asked only in the result of
// one of its calls, but an upstream of the handshake era does not say which call is asking, unless
// the question comes on that call's own HTTP stream. Several people may be behind one connection,
// with no principal or with the same token.
//
// A question belongs to one of the calls that were open when it came, or had just been cancelled.
// The one that asked cannot end without the answer, so the question waits until only one of them is
// left. Parked calls would never leave, so it also goes to a call that is the only likely one, as
// `turns.ts` judges and arranges. Otherwise it is refused.
import { ErrorCode, RpcError } from "../jsonrpc/errors.js";
import type { Caller } from "../protocol/caller.js";
import { unref, waitAtMost } from "../util/async.js";
import type { OpenQuestion, RelayedCall } from "./relayed-call.js";
import { Turns } from "./turns.js";

/** How long a question waits for a likely call to show that it was not the one, by ending. */
const DOUBT_MS = { unknownTool: 3000, askingTool: 250 };
const REFUSE_AFTER_MS = 10_000;
const PING_MS = 250;

const UNATTRIBUTED =
  "The gateway cannot tell which call is asking, as several stateless callers may share this connection.";

interface Unplaced {
  question: OpenQuestion;
  /** The calls that it may belong to. */
  candidates: RelayedCall[];
  /** The likely ones among them, each with how long the question must wait before it goes there. */
  likely: Map<RelayedCall, number>;
  waitedMs: number;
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
    const turns = this.#turns;
    const open = [...this.running].filter(({ mayAsk }) => mayAsk);
    const first = open.find(({ isAsking }) => !isAsking) ?? open[0];
    if (first && this.caller === "local") return first.ask(question);
    const candidates = this.caller === "local" ? [] : [...open, ...turns.cancelled];
    const isAlone = open.filter((call) => turns.isWorking(call)).length === 1;
    const doubtMs = (call: RelayedCall): number =>
      !turns.isKnownToAsk(call) ? DOUBT_MS.unknownTool : isAlone ? 0 : DOUBT_MS.askingTool;
    const likely = new Map(
      candidates.filter((call) => turns.isLikelyToAsk(call)).map((call) => [call, doubtMs(call)]),
    );
    const unplaced = { question, candidates, likely, waitedMs: 0 };
    const lookAgain = (ms: number): void => {
      unplaced.waitedMs = ms;
      this.#placeAll();
    };
    this.#unplaced.add(unplaced);
    this.#placeAll();
    if (!this.#unplaced.has(unplaced)) return;
    for (const ms of new Set([...likely.values(), REFUSE_AFTER_MS]))
      unref(setTimeout(lookAgain, ms, ms));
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
    this.#turns.end(call);
    for (const question of call.takeQuestions()) {
      // A call that has ended may have carried another's question, or one that belongs to none.
      if (this.#mayWaitForCall(question)) this.place(question, undefined);
      else
        question.reject(
          new RpcError(ErrorCode.InternalError, "The call that was asking has ended."),
        );
    }
    this.#placeAll();
  }

  /** Whether a question that belongs to no call may go to whichever comes next. */
  #mayWaitForCall({ request }: OpenQuestion): boolean {
    return this.caller === "local" || request.method === "roots/list";
  }

  #placeAll(): void {
    for (const one of this.#unplaced) {
      // The upstream may still be at work on a call that was cancelled.
      const left = (one.candidates = one.candidates.filter(
        (call) => call.isCancelled || this.running.has(call),
      ));
      const [likeliest, rival] = left.filter((call) => one.likely.has(call));
      const isBeyondDoubt = likeliest && !rival && one.waitedMs >= (one.likely.get(likeliest) ?? 0);
      const chosen = left.length === 1 ? left[0] : isBeyondDoubt && likeliest;
      if (chosen && !chosen.isCancelled) {
        this.#unplaced.delete(one);
        this.#turns.renew(chosen);
        chosen.ask(one.question);
      } else if (left.length === 0) {
        if (!this.#mayWaitForCall(one.question)) this.#refuse(one);
      } else if (one.waitedMs >= REFUSE_AFTER_MS || left.every(({ isCancelled }) => isCancelled))
        this.#refuse(one);
    }
    this.#turns.admit();
  }

  #refuse(one: Unplaced): void {
    this.#unplaced.delete(one);
    one.question.reject(new RpcError(ErrorCode.InternalError, UNATTRIBUTED));
  }
}
