// The tools, prompts and instructions that have been approved.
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

/** All that a model or a user is shown. Icons and `_meta` may change freely. */
const PINNED_FIELDS: Record<PinKind, readonly string[]> = {
  tool: ["name", "title", "description", "inputSchema", "outputSchema", "annotations"],
  prompt: ["name", "title", "description", "arguments"],
  instructions: ["text"],
};

type Definition = { name: string };
type PinChange = (table: PinTable) => void;

/** The pin that approves a definition. */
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
  // A pin without the mark was made from rounded numbers, so it is compared with rounded numbers.
  return pinned.digest === definitionDigest(JSON.parse(canonicalJson(pin.definition)));
}

/** A file of pins. */
export class PinStore {
  /** The changes that the next write will save. */
  #batch: { changes: PinChange[]; saved: Promise<void> } | undefined;
  #lastWrite: Promise<void> = Promise.resolve();

  private constructor(
    private readonly file: string,
    private table: PinTable,
  ) {}

  /** A damaged file is an error: starting afresh would approve whatever the servers now say. */
  static async open(file: string): Promise<PinStore> {
    return new PinStore(resolve(file), await readPins(file));
  }

  /** Whether a server's things of this kind have been seen, even if it had none. */
  hasSeen(kind: PinKind, server: string): boolean {
    return this.table[kind].has(server);
  }

  /** Pins a server's things of a kind that has never been seen. Each later change needs approval. */
  async pinFirstSeen(
    kind: PinKind,
    server: string,
    definitions: readonly Definition[],
  ): Promise<void> {
    if (this.hasSeen(kind, server)) return;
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
    if (pinned && matchesPin(pinned, pin)) return undefined;
    return describeDifference(pinned?.definition ?? {}, pin.definition);
  }

  approve(kind: PinKind, server: string, name: string, pin: Pin): Promise<void> {
    return this.#update((table) => {
      table[kind].set(server, new Map(table[kind].get(server)).set(name, pin));
    });
  }

  /** Resolves once no write is under way, so that a process that then exits leaves no lock behind. */
  whenSaved(): Promise<void> {
    return this.#lastWrite;
  }

  /** Changes that wait together share one write. Only a saved change counts. */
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
