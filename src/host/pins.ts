// The tool definitions that have been approved, kept in a file.
import { randomUUID } from "node:crypto";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import type { Node } from "jsonc-parser";
import { type JsonObject } from "../jsonrpc/json.js";
import { canonical } from "../jsonrpc/stringify.js";
import type { Tool } from "../protocol/model.js";
import { messageOf, quote } from "../protocol/text.js";
import { difference } from "./difference.js";
import { memberOf, membersOf, readJsonFile } from "./json-file.js";
import { sha256 } from "./names.js";

const VERSION = 1;

interface Pin {
  digest: string;
  /** Kept so that a change can be shown. */
  definition: JsonObject;
}

/** By server, then by tool. */
type PinTable = Map<string, Map<string, Pin>>;

/** Hosts in one process may share a file, so all changes take turns. */
let lastUpdate: Promise<unknown> = Promise.resolve();

const digestOf = (definition: unknown): string => `sha256:${sha256(canonical(definition))}`;

/** Pins all that a model or a user is shown of a tool. Icons and `_meta` may change freely. */
export function pinOf(tool: Tool): Pin {
  const { name, title, description, inputSchema, outputSchema, annotations } = tool;
  const text = canonical({ name, title, description, inputSchema, outputSchema, annotations });
  const definition = JSON.parse(text) as JsonObject;
  return { digest: digestOf(definition), definition };
}

async function read(file: string): Promise<PinTable> {
  const json = await readJsonFile(file);
  if (!json) return new Map();
  const { getNodeValue } = await import("jsonc-parser");
  const mistake = (node: Node | undefined, problem: string): Error =>
    new Error(`${json.where(node ?? json.root)}: ${problem}.`);
  const version = memberOf(json.root, "version");
  const servers = memberOf(json.root, "servers");
  if (version?.value !== VERSION) {
    throw mistake(version, `this is not a file of pins with "version": ${VERSION}`);
  }
  if (servers?.type !== "object") throw mistake(servers, '"servers" must be an object');

  const readPin = (server: string, tool: string, node: Node): Pin => {
    const kept = memberOf(node, "definition");
    const definition = kept?.type === "object" ? (getNodeValue(kept) as JsonObject) : {};
    const digest = digestOf(definition);
    if (digest === memberOf(node, "digest")?.value) return { digest, definition };
    throw mistake(
      node,
      `server ${quote(server)}: the pin of ${quote(tool)} does not match its digest. ` +
        "Restore it, or remove it and approve the tool again",
    );
  };
  return new Map(
    membersOf(servers).map(([server, tools]) => {
      if (tools.type !== "object") throw mistake(tools, `server ${quote(server)} is no object`);
      const pins = membersOf(tools).map(
        ([tool, pin]) => [tool, readPin(server, tool, pin)] as const,
      );
      return [server, new Map(pins)];
    }),
  );
}

/** Keys are sorted for the sake of version control, and a reader never sees half a file. */
async function write(file: string, table: PinTable): Promise<void> {
  const servers = [...table].map(([server, pins]) => [server, Object.fromEntries(pins)]);
  const sorted: unknown = JSON.parse(canonical(Object.fromEntries(servers)));
  const draft = `${file}.${randomUUID()}.tmp`;
  try {
    await mkdir(dirname(file), { recursive: true });
    await writeFile(draft, `${JSON.stringify({ version: VERSION, servers: sorted }, null, 2)}\n`);
    await rename(draft, file);
  } catch (cause) {
    await rm(draft, { force: true }).catch(() => {});
    throw new Error(`Cannot save the pins in ${file}: ${messageOf(cause)}.`, { cause });
  }
}

/** A file of pins. */
export class Pins {
  private constructor(
    private readonly file: string,
    private table: PinTable,
  ) {}

  /** A damaged file is an error: starting afresh would approve whatever the servers now say. */
  static async open(file: string): Promise<Pins> {
    return new Pins(resolve(file), await read(file));
  }

  /** Pins a server's tools if it has never been seen. From then on, each change needs approval. */
  async meet(server: string, tools: readonly Tool[]): Promise<void> {
    if (this.table.has(server) || tools.length === 0) return;
    await this.#update((table) => {
      if (table.has(server)) return;
      table.set(server, new Map(tools.map((tool) => [tool.name, pinOf(tool)])));
    });
  }

  /** How a tool differs from its pin, or nothing if it does not. A tool with no pin is all new. */
  differenceOf(server: string, tool: Tool): string | undefined {
    const pinned = this.table.get(server)?.get(tool.name);
    const { digest, definition } = pinOf(tool);
    return digest === pinned?.digest ? undefined : difference(pinned?.definition ?? {}, definition);
  }

  approve(server: string, tool: string, pin: Pin): Promise<void> {
    return this.#update((table) => {
      table.set(server, (table.get(server) ?? new Map<string, Pin>()).set(tool, pin));
    });
  }

  /** Reads the file again first, to keep what another host has added. Only a saved change counts. */
  #update(change: (table: PinTable) => void): Promise<void> {
    const update = lastUpdate.then(async () => {
      const table = new Map([...structuredClone(this.table), ...(await read(this.file))]);
      change(table);
      await write(this.file, table);
      this.table = table;
    });
    lastUpdate = update.catch(() => {});
    return update;
  }
}
