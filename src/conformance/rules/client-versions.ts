// Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/lifecycle
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/versioning
import { dig, items, show } from "../../transcript/json.js";
import { NONEXISTENT_VERSIONS } from "../../transcript/nonexistent.js";
import { asRevision, HANDSHAKE, META, MODERN } from "../../transcript/revisions.js";
import type { RecordedMessage, RecordedSession } from "../../transcript/types.js";
import { group } from "../../util/group.js";
import { codeOf, statusOf } from "./common.js";
import { clientMessagesAfterHandshake } from "./lifecycle.js";
import { rulesOf } from "./rule.js";
import { answeredVersion, handshakes } from "./versions.js";

/** A client may meet a refusal of its version this often, since each request is judged by itself. */
const MAX_REFUSALS = 3;

const statedVersion = ({ params }: RecordedMessage): unknown => dig(params, "_meta", META.version);

/**
 * Returns a key that is the same for all the messages of one attempt to connect. Against the mock
 * server, a client may start two server processes in one attempt.
 */
function attemptOf({ session: { connection } }: RecordedMessage): unknown {
  return connection.scene ? connection.scene + connection.intendedRevision : connection;
}

/** Whether the server named a version that no revision has. */
function offersUnknown({ initialize }: RecordedSession): boolean {
  return initialize?.result !== undefined && !asRevision(answeredVersion(initialize));
}

/** The rules on a client's part in agreeing on a revision. */
export const clientVersionRules = rulesOf("versions", { side: "client", revisions: HANDSHAKE }, [
  {
    id: "version.client-disconnects",
    level: "should",
    says: "A client that is offered a version that it cannot know goes no further.",
    fix: "Look the server's version up in your list, and close the connection if it is not there.",
    check({ sessions }, verdict) {
      for (const session of sessions.filter(offersUnknown)) {
        const [next] = clientMessagesAfterHandshake(session);
        const at = next ?? session.initialize;
        if (at) verdict.expect(!next, at, "a disconnect", undefined, session.initialize?.response);
      }
    },
  },
  {
    id: "version.client-stays-stateless",
    level: "should",
    revisions: MODERN,
    says: "A client that meets an error of the stateless era does not fall back to a handshake that the error does not list.",
    fix: "Read the error's code before you fall back, since -32020 to -32022 come only from a stateless server.",
    check(view, verdict) {
      const fallbacks = group(handshakes(view), attemptOf);
      for (const request of view.sent) {
        const { error, entry, response } = request;
        const supported = items(dig(error, "data", "supported"));
        const isModern = [-32020, -32021, -32022].some((code) => code === error?.code);
        if (
          !isModern ||
          request.method === "initialize" ||
          supported.some((one) => asRevision(one, HANDSHAKE))
        )
          continue;
        const next = fallbacks.get(attemptOf(request))?.at(-1);
        const holds = !next || next.entry < entry;
        if (response) verdict.expect(holds, next ?? response, "no initialize", undefined, response);
      }
    },
  },
  {
    id: "version.client-falls-back",
    level: "must",
    says: "A client that falls back to `initialize` does so whichever error its probe met.",
    fix: "Fall back after any failure of the probe except -32020 to -32022.",
    harm: "breaks",
    check(view, verdict) {
      const failed = view.transcript.sessions.flatMap(
        ({ stateless, messages: [first], connection }) => {
          const isRefused =
            connection.transport === "stdio"
              ? first?.error
              : connection.scene && first && statusOf(first) === 400;
          return stateless && first && isRefused && codeOf(first) !== -32022 ? [first] : [];
        },
      );
      const withHandshake = new Set(handshakes(view).map(attemptOf));
      if (!failed.some((probe) => withHandshake.has(attemptOf(probe)))) return;
      for (const probe of failed) {
        const actual = `nothing after ${probe.error ? `error ${show(codeOf(probe))}` : "HTTP 400 with no JSON-RPC error"}`;
        verdict.expect(
          withHandshake.has(attemptOf(probe)),
          probe,
          "initialize",
          actual,
          probe.response,
        );
      }
    },
  },
  {
    id: "version.client-keeps-agreed",
    level: "must",
    says: "A client that has agreed on a revision in a handshake uses nothing of a newer one.",
    fix: "Build each request for the version in the result of `initialize`, and not for the one that you asked for.",
    harm: "breaks",
    check({ sessions, revision }, verdict) {
      for (const { connection, initialize } of sessions) {
        const agreed = initialize?.result && initialize.response;
        // Outside a check, several clients may share what the transcript has as one connection.
        if (!agreed || (!connection.scene && connection.transport !== "stdio")) continue;
        for (const request of connection.sessions.flatMap(({ messages }) => messages)) {
          if (
            request.from !== "client" ||
            request.kind !== "request" ||
            request.entry < agreed.entry
          )
            continue;
          if (request.method === "server/discover") continue;
          const asTask = request.params.task !== undefined && revision < "2025-11-25";
          const holds = statedVersion(request) === undefined && !asTask;
          verdict.expect(holds, request, `a request of ${revision}`, undefined, agreed);
        }
      }
    },
  },
  {
    id: "version.client-picks-mutual",
    level: "should",
    revisions: MODERN,
    says: "A client goes on only in a version that both it and the server support.",
    fix: "Choose from the versions that are in both lists, and stop if there is none.",
    harm: "breaks",
    check({ sessions }, verdict) {
      for (const { messages } of sessions) {
        const requests = messages.filter(
          ({ from, kind }) => from === "client" && kind === "request",
        );
        const refused = group(
          requests.filter(({ error }) => error?.code === -32022),
          statedVersion,
        );
        for (const request of requests) {
          const version = statedVersion(request);
          const isUnreal = NONEXISTENT_VERSIONS.some((one) => one === version);
          const persists = refused.get(version)?.[MAX_REFUSALS] === request;
          const actual =
            show(version) + (persists ? `, which was refused ${MAX_REFUSALS} times` : "");
          verdict.expect(!isUnreal && !persists, request, "a version that both support", actual);
        }
      }
    },
  },
  {
    id: "version.client-probes",
    level: "should",
    revisions: MODERN,
    says: "On stdio, a client of both eras sends `server/discover` before any other request.",
    fix: "Send `server/discover` first, and `initialize` only if that fails.",
    check(view, verdict) {
      if (!handshakes(view).some(({ result }) => result)) return;
      const mocked = view.connections.filter(
        ({ scene, transport }) => scene && transport === "stdio",
      );
      const requests = mocked
        .flatMap(({ sessions }) => sessions.flatMap(({ messages }) => messages))
        .filter(({ from, kind }) => from === "client" && kind === "request")
        .sort((a, b) => a.entry - b.entry);
      for (const [first] of group(requests, attemptOf).values()) {
        if (first) verdict.expect(first.method === "server/discover", first, "server/discover");
      }
    },
  },
]);
