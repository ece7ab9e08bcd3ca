// Ways to write a fault of the model client.
import { get } from "node:http";
import { HTTP } from "./make.js";

export const omits = (duty) => ({ omits: duty });
export const edits = (method, change) => ({
  onSend: (message) => void (message.method === method && change(message.params ?? {}, message)),
});
export const adds = (...more) => ({
  onSend: (message) => (message.method === "tools/list" ? [message, ...more] : undefined),
});
export const answers = (change) => ({
  onSend(message) {
    for (const answer of [
      message.result ?? {},
      ...Object.values(message.params?.inputResponses ?? {}),
    ])
      change(answer);
  },
});
export const without = (header) => ({ ...HTTP, head: (headers) => delete headers[header] });
export const refuses = (method, code) => ({
  onReceive: ({ id, method: asked }, send) =>
    asked?.includes(method) && send({ id, error: { code, message: "No" } }),
});
export const diesOf = (picks) => ({ onReceive: (message) => picks(message) && process.exit(1) });
/** Fetches the links to the mock server that a member with this name holds. */
export const fetches = (member) => ({
  ...HTTP,
  onReceive(message) {
    JSON.stringify(message, (name, value) => {
      if (name === member && value.startsWith("http://127.0.0.1:"))
        get(value, { agent: false }, (response) => response.resume());
      return value;
    });
  },
});
