// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/mrtr
import { members, writeJson, type JsonRecord } from "../../transcript/json.js";
import { NONEXISTENT } from "../../transcript/nonexistent.js";
import { META } from "../../transcript/revisions.js";
import type { ProbeRequestOptions } from "../probe-client/client.js";
import { edgeSamples } from "../probe-client/edge-samples.js";
import { sampleInputResponses, type InputAnswer } from "../probe-client/input-responses.js";
import type { ProbeOutcome } from "../probe-client/receiver.js";
import { withDamagedSignature, withEditedContent } from "../request-state.js";
import {
  forEachItem,
  PROBE_CONCURRENCY,
  type AskingRequest,
  type Probe,
  type ProbeContext,
} from "./probe.js";
import { MAX_ROUNDS, needsInput, retryParams } from "./requests.js";

const MAX_REQUESTS = 6;

const answerFor = ({ safe }: AskingRequest): InputAnswer => (safe ? "accept" : "decline");

function send(
  { client }: ProbeContext,
  asking: AskingRequest,
  more?: JsonRecord,
  options?: ProbeRequestOptions,
): Promise<ProbeOutcome> {
  return client.request(
    asking.method,
    { ...asking.params, ...more },
    { tool: asking.tool, ...options },
  );
}

/** Returns a probe that runs `work` for a few of the requests that ask for input. */
function forEachAsking(
  name: string,
  work: (context: ProbeContext, asking: AskingRequest) => Promise<unknown>,
): Probe {
  return {
    name,
    when: ({ known }) => known.asking.length > 0,
    run: (context) =>
      forEachItem(context, context.known.asking.slice(0, MAX_REQUESTS), PROBE_CONCURRENCY, (one) =>
        work(context, one),
      ),
  };
}

/**
 * Starts a request anew, since a state may be valid only once, and answers up to `rounds` rounds.
 * Returns each `input_required` outcome.
 */
async function answerRounds(
  context: ProbeContext,
  asking: AskingRequest,
  rounds: number,
): Promise<ProbeOutcome[]> {
  const outcomes: ProbeOutcome[] = [];
  for (let last = await send(context, asking); needsInput(last);) {
    if (outcomes.push(last) > rounds) break;
    last = await send(context, asking, retryParams(last, answerFor(asking)));
  }
  return outcomes;
}

/** Retries with an extra response, with too few, with malformed ones, and with a refusal. */
export const oddRetriesProbe = forEachAsking("odd retries", async (context, asking) => {
  const responses = (first: ProbeOutcome): JsonRecord =>
    sampleInputResponses(first.result, answerFor(asking));
  const changes: ((first: ProbeOutcome) => JsonRecord)[] = [
    (first) => ({
      inputResponses: { ...responses(first), [NONEXISTENT.name]: { action: "decline" } },
    }),
    () => ({ inputResponses: {} }),
    () => ({ inputResponses: undefined }),
    (first) => ({ inputResponses: Object.fromEntries(members(responses(first)).slice(0, -1)) }),
    (first) => ({
      inputResponses: Object.fromEntries(members(responses(first)).map(([key]) => [key, 7])),
    }),
    () => ({}),
    () => ({ requestState: NONEXISTENT.state }),
    () => ({ requestState: "" }),
  ];
  for (const change of changes) {
    const [first] = await answerRounds(context, asking, 0);
    if (!first || members(first.result?.inputRequests).length === 0) return;
    await send(context, asking, { ...retryParams(first, "decline"), ...change(first) });
  }
  // A retry is a request of its own. Its capabilities and its headers count, and not the first one's.
  const fewer = { meta: { [META.capabilities]: {} } };
  const misnamed = context.client.http ? [{ headers: { "mcp-name": NONEXISTENT.name } }] : [];
  for (const [index, options] of [fewer, fewer, ...misnamed].entries()) {
    const [first] = await answerRounds(context, asking, 0);
    const unanswered = index === 0 && { inputResponses: {} };
    if (first)
      await send(
        context,
        asking,
        { ...retryParams(first, answerFor(asking)), ...unanswered },
        options,
      );
  }
  // Two calls may wait for their input at once, and the older may be retried first.
  const waiting = [await send(context, asking), await send(context, asking)].filter(needsInput);
  for (const first of waiting) await send(context, asking, retryParams(first, answerFor(asking)));
});

/** Sends the last retry of a request with its state altered. */
export const alteredStateProbe = forEachAsking("altered state", async (context, asking) => {
  const rounds = await answerRounds(context, asking, MAX_ROUNDS);
  const supplied = writeJson([
    asking.params,
    rounds.map(({ result }) => sampleInputResponses(result, "accept")),
  ]);
  const alterations = (state: unknown): string[] =>
    typeof state === "string"
      ? [
          NONEXISTENT.state,
          ...withDamagedSignature(state),
          ...(asking.safe ? withEditedContent(state, supplied) : []),
        ]
      : [];
  if (rounds.length > MAX_ROUNDS) return;
  for (const index of alterations(rounds.at(-1)?.result?.requestState).keys()) {
    const last = (await answerRounds(context, asking, rounds.length - 1)).at(-1);
    const requestState = alterations(last?.result?.requestState)[index];
    if (!last || requestState === undefined) return;
    await send(context, asking, { ...retryParams(last, answerFor(asking)), requestState });
  }
});

/** Sends a request's state with another request: another tool, or other arguments. */
export const foreignStateProbe: Probe = {
  name: "foreign state",
  async run(context) {
    const safe = context.known.asking.filter((one) => one.safe).slice(0, MAX_REQUESTS);
    for (const [index, giver] of safe.entries()) {
      const variants = edgeSamples(giver.tool?.inputSchema, Object(giver.params.arguments)).slice(
        0,
        3,
      );
      const takers = [
        ...variants.map((args) => ({ ...giver, params: { ...giver.params, arguments: args } })),
        safe[(index + 1) % safe.length] ?? giver,
      ];
      // Only the last retry shows whether a state is accepted. After an earlier one, a server that
      // asks again may have gone on, or may have started anew.
      const rounds = (await answerRounds(context, giver, MAX_ROUNDS)).length;
      for (const taker of takers.filter((one) => one !== giver)) {
        const given = (await answerRounds(context, giver, rounds - 1)).at(-1);
        const asked = (await answerRounds(context, taker, rounds - 1)).at(-1);
        const requestState = given?.result?.requestState;
        if (asked && requestState)
          await send(context, taker, { ...retryParams(asked, "accept"), requestState });
      }
    }
  },
};
