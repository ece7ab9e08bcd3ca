import { expect, it, vi } from "vitest";
import { dpopWeb } from "./dpop-web.js";

const loaded = vi.hoisted((): string[] => []);
vi.mock("../../src/auth/dpop/sign-proof.js", (original) => (loaded.push("sign"), original()));
vi.mock("../../src/auth/dpop/verify-proof.js", (original) => (loaded.push("verify"), original()));

it("the code that signs and checks proofs is loaded only when DPoP is used", async () => {
  await dpopWeb(false).connect();
  expect(loaded).toEqual([]);
  await dpopWeb(true).connect();
  expect(loaded).toEqual(["sign", "verify"]);
});
