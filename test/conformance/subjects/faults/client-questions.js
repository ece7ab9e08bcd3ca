// Faults of the model client in rounds, in its answers and in tasks.
import { answers, edits, fetches, omits } from "./make-client.js";
import { fault, HTTP, STDIO } from "./make.js";

export const clientQuestionFaults = [
  fault(
    "rounds.state-echoed",
    "trimmed",
    "rounds",
    edits("tools/call", (params) => (params.requestState = params.requestState?.trim())),
  ),
  fault(
    "rounds.state-echoed",
    "dropped when alone",
    "rounds",
    edits("tools/call", (params) => params.inputResponses || delete params.requestState),
  ),
  fault(
    "rounds.all-answered",
    "one short",
    "rounds",
    edits("tools/call", ({ inputResponses = {} }) => delete inputResponses["roots 0"]),
  ),
  fault(
    "rounds.state-echoed",
    "answers are kept for the next call",
    "rounds",
    edits(
      "tools/call",
      (params) => params.name === "third" && (params.inputResponses = { "roots 0": { roots: [] } }),
    ),
  ),
  fault("rounds.answer-fits", "remembers answers by key", "rounds", omits("fresh answers")),
  fault("rounds.new-id", "the same", "rounds", omits("new ids")),
  fault(
    "elicitation.answer-conforms",
    "text for a boolean",
    ["rounds", "questions"],
    answers((answer) => answer.action && (answer.content = { sure: "yes" })),
  ),
  fault(
    "elicitation.url-answer",
    "with content",
    "links",
    HTTP,
    answers((answer) => answer.action && (answer.content = { sure: true })),
  ),
  fault("elicitation.client-no-fetch", "previews the page", "links", fetches("url")),
  fault("elicitation.undeclared-mode", "accepts a URL", "undeclared questions", omits("modes"), {
    declares: { elicitation: {} },
  }),
  fault(
    "sampling.undeclared-tools",
    "ignores them",
    "undeclared questions",
    omits("refusing tools"),
  ),
  fault(
    "sampling.undeclared-tools",
    "ignores toolChoice",
    "undeclared questions",
    omits("refusing a choice of tool"),
  ),
  fault(
    "sampling.shape",
    "no model",
    "questions",
    answers((answer) => delete answer.model),
  ),
  fault(
    "roots.file-uris",
    "a web page",
    ["rounds", "questions"],
    answers((answer) => answer.roots && (answer.roots = [{ uri: "https://example.com/" }])),
  ),
  fault("tasks.poll-interval", "no pause", "task", STDIO, omits("pausing")),
];
