// Runs the official conformance suite against test/official, directly and through the gateway, and
// fails on any regression.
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

/** The scenarios of the extensions. Each is run by its name too, and must pass with no warning. */
const EXTENSIONS = {
  server: ["sep-2640-skills-directory", "sep-2640-skills-enumeration", "sep-2640-skills-manifest"],
  client: [
    "auth/dpop",
    "auth/dpop-nonce",
    "auth/enterprise-managed-authorization",
    "auth/wif-jwt-bearer",
  ],
};

const node = process.env.CONFORMANCE_NODE ?? process.execPath;
if (!process.env.CONFORMANCE_NODE && parseInt(process.versions.node) < 22) {
  console.error("The official suite needs Node 22 or later. Set CONFORMANCE_NODE to one.");
  process.exit(2);
}

function runSuite(...args: string[]): Promise<string> {
  return new Promise((resolve) =>
    execFile(node, [SUITE, ...args], { maxBuffer: 2 ** 28 }, (error, stdout, stderr) =>
      resolve(stripVTControlCharacters(`${stderr}\n${stdout || error?.message}`)),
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

/** Starts a program that serves until this one exits, and gives the URL that it prints. */
async function serve(...args: string[]): Promise<string> {
  const server = spawn(process.execPath, ["--import", "tsx", ...args], {
    stdio: ["ignore", "pipe", "pipe"],
  });
  // The gateway has a line for each session, which would bury the results.
  createInterface({ input: server.stderr }).on("line", (line) => {
    if (!/^tenon: .* has (started|ended), /.test(line)) console.error(line);
  });
  server.once("exit", (code) => code && process.exit(2));
  process.once("exit", () => server.kill());
  const [url] = await once(createInterface({ input: server.stdout }), "line");
  return url;
}

const url = await serve("test/official/server.ts");
const gateway = await serve("src/cli/main.ts", "gateway", "--port", "0", "--url", url);

const SUBJECTS = [
  { label: "server", side: "server", args: ["--url", url], skipped: [] },
  {
    label: "client",
    side: "client",
    args: ["--command", `"${process.execPath}" ${CLIENT}`, "--timeout", "120000"],
    skipped: [],
  },
  {
    label: "server behind the gateway",
    side: "server",
    args: ["--url", gateway],
    // This unscored scenario wants a refusal, where the gateway makes an ordinary call of the task.
    skipped: ["tasks-required-task-error"],
  },
] as const;
let [passed, required, regressions] = [0, 0, 0];
for (const { revision, ...expected } of REQUIRED) {
  for (const { label, side, args, skipped } of SUBJECTS) {
    const output = await runSuite(side, ...args, "--requirements", revision);
    const results = readSummary(output).filter(({ name }) => !skipped.includes(name));
    const good = results.filter((result) => result.passed);
    const scored = good.filter((result) => result.scored).length;
    const unscored = `${good.length - scored} of ${results.filter((one) => !one.scored).length}`;
    console.log(
      `${revision} ${label}: ${scored} of ${expected[side]} required, ${unscored} unscored`,
    );
    if (results.length === 0) console.log(output);
    for (const { name, counts } of results.filter((result) => !result.passed))
      console.log(`  failed: ${name} (${counts})`);
    passed += scored;
    required += expected[side];
    regressions += results.filter((result) => !result.passed && !result.scored).length;
  }
}
for (const { label, side, args } of SUBJECTS) {
  for (const name of EXTENSIONS[side]) {
    const output = await runSuite(side, ...args, "--scenario", name);
    // A scenario skips its checks where the extension is not declared, and then counts none.
    const isClean = /^Passed: ([1-9]\d*)\/\1, 0 failed, 0 warnings$/m.test(output);
    const hasPassed = isClean && !/\bSKIPPED\b|OVERALL: FAILED/.test(output);
    const where = label === side ? "" : ` (${label})`;
    console.log(hasPassed ? `passed: ${name}${where}` : `failed: ${name}${where}\n${output}`);
    if (!hasPassed) regressions++;
  }
}
console.log(`Required scenarios: ${passed} passed, ${required - passed} failed`);
process.exit(passed === required && regressions === 0 ? 0 : 1);
