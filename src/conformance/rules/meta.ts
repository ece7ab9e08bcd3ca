// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic
import { alwaysSendsResultType } from "../../transcript/assign-revisions.js";
import { dig, show } from "../../transcript/json.js";
import { META, MODERN, since } from "../../transcript/revisions.js";
import { codeOf, isDecided, shapeCheck } from "./common.js";
import { rulesOf } from "./rule.js";

const TRACE_PARENT = /^[\da-f]{2}-[\da-f]{32}-[\da-f]{16}-[\da-f]{2}(-|$)/;

/**
 * The rules on `_meta`, including the version and capabilities that a stateless request has there.
 */
export const metaRules = rulesOf("meta", { revisions: MODERN }, [
  {
    id: "meta.key-format",
    level: "must",
    side: "both",
    revisions: since("2025-06-18"),
    says: "A key of `_meta` is a name with an optional prefix of dotted labels.",
    fix: "Name the key like `com.example/name`.",
    check: shapeCheck("meta-key"),
  },
  {
    id: "meta.extension-format",
    level: "must",
    side: "both",
    says: "The identifier of an extension is a `_meta` key that has a prefix.",
    fix: "Name the extension like `com.example/name`.",
    check: shapeCheck("extension-key"),
  },
  {
    id: "meta.trace-context",
    level: "must",
    side: "both",
    says: "`traceparent` follows W3C Trace Context.",
    fix: "Write `traceparent` with your tracing library's propagator, or leave it out.",
    check({ sent }, verdict) {
      for (const message of sent) {
        const trace = dig(message.body.result ?? message.params, "_meta", "traceparent");
        if (trace === undefined) continue;
        const holds = typeof trace === "string" && TRACE_PARENT.test(trace);
        verdict.expect(holds, message, "version-trace-parent-flags in hexadecimal", show(trace));
      }
    },
  },
  {
    id: "meta.terms-required",
    level: "must",
    says: "A request without its version or capabilities gets error -32602, whatever came before.",
    fix: "Read the version and capabilities from each request's `_meta`, and remember neither.",
    check(view, verdict) {
      const dualEra = view.transcript.supported.size > 1;
      const alwaysHasResultType = alwaysSendsResultType(view.transcript);
      for (const request of view.irregular("missing-meta").filter(isDecided)) {
        const versioned = dig(request.params, "_meta", META.version) !== undefined;
        const { exchange } = request.frame;
        const code = codeOf(request);
        // On stdio, a request with no version may be taken for a handshake client's.
        const readAsOld = !versioned && dualEra && !exchange;
        if (readAsOld && code !== -32602 && (alwaysHasResultType || !request.result?.resultType))
          continue;
        // Over HTTP, the header then names a version that the body lacks, which is a mismatch.
        const mismatch = exchange && !versioned && code === -32020;
        verdict.expect(code === -32602 || mismatch, request, "error -32602");
      }
    },
  },
  {
    id: "meta.terms-suffice",
    level: "must",
    says: "A request is served on its own terms: with no `clientInfo`, and with no request before it.",
    fix: "Treat `clientInfo` and `server/discover` as optional.",
    harm: "breaks",
    check({ requests, transcript }, verdict) {
      for (const request of requests) {
        const { method, session, params, response } = request;
        const offered =
          method === "server/discover" || dig(transcript.discovered, "capabilities", "tools");
        const bare = dig(params, "_meta", META.clientInfo) === undefined;
        const opens = session.messages[0] === request && method !== "server/discover";
        const plain = ["server/discover", "tools/list"].includes(method) && !params.cursor;
        if (response && offered && plain && (bare || opens)) {
          verdict.expect(request.result, request, "a result");
        }
      }
    },
  },
  {
    id: "meta.server-info",
    level: "should",
    says: "Every result names the server in `_meta`.",
    fix: "Add the server's name and version to `_meta` where results are sent.",
    check({ requests }, verdict) {
      for (const request of requests.filter(({ result }) => result)) {
        const named = dig(request.result, "_meta", META.serverInfo);
        verdict.expect(named, request, `_meta["${META.serverInfo}"]`, "none");
      }
    },
  },
  {
    id: "meta.client-info",
    level: "should",
    side: "client",
    says: "Every request names the client in `_meta`.",
    fix: "Add the client's name and version to `_meta` where requests are sent.",
    check({ sent }, verdict) {
      for (const request of sent.filter(({ kind }) => kind === "request")) {
        const named = dig(request.params, "_meta", META.clientInfo);
        verdict.expect(named, request, `_meta["${META.clientInfo}"]`, "none");
      }
    },
  },
]);

/** The rule on icons. */
export const iconRules = rulesOf("icons", { side: "both", revisions: since("2025-11-25") }, [
  {
    id: "icons.source",
    level: "should",
    says: "An icon's source is an HTTP, HTTPS or `data:` URI, since clients refuse any other.",
    fix: "Serve the icon over HTTPS, or embed it as a `data:` URI.",
    check: shapeCheck("icon"),
  },
]);
