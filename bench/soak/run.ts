// Runs the soak test. docs/endurance.md says what each scenario shows.
import { parseArgs } from "node:util";
import { installPackage } from "../drivers/install.js";
import { formatCount } from "../format.js";
import { pick } from "../options.js";
import { Harness } from "./harness.js";
import { SCENARIOS } from "./scenarios.js";

const HELP = `npm run soak -- [flags]

  --quick        30,000 calls, and limits of a sixteenth of the default size
  --scenes A,B*  ${SCENARIOS.map(({ name }) => name).join(", ")}`;

const { values: flags } = parseArgs({
  options: {
    quick: { type: "boolean", default: false },
    scenes: { type: "string" },
    help: { type: "boolean" },
  },
});
if (flags.help) {
  console.log(HELP);
  process.exit();
}
const scenarios = pick(SCENARIOS, flags.scenes);
const cwd = installPackage("bench/soak/subjects");

let failed = 0;
let calls = 0;
for (const scenario of scenarios) {
  const harness = new Harness(cwd, flags.quick);
  const began = performance.now();
  const [verdict, text] = await scenario.run(harness).then(
    (measured) => ["ok  ", measured],
    (error: Error) => (failed++, ["FAIL", error.stack]),
  );
  await harness.close();
  calls += harness.calls;
  console.log(
    `${verdict} ${scenario.name} (${Math.round((performance.now() - began) / 1000)} s): ${text}`,
  );
}
console.log(
  `${scenarios.length - failed} scenes passed, ${failed} failed; ${formatCount(calls)} mixed calls.`,
);
process.exit(failed > 0 ? 1 : 0);
