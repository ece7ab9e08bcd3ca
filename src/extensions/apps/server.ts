// The server's side of MCP Apps. It fits the list of tools to each client: one that shows no views
// would hand every tool to its model, so it is not offered those that are only for views.
//
// A view calls a tool by the name that its own server has for it. Under a prefix, a host would look
// for that name in vain. So a client that shows views also gets each such tool under its bare name,
// for views only. A call of that name is renamed before any middleware sees it, and the bare entries
// are made from what the middleware has let through, so guards need to know only the real names.
// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#visibility
import { ErrorCode, isOwnError } from "../../jsonrpc/errors.js";
import { principalOf } from "../../protocol/caller.js";
import type { Tool } from "../../protocol/types.js";
import type { ServerExtension } from "../../session/extension.js";
import type { Outcome } from "../../session/provider.js";
import { listOnBehalfOf } from "../../session/server/access-check.js";
import type { ServerCall } from "../../session/server/call.js";
import { NotFound } from "../../session/server/not-found.js";
import type { PluggableServer } from "../../session/server/plugin.js";
import { andThen } from "../../util/async.js";
import { BoundedMap } from "../../util/bounded-map.js";
import { parseJson } from "../../util/json/parse.js";
import { JsonText } from "../../util/json/stringify.js";
import { copyTree, isObject, type JsonObject } from "../../util/json/values.js";
import { bareEntries, isBareEntry, REAL_NAMES_ONLY, toolOriginOf, withOrigins } from "./origin.js";
import { APPS_ID, isVisibleTo, showsViews, viewUriOf } from "./protocol.js";

/** How many bare names are remembered for stateless callers, all together. */
const MOST_NAMES = 100_000;

/** The real names of tools, by their bare names. */
type RealNames = ReadonlyMap<string, string>;

const hasViews = ({ settings }: ServerCall): boolean => showsViews(settings.clientCapabilities);

/** An upstream's list is not validated, so an entry may be anything. */
const usesApps = (tool: unknown): tool is Tool =>
  isObject(tool) &&
  (viewUriOf(tool) !== undefined ||
    !isVisibleTo(tool, "model") ||
    toolOriginOf(tool).mounts.length > 0);

const isReal = (tool: Tool): boolean => !usesApps(tool) || !isBareEntry(tool);

/** The extension on one server. */
class AppsServer implements ServerExtension {
  readonly id = APPS_ID;
  readonly wrappers = {
    "tools/list": (call: ServerCall, next: () => Outcome): Outcome =>
      andThen(next(), (result) => this.#fitted(call, result)),
    "tools/call": (call: ServerCall, next: () => Outcome): Outcome =>
      this.#usesBareNames(call) ? this.#callByAnyName(call, next) : next(),
  };
  /** What each caller was last listed, so that a view's call need not ask every server again. */
  readonly #ofSessions = new WeakMap<object, RealNames>();
  readonly #ofOthers = new BoundedMap<string | undefined, RealNames>(MOST_NAMES);

  constructor(private readonly server: PluggableServer) {}

  onMountedList: ServerExtension["onMountedList"] = (call, mount, entries) =>
    call.method === "tools/list" && hasViews(call) && entries.some(usesApps)
      ? withOrigins(entries as Tool[], mount)
      : entries;

  /** Only a server that has others behind it can have tools under a prefix. */
  #usesBareNames(call: ServerCall): boolean {
    const { state, registry } = this.server;
    return state.provider !== registry && hasViews(call) && !call.meta[REAL_NAMES_ONLY];
  }

  /** Gives a page of the tools as this client is to get it. */
  #fitted(call: ServerCall, given: object): Outcome {
    const page = (given instanceof JsonText ? parseJson(given.json) : given) as JsonObject;
    const listed = [page.tools].flat() as Tool[];
    const fitted = (tools: Tool[]): object =>
      tools.length === listed.length && !listed.some(usesApps)
        ? given
        : { ...page, tools, ...(page.cacheScope !== undefined && { cacheScope: "private" }) };
    if (!hasViews(call))
      return fitted(listed.filter((tool) => !usesApps(tool) || isVisibleTo(tool, "model")));
    const real = listed.filter(isReal);
    if (!this.#usesBareNames(call) || page.nextCursor != null) return fitted(real);
    const whole = call.params.cursor ? this.#wholeList(call) : real;
    return andThen(whole, (tools) => fitted([...real, ...this.#bareEntries(call, tools)]));
  }

  /** Calls a tool by its real name or its bare one. */
  async #callByAnyName(call: ServerCall, next: () => Outcome): Promise<object> {
    const { params } = call;
    const callAs = (name: unknown): Outcome => {
      // Middleware may change the parameters in place, and a second try must not see that.
      call.params = { ...copyTree(params), name };
      return next();
    };
    const realName = (): unknown => this.#lastListed(call)?.get(params.name as string);
    const tried = realName() ?? params.name;
    try {
      return await callAs(tried);
    } catch (thrown) {
      // An upstream tells of an unknown tool only by its code, which other errors have too.
      const isUnknown =
        thrown instanceof NotFound
          ? thrown.wanted
          : isOwnError(thrown) &&
            thrown.code === ErrorCode.InvalidParams &&
            !this.#lastListed(call);
      if (!isUnknown) throw thrown;
      // The caller may have got its list from another instance.
      await call.claim.runDeferred();
      const tools = await this.#wholeList(call).catch(() => Promise.reject(thrown));
      this.#bareEntries(call, tools);
      const name = realName() ?? params.name;
      if (name === tried) throw thrown;
      return callAs(name);
    }
  }

  async #wholeList(call: ServerCall): Promise<Tool[]> {
    const { tools } = await listOnBehalfOf(this.server.state, call, "tools/list");
    return (tools as Tool[]).filter(isReal);
  }

  /** Makes the bare entries for a caller's whole list, and remembers what they stand for. */
  #bareEntries(call: ServerCall, tools: Tool[]): Tool[] {
    const bare = bareEntries(tools.filter(isObject) as Tool[]).filter(
      ({ name }) => !this.server.ownerOf("tools", name),
    );
    const names = new Map(bare.map((tool) => [tool.name, toolOriginOf(tool).standsFor ?? ""]));
    const { session, caller } = call.source;
    if (session) this.#ofSessions.set(session, names);
    else this.#ofOthers.set(principalOf(caller)?.id, names, names.size + 1);
    return bare;
  }

  #lastListed({ source: { session, caller } }: ServerCall): RealNames | undefined {
    return session ? this.#ofSessions.get(session) : this.#ofOthers.get(principalOf(caller)?.id);
  }
}

/** Makes the extension for one server. */
export function appsForServer(server: PluggableServer): ServerExtension {
  return new AppsServer(server);
}
