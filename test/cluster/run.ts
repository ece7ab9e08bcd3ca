// Two instances on Redis behind nginx. Name some parts to run only those.
import { execFile } from "node:child_process";
import { stripVTControlCharacters } from "node:util";
import type { Finding } from "mcp-tenon/conformance";
import { failUnderLoad } from "./failures.js";
import { withCluster } from "./processes.js";

const OFFICIAL = "node_modules/@modelcontextprotocol/conformance/dist/index.js";
/** How many server scenarios each revision requires. */
const REQUIRED = { "2025-11-25": 30, "2026-07-28": 37 };

function run(program: string, ...args: string[]) {
  return new Promise<{ ok: boolean; stdout: string; stderr: string }>((resolve) =>
    execFile(program, args, { maxBuffer: 2 ** 28, timeout: 900_000 }, (error, stdout, stderr) =>
      resolve({ ok: !error, stdout: stripVTControlCharacters(stdout), stderr }),
    ),
  );
}

async function suites(...filters: string[]) {
  const args = ["node_modules/vitest/vitest.mjs", "run", "--mode", "suite", ...filters];
  const { ok, stdout, stderr } = await run(process.execPath, ...args);
  console.log(`  ${/Tests +(.*)/.exec(stdout)?.[1]}`);
  return ok ? [] : [stdout + stderr];
}

const GATEWAYS = "test/cluster/gateways.suite.ts";

/** The store's contract, and what two instances do together, on real Redis. */
const store = () => suites("test/cluster", "--exclude", GATEWAYS);

/** Two gateways in place of the two instances, in front of one HTTP server. */
const gateways = () => suites(GATEWAYS);

function check() {
  return withCluster("examples/desk-cluster.ts", async ({ url, instances }) => {
    const cli = ["--import", "tsx", "src/cli/main.ts", "check", "--strict", "--json"];
    const calls = [
      "--call",
      'export_tickets={"msPerTicket":20}',
      "--call",
      'refund_order={"id":"A1"}',
    ];
    const { ok, stdout, stderr } = await run(process.execPath, ...cli, ...calls, "--url", url);
    if (!stdout) return [stderr];
    const { findings } = JSON.parse(stdout) as { findings: Finding[] };
    const [passed, failed] = ["pass", "fail"].map((is) =>
      findings.filter((one) => one.status === is),
    );
    const revisions = new Set(passed!.map(({ revision }) => revision));
    console.log(
      `  ${passed!.length} passed, ${failed!.length} failed, in ${revisions.size} revisions`,
    );
    const problems = failed!.map(
      ({ rule, revision, message }) => `${revision} ${rule}: ${message}`,
    );
    if (!ok || !Object.keys(REQUIRED).every((revision) => revisions.has(revision)))
      problems.push(`tenon check did not pass in both eras. ${stderr}`);
    for (const instance of instances)
      if ((await instance.stop()) !== 0) problems.push("An instance did not exit on SIGTERM.");
    return problems;
  });
}

async function official() {
  const node = process.env.CONFORMANCE_NODE ?? process.execPath;
  if (!process.env.CONFORMANCE_NODE && parseInt(process.versions.node) < 22)
    return ["The official suite needs Node 22 or later. Set CONFORMANCE_NODE to one."];
  return withCluster("test/cluster/official-instance.ts", async ({ url }) => {
    const problems: string[] = [];
    for (const [revision, required] of Object.entries(REQUIRED)) {
      const args = [OFFICIAL, "server", "--url", url, "--requirements", revision];
      const { stdout, stderr } = await run(node, ...args);
      const summary = stdout.slice(stdout.lastIndexOf("SUMMARY"));
      const count = (pattern: RegExp) => summary.match(pattern)?.length ?? 0;
      // Unscored scenarios are listed a second time, indented.
      const unscored = count(/^ +✓ \S+ \(/gm);
      const scored = count(/^✓ \S+: /gm) - unscored;
      console.log(`  ${revision}: ${scored} of ${required} required, and ${unscored} unscored`);
      if (scored !== required || summary.includes("✗")) problems.push(summary + stderr);
    }
    return problems;
  });
}

let lastLine: string | undefined;
async function failures() {
  const { problems, counts } = await failUnderLoad();
  lastLine = counts;
  return problems;
}

const PARTS: Record<string, () => Promise<string[]>> = {
  store,
  check,
  official,
  gateways,
  failures,
};
const wanted = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
if (!wanted.every((name) => Object.hasOwn(PARTS, name))) {
  console.error(`The parts are: ${Object.keys(PARTS).join(", ")}.`);
  process.exit(2);
}
// Exiting, unlike dying of the signal, stops the servers that were started.
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(2));

const failed: string[] = [];
for (const name of wanted) {
  console.log(name);
  const problems = await PARTS[name]!().catch((error: Error) => [error.message]);
  for (const problem of problems) console.log(`  FAILED: ${problem}`);
  if (problems.length > 0) failed.push(name);
}
const verdict = failed.length > 0 ? `Failed (${failed.join(", ")}).` : "Passed.";
console.log([verdict, lastLine].join(" ").trim());
process.exit(failed.length > 0 ? 1 : 0);
