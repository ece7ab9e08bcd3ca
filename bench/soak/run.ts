// The soak. docs/endurance.md says what each scene shows.
import { parseArgs } from "node:util";
import { stage } from "../drive/stage.js";
import { pick } from "../options.js";
import { CLIENT_PRESSURE } from "./client-pressure.js";
import { Lab, many } from "./lab.js";
import { longRun } from "./long-run.js";
import { SERVER_PRESSURE } from "./server-pressure.js";
import { SIZE_LIMITS } from "./size-limits.js";
import { timeLimits } from "./time-limits.js";

const SCENES = [longRun, ...SERVER_PRESSURE, ...CLIENT_PRESSURE, ...SIZE_LIMITS, timeLimits];
const HELP = `npm run soak -- [flags]

  --quick        30,000 calls, and limits of a sixteenth of the default size
  --scenes A,B*  ${SCENES.map(({ name }) => name).join(", ")}`;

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
const scenes = pick(SCENES, flags.scenes);
const cwd = stage("bench/soak/subjects");

let failed = 0;
let calls = 0;
for (const scene of scenes) {
  const lab = new Lab(cwd, flags.quick);
  const began = performance.now();
  const [verdict, text] = await scene.run(lab).then(
    (measured) => ["ok  ", measured],
    (error: Error) => (failed++, ["FAIL", error.stack]),
  );
  await lab.close();
  calls += lab.calls;
  console.log(
    `${verdict} ${scene.name} (${Math.round((performance.now() - began) / 1000)} s): ${text}`,
  );
}
console.log(
  `${scenes.length - failed} scenes passed, ${failed} failed; ${many(calls)} mixed calls.`,
);
process.exit(failed > 0 ? 1 : 0);
