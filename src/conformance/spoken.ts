import { dig, items } from "./json.js";
import type { Conversation, Session } from "./model.js";
import { asRevision, HANDSHAKE, STATELESS, type Revision } from "./revisions.js";

/** The revision that a handshake agreed on. A result that names none counts as a yes. */
function agreed({ initialize }: Session): Revision | undefined {
  if (!initialize?.result) return undefined;
  return (
    asRevision(initialize.result.protocolVersion, HANDSHAKE) ??
    asRevision(initialize.params.protocolVersion, HANDSHAKE)
  );
}

/** Whether the server marks its results with `resultType` even after a handshake. */
export function alwaysMarksResults({ sessions }: Conversation): boolean {
  return sessions.some(
    (session) => !session.stateless && session.messages.some(({ result }) => result?.resultType),
  );
}

/** Finds the revisions that the server speaks, and the one under which each session is judged. */
export function assignRevisions(conversation: Conversation): void {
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
}
