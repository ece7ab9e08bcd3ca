// A mock network behind an injected `fetch`, with our server and an issuer that tests can change.
// Nothing here opens a socket.
import { fetchHandler } from "mcp-tenon";
import { protect, userLogin, type UserLoginOptions } from "mcp-tenon/auth";
import { connect } from "mcp-tenon/node";
import { closing, notes } from "./support.js";

type Route = (request: Request) => Response | Promise<Response>;

export const REDIRECT = "https://app.example/callback";

/** A server at `url` whose issuer is `issuer`. */
export function mockWeb(url = "https://notes.example/a/mcp", issuer = "https://sso.example") {
  const { origin, pathname } = new URL(url);
  const sso = new URL(issuer);
  /** The scopes behind each code, access token and refresh token that is still good. */
  const live = new Map<string, string[]>();
  let serial = 0;
  const issue = (kind: string, scopes: string[]) => {
    live.set(`${kind}-${++serial}`, scopes);
    return `${kind}-${serial}`;
  };
  const verify = (token: string) => live.get(token) && { id: "ada", scopes: live.get(token)! };
  const auth = protect({ verify, scopes: ["read"] });
  const endpoint = closing(fetchHandler(notes().server, { auth, allowedHosts: ["*"] }));

  const web = {
    url,
    live,
    /** Each URL that was fetched, except the endpoint's. */
    fetched: [] as string[],
    pages: [] as URL[],
    registrations: [] as Record<string, unknown>[],
    tokenRequests: [] as Record<string, string>[],
    /** The scopes that the user never grants. */
    withheld: [] as string[],
    resourceUrl: `${origin}/.well-known/oauth-protected-resource${pathname.replace(/\/$/, "")}`,
    issuerUrl: `${sso.origin}/.well-known/oauth-authorization-server${sso.pathname.replace(/\/$/, "")}`,
    resource: { resource: url, authorization_servers: [issuer] } as Record<string, unknown>,
    metadata: {
      issuer,
      authorization_endpoint: `${sso.origin}/authorize`,
      token_endpoint: `${sso.origin}/token`,
      registration_endpoint: `${sso.origin}/register`,
      code_challenge_methods_supported: ["S256"],
    } as Record<string, unknown>,
    /** Handlers by URL, which override the default ones. */
    routes: {} as Record<string, Route>,

    async token(request: Request) {
      const form = Object.fromEntries(new URLSearchParams(await request.text()));
      web.tokenRequests.push({ ...form, authorization: request.headers.get("authorization")! });
      const grant = form.code ?? form.refresh_token;
      const scopes = grant ? live.get(grant) : form.scope.split(" ");
      if (!scopes) return Response.json({ error: "invalid_grant" }, { status: 400 });
      live.delete(grant);
      const tokens = {
        access_token: issue("access", scopes),
        refresh_token: issue("refresh", scopes),
      };
      return Response.json({ ...tokens, token_type: "bearer", expires_in: 600 });
    },

    async fetch(target: string, init: RequestInit) {
      const request = new Request(target, init);
      if (request.url !== new URL(url).href) web.fetched.push(target);
      if (web.routes[target]) return web.routes[target](request);
      if (request.url === new URL(url).href) return endpoint(request);
      if (target === web.resourceUrl) return Response.json(web.resource);
      if (target === web.issuerUrl) return Response.json(web.metadata);
      if (target === web.metadata.token_endpoint) return web.token(request);
      if (target !== web.metadata.registration_endpoint) return new Response("", { status: 404 });
      return Response.json({ client_id: `client-${web.registrations.push(await request.json())}` });
    },

    /** Plays the user who consents, and returns the URL of the redirect. */
    authorize(page: URL) {
      web.pages.push(page);
      const asked = page.searchParams.get("scope")?.split(" ") ?? [];
      const granted = asked.filter((scope) => !web.withheld.includes(scope));
      return new URL(
        `${REDIRECT}?code=${issue("code", granted)}&state=${page.searchParams.get("state")}`,
      );
    },

    /** Invalidates all tokens of a kind without telling the client. */
    end(kind: "access" | "refresh") {
      for (const token of live.keys()) if (token.startsWith(kind)) live.delete(token);
    },

    /** Makes the endpoint refuse every request. */
    refuse(status: number, challenge: string, body = "") {
      const headers = { "www-authenticate": challenge };
      web.routes[url] = () => new Response(body, { status, headers });
    },

    login: (options: UserLoginOptions = {}) =>
      userLogin({ fetch: web.fetch, redirectUri: REDIRECT, authorize: web.authorize, ...options }),

    connect: async (auth = web.login()) => closing(await connect({ url, auth, fetch: web.fetch })),
  };
  return web;
}
