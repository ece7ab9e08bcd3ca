// A real authorization server, `oidc-provider`, on loopback, and a user who clicks through it.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { exportJWK, generateKeyPair } from "jose";
import Provider from "oidc-provider";
import { vi } from "vitest";

/** Starts an issuer whose access tokens are JWTs for whichever resource is asked for. */
export async function startProvider(clients: object[] = [], { dpop = false } = {}) {
  const http = createServer().listen(0, "127.0.0.1");
  await once(http, "listening");
  const issuer = `http://127.0.0.1:${(http.address() as AddressInfo).port}`;
  const { privateKey } = await generateKeyPair("RS256", { extractable: true });
  const state = {
    issuer,
    /** The `grant_type` of each token request that succeeded. */
    grants: [] as string[],
    /** Every token that was issued. */
    secrets: [] as string[],
    lifetimeS: 3600,
    declines: false,
    /** A scope that the user does not grant. */
    withheld: "",
    close() {
      http.close();
      http.closeAllConnections();
    },
  };
  // The provider warns that it keeps its state in memory.
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  const provider = new Provider(issuer, {
    clients,
    jwks: { keys: [await exportJWK(privateKey)] },
    cookies: { keys: ["only for tests"] },
    findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    rotateRefreshToken: true,
    ttl: {
      AccessToken: () => state.lifetimeS,
      ClientCredentials: () => state.lifetimeS,
      ...{ Grant: 3600, Interaction: 3600, RefreshToken: 3600, Session: 3600 },
    },
    features: {
      devInteractions: { enabled: false },
      dPoP: { enabled: dpop, nonceSecret: randomBytes(32), requireNonce: () => true },
      registration: { enabled: true },
      revocation: { enabled: true },
      clientCredentials: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo: () => ({ scope: "read write admin", accessTokenFormat: "jwt" }),
      },
    },
  });
  warn.mockRestore();
  provider.on("grant.success", ({ oidc, body }) => {
    state.grants.push(oidc.params.grant_type);
    state.secrets.push(...[body.access_token, body.refresh_token].filter(Boolean));
  });

  async function consent(request, response) {
    await text(request);
    if (state.declines)
      return provider.interactionFinished(request, response, { error: "access_denied" });
    const { params } = await provider.interactionDetails(request, response);
    const grant = new provider.Grant({ accountId: "ada", clientId: params.client_id });
    grant.addOIDCScope("offline_access");
    grant.addResourceScope(params.resource, params.scope.replace(state.withheld, ""));
    if (state.withheld) grant.rejectResourceScope(params.resource, state.withheld);
    const result = { login: { accountId: "ada" }, consent: { grantId: await grant.save() } };
    return provider.interactionFinished(request, response, result);
  }
  const serve = provider.callback();
  http.on("request", (request, response) =>
    (request.url!.startsWith("/interaction/") ? consent : serve)(request, response),
  );
  return state;
}

/** Follows the issuer's redirects, with cookies, and gives the first URL that is not the issuer's. */
export async function clickThrough(page: URL) {
  const cookies = new Map<string, string>();
  let url = page;
  while (url.origin === page.origin) {
    const cookie = [...cookies.values()].join("; ");
    const response = await fetch(url, { redirect: "manual", headers: { cookie } });
    for (const set of response.headers.getSetCookie())
      cookies.set(set.split("=")[0], set.split(";")[0]);
    const [location, body] = [response.headers.get("location"), await response.text()];
    if (!location) throw new Error(`${url.pathname} answered ${response.status}: ${body}`);
    url = new URL(location, url);
  }
  return url;
}

/** Plays the browser, going through the issuer and back to the client's loopback port. */
export async function browse(page: URL) {
  return (await fetch(await clickThrough(page))).text();
}
