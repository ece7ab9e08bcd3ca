// Compares bridges by what they lose between the official SDKs. Each failure and its reason go to
// stderr, and the table to stdout. The exit code is 1 if Tenon fails a check.
import { join } from "node:path";
import { parseArgs } from "node:util";
import { installPackage } from "../drivers/install.js";
import { canIsolate, isolate } from "../drivers/isolation.js";
import { pick, positive, usageError } from "../options.js";
import { BRIDGES, DIRECTIONS, directionsOf, PEERS, TENON } from "./bridges.js";
import type { Bridge, Direction } from "./bridges.js";
import { CHECKS, type CheckContext } from "./checks.js";
import { installBridges } from "./peers.js";
import { PAIRS, Setup, type Pair, type SetupOptions } from "./setup.js";

const HELP = `npm run bridges -- [flags]

  --bridges A,B*  ${BRIDGES.map(({ name }) => name).join(", ")}
  --seconds N     how long a check may take (default 5); connecting may take three times that`;

const { values: flags } = parseArgs({
  options: {
    bridges: { type: "string" },
    seconds: { type: "string", default: "5" },
    help: { type: "boolean" },
  },
});
if (flags.help) {
  console.log(HELP);
  process.exit();
}
const bridges = pick(BRIDGES, flags.bridges);
const seconds = positive("seconds", flags.seconds);
if (bridges.some((bridge) => bridge !== TENON)) {
  if (!canIsolate())
    usageError("The other bridges need a network namespace. Without one, use --bridges tenon.");
  installBridges(PEERS);
  await isolate();
}
const dist = join(installPackage(), "node_modules", "mcp-tenon", "dist");

/** The names of the checks that failed, or undefined if the client could not connect at all. */
type Failures = string[] | undefined;

const titleOf = ({ clientEra, serverEra }: Pair): string => `${clientEra} to ${serverEra}`;

function within<T>(limit: number, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`Nothing came in ${limit} s.`)), limit * 1000);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** Runs the checks on one pair. A failure ends its set-up, so that it cannot cause the next. */
async function failuresOf(options: SetupOptions): Promise<Failures> {
  const failures: string[] = [];
  let setup: Setup | undefined;
  let context: CheckContext | undefined;
  for (const check of CHECKS) {
    try {
      setup ??= new Setup(options);
      context ??= await within(3 * seconds, setup.open());
      await within(seconds, check.run(context));
    } catch (error) {
      const reason = (error as Error).message.replace(/\s+/g, " ").slice(0, 300);
      console.error(`  ${titleOf(options)}, ${context ? check.name : "connecting"}: ${reason}`);
      await setup?.close();
      if (!context && check === CHECKS[0]) return undefined;
      failures.push(check.name);
      setup = context = undefined;
    }
  }
  await setup?.close();
  return failures;
}

async function compare(bridge: Bridge | undefined, direction: Direction): Promise<Failures[]> {
  console.error(`${bridge?.name ?? "no bridge"}, ${direction}`);
  const results = [];
  for (const pair of PAIRS) results.push(await failuresOf({ ...pair, bridge, direction, dist }));
  return results;
}

/** Without a bridge, each era must pass every check with itself, and not reach the other era. */
async function validateChecks(direction: Direction): Promise<void> {
  const results = await compare(undefined, direction);
  PAIRS.forEach((pair, index) => {
    const failures = results[index];
    if (pair.clientEra === pair.serverEra ? failures?.length !== 0 : failures !== undefined)
      throw new Error(`The checks are not sound without a bridge, from ${titleOf(pair)}.`);
  });
}

function cellOf(failures: Failures): string {
  if (!failures) return "does not connect";
  return failures.length === 0 ? "all pass" : `fails ${failures.join(", ")}`;
}

const total = PAIRS.length * CHECKS.length;
const rows = [
  ["Bridge", "Direction", `Passes of ${total}`, ...PAIRS.map(titleOf)],
  ["---", "---", "--:", ...PAIRS.map(() => "---")],
];
for (const direction of Object.keys(DIRECTIONS) as Direction[]) {
  await validateChecks(direction);
  for (const bridge of bridges.filter((bridge) => directionsOf(bridge).includes(direction))) {
    const results = await compare(bridge, direction);
    const failed = results.reduce((sum, failures) => sum + (failures ?? CHECKS).length, 0);
    const name = bridge === TENON ? "Tenon" : `${bridge.name} ${bridge.version}`;
    rows.push([name, DIRECTIONS[direction], String(total - failed), ...results.map(cellOf)]);
    if (bridge === TENON && failed > 0) process.exitCode = 1;
  }
}
console.log(`${rows.map((cells) => `| ${cells.join(" | ")} |`).join("\n")}

The last four columns name the client's era, and then the server's.`);
