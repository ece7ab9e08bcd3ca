import type { Child } from "./child.js";
import { addition, expectSum, INITIALIZE, INITIALIZED, type Answer, type Era } from "./messages.js";
import { openLoop } from "./open-loop.js";

/** Talks to a server on its standard streams. */
export class StdioDriver {
  #onAnswers: (answers: Answer[]) => void = () => {};
  #nextId = 1000;

  constructor(
    private readonly child: Child,
    private readonly era: Era,
  ) {
    let rest = "";
    child.process.stdout.setEncoding("utf8").on("data", (text: string) => {
      const lines = (rest + text).split("\n");
      rest = lines.pop()!;
      const answers = lines.map((line): Answer => JSON.parse(line)).filter(({ method }) => !method);
      if (answers.length > 0) this.#onAnswers(answers);
    });
  }

  async open(): Promise<void> {
    if (this.era === "stateless") return;
    const { error } = await this.send(INITIALIZE);
    if (error) throw new Error(`The handshake failed: ${error.message}`);
    this.child.process.stdin.write(`${INITIALIZED}\n`);
  }

  send(message: string): Promise<Answer> {
    this.child.process.stdin.write(`${message}\n`);
    return this.child.waitFor(
      new Promise((resolve) => (this.#onAnswers = ([one]) => resolve(one!))),
    );
  }

  /** Keeps calls in flight for a time, checks each answer, and returns the number of calls. */
  load(ms: number, inFlight: number): Promise<number> {
    const until = performance.now() + ms;
    const first = this.#nextId;
    const open = new Set<number>();
    const refill = (): void => {
      let text = "";
      while (open.size < inFlight) {
        open.add(this.#nextId);
        text += `${addition(this.era, this.#nextId++)}\n`;
      }
      this.child.process.stdin.write(text);
    };
    const done = new Promise<number>((resolve, reject) => {
      this.#onAnswers = (answers) => {
        try {
          for (const answer of answers) {
            if (!open.delete(answer.id!)) throw new Error(`Unasked: ${JSON.stringify(answer)}`);
            expectSum(answer, answer.id!);
          }
        } catch (error) {
          return reject(error);
        }
        if (performance.now() < until) refill();
        else if (open.size === 0) resolve(this.#nextId - first);
      };
    });
    refill();
    return this.child.waitFor(done);
  }

  /** Calls at a fixed rate, checks each answer, and returns the milliseconds that each took. */
  latencies(perSecond: number, count: number): Promise<number[]> {
    const waiting = new Map<number | undefined, (answer: Answer) => void>();
    this.#onAnswers = (answers) => answers.forEach((answer) => waiting.get(answer.id)?.(answer));
    const call = async (): Promise<void> => {
      const id = this.#nextId++;
      this.child.process.stdin.write(`${addition(this.era, id)}\n`);
      expectSum(await new Promise((resolve) => waiting.set(id, resolve)), id);
    };
    return this.child.waitFor(openLoop(perSecond, count, call));
  }
}
