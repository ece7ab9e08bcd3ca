// Faults in asking for input, and in what is done with the answers.
import {
  BARE,
  CALLS,
  call,
  DONE,
  fault,
  only,
  instead,
  MODERN,
  OLD,
  question,
  result,
} from "./make.js";

const ASKS = only("ask");
const PARTIAL = [CALLS, "partial capabilities"];
const CONSENT = [CALLS, "consent to a URL"];
const ANSWERS = [CALLS, "other answers"];
/** These revisions divide elicitation and sampling into parts that a client declares. */
const WITH_PARTS = { in: [...OLD.slice(-1), MODERN] };
const omits = (duty) => ({ ...ASKS, omits: duty });
const says =
  (text) =>
  ({ result }) =>
    result?.content?.[0].text === text;

export const questionFaults = [
  fault(
    "elicitation.shape",
    "nested",
    CALLS,
    ASKS,
    question(
      "elicitation/create",
      ({ requestedSchema }) => (requestedSchema.properties.name.type = "object"),
    ),
  ),
  fault("elicitation.declared", "unasked", BARE, ASKS, { omits: "elicitation" }),
  fault(
    "elicitation.no-secrets",
    "a password",
    CALLS,
    ASKS,
    question(
      "elicitation/create",
      ({ requestedSchema }) => (requestedSchema.properties.password = { type: "string" }),
    ),
  ),
  fault(
    "sampling.shape",
    "no maxTokens",
    CALLS,
    ASKS,
    question("sampling/createMessage", (params) => delete params.maxTokens),
  ),
  fault("sampling.declared", "unasked", BARE, ASKS, { omits: "sampling" }),
  fault(
    "sampling.context-declared",
    "all servers",
    PARTIAL,
    ASKS,
    question("sampling/createMessage", (params) => (params.includeContext = "allServers")),
  ),
  fault(
    "sampling.tool-results",
    "a use with no result",
    CALLS,
    ASKS,
    question(
      "sampling/createMessage",
      ({ messages }) => (messages[0].content = { type: "tool_use", id: "1", name: "a", input: {} }),
    ),
  ),
  fault("roots.declared", "unasked", BARE, ASKS, { omits: "roots" }),
  fault(
    "elicitation.declared",
    "a URL for any client",
    PARTIAL,
    omits("elicitation.url"),
    WITH_PARTS,
  ),
  fault("elicitation.declared", "a form for any client", PARTIAL, omits("elicitation.form"), {
    in: OLD.slice(-1),
  }),
  fault("sampling.declared", "tools for any client", PARTIAL, omits("sampling.tools"), WITH_PARTS),
  fault(
    "sampling.tool-results",
    "only for the first use",
    CALLS,
    ASKS,
    question("sampling/createMessage", ({ messages }) => messages[2]?.content.pop()),
  ),
  fault(
    "elicitation.safe-url",
    "a token in the query",
    CALLS,
    ASKS,
    question("elicitation/create", (params) => (params.url += "?access_token=1"), "url"),
  ),
  fault(
    "elicitation.safe-url",
    "a link in a form",
    CALLS,
    ASKS,
    question("elicitation/create", (params) => (params.message += " See https://example.com/.")),
  ),
  fault(
    "elicitation.complete-own",
    "another id",
    CONSENT,
    ASKS,
    call("notifications/elicitation/complete", ({ params }) => (params.elicitationId = "1")),
  ),
  fault(
    "elicitation.refusal-handled",
    "reads the content of a refusal",
    ANSWERS,
    ASKS,
    instead(says("Declined."), -32603),
  ),
  fault(
    "elicitation.refusal-handled",
    "tests only for decline",
    ANSWERS,
    ASKS,
    instead((message) => message.result?.content && !says("Declined.")(message), DONE),
  ),
  fault("elicitation.content-validated", "used as it is", ANSWERS, omits("validating answers")),
  fault(
    "rounds.state-verified",
    "the signature is not checked",
    [CALLS, "altered state"],
    omits("signatures"),
  ),
  fault(
    "rounds.state-verified",
    "a part of the signature will do",
    [CALLS, "altered state"],
    omits("whole signatures"),
  ),
  fault(
    "rounds.state-bound",
    "good for any arguments",
    [CALLS, "foreign state"],
    omits("binding states"),
  ),
  fault(
    "caching.not-interim",
    "hints on every result",
    CALLS,
    ASKS,
    result("ask", (given) => (given.ttlMs = 0)),
  ),
];
