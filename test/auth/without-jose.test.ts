import { clientCredentials, protect } from "mcp-tenon/auth";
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

it("needs no jose for a fixed token, a verifier or a user's login", async () => {
  const verdict = await protect({ token: "t" }).authenticate("Bearer t", resource);
  expect(verdict).toMatchObject({ principal: { id: "token" } });
  expect((await mockWeb().connect()).serverInfo?.name).toBe("notes");
});
