import { rulesOf, type Rule } from "./rule.js";

/** The catalogue. */
export const RULES: readonly Rule[] = rulesOf("messages", { side: "both" }, [
  {
    id: "message.envelope",
    level: "must",
    says: "Every message is a well-formed JSON-RPC 2.0 request, notification or response.",
    check({ sent }, verdict) {
      for (const message of sent) {
        verdict.expect(!message.flaw, message, "a well-formed message", message.flaw);
      }
    },
  },
]);
