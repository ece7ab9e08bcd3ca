import { dig, stringify } from "./json.js";
import { opposite, type Side } from "./transcript.js";

const FROM_SERVER =
  /^(sampling\/|elicitation\/|roots\/list$|notifications\/(message|progress|resources|tools|prompts|subscriptions|elicitation|tasks))/;

/**
 * A bare log does not say who sent each line. The method tells, and a response comes from the side
 * that did not ask. A ping, a cancellation and an unknown method are taken to be the client's.
 */
export function senderGuesser(): (value: unknown) => Side {
  const waiting = new Map<string, Side[]>();
  const guess = (message: unknown): Side => {
    const method = dig(message, "method");
    const id = dig(message, "id");
    const askers = waiting.get(stringify(id)) ?? [];
    // Both sides may have the same id open. The later request is nested, so it is answered first.
    if (typeof method !== "string") return opposite(askers.pop() ?? "client");
    const from = FROM_SERVER.test(method) ? "server" : "client";
    if (id !== undefined) {
      askers.push(from);
      waiting.set(stringify(id), askers);
    }
    return from;
  };
  return (value) => (Array.isArray(value) ? (value.map(guess)[0] ?? "client") : guess(value));
}
