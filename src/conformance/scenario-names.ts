/**
 * The names of the scenarios that `check-client` runs. A transcript stores the name in each
 * connection's `scene` field, so that the rules know what the client was expected to do. Reports
 * also call a scenario a "scene".
 */
export const SCENARIO_NAMES = {
  plain: "plain",
  pages: "pages",
  chunks: "odd chunks",
  extras: "extras",
  questions: "questions",
  batch: "batch",
  slowCall: "slow call",
  rounds: "rounds",
  headers: "headers",
  staleHeaders: "stale headers",
  results: "rich results",
  bareServer: "bare server",
  undeclared: "undeclared questions",
  links: "links",
  task: "task",
  noResultType: "no result type",
  failedCall: "failed call",
  unknownList: "unknown kind of list",
  unknownResult: "unknown kind of result",
  unaskedTask: "task not asked for",
  plainRefusal: "plain refusal",
  moreVersions: "more versions",
  unknownVersion: "unknown version",
  endedSession: "ended session",
  brokenStream: "broken stream",
} as const;
