// The server's side of the Skills extension. It answers for the server's own folders, and for the
// servers that are mounted on it. The files themselves are ordinary resources.
// Spec: https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/stable/skills.mdx
import { ErrorCode, invalidParams, isOwnError } from "../../jsonrpc/errors.js";
import type { AccessOptions } from "../../primitives/context.js";
import { cacheHints } from "../../protocol/cache-hints.js";
import type { CacheHints, Resource } from "../../protocol/types.js";
import type { ServerExtension } from "../../session/extension.js";
import type { ServerCall } from "../../session/server/call.js";
import { CallContext } from "../../session/server/call-context.js";
import type { MountedServer, PluggableServer } from "../../session/server/plugin.js";
import { joinListParts, pageResult, type ListPart } from "../../session/server/registry/lists.js";
import { isVisible } from "../../session/server/registry/visibility.js";
import type { JsonObject } from "../../util/json/values.js";
import { quote } from "../../util/text.js";
import {
  directChildren,
  DIRECTORY_TYPE,
  SKILL_FILE,
  SKILLS_CAPABILITY,
  SKILLS_EXTENSION,
  type Skill,
} from "./protocol.js";

/** One file of a skill, as it is served. */
export interface SkillFile {
  resource: Resource;
  digest: string;
  contents: string | Uint8Array;
}

/** The skills of one folder. */
export interface SkillSet {
  /** The entries, by URI. */
  skills: Map<string, Skill>;
  files: SkillFile[];
  emptyFolders: string[];
}

/** Where some of a server's skills come from: a folder, or an upstream. */
export interface SkillSource {
  list(call: ServerCall): Promise<ListPart<Skill>>;
  /** Gives the result of `skills/get`, if the skill is here. */
  get(call: ServerCall, uri: string): Promise<JsonObject | undefined>;
  /** Gives what is directly in a folder, if the folder is here. */
  children(call: ServerCall, uri: string): Promise<Resource[] | undefined>;
}

/** Makes the source of a folder's skills. For a caller who may not see them, it has none. */
export function folderSource(
  { skills, files, emptyFolders }: SkillSet,
  options: AccessOptions & { cache?: CacheHints },
): SkillSource {
  const hints = cacheHints(options.cache, Boolean(options.visible ?? options.scopes));
  const isSeen = async (call: ServerCall): Promise<boolean> =>
    isVisible(options, new CallContext(call), call.server);
  const all = [
    ...files.map(({ resource }) => resource),
    ...emptyFolders.map((uri) => ({ uri, mimeType: DIRECTORY_TYPE })),
  ];
  return {
    list: async (call) => ({ entries: (await isSeen(call)) ? [...skills.values()] : [], ...hints }),
    get: async (call, uri) =>
      skills.has(uri) && (await isSeen(call)) ? { skill: skills.get(uri), ...hints } : undefined,
    async children(call, uri) {
      const children = directChildren(uri, all);
      const exists = children.length > 0 || emptyFolders.includes(uri);
      return exists && (await isSeen(call)) ? children : undefined;
    },
  };
}

/** One server's skill must not silently stand in for another's. */
const ambiguous = (uri: string): Error =>
  invalidParams(`Several servers have ${quote(uri)}. Use a URI from skills/list.`);

/** The extension on one server. */
export class SkillsServer implements ServerExtension {
  readonly id = SKILLS_EXTENSION.id;
  readonly methods = SKILLS_EXTENSION.methods;
  readonly sources = new Set<SkillSource>();

  constructor(private readonly server: PluggableServer) {}

  serve(call: ServerCall): Promise<object> {
    if (call.method === "skills/list") return this.#list(call);
    const { uri } = call.params;
    if (typeof uri !== "string") throw invalidParams(`${call.method} needs a string "uri".`);
    return call.method === "skills/get" ? this.#get(call, uri) : this.#readDirectory(call, uri);
  }

  async #list(call: ServerCall): Promise<object> {
    const parts = await Promise.all([
      ...Array.from(this.sources, (source) => source.list(call)),
      ...this.server.mountedWith(this.id).map((mounted) => mounted.list(call)),
    ]);
    const { entries, ...hints } = joinListParts(parts.flat() as ListPart<Skill>[]);
    return pageResult(call, entries, this.server.registry.pageSize, hints);
  }

  async #get(call: ServerCall, uri: string): Promise<object> {
    for (const source of this.sources) {
      const result = await source.get(call, uri);
      if (result) return result;
    }
    const results = await this.#askMounted(async (mounted) => mounted.serve(call));
    if (results.length === 1) return results[0] as object;
    if (results.length === 0) throw invalidParams(`No skill is served at ${quote(uri)}.`);
    throw ambiguous(uri);
  }

  async #readDirectory(call: ServerCall, uri: string): Promise<object> {
    const own = await Promise.all(Array.from(this.sources, (one) => one.children(call, uri)));
    const mounted = await this.#askMounted(
      async (one) => ((await one.serve(call)) as { resources: Resource[] }).resources,
    );
    const answers = [...own.filter((children) => children !== undefined), ...mounted];
    // A skill's folder has that skill's files alone, whatever another server has below its URI.
    const skills = answers.filter((all) => all.some((one) => one.uri.endsWith(`/${SKILL_FILE}`)));
    const found = skills.length > 0 ? skills : answers;
    if (found.length === 0) throw invalidParams(`${quote(uri)} is not a directory resource.`);
    const children = new Map(found.flat().map((child) => [child.uri, child]));
    // Servers may share a folder, as long as nothing in it has had to be given another URI.
    if (found.length > 1 && [...children.keys()].some((child) => !child.startsWith(`${uri}/`)))
      throw ambiguous(uri);
    return pageResult(call, [...children.values()], this.server.registry.pageSize, {});
  }

  /** Gives the answers of the mounted servers that have a URI. A failure counts only if none has it. */
  async #askMounted<Answer>(ask: (mounted: MountedServer) => Promise<Answer>): Promise<Answer[]> {
    const outcomes = await Promise.allSettled(this.server.mountedWith(this.id).map(ask));
    const answers = outcomes.flatMap((one) => (one.status === "fulfilled" ? [one.value] : []));
    if (answers.length > 0) return answers;
    for (const { reason } of outcomes as PromiseRejectedResult[])
      if (!isOwnError(reason) || reason.code !== ErrorCode.InvalidParams) throw reason;
    return [];
  }
}

/** Makes the extension for one server, which from then on declares it. */
export function skillsForServer(server: PluggableServer): SkillsServer {
  server.registry.declare({ resources: {}, extensions: SKILLS_CAPABILITY });
  return new SkillsServer(server);
}
