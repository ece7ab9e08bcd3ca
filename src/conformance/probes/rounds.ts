import { members, type JsonRecord } from "../../transcript/json.js";
import { MADE_UP } from "../../transcript/made-up.js";
import { answersTo } from "../probe-client/answers.js";
import type { Caller, Manner } from "../probe-client/caller.js";
import type { Answer } from "../probe-client/line.js";
import type { Probe } from "./probe.js";

const MOST_ROUNDS = 6;

const needsInput = ({ result }: Answer): boolean => result?.resultType === "input_required";

/** Returns the parameters that a correct retry adds to the original request. */
function retryOf({ result }: Answer, consents: boolean): JsonRecord {
  const inputResponses = result?.inputRequests && answersTo(result, consents);
  return { inputResponses, requestState: result?.requestState };
}

/** Sends a request, and retries it while it needs input. Returns the first and the last outcome. */
export async function converse(
  caller: Caller,
  method: string,
  params: JsonRecord,
  manner: () => Manner = () => ({}),
): Promise<[Answer, Answer]> {
  const first = await caller.ask(method, params, manner());
  let last = first;
  for (let round = 1; round < MOST_ROUNDS && needsInput(last); round++) {
    last = await caller.ask(method, { ...params, ...retryOf(last, caller.consents) }, manner());
  }
  return [first, last];
}

/** Retries with an extra response, with no responses, with a refusal, and with an invalid state. */
export const oddRetries: Probe = {
  name: "odd retries",
  when: ({ caller }) => caller.stateless,
  async run({ caller, known }) {
    const asking = known.callable.filter(({ outcome }) => outcome === "input_required");
    for (const { name, args, tool, safe } of asking.slice(0, 3)) {
      const params = { name, arguments: args };
      const extra = { [MADE_UP.name]: { action: "decline" } };
      const changes = [
        (asked: Answer) => ({ inputResponses: { ...answersTo(asked.result, safe), ...extra } }),
        () => ({ inputResponses: {} }),
        () => ({}),
        () => ({ requestState: MADE_UP.state }),
      ];
      // A request state may be valid only once, so each retry starts from a new request.
      for (const change of changes) {
        const asked = await caller.ask("tools/call", params, { tool });
        if (!needsInput(asked) || members(asked.result?.inputRequests).length === 0) break;
        const retry = { ...params, ...retryOf(asked, false), ...change(asked) };
        await caller.ask("tools/call", retry, { tool });
      }
    }
  },
};
