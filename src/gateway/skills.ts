// The skills of a mounted proxy's upstream. A proxy that is the whole server needs none of this, and
// passes the extension's requests on as they are.
// Spec: https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/stable/skills.mdx#skill-uris
import { requestDirectory, requestSkill, requestSkills } from "../extensions/skills/client.js";
import {
  directChildren,
  filesOfSkill,
  SKILLS_EXTENSION,
  type Skill,
} from "../extensions/skills/protocol.js";
import type { SkillSource } from "../extensions/skills/server.js";
import { ErrorCode, PeerError } from "../jsonrpc/errors.js";
import type { Resource } from "../protocol/types.js";
import type { RequestOptions } from "../session/client/options.js";
import type { ClientSession } from "../session/client/session.js";
import type { ServerCall } from "../session/server/call.js";
import type { ListPart } from "../session/server/registry/lists.js";
import type { JsonObject } from "../util/json/values.js";
import { messageOf } from "../util/text.js";
import type { Callers } from "./callers.js";
import { Hop } from "./hop.js";
import type { MountedUris } from "./mounted-uris.js";
import { SLOW_SERVER_MS } from "./upstream-lists.js";
import { isOutOfRoom } from "./upstream.js";
import { isAlias } from "./uris.js";

const urisOf = (skill: Skill): string[] => [
  skill.uri,
  ...filesOfSkill(skill).map(({ uri }) => uri),
];

function renamed(skill: Skill, rename: (uri: string) => string): Skill {
  const { uri, resources } = skill;
  const files =
    resources === "dynamic"
      ? resources
      : resources.map((one) => ({ ...one, uri: rename(one.uri) }));
  return { ...skill, uri: rename(uri), resources: files };
}

/** Gives each caller the skills of its own upstream, under URIs that lead back there. */
export class UpstreamSkills implements SkillSource {
  constructor(
    private readonly callers: Callers,
    private readonly uris: MountedUris,
  ) {}

  /** A listing may be partial, so an upstream that is slow or fails does not hold up the others. */
  async list(call: ServerCall): Promise<ListPart<Skill>> {
    const skills = await this.#ask(call, requestSkills).catch((error: unknown) => {
      if (isOutOfRoom(error) || call.signal.aborted) throw error;
      this.callers.visit(call).upstream.warn(`Its skills are left out. ${messageOf(error)}`);
    });
    if (!skills?.length) return { entries: [] };
    const routing = await this.uris.routing(call, true);
    return { entries: skills.map((one) => renamed(one, routing.lasting(urisOf(one)))) };
  }

  async get(call: ServerCall, known: string): Promise<JsonObject | undefined> {
    const uri = await this.#ownUri(call, known);
    if (uri === undefined) return undefined;
    const skill = await this.#ask(call, (session, options) => requestSkill(session, uri, options));
    if (!skill) return undefined;
    const rename = await this.#renaming(call, known, urisOf(skill));
    return { skill: renamed(skill, rename), ttlMs: 0, cacheScope: "private" };
  }

  /** The outer server declares `directoryRead`. For an upstream without it, the entries tell. */
  async children(call: ServerCall, known: string): Promise<Resource[] | undefined> {
    const uri = await this.#ownUri(call, known);
    if (uri === undefined) return undefined;
    const children = await this.#ask(call, async (session, options) => {
      const read = await requestDirectory(session, uri, options);
      if (read) return read;
      const files = (await requestSkills(session, options)).flatMap(filesOfSkill);
      const listed = directChildren(
        uri,
        files.map(({ uri, size }) => ({ uri, size })),
      );
      return listed.length > 0 ? listed : undefined;
    });
    if (!children) return undefined;
    const uris = children.map((child) => child.uri);
    const rename = await this.#renaming(call, known, uris);
    return children.map((child) => ({ ...child, uri: rename(child.uri) }));
  }

  async #ownUri(call: ServerCall, known: string): Promise<string | undefined> {
    return isAlias(known) ? this.uris.resolve(call, known) : known;
  }

  /** An answer keeps the form of URI that the caller has used, wherever that leads back here. */
  async #renaming(
    call: ServerCall,
    known: string,
    uris: string[],
  ): Promise<(uri: string) => string> {
    const routing = await this.uris.routing(call, false);
    const staysBare = !isAlias(known) && uris.every((uri) => routing.link(uri) === uri);
    return staysBare ? (uri) => uri : (uri) => routing.alias(uri);
  }

  /** Makes requests of the caller's upstream. It gives nothing if that has no skills, or not this one. */
  async #ask<Answer>(
    call: ServerCall,
    request: (session: ClientSession, options: RequestOptions) => Promise<Answer>,
  ): Promise<Answer | undefined> {
    if (this.callers.isClosed) return undefined;
    const hop = await Hop.open(call, this.callers, SLOW_SERVER_MS);
    const { session, capabilities } = hop.connection;
    if (!capabilities.extensions?.[SKILLS_EXTENSION.id]) return undefined;
    const options = { meta: hop.meta, fresh: true, signal: call.signal, timeoutMs: SLOW_SERVER_MS };
    return hop.visit.upstream.during(request(session, options)).catch((error: unknown) => {
      const isUnknown = error instanceof PeerError && error.code === ErrorCode.InvalidParams;
      if (isUnknown && call.method !== "skills/list") return undefined;
      throw hop.errorFor(error);
    });
  }
}
