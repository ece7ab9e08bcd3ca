// Runs the official conformance suite against test/official, and fails on any regression.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { createInterface } from "node:readline";
import { stripVTControlCharacters } from "node:util";
import { build } from "esbuild";

const SUITE = "node_modules/@modelcontextprotocol/conformance/dist/index.js";
const CLIENT = ".cache/official-client.js";

/** How many scenarios each revision requires. Fewer results than this is a failure too. */
const REQUIRED = [
  { revision: "2025-11-25", server: 30, client: 18 },
  { revision: "2026-07-28", server: 37, client: 32 },
];

/** Unscored scenarios for extensions that Tenon does not implement. */
const NOT_IMPLEMENTED = [
  "auth/enterprise-managed-authorization",
  "auth/dpop",
  "auth/dpop-nonce",
  "auth/wif-jwt-bearer",
];

const node = process.env.CONFORMANCE_NODE ?? process.execPath;
if (!process.env.CONFORMANCE_NODE && parseInt(process.versions.node) < 22) {
  console.error("The official suite needs Node 22 or later. Set CONFORMANCE_NODE to one.");
  process.exit(2);
}

function runSuite(...args: string[]): Promise<string> {
  return new Promise((resolve) =>
    execFile(node, [SUITE, ...args], { maxBuffer: 2 ** 28 }, (error, stdout, stderr) =>
      resolve(stripVTControlCharacters(stdout || `${error?.message}\n${stderr}`)),
    ),
  );
}

/** Each scenario's line in the summary. Unscored ones are listed a second time, indented. */
function readSummary(output: string) {
  const summary = output.slice(output.lastIndexOf("SUMMARY"));
  const unscored = new Set([...summary.matchAll(/^ +[✓✗] (\S+) \(/gm)].map(([, name]) => name));
  return [...summary.matchAll(/^([✓✗]) (\S+): (.*)/gm)].map(([, mark, name, counts]) => ({
    name: name!,
    counts,
    passed: mark === "✓",
    scored: !unscored.has(name),
  }));
}

// The suite starts dozens of clients at once, and a bundle starts much faster than tsx.
mkdirSync(".cache", { recursive: true });
await build({
  entryPoints: ["test/official/client.ts"],
  outfile: CLIENT,
  bundle: true,
  format: "esm",
  platform: "node",
  external: ["ajv", "cross-spawn", "jose"],
});

const server = spawn(process.execPath, ["--import", "tsx", "test/official/server.ts"], {
  stdio: ["ignore", "pipe", "inherit"],
});
server.once("exit", (code) => code && process.exit(2));
process.once("exit", () => server.kill());
const [url] = await once(createInterface({ input: server.stdout }), "line");

const subjects = {
  server: ["--url", url],
  client: ["--command", `"${process.execPath}" ${CLIENT}`, "--timeout", "120000"],
};
let [passed, required, regressions] = [0, 0, 0];
for (const { revision, ...expected } of REQUIRED) {
  for (const side of ["server", "client"] as const) {
    const output = await runSuite(side, ...subjects[side], "--requirements", revision);
    const results = readSummary(output).filter(({ name }) => !NOT_IMPLEMENTED.includes(name));
    const good = results.filter((result) => result.passed);
    const scored = good.filter((result) => result.scored).length;
    const unscored = `${good.length - scored} of ${results.filter((one) => !one.scored).length}`;
    console.log(
      `${revision} ${side}: ${scored} of ${expected[side]} required, ${unscored} unscored`,
    );
    if (results.length === 0) console.log(output);
    for (const { name, counts } of results.filter((result) => !result.passed))
      console.log(`  failed: ${name} (${counts})`);
    passed += scored;
    required += expected[side];
    regressions += results.filter((result) => !result.passed && !result.scored).length;
  }
}
console.log(`Required scenarios: ${passed} passed, ${required - passed} failed`);
process.exit(passed === required && regressions === 0 ? 0 : 1);
