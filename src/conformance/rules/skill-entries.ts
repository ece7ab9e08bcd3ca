// The rules that one skill entry, or one listing, shows by itself.
// Spec: https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/stable/skills.mdx#skill-entries
// Spec: https://agentskills.io/specification#frontmatter
import { dig, isRecord, items, objects, show } from "../../transcript/json.js";
import { isNumber } from "../../transcript/numbers.js";
import { group } from "../../util/group.js";
import { REDACTED } from "../../util/secret-fields.js";
import { SKILL_PAGES } from "../paged-lists.js";
import { optionalSkillFields } from "../shapes/skills.js";
import { segmentsBelow, skillDirectoryOf, unescapedUri } from "../skill-entries.js";
import { expectShape } from "./common.js";
import { traversalsOf } from "./list-traversals.js";
import { rulesOf, type Rule } from "./rule.js";
import { SkillCatalog, type RecordedSkill } from "./skill-catalog.js";
import type { RuleVerdict } from "./verdict.js";

const MAX_NAME_LENGTH = 64;
const MAX_TEXT_LENGTHS = { description: 1024, compatibility: 500 };
const MAX_FILES = 512;
const MAX_BYTES = 16 * 1024 * 1024;

/** Returns a check of each entry, whose faults belong to the case of its skill. */
function eachSkill(
  check: (skill: RecordedSkill, verdict: Pick<RuleVerdict, "expect">) => void,
): Rule["check"] {
  return (view, verdict) => {
    for (const skill of SkillCatalog.of(view).skills) check(skill, verdict.inCase(skill.name));
  };
}

/** Returns a field of the frontmatter, if it is text that the transcript has kept whole. */
function textField({ entry }: RecordedSkill, name: string): string | undefined {
  const text = dig(entry, "frontmatter", name);
  return typeof text === "string" && !text.includes(REDACTED) ? text : undefined;
}

/** The format speaks both of Unicode and of `a-z`, so a lower-case letter of any script passes. */
function isSkillName(name: string): boolean {
  const isLowerCase = name === name.toLowerCase();
  const fits = [...name.normalize()].length <= MAX_NAME_LENGTH;
  return fits && isLowerCase && name.split("-").every((word) => /^[\p{L}\p{M}\p{N}]+$/u.test(word));
}

/** The rules of the Agent Skills format, which the extension adopts. */
export const skillFormatRules = rulesOf("skillFormat", {}, [
  {
    id: "skills.name",
    level: "must",
    says: "A skill's name has 1 to 64 lower-case letters and digits, with single hyphens between them.",
    fix: "Rename the skill and its directory, as in `pdf-processing`.",
    harm: "breaks",
    check: eachSkill((skill, verdict) => {
      const name = textField(skill, "name");
      if (name !== undefined)
        verdict.expect(isSkillName(name), skill.request, "such a name", show(name));
    }),
  },
  {
    id: "skills.field-lengths",
    level: "must",
    says: "A skill's `description` has 1 to 1024 characters, and its `compatibility`, if any, 1 to 500.",
    fix: "Say briefly what the skill does and when to use it, and move the rest to the body.",
    check: eachSkill((skill, verdict) => {
      for (const [field, max] of Object.entries(MAX_TEXT_LENGTHS)) {
        const text = textField(skill, field);
        if (text === undefined) continue;
        // A block of YAML ends with a line break that its author did not mean as a character.
        const { length } = [...text.trim()];
        const expected = `1 to ${max} characters in the ${field} of ${skill.name}`;
        verdict.expect(length >= 1 && length <= max, skill.request, expected, String(length));
      }
    }),
  },
  {
    id: "skills.field-types",
    level: "should",
    says: "A skill's `license`, `compatibility` and `allowed-tools` are strings, and `metadata` maps to strings.",
    fix: "Quote values such as `1.0` in the YAML, and separate the allowed tools with spaces.",
    check: eachSkill(({ entry: { frontmatter }, request, name }, verdict) => {
      if (isRecord(frontmatter))
        expectShape(verdict, request, optionalSkillFields, frontmatter, `${name}: frontmatter`);
    }),
  },
]);

/** The rules on the form of an entry. */
export const skillEntryRules = rulesOf("skillEntries", {}, [
  {
    id: "skills.uri",
    level: "must",
    says: "A skill's URI ends with its name and `/SKILL.md`.",
    fix: "Make the last segment of the skill's path the `name` of its frontmatter.",
    harm: "breaks",
    check: eachSkill((skill, verdict) => {
      const name = textField(skill, "name");
      if (name === undefined) return;
      const ending = `/${name}/SKILL.md`;
      const holds = skill.uri.normalize().endsWith(ending.normalize());
      verdict.expect(holds, skill.request, `a URI that ends with ${show(ending)}`, show(skill.uri));
    }),
  },
  {
    id: "skills.unique-names",
    level: "should",
    says: "No two listed skills, on whichever page, have the same name.",
    fix: "Rename one of the skills, or mend the bounds of the pages.",
    check(view, verdict) {
      const byPage = group(SkillCatalog.of(view).skills, ({ request }) => request);
      for (const { pages } of traversalsOf(view, SKILL_PAGES)) {
        const seen = new Set<string>();
        for (const skill of pages.flatMap((page) => byPage.get(page) ?? [])) {
          const name = textField(skill, "name");
          if (name === undefined) continue;
          verdict.expect(!seen.has(name), skill.request, "each name once", `${show(name)} twice`);
          seen.add(name);
        }
      }
    },
  },
  {
    id: "skills.manifest",
    level: "must",
    says: "A manifest lists `SKILL.md`, lists no file twice, and lists none outside the skill's directory.",
    fix: "Build the manifest from one walk of the skill's directory, with `SKILL.md` included.",
    harm: "breaks",
    check: eachSkill(({ entry, request, uri, files, name }, verdict) => {
      if (!files) return;
      verdict.expect(files.has(uri), request, `SKILL.md in the manifest of ${name}`, "none");
      const directory = skillDirectoryOf(entry.uri);
      const uris = objects(entry.resources)
        .map((file) => file.uri)
        .filter((one) => typeof one === "string");
      const seen = new Set<string>();
      const twice = uris.find((one) => seen.size === seen.add(unescapedUri(one)).size);
      verdict.expect(twice === undefined, request, "each file once", `${show(twice)} twice`);
      if (directory === undefined) return;
      const outside = uris.find((one) => !segmentsBelow(directory, one));
      verdict.expect(outside === undefined, request, `a file in ${show(directory)}`, show(outside));
    }),
  },
  {
    id: "skills.digest-format",
    level: "must",
    says: "A digest is `sha256:` and 64 lower-case hexadecimal digits.",
    fix: "Write the SHA-256 hash in lower-case hexadecimal, after `sha256:`.",
    harm: "breaks",
    check: eachSkill(({ request, files }, verdict) => {
      if (!files?.size) return;
      const wrong = [...files.values()].find(
        ({ digest }) => typeof digest === "string" && !/^sha256:[\da-f]{64}$/.test(digest),
      );
      verdict.expect(!wrong, request, `such a digest for ${show(wrong?.uri)}`, show(wrong?.digest));
    }),
  },
  {
    id: "skills.limits",
    level: "should",
    says: "A skill has at most 512 files, and at most 16 MiB in all.",
    fix: "Split the skill, or serve its large files as resources outside it.",
    check: eachSkill(({ entry, request, files, name }, verdict) => {
      if (!files) return;
      const { length } = items(entry.resources);
      const sizes = objects(entry.resources).map(({ size }) => (isNumber(size) ? Number(size) : 0));
      const bytes = sizes.reduce((sum, size) => sum + size, 0);
      const holds = length <= MAX_FILES && bytes <= MAX_BYTES;
      verdict.expect(holds, request, `no more in ${name}`, `${length} files of ${bytes} bytes`);
    }),
  },
]);
