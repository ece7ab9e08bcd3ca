// A skill that a host is acting on. It holds the entry from which the skill was loaded, and gives
// out only what agrees with that entry. Each file is fetched when it is first read.
// Spec: https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/stable/skills.mdx#integrity-and-verification
import type { ReadResourceResult } from "../../protocol/types.js";
import { ClientError } from "../../session/client/errors.js";
import type { RequestOptions } from "../../session/client/options.js";
import { fromBase64 } from "../../util/encoding.js";
import { canonicalJson } from "../../util/json/stringify.js";
import { isObject } from "../../util/json/values.js";
import { messageOf, quote } from "../../util/text.js";
import { isWithinFolder } from "./entry.js";
import { readSkillText } from "./frontmatter.js";
import {
  decodePath,
  SKILL_FILE,
  SKILL_LIMITS,
  skillDigestOf,
  skillRootOf,
  type Skill,
} from "./protocol.js";

/**
 * A skill's content is not what its entry says. It may have changed since: get the entry again, and
 * have the user approve it again.
 */
export class SkillVerificationError extends ClientError {
  override name = "SkillVerificationError";

  constructor(skill: string, problem: string) {
    super("invalid", `The skill ${JSON.stringify(skill)} fails verification: ${problem}.`);
  }
}

/** A skill whose `SKILL.md` has been verified. `loadSkill` gives one. */
export interface LoadedSkill {
  /** The entry that every file is verified against. */
  readonly entry: Skill;
  /** The Markdown of its `SKILL.md`, without the frontmatter. */
  readonly instructions: string;
  /** The paths of its files, from its folder. A dynamic skill has only its `SKILL.md` here. */
  readonly files: readonly string[];
  /** Gives a file's bytes. It takes a path from the skill's folder, or the file's URI. */
  readBytes(path: string, options?: RequestOptions): Promise<Uint8Array>;
  /** Gives a file as UTF-8 text. */
  readText(path: string, options?: RequestOptions): Promise<string>;
}

type Read = (uri: string, options: RequestOptions | undefined) => Promise<ReadResourceResult>;

/** Resolves `.` and `..` as a file system would. A `..` that leaves the folder stays. */
function normalized(path: string): string[] {
  const segments: string[] = [];
  for (const segment of path.split("/"))
    if (segment === ".." && (segments.at(-1) ?? "..") !== "..") segments.pop();
    else if (segment !== "." && (segment !== "" || path.startsWith("/"))) segments.push(segment);
  return segments;
}

function bytesIn(
  { contents }: ReadResourceResult,
  uri: string,
): Uint8Array<ArrayBuffer> | undefined {
  const found: unknown = contents.find((one) => one?.uri === uri) ?? contents[0];
  if (!isObject(found)) return undefined;
  if (typeof found.text === "string") return new TextEncoder().encode(found.text);
  return typeof found.blob === "string" ? fromBase64(found.blob.replace(/\s/g, "")) : undefined;
}

/** Reads and verifies the `SKILL.md` of a valid entry. */
export async function openSkill(
  given: Skill,
  read: Read,
  options: RequestOptions | undefined,
): Promise<LoadedSkill> {
  const entry = structuredClone(given);
  const root = skillRootOf(entry);
  const failure = (problem: string): Error => new SkillVerificationError(entry.uri, problem);
  const pathOf = (uri: string): string => decodePath(uri.slice(root.length + 1));
  const listed = entry.resources === "dynamic" ? undefined : entry.resources;
  const byPath = new Map(listed?.map((file) => [pathOf(file.uri), { ...file }]));
  const verified = new Map<string, Uint8Array>();
  let keptBytes = 0;

  async function readBytes(wanted: string, options?: RequestOptions): Promise<Uint8Array> {
    const segments = normalized(wanted.startsWith(`${root}/`) ? pathOf(wanted) : wanted);
    const path = segments.join("/");
    const file = byPath.get(path);
    const uri = file?.uri ?? [root, ...segments.map(encodeURIComponent)].join("/");
    if (!isWithinFolder(root, uri)) throw failure(`${quote(wanted)} is outside its folder`);
    if (listed && !file) throw failure(`its entry does not list ${quote(wanted)}`);
    if (verified.has(path)) return (verified.get(path) as Uint8Array).slice();
    const bytes = bytesIn(await read(uri, options), uri);
    if (!bytes) throw failure(`the server sent no contents for ${quote(path)}`);
    if (file && bytes.length !== file.size)
      throw failure(`${quote(path)} has ${bytes.length} bytes, and its entry says ${file.size}`);
    if (file && (await skillDigestOf(bytes)) !== file.digest)
      throw failure(`${quote(path)} does not have the digest that its entry gives`);
    if (!verified.has(path)) {
      if (keptBytes + bytes.length > SKILL_LIMITS.bytes)
        throw failure("its files have turned out to be larger than 16 MiB");
      keptBytes += bytes.length;
      verified.set(path, bytes);
    }
    return bytes.slice();
  }

  async function readText(path: string, options?: RequestOptions): Promise<string> {
    const bytes = await readBytes(path, options);
    try {
      return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
    } catch (cause) {
      throw new ClientError("invalid", `${quote(path)} is not UTF-8 text.`, { cause });
    }
  }

  const text = await readText(SKILL_FILE, options);
  let parts: ReturnType<typeof readSkillText>;
  try {
    parts = readSkillText(text);
  } catch (error) {
    throw failure(`in ${SKILL_FILE}, ${messageOf(error)}`);
  }
  const [stated, written] = [entry.frontmatter, parts.frontmatter].map(
    (fields) => new Map(Object.entries(fields).map(([name, one]) => [name, canonicalJson(one)])),
  ) as [Map<string, string>, Map<string, string>];
  for (const field of [...stated.keys(), ...written.keys()])
    if (stated.get(field) !== written.get(field))
      throw failure(`${quote(field)} in its ${SKILL_FILE} is not what its entry says`);
  const files = listed ? [...byPath.keys()] : [SKILL_FILE];
  return { entry, instructions: parts.body, files, readBytes, readText };
}
