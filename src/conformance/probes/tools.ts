import { dig, items, members, type JsonRecord } from "../../transcript/json.js";
import { NONEXISTENT } from "../../transcript/nonexistent.js";
import { META, SPEC_LOG_LEVELS } from "../../transcript/revisions.js";
import type { ProbeRequestOptions } from "../probe-client/client.js";
import { invalidSamples, sampleOf } from "../probe-client/samples.js";
import { pause, runConcurrently, settlesWithin } from "../probe-client/time.js";
import { isSafeTool } from "./lists.js";
import { requestWithRetries } from "./multi-round-trip.js";
import {
  evenSample,
  PROBE_CONCURRENCY,
  serverDeclares,
  type CallableTool,
  type Probe,
  type ProbeContext,
} from "./probe.js";
import { pollAndCancelTask } from "./tasks.js";

const MAX_TOOLS = 60;
/** A tool that takes longer than this is called only once, and once more to be cancelled. */
const QUICK_MS = 1000;
/** A tool that takes less time than this is too quick to be cancelled while it runs. */
const CANCELLABLE_MS = 40;
const MAX_WAIT_AFTER_CANCEL_MS = 6000;
/** The time for which one tool is called with invalid arguments. */
const INVALID_CALLS_MS = 5000;

let tokens = 0;

const freshToken = (): number => ++tokens;

function callablesOf({ known, run }: ProbeContext): CallableTool[] {
  const { calls } = run;
  if (!calls) return [];
  const allowed = known.tools.flatMap((tool): CallableTool[] => {
    const { name, annotations, inputSchema } = tool;
    // Such a tool runs only as one of the experimental tasks of 2025-11-25.
    if (typeof name !== "string" || dig(tool, "execution", "taskSupport") === "required") return [];
    // The oldest revision has no annotations, so what the newer ones say counts there too.
    const safe = annotations === undefined ? run.safeTools.has(name) : isSafeTool(tool);
    const given = Object.hasOwn(calls, name) ? calls[name] : undefined;
    if ((!safe && !given) || !run.allows(name)) return [];
    const args = typeof given === "object" ? given : sampleOf(inputSchema, false);
    return [{ name, tool, args, safe, mayVaryArguments: safe || given === true }];
  });
  const named = allowed.filter(({ name }) => Object.hasOwn(calls, name));
  const others = allowed.filter((one) => !named.includes(one));
  return [...named, ...evenSample(others, MAX_TOOLS, "safe tools", run)];
}

/** Runs `work` for each tool: concurrently for the safe ones, and one at a time for the others. */
async function forEachTool(
  { client, run }: ProbeContext,
  tools: CallableTool[],
  work: (callable: CallableTool) => Promise<unknown>,
): Promise<void> {
  const unlessFull = async (callable: CallableTool): Promise<unknown> =>
    run.isNearlyFull || work(callable);
  await runConcurrently(
    tools.filter(({ safe }) => safe),
    PROBE_CONCURRENCY,
    unlessFull,
  );
  // Permission to call a tool is not permission to accept the forms that it sends.
  client.acceptsForms = false;
  await runConcurrently(
    tools.filter(({ safe }) => !safe),
    1,
    unlessFull,
  );
  client.acceptsForms = true;
}

/** Calls a tool through any retries and any task. */
async function call(
  { client }: ProbeContext,
  { name, tool, args }: CallableTool,
  meta: () => JsonRecord | undefined = () => undefined,
): Promise<Pick<CallableTool, "resultType" | "ms" | "isSlow">> {
  const start = performance.now();
  const options = (): ProbeRequestOptions => ({ tool, meta: meta() });
  const [first, last] = await requestWithRetries(
    client,
    "tools/call",
    { name, arguments: args },
    options,
  );
  let toolMs = performance.now() - start;
  if (last.result?.resultType === "task") toolMs += await pollAndCancelTask(client, last.result);
  const ms = performance.now() - start;
  return { resultType: first.result?.resultType, ms, isSlow: toolMs >= QUICK_MS };
}

const quickTools = ({ known }: ProbeContext): CallableTool[] =>
  known.callable.filter(({ isSlow, resultType }) => !isSlow || resultType === "input_required");

/** Calls each tool that may be called, asking for progress and for every log message. */
export const validCallsProbe: Probe = {
  name: "tool calls",
  async run(context) {
    const { client, known } = context;
    const level = client.stateless && { [META.logLevel]: "debug" };
    const meta = (): JsonRecord => ({ progressToken: freshToken(), ...level });
    const textual = (): JsonRecord => ({ progressToken: String(freshToken()), ...level });
    known.callable = callablesOf(context);
    await forEachTool(context, known.callable, async (callable) => {
      Object.assign(callable, await call(context, callable, meta));
      if (!callable.mayVaryArguments || callable.isSlow) return;
      // The second call adds the optional arguments, and its token is a string of digits.
      const args = { ...sampleOf(callable.tool.inputSchema, true), ...callable.args };
      await call(context, { ...callable, args }, textual);
    });
  },
};

/** Calls the tools as a client that declares no capabilities and asks for no progress or logs. */
export const bareCallsProbe: Probe = {
  name: "bare calls",
  run(context) {
    const meta = context.client.stateless ? { [META.capabilities]: {} } : undefined;
    return forEachTool(context, quickTools(context), (callable) =>
      call(context, callable, () => meta),
    );
  },
};

/** Leaves `arguments` out, for a few of the tools that need none. */
export const noArgumentsProbe: Probe = {
  name: "no arguments",
  run(context) {
    const argumentless = quickTools(context).filter(
      ({ safe, args, resultType = "complete" }) =>
        safe && members(args).length === 0 && resultType === "complete",
    );
    return forEachTool(context, argumentless.slice(0, PROBE_CONCURRENCY), ({ name, tool }) =>
      context.client.request("tools/call", { name }, { tool }),
    );
  },
};

/** Calls each tool with arguments that break its schema, and a tool that does not exist. */
export const invalidCallsProbe: Probe = {
  name: "invalid calls",
  when: (context) =>
    context.run.calls && (serverDeclares("tools")(context) || context.known.tools.length > 0),
  async run(context) {
    const { client, known } = context;
    await client.request("tools/call", { name: NONEXISTENT.name, arguments: {} });
    const variable = known.callable.filter((callable) => callable.mayVaryArguments);
    await forEachTool(context, variable, async ({ name, tool, args }) => {
      const required = items(dig(tool, "inputSchema", "required"));
      const absent = required.length > 0 ? [undefined] : [];
      const deadline = performance.now() + INVALID_CALLS_MS;
      for (const invalid of [...absent, ...invalidSamples(tool.inputSchema, args)]) {
        await client.request("tools/call", { name, arguments: invalid }, { tool });
        if (performance.now() > deadline) break;
      }
    });
  },
};

/** Sets the lowest log level and then higher ones, and calls the tools at each level. */
export const logLevelsProbe: Probe = {
  name: "log levels",
  when: serverDeclares("logging"),
  async run(context) {
    const { client, run } = context;
    const logged = (): number[] =>
      client.notifications.map((notification) =>
        SPEC_LOG_LEVELS.indexOf(dig(notification, "params", "level")),
      );
    const callAt = async (level: unknown): Promise<void> => {
      if (!client.stateless) await client.request("logging/setLevel", { level });
      const meta = client.stateless ? { [META.logLevel]: level } : undefined;
      await forEachTool(context, quickTools(context), (callable) =>
        call(context, callable, () => meta),
      );
      await client.roundTrip({ meta });
    };
    const tryLevels = async (): Promise<void> => {
      if (!client.stateless) await callAt("debug");
      const ranks = [...new Set(logged())].filter((rank) => rank >= 0);
      // A level just above one that the server logs at also catches an off-by-one comparison.
      const above = ranks.length > 0 ? [Math.min(...ranks) + 1, Math.max(...ranks) + 1] : [];
      for (const rank of new Set(above)) await callAt(SPEC_LOG_LEVELS[rank] ?? "emergency");
      if (client.stateless) {
        const meta = { [META.logLevel]: NONEXISTENT.name };
        const [one] = quickTools(context);
        return void (await (one ? call(context, one, () => meta) : client.roundTrip({ meta })));
      }
      for (const level of [NONEXISTENT.name, ...SPEC_LOG_LEVELS.toReversed()]) {
        await client.request("logging/setLevel", { level });
      }
    };
    await (client.stateless ? tryLevels() : run.exclusively(tryLevels));
  },
};

/**
 * Cancels calls of the slowest tools while they run, and listens for as long as they would take.
 */
export const cancelledCallProbe: Probe = {
  name: "cancelled call",
  async run({ client, known }) {
    const slowest = known.callable
      .filter(
        ({ ms = 0, resultType = "complete" }) => ms >= CANCELLABLE_MS && resultType === "complete",
      )
      .sort((a, b) => Number(b.ms) - Number(a.ms))
      .slice(0, 2);
    await runConcurrently(slowest, 2, async ({ name, tool, args, ms = 0 }) => {
      const meta = { progressToken: freshToken() };
      const request = client.buildRequest("tools/call", { name, arguments: args }, { meta });
      const pending = client.startRequest(request, { tool });
      // Over HTTP the cancellation could otherwise overtake the call.
      await settlesWithin(Math.min(ms / 4, 100), pending.outcome);
      await client.roundTrip();
      if (!pending.open) return;
      await client.cancel(pending);
      await client.roundTrip();
      // In other revisions and transports, a late response is either allowed or cannot arrive.
      if (client.stateless && client.stdio)
        await pause(Math.min(ms + 100, MAX_WAIT_AFTER_CANCEL_MS));
    });
  },
};
