// The ways in which probes send a feature's request: through its retries, and for each tool.
import { dig, members, stringOrJson, type JsonRecord } from "../../transcript/json.js";
import { MARKER } from "../../transcript/nonexistent.js";
import type { ProbeClient, ProbeRequestOptions } from "../probe-client/client.js";
import { sampleInputResponses, type InputAnswer } from "../probe-client/input-responses.js";
import type { PendingProbeRequest, ProbeOutcome } from "../probe-client/receiver.js";
import { DEFAULT_CHECK_TIMEOUT_MS } from "../report.js";
import { forEachItem, PROBE_CONCURRENCY, type CallableTool, type ProbeContext } from "./probe.js";
import { pollAndCancelTask } from "./tasks.js";

/** A request is retried at most this many times. */
export const MAX_ROUNDS = 6;
/** A tool that takes longer than this is not called again and again. */
const QUICK_MS = 1000;
/** A tool that takes longer than this is not called beside other calls. */
const MAX_OVERLAP_MS = 3000;
/** A tool that takes less time than this is too quick for anything to happen while it runs. */
export const LASTING_MS = 20;

/** Raises a limit in step with a timeout that is above the default, as it is on a slow machine. */
export const scaled = (ms: number, { timeouts }: ProbeClient): number =>
  ms * Math.max(1, timeouts.ms / DEFAULT_CHECK_TIMEOUT_MS);

let tokens = 0;

/** Returns a progress token that no other request of the check has. */
export const freshToken = (): number => ++tokens;

/** Returns a text that no other request in flight has, by which a rule can tell whose a result is. */
export const freshMarker = (): string => MARKER + String(freshToken() % 10_000).padStart(4, "0");

/** Whether a notification announces that a list or a resource has changed. */
export function isAnnouncement({ method }: JsonRecord): boolean {
  return /(_changed|\/updated)$/.test(stringOrJson(method));
}

/** Whether a stateless server wants input before it answers. */
export function needsInput({ result }: ProbeOutcome): boolean {
  return result?.resultType === "input_required";
}

/** Returns the parameters that a correct retry adds to the original request. */
export function retryParams({ result }: ProbeOutcome, answer: InputAnswer): JsonRecord {
  const inputResponses = result?.inputRequests && sampleInputResponses(result, answer);
  return { inputResponses, requestState: result?.requestState };
}

/** Sends a request, and retries it while it needs input. Returns the outcome of each round. */
export async function requestWithRetries(
  client: ProbeClient,
  method: string,
  params: JsonRecord,
  options: () => ProbeRequestOptions = () => ({}),
): Promise<[ProbeOutcome, ...ProbeOutcome[]]> {
  let last = await client.request(method, params, options());
  const outcomes: [ProbeOutcome, ...ProbeOutcome[]] = [last];
  while (outcomes.length < MAX_ROUNDS && needsInput(last)) {
    const retry = { ...params, ...retryParams(last, client.answer) };
    outcomes.push((last = await client.request(method, retry, options())));
  }
  return outcomes;
}

/** Calls a tool through any retries and any task, and returns what the call showed. */
export async function callThrough(
  client: ProbeClient,
  { name, tool, args }: CallableTool,
  meta: () => JsonRecord | undefined = () => undefined,
): Promise<Omit<CallableTool, "name" | "tool" | "args" | "safe" | "mayVaryArguments">> {
  const start = performance.now();
  const [asked, notified] = [client.inputRequests.length, client.notifications.length];
  const ownTokens = new Set<unknown>();
  const options = (): ProbeRequestOptions => {
    const own = meta();
    if (own?.progressToken !== undefined) ownTokens.add(own.progressToken);
    return { tool, meta: own };
  };
  const rounds = await requestWithRetries(client, "tools/call", { name, arguments: args }, options);
  const last = rounds.at(-1)?.result;
  let toolMs = performance.now() - start;
  if (last?.resultType === "task") toolMs += await pollAndCancelTask(client, last);
  const meanwhile = client.notifications.slice(notified);
  const questions = [
    ...client.inputRequests.slice(asked),
    ...rounds.flatMap(({ result }) =>
      members(result?.inputRequests).map(([, question]) => question),
    ),
  ];
  return {
    resultType: rounds[0].result?.resultType,
    ms: performance.now() - start,
    isSlow: toolMs >= scaled(QUICK_MS, client),
    asks: needsInput(rounds[0]) || questions.length > 0,
    asksForUrl: questions.some((question) => dig(question, "params", "mode") === "url"),
    logs: meanwhile.some(({ method }) => method === "notifications/message"),
    announces: meanwhile.some(isAnnouncement),
    reportsProgress: meanwhile.some((one) => ownTokens.has(dig(one, "params", "progressToken"))),
  };
}

/** Starts a call without waiting for its response. */
export function startCall(
  client: ProbeClient,
  { name, tool, args }: CallableTool,
  options: ProbeRequestOptions = {},
): PendingProbeRequest {
  const request = client.buildRequest("tools/call", { name, arguments: args }, options);
  return client.startRequest(request, { tool, ...options });
}

/**
 * Runs `work` for each tool: concurrently for the safe ones, and one at a time for the others.
 * Returns the tools that made the server die or hang.
 */
export async function forEachTool(
  context: ProbeContext,
  tools: CallableTool[],
  work: (callable: CallableTool) => Promise<unknown>,
): Promise<CallableTool[]> {
  const [safe, others] = [tools.filter((one) => one.safe), tools.filter((one) => !one.safe)];
  const fatal = await forEachItem(context, safe, PROBE_CONCURRENCY, work);
  return [...fatal, ...(await declining(context, () => forEachItem(context, others, 1, work)))];
}

/** Declines every form while `work` runs. Permission to call a tool is not permission to confirm. */
export async function declining<Value>(
  context: Pick<ProbeContext, "client">,
  work: () => Promise<Value>,
): Promise<Value> {
  const { answer } = context.client;
  context.client.answer = "decline";
  try {
    return await work();
  } finally {
    context.client.answer = answer;
  }
}

/**
 * Times the slow tools once more, with the same arguments. A server that loads its code or opens a
 * connection at the first call is slow only then. The slowest tools are not worth a second wait.
 */
export function retimeSlowTools(
  context: ProbeContext,
  tools: CallableTool[],
): Promise<CallableTool[]> {
  const { client } = context;
  const slow = tools.filter(
    ({ isSlow, ms, resultType }) =>
      isSlow && Number(ms) < scaled(MAX_OVERLAP_MS, client) && resultType !== "task",
  );
  return forEachTool(context, slow, async (callable) => {
    const { ms, isSlow } = await callThrough(client, callable);
    Object.assign(callable, { ms, isSlow });
  });
}

/** Returns the tools that may be called again and again. */
export function quickTools({ known }: ProbeContext): CallableTool[] {
  return known.callable.filter(
    ({ isSlow, resultType }) => !isSlow || resultType === "input_required",
  );
}

/** Returns the tools that answer at once, and those of the other quick ones that `matters` picks. */
export function briskTools(
  context: ProbeContext,
  matters?: (callable: CallableTool) => unknown,
): CallableTool[] {
  return quickTools(context).filter((one) => !one.lasts || matters?.(one));
}

/** Returns the tools whose calls can overlap, those with progress first and then the slowest. */
export function lastingTools({ known, client }: ProbeContext): CallableTool[] {
  return known.callable
    .filter(
      ({ ms = Infinity, resultType = "complete" }) =>
        ms < scaled(MAX_OVERLAP_MS, client) && resultType === "complete",
    )
    .sort(
      (a, b) =>
        Number(b.reportsProgress) - Number(a.reportsProgress) || Number(b.ms) - Number(a.ms),
    );
}

/** Returns the value at a path in the parameters of each notification with this method. */
export function notifiedValues(client: ProbeClient, method: string, name: string): unknown[] {
  return client.notifications
    .filter((notification) => notification.method === method)
    .map((notification) => dig(notification, "params", name));
}
