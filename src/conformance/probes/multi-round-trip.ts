import { members, type JsonRecord } from "../../transcript/json.js";
import { NONEXISTENT } from "../../transcript/nonexistent.js";
import type { ProbeClient, ProbeRequestOptions } from "../probe-client/client.js";
import { sampleInputResponses } from "../probe-client/input-responses.js";
import type { ProbeOutcome } from "../probe-client/receiver.js";
import type { Probe } from "./probe.js";

const MAX_ROUNDS = 6;

const needsInput = ({ result }: ProbeOutcome): boolean => result?.resultType === "input_required";

/** Returns the parameters that a correct retry adds to the original request. */
function retryParams({ result }: ProbeOutcome, acceptsForms: boolean): JsonRecord {
  const inputResponses = result?.inputRequests && sampleInputResponses(result, acceptsForms);
  return { inputResponses, requestState: result?.requestState };
}

/** Sends a request, and retries it while it needs input. Returns the first and the last outcome. */
export async function requestWithRetries(
  client: ProbeClient,
  method: string,
  params: JsonRecord,
  options: () => ProbeRequestOptions = () => ({}),
): Promise<[ProbeOutcome, ProbeOutcome]> {
  const first = await client.request(method, params, options());
  let last = first;
  for (let round = 1; round < MAX_ROUNDS && needsInput(last); round++) {
    last = await client.request(
      method,
      { ...params, ...retryParams(last, client.acceptsForms) },
      options(),
    );
  }
  return [first, last];
}

/** Retries with an extra response, with no responses, with a refusal, and with an invalid state. */
export const oddRetriesProbe: Probe = {
  name: "odd retries",
  when: ({ client }) => client.stateless,
  async run({ client, known }) {
    const needingInput = known.callable.filter(({ resultType }) => resultType === "input_required");
    for (const { name, args, tool, safe } of needingInput.slice(0, 3)) {
      const params = { name, arguments: args };
      const extra = { [NONEXISTENT.name]: { action: "decline" } };
      const changes = [
        (first: ProbeOutcome) => ({
          inputResponses: { ...sampleInputResponses(first.result, safe), ...extra },
        }),
        () => ({ inputResponses: {} }),
        () => ({}),
        () => ({ requestState: NONEXISTENT.state }),
      ];
      // A request state may be valid only once, so each retry starts from a new request.
      for (const change of changes) {
        const first = await client.request("tools/call", params, { tool });
        if (!needsInput(first) || members(first.result?.inputRequests).length === 0) break;
        const retry = { ...params, ...retryParams(first, false), ...change(first) };
        await client.request("tools/call", retry, { tool });
      }
    }
  },
};
