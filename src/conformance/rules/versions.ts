// Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/lifecycle
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/versioning
import { dig, items, show, writeJson } from "../../transcript/json.js";
import { NONEXISTENT_VERSIONS } from "../../transcript/nonexistent.js";
import { asRevision, HANDSHAKE, META, MODERN, STATELESS } from "../../transcript/revisions.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { expectError, isDecided, statusOf } from "./common.js";
import { isRefusedRepeat, isStoppedByHttp } from "./irregular.js";
import { rulesOf } from "./rule.js";
import type { RuleView } from "./view.js";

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

/** Returns the versions that a client asked for, and that the server did not agree to. */
export function declinedVersions(view: RuleView): Set<unknown> {
  const declined = handshakes(view).filter(
    (one) => one.response && answeredVersion(one) !== requestedVersion(one),
  );
  return new Set(declined.map(requestedVersion));
}

/** The rules on a server's part in agreeing on a revision. */
export const versionRules = rulesOf("versions", { revisions: HANDSHAKE }, [
  {
    id: "version.supported",
    level: "must",
    says: "The version in the result of `initialize` is one that the server really speaks.",
    fix: "Look the requested version up in a list, and do not echo it or compare it with a range.",
    harm: "breaks",
    check(view, verdict) {
      const unsupported = declinedVersions(view);
      for (const request of view.answered("initialize")) {
        const version = answeredVersion(request);
        if (typeof version !== "string") continue;
        const echoed = version === requestedVersion(request);
        if (!echoed && /^20\d\d-\d\d-\d\d$/.test(version) && !asRevision(version)) {
          verdict.inconclusive(`It offers ${version}, which this checker does not know.`);
          continue;
        }
        // A date before the protocol existed, or far in the future, cannot be a real revision.
        const unreal =
          !/^202[4-9]-\d\d-\d\d$/.test(version) ||
          [STATELESS, ...NONEXISTENT_VERSIONS].includes(version);
        const holds = !unreal && (echoed || !unsupported.has(version));
        verdict.expect(holds, request, "a handshake version that it speaks", show(version));
      }
    },
  },
  {
    id: "version.same",
    level: "must",
    says: "A server that speaks the requested version answers with that version.",
    fix: "Answer with the requested version whenever it is in your list.",
    harm: "breaks",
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
    fix: "Answer an unknown version with a result that names your newest, and not with an error.",
    harm: "breaks",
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
    fix: "Fall back to the newest version in your list.",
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
    fix: "Look up the version of every request, and not only that of the first.",
    check(view, verdict) {
      const listed = new Set(items(view.transcript.discovered?.supportedVersions));
      // Over HTTP, a server of both eras takes a handshake revision for a handshake client's.
      const declined = view.transcript.supported.size === 1 ? declinedVersions(view) : new Set();
      const unknown = view.irregular("version").filter(({ params }) => {
        const version = dig(params, "_meta", META.version);
        return (!asRevision(version) || declined.has(version)) && !listed.has(version);
      });
      expectError(verdict, unknown, -32022);
    },
  },
  {
    id: "version.unsupported-data",
    level: "must",
    revisions: MODERN,
    says: "Error -32022 repeats the requested version and lists those that the server speaks.",
    fix: "Put your list of versions in `data.supported`, and the client's in `data.requested`.",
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
    fix: "Answer `initialize` with error -32022 and your list of versions.",
    check(view, verdict) {
      if (view.transcript.supported.size !== 1 || !view.transcript.supported.has(STATELESS)) return;
      for (const request of handshakes(view).filter(isDecided)) {
        const reply = request.response ?? request.frame.replies[0];
        const names = writeJson(reply?.body.error).includes(STATELESS);
        verdict.expect(names, request, `an error that names ${STATELESS}`);
      }
    },
  },
]);
