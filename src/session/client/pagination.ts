// Reads a list to its end, within the limits on its pages and its size.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/utilities/pagination
import { ErrorCode, PeerError } from "../../jsonrpc/errors.js";
import { limitText } from "../../protocol/limits.js";
import { METHODS } from "../../protocol/methods.js";
import { valueBytes } from "../../util/budget.js";
import { stringifyJson } from "../../util/json/stringify.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { quote } from "../../util/text.js";
import { malformed } from "./errors.js";
import type { RequestOptions } from "./options.js";
import type { ClientSession } from "./session.js";

/** One capability covers resources and templates, and many servers serve only one of the lists. */
function lacksHalf(method: string, error: unknown): boolean {
  const notFound = error instanceof PeerError && error.code === ErrorCode.MethodNotFound;
  return notFound && method.startsWith("resources/");
}

async function readPages(
  session: ClientSession,
  method: string,
  options: RequestOptions | undefined,
): Promise<unknown[][]> {
  const { limits } = session.connection;
  const pages: unknown[][] = [];
  const seen = new Set<string>();
  let bytes = 0;
  for (let params: JsonObject = {}; ;) {
    const page = await session
      .request(method, params, { repeatable: true, ...options })
      .catch((error: unknown) =>
        pages.length === 0 && lacksHalf(method, error) ? undefined : Promise.reject(error),
      );
    if (!page) return pages;
    pages.push(page[METHODS.get(method)?.resultList ?? ""] as unknown[]);
    const { nextCursor: cursor } = page;
    if (typeof cursor !== "string") return pages;
    if (seen.has(cursor)) throw malformed(method, `repeats the cursor ${quote(cursor)}`);
    if (seen.add(cursor).size >= limits.pages)
      throw malformed(method, `has more pages than ${limitText(limits, "pages")}`);
    if ((bytes += valueBytes(page)) > limits.listBytes)
      throw malformed(method, `is larger than ${limitText(limits, "listBytes")}`);
    params = { cursor };
  }
}

/** Gives every entry of a list, each named by its field `key`, or none if it is not offered. */
export async function listAll<T>(
  session: ClientSession,
  method: string,
  key: string,
  options?: RequestOptions,
): Promise<T[]> {
  if (!session.offers(method) && options?.fresh) await session.rediscover(options);
  if (!session.offers(method)) return [];
  const isNamed = (entry: unknown): entry is JsonObject => {
    if (isObject(entry) && typeof entry[key] === "string") return true;
    session.connection.warning(
      `An entry of ${method} has no "${key}", and is left out: ${quote(entry)}`,
    );
    return false;
  };
  const pages = (await readPages(session, method, options)).map((page) => page.filter(isNamed));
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
