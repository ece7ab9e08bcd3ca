// Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/lifecycle
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/versioning
import { dig, items, show, writeJson } from "../../transcript/json.js";
import { asRevision, HANDSHAKE, META, MODERN, STATELESS } from "../../transcript/revisions.js";
import type { RecordedMessage, RecordedSession } from "../../transcript/types.js";
import { codeOf, expectError, isDecided, statusOf } from "./common.js";
import { isRefusedRepeat, isStoppedByHttp } from "./irregular.js";
import { clientMessagesAfterHandshake } from "./lifecycle.js";
import { rulesOf } from "./rule.js";
import { group, type RuleView } from "./view.js";

/** Returns the version that an `initialize` requested. */
export const requestedVersion = ({ params }: RecordedMessage): unknown => params.protocolVersion;
/** Returns the version in the result of an `initialize`. */
export const answeredVersion = ({ result }: RecordedMessage): unknown => result?.protocolVersion;

/** Returns every `initialize` in the transcript, in any revision, that the server considered. */
export function handshakes({ transcript }: RuleView): RecordedMessage[] {
  return transcript.sessions
    .flatMap(({ initialize }) => initialize ?? [])
    .filter((request) => !isStoppedByHttp(statusOf(request)) && !isRefusedRepeat(request));
}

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

/** The rules on agreeing on a revision. */
export const versionRules = rulesOf("versions", { revisions: HANDSHAKE }, [
  {
    id: "version.supported",
    level: "must",
    says: "The version in the result of `initialize` is one that the server really speaks.",
    check(view, verdict) {
      const declined = handshakes(view).filter(
        (one) => one.response && answeredVersion(one) !== requestedVersion(one),
      );
      const unsupported = new Set(declined.map(requestedVersion));
      for (const request of view.answered("initialize")) {
        const version = answeredVersion(request);
        if (typeof version !== "string") continue;
        const echoed = version === requestedVersion(request);
        if (!echoed && /^20\d\d-\d\d-\d\d$/.test(version) && !asRevision(version)) {
          verdict.inconclusive(`It offers ${version}, which this checker does not know.`);
          continue;
        }
        // A date before the protocol existed, or far in the future, cannot be a real revision.
        const unreal = !/^202[4-9]-\d\d-\d\d$/.test(version) || version === STATELESS;
        const holds = !unreal && (echoed || !unsupported.has(version));
        verdict.expect(holds, request, "a handshake version that it speaks", show(version));
      }
    },
  },
  {
    id: "version.same",
    level: "must",
    says: "A server that speaks the requested version answers with that version.",
    check(view, verdict) {
      const supported = new Set(handshakes(view).map(answeredVersion));
      for (const request of view.answered("initialize")) {
        if (!supported.has(requestedVersion(request)) || requestedVersion(request) === undefined)
          continue;
        const actual = request.result && show(answeredVersion(request));
        verdict.expect(
          answeredVersion(request) === requestedVersion(request),
          request,
          show(requestedVersion(request)),
          actual,
        );
      }
    },
  },
  {
    id: "version.counter-offer",
    level: "must",
    says: "Asked for a version that it does not speak, a server names one that it does.",
    check(view, verdict) {
      if (view.transcript.supported.size === 0) return;
      for (const request of view.answered("initialize")) {
        if (answeredVersion(request) === requestedVersion(request)) continue;
        // The spec's own example refuses with an error that lists the supported versions.
        const lists = items(dig(request.error, "data", "supported")).length > 0;
        verdict.expect(request.result ?? lists, request, "a result with another version");
      }
    },
  },
  {
    id: "version.latest",
    level: "should",
    says: "The version that a server offers instead is the newest that it speaks.",
    check(view, verdict) {
      const newest =
        HANDSHAKE.findLast((revision) => view.transcript.supported.has(revision)) ?? "";
      for (const request of view.answered("initialize")) {
        const version = answeredVersion(request);
        if (typeof version !== "string" || version === requestedVersion(request)) continue;
        verdict.expect(version >= newest, request, newest, show(version));
      }
    },
  },
  {
    id: "version.unsupported",
    level: "must",
    revisions: MODERN,
    says: "A request in a version that the server does not speak gets error -32022.",
    check(view, verdict) {
      const listed = new Set(items(view.transcript.discovered?.supportedVersions));
      const unknown = view.irregular("version").filter(({ params }) => {
        const version = dig(params, "_meta", META.version);
        return !asRevision(version) && !listed.has(version);
      });
      expectError(verdict, unknown, -32022);
    },
  },
  {
    id: "version.unsupported-data",
    level: "must",
    revisions: MODERN,
    says: "Error -32022 repeats the requested version and lists those that the server speaks.",
    check(view, verdict) {
      for (const request of view.irregular("version")) {
        if (request.error?.code !== -32022) continue;
        const { data } = request.error;
        const version = dig(request.params, "_meta", META.version);
        const supported = items(dig(data, "supported"));
        const truthful = supported.includes(STATELESS) && !supported.includes(version);
        const holds = truthful && dig(data, "requested") === version;
        verdict.expect(holds, request, "the requested and the supported versions", show(data));
      }
    },
  },
  {
    id: "version.named-to-old-clients",
    level: "should",
    revisions: MODERN,
    says: "A server without a handshake answers `initialize` with an error that names its versions.",
    check(view, verdict) {
      if (view.transcript.supported.size !== 1 || !view.transcript.supported.has(STATELESS)) return;
      for (const request of handshakes(view).filter(isDecided)) {
        const reply = request.response ?? request.frame.replies[0];
        const names = writeJson(reply?.body.error).includes(STATELESS);
        verdict.expect(names, request, `an error that names ${STATELESS}`);
      }
    },
  },
  {
    id: "version.client-disconnects",
    level: "should",
    side: "client",
    says: "A client that is offered a version that it cannot know goes no further.",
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
    side: "client",
    revisions: MODERN,
    says: "A client that meets error -32022 does not fall back to a handshake that it does not list.",
    check(view, verdict) {
      const fallbacks = group(handshakes(view), attemptOf);
      for (const request of view.sent) {
        const { error, entry, response } = request;
        const supported = items(dig(error, "data", "supported"));
        if (error?.code !== -32022 || supported.some((one) => asRevision(one, HANDSHAKE))) continue;
        const next = fallbacks.get(attemptOf(request))?.at(-1);
        const holds = !next || next.entry < entry;
        if (response) verdict.expect(holds, next ?? response, "no initialize", undefined, response);
      }
    },
  },
  {
    id: "version.client-falls-back",
    level: "must",
    side: "client",
    says: "A client that falls back to `initialize` does so whichever error its probe met.",
    check(view, verdict) {
      const failed = view.transcript.sessions.flatMap(
        ({ stateless, messages: [first], connection }) =>
          stateless && connection.transport === "stdio" && first?.error && codeOf(first) !== -32022
            ? [first]
            : [],
      );
      const withHandshake = new Set(handshakes(view).map(attemptOf));
      if (!failed.some((probe) => withHandshake.has(attemptOf(probe)))) return;
      for (const probe of failed) {
        const actual = `nothing after error ${show(codeOf(probe))}`;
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
]);
