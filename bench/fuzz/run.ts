// The fuzzers. docs/endurance.md says what each target shows.
import { inspect, parseArgs } from "node:util";
import { formatCount } from "../format.js";
import { pick, positive, usageError } from "../options.js";
import { client } from "./client.js";
import { codec } from "./codec.js";
import { lines, sse } from "./framing.js";
import { fuzz, type Finding } from "./fuzz.js";
import { challenges, mcpHeaderReaders } from "./headers.js";
import { http, server } from "./server.js";
import type { Target } from "./target.js";
import { templates } from "./templates.js";
import { transcripts } from "./transcripts.js";

const TARGETS: Target[] = [
  codec,
  lines,
  sse,
  templates,
  mcpHeaderReaders,
  challenges,
  transcripts,
  server,
  http,
  client,
];
const HELP = `npm run fuzz -- [flags]

  --seconds N     for each target; the default is 10
  --targets A,B*  ${TARGETS.map(({ name }) => name).join(", ")}
  --seed N        decides which cases are generated; the default is 1
  --path P        repeats the one case that a finding names, given its target and seed`;

function readFlags() {
  try {
    return parseArgs({
      options: {
        seconds: { type: "string", default: "10" },
        targets: { type: "string" },
        seed: { type: "string", default: "1" },
        path: { type: "string" },
        help: { type: "boolean" },
      },
    }).values;
  } catch (error) {
    return usageError(`${(error as Error).message}\n\n${HELP}`);
  }
}

const flags = readFlags();
if (flags.help) {
  console.log(HELP);
  process.exit();
}
const seconds = positive("seconds", flags.seconds);
if (!/^\d{1,9}$/.test(flags.seed)) usageError("--seed takes a whole number of up to nine digits.");
const seed = Number(flags.seed);
const targets = pick(TARGETS, flags.targets);
if (flags.path !== undefined && (targets.length !== 1 || !/^\d+(:\d+)*$/.test(flags.path)))
  usageError("--path takes the path that a finding printed, and needs one target in --targets.");

function printFinding(name: string, { path, shrinks, input, notes, error }: Finding): void {
  const whole = { maxArrayLength: null, maxStringLength: null, depth: null };
  console.log(`FAIL ${name}: npm run fuzz -- --targets ${name} --seed ${seed} --path ${path}`);
  console.log(error);
  console.log(`Input, shrunk ${shrinks} times:`, inspect(input, whole));
  if (Object.keys(notes).length > 0) console.log("Derived from it:", inspect(notes, whole));
}

let total = 0;
let findings = 0;
for (const target of targets) {
  const { cases, finding } = await fuzz(target, { seed, seconds, path: flags.path });
  total += cases;
  if (finding) {
    findings++;
    printFinding(target.name, finding);
  } else console.log(`ok   ${target.name}: ${formatCount(cases)} cases`);
}
console.log(`Targets: ${targets.length}; cases: ${formatCount(total)}; findings: ${findings}.`);
process.exit(findings > 0 ? 1 : 0);
