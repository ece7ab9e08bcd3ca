// The conformance checker. It works in two separate steps.
//
// First it produces traffic and records a transcript. To check a server, the client in
// `probe-client/` runs the probes in `probes/`. To check a client, the server in `mock-server/`
// runs one scenario after another. Neither of them judges anything.
//
// Then `judge.ts` applies the rules in `rules/` to the transcript, with the message shapes in
// `shapes/`. The rules read nothing else, so a live check and a saved transcript are judged alike.
//
// The checker shares no codec or session code with the library, so it can find the library's bugs.

export { checkClient, type CheckClientOptions } from "./check-client.js";
export { checkServer, type CheckServerOptions } from "./check-server.js";
export type { Finding, Harm, Level, Status, Violation } from "./finding.js";
export { judge, type JudgeOptions } from "./judge.js";
export { readTranscript, type ReadTranscript } from "../transcript/reader.js";
export type { CheckOptions } from "./options.js";
export type { Report } from "./report.js";
export { formatTranscript, type Entry, type Transcript } from "../transcript/format.js";
export type { PlannedCalls } from "./call-plan.js";
export type { HttpCheckTarget } from "./probe-client/http.js";
export type {
  EntryData,
  Flaw,
  RecordedHeaders,
  Side,
  TranscriptHeader,
  TransportName,
} from "../transcript/format.js";
export type { ReadWarning } from "../transcript/reader.js";
export type { SpecRevision } from "../transcript/revisions.js";
export type { JsonRecord } from "../transcript/json.js";
