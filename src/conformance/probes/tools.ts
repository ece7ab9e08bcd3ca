import { dig, items, members, type JsonRecord } from "../../transcript/json.js";
import { NONEXISTENT } from "../../transcript/nonexistent.js";
import { META } from "../../transcript/revisions.js";
import { edgeSamples, otherCase } from "../probe-client/edge-samples.js";
import type { ServerCheckRun } from "../probe-client/run.js";
import { invalidSamples, sampleOf } from "../probe-client/samples.js";
import { runConcurrently } from "../probe-client/time.js";
import { EDGE_VALUES, INVALID_CALLS } from "../rules/cases.js";
import {
  evenSample,
  PROBE_CONCURRENCY,
  serverDeclares,
  type CallableTool,
  type Probe,
  type ProbeContext,
} from "./probe.js";
import {
  briskTools,
  callThrough,
  forEachTool,
  freshToken,
  quickTools,
  retimeSlowTools,
} from "./requests.js";

const MAX_TOOLS = 60;
/** A handshake server's question does not name its call, so this many tools are called alone to see. */
const MAX_ALONE = 12;
/** A tool answers at once if it takes no more than this much longer than the quickest. */
const BRISK_MS = 100;
/** The time for which one tool is called with invalid arguments. */
const INVALID_CALLS_MS = 5000;
/** The time for which one tool is called with arguments at the edges, most of which make it run. */
const EDGE_CALLS_MS = 500;

/** Returns those of the tools that the check may call, each with its arguments. */
export function callablesAmong(tools: JsonRecord[], run: ServerCheckRun): CallableTool[] {
  const named = new Set<CallableTool>();
  const allowed = tools.flatMap((tool): CallableTool[] => {
    const { name, annotations, inputSchema } = tool;
    // Such a tool runs only as one of the experimental tasks of 2025-11-25.
    if (typeof name !== "string" || dig(tool, "execution", "taskSupport") === "required") return [];
    const permission = run.calls.permissionFor(name, annotations);
    if (!permission) return [];
    const { safe, given } = permission;
    const args = typeof given === "object" ? given : sampleOf(inputSchema, false);
    const callable = { name, tool, args, safe, mayVaryArguments: safe || given === true };
    if (given) named.add(callable);
    return [callable];
  });
  const others = allowed.filter((one) => !named.has(one));
  return [...named, ...evenSample(others, MAX_TOOLS, "safe tools", run)];
}

/** Calls each tool that may be called, asking for progress and for every log message. */
export const validCallsProbe: Probe = {
  name: "tool calls",
  async run(context) {
    const { known } = context;
    const level = context.client.stateless && { [META.logLevel]: "debug" };
    const meta = (): JsonRecord => ({ progressToken: freshToken(), ...level });
    const textual = (): JsonRecord => ({ progressToken: String(freshToken()), ...level });
    const all = callablesAmong(known.tools, context.run);
    if (all.length > 0 && !level && serverDeclares("logging")(context))
      await context.client.request("logging/setLevel", { level: "debug" });
    const fatal = await forEachTool(context, all, async (callable) => {
      Object.assign(callable, await callThrough(context.client, callable, meta));
    });
    const survivors = all.filter((one) => !fatal.includes(one));
    const fatalLater = await retimeSlowTools(context, survivors);
    known.callable = survivors.filter((one) => !fatalLater.includes(one));
    const briskMs = BRISK_MS + Math.min(...known.callable.map(({ ms = 0 }) => ms));
    for (const callable of known.callable) callable.lasts = Number(callable.ms) > briskMs;

    // The second call adds the optional arguments, and its token is a string of digits. It overlaps
    // few others, so what comes during it is most likely its own.
    const callAgain = async (callable: CallableTool): Promise<void> => {
      const args = { ...sampleOf(callable.tool.inputSchema, true), ...callable.args };
      const second = await callThrough(context.client, { ...callable, args }, textual);
      if (!context.client.stateless) callable.asks &&= second.asks;
      callable.asksForUrl &&= second.asksForUrl;
      Object.assign(callable, { logs: second.logs, announces: second.announces });
    };
    const variable = known.callable.filter((one) => one.mayVaryArguments && !one.isSlow);
    const alone = variable
      .filter(({ asks }) => asks && !context.client.stateless)
      .slice(0, MAX_ALONE);
    const others = variable.filter((one) => !alone.includes(one));
    const groups = [others.filter(({ lasts }) => !lasts), others.filter(({ lasts }) => lasts)];
    for (const tools of [...groups, ...alone.map((one) => [one])])
      await forEachTool(context, tools, callAgain);
    for (const { name, args, tool, safe, resultType } of known.callable) {
      if (resultType === "input_required")
        known.asking.push({ method: "tools/call", params: { name, arguments: args }, tool, safe });
    }
  },
};

/** Calls the tools as a client that declares no capabilities and asks for no progress or logs. */
export const bareCallsProbe: Probe = {
  name: "bare calls",
  run(context) {
    const meta = context.client.stateless ? { [META.capabilities]: {} } : undefined;
    const tools = briskTools(context, ({ asks, resultType }) => asks || resultType === "task");
    return forEachTool(context, tools, (callable) =>
      callThrough(context.client, callable, () => meta),
    );
  },
};

/** Leaves `arguments` out, for a few of the tools that need none. */
export const noArgumentsProbe: Probe = {
  name: "no arguments",
  run(context) {
    const argumentless = briskTools(context).filter(
      ({ safe, args, resultType = "complete" }) =>
        safe && members(args).length === 0 && resultType === "complete",
    );
    return forEachTool(context, argumentless.slice(0, PROBE_CONCURRENCY), ({ name, tool }) =>
      context.client.request("tools/call", { name }, { tool }),
    );
  },
};

/** Calls a tool with each of these arguments, until its time is up or the server has died. */
function callWithEach(
  { client }: ProbeContext,
  { name, tool, safe }: CallableTool,
  samples: (JsonRecord | undefined)[],
  ms: number,
): Promise<void> {
  const deadline = performance.now() + ms;
  return runConcurrently(samples, safe ? PROBE_CONCURRENCY : 1, async (args) => {
    if (performance.now() < deadline)
      await client.request("tools/call", { name, arguments: args }, { tool });
  });
}

/** Calls each tool with arguments that break its schema, and a tool that does not exist. */
export const invalidCallsProbe: Probe = {
  name: INVALID_CALLS,
  when: (context) =>
    context.run.calls.allowsCalls &&
    (serverDeclares("tools")(context) || context.known.tools.length > 0),
  async run(context) {
    await context.client.request("tools/call", { name: NONEXISTENT.name, arguments: {} });
    const variable = context.known.callable.filter((callable) => callable.mayVaryArguments);
    await forEachTool(context, variable, (callable) => {
      const { inputSchema } = callable.tool;
      const absent = items(dig(inputSchema, "required")).length > 0 ? [undefined] : [];
      const samples = [...absent, ...invalidSamples(inputSchema, callable.args)];
      return callWithEach(context, callable, samples, INVALID_CALLS_MS);
    });
  },
};

/** Calls each quick tool with empty, zero and padded arguments, and in another letter case. */
export const edgeCallsProbe: Probe = {
  name: EDGE_VALUES,
  run(context) {
    const variable = quickTools(context).filter((callable) => callable.mayVaryArguments);
    return forEachTool(context, variable, (callable) => {
      const samples = edgeSamples(callable.tool.inputSchema, callable.args);
      return callWithEach(context, callable, samples, EDGE_CALLS_MS);
    });
  },
};

/** Calls the quickest safe tool by its name in another letter case, and with a space after it. */
export const nearNamesProbe: Probe = {
  name: "near names",
  async run(context) {
    const listed = new Set(context.known.tools.map(({ name }) => name));
    const [quickest] = quickTools(context)
      .filter(({ safe, asks }) => safe && !asks)
      .sort((a, b) => Number(a.ms) - Number(b.ms));
    if (!quickest) return;
    const { name: own, tool, args } = quickest;
    for (const name of [otherCase(own), `${own} `].filter((one) => !listed.has(one)))
      await context.client.request("tools/call", { name, arguments: args }, { tool });
  },
};
