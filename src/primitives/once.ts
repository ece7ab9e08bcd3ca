// The steps of `context.once`. A step runs once however it ends, so the journal keeps its exception
// as well as its value, and later runs of the handler get the same again.
import { isOwnError, RpcError } from "../jsonrpc/errors.js";
import type { MaybePromise } from "../util/async.js";
import {
  errorFields,
  restoreSnapshot,
  takeSnapshot,
  type ValueSnapshot,
} from "../util/json/snapshot.js";
import { ValueError, type JsonObject } from "../util/json/values.js";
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
export interface StepEntry extends ValueSnapshot {
  thrown?: Thrown;
}

/** Something with an effect, which is given an idempotency key. */
export type OnceStep = (idempotencyKey: string) => MaybePromise<unknown>;

function recordOf(error: unknown): Thrown {
  const kind = error instanceof ToolError ? "tool" : isOwnError(error) ? "rpc" : "other";
  return { kind, message: messageOf(error), fields: errorFields(error) };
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
    return restoreSnapshot(entry);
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
      this.entries.set(key, takeSnapshot(key, await step(`${this.callId}:${key}`)));
    } catch (error) {
      if (!wasInterrupted(error)) this.entries.set(key, { thrown: recordOf(error) });
      throw error;
    }
  }
}
