// The client's side of the Skills extension: the three requests, with their answers checked.
// Spec: https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/stable/skills.mdx
import type { Resource } from "../../protocol/types.js";
import { malformed } from "../../session/client/errors.js";
import type { RequestOptions } from "../../session/client/options.js";
import { listAll, warnOnce } from "../../session/client/pagination.js";
import type { ClientSession } from "../../session/client/session.js";
import { quote } from "../../util/text.js";
import { problemOfSkill } from "./entry.js";
import { SKILLS_EXTENSION, type Skill } from "./protocol.js";

/** Gives the valid entries of every page, or none if the server does not declare the extension. */
export async function requestSkills(
  session: ClientSession,
  options: RequestOptions | undefined,
): Promise<Skill[]> {
  session.plug(SKILLS_EXTENSION);
  const entries = await listAll<Skill>(session, "skills/list", "uri", options);
  return entries.filter((entry) => {
    const problem = problemOfSkill(entry);
    if (problem) warnOnce(session, `The skill ${quote(entry.uri)} is left out. It ${problem}.`);
    return !problem;
  });
}

/** Gives the entry of one skill. */
export async function requestSkill(
  session: ClientSession,
  uri: string,
  options: RequestOptions | undefined,
): Promise<Skill> {
  session.plug(SKILLS_EXTENSION);
  const { skill } = await session.request("skills/get", { uri }, { repeatable: true, ...options });
  const problem = problemOfSkill(skill);
  if (problem) throw malformed("skills/get", `has a skill that ${problem}`);
  const entry = skill as Skill;
  if (entry.uri === uri) return entry;
  throw malformed("skills/get", `is about ${JSON.stringify(entry.uri)}, which was not asked for`);
}

/** Gives what is directly in a folder, or nothing if the server does not declare `directoryRead`. */
export async function requestDirectory(
  session: ClientSession,
  uri: string,
  options: RequestOptions | undefined,
): Promise<Resource[] | undefined> {
  const method = "resources/directory/read";
  session.plug(SKILLS_EXTENSION);
  return session.offers(method) ? listAll(session, method, "uri", options, { uri }) : undefined;
}
