// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization
import { dig, isRecord, items, show, stringOrJson } from "../../transcript/json.js";
import { NONEXISTENT } from "../../transcript/nonexistent.js";
import { MODERN, since } from "../../transcript/revisions.js";
import type { RecordedExchange } from "../../transcript/types.js";
import { bearerChallenge, WELL_KNOWN } from "../challenge.js";
import { rulesOf } from "./rule.js";
import type { RuleView } from "./view.js";

const exchangesOf = ({ sessions }: RuleView): RecordedExchange[] =>
  sessions.flatMap(({ exchanges }) => exchanges);
const challengeOf = ({ response }: RecordedExchange): Map<string, string> | undefined =>
  bearerChallenge(response?.headers);

/** Returns the 401 responses that belong to OAuth. A server may use another scheme instead. */
function challenges(view: RuleView): RecordedExchange[] {
  return exchangesOf(view).filter((exchange) => {
    const { response, request } = exchange;
    const ownScheme = response?.headers["www-authenticate"] && !challengeOf(exchange);
    return response?.status === 401 && !ownScheme && !request.url.includes(WELL_KNOWN);
  });
}

/** Returns the requests for the protected resource's metadata that got a response. */
function metadataRequests(view: RuleView): RecordedExchange[] {
  const named = new Set(challenges(view).map((one) => challengeOf(one)?.get("resource_metadata")));
  return exchangesOf(view).filter(
    ({ request, response }) =>
      request.method === "GET" &&
      response &&
      (request.url.includes(WELL_KNOWN) || named.has(request.url)),
  );
}

const documentIn = ({ response, frames }: RecordedExchange): unknown =>
  response?.status === 200 && isRecord(frames[0]?.value) ? frames[0].value : undefined;

/** Whether a resource identifier is the endpoint, or a path above it. */
function covers(resource: unknown, endpoint: string): boolean {
  if (typeof resource !== "string" || !URL.canParse(resource) || resource.includes("#"))
    return false;
  if (!URL.canParse(endpoint)) return true;
  const [named, used] = [new URL(resource), new URL(endpoint)];
  // On loopback, the server may identify itself by another name, such as that of its proxy.
  const local = /^(localhost|127\.[\d.]+|\[::1\])$/.test(used.hostname);
  const above = `${used.pathname}/`.startsWith(`${named.pathname.replace(/\/$/, "")}/`);
  return above && (local || named.origin === used.origin);
}

/** The rules for a server that demands a token. */
export const authorizationRules = rulesOf("authorization", { revisions: since("2025-06-18") }, [
  {
    id: "auth.made-up-token",
    level: "must",
    revisions: since("2025-03-26"),
    says: "A protected server meets a token that nobody issued with status 401.",
    fix: "Verify the token, and answer any failure with 401.",
    check(view, verdict) {
      if (challenges(view).length === 0) return;
      for (const exchange of exchangesOf(view)) {
        const { request, response } = exchange;
        if (!response || !request.headers.authorization?.endsWith(NONEXISTENT.token)) continue;
        verdict.expect(response.status === 401, exchange, "HTTP 401");
      }
    },
  },
  {
    id: "auth.challenge",
    level: "must",
    says: "A 401 carries a Bearer challenge, which in 2025-06-18 has to name the resource's metadata.",
    fix: 'Add `WWW-Authenticate: Bearer resource_metadata="…"` to each 401.',
    harm: "breaks",
    check(view, verdict) {
      const mustName =
        view.revision === "2025-06-18" &&
        view.transcript.supported.has(view.revision) &&
        metadataRequests(view).some(documentIn);
      for (const exchange of challenges(view)) {
        const challenge = challengeOf(exchange);
        const holds = mustName ? challenge?.has("resource_metadata") : challenge;
        const expected = `WWW-Authenticate: Bearer${mustName ? " resource_metadata=…" : ""}`;
        verdict.expect(
          holds,
          exchange,
          expected,
          show(exchange.response?.headers["www-authenticate"]),
        );
      }
    },
  },
  {
    id: "auth.metadata",
    level: "must",
    says: "The resource's metadata is where the challenge says, or else at a well-known address.",
    fix: "Serve the metadata at the address in the challenge, without asking for a token.",
    harm: "breaks",
    check(view, verdict) {
      const [challenged] = challenges(view);
      const tried = metadataRequests(view);
      if (!challenged) return;
      const [last] = tried.slice(-1);
      if (!last)
        verdict.inconclusive(
          "The metadata was not fetched. The checker stays on the target's origin.",
        );
      else if (!tried.some(documentIn) && !challengeOf(challenged)?.has("resource_metadata"))
        verdict.inconclusive(
          "The server publishes none, and may have a way of its own to hand out tokens.",
        );
      else
        verdict.expect(
          tried.some(documentIn),
          last,
          "HTTP 200 with a JSON object",
          undefined,
          challenged.response,
        );
    },
  },
  {
    id: "auth.metadata-content",
    level: "must",
    says: "The metadata names this resource and at least one authorization server.",
    fix: "Set `resource` to the endpoint's public URL, and list the issuer in `authorization_servers`.",
    harm: "breaks",
    check(view, verdict) {
      const endpoint = challenges(view)[0]?.request.url ?? "";
      for (const lookup of metadataRequests(view).filter(documentIn)) {
        const at = lookup.frames[0] ?? lookup;
        const resource = dig(documentIn(lookup), "resource");
        const servers = dig(documentIn(lookup), "authorization_servers");
        const named =
          items(servers).length > 0 &&
          items(servers).every((url) => URL.canParse(stringOrJson(url)));
        verdict.expect(
          covers(resource, endpoint),
          at,
          `resource to be ${endpoint}`,
          show(resource),
        );
        verdict.expect(named, at, "authorization_servers to list a URL", show(servers));
      }
    },
  },
  {
    id: "auth.scope-hint",
    level: "should",
    revisions: since("2025-11-25"),
    says: "A 403 for want of a scope says `insufficient_scope` and names the scopes that are needed.",
    fix: 'Add `error="insufficient_scope"` and `scope` to the challenge of a 403.',
    check(view, verdict) {
      for (const exchange of exchangesOf(view)) {
        const challenge = exchange.response?.status === 403 && challengeOf(exchange);
        if (!challenge) continue;
        const holds = challenge.get("error") === "insufficient_scope" && challenge.get("scope");
        const actual = show(exchange.response?.headers["www-authenticate"]);
        verdict.expect(holds, exchange, 'error="insufficient_scope" and scope="…"', actual);
      }
    },
  },
  {
    id: "auth.no-offline-access",
    level: "should",
    revisions: MODERN,
    says: "Neither the challenge nor the metadata asks for the scope `offline_access`.",
    fix: "Remove `offline_access` from the scopes that you advertise.",
    check(view, verdict) {
      for (const exchange of [...challenges(view), ...metadataRequests(view).filter(documentIn)]) {
        const listed = items(dig(documentIn(exchange), "scopes_supported"));
        const scopes = [...listed, ...(challengeOf(exchange)?.get("scope")?.split(" ") ?? [])];
        verdict.expect(
          !scopes.includes("offline_access"),
          exchange,
          "other scopes only",
          show(scopes),
        );
      }
    },
  },
  {
    id: "auth.token-not-in-url",
    level: "must",
    side: "client",
    revisions: since("2025-03-26"),
    says: "A client never puts an access token in a URL.",
    fix: "Send the token in the `Authorization` header.",
    check(view, verdict) {
      for (const exchange of exchangesOf(view)) {
        const { url, headers } = exchange.request;
        const inUrl = /[?&]access_token=/.test(url);
        if (inUrl || headers.authorization)
          verdict.expect(!inUrl, exchange, "an Authorization header", url);
      }
    },
  },
]);
