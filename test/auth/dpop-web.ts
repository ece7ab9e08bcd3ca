// The mock network, with an issuer that binds tokens to keys and a server that takes them.
import { calculateJwkThumbprint, EmbeddedJWK, jwtVerify, type JWTPayload } from "jose";
import { fetchHandler } from "mcp-tenon";
import { protect, type ProtectOptions } from "mcp-tenon/auth";
import { closing, notes } from "./support.js";
import { mockWeb } from "./web.js";

/** A server with these DPoP settings. `issuer` holds what tests can change about its issuer. */
export function dpopWeb(dpop: ProtectOptions["dpop"] = true) {
  const web = mockWeb();
  const boundTo = new Map<string, string | undefined>();
  const issuer = {
    binds: true,
    /** Returns the error with which a token request is refused, if it is. */
    refuses: (_proof: JWTPayload | undefined): Response | undefined => undefined,
    proofs: [] as (JWTPayload | undefined)[],
  };
  web.metadata.dpop_signing_alg_values_supported = ["RS256", "ES256"];
  web.routes["https://sso.example/token"] = async (request) => {
    const header = request.headers.get("dpop");
    const proof = header ? await jwtVerify(header, EmbeddedJWK, { typ: "dpop+jwt" }) : undefined;
    issuer.proofs.push(proof?.payload);
    const refusal = issuer.refuses(proof?.payload);
    if (refusal) return refusal;
    const response = await web.token(request);
    if (!response.ok || !proof || !issuer.binds) return response;
    const tokens = await response.json();
    boundTo.set(tokens.access_token, await calculateJwkThumbprint(proof.protectedHeader.jwk!));
    return Response.json({ ...tokens, token_type: "DPoP" });
  };

  const verify = (token: string) => {
    const [scopes, jkt] = [web.live.get(token), boundTo.get(token)];
    return scopes && { id: "ada", scopes, claims: { ...(jkt && { cnf: { jkt } }) } };
  };
  const { server } = notes();
  const sent: { authorization: string | null; proof: string | null }[] = [];
  /** Puts a server with other settings at the endpoint, and returns its route. */
  function serve(settings: ProtectOptions["dpop"]) {
    const auth = protect({ verify, scopes: ["read"], resource: web.url, dpop: settings });
    const endpoint = closing(fetchHandler(server, { auth, allowedHosts: ["*"] }));
    return (web.routes[web.url] = (request) => {
      const { headers } = request;
      sent.push({ authorization: headers.get("authorization"), proof: headers.get("dpop") });
      return endpoint(request);
    });
  }
  serve(dpop);
  return Object.assign(web, { issuer, server, sent, serve });
}

/** An issuer's refusal of a token request. */
export const oauthError = (error: string, headers = {}, description?: string) =>
  Response.json({ error, error_description: description }, { status: 400, headers });
