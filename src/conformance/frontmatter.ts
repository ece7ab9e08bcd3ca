// Compares the frontmatter of a `SKILL.md` with the JSON that a server made of it.
//
// The spec names no version of YAML, and parsers disagree on what `yes`, `1.0` or a date is. So the
// text is read in each usual way, and a value is right if it agrees with any of the readings.
// Spec: https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/stable/skills.mdx#frontmatter
import { parseDocument } from "yaml";
import { clip, dig, isRecord, show } from "../transcript/json.js";
import { isNumber } from "../transcript/numbers.js";
import { REDACTED } from "../util/secret-fields.js";

/** Longer frontmatter is not parsed, since the time for that can grow faster than its length. */
const MAX_LENGTH = 16 * 1024;
const MAX_ALIASES = 100;
const SCHEMAS = ["core", "yaml-1.1", "failsafe"];

/** What the frontmatter of a file may mean, or why it has no meaning, or why it was not read. */
export type ParsedFrontmatter = { readings: unknown[] } | { flaw: string } | { unread: string };

const TOO_COMPLEX = { unread: "A frontmatter was too long or too deeply nested to read." };

/** Reads the frontmatter with which a file begins. */
export function frontmatterReadings(file: string): ParsedFrontmatter {
  const opening = /^\uFEFF?---[ \t]*\r?\n/.exec(file)?.[0];
  if (!opening) return { flaw: `a file that begins with ${show(file.slice(0, 20))}` };
  const rest = file.slice(opening.length);
  const length = rest.search(/(?<![^\n])---[ \t]*(\r?\n|$)/);
  if (length === -1) return { flaw: 'frontmatter that no "---" ends' };
  if (length > MAX_LENGTH) return TOO_COMPLEX;
  const documents = SCHEMAS.map((schema) =>
    parseDocument(rest.slice(0, length), { schema, logLevel: "error", prettyErrors: false }),
  );
  const errors = documents.flatMap((document) => document.errors);
  if (errors.some(({ code }) => code === "RESOURCE_EXHAUSTION")) return TOO_COMPLEX;
  const valid = documents.filter((document) => document.errors.length === 0);
  if (valid.length === 0) return { flaw: `invalid YAML: ${clip(errors[0]?.message ?? "")}` };
  try {
    return { readings: valid.map((one): unknown => one.toJS({ maxAliasCount: MAX_ALIASES })) };
  } catch (error) {
    const { message } = error as Error;
    return /^Unresolved alias/.test(message)
      ? { flaw: `invalid YAML: ${clip(message)}` }
      : TOO_COMPLEX;
  }
}

const isMapping = (value: unknown): value is Record<string, unknown> =>
  isRecord(value) && Object.getPrototypeOf(value) === Object.prototype;

function isSameScalar(json: unknown, yaml: unknown): boolean {
  // Parsers differ on whether the line break before the closing `---` is part of the last value.
  if (typeof yaml === "string") return json === yaml || json === yaml.replace(/\n$/, "");
  if (typeof yaml === "number" && !Number.isFinite(yaml)) return json === null;
  if (typeof yaml === "number") return isNumber(json) && Number(json) === yaml;
  if (yaml instanceof Date) return typeof json === "string" && isSameTime(json, yaml);
  // JSON has no form for a set or for binary data, so no rendering of one is wrong.
  const hasNoJsonForm = isRecord(yaml) && !isMapping(yaml);
  return hasNoJsonForm || json === yaml;
}

function isSameTime(text: string, time: Date): boolean {
  // YAML takes a time without a zone to be in UTC.
  return [text, `${text}Z`].some((form) => Date.parse(form) === time.getTime());
}

/** Describes the first place where JSON agrees with no reading of the YAML, if there is one. */
export function frontmatterDifference(
  json: unknown,
  readings: unknown[],
  path = "frontmatter",
): string | undefined {
  if (typeof json === "string" && json.includes(REDACTED)) return undefined;
  if (readings.some((yaml) => isSameScalar(json, yaml))) return undefined;
  const lists = readings.filter((yaml): yaml is unknown[] => Array.isArray(yaml));
  const mappings = readings.filter(isMapping);
  let parts: [path: string, json: unknown, readings: unknown[]][] | undefined;
  if (Array.isArray(json) && lists[0]?.length === json.length) {
    parts = json.map((item, at) => [`${path}[${at}]`, item, lists.map((list) => list[at])]);
  } else if (isRecord(json) && mappings[0]) {
    // A merge key, or a key such as `no`, gives the readings different keys.
    const closest = mappings.find((one) => Object.keys(one).every((name) => name in json));
    const names = new Set([...Object.keys(json), ...Object.keys(closest ?? mappings[0])]);
    parts = [...names].map((name) => [
      `${path}.${clip(name, 60)}`,
      dig(json, name),
      mappings.filter((one) => Object.hasOwn(one, name)).map((one) => one[name]),
    ]);
  }
  if (!parts) return `${path} as ${show(json)} in the entry, and ${show(readings[0])} in the file`;
  for (const [below, member, itsReadings] of parts) {
    const difference = frontmatterDifference(member, itsReadings, below);
    if (difference) return difference;
  }
  return undefined;
}
