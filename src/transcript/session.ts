import type { RecordedConnection, RecordedSession } from "./types.js";

/** Adds an empty session to a connection. */
export function startSession(connection: RecordedConnection, stateless: boolean): RecordedSession {
  const session: RecordedSession = {
    connection,
    stateless,
    frames: [],
    messages: [],
    exchanges: [],
    listed: new Map(),
  };
  connection.sessions.push(session);
  return session;
}
