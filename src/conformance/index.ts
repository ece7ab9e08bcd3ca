export { checkClient, type CheckClientOptions } from "./check-client.js";
export { checkServer, type CheckServerOptions } from "./check-server.js";
export type { Finding, Level, Status, Violation } from "./finding.js";
export { judge, type JudgeOptions } from "./judge.js";
export { readTranscript, type ReadTranscript } from "../transcript/reader.js";
export type { CheckOptions, Report } from "./report.js";
export { formatTranscript, type Entry, type Transcript } from "../transcript/format.js";
