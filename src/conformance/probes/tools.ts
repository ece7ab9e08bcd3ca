import { dig, items, members, type JsonRecord } from "../../transcript/json.js";
import { MADE_UP } from "../../transcript/made-up.js";
import { LOG_LEVELS, META } from "../../transcript/revisions.js";
import type { Manner } from "../probe-client/caller.js";
import { sampleOf, spoiledSamples } from "../probe-client/samples.js";
import { pause, pooled, within } from "../probe-client/time.js";
import { isSafe } from "./lists.js";
import { offers, spread, WIDTH, type Bench, type Callable, type Probe } from "./probe.js";
import { converse } from "./rounds.js";
import { followTask } from "./tasks.js";

const MOST_TOOLS = 60;
/** A tool that takes longer than this is called only once, and once more to be cancelled. */
const QUICK_MS = 1000;
/** A tool that takes less time than this is too quick to be cancelled while it runs. */
const CANCELLABLE_MS = 40;
const LONGEST_VIGIL_MS = 6000;
/** The time for which one tool is called with invalid arguments. */
const SPOILING_MS = 5000;

let tokens = 0;

const freshToken = (): number => ++tokens;

function callablesOf({ known, run }: Bench): Callable[] {
  const { calls } = run;
  if (!calls) return [];
  const allowed = known.tools.flatMap((tool): Callable[] => {
    const { name, annotations, inputSchema } = tool;
    // Such a tool runs only as one of the experimental tasks of 2025-11-25.
    if (typeof name !== "string" || dig(tool, "execution", "taskSupport") === "required") return [];
    // The oldest revision has no annotations, so what the newer ones say counts there too.
    const safe = annotations === undefined ? run.safe.has(name) : isSafe(tool);
    const given = Object.hasOwn(calls, name) ? calls[name] : undefined;
    if ((!safe && !given) || !run.allows(name)) return [];
    const args = typeof given === "object" ? given : sampleOf(inputSchema, false);
    return [{ name, tool, args, safe, free: safe || given === true }];
  });
  const named = allowed.filter(({ name }) => Object.hasOwn(calls, name));
  const others = allowed.filter((one) => !named.includes(one));
  return [...named, ...spread(others, MOST_TOOLS, "safe tools", run)];
}

/** Runs `work` for each tool: concurrently for the safe ones, and one at a time for the others. */
async function withEach(
  { caller, run }: Bench,
  tools: Callable[],
  work: (callable: Callable) => Promise<unknown>,
): Promise<void> {
  const unlessFull = async (callable: Callable): Promise<unknown> => run.full || work(callable);
  await pooled(
    tools.filter(({ safe }) => safe),
    WIDTH,
    unlessFull,
  );
  // Permission to call a tool is not permission to accept the forms that it sends.
  caller.consents = false;
  await pooled(
    tools.filter(({ safe }) => !safe),
    1,
    unlessFull,
  );
  caller.consents = true;
}

/**
 * Calls a tool through any retries and any task. Returns the `resultType` of its first response.
 */
async function call(
  { caller }: Bench,
  { name, tool, args }: Callable,
  meta: () => JsonRecord | undefined = () => undefined,
): Promise<unknown> {
  const manner = (): Manner => ({ tool, meta: meta() });
  const [first, last] = await converse(caller, "tools/call", { name, arguments: args }, manner);
  if (last.result?.resultType === "task") await followTask(caller, last.result);
  return first.result?.resultType;
}

const quick = ({ known }: Bench): Callable[] =>
  known.callable.filter(({ ms = 0, outcome }) => ms < QUICK_MS || outcome === "input_required");

/** Calls each tool that may be called, asking for progress and for every log message. */
export const validCalls: Probe = {
  name: "tool calls",
  async run(bench) {
    const { caller, known } = bench;
    const level = caller.stateless && { [META.logLevel]: "debug" };
    const meta = (): JsonRecord => ({ progressToken: freshToken(), ...level });
    const textual = (): JsonRecord => ({ progressToken: String(freshToken()), ...level });
    known.callable = callablesOf(bench);
    await withEach(bench, known.callable, async (callable) => {
      const start = performance.now();
      callable.outcome = await call(bench, callable, meta);
      callable.ms = performance.now() - start;
      if (!callable.free || callable.ms >= QUICK_MS) return;
      // The second call adds the optional arguments, and its token is a string of digits.
      const args = { ...sampleOf(callable.tool.inputSchema, true), ...callable.args };
      await call(bench, { ...callable, args }, textual);
    });
  },
};

/** Calls the tools as a client that declares no capabilities and asks for no progress or logs. */
export const bareCalls: Probe = {
  name: "bare calls",
  run(bench) {
    const meta = bench.caller.stateless ? { [META.capabilities]: {} } : undefined;
    return withEach(bench, quick(bench), (callable) => call(bench, callable, () => meta));
  },
};

/** Leaves `arguments` out, for a few of the tools that need none. */
export const noArguments: Probe = {
  name: "no arguments",
  run(bench) {
    const needless = quick(bench).filter(
      ({ safe, args, outcome = "complete" }) =>
        safe && members(args).length === 0 && outcome === "complete",
    );
    return withEach(bench, needless.slice(0, WIDTH), ({ name, tool }) =>
      bench.caller.ask("tools/call", { name }, { tool }),
    );
  },
};

/** Calls each tool with arguments that break its schema, and a tool that does not exist. */
export const invalidCalls: Probe = {
  name: "invalid calls",
  when: (bench) => bench.run.calls && (offers("tools")(bench) || bench.known.tools.length > 0),
  async run(bench) {
    const { caller, known } = bench;
    await caller.ask("tools/call", { name: MADE_UP.name, arguments: {} });
    const free = known.callable.filter((callable) => callable.free);
    await withEach(bench, free, async ({ name, tool, args }) => {
      const required = items(dig(tool, "inputSchema", "required"));
      const absent = required.length > 0 ? [undefined] : [];
      const deadline = performance.now() + SPOILING_MS;
      for (const spoiled of [...absent, ...spoiledSamples(tool.inputSchema, args)]) {
        await caller.ask("tools/call", { name, arguments: spoiled }, { tool });
        if (performance.now() > deadline) break;
      }
    });
  },
};

/** Sets the lowest log level and then higher ones, and calls the tools at each level. */
export const logLevels: Probe = {
  name: "log levels",
  when: offers("logging"),
  async run(bench) {
    const { caller, run } = bench;
    const logged = (): number[] =>
      caller.notices.map((notice) => LOG_LEVELS.indexOf(dig(notice, "params", "level")));
    const callAt = async (level: unknown): Promise<void> => {
      if (!caller.stateless) await caller.ask("logging/setLevel", { level });
      const meta = caller.stateless ? { [META.logLevel]: level } : undefined;
      await withEach(bench, quick(bench), (callable) => call(bench, callable, () => meta));
      await caller.fence({ meta });
    };
    const tryLevels = async (): Promise<void> => {
      if (!caller.stateless) await callAt("debug");
      const ranks = [...new Set(logged())].filter((rank) => rank >= 0);
      // A level just above one that the server logs at also catches an off-by-one comparison.
      const above = ranks.length > 0 ? [Math.min(...ranks) + 1, Math.max(...ranks) + 1] : [];
      for (const rank of new Set(above)) await callAt(LOG_LEVELS[rank] ?? "emergency");
      if (caller.stateless) {
        const meta = { [META.logLevel]: MADE_UP.name };
        const [one] = quick(bench);
        return void (await (one ? call(bench, one, () => meta) : caller.fence({ meta })));
      }
      for (const level of [MADE_UP.name, ...LOG_LEVELS.toReversed()]) {
        await caller.ask("logging/setLevel", { level });
      }
    };
    await (caller.stateless ? tryLevels() : run.inTurn(tryLevels));
  },
};

/**
 * Cancels calls of the slowest tools while they run, and listens for as long as they would take.
 */
export const cancelledCall: Probe = {
  name: "cancelled call",
  async run({ caller, known }) {
    const slowest = known.callable
      .filter(({ ms = 0, outcome = "complete" }) => ms >= CANCELLABLE_MS && outcome === "complete")
      .sort((a, b) => Number(b.ms) - Number(a.ms))
      .slice(0, 2);
    await pooled(slowest, 2, async ({ name, tool, args, ms = 0 }) => {
      const meta = { progressToken: freshToken() };
      const request = caller.request("tools/call", { name, arguments: args }, { meta });
      const awaited = caller.begin(request, { tool });
      // Over HTTP the cancellation could otherwise overtake the call.
      await within(Math.min(ms / 4, 100), awaited.answer);
      await caller.fence();
      if (!awaited.open) return;
      await caller.cancel(awaited);
      await caller.fence();
      // In other revisions and transports, a late response is either allowed or cannot arrive.
      if (caller.stateless && caller.pipe) await pause(Math.min(ms + 100, LONGEST_VIGIL_MS));
    });
  },
};
