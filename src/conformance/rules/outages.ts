// Finds the moments at which a server died or stopped answering, and the message that most likely
// caused each. The requests that were lost in an outage show nothing of their own, so the other
// rules pass over them, and one crash gives one finding.
import { errorNamedIn, tellingStderr } from "../../transcript/stderr.js";
import type {
  EntryPosition,
  Frame,
  PairedTranscript,
  RecordedConnection,
  RecordedExchange,
} from "../../transcript/types.js";
import { group } from "../../util/group.js";
import { caseOf, isNoop } from "./cases.js";

/** A report shows this many of the client's messages before the one that it blames. */
const MESSAGES_BEFORE = 2;

type Trigger = EntryPosition & { name: string };

/** A moment from which a server answered no more. */
export interface Outage {
  kind: "crash" | "stall";
  /** The entry that shows the outage. */
  at: EntryPosition;
  /** What happened, in words. */
  actual: string;
  /** The error that the server's process reported, in words that are the same on every run. */
  error?: string;
  /** The DELETE or the closing of a stream that is a likelier cause than any message. */
  trigger?: Trigger;
  /** The client's messages that may have caused it, the likeliest first. */
  suspects: [Frame, ...Frame[]];
  /** The client's messages just before the likeliest one. */
  before: Frame[];
}

/** The outages of a transcript, and the client's frames that got no reaction because of them. */
export interface Outages {
  all: Outage[];
  lost: Set<Frame>;
}

type Ending = Pick<Outage, "kind" | "at" | "actual" | "error">;

const byEntry = (a: EntryPosition, b: EntryPosition): number => a.entry - b.entry;
const isAnswered = ({ replies, messages }: Frame): boolean =>
  replies.length > 0 || messages.some(({ response }) => response);
const exchangesOn = (connections: RecordedConnection[]): RecordedExchange[] =>
  connections.flatMap(({ sessions }) => sessions).flatMap(({ exchanges }) => exchanges);
const clientFramesOn = (connections: RecordedConnection[]): Frame[] =>
  connections
    .flatMap(({ sessions }) => sessions.flatMap(({ frames }) => frames))
    .filter(({ from }) => from === "client")
    .sort(byEntry);
const isProbed = ({ intendedRevision, scene }: RecordedConnection): boolean =>
  intendedRevision !== undefined && scene === undefined;

/** Whether a frame holds a request that its sender was still waiting for at some moment. */
function isAwaited({ messages: [request], exchange }: Frame, moment: number): boolean {
  if (request?.kind !== "request" || request.flaw || request.cancelled) return false;
  const gaveUp = request.timeout ?? exchange?.timeout ?? exchange?.end;
  return request.method !== "subscriptions/listen" && (gaveUp?.entry ?? Infinity) >= moment;
}

/** Whether a frame is more than what any connection begins with, or does to see that it works. */
const isTelling = (frame: Frame): boolean =>
  !isNoop(frame) && !/^(notifications\/)?initialized?$/.test(frame.messages[0]?.method ?? "");

/** Whether a frame is likely to have stopped a server, and did not merely come last. */
export function isLikelyCause(frame: Frame): boolean {
  return isTelling(frame) && !isAnswered(frame);
}

/** Finds a DELETE, or the closing of an event stream, that came after every telling message. */
function triggerOf(earlier: Frame[], { at }: Ending): Trigger | undefined {
  const since = earlier.findLast(isTelling)?.entry ?? 0;
  const connections = [...new Set(earlier.map(({ session }) => session.connection))];
  return exchangesOn(connections)
    .flatMap(({ request, end }): Trigger[] => {
      if (request.method === "DELETE") return [{ ...request, name: "DELETE" }];
      const closes = request.method === "GET" && end?.from === "client";
      return closes ? [{ ...end, name: "the closing of an event stream" }] : [];
    })
    .filter(({ entry }) => entry > since && entry < at.entry)
    .sort((a, b) => Number(a.name === "DELETE") - Number(b.name === "DELETE") || byEntry(a, b))
    .at(-1);
}

/** Blames an ending on some of the frames that came before it, and finds those that were lost. */
function explain(frames: Frame[], ending: Ending): [Outage, lost: Frame[]] | undefined {
  const earlier = frames.filter(({ entry }) => entry < ending.at.entry);
  const lastAnswered = earlier.findLast(isAnswered);
  // A server that never answered has not stopped answering. `lifecycle.opens` judges it.
  if (!lastAnswered) return undefined;
  const unread = earlier.filter(({ entry }) => entry > lastAnswered.entry);
  const running = earlier.filter(
    (frame) =>
      frame.entry < lastAnswered.entry &&
      !isAnswered(frame) &&
      isAwaited(frame, lastAnswered.entry),
  );
  const { probe } = unread[0] ?? lastAnswered;
  const inProbe = earlier.filter((frame) => frame.probe === probe);
  // A server may also die a moment after it has answered what followed the cause.
  const [first, ...others] =
    [
      unread.filter((frame) => frame.probe === probe && isTelling(frame)),
      running.filter(isTelling),
      inProbe.filter(isTelling).slice(-1),
      unread.slice(0, 1),
    ].find(({ length }) => length > 0) ?? [];
  const culprit = first ?? lastAnswered;
  const before = earlier
    .filter(({ entry, session }) => entry < culprit.entry && session === culprit.session)
    .slice(-MESSAGES_BEFORE);
  const later = frames.filter((frame) => frame.entry > lastAnswered.entry && !isAnswered(frame));
  const trigger = isLikelyCause(culprit) ? undefined : triggerOf(earlier, ending);
  return [{ ...ending, trigger, suspects: [culprit, ...others], before }, [...running, ...later]];
}

/** Finds the moment from which a URL accepted no more requests, on any connection. */
function endOfHttpServer(connections: RecordedConnection[]): Ending | undefined {
  const exchanges = exchangesOn(connections).sort(byEntry);
  const served = exchanges.findLast(({ response }) => response);
  const failed = exchanges.findLast(({ end, timeout }) => end?.error ?? timeout);
  if (!served?.response || !failed || failed.entry < served.response.entry) return undefined;
  const [broken] = exchanges
    .flatMap(({ end }) => (end?.error && end.entry > served.entry ? [end] : []))
    .sort(byEntry);
  if (broken && failed.end?.error) {
    const actual = `a server that is gone: ${broken.error}, and then ${failed.end.error}`;
    return { kind: "crash", at: broken, actual };
  }
  const silent = exchanges.filter(({ entry, timeout }) => timeout && entry > served.entry);
  const at = silent[0]?.timeout;
  return at && silent.length > 1
    ? { kind: "stall", at, actual: "a server that answers no request any more" }
    : undefined;
}

function endOfConnection(connection: RecordedConnection, frames: Frame[]): Ending | undefined {
  const { exits, ended, stderr, transport, flaws } = connection;
  const exit = exits.server;
  const last = frames.at(-1);
  // What the server said while it was still answering, as at its start, does not tell the cause.
  const since = frames.filter(isAnswered).at(-1 - MESSAGES_BEFORE)?.entry ?? 0;
  const lastWords = stderr.filter(({ entry }) => entry > since).map(({ text }) => text);
  const stderrSays = tellingStderr(lastWords);
  const withStderr = (text: string): string =>
    stderrSays ? `${text}. Its stderr: ${stderrSays}` : text;
  if (!last || flaws.some(({ flaw }) => flaw === "flood" || flaw === "oversize")) return undefined;
  if (exit && exit.entry < (ended.client?.entry ?? Infinity)) {
    const wasTold =
      !isProbed(connection) && (exit.signal === "SIGTERM" || exit.signal === "SIGINT");
    const lostWork = frames.some((frame) => !isAnswered(frame) && isAwaited(frame, exit.entry));
    if (wasTold || !(lostWork || isProbed(connection))) return undefined;
    const actual = `an exit with ${exit.signal ?? `code ${exit.code}`}`;
    return { kind: "crash", at: exit, actual: withStderr(actual), error: errorNamedIn(lastWords) };
  }
  if (!isProbed(connection)) return undefined;
  const stream = exchangesOn([connection]).find(({ events }) =>
    events.some(({ event }) => event === "endpoint"),
  );
  if (transport === "sse" && stream?.end?.from === "server")
    return {
      kind: "crash",
      at: stream.end,
      actual: "the end of the event stream, and of its session",
    };
  // After any timeout the checker sends a no-op, to learn whether the server still answers.
  const [silent, noop] = frames
    .slice(frames.findLastIndex(isAnswered) + 1)
    .filter(({ messages: [request], exchange }) => request?.timeout ?? exchange?.timeout);
  const at = silent?.messages[0]?.timeout ?? silent?.exchange?.timeout;
  if (!at || !noop || !isNoop(last) || isAnswered(last)) return undefined;
  return { kind: "stall", at, actual: withStderr("a server that answers no request any more") };
}

function find({ sessions }: PairedTranscript): Outages {
  const connections = [...new Set(sessions.map(({ connection }) => connection))];
  const all: Outage[] = [];
  const lost = new Set<Frame>();
  const add = (frames: Frame[], ending: Ending | undefined): void => {
    const [outage, its = []] = (ending && explain(frames, ending)) ?? [];
    if (outage) all.push(outage);
    for (const frame of its) lost.add(frame);
  };
  // The connections of one check over HTTP all reach one server.
  const overHttp = connections.filter((one) => isProbed(one) && one.transport !== "stdio");
  add(clientFramesOn(overHttp), endOfHttpServer(overHttp));
  const gone = all[0]?.suspects[0].entry ?? Infinity;
  for (const connection of connections) {
    const frames = clientFramesOn([connection]).filter((frame) => !lost.has(frame));
    const ending = endOfConnection(connection, frames);
    if ((ending?.at.entry ?? 0) < gone) add(frames, ending);
  }
  // If several requests were in flight, the checker has sent each again by itself.
  const certain = group(
    all.filter(({ suspects }) => suspects.length === 1),
    ({ suspects: [{ session }] }) => session.revision,
  );
  const isExplained = ({ suspects }: Outage): boolean => {
    const known = certain.get(suspects[0].session.revision) ?? [];
    const cases = new Set(suspects.map(caseOf));
    return suspects.length > 1 && known.some((one) => cases.has(caseOf(one.suspects[0])));
  };
  return { all: all.filter((outage) => !isExplained(outage)), lost };
}

const found = new WeakMap<PairedTranscript, Outages>();

/** Returns the outages that a transcript shows in its servers. */
export function outagesOf(transcript: PairedTranscript): Outages {
  const outages = found.get(transcript) ?? find(transcript);
  found.set(transcript, outages);
  return outages;
}
