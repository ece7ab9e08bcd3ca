// Checks an entry that a server has sent, before anything relies on it.
// Spec: https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/stable/skills.mdx#skill-entries
import { isObject } from "../../util/json/values.js";
import { quote } from "../../util/text.js";
import { decodePath, SKILL_FILE, skillRootOf } from "./protocol.js";

/** Whether a URI names something in a folder, by a path that cannot lead out of it. */
export function isWithinFolder(root: string, uri: string): boolean {
  const segments = decodePath(uri.slice(root.length + 1)).split(/[/\\]/);
  return uri.startsWith(`${root}/`) && segments.every((one) => !["", ".", ".."].includes(one));
}

function problemOfFiles(uri: string, files: unknown[]): string | undefined {
  const seen = new Set<string>();
  for (const file of files) {
    if (!isObject(file) || typeof file.uri !== "string") return 'lists a file without a "uri"';
    const { digest, size } = file;
    if (!isWithinFolder(skillRootOf({ uri }), file.uri))
      return `lists ${quote(file.uri)}, which is outside its folder`;
    if (seen.size === seen.add(file.uri).size) return `lists ${quote(file.uri)} twice`;
    if (typeof digest !== "string" || !/^sha256:[\da-f]{64}$/.test(digest))
      return `has no valid digest for ${quote(file.uri)}`;
    if (!Number.isSafeInteger(size) || (size as number) < 0)
      return `has no valid size for ${quote(file.uri)}`;
  }
  return seen.has(uri) ? undefined : `does not list its own ${SKILL_FILE}`;
}

/** Says what makes an entry invalid, if anything does. */
export function problemOfSkill(entry: unknown): string | undefined {
  const { uri, frontmatter, resources } = isObject(entry) ? entry : Object();
  if (typeof uri !== "string" || !uri.endsWith(`/${SKILL_FILE}`))
    return `needs a "uri" that ends in /${SKILL_FILE}`;
  const { name, description } = isObject(frontmatter) ? frontmatter : Object();
  if (typeof name !== "string" || typeof description !== "string")
    return 'needs a "frontmatter" with "name" and "description"';
  if (decodePath(uri.split("/").at(-2) ?? "") !== name)
    return `is named ${quote(name)}, which is not the name of its folder`;
  if (resources === "dynamic") return undefined;
  return Array.isArray(resources)
    ? problemOfFiles(uri, resources)
    : 'needs "resources" that are a list or "dynamic"';
}
