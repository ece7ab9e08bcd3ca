// Chooses the revision under which a step is explained, and links to that revision of the spec.
import { linkTo, type SectionName } from "../../conformance/rules/sections.js";
import {
  EARLY_TASKS,
  ELICITING,
  HANDSHAKE,
  MODERN,
  since,
  SPEC_REVISIONS,
  STATELESS,
  STREAMABLE,
  type SpecRevision,
} from "../../transcript/revisions.js";
import type { RecordedSession } from "../../transcript/types.js";

/** The methods that only some revisions have. */
const METHOD_REVISIONS: [RegExp, readonly SpecRevision[]][] = [
  [/^(initialize|ping|logging\/setLevel|resources\/(un)?subscribe)$/, HANDSHAKE],
  [/^notifications\/(initialized|roots\/list_changed)$/, HANDSHAKE],
  [/^(server\/discover|subscriptions\/listen|tasks\/update)$/, MODERN],
  [/^notifications\/(subscriptions\/acknowledged|tasks)$/, MODERN],
  [/^elicitation\/create$/, ELICITING],
  [/^tasks\/(get|cancel)$/, since(EARLY_TASKS)],
  [/^(tasks\/(list|result)|notifications\/(tasks\/status|elicitation\/complete))$/, [EARLY_TASKS]],
];

/** The sections of the spec that only some revisions have. */
const SECTION_REVISIONS: Partial<Record<SectionName, readonly SpecRevision[]>> = {
  authorization: STREAMABLE,
  httpSending: STREAMABLE,
  httpListening: STREAMABLE,
  httpSessions: STREAMABLE,
  rounds: MODERN,
  subscriptions: MODERN,
};

/** Returns the revisions that have a method. A method that MCP does not define gets all of them. */
export function revisionsWith(method: string): readonly SpecRevision[] {
  return METHOD_REVISIONS.find(([pattern]) => pattern.test(method))?.[1] ?? SPEC_REVISIONS;
}

function nearest(
  wanted: SpecRevision,
  among: readonly SpecRevision[] = SPEC_REVISIONS,
): SpecRevision {
  return among.find((revision) => revision >= wanted) ?? among.at(-1) ?? wanted;
}

/** Returns a session's revision or, if that revision lacks the method, the nearest that has it. */
export function nearestRevision(
  { revision, stateless }: RecordedSession,
  method = "",
): SpecRevision {
  const newestOfEra = nearest(STATELESS, stateless ? MODERN : HANDSHAKE);
  return nearest(revision ?? newestOfEra, revisionsWith(method));
}

/** Returns the URL of a section, in the session's revision or the nearest that has the section. */
export function specLinkFor(
  section: SectionName,
  session: RecordedSession,
  method?: string,
): string {
  const revision = nearest(nearestRevision(session, method), SECTION_REVISIONS[section]);
  if (section === "tasks" && revision < STATELESS) {
    return `https://modelcontextprotocol.io/specification/${EARLY_TASKS}/basic/utilities/tasks`;
  }
  const overSse = session.connection.transport === "sse" && section.startsWith("http");
  return linkTo(overSse ? "httpSse" : section, revision);
}
