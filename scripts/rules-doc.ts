// Writes docs/rules.md from the catalogue of rules.
import { writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { format } from "prettier";
import { SPEC_REVISIONS } from "../src/transcript/revisions.js";
import { RULES } from "../src/conformance/rules/index.js";
import { linkTo, SECTIONS } from "../src/conformance/rules/sections.js";

export const PAGE = new URL("../docs/rules.md", import.meta.url);

function span(revisions) {
  const [first, last] = [revisions[0], revisions.at(-1)];
  if (revisions.length === SPEC_REVISIONS.length) return "all";
  if (first === last) return first;
  if (last === SPEC_REVISIONS.at(-1)) return `from ${first}`;
  return first === SPEC_REVISIONS[0] ? `to ${last}` : `${first} to ${last}`;
}

function row({ id, level, mustSince, side, revisions, says }) {
  const word = level.toUpperCase() + (mustSince ? `; MUST from ${mustSince}` : "");
  return `| \`${id}\` | ${word} | ${side} | ${span(revisions)} | ${says} |`;
}

function section([name, { title, notJudged }]) {
  const rules = RULES.filter((rule) => rule.section === name);
  const newest = rules
    .flatMap(({ revisions }) => revisions)
    .sort()
    .at(-1);
  return [
    `## ${title}`,
    `[Specification](${linkTo(name, newest)})`,
    ["| Rule | Level | Side | Revisions | Demand |", "|-|-|-|-|-|", ...rules.map(row)].join("\n"),
    ...(notJudged ? [`Not judged: ${notJudged}`] : []),
  ];
}

/** Returns the text of the page. */
export function rulesPage() {
  const blocks = [
    "# Rules",
    `The ${RULES.length} rules of [\`tenon check\` and \`tenon check-client\`](check.md), by section ` +
      "of the specification. A rule's id is stable. Its level is the specification's own word; " +
      "what its schema or JSON-RPC defines is a MUST, and what it describes without such a word is a SHOULD. " +
      "`npm run docs:rules` generates this page.",
    ...Object.entries(SECTIONS).flatMap(section),
  ];
  return format(blocks.join("\n\n"), { parser: "markdown" });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await writeFile(PAGE, await rulesPage());
