// Reads a list to its end, within the limits on its pages and its size.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/utilities/pagination
import { ErrorCode, PeerError } from "../../jsonrpc/errors.js";
import { limitText } from "../../protocol/limits.js";
import { declaresAnyList, methodOf } from "../../protocol/methods.js";
import { valueBytes } from "../../util/budget.js";
import { stringifyJson } from "../../util/json/stringify.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { quote } from "../../util/text.js";
import { isRetryable, malformed } from "./errors.js";
import type { RequestOptions } from "./options.js";
import type { ClientSession } from "./session.js";

const NOTHING_DECLARED =
  "The server declares none of the capabilities tools, resources and prompts, so it is asked for " +
  'no list. If it has tools, it must declare "capabilities": { "tools": {} }.';

const MOST_WARNINGS = 1000;

/** A host lists again and again, so each of a server's flaws is reported only once. */
const warned = new WeakMap<ClientSession, Set<string>>();

/** Tells the user of a flaw of the server, unless that has been done. */
export function warnOnce(session: ClientSession, text: string): void {
  const known = warned.get(session) ?? new Set();
  warned.set(session, known);
  if (known.size >= MOST_WARNINGS) known.clear();
  if (known.size < known.add(text).size) session.connection.warning(text);
}

async function readPages(
  session: ClientSession,
  method: string,
  key: string,
  options: RequestOptions | undefined,
  given: JsonObject,
): Promise<unknown[][]> {
  const { limits } = session.connection;
  const pages: unknown[][] = [];
  const seen = new Set<unknown>();
  let bytes = 0;
  // An empty cursor is a real one, and must be followed. But many servers write it for "no more",
  // and then either refuse it or begin again.
  const endAtEmptyCursor = (last: unknown[] = []): unknown[][] => {
    const flaw = 'ends with the nextCursor "", which leads to no more. It should be left out.';
    warnOnce(session, `The server's answer to ${method} ${flaw}`);
    const keyOf = (entry: unknown): unknown => (isObject(entry) ? entry[key] : undefined);
    const known = new Set(pages.flat().map(keyOf));
    return [...pages, last.filter((entry) => !known.has(keyOf(entry)))];
  };
  for (let params = given; ;) {
    let page: JsonObject;
    try {
      page = await session.request(method, params, { repeatable: true, ...options });
    } catch (error) {
      if (!(error instanceof PeerError) || isRetryable(error)) throw error;
      if (params.cursor === "") return endAtEmptyCursor();
      if (pages.length > 0 || error.code !== ErrorCode.MethodNotFound) throw error;
      // One capability covers resources and templates, and many servers serve only one of them.
      if (!method.startsWith("resources/"))
        warnOnce(
          session,
          `The server declares the capability for ${method}, but has no such method.`,
        );
      return pages;
    }
    const field = methodOf(method, session.connection.extensions)?.resultList ?? "";
    if (!page[field])
      warnOnce(
        session,
        `The server's answer to ${method} has no list "${field}", so it is taken as empty.`,
      );
    const entries = (page[field] ?? []) as unknown[];
    const { nextCursor: cursor } = page;
    if (params.cursor === "" && seen.has(cursor)) return endAtEmptyCursor(entries);
    pages.push(entries);
    // A cursor is opaque, so one that is a number goes back as it came.
    if (typeof cursor !== "string" && !(cursor && typeof cursor === "number")) return pages;
    if (seen.has(cursor)) throw malformed(method, `repeats the cursor ${quote(cursor)}`);
    if (seen.add(cursor).size >= limits.pages)
      throw malformed(method, `has more pages than ${limitText(limits, "pages")}`);
    if ((bytes += valueBytes(page)) > limits.listBytes)
      throw malformed(method, `is larger than ${limitText(limits, "listBytes")}`);
    params = { ...given, cursor };
  }
}

/** Gives every entry of a list, each named by its field `key`, or none if it is not offered. */
export async function listAll<T>(
  session: ClientSession,
  method: string,
  key: string,
  options?: RequestOptions,
  params: JsonObject = {},
): Promise<T[]> {
  if (!session.offers(method) && options?.fresh) await session.rediscover(options);
  if (!session.offers(method)) {
    if (!declaresAnyList(session.description.capabilities)) warnOnce(session, NOTHING_DECLARED);
    return [];
  }
  const isNamed = (entry: unknown): entry is JsonObject => {
    if (isObject(entry) && typeof entry[key] === "string") return true;
    warnOnce(session, `An entry of ${method} has no "${key}", and is left out: ${quote(entry)}`);
    return false;
  };
  const pages = (await readPages(session, method, key, options, params)).map((page) =>
    page.filter(isNamed),
  );
  if (pages.length < 2) return pages.flat() as T[];
  // A list that changes while it is read may repeat, on a later page, what an earlier one had.
  const earlier = new Set<string>();
  return pages.flatMap((page) => {
    const texts = page.map((entry) => stringifyJson(entry));
    const news = page.filter((_, at) => !earlier.has(texts[at] ?? ""));
    for (const text of texts) earlier.add(text);
    return news as T[];
  });
}
