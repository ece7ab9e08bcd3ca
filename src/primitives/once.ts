// The steps of `context.once`. A step runs once however it ends, so the journal keeps its exception
// as well as its value, and later runs of the handler get the same again.
import { isOwnError, RpcError } from "../jsonrpc/errors.js";
import type { MaybePromise } from "../util/async.js";
import { parseJson } from "../util/json/parse.js";
import { copyJson, stringifyJson } from "../util/json/stringify.js";
import { isObject, ValueError, type JsonObject } from "../util/json/values.js";
import { messageOf, quote } from "../util/text.js";
import { ToolError } from "./context.js";
import { InputRequiredSignal } from "./input-required.js";

/** An exception as JSON. Its class is kept where that decides what the client is told. */
interface Thrown {
  kind: "tool" | "rpc" | "other";
  message: string;
  fields: JsonObject;
}

/** How a step ended. */
export interface StepEntry {
  value?: unknown;
  /**
   * JSON has one kind of number, so this lists which of the numbers, counted from 0, were bigints.
   */
  bigints?: number[];
  thrown?: Thrown;
}

/** Something with an effect, which is given an idempotency key. */
export type OnceStep = (idempotencyKey: string) => MaybePromise<unknown>;

function entryOf(key: string, value: unknown): StepEntry {
  const bigints: number[] = [];
  let count = 0;
  const replace = (one: unknown): unknown => {
    if (typeof one === "bigint") bigints.push(count++);
    else if (typeof one === "number") count++;
    return one;
  };
  // The value is put under its key, so that an error about it names the step.
  const copy = parseJson(stringifyJson({ [key]: value }, { replace })) as JsonObject;
  return { value: Object.values(copy)[0], bigints: bigints.length > 0 ? bigints : undefined };
}

/** Gives a copy of a step's value, with each number of the type that the step gave it. */
function valueOf({ value, bigints }: StepEntry): unknown {
  const isBigint = new Set(bigints);
  let count = 0;
  const copy = (one: unknown): unknown => {
    if (typeof one === "number" || typeof one === "bigint")
      return isBigint.has(count++) ? BigInt(one) : Number(one);
    if (Array.isArray(one)) return one.map(copy);
    if (!isObject(one)) return one;
    return Object.fromEntries(Object.entries(one).map(([name, member]) => [name, copy(member)]));
  };
  return copy(value);
}

function recordOf(error: unknown): Thrown {
  const own: JsonObject = isObject(error) ? { ...error, name: error.name } : {};
  const fields = Object.entries(own).flatMap(([name, value]) => {
    try {
      return [[name, copyJson({ value }).value]];
    } catch {
      // A field such as a socket is no part of what a handler decides by.
      return [];
    }
  });
  const kind = error instanceof ToolError ? "tool" : isOwnError(error) ? "rpc" : "other";
  return { kind, message: messageOf(error), fields: Object.fromEntries(fields) };
}

function errorOf({ kind, message, fields }: Thrown): Error {
  if (kind === "rpc") return Object.assign(new RpcError(0, message), fields);
  return Object.assign(kind === "tool" ? new ToolError(message) : new Error(message), fields);
}

/** Whether a step was only stopped by an input request inside it, and so has not finished. */
function wasInterrupted(error: unknown): boolean {
  const seen = new Set<unknown>();
  for (let cause = error; cause instanceof Error && !seen.has(cause); cause = cause.cause) {
    if (cause instanceof InputRequiredSignal) return true;
    seen.add(cause);
  }
  return false;
}

/** The steps of one run of a handler. */
export class OnceSteps {
  readonly entries: Map<string, StepEntry>;
  readonly #running = new Map<string, Promise<unknown>>();
  #used = new Map<string, OnceStep>();
  #prepared: ReadonlyMap<string, OnceStep> | undefined;

  constructor(
    private readonly callId: string,
    entries: Iterable<[string, StepEntry]>,
  ) {
    this.entries = new Map(entries);
  }

  /** Gives a step's value, from the journal or by running the step. */
  async once(key: string, step: OnceStep): Promise<unknown> {
    if (typeof key !== "string" || typeof step !== "function")
      throw new ValueError("once takes a key, then the step as a function");
    const prepared = this.#prepared?.get(key);
    if (this.#used.has(key) || (prepared && String(prepared) !== String(step))) {
      throw new ValueError(
        `The key ${quote(key)} is given to once twice, so the second step was not run. Give each step its own key`,
      );
    }
    this.#used.set(key, step);
    if (!this.entries.has(key) && !this.#running.has(key))
      this.#running.set(key, this.#run(key, step));
    await this.#running.get(key);
    const entry = this.entries.get(key) ?? {};
    if (entry.thrown) throw errorOf(structuredClone(entry.thrown));
    return valueOf(entry);
  }

  /** The tool's `prepare` is over. Its handler may take the same steps again, for their values. */
  endPreparation(): void {
    this.#prepared = this.#used;
    this.#used = new Map();
  }

  /** Resolves once no step is running. */
  settled(): Promise<unknown> {
    return Promise.allSettled(this.#running.values());
  }

  async #run(key: string, step: OnceStep): Promise<void> {
    try {
      this.entries.set(key, entryOf(key, await step(`${this.callId}:${key}`)));
    } catch (error) {
      if (!wasInterrupted(error)) this.entries.set(key, { thrown: recordOf(error) });
      throw error;
    }
  }
}
