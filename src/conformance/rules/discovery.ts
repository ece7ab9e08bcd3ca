// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/discover
import { dig, show } from "../../transcript/json.js";
import { asRevision, HANDSHAKE, META, MODERN, STATELESS } from "../../transcript/revisions.js";
import { shapeOf } from "./common.js";
import { rulesOf } from "./rule.js";
import { answeredVersion, handshakes, requestedVersion } from "./versions.js";

/** The rules on `server/discover`. */
export const discoveryRules = rulesOf("discovery", { revisions: MODERN }, [
  {
    id: "discover.implemented",
    level: "must",
    says: "A server answers `server/discover`.",
    fix: "Add a handler that returns the supported versions and the capabilities.",
    harm: "breaks",
    check(view, verdict) {
      for (const request of view.answered("server/discover")) {
        verdict.expect(request.result, request, "a result");
      }
    },
  },
  {
    id: "discover.result",
    level: "must",
    says: "The result of `server/discover` gives the supported versions and the capabilities.",
    fix: "Return `supportedVersions` as a list of strings, and `capabilities` as an object.",
    harm: "breaks",
    check: shapeOf("server/discover"),
  },
  {
    id: "discover.versions",
    level: "must",
    says: "`supportedVersions` has the version in use, and none that the server refuses.",
    fix: "Build `supportedVersions` from the list that requests are checked against.",
    harm: "breaks",
    check(view, verdict) {
      const tried = handshakes(view).filter((one) => one.response);
      const echoed = new Set(
        tried.filter((one) => answeredVersion(one) === requestedVersion(one)).map(requestedVersion),
      );
      const refused: unknown[] = HANDSHAKE.filter(
        (revision) =>
          !echoed.has(revision) && tried.some((one) => requestedVersion(one) === revision),
      );
      for (const { error, params } of view.irregular("version")) {
        const version = dig(params, "_meta", META.version);
        if (error?.code === -32022 && !asRevision(version)) refused.push(version);
      }
      const unsupported = new Set(refused);
      for (const request of view.answered("server/discover")) {
        const listed = request.result?.supportedVersions;
        if (!Array.isArray(listed)) continue;
        const holds = listed.includes(STATELESS) && !listed.some((one) => unsupported.has(one));
        verdict.expect(holds, request, "the versions that it speaks", show(listed));
      }
    },
  },
]);
