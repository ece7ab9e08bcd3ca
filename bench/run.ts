// Runs the benchmark. Progress goes to stderr, and the table to stdout. docs/performance.md
// describes the method.
import { cpus, loadavg } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { PEERS } from "./bridges/bridges.js";
import { canIsolate, installAndIsolate } from "./bridges/peers.js";
import { Child } from "./drivers/child.js";
import { ROOT, installPackage } from "./drivers/install.js";
import { pick, positive } from "./options.js";
import { hottest } from "./profile.js";
import type { Trial } from "./measurements.js";
import { ROWS, type Row } from "./rows.js";
import { isPeer, SUBJECTS, type Subject } from "./subjects.js";
import { figure, median, tables, verdict, type Samples } from "./table.js";

const HELP = `npm run bench -- [flags]

  --rows A,B*      ${ROWS.map(({ name }) => name).join(", ")}
  --subjects A,B*  ${SUBJECTS.map(({ name }) => name).join(", ")}
  --rounds N       interleaved rounds (default 7)
  --seconds N      the length of a round (default 1)
  --profile        runs Tenon under --cpu-prof, which slows it, and prints its hottest functions`;

const { values: flags } = parseArgs({
  options: {
    rows: { type: "string" },
    subjects: { type: "string" },
    rounds: { type: "string", default: "7" },
    seconds: { type: "string", default: "1" },
    profile: { type: "boolean" },
    help: { type: "boolean" },
  },
});
if (flags.help) {
  console.log(HELP);
  process.exit();
}
const rows = pick(ROWS, flags.rows);
let subjects = pick(SUBJECTS, flags.subjects);
const rounds = Math.ceil(positive("rounds", flags.rounds));
const seconds = positive("seconds", flags.seconds);

// If another bridge takes part, the whole run moves into a network namespace.
const isOtherBridge = ({ name, bridge }: Subject): boolean => !!bridge && isPeer(name);
if (rows.some(({ ofBridges }) => ofBridges) && subjects.some(isOtherBridge)) {
  if (canIsolate()) await installAndIsolate(PEERS);
  else {
    console.error("The other bridges are left out, as they need a network namespace.");
    subjects = subjects.filter((subject) => !isOtherBridge(subject));
  }
}

const load = loadavg()[0]!;
const cwd = installPackage("bench/subjects");
const PROFILES = join(ROOT, ".cache", "profiles");

function trialOf(row: Row, subject: Subject, children: Child[]): Trial {
  const profiling = [
    "--cpu-prof",
    "--cpu-prof-interval=200",
    `--cpu-prof-dir=${PROFILES}`,
    `--cpu-prof-name=${row.name}.cpuprofile`,
  ];
  return {
    subject,
    ms: seconds * 1000,
    cwd,
    start(args, { metered = true, helper = false, env } = {}) {
      const nodeFlags = [
        ...(metered ? ["--import=./meter.js"] : []),
        ...(flags.profile && subject.name === "tenon" && !helper ? profiling : []),
      ];
      const child = new Child([...nodeFlags, ...args], { cwd, channel: metered, env });
      children.push(child);
      return child;
    },
  };
}

async function measure(row: Row): Promise<Samples> {
  const eligible = subjects
    .filter(({ can }) => row.needs.every((need) => can.includes(need)))
    .filter(({ name }) => !(row.withoutPeers && isPeer(name)));
  const samples: Samples = new Map(eligible.map(({ name }) => [name, []]));
  const children: Child[] = [];
  const rethrowFor = (name: string) => (cause: unknown) => {
    throw new Error(`${name} failed in the row ${row.name}.`, { cause });
  };
  const samplers = [];
  for (const subject of eligible) {
    const { name } = subject;
    samplers.push({
      name,
      sample: await row.measurement(trialOf(row, subject, children)).catch(rethrowFor(name)),
    });
  }
  for (let round = 0; round < (row.samples?.(rounds) ?? rounds); round++) {
    for (const { name, sample } of samplers)
      samples.get(name)!.push(await sample().catch(rethrowFor(name)));
    // Each round starts with another subject, so that a drifting machine favours none.
    samplers.push(...samplers.splice(0, 1));
  }
  for (const child of children.toReversed()) await child.stop();
  return samples;
}

const results = new Map<Row, Samples>();
for (const row of rows) {
  const samples = await measure(row);
  results.set(row, samples);
  console.error(`${row.name}: ${verdict(row, samples).text}`);
  for (const [name, values] of samples) {
    const range = `${figure(Math.min(...values))} to ${figure(Math.max(...values))}`;
    console.error(
      `  ${name.padEnd(15)}${figure(median(values)).padStart(7)} ${row.unit}  (${range})`,
    );
  }
  if (flags.profile && samples.has("tenon")) {
    const file = join(PROFILES, `${row.name}.cpuprofile`);
    console.error(`${hottest(file)}\n${file}`);
  }
}

const met = [...results].filter(([row, samples]) => verdict(row, samples).met).length;
console.log(`${tables(results)}

${met} of ${results.size} rows meet their targets. Medians of ${rounds} rounds of ${seconds} s; Node ${process.versions.node}, ${process.platform}, ${cpus().length} cores of ${cpus()[0]?.model.trim()}, load ${load.toFixed(1)} at the start.`);
