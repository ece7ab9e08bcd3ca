// The approved definitions of tools, prompts and instructions, in memory and in the pin file.
import { resolve } from "node:path";
import { parseJson } from "../util/json/parse.js";
import { canonicalJson } from "../util/json/stringify.js";
import type { JsonObject } from "../util/json/values.js";
import { describeDifference } from "./difference.js";
import {
  definitionDigest,
  readPins,
  updatePins,
  type Pin,
  type PinKind,
  type PinTable,
} from "./pin-file.js";

/** The fields that a model or a user is shown. Icons and `_meta` may change freely. */
const PINNED_FIELDS: Record<PinKind, readonly string[]> = {
  tool: ["name", "title", "description", "inputSchema", "outputSchema", "annotations"],
  prompt: ["name", "title", "description", "arguments"],
  instructions: ["text"],
};

type Definition = { name: string };
type PinChange = (table: PinTable) => void;

/** Makes the pin that approves a definition. */
export function pinOf(kind: PinKind, given: object): Pin {
  const fields = PINNED_FIELDS[kind].map((field) => [field, (given as JsonObject)[field]]);
  const text = canonicalJson(Object.fromEntries(fields));
  const definition = parseJson(text) as JsonObject;
  const mayHoldLargeInteger = /\d{16}|\de\+/.test(text);
  return {
    digest: definitionDigest(definition),
    definition,
    ...(mayHoldLargeInteger && { exact: true }),
  };
}

function matchesPin(pinned: Pin, pin: Pin): boolean {
  if (pinned.digest === pin.digest) return true;
  if (pinned.exact || !pin.exact) return false;
  // A pin without `exact` was made from rounded numbers, so it is compared with rounded numbers.
  return pinned.digest === definitionDigest(JSON.parse(canonicalJson(pin.definition)));
}

/** The pins of one file. It answers from memory, and saves changes in batches. */
export class PinStore {
  /** The changes that the next write will save. */
  #batch: { changes: PinChange[]; saved: Promise<void> } | undefined;
  #lastWrite: Promise<void> = Promise.resolve();

  private constructor(
    private readonly file: string,
    private table: PinTable,
  ) {}

  /** Reads the file. A damaged one is an error, since starting empty would approve every change. */
  static async open(file: string): Promise<PinStore> {
    return new PinStore(resolve(file), await readPins(file));
  }

  /** Whether a server's items of this kind have been pinned, even as an empty list. */
  hasSeen(kind: PinKind, server: string): boolean {
    return this.table[kind].has(server);
  }

  /** Pins a server's items of one kind, unless that kind has been seen before. */
  async pinFirstSeen(
    kind: PinKind,
    server: string,
    definitions: readonly Definition[],
  ): Promise<void> {
    if (this.hasSeen(kind, server)) return;
    // If two items have the same name the first is used, as in the catalogue.
    const pins = new Map(definitions.toReversed().map((one) => [one.name, pinOf(kind, one)]));
    await this.#update((table) => {
      if (!table[kind].has(server)) table[kind].set(server, pins);
    });
  }

  /**
   * Describes how a definition differs from its pin, or returns undefined if it matches. If there
   * is no pin, every field is shown as added.
   */
  differenceOf(kind: PinKind, server: string, definition: Definition): string | undefined {
    const pinned = this.table[kind].get(server)?.get(definition.name);
    const pin = pinOf(kind, definition);
    if (pinned && matchesPin(pinned, pin)) return undefined;
    return describeDifference(pinned?.definition ?? {}, pin.definition);
  }

  /** Whether a definition of this name has ever been approved. */
  hasPin(kind: PinKind, server: string, name: string): boolean {
    return Boolean(this.table[kind].get(server)?.has(name));
  }

  approve(kind: PinKind, server: string, name: string, pin: Pin): Promise<void> {
    return this.#update((table) => {
      table[kind].set(server, new Map(table[kind].get(server)).set(name, pin));
    });
  }

  /** Resolves once no write is under way, so that the process can exit without leaving a lock. */
  whenSaved(): Promise<void> {
    return this.#lastWrite;
  }

  /** Adds a change to the next write. The change takes effect only once it has been saved. */
  #update(change: PinChange): Promise<void> {
    if (!this.#batch) {
      const changes: PinChange[] = [];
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
