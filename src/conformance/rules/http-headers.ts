// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/streamable-http
import { alwaysSendsResultType } from "../../transcript/assign-revisions.js";
import { dig, show } from "../../transcript/json.js";
import { asRevision, HANDSHAKE, META, MODERN, since } from "../../transcript/revisions.js";
import type { RecordedExchange, RecordedMessage } from "../../transcript/types.js";
import { headerAnnotationFlaw, mirroredValues, mirrorFlaw } from "../mirrored-headers.js";
import { codeOf, isRefusal, isRefused, knowsHeaders, statusOf } from "./common.js";
import { httpIrregularity } from "./irregular.js";
import { rulesOf } from "./rule.js";
import { declinedVersions } from "./versions.js";
import type { RuleView } from "./view.js";

const WITH_VERSION_HEADER = since("2025-06-18", "2025-11-25");
/** The HTTP status that goes with each error that has one. */
const STATUS = new Map<unknown, number>([
  [-32601, 404],
  [-32020, 400],
  [-32021, 400],
  [-32022, 400],
]);

const headersOf = ({ frame }: RecordedMessage): Record<string, string> =>
  frame.exchange?.request.headers ?? {};
const isPosted = ({ session, frame }: RecordedMessage): boolean =>
  session.connection.transport === "http" && frame.exchange?.response !== undefined;

/** Whether a request mirrors an integer in a header that has a fraction of zero. */
export function hasPaddedNumeral(request: RecordedMessage): boolean {
  return [...mirroredValues(request.body, request.definition)].some(
    ([name, value]) => typeof value === "number" && headersOf(request)[name]?.includes("."),
  );
}

/**
 * Returns the exchanges that follow a handshake, each with the agreed version and the one it sent.
 */
function afterHandshake({
  exchanges,
}: RuleView): { exchange: RecordedExchange; agreed: string; sent?: string }[] {
  return exchanges.flatMap((exchange) => {
    const { session, entry, request } = exchange;
    const agreed = asRevision(session.initialize?.result?.protocolVersion);
    const early = entry < (session.initialize?.response?.entry ?? Infinity);
    if (!agreed || early || request.url.includes("/.well-known/")) return [];
    return [{ exchange, agreed, sent: request.headers["mcp-protocol-version"] }];
  });
}

/** The rules on the headers that repeat parts of a request. */
export const httpHeaderRules = rulesOf("httpHeaders", { revisions: MODERN }, [
  {
    id: "headers.bad-version",
    level: "must",
    revisions: WITH_VERSION_HEADER,
    says: "An invalid or unsupported `MCP-Protocol-Version` gets status 400.",
    fix: "Look the header up in your list of versions on every request after `initialize`.",
    check(view, verdict) {
      const declined = declinedVersions(view);
      for (const { exchange, sent } of afterHandshake(view)) {
        const status = exchange.response?.status;
        const irregularity = httpIrregularity(exchange, view.revision) ?? "version-header";
        if (sent === undefined || (asRevision(sent) && !declined.has(sent))) continue;
        // A server may allow no GET, or only one, and may refuse that before it reads the header.
        const refusesGet = exchange.request.method === "GET" && isRefusal(status);
        if (status === undefined || irregularity !== "version-header" || refusesGet) continue;
        verdict.expect(status === 400, exchange, "HTTP 400");
      }
    },
  },
  {
    id: "headers.version-assumed",
    level: "should",
    revisions: WITH_VERSION_HEADER,
    says: "A server that speaks 2025-03-26 and keeps no session serves a request without `MCP-Protocol-Version`.",
    fix: "Take a missing header to mean 2025-03-26.",
    check(view, verdict) {
      if (!view.transcript.supported.has("2025-03-26")) return;
      for (const request of view.irregular("no-version-header").filter(isPosted)) {
        // The spec asks this only of a server that has no other way to know the version.
        if (request.session.id !== undefined) continue;
        verdict.expect(!isRefusal(statusOf(request)), request, "a response");
      }
    },
  },
  {
    id: "headers.mismatch",
    level: "must",
    says: "A mirrored header that is missing or differs from the body gets status 400 and error -32020.",
    fix: "Compare each mirrored header exactly with the body, also when the value is empty, zero, false or absent.",
    check(view, verdict) {
      const alwaysHasResultType = alwaysSendsResultType(view.transcript);
      for (const request of view.irregular("headers").filter(isPosted)) {
        const headers = headersOf(request);
        const version = headers["mcp-protocol-version"];
        const code = codeOf(request);
        // If the header is absent or old, a server with both eras may assume a handshake client.
        const old = view.transcript.supported.has(
          asRevision(version ?? "2025-03-26") ?? "2024-11-05",
        );
        const readAsOld =
          old && version !== view.revision && (alwaysHasResultType || !request.result?.resultType);
        if (readAsOld && code !== -32020) continue;
        // An unsupported version is a second fault, and the server may report either one.
        const versions = [version, dig(request.params, "_meta", META.version)];
        const unsupported = code === -32022 && versions.some((one) => one !== view.revision);
        const flaw = mirrorFlaw(headers, request.body, request.definition);
        // Arguments of the wrong type are a second fault too.
        if (!knowsHeaders(request) && isRefused(request)) continue;
        const holds = statusOf(request) === 400 && (code === -32020 || unsupported);
        verdict.expect(holds, request, `HTTP 400 with error -32020 for ${flaw}`);
      }
    },
  },
  {
    id: "headers.base64-decoded",
    level: "must",
    says: "A header in the base64 form is decoded before it is compared with the body.",
    fix: "Decode `=?base64?…?=` as UTF-8 before you compare, and do not trim the result.",
    harm: "breaks",
    check({ requests }, verdict) {
      for (const request of requests.filter(isPosted).filter(knowsHeaders)) {
        if (!Object.values(headersOf(request)).some((value) => value.startsWith("=?base64?")))
          continue;
        verdict.expect(codeOf(request) !== -32020, request, "no header mismatch");
      }
    },
  },
  {
    id: "headers.numeric",
    level: "should",
    says: "A header for an integer is compared with the body as a number, so `42.0` matches 42.",
    fix: "Parse the header as a number when the parameter is an integer.",
    check({ requests }, verdict) {
      for (const request of requests.filter(isPosted).filter(knowsHeaders).filter(hasPaddedNumeral))
        verdict.expect(codeOf(request) !== -32020, request, "no header mismatch");
    },
  },
  {
    id: "headers.error-status",
    level: "must",
    says: "An unknown method gets status 404; bad terms, version or capabilities get 400.",
    fix: "Map the JSON-RPC error's code to the HTTP status before you write the head.",
    check(view, verdict) {
      for (const request of [...view.requests, ...view.irregular("version")].filter(isPosted)) {
        const due = STATUS.get(codeOf(request));
        // Once a stream has begun, its status can no longer be changed.
        const streamed = request.frame.exchange?.frames[0] !== request.response?.frame;
        if (due && !streamed) verdict.expect(statusOf(request) === due, request, `HTTP ${due}`);
      }
      for (const request of view.irregular("missing-meta").filter(isPosted)) {
        if (request.error) verdict.expect(statusOf(request) === 400, request, "HTTP 400");
      }
    },
  },
  {
    id: "headers.client-version",
    level: "must",
    side: "client",
    revisions: WITH_VERSION_HEADER,
    says: "After `initialize`, every request has the header `MCP-Protocol-Version`.",
    fix: "Add the header to every request after the handshake, GET and DELETE included.",
    harm: "breaks",
    check(view, verdict) {
      for (const { exchange, agreed, sent } of afterHandshake(view)) {
        verdict.expect(asRevision(sent), exchange, show(agreed), show(sent));
      }
    },
  },
  {
    id: "headers.client-version-agreed",
    level: "should",
    side: "client",
    revisions: HANDSHAKE,
    says: "`MCP-Protocol-Version` names the version that was agreed.",
    fix: "Fill the header from the result of `initialize`.",
    harm: "breaks",
    check(view, verdict) {
      for (const { exchange, agreed, sent } of afterHandshake(view)) {
        if (asRevision(sent)) verdict.expect(sent === agreed, exchange, show(agreed), show(sent));
      }
    },
  },
  {
    id: "headers.client-mirrors",
    level: "must",
    side: "client",
    says: "A request repeats its version, method, name and marked arguments in headers.",
    fix: "Build the headers from each request's body, leave out only null and absent values, and encode what is not plain ASCII.",
    harm: "breaks",
    check({ sent }, verdict) {
      for (const request of sent.filter((one) => one.kind === "request" && isPosted(one))) {
        const flaw = mirrorFlaw(headersOf(request), request.body, request.definition);
        verdict.expect(
          !flaw,
          request,
          "headers that mirror the body",
          flaw,
          request.frame.exchange,
        );
      }
    },
  },
  {
    id: "headers.client-lists-again",
    level: "should",
    side: "client",
    says: "A client whose call gets error -32020 lists the tools again before it retries.",
    fix: "On -32020, drop the cached tools, list them, and retry once.",
    check({ sessions }, verdict) {
      for (const { messages } of sessions) {
        const requests = messages.filter(
          ({ from, kind }) => from === "client" && kind === "request",
        );
        const refused = requests.find(
          ({ method, error }) => method === "tools/call" && error?.code === -32020,
        );
        const { response, params } = refused ?? {};
        if (!response) continue;
        const next = requests.find(
          (one) =>
            one.entry > response.entry &&
            (one.method === "tools/list" || one.params.name === params?.name),
        );
        if (next)
          verdict.expect(
            next.method === "tools/list",
            next,
            "tools/list first",
            undefined,
            response,
          );
        else verdict.inconclusive("The client gave up on a call whose headers were out of date.");
      }
    },
  },
  {
    id: "headers.client-drops-invalid-tool",
    level: "must",
    side: "client",
    says: "Over HTTP, a client does not use a tool whose `x-mcp-header` marks are invalid.",
    fix: "Check every `x-mcp-header` in a schema when you list, and leave that tool out.",
    check(view, verdict) {
      const exposed = view.sessions.filter(({ listed }) =>
        [...listed.values()].some(({ inputSchema }) => headerAnnotationFlaw(inputSchema)),
      );
      const sessions = new Set(exposed);
      for (const call of view.sentWith("tools/call").filter(isPosted)) {
        if (!sessions.has(call.session)) continue;
        const flaw = headerAnnotationFlaw(call.definition?.inputSchema);
        verdict.expect(!flaw, call, "no call of such a tool", `a call of one that marks ${flaw}`);
      }
    },
  },
]);
