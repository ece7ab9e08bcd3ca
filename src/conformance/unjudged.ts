// What a server did that breaks no rule, but that a report must not pass over in silence.
import { pairTranscript } from "../transcript/pair-transcript.js";
import { errorNamedIn, tellingStderr } from "../transcript/stderr.js";
import type { RecordedSession } from "../transcript/types.js";
import { group } from "../util/group.js";
import type { ServerCheckRun } from "./probe-client/run.js";
import { caseOf } from "./rules/cases.js";
import { isBusy } from "./rules/irregular.js";

/** If more than this share of the requests meets a rate limit, too little was judged to pass. */
const MAX_LIMITED_SHARE = 0.25;

function noteRateLimits({ notes, unfinished }: ServerCheckRun, sessions: RecordedSession[]): void {
  const exchanges = sessions.flatMap(({ exchanges }) => exchanges).filter((one) => one.response);
  const limited = new Set(exchanges.filter(({ response }) => isBusy(response?.status)));
  if (limited.size === 0) return;
  notes.add(`${limited.size} requests were turned away with HTTP 429 or 503, and were not judged.`);
  const essential = sessions
    .flatMap(({ messages }) => messages)
    .filter(
      ({ kind, method, definition }) => kind === "request" && (definition ?? /list$/.test(method)),
    )
    .map(({ frame }) => frame);
  const isAnyUntried = [...group(essential, caseOf).values()].some((frames) =>
    frames.every(({ exchange }) => exchange && limited.has(exchange)),
  );
  if (isAnyUntried || limited.size > MAX_LIMITED_SHARE * exchanges.length)
    unfinished.add("a rate limit turned it away");
}

/** The spec gives no exit code for a server whose input has ended, so this is no finding. */
function noteErrorAtExit({ notes }: ServerCheckRun, sessions: RecordedSession[]): void {
  for (const { ended, exits, stderr } of sessions.map(({ connection }) => connection)) {
    const closed = ended.client?.entry ?? Infinity;
    const lines = stderr.filter(({ entry }) => entry > closed).map(({ text }) => text);
    if (!exits.server?.code || !errorNamedIn(lines)) continue;
    const ending = `After its input was closed, the server ended with code ${exits.server.code}`;
    return void notes.add(`${ending}. Its stderr: ${tellingStderr(lines)}`);
  }
}

/** Adds notes on rate limits and on an error at exit. A check that was kept from too much is unfinished. */
export function noteUnjudged(run: ServerCheckRun): void {
  const transcript = run.transcript();
  const isNeeded = transcript.entries.some((entry) =>
    entry.kind === "response" ? isBusy(entry.status) : entry.kind === "exit" && entry.code,
  );
  if (!isNeeded) return;
  const { sessions } = pairTranscript(transcript);
  noteRateLimits(run, sessions);
  noteErrorAtExit(run, sessions);
}
