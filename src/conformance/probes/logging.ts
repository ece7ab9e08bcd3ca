import { NONEXISTENT } from "../../transcript/nonexistent.js";
import { META, SPEC_LOG_LEVELS } from "../../transcript/revisions.js";
import { serverDeclares, type CallableTool, type Probe, type ProbeContext } from "./probe.js";
import { briskTools, callThrough, forEachTool, notifiedValues, quickTools } from "./requests.js";

const INVALID_LEVELS = [NONEXISTENT.name, "DEBUG", "warn", ""];

async function callAt(context: ProbeContext, level: unknown, tools: CallableTool[]): Promise<void> {
  const { stateless } = context.client;
  if (!stateless) await context.client.request("logging/setLevel", { level });
  const meta = stateless ? { [META.logLevel]: level } : undefined;
  await forEachTool(context, tools, (callable) =>
    callThrough(context.client, callable, () => meta),
  );
  await context.client.roundTrip({ meta });
}

async function tryLevels(context: ProbeContext): Promise<void> {
  const ranks = [...new Set(notifiedValues(context.client, "notifications/message", "level"))]
    .map((level) => SPEC_LOG_LEVELS.indexOf(level))
    .filter((rank) => rank >= 0);
  // A level just above one that the server logs at also catches an off-by-one comparison. At the
  // highest level, a comparison of the names in place of their ranks lets most messages through.
  const above = ranks.length > 0 ? [Math.min(...ranks) + 1, Math.max(...ranks) + 1, Infinity] : [];
  const levels = [...new Set(above.map((rank) => SPEC_LOG_LEVELS[rank] ?? "emergency"))];
  for (const level of levels)
    await callAt(
      context,
      level,
      briskTools(context, ({ logs }) => logs && level === (levels[1] ?? levels[0])),
    );
  const { client } = context;
  if (!client.stateless) {
    for (const level of [...INVALID_LEVELS, ...SPEC_LOG_LEVELS.toReversed()])
      await client.request("logging/setLevel", { level });
    return;
  }
  const [quickest] = quickTools(context)
    .filter(({ safe }) => safe)
    .sort((a, b) => Number(a.ms) - Number(b.ms));
  for (const level of INVALID_LEVELS) {
    const meta = { [META.logLevel]: level };
    await (quickest ? callThrough(client, quickest, () => meta) : client.roundTrip({ meta }));
  }
}

/** Calls the tools at levels above those that the server has logged at, and sets invalid levels. */
export const logLevelsProbe: Probe = {
  name: "log levels",
  when: serverDeclares("logging"),
  run: tryLevels,
};
