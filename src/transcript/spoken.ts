import { dig, items } from "./json.js";
import {
  asRevision,
  HANDSHAKE,
  SPEC_REVISIONS,
  STATELESS,
  type SpecRevision,
} from "./revisions.js";
import { startSession } from "./session.js";
import type { Frame, PairedTranscript, RecordedConnection, RecordedSession } from "./types.js";

/**
 * Returns the revision that a handshake agreed on. If the result names no known revision, the
 * server is taken to have accepted the one that the client requested.
 */
function agreed({ initialize }: RecordedSession): SpecRevision | undefined {
  if (!initialize?.result) return undefined;
  return (
    asRevision(initialize.result.protocolVersion, HANDSHAKE) ??
    asRevision(initialize.params.protocolVersion, HANDSHAKE)
  );
}

/** Whether the server puts `resultType` in its results even in sessions that have a handshake. */
export function alwaysMarksResults({ sessions }: PairedTranscript): boolean {
  return sessions.some(
    (session) => !session.stateless && session.messages.some(({ result }) => result?.resultType),
  );
}

/**
 * Moves stray stdout output, such as a banner, out of sessions that have no revision and so are not
 * judged. Such output is a fault even while the client is trying an era that the server does not
 * support. It moves to a judged session on the same connection or, if there is none, to a new
 * session in the server's newest revision.
 */
function adoptStrayOutput(connection: RecordedConnection, conversation: PairedTranscript): void {
  const { sessions, transport, flaws } = connection;
  const attempts = sessions.filter(({ revision }) => !revision);
  const isStray = ({ from, messages }: Frame): boolean =>
    from === "server" && messages.every(({ kind }) => kind === "unknown");
  const strays = attempts.flatMap(({ frames }) => frames.filter(isStray));
  if (transport !== "stdio" || strays.length + flaws.length === 0) return;

  let heir = sessions.find(({ revision }) => revision);
  if (!heir) {
    const revision = SPEC_REVISIONS.findLast((one) => conversation.spoken.has(one));
    heir = startSession(connection, revision === STATELESS);
    heir.revision = revision;
    conversation.sessions.push(heir);
  }
  for (const part of strays.flatMap((frame) => [frame, ...frame.messages])) part.session = heir;
  for (const session of attempts) {
    session.frames = session.frames.filter((frame) => frame.session === session);
    session.messages = session.messages.filter((message) => message.session === session);
  }
  heir.frames = [...heir.frames, ...strays].sort((a, b) => a.entry - b.entry);
  heir.messages = heir.frames.flatMap(({ messages }) => messages);
}

/**
 * Works out which revisions the server supports, and the revision in which to judge each session.
 */
export function assignRevisions(conversation: PairedTranscript): void {
  const { sessions, spoken } = conversation;
  const marksAll = alwaysMarksResults(conversation);
  for (const session of sessions) {
    const revision = agreed(session);
    if (revision) spoken.add(revision);
    if (!session.stateless) continue;
    for (const { method, result, error } of session.messages) {
      if (method === "server/discover" && (result?.supportedVersions || result?.capabilities)) {
        conversation.discovered ??= result;
      }
      const offered = error?.code === -32022 && items(dig(error, "data", "supported"));
      const marked = !marksAll && result?.resultType !== undefined;
      if (marked || error?.code === -32020 || (offered && offered.includes(STATELESS)))
        spoken.add(STATELESS);
    }
  }
  if (conversation.discovered) spoken.add(STATELESS);

  const newest = HANDSHAKE.findLast((revision) => spoken.has(revision));
  for (const session of sessions) {
    const { connection, initialize } = session;
    if (session.stateless) {
      if (spoken.has(STATELESS) || spoken.size === 0) session.revision = STATELESS;
    } else if (spoken.size === 0) {
      const asked = asRevision(initialize?.params.protocolVersion, HANDSHAKE);
      session.revision = asked ?? asRevision(connection.intended, HANDSHAKE) ?? "2025-11-25";
    } else {
      session.revision = agreed(session) ?? newest ?? (initialize ? undefined : STATELESS);
    }
  }
  for (const connection of new Set(sessions.map((session) => session.connection))) {
    adoptStrayOutput(connection, conversation);
  }
}
