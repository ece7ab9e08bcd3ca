import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { inspect } from "node:util";
import { createRequestListener } from "@remix-run/node-fetch-server";
import { audit } from "mcp-tenon";
import { protect, type ProtectOptions } from "mcp-tenon/auth";
import { connect, serveHttp } from "mcp-tenon/node";
import { expect, it, onTestFinished, vi } from "vitest";
import { started, text } from "../host/support.js";
import { CLIENT, entra, ENTRA_API, TENANT } from "./hosted-issuers.js";
import { browse, startProvider } from "./provider.js";
import { callForText, closing, notes, stateless } from "./support.js";

async function setUp(clients?: object[], options: ProtectOptions = {}) {
  const home = await mkdtemp(join(tmpdir(), "tenon-login-"));
  onTestFinished(() => rm(home, { recursive: true }));
  const provider = closing(await startProvider(clients, { dpop: Boolean(options.dpop) }));
  const { server, errors } = notes();
  /** All that either side prints or logs. */
  const logs: unknown[] = [errors];
  const log = (...entry: unknown[]) => void logs.push(entry);
  server.use(audit({ write: log }));
  const auth = protect({ issuer: provider.issuer, scopes: ["read"], ...options });
  const { url } = closing(await serveHttp(server, { port: 0, auth, onTraffic: log }));
  const file = join(home, "credentials.json");

  function start(args: string[], env = {}) {
    const child = spawn(process.execPath, ["--import", "tsx", "src/cli/main.ts", ...args], {
      env: { ...process.env, TENON_HOME: home, BROWSER: join(home, "browser"), ...env },
    });
    onTestFinished(() => void child.kill());
    const output = { stdout: "", stderr: "", page: undefined as URL | undefined };
    let visit: Promise<unknown> | undefined;
    child.stdout.on("data", (chunk) => (output.stdout += chunk));
    child.stderr.on("data", (chunk) => {
      const printed = /^ {2}(http\S+)\n/m.exec((output.stderr += chunk));
      if (printed) visit ??= browse((output.page = new URL(printed[1])));
    });
    logs.push(output);
    const ended = once(child, "close").then(async ([code]) => (await visit, { ...output, code }));
    return { child, output, ended };
  }
  const tenon = (line: string, env = {}) => start([...line.split(" "), "--url", url], env).ended;
  const stored = async () => JSON.parse(await readFile(file, "utf8")).logins[url];
  async function makeDue() {
    const logins = { [url]: { ...(await stored()), renewAt: 1 } };
    await writeFile(file, JSON.stringify({ version: 1, logins }));
  }
  return { provider, url, home, logs, start, tenon, stored, makeDue };
}

it("lends a login to a host that asks for it", async () => {
  const { provider, url, home, tenon, makeDue } = await setUp();
  vi.stubEnv("TENON_HOME", home);
  onTestFinished(() => void vi.unstubAllEnvs());
  const options = { servers: { notes: { url } }, trusted: { notes: true } };
  const host = await started({ ...options, logins: true });
  expect(host.status()[0].error).toBe(`${url} needs a login. Run: tenon login --url ${url}`);

  await tenon("login");
  await makeDue();
  await host.restart("notes");
  expect(text(await host.callTool("notes__whoami"))).toBe("ada");
  expect(provider.grants).toEqual(["authorization_code", "refresh_token"]);

  expect((await started(options)).status()[0].error).toMatch(/401.*give the host logins: true/);
  const servers = { notes: { url, headers: { Authorization: "Bearer wrong" } } };
  expect((await started({ servers, logins: true })).status()[0].state).toBe("failed");
});

it("logs in, refreshes once between processes, steps up and logs out, showing no token", async () => {
  const { provider, url, home, logs, start, tenon, stored, makeDue } = await setUp();
  expect(await tenon("list")).toMatchObject({
    code: 2,
    stderr: `tenon: ${url} needs a login. Run: tenon login --url ${url}\n`,
  });
  expect((await tenon("login")).stdout).toContain(`Logged in to ${url} at ${provider.issuer}.`);

  await makeDue();
  const calls = await Promise.all([1, 2].map(() => tenon("call whoami", { MCP_DEBUG: "1" })));
  expect(calls).toMatchObject(Array(2).fill({ code: 0, stdout: "ada\n" }));
  expect(provider.grants).toEqual(["authorization_code", "refresh_token"]);

  const advised = /needs more scopes. Run: tenon (.*)/.exec((await tenon("call erase")).stderr)![1];
  expect((await start(advised.split(" ")).ended).code).toBe(0);
  expect((await tenon("call erase")).stdout).toBe("erased\n");

  const transcript = join(home, "tap.jsonl");
  const tap = start(["tap", "--out", transcript, "--url", url]);
  const tapped = await vi.waitUntil(() => /(http\S+)\n/.exec(tap.output.stdout)?.[1], 60_000);
  const request = stateless(
    "tools/call",
    { name: "erase" },
    `Bearer ${(await stored()).accessToken}`,
  );
  expect(await (await fetch(tapped, request)).text()).toContain("erased");
  await vi.waitUntil(async () => (await readFile(transcript, "utf8")).includes("erased"), 60_000);
  tap.child.kill();
  await tap.ended;

  expect(await tenon("logout")).toMatchObject({ code: 0, stdout: `Logged out of ${url}.\n` });
  expect(await stored()).toBeUndefined();

  const all = { depth: 9, maxStringLength: null, maxArrayLength: null };
  const seen = inspect([logs, await readFile(transcript, "utf8")], all);
  expect(seen).toContain("client → server");
  expect(provider.secrets).toHaveLength(6);
  for (const secret of provider.secrets) expect(seen).not.toContain(secret.slice(-20));
});

it("lends a DPoP login to commands, a host and a gateway, and shows no proof or key", async () => {
  const { provider, url, home, logs, start, tenon, stored, makeDue } = await setUp([], {
    dpop: true,
  });
  expect((await tenon("check")).stdout).toMatch(/sends\s+no\s+DPoP\s+proofs/);
  expect((await tenon("login")).stdout).toContain("The tokens and their DPoP key are in");
  await makeDue();
  expect(await tenon("call whoami", { MCP_DEBUG: "1" })).toMatchObject({
    code: 0,
    stdout: "ada\n",
  });
  expect(provider.grants).toEqual(["authorization_code", "refresh_token"]);
  expect((await tenon("check")).stdout).toMatch(/bound\s+to\s+a\s+key\s+\(DPoP\)/);

  vi.stubEnv("TENON_HOME", home);
  onTestFinished(() => void vi.unstubAllEnvs());
  const host = await started({
    servers: { notes: { url } },
    trusted: { notes: true },
    logins: true,
  });
  expect(text(await host.callTool("notes__whoami"))).toBe("ada");

  const gateway = start(["gateway", "--port", "0", "--url", url]);
  const front = await vi.waitUntil(() => /(http\S+)\n/.exec(gateway.output.stdout)?.[1], 60_000);
  expect(await callForText(closing(await connect({ url: front })), "whoami")).toBe("ada");

  const seen = inspect(logs, { depth: 9, maxStringLength: null, maxArrayLength: null });
  expect(seen).not.toContain((await stored()).dpopKey.d);
  expect(seen).not.toContain("eyJ");
});

it("binds a login on request, where the server also takes bearer tokens", async () => {
  const { tenon, stored } = await setUp([], { dpop: { allowBearer: true } });
  await tenon("login --dpop");
  expect((await stored()).tokenType).toBe("DPoP");
});

it("keeps a named client, keeps a login when the next is declined, and reports a failed revocation", async () => {
  const { provider, home, tenon, stored } = await setUp([
    {
      client_id: "desk",
      client_secret: "hush",
      application_type: "native",
      redirect_uris: ["http://127.0.0.1/callback"],
      grant_types: ["authorization_code", "refresh_token"],
    },
  ]);
  await writeFile(join(home, "browser"), '#!/bin/sh\nprintf %s "$1" > "$0.opened"\n', {
    mode: 0o700,
  });
  const { code, page } = await tenon("login --client-id desk", { TENON_CLIENT_SECRET: "hush" });
  expect(code).toBe(0);
  const opened = () => readFile(join(home, "browser.opened"), "utf8");
  if (process.platform !== "win32")
    await vi.waitFor(async () => expect(await opened()).toBe(page!.href), 60_000);
  await rm(join(home, "browser"));

  const before = await stored();
  provider.declines = true;
  const declined = await tenon("login");
  expect(declined.page!.searchParams.get("client_id")).toBe("desk");
  expect(declined.stderr).toContain(
    `authorization failed at ${provider.issuer}/auth: The login was refused`,
  );
  expect([declined.code, await stored()]).toEqual([2, before]);

  provider.close();
  expect(await tenon("logout")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("may still be valid"),
  });
  expect(await stored()).toBeUndefined();
});

it("tells a scope that was withheld from a missing login, and advises the same scopes", async () => {
  const { provider, url, tenon } = await setUp();
  provider.withheld = "write";
  expect((await tenon("login --scope write")).code).toBe(0);
  expect((await tenon("call erase")).stderr).toContain(
    `withheld a scope. Run: tenon login --url ${url} --scope read --scope write\n`,
  );
});

it("says so when a server has no login", async () => {
  const { start } = await setUp();
  const serve = async (auth?) => closing(await serveHttp(notes().server, { port: 0, auth })).url;
  const [open, fixed, stdio] = await Promise.all([
    start(["login", "--url", await serve()]).ended,
    start(["list", "--url", await serve(protect({ token: "t" }))]).ended,
    start(["login", "--", "node", "server.js"]).ended,
  ]);
  expect(open).toMatchObject({ code: 0, stdout: expect.stringContaining("needs no login") });
  expect(fixed).toMatchObject({ code: 2, stderr: expect.stringContaining("--header") });
  expect(stdio).toMatchObject({ code: 2, stderr: expect.stringContaining("Only HTTP servers") });
});

it("logs in at Entra with --lenient, which later commands and logins do not need", async () => {
  const http = closing(createServer().listen(0, "127.0.0.1"));
  await once(http, "listening");
  const origin = `http://127.0.0.1:${(http.address() as AddressInfo).port}`;
  const [mock, issuer] = [entra(origin), `${origin}/${TENANT}/v2.0`];
  http.on("request", createRequestListener(mock.handle));
  const api = { issuer, audience: ENTRA_API.id, scopePrefix: ENTRA_API.prefix };
  const { start, tenon, makeDue } = await setUp(undefined, api);
  const login = `login --client-id ${CLIENT.clientId}`;
  expect((await tenon(login)).stderr).toMatch(/S256.*--issuer and --lenient/);
  expect((await tenon(`${login} --lenient`)).stderr).toMatch(/--lenient needs --issuer/);
  expect((await tenon(`${login} --issuer ${issuer} --lenient`)).code).toBe(0);

  await makeDue();
  expect((await tenon("call whoami")).stdout).toBe("ada\n");
  const advised = /Run: tenon (.*)/.exec((await tenon("call erase")).stderr)![1];
  expect((await start(advised.split(" ")).ended).code).toBe(0);
  expect((await tenon("call erase")).stdout).toBe("erased\n");
  const grants = mock.tokenRequests.map((form) => form.grant_type);
  expect(grants).toEqual(["authorization_code", "refresh_token", "authorization_code"]);
});
