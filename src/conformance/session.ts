import type { Connection, Session } from "./model.js";

/** Adds an empty session to a connection. */
export function startSession(connection: Connection, stateless: boolean): Session {
  const session: Session = {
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
