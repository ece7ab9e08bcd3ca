// Checks other people's servers and clients, and writes the tables in docs/verdicts.md.
// With `--reports FOLDER`, it also saves each failure with its evidence.
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { brokenAt, labelOf, PEERS } from "../test/conformance/peers/index.js";

const PAGE = new URL("../docs/verdicts.md", import.meta.url);
const { reports } = parseArgs({ options: { reports: { type: "string" } } }).values;

const lacking = PEERS.find(({ lacks }) => lacks);
if (lacking) {
  console.error(`Cannot check ${lacking.name}: ${lacking.lacks}. See docs/verdicts.md.`);
  process.exit(2);
}
if (reports) await mkdir(reports, { recursive: true });

let page = await readFile(PAGE, "utf8");
for (const role of ["Server", "Client"]) {
  const rows = [`| ${role} | Transport | Revisions | MUST broken | SHOULD broken |`, "|-|-|-|-|-|"];
  for (const peer of PEERS.filter((one) => one.role === role)) {
    const start = performance.now();
    const report = await peer.check();
    const title = `${role} ${labelOf(peer)} on ${peer.transport}`;
    if (report.unfinished.length > 0) throw new Error(`${title}: ${report.unfinished.join("; ")}`);
    const [must, should] = ["must", "should"].map((level) => brokenAt(level, report, peer));
    const cell = (rules) => rules.map((rule) => `\`${rule}\``).join(", ") || "none";
    const cells = [
      labelOf(peer),
      peer.transport,
      report.revisions.length,
      cell(must),
      cell(should),
    ];
    rows.push(`| ${cells.join(" | ")} |`);
    const seconds = Math.round((performance.now() - start) / 1000);
    console.log(
      `${title}: ${must.length} MUST and ${should.length} SHOULD broken, in ${seconds} s`,
    );
    const failures = JSON.stringify(report.findings.filter(({ status }) => status === "fail"));
    if (reports) await writeFile(join(reports, `${title.replace(/[^\w.]+/g, "-")}.json`), failures);
  }
  page = page.replace(new RegExp(`^\\| ${role} .*\\n(\\|.*\\n)*`, "m"), `${rows.join("\n")}\n`);
}
await writeFile(PAGE, page);
