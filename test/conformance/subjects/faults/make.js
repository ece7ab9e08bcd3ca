// Ways to write a fault of the model server.
import { once } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";

export { key, MODERN } from "../protocol.js";

export const OLD = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
export const STDIO = { over: ["stdio"] };
export const HTTP = { over: ["http"] };
/** The check may call the tool that changes the lists. */
export const GROWS = { calls: { grow: {} }, tools: ["grow"] };
/** The server lists only the tool that has the fault, which keeps the check short. */
export const only = (tool) => ({ tools: [tool] });

/** A fault that breaks `rule`, and that the last of the `probes` exposes. */
export function fault(rule, what, probes, ...options) {
  return Object.assign({ name: `${rule}: ${what}`, rule, probes: [probes].flat() }, ...options);
}

const matches = (wanted, { method, params }) => wanted === method || wanted === params?.name;

/** Changes the results of one method, or of one tool. */
export const result = (wanted, change) => ({
  onSend(message, request, peer) {
    if (message.result && matches(wanted, request)) change(message.result, request, peer);
  },
});

/** Changes the notifications and requests with one method. */
export const call = (method, change) => ({
  onSend: (message, request, peer) =>
    message.method === method ? change(message, request, peer) : undefined,
});

/** Gives another outcome in place of the responses that `picks` selects. */
export const instead = (picks, outcome) => ({
  onSend(message, request, peer) {
    if (message.method || !picks(message, request, peer)) return undefined;
    const refusal = { error: { code: outcome, message: "No" } };
    return [
      {
        jsonrpc: "2.0",
        id: message.id,
        ...(typeof outcome === "number" ? refusal : { result: outcome }),
      },
    ];
  },
});

/** Selects the responses to one method or tool. */
export const to = (wanted) => (_, request) => matches(wanted, request);

/** Selects the errors with this text, in answer to this method. */
export const errorWith = (text, method) => (message, request) =>
  message.error?.message === text && request.method === (method ?? request.method);

/** Selects the errors with this code. */
export const coded = (code) => (message) => message.error?.code === code;

/** Sends more messages before each response to one method. */
export const before = (wanted, ...more) => ({
  onSend: (message, request) =>
    !message.method && request.method === wanted ? [...more, message] : undefined,
});

/** Changes the server's capabilities, in either era. */
export const offer = (change) => ({
  onSend: (message) => void (message.result?.capabilities && change(message.result.capabilities)),
});

/** Changes a question of one kind and mode, in either era. */
export const question = (method, change, mode) => ({
  onSend(message) {
    const embedded = Object.values(message.result?.inputRequests ?? {});
    for (const one of [message, ...embedded])
      if (one.method === method && one.params.mode === mode) change(one.params);
  },
});

/** Changes the head of the HTTP responses that `picks` selects. */
export const head = (picks, change) => ({
  ...HTTP,
  head(head, request) {
    if (!picks(head, request)) return;
    if (typeof change === "number") head.status = change;
    else change(head.headers);
  },
});

export const notice = (name, params) => ({
  jsonrpc: "2.0",
  method: `notifications/${name}`,
  params,
});
export const ping = { jsonrpc: "2.0", id: "own", method: "ping" };
export const CALLS = "tool calls";
export const BARE = [CALLS, "bare calls"];
export const LISTENS = ["event streams", "subscribe", CALLS];
export const DONE = { resultType: "complete", content: [] };

/**
 * Holds a call back until something else has happened, so that no timer races the checker. Another
 * probe may make a like call and nothing more, so the wait has a generous limit.
 */
export async function until(shared, hasHappened) {
  const signal = AbortSignal.timeout(2500);
  while (!hasHappened() && !signal.aborted)
    await once(shared, "change", { signal }).catch(() => {});
  await nextTurn();
}
