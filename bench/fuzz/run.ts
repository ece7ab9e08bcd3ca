// The fuzzers. docs/endurance.md says what each target shows.
import { setImmediate as turn } from "node:timers/promises";
import { inspect, parseArgs } from "node:util";
import { Script } from "node:vm";
import { pick, positive, usageError } from "../options.js";
import { client } from "./client.js";
import { codec } from "./codec.js";
import { lines, sse } from "./framing.js";
import { challenges, mirrored } from "./headers.js";
import { Random } from "./random.js";
import { http, server } from "./server.js";
import type { Note } from "./target.js";
import { templates } from "./templates.js";
import { transcripts } from "./transcripts.js";

const TARGETS = [
  codec,
  lines,
  sse,
  templates,
  mirrored,
  challenges,
  transcripts,
  server,
  http,
  client,
];
const HELP = `npm run fuzz -- [flags]

  --seconds N     for each target; the default is 10
  --targets A,B*  ${TARGETS.map(({ name }) => name).join(", ")}
  --seed N        of the first case, and each further case adds one; the default is 1`;
const STUCK_MS = 60_000;
const many = (count: number): string => count.toLocaleString("en-US");

function readFlags() {
  try {
    return parseArgs({
      options: {
        seconds: { type: "string", default: "10" },
        targets: { type: "string" },
        seed: { type: "string", default: "1" },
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
const targets = pick(TARGETS, flags.targets);

/** What a case throws where nobody catches it counts against that case. */
let fail: (error: unknown) => void;
process.on("uncaughtException", (error) => fail(error));
// Only a script's timeout can interrupt a loop that never ends.
const watched = new Script("globalThis.fuzzWork()");

function guarded(work: () => void | Promise<void>): Promise<void> {
  let timer: NodeJS.Timeout;
  return new Promise<void>((resolve, reject) => {
    fail = reject;
    timer = setTimeout(reject, STUCK_MS, new Error("It never finished."));
    Object.assign(globalThis, { fuzzWork: work });
    Promise.resolve(watched.runInThisContext({ timeout: STUCK_MS }))
      .then(() => turn())
      .then(resolve, reject);
  }).finally(() => clearTimeout(timer));
}

let total = 0;
let findings = 0;
for (const target of targets) {
  const deadline = performance.now() + 1000 * seconds;
  let seed = Number(flags.seed) - 1;
  let input: Record<string, unknown> = {};
  const note: Note = (name, value) => (input[name] = value);
  /** A guard costs more than a case, so cases that need not wait share one for a moment. */
  function someCases(): void | Promise<void> {
    for (const until = performance.now() + 100; performance.now() < until;) {
      input = {};
      const waiting = target.run(new Random(++seed), note);
      if (waiting) return waiting;
    }
  }
  try {
    do await guarded(someCases);
    while (performance.now() < deadline);
    console.log(`ok   ${target.name}: ${many(seed + 1 - Number(flags.seed))} cases`);
  } catch (error) {
    findings++;
    console.log(`FAIL ${target.name}: npm run fuzz -- --targets ${target.name} --seed ${seed}`);
    console.log(error);
    console.log(
      "Input:",
      inspect(input, { maxArrayLength: null, maxStringLength: null, depth: 9 }),
    );
  }
  total += seed + 1 - Number(flags.seed);
}
console.log(`Targets: ${targets.length}; cases: ${many(total)}; findings: ${findings}.`);
process.exit(findings > 0 ? 1 : 0);
