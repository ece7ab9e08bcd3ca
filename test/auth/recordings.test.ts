// What is recorded of a DPoP login holds no proof, key or token.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { protect } from "mcp-tenon/auth";
import { connect, serveHttp } from "mcp-tenon/node";
import { expect, it, onTestFinished, vi } from "vitest";
import { sharedLoginOptions } from "../../src/host/logins.js";
import { InspectorLogin } from "../../src/inspector/live/login.js";
import type { Recorder } from "../../src/transcript/recorder.js";
import { Redactor } from "../../src/transcript/redaction.js";
import { browse, startProvider } from "./provider.js";
import { callForText, closing, notes } from "./support.js";

it("the inspector logs in with DPoP, records no secret, and says why it cannot check", async () => {
  const home = mkdtempSync(join(tmpdir(), "tenon-inspect-"));
  vi.stubEnv("TENON_HOME", home);
  onTestFinished(() => (vi.unstubAllEnvs(), rmSync(home, { recursive: true })));
  const provider = closing(await startProvider([], { dpop: true }));
  const protection = protect({ issuer: provider.issuer, scopes: ["read"], dpop: true });
  const { url } = closing(await serveHttp(notes().server, { port: 0, auth: protection }));
  const redactor = new Redactor();
  let visit: Promise<unknown> | undefined;
  const login = new InspectorLogin(url, { redactor } as Recorder, () => {
    if (login.state.url) visit ??= browse(new URL(login.state.url));
  });
  const entries: unknown[] = [];
  const auth = login.credentials((entry) => void entries.push(redactor.entry(entry)));
  expect(await callForText(closing(await connect({ url, auth })), "whoami")).toBe("ada");
  await visit;

  const recorded = JSON.stringify(entries);
  const { dpopKey } = (await sharedLoginOptions().store.read(url))!;
  expect(recorded).toContain("use_dpop_nonce");
  for (const secret of [...provider.secrets, dpopKey!.d, "eyJ"])
    expect(recorded).not.toContain(secret);
  await expect(login.authorization()).rejects.toThrow(/the checker sends no proofs/);
});

it("a proof is redacted in a request, in a command and where a peer repeats it", () => {
  const redactor = new Redactor();
  const headers = {
    authorization: "DPoP the-bound-token",
    DPoP: "the.first.proof",
    "dpop-nonce": "n-1",
  };
  const request = {
    kind: "request",
    exchange: 1,
    method: "POST",
    url: "http://a/",
    headers,
  } as const;
  expect(redactor.entry(request)).toMatchObject({
    headers: { authorization: "DPoP [redacted]", dpop: "[redacted]", "dpop-nonce": "n-1" },
  });
  expect(redactor.text("Bad the.first.proof")).toBe("Bad [redacted]");
  expect(redactor.command(["Authorization: DPoP other-token", "DPoP: other.proof"])).toEqual([
    "Authorization: DPoP [redacted]",
    "DPoP: [redacted]",
  ]);
  expect(redactor.text('{"subject_token":"a","client_assertion":"b","assertion":"x > 1"}')).toBe(
    '{"subject_token":"[redacted]","client_assertion":"[redacted]","assertion":"x > 1"}',
  );
});
