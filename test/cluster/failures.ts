// Kills an instance and then Redis under load, with every limit at its default, and judges the calls.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Load, type Attempt } from "./load.js";
import { withCluster, type Cluster } from "./processes.js";

const STATELESS = "2026-07-28";
const FINAL = ["completed", "failed", "cancelled"];

async function inflict(load: Load, { instances: [victim], redis }: Cluster) {
  const phase = (name: string, ms: number) => sleep(ms, (load.phase = name));
  await phase("healthy", 3000);
  await load.startEndless(victim.port);
  load.phase = "instance killed";
  await victim.stop("SIGKILL");
  // Until nginx has seen its idle connections close, it may still send a call into one.
  await sleep(1000);
  await phase("instance down", 12_000);
  await victim.start();
  await phase("instance back", 3000);
  load.phase = "Redis killed";
  await redis.stop("SIGKILL");
  await phase("Redis down", 3000);
  load.phase = "Redis starting";
  await redis.start();
  await sleep(3000);
  await phase("recovered", 3000);
}

function groupBy<T>(items: T[], keyOf: (item: T) => string) {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item))!.push(item);
  }
  return groups;
}

function printErrors(errors: Attempt[]) {
  const kind = ({ detail }: Attempt) => detail.replace(/http:\S+/g, "URL").slice(0, 110);
  for (const [message, group] of groupBy(errors, kind)) {
    const slowest = Math.round(Math.max(...group.map(({ ms }) => ms)));
    console.log(`  ${group.length} errors, the slowest after ${slowest} ms: ${message}`);
  }
}

/** What went wrong beyond the counts, and what would show that the run proved nothing. */
function problemsOf(attempts: Attempt[], killed: (attempt: Attempt) => boolean) {
  const problems: string[] = [];
  const within = (phase: string) =>
    attempts.filter(({ phases }) => phases.every((one) => one === phase));
  const allAnswered = (what: string, some: Attempt[]) => {
    const bad = some.find(({ outcome }) => outcome !== "answered");
    if (bad || some.length === 0)
      problems.push(`${what}: ${JSON.stringify(bad ?? "none was made")}`);
  };
  for (const phase of ["healthy", "instance down", "recovered"]) {
    const untouched = within(phase).filter((attempt) => phase === "healthy" || !killed(attempt));
    allAnswered(`A call failed in the phase "${phase}"`, untouched);
  }
  const needsNoStore = ({ revision, tool }: Attempt) =>
    revision === STATELESS && !tool.endsWith("task");
  allAnswered(
    "A stateless call failed for want of Redis",
    within("Redis down").filter(needsNoStore),
  );
  const tasks = attempts.filter(({ taskId }) => taskId);
  allAnswered(
    "A task failed although its instance lived",
    tasks.filter((task) => !killed(task)),
  );
  if (!tasks.some(({ detail }) => detail.includes("stopped responding")))
    problems.push("No task was running on the instance that was killed.");
  if (!within("Redis down").some(({ detail }) => detail.includes("store is unavailable")))
    problems.push("No call was told that the store is unavailable.");
  return problems;
}

async function judge(cluster: Cluster, runsFile: string) {
  const load = new Load();
  const victim = `${cluster.instances[0].pid}`;
  await load.start(cluster.url);
  const { attempts, handshakes } = load;
  await inflict(load, cluster).finally(() => load.stop());

  const tasks = attempts.filter(({ taskId }) => taskId);
  const statuses: string[] = [];
  for (const { taskId } of tasks)
    statuses.push((await load.follower.getTask(taskId!).catch(() => ({ status: "lost" }))).status);
  await load.close();

  const lines = readFileSync(runsFile, "utf8").trim().split("\n");
  const runs = groupBy(lines, (line) => line.split(" ")[0]!);
  // A task may be acknowledged and die before its first line.
  const killed = ({ token, taskId }: Attempt) =>
    runs.get(token)?.[0]?.endsWith(` ${victim}`) ?? taskId !== undefined;
  const having = (outcome: string) => attempts.filter((attempt) => attempt.outcome === outcome);
  const [hung, wrong] = [having("hung"), having("wrong")];
  const twice = [...runs.values()].filter((group) => group.length > 1);
  const count = (status: string) => statuses.filter((one) => one === status).length;
  const unfinished = statuses.filter((status) => !FINAL.includes(status));

  printErrors(having("error"));
  const problems = problemsOf(attempts, killed);
  if (load.handshakes > handshakes) problems.push("A session was lost.");
  const faults = [hung, wrong, twice, unfinished].filter((some) => some.length > 0);
  problems.push(...faults.map(([first]) => `For example: ${JSON.stringify(first)}`));
  const counts =
    `${attempts.length} calls: ${having("answered").length} answered, ` +
    `${having("error").length} prompt errors, ${hung.length} hung, ${wrong.length} wrong, ` +
    `${twice.length} run twice. ${tasks.length} tasks acknowledged: ${count("completed")} completed, ` +
    `${count("failed")} failed, ${unfinished.length} unfinished.`;
  return { problems, counts };
}

export async function failUnderLoad() {
  const folder = mkdtempSync(join(tmpdir(), "tenon-runs-"));
  const RUNS_FILE = join(folder, "runs");
  const script = "test/cluster/load-instance.ts";
  return withCluster(script, (cluster) => judge(cluster, RUNS_FILE), { RUNS_FILE }).finally(() =>
    rmSync(folder, { recursive: true }),
  );
}
