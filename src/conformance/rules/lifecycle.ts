// Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/lifecycle
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/versioning
import { dig, items, show, writeJson } from "../../transcript/json.js";
import { asRevision, HANDSHAKE, META, MODERN, STATELESS } from "../../transcript/revisions.js";
import type { RecordedMessage, RecordedSession } from "../../transcript/types.js";
import { codeOf, expectError, isDecided, shapeOf, statusOf } from "./common.js";
import { isRefusedRepeat, isTurnedAway } from "./irregular.js";
import { rulesOf } from "./rule.js";
import { group, type View } from "./view.js";

const isInitialized = ({ method }: RecordedMessage): boolean =>
  method === "notifications/initialized";
/** Returns the version that an `initialize` requested. */
export const asked = ({ params }: RecordedMessage): unknown => params.protocolVersion;
/** Returns the version in the result of an `initialize`. */
export const given = ({ result }: RecordedMessage): unknown => result?.protocolVersion;

/** Returns every `initialize` in the transcript, in any revision, that the server considered. */
export function handshakes({ all }: View): RecordedMessage[] {
  return all.sessions
    .flatMap(({ initialize }) => initialize ?? [])
    .filter((request) => !isTurnedAway(statusOf(request)) && !isRefusedRepeat(request));
}

/**
 * Returns a key that is the same for all the messages of one attempt to connect. Against the mock
 * server, a client may start two server processes in one attempt.
 */
function attemptOf({ session: { connection } }: RecordedMessage): unknown {
  return connection.scene ? connection.scene + connection.intended : connection;
}

/** Returns the messages that the client sent after the response to `initialize`. */
function afterwards({ initialize, messages }: RecordedSession): RecordedMessage[] {
  const answered = initialize?.response?.entry ?? Infinity;
  return messages.filter(({ from, entry }) => from === "client" && entry > answered);
}

/** Whether the server named a version that no revision has. */
function offersUnknown({ initialize }: RecordedSession): boolean {
  return initialize?.result !== undefined && !asRevision(given(initialize));
}

/** The rules on how a session begins. */
export const lifecycleRules = rulesOf("lifecycle", { revisions: HANDSHAKE }, [
  {
    id: "lifecycle.opens",
    level: "must",
    revisions: [...HANDSHAKE, ...MODERN],
    says: "A server answers `initialize` or `server/discover` in at least one revision.",
    check({ requests, all }, verdict) {
      for (const request of requests.filter(isDecided)) {
        if (request.method !== "initialize" && request.method !== "server/discover") continue;
        verdict.expect(all.spoken.size > 0, request, `a result for ${request.method}`);
      }
    },
  },
  {
    id: "lifecycle.initialize-result",
    level: "must",
    says: "The result of `initialize` gives a version, capabilities and the server's identity.",
    check: shapeOf("initialize"),
  },
  {
    id: "lifecycle.server-waits",
    level: "should",
    says: "Until it is told `initialized`, a server asks nothing but `ping`.",
    check({ sessions }, verdict) {
      for (const { messages, initialize } of sessions) {
        if (!initialize?.result) continue;
        const ready = messages.find(isInitialized)?.entry ?? Infinity;
        const early = messages.find(
          ({ from, kind, method, entry }) =>
            from === "server" && kind === "request" && method !== "ping" && entry < ready,
        );
        verdict.expect(!early, early ?? initialize, "no request before initialized");
      }
    },
  },
  {
    id: "lifecycle.initialize-first",
    level: "must",
    side: "client",
    says: "A client opens with `initialize`.",
    check({ sessions }, verdict) {
      for (const { messages } of sessions) {
        const first = messages.find(({ from, method }) => from === "client" && method !== "ping");
        if (first) verdict.expect(first.method === "initialize", first, "initialize");
      }
    },
  },
  {
    id: "lifecycle.client-waits",
    level: "should",
    side: "client",
    says: "Until `initialize` is answered, a client asks nothing but `ping`.",
    check({ sessions }, verdict) {
      for (const { messages, initialize } of sessions) {
        const answered = initialize?.response?.entry;
        if (!initialize || answered === undefined) continue;
        const early = messages.find(
          ({ from, kind, method, entry }) =>
            from === "client" &&
            kind === "request" &&
            entry < answered &&
            !["initialize", "ping"].includes(method),
        );
        verdict.expect(!early, early ?? initialize, "no request before the answer to initialize");
      }
    },
  },
  {
    id: "lifecycle.initialized",
    level: "must",
    side: "client",
    says: "A client that goes on after `initialize` sends `notifications/initialized`.",
    check({ sessions }, verdict) {
      for (const session of sessions.filter(({ initialize }) => initialize?.result)) {
        const later = afterwards(session);
        const work = later.find(({ kind, method }) => kind === "request" && method !== "ping");
        const notice = later.find(isInitialized);
        // Over HTTP a request may overtake the notification, so only stdio shows their order.
        const ordered = session.connection.transport === "stdio";
        const holds = notice && (!ordered || !work || notice.entry < work.entry);
        if (work) verdict.expect(holds, work, "notifications/initialized first");
      }
    },
  },
]);

/** The rules on agreeing on a revision. */
export const versionRules = rulesOf("versions", { revisions: HANDSHAKE }, [
  {
    id: "version.supported",
    level: "must",
    says: "The version in the result of `initialize` is one that the server really speaks.",
    check(view, verdict) {
      const declined = handshakes(view).filter((one) => one.response && given(one) !== asked(one));
      const unspoken = new Set(declined.map(asked));
      for (const request of view.calls("initialize")) {
        const version = given(request);
        if (typeof version !== "string") continue;
        const echoed = version === asked(request);
        if (!echoed && /^20\d\d-\d\d-\d\d$/.test(version) && !asRevision(version)) {
          verdict.unsure(`It offers ${version}, which this checker does not know.`);
          continue;
        }
        // A date before the protocol existed, or far in the future, cannot be a real revision.
        const unreal = !/^202[4-9]-\d\d-\d\d$/.test(version) || version === STATELESS;
        const holds = !unreal && (echoed || !unspoken.has(version));
        verdict.expect(holds, request, "a handshake version that it speaks", show(version));
      }
    },
  },
  {
    id: "version.same",
    level: "must",
    says: "A server that speaks the requested version answers with that version.",
    check(view, verdict) {
      const spoken = new Set(handshakes(view).map(given));
      for (const request of view.calls("initialize")) {
        if (!spoken.has(asked(request)) || asked(request) === undefined) continue;
        const actual = request.result && show(given(request));
        verdict.expect(given(request) === asked(request), request, show(asked(request)), actual);
      }
    },
  },
  {
    id: "version.counter-offer",
    level: "must",
    says: "Asked for a version that it does not speak, a server names one that it does.",
    check(view, verdict) {
      if (view.all.spoken.size === 0) return;
      for (const request of view.calls("initialize")) {
        if (given(request) === asked(request)) continue;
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
      const newest = HANDSHAKE.findLast((revision) => view.all.spoken.has(revision)) ?? "";
      for (const request of view.calls("initialize")) {
        const version = given(request);
        if (typeof version !== "string" || version === asked(request)) continue;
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
      const listed = new Set(items(view.all.discovered?.supportedVersions));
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
      if (view.all.spoken.size !== 1 || !view.all.spoken.has(STATELESS)) return;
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
        const [next] = afterwards(session);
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
      const failed = view.all.sessions.flatMap(({ stateless, messages: [first], connection }) =>
        stateless && connection.transport === "stdio" && first?.error && codeOf(first) !== -32022
          ? [first]
          : [],
      );
      const shaken = new Set(handshakes(view).map(attemptOf));
      if (!failed.some((probe) => shaken.has(attemptOf(probe)))) return;
      for (const probe of failed) {
        const actual = `nothing after error ${show(codeOf(probe))}`;
        verdict.expect(shaken.has(attemptOf(probe)), probe, "initialize", actual, probe.response);
      }
    },
  },
]);
