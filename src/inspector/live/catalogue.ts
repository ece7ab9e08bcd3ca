import type { Client } from "../../client.js";
import { sortChanges } from "../../diff/change.js";
import { compareListings } from "../../diff/compare.js";
import type { ServerListing } from "../../diff/listing.js";
import { toolOriginOf } from "../../extensions/apps/origin.js";
import { isVisibleTo } from "../../extensions/apps/protocol.js";
import { lintListing, type LintResult } from "../../lint/lint-listing.js";
import { allowedPages, guessServerName } from "../../lint/read-listing.js";
import type { ListKind, Tool } from "../../protocol/types.js";
import type { TrafficListener } from "../../session/transport.js";
import { dig, isRecord, items } from "../../transcript/json.js";
import { parseJson } from "../../util/json/parse.js";
import { messageOf } from "../../util/text.js";
import type { InspectedServer } from "./inspected-server.js";
import type { CatalogueChanges, PublishUpdate, ServerCatalogue } from "./page-protocol.js";

const FIELDS = {
  tools: ["tools"],
  resources: ["resources", "resourceTemplates"],
  prompts: ["prompts"],
} as const;
const METHODS = {
  tools: "listTools",
  resources: "listResources",
  resourceTemplates: "listResourceTemplates",
  prompts: "listPrompts",
} as const;

/**
 * Keeps the pages of `tools/list` as they were sent. The client leaves out a malformed tool, which
 * is just what lint has to see.
 */
export class ToolPages {
  pages: unknown[][] = [];
  #awaitedId: unknown;

  readonly onTraffic: TrafficListener = (from, text) => {
    if (from === "client" ? !text.includes('"tools/list"') : this.#awaitedId === undefined) return;
    let message: unknown;
    try {
      message = parseJson(text);
    } catch {
      return;
    }
    const [id, method] = [dig(message, "id"), dig(message, "method")];
    if (from === "client" && method === "tools/list") {
      if (dig(message, "params", "cursor") === undefined) this.pages = [];
      this.#awaitedId = id;
    } else if (from === "server" && method === undefined && id === this.#awaitedId) {
      this.pages.push(items(dig(message, "result", "tools")));
      this.#awaitedId = undefined;
    }
  };
}

/**
 * Returns a test for the tools with which a gateway only repeats others, under the names that their
 * views use. An entry that the model can see, or that stands for no listed tool, is no repeat.
 */
function repeatTest(tools: readonly unknown[]): (tool: unknown) => boolean {
  const repeated = (tool: unknown): string | undefined =>
    isRecord(tool) && !isVisibleTo(tool as Pick<Tool, "_meta">, "model")
      ? toolOriginOf(tool as Pick<Tool, "_meta">).standsFor
      : undefined;
  const originals = tools.filter((tool) => repeated(tool) === undefined);
  const names = new Set(originals.map((tool) => dig(tool, "name")));
  return (tool) => repeated(tool) !== undefined && names.has(repeated(tool));
}

/** One connection, as far as its lists go. */
export interface ListedConnection {
  client: Client;
  epoch: number;
  toolPages: ToolPages;
  /** Whether this is still the inspector's connection. */
  isCurrent(): boolean;
}

/**
 * Holds what the server offers. The lists outlast the connection, so the page can keep its forms
 * while the server restarts, and the next lists can be compared with them.
 */
export class CatalogueKeeper {
  catalogue: ServerCatalogue | undefined;
  changes: CatalogueChanges | undefined;

  constructor(
    private readonly server: InspectedServer,
    private readonly publish: PublishUpdate,
    private readonly redact: (text: string) => string,
  ) {}

  /** Fetches some of the lists. With a `cause`, it also says how they have changed. */
  async list(source: ListedConnection, kinds: readonly ListKind[], cause?: string): Promise<void> {
    const { client, epoch } = source;
    const old = this.catalogue;
    const listing: ServerListing = {
      ...{ tools: [], resources: [], resourceTemplates: [], prompts: [] },
      ...(old?.epoch === epoch && old),
      server: client.serverInfo ?? null,
      revision: client.revision,
      capabilities: client.serverCapabilities,
      instructions: client.instructions ?? null,
    };
    const errors = { ...listing.errors };
    for (const kind of kinds.filter((one) => client.serverCapabilities[one])) {
      for (const field of FIELDS[kind]) {
        try {
          Object.assign(listing, { [field]: await client[METHODS[field]]({ fresh: true }) });
          delete errors[field];
        } catch (error) {
          errors[field] = this.redact(messageOf(error));
        }
      }
    }
    if (!source.isCurrent()) return;
    listing.errors = errors;
    const isRepeat = repeatTest(listing.tools);
    listing.tools = listing.tools.filter(
      (tool) => !isRepeat(tool) && (this.server.allows?.(tool.name) ?? true),
    );
    this.catalogue = { ...listing, epoch, lint: this.#lint(listing, source.toolPages) };
    this.publish({ catalogue: this.catalogue });
    if (!old || cause === undefined) return;
    const changes = sortChanges(compareListings(old, listing));
    // That nothing has changed is news after a restart, but not after a notification.
    if (changes.length === 0 && old.epoch === epoch) return;
    this.changes = { epoch, time: Date.now(), cause, changes };
    this.publish({ changes: this.changes });
  }

  #lint(listing: ServerListing, { pages }: ToolPages): LintResult {
    const { name, allows } = this.server;
    const { server: serverInfo, instructions, prompts, resources, resourceTemplates } = listing;
    const isRepeat = repeatTest(pages.flat());
    const ownPages = pages.map((page) => page.filter((tool) => !isRepeat(tool)));
    const raw = {
      toolPages: allowedPages(ownPages, allows),
      others: { serverInfo, instructions, prompts, resources, resourceTemplates },
    };
    return lintListing(raw, name ?? guessServerName(raw), undefined, name === undefined);
  }
}
