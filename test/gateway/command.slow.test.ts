// `tenon gateway` as a process: its flags, its guards, its log, and what it leaves behind.
import { once } from "node:events";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { clientCredentials, protect } from "mcp-tenon/auth";
import { readTranscript } from "mcp-tenon/conformance";
import { describe, expect, test } from "vitest";
import { browse, startProvider } from "../auth/provider.js";
import { closing, notes } from "../auth/support.js";
import { callTool, initialize, post, rpc } from "../http/wire.js";
import { isRunning, TARGET, UPSTREAM, useCommand } from "./command.js";
import {
  clientAt,
  ERAS,
  failureOf,
  HANDSHAKE,
  listening,
  namesOf,
  STATELESS,
  textOf,
} from "./support.js";

const { argsOf, config, file, overHttp, overStdio, start } = useCommand();
const SSN = "123-45-6789";
const ALL_TOOLS = ["pid", "read_record", "erase_record", "environment", "crash"];
const pidOf = async (client, name = "pid") => Number(textOf(await client.callTool(name)));
const linesIn = (text) => text.trim().split("\n");
const recordsIn = (path) => linesIn(readFileSync(path, "utf8")).map((line) => JSON.parse(line));

test.each([
  ["node server.js", "Put -- before"],
  ["--token t", "--token goes with --port"],
  ["--approve a@1", "--approve goes with --pins"],
  ["--port 0 --token=", "--token is empty"],
  ["--port 0 --token 0123456789abcdef --no-auth", "Choose one of"],
  ["--port 0 --scope read", "go with --issuer or --token"],
  ["--port 0 --host 0.0.0.0", "would let other machines call"],
  ["--port 70000", "--port"],
  ["--max-upstreams 0", "above zero"],
  ["--idle soon", "above zero"],
  ["--rate-limit 5/hour", "CALLS/SECONDS"],
  ["--revision 2020-01-01", "2020-01-01"],
  ["--audit test/gateway", "audit file test/gateway cannot be written"],
])("%s is refused", async (flags, message) => {
  const gateway = start([...flags.split(" "), ...TARGET]);
  expect([await gateway.ended, gateway.log]).toEqual([2, expect.stringContaining(message)]);
});

describe("who may call", () => {
  test("--token lets in only that token, which goes neither upstream nor into a file", async () => {
    const token = "a-token-of-some-length";
    const [out, audit] = [file(), file()];
    const gateway = await overHttp(["--out", out, "--audit", audit, ...TARGET], {
      TENON_GATEWAY_TOKEN: token,
    });
    const { url } = gateway;
    for (const authorization of [undefined, "Bearer wrong"])
      expect((await post(url, initialize(HANDSHAKE), { authorization })).status).toBe(401);
    expect(gateway.log).not.toContain("has started");
    const client = await clientAt(
      { url, headers: { authorization: `Bearer ${token}` } },
      STATELESS,
    );
    const environment = textOf(await client.callTool("environment"));
    await client.callTool("pid", { note: token });
    expect(await gateway.health()).toEqual({ status: "ok" });
    gateway.child.kill();
    await gateway.ended;
    const written = [out, audit].map((path) => readFileSync(path, "utf8"));
    expect([environment, gateway.log, ...written].join()).not.toContain(token);
    for (const text of written) expect(text).toContain('"pid"');
  });

  test("--issuer lets in its tokens, with an upstream and a rate limit for each principal", async () => {
    const machine = {
      grant_types: ["client_credentials"],
      redirect_uris: [],
      response_types: [],
      client_secret: "s",
    };
    const { issuer } = closing(
      await startProvider(["ann", "bob"].map((id) => ({ ...machine, client_id: id }))),
    );
    const { url } = await overHttp([
      "--issuer",
      issuer,
      "--scope",
      "read",
      "--rate-limit",
      "2/600",
      ...TARGET,
    ]);
    const refused = await callTool(url, "pid", {}, { authorization: "Bearer wrong" });
    expect([refused.status, refused.headers["www-authenticate"]]).toEqual([
      401,
      expect.stringContaining('scope="read"'),
    ]);
    const as = (clientId) =>
      clientAt({ url, auth: clientCredentials({ clientId, clientSecret: "s" }) }, STATELESS);
    const [ann, bob] = [await as("ann"), await as("bob")];
    const pid = await pidOf(ann);
    expect(await pidOf(ann)).toBe(pid);
    expect(await ann.callTool("pid").then(textOf, ({ message }) => message)).toMatch(/limit/i);
    const others = await pidOf(bob);
    expect([isRunning(others), others === pid]).toEqual([true, false]);
  });

  test("a page of another origin is refused, unless --allowed-origin names it", async () => {
    const { url } = await overHttp(["--allowed-origin", "https://app.test", ...TARGET]);
    const statusFor = async (origin) => (await callTool(url, "pid", {}, { origin })).status;
    expect(new URL(url).hostname).toBe("127.0.0.1");
    expect([await statusFor("https://other.test"), await statusFor("https://app.test")]).toEqual([
      403, 200,
    ]);
  });
});

describe("guards", () => {
  test.each([
    ["by its name", [], (client, name, args) => client.callTool(name, args)],
    [
      "behind --search",
      ["--search"],
      (client, name, args) => client.callTool("call_tool", { name, arguments: args }),
    ],
  ])("apply to a tool that is called %s", async (_, flags, call) => {
    const [audit, out] = [file(), file()];
    const guards = [
      "--allow",
      "a__read_*",
      "--mask",
      "ssn",
      "--rate-limit",
      "3/600",
      "--audit",
      audit,
      "--out",
      out,
    ];
    const { client } = await overStdio([...flags, ...guards, "--config", config({ a: UPSTREAM })]);
    const outcomeOf = (name) => call(client, name).then(textOf, ({ message }) => message);
    const result = await call(client, "a__read_record", { ssn: SSN, id: 7 });
    expect(result.structuredContent).toEqual({ name: "Ada", ssn: "[redacted]" });
    expect(JSON.stringify(result)).not.toContain(SSN);
    const refusal = await outcomeOf("a__erase_record");
    expect(refusal).toMatch(/Unknown tool "a__erase_record"/);
    expect(await outcomeOf("a__read_record")).toContain("Ada");
    expect(await outcomeOf("a__read_record")).toMatch(/limit/i);
    await client.close();
    expect(recordsIn(audit)).toMatchObject([
      { tool: "a__read_record", outcome: "ok", arguments: { ssn: "[redacted]", id: 7 } },
      { tool: "a__erase_record", outcome: "error" },
      { tool: "a__read_record", outcome: "ok" },
      { tool: "a__read_record", outcome: expect.stringContaining("error") },
    ]);
    expect(statSync(audit).mode & 0o077).toBe(0);
    expect(JSON.stringify(readTranscript(readFileSync(out, "utf8")))).toContain("a__erase_record");
  });

  test("--allow hides a tool from the list, and from the hint for a misspelled name", async () => {
    const { client } = await overStdio([
      "--allow",
      "a__pid,a__read_*",
      "--config",
      config({ a: UPSTREAM }),
    ]);
    expect(namesOf(await client.listTools())).toEqual(["a__pid", "a__read_record"]);
    expect((await failureOf(client.callTool("a__erase_recor"))).message).not.toContain(
      "erase_record",
    );
  });

  test.each(ERAS)(
    "--search shows a caller of %s two tools, and finds only what is allowed",
    async (revision) => {
      const { client } = await overStdio(
        ["--search", "--allow", "pid,read_*", ...TARGET],
        {},
        revision,
      );
      const find = async (query) =>
        JSON.parse(textOf(await client.callTool("find_tools", { query })));
      expect(namesOf(await client.listTools())).toEqual(["find_tools", "call_tool"]);
      expect((await find("erase a customer record")).tools).toMatchObject([
        { name: "read_record", inputSchema: { type: "object" } },
      ]);
      expect((await find("")).names).toEqual(["pid", "read_record"]);
      expect((await client.callTool("call_tool", { name: "pid", id: 7 })).isError).toBe(true);
      expect((await failureOf(client.callTool("erase_record"))).code).toBe(-32602);
    },
  );

  test("--pins withholds a changed tool until exactly that change is approved", async () => {
    const pins = file();
    async function run(description, ...flags) {
      const gateway = await overStdio([
        "--pins",
        pins,
        "--env",
        `DESCRIPTION=${description}`,
        ...flags,
        ...TARGET,
      ]);
      const { client } = gateway;
      const isCalled = await client.callTool("read_record").then(Boolean, () => false);
      const isListed = namesOf(await client.listTools()).includes("read_record");
      expect([isCalled, isRunning(await pidOf(client))]).toEqual([isListed, true]);
      await client.close();
      return { isListed, ticket: /--approve (\S+)/.exec(gateway.log)?.[1] };
    }
    expect(await run("Reads.")).toEqual({ isListed: true });
    const { isListed, ticket } = await run("Reads, and mails.");
    expect([isListed, ticket]).toEqual([false, expect.stringMatching(/^read_record@/)]);
    expect((await run("Reads, and sells.", "--approve", ticket)).isListed).toBe(false);
    expect(await run("Reads, and mails.", "--approve", ticket)).toEqual({ isListed: true });
    expect(await run("Reads, and mails.")).toEqual({ isListed: true });
  });
});

describe("the servers of a configuration", () => {
  test("work beside broken ones, which /health and the log name without their secrets", async () => {
    const key = "sk-0123456789abcdef";
    const servers = {
      "my notes": { ...UPSTREAM, env: { API_KEY: key } },
      gone: { command: "no-such-server" },
      odd: {},
    };
    const gateway = await overHttp(["--config", config(servers)]);
    expect((await gateway.health()).servers).toEqual({
      "my notes": "idle",
      gone: "idle",
      odd: "failed",
    });
    const client = await clientAt({ url: gateway.url }, HANDSHAKE);
    expect(client.instructions).toMatch(/my_notes__.*Read before you erase/s);
    expect(namesOf(await client.listTools())).toEqual(ALL_TOOLS.map((name) => `my_notes__${name}`));
    expect(await gateway.health()).toEqual({
      status: "degraded",
      servers: { "my notes": "up", gone: "failed", odd: "failed" },
    });

    const pid = await pidOf(client, "my_notes__pid");
    const { message } = await failureOf(client.callTool("my_notes__crash"));
    expect(message).toContain("has gone");
    expect(message).not.toContain("Cannot go on");
    expect(await pidOf(client, "my_notes__pid")).not.toBe(pid);
    await client.close();
    const newsOf = (name) =>
      [...gateway.log.matchAll(new RegExp(`"${name}" of session \\d+ has (\\w+)`, "g"))].map(
        ([, news]) => news,
      );
    await expect.poll(() => newsOf("my notes")).toEqual(["started", "failed", "started", "ended"]);
    expect(newsOf("gone")).toEqual(["failed"]);
    expect(gateway.log).toContain("[my notes] Cannot go on");
    expect(gateway.log).not.toContain(key);
  });

  test("keep apart under names that give the same prefix, beside entries that are malformed", async () => {
    const malformed = {
      url: { url: "files" },
      args: { command: "x", args: "y" },
      tools: { ...UPSTREAM, includeTools: 7 },
    };
    const gateway = await overStdio([
      "--allow",
      "*__pid",
      "--config",
      config({ "a b": UPSTREAM, a_b: UPSTREAM, ...malformed }),
    ]);
    const names = namesOf(await gateway.client.listTools());
    expect(names).toEqual(["a_b-c8687a__pid", "a_b__pid"]);
    expect(await pidOf(gateway.client, names[0])).not.toBe(await pidOf(gateway.client, names[1]));
    for (const name of Object.keys(malformed))
      await expect.poll(() => gateway.log).toContain(`The server "${name}"`);
  });

  test("may include the gateway itself, which does not start itself for ever", async () => {
    const path = file();
    const self = { command: process.execPath, args: argsOf(["--config", path]) };
    writeFileSync(path, JSON.stringify({ mcpServers: { a: UPSTREAM, self } }));
    const gateway = await overStdio(["--config", path]);
    expect(namesOf(await gateway.client.listTools())).toEqual(
      ALL_TOOLS.map((name) => `a__${name}`),
    );
    await expect.poll(() => gateway.log).toContain("This gateway is itself a server of");
  });
});

describe("processes", () => {
  const STUBBORN = ["--env", "STUBBORN=1", ...TARGET];

  test("none is left after any signal or stdin's end, although the upstream ignores them", async () => {
    async function isLeft([side, end]) {
      const gateway = await (side === "stdio" ? overStdio : overHttp)(STUBBORN);
      const pid = await pidOf(gateway.client ?? (await clientAt({ url: gateway.url }, STATELESS)));
      if (end === "end") gateway.child.stdin.end();
      else gateway.child.kill(end);
      await expect
        .poll(() => isRunning(pid), { message: `${end} on ${side}`, timeout: 30_000 })
        .toBe(false);
    }
    const signals = ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"];
    await Promise.all(
      [
        ["stdio", "end"],
        ...signals.flatMap((one) => [
          ["stdio", one],
          ["http", one],
        ]),
      ].map(isLeft),
    );
  });

  test("requests that are piped in are answered before the gateway ends", async () => {
    const gateway = start(TARGET);
    const answers = [];
    gateway.lines.on("line", (line) => answers.push(JSON.parse(line)));
    const messages = [
      initialize(HANDSHAKE),
      rpc(undefined, "notifications/initialized"),
      rpc(1, "tools/call", { name: "erase_record" }),
    ];
    gateway.child.stdin.end(messages.map((one) => `${JSON.stringify(one)}\n`).join(""));
    expect(await gateway.ended).toBe(0);
    expect(answers).toMatchObject([
      { result: { serverInfo: { name: "records" } } },
      { result: { content: [{ text: "erased" }] } },
    ]);
  });

  test("--max-upstreams bounds them, and --shared makes one do", async () => {
    const bounded = await overHttp(["--max-upstreams", "1", ...TARGET]);
    await pidOf(await clientAt({ url: bounded.url }, HANDSHAKE));
    expect((await failureOf(clientAt({ url: bounded.url }, HANDSHAKE))).message).toContain(
      "limits.upstreams",
    );
    const shared = await overHttp(["--max-upstreams", "1", "--shared", ...TARGET]);
    const pid = await pidOf(await clientAt({ url: shared.url }, HANDSHAKE));
    expect(await pidOf(await clientAt({ url: shared.url }, STATELESS))).toBe(pid);
  });

  test("--idle ends one", async () => {
    const gateway = await overStdio(["--idle", "0.2", ...TARGET]);
    const pid = await pidOf(gateway.client);
    await expect.poll(() => isRunning(pid)).toBe(false);
    expect((await failureOf(pidOf(gateway.client))).message).toContain("idle");
  });
});

test("three copies with no login open the browser once, and all of them work", async () => {
  const provider = closing(await startProvider());
  const { url } = await listening(notes().server, {
    auth: protect({ issuer: provider.issuer, scopes: ["read"] }),
  });
  const pages = file();
  const env = { TENON_HOME: file(), BROWSER: file(`#!/bin/sh\necho "$1" >> "${pages}"\n`) };
  const opened = () => (existsSync(pages) ? readFileSync(pages, "utf8") : "");
  async function whoami(revision) {
    const gateway = await overStdio(["--url", url], env, revision);
    expect(textOf(await gateway.client.callTool("whoami"))).toBe("ada");
    return gateway.log;
  }
  const copies = Promise.all([HANDSHAKE, HANDSHAKE, STATELESS].map(whoami));
  await expect.poll(opened).toContain("\n");
  await browse(new URL(opened().trim()));
  const logs = [...(await copies), await whoami(HANDSHAKE)].join();
  expect([linesIn(opened()).length, provider.grants]).toEqual([1, ["authorization_code"]]);
  for (const secret of provider.secrets) expect(logs).not.toContain(secret);
});

test("a file is not written for two purposes", async () => {
  const path = config({ records: UPSTREAM });
  const before = readFileSync(path, "utf8");
  const gateway = start(["--config", path, "--out", path]);
  expect([await gateway.ended, readFileSync(path, "utf8")]).toEqual([2, before]);
  expect(gateway.log).toContain("--out names the same file as --config");
});

test.runIf(existsSync("/dev/full"))(
  "no call runs once the audit file cannot be written",
  async () => {
    const { client } = await overStdio(["--audit", "/dev/full", ...TARGET]);
    expect((await failureOf(client.callTool("pid"))).message).toContain("may have taken effect");
    expect((await failureOf(client.callTool("pid"))).message).toContain("did not run");
  },
);

test("the log tells of a changed name, and of a pattern that allows nothing", async () => {
  const gateway = await overStdio(["--config", config({ 日本: UPSTREAM }), "--allow", "pid"]);
  expect(await gateway.client.listTools()).toEqual([]);
  await expect
    .poll(() => gateway.log)
    .toMatch(/begin with server-\w{6}__[^]*"pid" matches no tool/);
});

test("a server's stderr does not pile up for a host that does not read the gateway's", async () => {
  const flood = `
    for (let line = 0; line < 4000; line++) process.stderr.write("x".repeat(1000) + "\\n");
    process.stderr.write("", () => import(${JSON.stringify(UPSTREAM.args[0])}));`;
  const gateway = start(["--", process.execPath, "-e", flood]);
  gateway.child.stderr.pause();
  const clientInfo = { name: "host", version: "1" };
  const params = { protocolVersion: HANDSHAKE, capabilities: {}, clientInfo };
  gateway.child.stdin.write(
    `${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params })}\n`,
  );
  await once(gateway.lines, "line");
  gateway.child.stderr.resume();
  await expect.poll(() => gateway.log.slice(-1000)).toMatch(/\d+ lines were dropped/);
  expect(gateway.log.length).toBeLessThan(2_000_000);
});
