// Runs the benchmark. Progress goes to stderr, and the table to stdout. docs/performance.md
// describes the method.
import { cpus, loadavg } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { PEERS } from "./bridges/bridges.js";
import { installBridges } from "./bridges/peers.js";
import { Child } from "./drivers/child.js";
import { ROOT, installPackage } from "./drivers/install.js";
import { canIsolate, isIsolated, isolate } from "./drivers/isolation.js";
import { headline } from "./headline.js";
import { stopServer, type Trial } from "./measurements.js";
import { pick, positive } from "./options.js";
import { hottest } from "./profile.js";
import { install, isInstalled } from "./programs.js";
import { ROWS, type Row } from "./rows.js";
import { isPeer, SUBJECTS, type Subject } from "./subjects.js";
import { figure, figuresOf, tables, verdict, type Samples } from "./table.js";

const HELP = `npm run bench -- [flags]

  --rows A,B*      ${ROWS.map(({ name }) => name).join(", ")}
  --subjects A,B*  ${SUBJECTS.map(({ name }) => name).join(", ")}
  --rounds N       interleaved rounds (default 35)
  --seconds N      the length of a round (default 0.1)
  --profile        runs Tenon under --cpu-prof, which slows it, and prints its hottest functions`;

const { values: flags } = parseArgs({
  options: {
    rows: { type: "string" },
    subjects: { type: "string" },
    rounds: { type: "string", default: "35" },
    seconds: { type: "string", default: "0.1" },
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

const takesPart = ({ name, can, program }: Subject, row: Row): boolean =>
  row.needs.every((need) => can.includes(need)) &&
  !(row.withoutPeers && isPeer(name)) &&
  !(program && !row.allLanguages);
subjects = subjects.filter((subject) => rows.some((row) => takesPart(subject, row)));

// If a peer takes part, the whole run moves into a network namespace. Installing must come first.
const isOtherBridge = ({ name, bridge }: Subject): boolean => !!bridge && isPeer(name);
if (!isIsolated() && subjects.some(({ name }) => isPeer(name))) {
  for (const { name, program } of subjects) if (program) install(name, program);
  if (canIsolate()) {
    if (subjects.some(isOtherBridge)) installBridges(PEERS);
    await isolate();
  } else if (subjects.some(isOtherBridge)) {
    console.error("The other bridges are left out, as they need a network namespace.");
    subjects = subjects.filter((subject) => !isOtherBridge(subject));
  }
}
subjects = subjects.filter(({ program }) => !program || isInstalled(program));

const load = loadavg()[0]!;
const cwd = installPackage("bench/subjects");
const PROFILES = join(ROOT, ".cache", "profiles");

// A subject idles while the others take their turns. V8 would then collect its heap as it does in no
// busy server, and that leaves some processes up to three times slower for the rest of the row.
const METERING = ["--import=./meter.js", "--no-memory-reducer"];

function trialOf(row: Row, subject: Subject, stops: (() => Promise<void>)[]): Trial {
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
    start(args, { executable, metered = !executable, helper = false, env } = {}) {
      const nodeFlags = [
        ...(metered ? METERING : []),
        ...(flags.profile && subject.name === "tenon" && !helper ? profiling : []),
      ];
      const child = new Child([...nodeFlags, ...args], { cwd, channel: metered, env, executable });
      stops.push(() => stopServer(subject, child));
      return child;
    },
  };
}

async function measure(row: Row): Promise<Samples> {
  const eligible = subjects.filter((subject) => takesPart(subject, row));
  const samples: Samples = new Map(eligible.map(({ name }) => [name, []]));
  const stops: (() => Promise<void>)[] = [];
  const rethrowFor = (name: string) => (cause: unknown) => {
    throw new Error(`${name} failed in the row ${row.name}.`, { cause });
  };
  const samplers = [];
  for (const subject of eligible) {
    const { name } = subject;
    samplers.push({
      name,
      sample: await row.measurement(trialOf(row, subject, stops)).catch(rethrowFor(name)),
    });
  }
  for (let round = 0; round < (row.samples?.(rounds) ?? rounds); round++) {
    for (const { name, sample } of samplers)
      samples.get(name)!.push(...[await sample().catch(rethrowFor(name))].flat());
    // Each round starts with another subject, so that a drifting machine favours none.
    samplers.push(...samplers.splice(0, 1));
  }
  for (const stop of stops.toReversed()) await stop();
  return samples;
}

const results = new Map<Row, Samples>();
for (const row of rows) {
  const began = performance.now();
  const samples = await measure(row);
  const took = Math.round((performance.now() - began) / 1000);
  results.set(row, samples);
  console.error(`${row.name} (${took} s): ${verdict(row, samples).text}`);
  for (const [name, value] of figuresOf(row, samples)) {
    const values = samples.get(name)!.toSorted((a, b) => a - b);
    const range = `${figure(values[0]!)} to ${figure(values.at(-1)!)}`;
    console.error(`  ${name.padEnd(15)}${figure(value).padStart(7)} ${row.unit}  (${range})`);
  }
  if (flags.profile && samples.has("tenon")) {
    const file = join(PROFILES, `${row.name}.cpuprofile`);
    console.error(`${hottest(file)}\n${file}`);
  }
}

const judged = [...results].filter(([{ target }]) => Object.keys(target).length > 0);
const met = judged.filter(([row, samples]) => verdict(row, samples).met).length;
console.log(`${tables(results)}

${met} of ${judged.length} rows with a target meet it. ${rounds} rounds of ${seconds} s; Node ${process.versions.node}, ${process.platform}, ${cpus().length} cores of ${cpus()[0]?.model.trim()}, load ${load.toFixed(1)} at the start.

${headline(results)}`);
