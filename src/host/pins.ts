// The tools, prompts and instructions that have been approved.
import { resolve } from "node:path";
import { parseJson } from "../util/json/parse.js";
import { canonicalJson } from "../util/json/stringify.js";
import type { JsonObject } from "../util/json/values.js";
import { difference } from "./difference.js";
import {
  digestOf,
  readPins,
  updatePins,
  type Pin,
  type PinKind,
  type PinTable,
} from "./pin-file.js";

/** All that a model or a user is shown. Icons and `_meta` may change freely. */
const PINNED_FIELDS: Record<PinKind, readonly string[]> = {
  tool: ["name", "title", "description", "inputSchema", "outputSchema", "annotations"],
  prompt: ["name", "title", "description", "arguments"],
  instructions: ["text"],
};

type Definition = { name: string };
type Change = (table: PinTable) => void;

/** The pin that approves a definition. */
export function pinOf(kind: PinKind, given: object): Pin {
  const fields = PINNED_FIELDS[kind].map((field) => [field, (given as JsonObject)[field]]);
  const text = canonicalJson(Object.fromEntries(fields));
  const definition = parseJson(text) as JsonObject;
  const mayHoldLarge = /\d{16}|\de\+/.test(text);
  return { digest: digestOf(definition), definition, ...(mayHoldLarge && { exact: true }) };
}

function approves(pinned: Pin, pin: Pin): boolean {
  if (pinned.digest === pin.digest) return true;
  if (pinned.exact || !pin.exact) return false;
  // A pin without the mark was made from rounded numbers, so it is compared with rounded numbers.
  return pinned.digest === digestOf(JSON.parse(canonicalJson(pin.definition)));
}

/** A file of pins. */
export class Pins {
  /** The changes that the next write will save. */
  #batch: { changes: Change[]; saved: Promise<void> } | undefined;
  #lastWrite: Promise<void> = Promise.resolve();

  private constructor(
    private readonly file: string,
    private table: PinTable,
  ) {}

  /** A damaged file is an error: starting afresh would approve whatever the servers now say. */
  static async open(file: string): Promise<Pins> {
    return new Pins(resolve(file), await readPins(file));
  }

  /** Whether a server's things of this kind have been seen, even if it had none. */
  knows(kind: PinKind, server: string): boolean {
    return this.table[kind].has(server);
  }

  /** Pins a server's things of a kind that has never been seen. Each later change needs approval. */
  async meet(kind: PinKind, server: string, definitions: readonly Definition[]): Promise<void> {
    if (this.knows(kind, server)) return;
    // Of two that have the same name the first counts, as in the catalogue.
    const pins = new Map(definitions.toReversed().map((one) => [one.name, pinOf(kind, one)]));
    await this.#update((table) => {
      if (!table[kind].has(server)) table[kind].set(server, pins);
    });
  }

  /** How a definition differs from its pin, or nothing if it does not. With no pin it is all new. */
  differenceOf(kind: PinKind, server: string, definition: Definition): string | undefined {
    const pinned = this.table[kind].get(server)?.get(definition.name);
    const pin = pinOf(kind, definition);
    if (pinned && approves(pinned, pin)) return undefined;
    return difference(pinned?.definition ?? {}, pin.definition);
  }

  approve(kind: PinKind, server: string, name: string, pin: Pin): Promise<void> {
    return this.#update((table) => {
      table[kind].set(server, new Map(table[kind].get(server)).set(name, pin));
    });
  }

  /** Resolves once no write is under way, so that a process that then exits leaves no lock behind. */
  settled(): Promise<void> {
    return this.#lastWrite;
  }

  /** Changes that wait together share one write. Only a saved change counts. */
  #update(change: Change): Promise<void> {
    if (!this.#batch) {
      const changes: Change[] = [];
      const save = async (): Promise<void> => {
        await new Promise((resume) => setImmediate(resume));
        this.#batch = undefined;
        this.table = await updatePins(this.file, this.table, (table) => {
          for (const one of changes) one(table);
        });
      };
      this.#batch = { changes, saved: this.#lastWrite.then(save) };
      this.#lastWrite = this.#batch.saved.catch(() => {});
    }
    this.#batch.changes.push(change);
    return this.#batch.saved;
  }
}
