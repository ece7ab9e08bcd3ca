// Reads the YAML at the head of a `SKILL.md`.
// Spec: https://agentskills.io/specification#frontmatter
import { parseDocument } from "yaml";
import { parseJson } from "../../util/json/parse.js";
import { stringifyJson } from "../../util/json/stringify.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { messageOf, printableLine, quote } from "../../util/text.js";

/** The parser compares each key with every other, so this bounds its time. */
const LONGEST_FRONTMATTER = 64 * 1024;
const OPENING = /^\ufeff?---[ \t]*\r?\n/;
const CLOSING = /^---[ \t]*$/m;

/** A `SKILL.md`, taken apart. */
export interface SkillText {
  frontmatter: JsonObject;
  /** The Markdown that follows the frontmatter. */
  body: string;
}

function parseYaml(yaml: string): unknown {
  const document = parseDocument(yaml, {
    logLevel: "silent",
    resolveKnownTags: false,
    intAsBigInt: true,
  });
  const [error] = document.errors;
  if (!error) return parseJson(stringifyJson(document.toJS()));
  const hint = error.code === "BLOCK_AS_IMPLICIT_KEY" ? '. Put a value with ": " in quotes' : "";
  throw new Error(error.message.replace(/:?\n[^]*/, "") + hint);
}

/** Takes a `SKILL.md` apart, or throws an error that says what "it" lacks. */
export function readSkillText(text: string): SkillText {
  const start = OPENING.exec(text)?.[0].length;
  if (start === undefined) throw new Error('it does not begin with a line "---" and frontmatter');
  const closing = CLOSING.exec(text.slice(start));
  if (!closing) throw new Error('its frontmatter does not end with a line "---"');
  if (closing.index > LONGEST_FRONTMATTER)
    throw new Error(`its frontmatter is longer than ${LONGEST_FRONTMATTER} characters`);
  const end = start + closing.index;
  let frontmatter: unknown;
  try {
    // The empty line stands for the opening one, so that an error has the file's own line number.
    frontmatter = parseYaml(`\n${text.slice(start, end)}`);
  } catch (cause) {
    const reason = printableLine(messageOf(cause), 300);
    throw new Error(`its frontmatter cannot be read as YAML: ${reason}`, { cause });
  }
  if (!isObject(frontmatter)) throw new Error('its frontmatter needs "name" and "description"');
  return { frontmatter, body: text.slice(end + closing[0].length).replace(/^\r?\n/, "") };
}

function validateText(field: string, value: unknown, most: number): void {
  if (typeof value !== "string" || value.trim() === "")
    throw new Error(`it needs a "${field}" that is a text`);
  const { length } = [...value];
  if (length > most)
    throw new Error(`its "${field}" has ${length} characters, and the format allows ${most}`);
}

/** Throws unless frontmatter is as the format requires for a skill in a folder of this name. */
export function validateFrontmatter(frontmatter: JsonObject, folder: string): void {
  const { name, description, compatibility } = frontmatter;
  if (typeof name !== "string" || name.length > 64 || !/^[a-z\d]+(-[a-z\d]+)*$/.test(name))
    throw new Error('it needs a "name" of up to 64 lowercase letters, digits and single hyphens');
  if (name !== folder)
    throw new Error(`its name ${quote(name)} must be that of its folder, ${quote(folder)}`);
  validateText("description", description, 1024);
  if (compatibility !== undefined) validateText("compatibility", compatibility, 500);
}
