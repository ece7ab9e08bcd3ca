import { clientCredentials, protect, workloadIdentity } from "mcp-tenon/auth";
import { expect, it, vi } from "vitest";
import { mockWeb } from "./web.js";

vi.mock("jose", () => {
  throw new Error("Cannot find package 'jose'");
});

const resource = "https://notes.example/mcp";
const ADVICE = 'needs the package "jose". Run: npm install jose';

it("says to install jose where JWTs are verified or signed", async () => {
  const web = mockWeb();
  const auth = protect({ issuer: "https://sso.example", resource, fetch: web.fetch });
  await expect(auth.listening?.(resource)).rejects.toThrow(ADVICE);
  await expect(auth.authenticate("Bearer a.b.c", resource)).rejects.toThrow(ADVICE);
  const privateKey = { pem: "key", algorithm: "ES256" };
  const program = clientCredentials({ clientId: "job", privateKey, fetch: web.fetch });
  await expect(web.connect(program)).rejects.toThrow(ADVICE);
});

it("says to install jose where DPoP is required, before the user is asked", async () => {
  const auth = protect({ verify: () => undefined, dpop: true });
  await expect(auth.listening?.(resource)).rejects.toThrow(ADVICE);
  const web = mockWeb();
  web.refuse(401, 'DPoP algs="ES256"');
  await expect(web.connect()).rejects.toThrow(`A login with DPoP ${ADVICE}`);
  expect(web.pages).toEqual([]);
});

it("needs no jose where DPoP is only offered, nor for a workload", async () => {
  const web = mockWeb();
  web.metadata.dpop_signing_alg_values_supported = ["ES256"];
  web.resource.dpop_signing_alg_values_supported = ["ES256"];
  const token = `e30.${Buffer.from('{"aud":"https://sso.example"}').toString("base64url")}.x`;
  for (const auth of [web.login(), workloadIdentity({ token, fetch: web.fetch })])
    expect((await web.connect(auth)).serverInfo?.name).toBe("notes");
});

it("needs no jose for a fixed token, a verifier or a user's login", async () => {
  const verdict = await protect({ token: "t" }).authenticate("Bearer t", resource);
  expect(verdict).toMatchObject({ principal: { id: "token" } });
  expect((await mockWeb().connect()).serverInfo?.name).toBe("notes");
});
