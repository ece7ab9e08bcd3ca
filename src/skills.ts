// The entry point `mcp-tenon/skills`: the Skills extension, for a `Server` and for a `Client`.
import { fileURLToPath } from "node:url";
import type { Client } from "./client.js";
import { requestDirectory, requestSkill, requestSkills } from "./extensions/skills/client.js";
import { problemOfSkill } from "./extensions/skills/entry.js";
import { openSkill, type LoadedSkill } from "./extensions/skills/loaded-skill.js";
import { filesOfSkill, SKILL_LIMITS, type Skill } from "./extensions/skills/protocol.js";
import {
  registerSkills,
  type SkillsOptions,
  type SkillsRegistration,
} from "./extensions/skills/registration.js";
import type { LocalsOf } from "./primitives/locals.js";
import type { Resource } from "./protocol/types.js";
import type { Server } from "./server.js";
import { ClientError } from "./session/client/errors.js";
import type { RequestOptions } from "./session/client/options.js";
import { validateRequestOptions } from "./util/option-checks.js";
import { CACHE_OPTION } from "./util/option-names.js";
import { validateOptionNames } from "./util/options.js";

export { SkillVerificationError, type LoadedSkill } from "./extensions/skills/loaded-skill.js";
export type { Skill, SkillFrontmatter, SkillResource } from "./extensions/skills/protocol.js";
export type { SkillsOptions, SkillsRegistration } from "./extensions/skills/registration.js";

/**
 * Serves the skills in a folder, at any depth. The folder may also be one skill. It is read now, and
 * again with `reload`.
 *
 * @example
 * await addSkills(server, new URL("skills", import.meta.url));
 */
export async function addSkills<Locals extends object>(
  server: Server<Locals>,
  folder: string | URL,
  options: SkillsOptions<LocalsOf<Locals>> = {},
): Promise<SkillsRegistration> {
  const path = folder instanceof URL ? fileURLToPath(folder) : folder;
  if (!server?.node || typeof path !== "string" || path === "")
    throw new TypeError("addSkills takes a Server, and then the path or the URL of a folder.");
  validateOptionNames("addSkills", options, [
    "prefix",
    "visible",
    "scopes",
    "onInvalid",
    CACHE_OPTION,
  ]);
  const { prefix, onInvalid } = options;
  if (onInvalid !== undefined && typeof onInvalid !== "function")
    throw new TypeError("onInvalid must be a function.");
  if (
    prefix !== undefined &&
    !(typeof prefix === "string" && /^\w[\w.-]*(\/\w[\w.-]*)*$/.test(prefix))
  )
    throw new TypeError('The prefix of skills is a path such as "acme/billing".');
  return registerSkills(server.node, path, { ...options } as SkillsOptions);
}

/**
 * Lists the entries of a server's skills, and fetches none of their files. A server that does not
 * declare the extension has none.
 *
 * @example
 * for (const { frontmatter } of await listSkills(client)) console.log(frontmatter.name);
 */
export async function listSkills(client: Client, options?: RequestOptions): Promise<Skill[]> {
  return requestSkills(client.session, validateRequestOptions(options));
}

/** Gets a skill's entry by the URI of its `SKILL.md`, whether or not the server lists it. */
export async function getSkill(
  client: Client,
  uri: string,
  options?: RequestOptions,
): Promise<Skill> {
  return requestSkill(client.session, uri, { fresh: true, ...validateRequestOptions(options) });
}

/**
 * Reads a skill's `SKILL.md` and verifies it. Give the entry that the user has approved, or a URI to
 * use the server's current entry.
 *
 * @example
 * const skill = await loadSkill(client, entry);
 * console.log(skill.instructions, await skill.readText("references/FORMS.md"));
 */
export async function loadSkill(
  client: Client,
  skill: Skill | string,
  options?: RequestOptions,
): Promise<LoadedSkill> {
  const entry = typeof skill === "string" ? await getSkill(client, skill, options) : skill;
  const problem = problemOfSkill(entry);
  if (problem) throw new ClientError("invalid", `The entry of a skill ${problem}.`);
  const bytes = filesOfSkill(entry).reduce((sum, { size }) => sum + size, 0);
  if (bytes > SKILL_LIMITS.bytes)
    throw new ClientError(
      "invalid",
      `The skill ${JSON.stringify(entry.uri)} has ${bytes} bytes, which is over the limit of 16 MiB.`,
    );
  // A file in the client's own cache could be older than the entry.
  return openSkill(entry, (uri, own) => client.readResource(uri, { ...own, fresh: true }), options);
}

/**
 * Lists what the server now has directly in a folder. For a loaded skill, its `files` are what may
 * be read.
 */
export async function readDirectory(
  client: Client,
  uri: string,
  options?: RequestOptions,
): Promise<Resource[]> {
  const children = await requestDirectory(client.session, uri, validateRequestOptions(options));
  if (children) return children;
  throw new ClientError("unsupported", "The server does not declare directoryRead for its skills.");
}
