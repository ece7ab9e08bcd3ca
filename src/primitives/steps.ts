// The steps of `context.once`. A step runs once however it ends, so the journal keeps its exception
// as well as its value, and later runs of the handler get the same again.
import { PeerError, RpcError } from "../jsonrpc/errors.js";
import { isObject, ValueError, type JsonObject } from "../jsonrpc/json.js";
import { copyJson } from "../jsonrpc/stringify.js";
import { messageOf, quote } from "../protocol/text.js";
import type { MaybePromise } from "./async.js";
import { ToolError } from "./context.js";
import { OpenQuestion } from "./unwinding.js";

/** An exception as JSON. Its class is kept where that decides what the client is told. */
interface Thrown {
  kind: "tool" | "rpc" | "other";
  message: string;
  fields: JsonObject;
}

/** How a step ended. */
export interface StepEntry {
  value?: unknown;
  thrown?: Thrown;
}

/** Something with an effect, which is given an idempotency key. */
export type Step = (idempotencyKey: string) => MaybePromise<unknown>;

function recordOf(error: unknown): Thrown {
  const isRpc = error instanceof RpcError && !(error instanceof PeerError);
  const own: JsonObject = isObject(error) ? { ...error, name: error.name } : {};
  const fields = Object.entries(own).flatMap(([name, value]) => {
    try {
      return [[name, copyJson({ value }).value]];
    } catch {
      // A field such as a socket is no part of what a handler decides by.
      return [];
    }
  });
  const kind = error instanceof ToolError ? "tool" : isRpc ? "rpc" : "other";
  return { kind, message: messageOf(error), fields: Object.fromEntries(fields) };
}

function errorOf({ kind, message, fields }: Thrown): Error {
  if (kind === "rpc") return Object.assign(new RpcError(0, message), fields);
  return Object.assign(kind === "tool" ? new ToolError(message) : new Error(message), fields);
}

/** Whether a step ended only because a question inside it is open. It has then not finished. */
function wasUnwound(error: unknown): boolean {
  const seen = new Set<unknown>();
  for (let link = error; link instanceof Error && !seen.has(link); link = link.cause) {
    if (link instanceof OpenQuestion) return true;
    seen.add(link);
  }
  return false;
}

/** The steps of one run of a handler. */
export class Steps {
  readonly entries: Map<string, StepEntry>;
  readonly #running = new Map<string, Promise<unknown>>();
  #used = new Map<string, Step>();
  #prepared: ReadonlyMap<string, Step> | undefined;

  constructor(
    private readonly callId: string,
    entries: Iterable<[string, StepEntry]>,
  ) {
    this.entries = new Map(entries);
  }

  /** A step's value, from the journal or by running it. */
  async once(key: string, step: Step): Promise<unknown> {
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
    const { value, thrown } = this.entries.get(key) ?? {};
    if (thrown) throw errorOf(structuredClone(thrown));
    return structuredClone(value);
  }

  /** A task's `prepare` is over. The handler may take the very same steps again, to get their values. */
  endPreparation(): void {
    this.#prepared = this.#used;
    this.#used = new Map();
  }

  /** Resolves once no step is running. */
  settled(): Promise<unknown> {
    return Promise.allSettled(this.#running.values());
  }

  async #run(key: string, step: Step): Promise<void> {
    try {
      const value = await step(`${this.callId}:${key}`);
      // Under its key, so that an error about the value names the step.
      this.entries.set(key, { value: copyJson({ [key]: value })[key] });
    } catch (error) {
      if (!wasUnwound(error)) this.entries.set(key, { thrown: recordOf(error) });
      throw error;
    }
  }
}
