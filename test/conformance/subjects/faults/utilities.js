// Faults in logging, progress and cancellation.
import {
  BARE,
  CALLS,
  call,
  DONE,
  errorWith,
  fault,
  only,
  instead,
  key,
  MODERN,
  notice,
  offer,
  STDIO,
} from "./make.js";

const PROGRESS = "notifications/progress";

/**
 * Keeps a call running until it is cancelled, so that no timer races the checker. The checker gives
 * the id 0 to one of the calls that it cancels.
 */
function whenCancelled(react) {
  return {
    ...STDIO,
    tools: ["work"],
    onReceive(text, send) {
      if (/"requestId":0\b/.test(text))
        react((outcome) => send({ jsonrpc: "2.0", id: 0, ...outcome }));
      return text.includes('"id":0,"method":"tools/call"');
    },
  };
}

export const utilityFaults = [
  fault(
    "logging.shape",
    "warn",
    CALLS,
    only("media"),
    call("notifications/message", ({ params }) => (params.level = "warn")),
  ),
  fault(
    "logging.declared",
    "undeclared",
    CALLS,
    only("media"),
    offer((all) => delete all.logging),
  ),
  fault("logging.level", "ignored", [CALLS, "log levels"], only("media"), { omits: "levels" }),
  fault("logging.requested", "unasked", BARE, only("media"), { omits: "asking for logs" }),
  fault(
    "logging.invalid-level",
    "-32603",
    "log levels",
    only("media"),
    instead(errorWith("No such level"), -32603),
  ),
  fault("logging.invalid-level", "an empty one is taken for none", "log levels", {
    in: [MODERN],
    onCall: ({ params: { _meta = {} } }) => void (_meta[key("logLevel")] ||= undefined),
  }),
  fault(
    "progress.shape",
    "text",
    CALLS,
    only("work"),
    call(PROGRESS, ({ params }) => (params.total = "4")),
  ),
  fault(
    "progress.token",
    "as text",
    CALLS,
    only("work"),
    call(PROGRESS, ({ params }) => (params.progressToken += "")),
  ),
  fault(
    "progress.increases",
    "stuck",
    CALLS,
    only("work"),
    call(PROGRESS, ({ params }) => (params.progress = 1)),
  ),
  fault("progress.stops", "late", [CALLS, "last words"], only("work"), STDIO, {
    onSend(message, { method, params }, peer) {
      if (params?.name === "work") peer.token = params._meta?.progressToken;
      const late = notice("progress", { progressToken: peer.token, progress: 9 });
      return peer.token && /^(ping|server)/.test(method) ? [late, message] : undefined;
    },
  }),
  fault(
    "cancel.no-response",
    "answers",
    [CALLS, "cancelled call"],
    { in: [MODERN] },
    // An answer that came sooner could have crossed the cancellation.
    whenCancelled((answer) => process.stdin.once("end", () => answer({ result: DONE }))),
  ),
  fault(
    "cancel.no-response",
    "says that it obeyed",
    [CALLS, "cancelled call"],
    whenCancelled((answer) => answer({ error: { code: 0, message: "Cancelled" } })),
  ),
  fault("progress.token", "the id in place of a falsy one", [CALLS, "overlapping calls"], {
    tools: ["work"],
    onCall: (call) => void (call.progressToken === 0 && (call.progressToken = call.id)),
  }),
];
