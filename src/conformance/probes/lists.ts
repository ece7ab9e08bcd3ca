import { asText, dig, objects, writeJson, type JsonRecord } from "../../transcript/json.js";
import { MADE_UP } from "../../transcript/made-up.js";
import { LIST_METHODS, META, STATELESS, type List } from "../../transcript/revisions.js";
import type { Caller, Manner } from "../probe-client/caller.js";
import { BARREN_PAGES } from "../rules/lists.js";
import type { Bench, Probe } from "./probe.js";

const MOST_PAGES = 500;

/** Whether a tool declares that it changes nothing and does not reach outside the server. */
export function isSafe({ annotations }: JsonRecord): boolean {
  return dig(annotations, "readOnlyHint") === true && dig(annotations, "openWorldHint") === false;
}

/** Fetches a list's pages until the last one, or until it is clear that the list does not end. */
async function walk(
  { caller, run }: Bench,
  list: List,
  manner?: Manner,
): Promise<{ found: JsonRecord[]; cursors: string[] }> {
  const found = new Map<string, JsonRecord>();
  const cursors: string[] = [];
  for (let barren = 0; cursors.length < MOST_PAGES && barren <= BARREN_PAGES;) {
    const cursor = cursors.at(-1);
    const { result } = await caller.ask(
      list.method,
      cursor === undefined ? cursor : { cursor },
      manner,
    );
    const before = found.size;
    for (const item of objects(result?.[list.member])) found.set(writeJson(item[list.key]), item);
    barren = found.size === before ? barren + 1 : 0;
    const next = result?.nextCursor;
    if (typeof next !== "string" || (barren > 0 && cursors.includes(next)) || run.full) break;
    cursors.push(next);
  }
  return { found: [...found.values()], cursors };
}

/** Returns the lists in which the server has at least one item. */
function filled({ known }: Bench): List[] {
  return LIST_METHODS.filter(({ member }) => known[member].length > 0);
}

async function walkAll(bench: Bench, manner?: Manner): Promise<void> {
  for (const list of filled(bench)) await walk(bench, list, manner);
}

/** Fetches every list, whether or not it is declared, and fetches one page of each twice. */
export const lists: Probe = {
  name: "lists",
  async run(bench) {
    const { caller, known, run } = bench;
    for (const list of LIST_METHODS) {
      const { found, cursors } = await walk(bench, list);
      known[list.member] = found;
      if (cursors.length === 0) continue;
      known.paged.add(list);
      await caller.ask(list.method, { cursor: cursors[0] });
    }
    const { visit, result } = filled(bench).length === 0 ? await caller.fence() : {};
    // A server may end a session or revoke access at any time, so this is a note and no finding.
    if (!result && [401, 403, 404].includes(visit?.status ?? 0)) {
      run.notes.add(
        `Once opened, the server turned requests away with HTTP ${visit?.status}, so its features were not checked.`,
      );
    }
    for (const tool of known.tools) {
      run.listed.add(asText(tool.name));
      if (isSafe(tool)) run.safe.add(asText(tool.name));
    }
  },
};

/** Lists the tools on a new connection, where the rules have not seen them yet. */
export const toolsAnew: Probe = {
  name: "tools anew",
  when: ({ known }) => known.tools.length > 0,
  run: (bench) => walk(bench, LIST_METHODS[0]),
};

/**
 * Fetches the lists again, to show whether they keep their order and whether changes are announced.
 */
export const listsAgain: Probe = { name: "lists again", run: (bench) => walkAll(bench) };

/**
 * Sends a cursor that the server never issued: to each list with pages or, if none has, to one
 * list.
 */
export const madeUpCursors: Probe = {
  name: "made-up cursors",
  async run(bench) {
    const { paged } = bench.known;
    for (const { method } of paged.size > 0 ? paged : filled(bench).slice(0, 1)) {
      await bench.caller.ask(method, { cursor: MADE_UP.cursor });
    }
  },
};

function diedSilent({ line }: Caller): boolean {
  return !line.alive && line.frames === 0;
}

/**
 * Fetches the lists on a second connection, without discovery or `clientInfo`, and then on the
 * first connection again.
 */
export const secondConnection: Probe = {
  name: "second connection",
  when: (bench) => bench.caller.stateless && filled(bench).length > 0,
  async run(bench) {
    const { run } = bench;
    const caller = await run.connect(STATELESS);
    caller.capabilities = bench.caller.capabilities;
    const meta = { [META.clientInfo]: undefined };
    await walkAll({ ...bench, caller }, { meta, ms: 2 * run.patience.ms });
    // A server may be unable to run twice at once.
    if (diedSilent(caller)) run.discard([caller]);
    await Promise.all([caller.close(), walkAll(bench)]);
  },
};
