// The Skills extension: a skill is a folder of instructions for a model, served as resources, with
// an entry that lists each of its files. This file has what both roles share.
// Spec: https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/stable/skills.mdx
import type { Extension, Method } from "../../protocol/methods.js";
import type { Resource } from "../../protocol/types.js";

/** One file of a skill. */
export interface SkillResource {
  uri: string;
  /** `sha256:` and then the hash of the file's bytes, in lowercase hexadecimal. */
  digest: string;
  /** The number of those bytes. */
  size: number;
}

/** The fields at the head of a `SKILL.md`. */
export interface SkillFrontmatter {
  name: string;
  description: string;
  [field: string]: unknown;
}

/** The entry of one skill. It is identified by its server and its URI, and not by its name. */
export interface Skill {
  /** The URI of its `SKILL.md`. */
  uri: string;
  frontmatter: SkillFrontmatter;
  /** All of its files, or "dynamic" if they are generated and so cannot be verified. */
  resources: SkillResource[] | "dynamic";
}

/** The file that makes a folder a skill. */
export const SKILL_FILE = "SKILL.md";

/** The media type of a folder. */
export const DIRECTORY_TYPE = "inode/directory";

/** The largest skill that every host must take. */
export const SKILL_LIMITS = { files: 512, bytes: 16 * 1024 * 1024 } as const;

const ID = "io.modelcontextprotocol/skills";
const isOffered: Method["isOffered"] = ({ extensions }) => extensions?.[ID];

/** The extension's rows of the method table. HTTP repeats none of their parameters in a header. */
export const SKILLS_EXTENSION: Extension = {
  id: ID,
  methods: new Map<string, Method>([
    ["skills/list", { isOffered, resultList: "skills", cacheable: true }],
    ["skills/get", { isOffered, cacheable: true }],
    [
      "resources/directory/read",
      { isOffered: ({ extensions }) => extensions?.[ID]?.directoryRead, resultList: "resources" },
    ],
  ]),
};

/** What a Tenon server with skills declares. */
export const SKILLS_CAPABILITY = { [ID]: { directoryRead: true } };

/** Gives the URI of a skill's folder. */
export function skillRootOf({ uri }: Pick<Skill, "uri">): string {
  return uri.slice(0, -SKILL_FILE.length - 1);
}

/** Gives the files that a skill's entry lists. That of a dynamic skill lists none. */
export function filesOfSkill({ resources }: Skill): SkillResource[] {
  return resources === "dynamic" ? [] : resources;
}

/** Gives the digest of a file's bytes. */
export async function skillDigestOf(bytes: Uint8Array<ArrayBuffer>): Promise<string> {
  const hash = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
  return `sha256:${Array.from(hash, (byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}

/** Takes the percent-encoding off a path. What is not validly encoded stays as it is. */
export function decodePath(path: string): string {
  return path.replace(/(%[\da-f]{2})+/gi, (encoded) =>
    new TextDecoder().decode(
      Uint8Array.from(encoded.split("%").slice(1), (hex) => parseInt(hex, 16)),
    ),
  );
}

/** Gives the files and folders that are directly in a folder, from the files at any depth. */
export function directChildren(
  folder: string,
  files: Iterable<Partial<Resource> & { uri: string }>,
): Resource[] {
  if (folder.endsWith("/")) return [];
  const children = new Map<string, Resource>();
  for (const file of files) {
    if (!file.uri.startsWith(`${folder}/`)) continue;
    const [segment = "", ...deeper] = file.uri.slice(folder.length + 1).split("/", 2);
    if (!segment) continue;
    const [uri, name] = [`${folder}/${segment}`, decodePath(segment)];
    children.set(
      uri,
      deeper.length > 0 ? { uri, name, mimeType: DIRECTORY_TYPE } : { name, ...file },
    );
  }
  return [...children.values()];
}
