// Probes of the requests for input that a server makes, in either era.
import type { JsonRecord } from "../../transcript/json.js";
import { META } from "../../transcript/revisions.js";
import type { ProbeClient } from "../probe-client/client.js";
import { partialClientCapabilities, type InputAnswer } from "../probe-client/input-responses.js";
import { runConcurrently } from "../probe-client/time.js";
import { PROBE_CONCURRENCY, type AskingRequest, type Probe, type ProbeContext } from "./probe.js";
import { quickTools, requestWithRetries } from "./requests.js";

const MAX_REQUESTS = 12;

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
