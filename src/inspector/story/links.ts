// Which revision a step is told under, and where that revision's text is.
import type { Session } from "../../conformance/model.js";
import {
  EARLY_TASKS,
  ELICITING,
  HANDSHAKE,
  MODERN,
  REVISIONS,
  since,
  STATELESS,
  STREAMABLE,
  type Revision,
} from "../../conformance/revisions.js";
import { linkTo, type SectionName } from "../../conformance/rules/sections.js";

const METHODS: [RegExp, readonly Revision[]][] = [
  [/^(initialize|ping|logging\/setLevel|resources\/(un)?subscribe)$/, HANDSHAKE],
  [/^notifications\/(initialized|roots\/list_changed)$/, HANDSHAKE],
  [/^(server\/discover|subscriptions\/listen|tasks\/update)$/, MODERN],
  [/^notifications\/(subscriptions\/acknowledged|tasks)$/, MODERN],
  [/^elicitation\/create$/, ELICITING],
  [/^tasks\/(get|cancel)$/, since(EARLY_TASKS)],
  [/^(tasks\/(list|result)|notifications\/(tasks\/status|elicitation\/complete))$/, [EARLY_TASKS]],
];

const SECTIONS: Partial<Record<SectionName, readonly Revision[]>> = {
  authorization: STREAMABLE,
  httpSending: STREAMABLE,
  httpListening: STREAMABLE,
  httpSessions: STREAMABLE,
  rounds: MODERN,
  subscriptions: MODERN,
};

/** The revisions that have a method, if MCP defines it at all. */
export function revisionsWith(method: string): readonly Revision[] {
  return METHODS.find(([pattern]) => pattern.test(method))?.[1] ?? REVISIONS;
}

function nearest(wanted: Revision, among: readonly Revision[] = REVISIONS): Revision {
  return among.find((revision) => revision >= wanted) ?? among.at(-1) ?? wanted;
}

/** The revision of a session or, if that one lacks the method, the nearest that has it. */
export function revisionFor({ revision, stateless }: Session, method = ""): Revision {
  const newestOfEra = nearest(STATELESS, stateless ? MODERN : HANDSHAKE);
  return nearest(revision ?? newestOfEra, revisionsWith(method));
}

/** The address of a section, in the revision nearest to a session's that has it. */
export function specFor(section: SectionName, session: Session, method?: string): string {
  const revision = nearest(revisionFor(session, method), SECTIONS[section]);
  if (section === "tasks" && revision < STATELESS) {
    return `https://modelcontextprotocol.io/specification/${EARLY_TASKS}/basic/utilities/tasks`;
  }
  const overSse = session.connection.transport === "sse" && section.startsWith("http");
  return linkTo(overSse ? "httpSse" : section, revision);
}
