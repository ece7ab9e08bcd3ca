// Checks other people's servers, and writes the table in docs/verdicts.md.
import { readFile, writeFile } from "node:fs/promises";
import { format } from "prettier";
import { brokenAt, PEERS } from "../test/conformance/peers/index.js";

const PAGE = new URL("../docs/verdicts.md", import.meta.url);

const lacking = PEERS.find(({ lacks }) => lacks);
if (lacking) {
  console.error(`Cannot check ${lacking.name}: ${lacking.lacks}. See docs/verdicts.md.`);
  process.exit(2);
}

const rows = ["| Server | Transport | Revisions | MUST broken | SHOULD broken |", "|-|-|-|-|-|"];
for (const { name, transport, check } of PEERS) {
  const report = await check();
  const [must, should] = ["must", "should"].map((level) => brokenAt(level, report));
  const cell = (rules) => rules.map((rule) => `\`${rule}\``).join(", ") || "none";
  rows.push(
    `| \`${name}\` | ${transport} | ${report.revisions.length} | ${cell(must)} | ${cell(should)} |`,
  );
  console.log(`${name} on ${transport}: ${must.length} MUST and ${should.length} SHOULD broken`);
}

const page = (await readFile(PAGE, "utf8")).replace(
  /^\| Server .*\n(\|.*\n)*/m,
  `${rows.join("\n")}\n`,
);
await writeFile(PAGE, await format(page, { parser: "markdown" }));
