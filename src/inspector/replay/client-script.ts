// Turns a transcript into scripts for the client. A script lists, in order, what the client sends
// and what it should receive.
import type { Transcript } from "../../transcript/format.js";
import { pairTranscript } from "../../transcript/pair-transcript.js";
import type { Frame, RecordedMessage, RecordedSession } from "../../transcript/types.js";
import { framesOf, outputByTrigger } from "./triggers.js";

/** One step of a script. `owner` is the client's request that an expected message belongs to. */
export type ScriptStep = { entry: number; time: number } & (
  | { send: Frame }
  | { hangUp: RecordedMessage }
  | { expect: RecordedMessage; owner?: RecordedMessage }
);

/** Whether a frame was refused at the HTTP level, say for a missing token, and sent again later. */
function wasRefused({ exchange }: Frame): boolean {
  const answered = exchange?.body?.messages.some(({ response }) => response);
  return !answered && (exchange?.response?.status ?? 0) >= 300;
}

function* stepsFor(frame: Frame): Generator<ScriptStep> {
  const { entry, time, exchange, session, messages } = frame;
  yield { entry, time, send: frame };
  const [request] = messages;
  const end = exchange?.end;
  if (session.stateless && end?.from === "client" && request?.kind === "request") {
    if (!request.response) yield { entry: end.entry, time: end.time, hangUp: request };
  }
}

function scriptOf(sessions: RecordedSession[]): ScriptStep[] {
  const frames = framesOf(sessions).filter((frame) => !wasRefused(frame));
  const actions = frames.flatMap((frame) => (frame.from === "client" ? [...stepsFor(frame)] : []));
  const expected = [...outputByTrigger(frames).values()].flat().flatMap(({ sent, owner }) => {
    // Whether a cancelled request is still answered is a matter of timing.
    if (!("body" in sent) || (owner?.cancelled?.entry ?? Infinity) < sent.entry) return [];
    return [{ entry: sent.entry, time: sent.time, expect: sent, owner }];
  });
  return actions.length > 0 ? [...actions, ...expected].sort((a, b) => a.entry - b.entry) : [];
}

/** Returns one script for each recorded process, and one for each client of a URL. */
export function clientScriptsOf(transcript: Transcript): ScriptStep[][] {
  const connections = new Set(
    pairTranscript(transcript).sessions.map(({ connection }) => connection),
  );
  return [...connections]
    .flatMap(({ transport, sessions }) =>
      transport === "http" ? sessions.map((session) => [session]) : [sessions],
    )
    .map(scriptOf)
    .filter((script) => script.length > 0);
}
