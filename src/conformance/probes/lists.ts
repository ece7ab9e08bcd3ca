import { objects, writeJson, type JsonRecord } from "../../transcript/json.js";
import { NONEXISTENT } from "../../transcript/nonexistent.js";
import { LIST_METHODS, META, STATELESS, type ListMethod } from "../../transcript/revisions.js";
import type { PagedList } from "../paged-lists.js";
import type { ProbeClient, ProbeRequestOptions } from "../probe-client/client.js";
import type { ServerCheckRun } from "../probe-client/run.js";
import { MAX_STALE_PAGES } from "../rules/pagination.js";
import { forEachItem, type Probe, type ProbeContext } from "./probe.js";

const MAX_PAGES = 500;

/** Fetches a list's pages until the last one, or until it is clear that the list does not end. */
export async function fetchPages(
  client: ProbeClient,
  run: ServerCheckRun,
  list: PagedList,
  { params, ...options }: ProbeRequestOptions & { params?: JsonRecord } = {},
): Promise<{ found: JsonRecord[]; cursors: string[] }> {
  const found = new Map<string, JsonRecord>();
  const cursors: string[] = [];
  for (let stalePages = 0; cursors.length < MAX_PAGES && stalePages <= MAX_STALE_PAGES;) {
    const cursor = cursors.at(-1);
    const { result } = await client.request(
      list.method,
      cursor === undefined ? params : { ...params, cursor },
      options,
    );
    const before = found.size;
    for (const item of objects(result?.[list.member])) found.set(writeJson(item[list.key]), item);
    stalePages = found.size === before ? stalePages + 1 : 0;
    const next = result?.nextCursor;
    if (typeof next !== "string" || (stalePages > 0 && cursors.includes(next)) || run.isNearlyFull)
      break;
    cursors.push(next);
  }
  return { found: [...found.values()], cursors };
}

/** Returns the lists in which the server has at least one item. */
function nonEmptyLists({ known }: ProbeContext): ListMethod[] {
  return LIST_METHODS.filter(({ member }) => known[member].length > 0);
}

async function fetchAllLists(
  context: ProbeContext,
  client = context.client,
  options?: ProbeRequestOptions,
): Promise<void> {
  for (const list of nonEmptyLists(context)) await fetchPages(client, context.run, list, options);
}

/** Fetches every list, declared or not. If a list has pages, its second is fetched twice. */
export const listsProbe: Probe = {
  name: "lists",
  async run(context) {
    const { known, run } = context;
    await forEachItem(context, [...LIST_METHODS], 1, async (list) => {
      const { found, cursors } = await fetchPages(context.client, run, list);
      known[list.member] = found;
      if (cursors[0] === undefined) return;
      known.paged.set(list, cursors[0]);
      await context.client.request(list.method, { cursor: cursors[0] });
    });
    const { exchange, result } =
      nonEmptyLists(context).length === 0 ? await context.client.roundTrip() : {};
    // A server may end a session or revoke access at any time, so this is no finding.
    if (!result && [401, 403, 404].includes(exchange?.status ?? 0))
      run.unfinished.add(
        `once opened, the server turned requests away with HTTP ${exchange?.status}`,
      );
    run.calls.learn(known.tools);
  },
};

/** Lists the tools on a new connection, where the rules have not seen them yet. */
export const relistToolsProbe: Probe = {
  name: "tools anew",
  when: ({ known }) => known.tools.length > 0,
  run: ({ client, run }) => fetchPages(client, run, LIST_METHODS[0]),
};

/**
 * Fetches the lists again, to show whether they keep their order and whether changes are announced.
 */
export const listsAgainProbe: Probe = {
  name: "lists again",
  run: (context) => fetchAllLists(context),
};

/**
 * Sends a cursor that the server never issued: to each list with pages or, if none has, to one
 * list.
 */
export const invalidCursorsProbe: Probe = {
  name: "made-up cursors",
  async run(context) {
    const { paged } = context.known;
    for (const { method } of paged.size > 0 ? paged.keys() : nonEmptyLists(context).slice(0, 1)) {
      await context.client.request(method, { cursor: NONEXISTENT.cursor });
    }
  },
};

/** Sends an empty cursor, and cursors that the server gave and that have been altered since. */
export const alteredCursorsProbe: Probe = {
  name: "altered cursors",
  async run({ client, known }) {
    for (const [{ method }, given] of known.paged) {
      for (const cursor of ["", "-1", given.slice(0, -1), given + given, ` ${given}`])
        await client.request(method, { cursor });
    }
  },
};

function exitedWithoutOutput({ receiver }: ProbeClient): boolean {
  return !receiver.alive && receiver.frameCount === 0;
}

/**
 * Fetches the lists on a second connection, without discovery or `clientInfo`, and then on the
 * first connection again.
 */
export const secondConnectionProbe: Probe = {
  name: "second connection",
  when: (context) => context.client.stateless && nonEmptyLists(context).length > 0,
  async run(context) {
    const { run } = context;
    const client = await run.connect(STATELESS);
    client.capabilities = context.client.capabilities;
    const meta = { [META.clientInfo]: undefined };
    client.beginProbe(secondConnectionProbe.name);
    await fetchAllLists(context, client, { meta, ms: 2 * run.timeouts.ms });
    // A server may be unable to run twice at once.
    if (exitedWithoutOutput(client)) run.discard([client]);
    await Promise.all([client.close(), fetchAllLists(context)]);
  },
};
