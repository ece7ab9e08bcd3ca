// Reads a folder of skills into memory. So each file always has the digest that its entry gives,
// and no request reaches the disk.
// Spec: https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/stable/skills.mdx#resource-mapping
import { isUtf8 } from "node:buffer";
import { readFile } from "node:fs/promises";
import { basename, extname, resolve } from "node:path";
import type { Resource } from "../../protocol/types.js";
import { messageOf, quote } from "../../util/text.js";
import { readSkillText, validateFrontmatter } from "./frontmatter.js";
import {
  filesOfSkill,
  SKILL_FILE,
  SKILL_LIMITS,
  skillDigestOf,
  type SkillFrontmatter,
} from "./protocol.js";
import type { SkillFile, SkillSet } from "./server.js";
import { walkSkills, type FoundEntry } from "./walk.js";

/** The types of what skills commonly hold. Anything else is plain text or plain bytes. */
const MEDIA_TYPES = new Map([
  [".md", "text/markdown"],
  [".html", "text/html"],
  [".css", "text/css"],
  [".csv", "text/csv"],
  [".js", "text/javascript"],
  [".py", "text/x-python"],
  [".sh", "application/x-sh"],
  [".json", "application/json"],
  [".yaml", "application/yaml"],
  [".yml", "application/yaml"],
  [".xml", "application/xml"],
  [".pdf", "application/pdf"],
  [".zip", "application/zip"],
  [".svg", "image/svg+xml"],
  [".png", "image/png"],
  [".jpg", "image/jpeg"],
  [".jpeg", "image/jpeg"],
  [".gif", "image/gif"],
  [".webp", "image/webp"],
]);

const uriOf = (path: string[]): string => `skill://${path.map(encodeURIComponent).join("/")}`;
const isManifest = ({ path, file }: FoundEntry): boolean =>
  file !== undefined && path.at(-1) === SKILL_FILE;

/** Gives the files of each skill, by its `SKILL.md`. Those of a nested skill are in the outer one too. */
function filesBySkill(found: FoundEntry[]): Map<FoundEntry, FoundEntry[]> {
  const skills = new Map(found.filter(isManifest).map((one) => [one, [one]]));
  const byFolder = new Map([...skills.keys()].map((one) => [uriOf(one.path.slice(0, -1)), one]));
  for (const entry of found.filter(({ file }) => file))
    for (let depth = 1; depth < entry.path.length; depth++) {
      const manifest = byFolder.get(uriOf(entry.path.slice(0, depth)));
      if (manifest && manifest !== entry) skills.get(manifest)?.push(entry);
    }
  return skills;
}

async function readSkillFile(entry: FoundEntry): Promise<SkillFile> {
  const read = await readFile(entry.file?.realPath ?? "");
  // The spec wants the frontmatter at the very start, where an editor may have put a byte order mark.
  const hasMark = isManifest(entry) && read.toString("utf8", 0, 3) === "\ufeff";
  const bytes = hasMark ? read.subarray(3) : read;
  const isText = isUtf8(bytes) && !bytes.includes(0);
  const name = entry.path.at(-1) ?? "";
  const mimeType =
    MEDIA_TYPES.get(extname(name).toLowerCase()) ??
    (isText ? "text/plain" : "application/octet-stream");
  const resource: Resource = { uri: uriOf(entry.path), name, mimeType, size: bytes.length };
  return { resource, digest: await skillDigestOf(bytes), contents: isText ? String(bytes) : bytes };
}

/** Reads the skills of a folder, and says of each that cannot be served why not. */
export async function readSkillFolder(
  folder: string,
  prefix: string[],
): Promise<{ set: SkillSet; problems: string[] }> {
  const walked = await walkSkills(folder);
  const isOneSkill = walked.some((entry) => entry.path.length === 1 && isManifest(entry));
  const lead = isOneSkill ? [...prefix, basename(resolve(folder))] : prefix;
  const found = walked.map((entry) => ({ ...entry, path: [...lead, ...entry.path] }));
  const files = new Map<FoundEntry, SkillFile>();
  const skills: SkillSet["skills"] = new Map();
  const problems: string[] = [];

  async function readSkill(manifest: FoundEntry, entries: FoundEntry[]): Promise<void> {
    const bytes = entries.reduce((sum, { file }) => sum + (file?.size ?? 0), 0);
    if (entries.length > SKILL_LIMITS.files || bytes > SKILL_LIMITS.bytes)
      throw new Error(
        `its skill has ${entries.length} files and ${bytes} bytes, and hosts need take only ${SKILL_LIMITS.files} files and 16 MiB`,
      );
    for (const entry of entries)
      if (!files.has(entry)) files.set(entry, await readSkillFile(entry));
    const own = entries.map((entry) => files.get(entry) as SkillFile);
    const [{ resource, contents }] = own as [SkillFile];
    if (typeof contents !== "string") throw new Error("it is not UTF-8 text. Save it as UTF-8");
    const { frontmatter } = readSkillText(contents);
    validateFrontmatter(frontmatter, manifest.path.at(-2) ?? "");
    Object.assign(resource, { name: frontmatter.name, description: frontmatter.description });
    skills.set(resource.uri, {
      uri: resource.uri,
      frontmatter: frontmatter as SkillFrontmatter,
      resources: own.map(({ resource: { uri, size = 0 }, digest }) => ({ uri, digest, size })),
    });
  }

  for (const [manifest, entries] of filesBySkill(found))
    await readSkill(manifest, entries).catch((error: unknown) => {
      problems.push(
        `In ${quote(manifest.path.slice(lead.length).join("/"))}, ${messageOf(error)}.`,
      );
    });
  const served = new Set([...skills.values()].flatMap(filesOfSkill).map(({ uri }) => uri));
  const isInServed = (path: string[]): boolean =>
    path.some((_, depth) => skills.has(uriOf([...path.slice(0, depth), SKILL_FILE])));
  const set = {
    skills,
    files: [...files.values()].filter(({ resource }) => served.has(resource.uri)),
    emptyFolders: found.flatMap(({ path, file }) => (!file && isInServed(path) ? uriOf(path) : [])),
  };
  return { set, problems };
}
