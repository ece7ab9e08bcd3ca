export type { Finding, Level, Status, Violation } from "./finding.js";
export { judge, type JudgeOptions } from "./judge.js";
export { readTranscript, type ReadTranscript } from "./read-transcript.js";
export { formatTranscript, type Entry, type Transcript } from "./transcript.js";
