/** The cases that `check-client` plays. A transcript names each, so that rules know what was due. */
export const SCENES = {
  plain: "plain",
  pages: "pages",
  chunks: "odd chunks",
  extras: "extras",
  questions: "questions",
  batch: "batch",
  rounds: "rounds",
  headers: "headers",
  task: "task",
  unknownVersion: "unknown version",
  endedSession: "ended session",
  brokenStream: "broken stream",
} as const;
