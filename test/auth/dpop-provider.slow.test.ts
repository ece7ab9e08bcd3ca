// DPoP logins at a real authorization server.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { decodeJwt, exportJWK, exportPKCS8, generateKeyPair } from "jose";
import { clientCredentials, protect, userLogin, type ProtectOptions } from "mcp-tenon/auth";
import { connect, nodeHandler } from "mcp-tenon/node";
import { afterEach, expect, it, onTestFinished, vi } from "vitest";
import { memoryStore } from "../../src/cluster/memory.js";
import { browse, startProvider } from "./provider.js";
import { callForText, closing, ERAS, notes } from "./support.js";

/** Two instances that share a store, behind one URL. `balancer.to` says which one is reached. */
async function setUp(dpop: ProtectOptions["dpop"], clients?: object[]) {
  const provider = closing(await startProvider(clients, { dpop: true }));
  const http = createServer().listen(0, "127.0.0.1");
  await once(http, "listening");
  onTestFinished(() => http.close().closeAllConnections());
  const url = `http://127.0.0.1:${(http.address() as AddressInfo).port}/mcp`;
  const store = memoryStore();
  const instances = [1, 2].map(() => {
    const { server, ran } = notes({ store });
    const auth = protect({ issuer: provider.issuer, resource: url, scopes: ["read"], dpop });
    return { ran, handle: closing(nodeHandler(server, { auth })) };
  });
  const balancer = { to: 0 };
  http.on("request", (request, response) => instances[balancer.to].handle(request, response));
  return { provider, url, instances, balancer };
}
afterEach(() => void vi.useRealTimers());

it.each(ERAS)(
  "a user logs in, refreshes and steps up with nonces on both sides, under %s",
  async (revision) => {
    const { provider, url } = await setUp({ requireNonce: true });
    provider.lifetimeS = 600;
    const auth = userLogin({ open: browse });
    const client = closing(await connect({ url, auth }, { revisions: [revision] }));
    expect(await callForText(client, "whoami")).toBe("ada");
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 700_000 });
    expect(await callForText(client, "whoami")).toBe("ada");
    expect(await callForText(client, "erase")).toBe("erased");
    expect(provider.grants).toEqual(["authorization_code", "refresh_token", "authorization_code"]);
    expect(decodeJwt((await auth.authorization(url))!.slice("DPoP ".length))).toHaveProperty(
      "cnf.jkt",
    );
  },
);

it("a captured request is refused by both instances, and its token is no bearer token", async () => {
  const { url, instances, balancer } = await setUp({ allowBearer: true });
  let captured!: RequestInit & { headers: Record<string, string> };
  const capturing = (target: string, init: RequestInit) =>
    fetch(target, (captured = init as never));
  const auth = userLogin({ open: browse, dpop: true });
  const client = closing(await connect({ url, auth, fetch: capturing }));
  expect(await callForText(client, "whoami")).toBe("ada");
  const { method, headers, body } = captured;
  const asBearer = { ...headers, authorization: headers.authorization.replace("DPoP", "Bearer") };

  for (balancer.to of [0, 1]) {
    const replayed = await fetch(url, { method, headers, body });
    expect(replayed.status).toBe(401);
    expect(replayed.headers.get("www-authenticate")).toContain(
      'DPoP error="invalid_dpop_proof", error_description="The DPoP proof has been used before."',
    );
    const downgraded = await fetch(url, { method, headers: asBearer, body });
    expect([downgraded.status, await downgraded.text()]).toEqual([
      401,
      expect.stringContaining("bound to a key"),
    ]);
  }
  expect(instances.map(({ ran }) => ran)).toEqual([["ada"], []]);
  expect(await callForText(client, "whoami")).toBe("ada");
  expect(instances[1].ran).toEqual(["ada"]);
});

it("an issuer that requires DPoP of a client gets it, from a user and from a program", async () => {
  const { publicKey, privateKey } = await generateKeyPair("RS256", { extractable: true });
  const { url } = await setUp({ allowBearer: true }, [
    {
      client_id: "desk",
      dpop_bound_access_tokens: true,
      application_type: "native",
      token_endpoint_auth_method: "none",
      redirect_uris: ["http://127.0.0.1/callback"],
      grant_types: ["authorization_code", "refresh_token"],
    },
    {
      client_id: "job",
      dpop_bound_access_tokens: true,
      token_endpoint_auth_method: "private_key_jwt",
      jwks: { keys: [await exportJWK(publicKey)] },
      ...{ grant_types: ["client_credentials"], redirect_uris: [], response_types: [] },
    },
  ]);
  const key = { pem: await exportPKCS8(privateKey), algorithm: "RS256" };
  const callers = {
    ada: userLogin({ clientId: "desk", open: browse }),
    job: clientCredentials({ clientId: "job", privateKey: key }),
  };
  for (const [name, auth] of Object.entries(callers)) {
    expect(await callForText(closing(await connect({ url, auth })), "whoami")).toBe(name);
    expect(await auth.authorization(url)).toMatch(/^DPoP /);
  }
});
