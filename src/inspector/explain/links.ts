// Which revision a step is told under, and where that revision's text is.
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

const METHODS: [RegExp, readonly SpecRevision[]][] = [
  [/^(initialize|ping|logging\/setLevel|resources\/(un)?subscribe)$/, HANDSHAKE],
  [/^notifications\/(initialized|roots\/list_changed)$/, HANDSHAKE],
  [/^(server\/discover|subscriptions\/listen|tasks\/update)$/, MODERN],
  [/^notifications\/(subscriptions\/acknowledged|tasks)$/, MODERN],
  [/^elicitation\/create$/, ELICITING],
  [/^tasks\/(get|cancel)$/, since(EARLY_TASKS)],
  [/^(tasks\/(list|result)|notifications\/(tasks\/status|elicitation\/complete))$/, [EARLY_TASKS]],
];

const SECTIONS: Partial<Record<SectionName, readonly SpecRevision[]>> = {
  authorization: STREAMABLE,
  httpSending: STREAMABLE,
  httpListening: STREAMABLE,
  httpSessions: STREAMABLE,
  rounds: MODERN,
  subscriptions: MODERN,
};

/** The revisions that have a method, if MCP defines it at all. */
export function revisionsWith(method: string): readonly SpecRevision[] {
  return METHODS.find(([pattern]) => pattern.test(method))?.[1] ?? SPEC_REVISIONS;
}

function nearest(
  wanted: SpecRevision,
  among: readonly SpecRevision[] = SPEC_REVISIONS,
): SpecRevision {
  return among.find((revision) => revision >= wanted) ?? among.at(-1) ?? wanted;
}

/** The revision of a session or, if that one lacks the method, the nearest that has it. */
export function revisionFor({ revision, stateless }: RecordedSession, method = ""): SpecRevision {
  const newestOfEra = nearest(STATELESS, stateless ? MODERN : HANDSHAKE);
  return nearest(revision ?? newestOfEra, revisionsWith(method));
}

/** The address of a section, in the revision nearest to a session's that has it. */
export function specFor(section: SectionName, session: RecordedSession, method?: string): string {
  const revision = nearest(revisionFor(session, method), SECTIONS[section]);
  if (section === "tasks" && revision < STATELESS) {
    return `https://modelcontextprotocol.io/specification/${EARLY_TASKS}/basic/utilities/tasks`;
  }
  const overSse = session.connection.transport === "sse" && section.startsWith("http");
  return linkTo(overSse ? "httpSse" : section, revision);
}
