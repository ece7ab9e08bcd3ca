// Probes of the requests for input that a server makes, in either era.
import type { JsonRecord } from "../../transcript/json.js";
import { META } from "../../transcript/revisions.js";
import type { ProbeClient } from "../probe-client/client.js";
import { partialClientCapabilities, type InputAnswer } from "../probe-client/input-responses.js";
import type { PendingProbeRequest } from "../probe-client/receiver.js";
import { deferred, pause, runConcurrently, settlesWithin } from "../probe-client/time.js";
import {
  inSession,
  PROBE_CONCURRENCY,
  type AskingRequest,
  type CallableTool,
  type Probe,
  type ProbeContext,
} from "./probe.js";
import {
  callThrough,
  freshMarker,
  quickTools,
  requestWithRetries,
  scaled,
  startCall,
} from "./requests.js";

const MAX_REQUESTS = 12;
/** A call gets this much longer than it took at first, to ask or to finish. */
const ASKING_MS = 300;
const MARKER_KEY = "com.example.tenon-check/marker";

const askingMs = (client: ProbeClient, { ms }: CallableTool): number =>
  scaled(ASKING_MS, client) + Number(ms);

/** Returns the requests that have asked for input, or have become a task. */
function askingRequests(context: ProbeContext): AskingRequest[] {
  const calls = quickTools(context)
    .filter(({ asks, resultType }) => (asks && !context.client.stateless) || resultType === "task")
    .map(({ name, args, tool, safe }) => ({
      method: "tools/call",
      params: { name, arguments: args },
      tool,
      safe,
    }));
  return [...context.known.asking, ...calls].slice(0, MAX_REQUESTS);
}

function sendAll(client: ProbeClient, requests: AskingRequest[], meta?: JsonRecord): Promise<void> {
  return runConcurrently(requests, PROBE_CONCURRENCY, ({ method, params, tool }) =>
    requestWithRetries(client, method, params, () => ({ tool, meta })),
  );
}

/** Makes the requests that ask for input as clients that can give only some kinds of it. */
export const partialCapabilitiesProbe: Probe = {
  name: "partial capabilities",
  when: (context) => context.isNewestOfEra && askingRequests(context).length > 0,
  async run(context) {
    const { client } = context;
    const requests = askingRequests(context);
    const answer = requests.every(({ safe }) => safe) ? "accept" : "decline";
    const sets = partialClientCapabilities(client.revision);
    if (client.stateless) {
      client.answer = answer;
      for (const set of [...sets, {}])
        await sendAll(client, requests, { [META.capabilities]: set });
      client.answer = "accept";
      return;
    }
    await runConcurrently(sets, sets.length, async (set) => {
      const other = await context.openAnother(set);
      if (!other) return;
      other.answer = answer;
      await sendAll(other, requests);
      await other.close();
    });
  },
};

/** Declines the server's questions, dismisses them, answers them wrongly, and fails on them. */
export const otherAnswersProbe: Probe = {
  name: "other answers",
  async run(context) {
    const { client } = context;
    const requests = askingRequests(context).filter(({ safe }) => safe);
    const answers: InputAnswer[] = ["decline", "cancel", "invalid"];
    // A stateless client that fails simply does not retry.
    for (const answer of client.stateless ? answers : [...answers, "error" as const]) {
      client.answer = answer;
      // One at a time, so that the rules can tell which call a question belongs to.
      for (const request of requests) await sendAll(client, [request]);
    }
    client.answer = "accept";
  },
};

/** A call whose question has not been answered yet. */
interface OpenQuestion {
  client: ProbeClient;
  pending: PendingProbeRequest;
  /** Whether the call is running, and is not waiting for an answer that has been held back. */
  mayAsk(): boolean;
  /** Answers the call's questions, those that have come and those that will. */
  answer(): void;
}

/**
 * Starts a call, and waits until it has asked. Its answers will hold a text of its own. A question
 * does not name its call, so it gets that text only if none of the `open` calls can have asked it.
 */
async function openQuestion(
  client: ProbeClient,
  callable: CallableTool,
  open: OpenQuestion[],
): Promise<OpenQuestion> {
  const marker = freshMarker();
  const held: (() => void)[] = [];
  const asked = deferred();
  const replyTo = (request: JsonRecord): (() => void) => {
    const isOwn = !open.some(
      (other) => other.client === client && other.pending !== pending && other.mayAsk(),
    );
    return () => client.respondTo(request, isOwn ? marker : undefined);
  };
  client.onInputRequest = (request) => asked.resolve(void held.push(replyTo(request)));
  const pending = startCall(client, callable, { meta: { [MARKER_KEY]: marker } });
  // A server may serve one call at a time, so the wait is short.
  await settlesWithin(askingMs(client, callable), Promise.race([asked.promise, pending.outcome]));
  // The response shows that the server is not blocked, and that any further questions have come.
  await client.roundTrip({ ms: client.timeouts.ms / 4 });
  const answer = (): void => {
    client.onInputRequest = (request) => replyTo(request)();
    for (const reply of held.splice(0)) reply();
  };
  return { client, pending, answer, mayAsk: () => pending.open && held.length === 0 };
}

/**
 * Leaves questions open while it pings and while other calls ask theirs, and answers the newest
 * first. Over HTTP those are in two new sessions, where the server's ids may well be the same.
 */
export const openQuestionsProbe: Probe = {
  name: "open questions",
  when: ({ client }) => !client.stateless,
  async run(context) {
    const { client } = context;
    const asking = quickTools(context).filter(({ safe, asks }) => safe && asks);
    const [callable] = asking.sort((a, b) => Number(a.lasts) - Number(b.lasts));
    if (!callable) return;
    const others = client.http
      ? [
          await context.openAnother(client.capabilities),
          await context.openAnother(client.capabilities),
        ]
      : [];
    const open: OpenQuestion[] = [];
    for (const one of [client, client, ...others])
      if (one) open.push(await openQuestion(one, callable, open));
    for (const { answer, pending } of open.toReversed()) {
      answer();
      await settlesWithin(askingMs(client, callable), pending.outcome);
    }
    await Promise.all(open.map(({ pending }) => pending.outcome));
    // The answer to a question may cross the cancellation of its call.
    const { pending, answer } = await openQuestion(client, callable, open);
    if (pending.open) await client.cancel(pending);
    await client.roundTrip();
    answer();
    await pause(0);
    await client.roundTrip();
    client.onInputRequest = undefined;
    await Promise.all(others.map((one) => one?.close()));
  },
};

/** Agrees to open a URL, while another session listens. The call may then wait, and is cancelled. */
export const consentProbe: Probe = {
  name: "consent to a URL",
  async run(context) {
    const { client } = context;
    const tools = quickTools(context).filter(
      ({ safe, asks, asksForUrl }) => safe && asks && asksForUrl,
    );
    if (tools.length === 0) return;
    const other = inSession(context) ? await context.openAnother(client.capabilities) : undefined;
    client.answer = "consent";
    await runConcurrently(tools, PROBE_CONCURRENCY, async (callable) => {
      if (client.stateless) return callThrough(client, callable);
      const pending = startCall(client, callable);
      if (!(await settlesWithin(askingMs(client, callable), pending.outcome)))
        await client.cancel(pending);
    });
    client.answer = "accept";
    await other?.roundTrip();
    await other?.close();
  },
};
