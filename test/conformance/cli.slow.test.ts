import { execFile } from "node:child_process";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { formatTranscript } from "mcp-tenon/conformance";
import { afterAll, describe, expect, test } from "vitest";
import { bundle } from "./bundle.js";
import { serveModel, TOKEN } from "./subjects/http.js";
import { clientCommand, modelCommand } from "./subjects/index.js";
import { client, handshake, server, transcriptOf } from "./fixture-transcripts.js";

const cli = await bundle("src/cli/main.ts");
afterAll(cli.remove);
const path = (name) => join(cli.folder, name);
const words = ({ command, args }) => ["--", command, ...args];

function tenon(...args) {
  const env = { ...process.env, TENON_HOME: cli.folder };
  return new Promise((resolve) => {
    execFile(process.execPath, [cli.file, ...args], { env }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
  });
}

async function saved(name, ...entries) {
  await writeFile(path(name), formatTranscript(transcriptOf([...handshake(), ...entries])));
  return ["--transcript", path(name)];
}

const HOSTILE = "\u001b[2J</failure>]]>\ud800\n# <script>```";
const must = await saved(
  "must",
  client({ id: 1, method: "ping" }),
  server({ id: 1, error: { code: 1, message: HOSTILE } }),
  { kind: "message", from: "server", text: HOSTILE },
);
const should = await saved(
  "should",
  { kind: "message", from: "client", text: "{" },
  client({ id: 1, method: "ping" }),
  server({ id: 1, result: {} }),
);

describe.concurrent("tenon check", () => {
  test("shows a fault of several revisions once, with all that is needed to mend it", async () => {
    const subject = words(
      modelCommand(["2025-06-18", "2025-11-25"], { name: "jsonrpc.method-not-found: -32602" }),
    );
    const { code, stdout, stderr } = await tenon(
      "check",
      "--out",
      path("live"),
      "--env",
      "API_KEY=hunter2hunter2",
      ...subject,
    );
    expect(code).toBe(1);
    expect(stderr).toContain("2025-06-18: used every feature");
    expect(stdout.match(/^ {2}MUST .*/gm)).toEqual([
      "  MUST jsonrpc.method-not-found in 2025-06-18, 2025-11-25",
    ]);
    expect(stdout).toMatch(
      /expected +error -32601.*\n +actual +error -32602.*\n +client: \{.*\n +server: \{.*\n[^]* +fix +Look.*\n +spec +https:/,
    );
    expect(stdout).toContain("tenon check --rule jsonrpc.method-not-found --env API_KEY -- ");
    expect(stdout).toMatch(
      /\nFAIL: \d+ rules in 2 revisions: 1 MUST broken, 0 SHOULD broken, .*\n$/,
    );

    const again = await tenon(
      "check",
      "--json",
      "--rule",
      "jsonrpc.method-not-found",
      "--transcript",
      path("live"),
    );
    expect(JSON.parse(again.stdout).findings).toMatchObject(
      ["2025-06-18", "2025-11-25"].map((revision) => ({
        rule: "jsonrpc.method-not-found",
        level: "must",
        status: "fail",
        revision,
      })),
    );
  });

  test("fails on a SHOULD only when strict", async () => {
    const only = ["--rule", "jsonrpc", ...should];
    expect(await tenon("check", ...only)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("SHOULD jsonrpc.parse-error"),
    });
    expect((await tenon("check", "--strict", ...only)).code).toBe(1);
  });

  test("passes what a baseline expects, fails what it does not, and says what is mended", async () => {
    const { stdout } = await tenon("check", "--json", ...must);
    await writeFile(path("all.json"), `\ufeff${stdout.replaceAll("\n", "\r\n")}`);
    await writeFile(
      path("some.json"),
      '{"findings":[{"rule":"ping.empty-result"},{"rule":"message.envelope"}]}',
    );
    expect(await tenon("check", "--baseline", path("all.json"), ...must)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("2 known to fail"),
    });
    expect(await tenon("check", "--baseline", path("some.json"), ...must)).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("leave the baseline: message.envelope."),
    });
  });

  test("keeps a subject's text from becoming markup in any report", async () => {
    const { stdout } = await tenon(
      "check",
      "--junit",
      path("r.xml"),
      "--markdown",
      path("r.md"),
      ...must,
    );
    const [xml, markdown] = await Promise.all(
      ["r.xml", "r.md"].map((name) => readFile(path(name), "utf8")),
    );
    for (const report of [stdout, xml, markdown]) expect(report).not.toContain("\u001b");
    expect(xml).toContain('failures="2"');
    expect(xml.match(/<\/failure>/g)).toHaveLength(2);
    expect(xml).not.toContain("<script");
    const quoting = markdown.split("\n").filter((line) => line.includes("<script"));
    expect(quoting.length).toBeGreaterThan(0);
    for (const line of quoting) expect(line).toMatch(/^ {4}/);
  });

  test("checks only the authorization of a protected server, says how to log in, and shows no token", async () => {
    const { origin, close } = await serveModel(["2025-11-25"], {
      protected: true,
      trusts: () => true,
    });
    const url = ["--url", `${origin}/mcp`];
    const [locked, open] = await Promise.all([
      tenon("check", "--json", ...url),
      tenon("check", "--out", path("open"), "--header", `Authorization: Bearer ${TOKEN}`, ...url),
    ]).finally(close);
    const { notes, findings } = JSON.parse(locked.stdout);
    expect(locked.code).toBe(0);
    expect(notes.join()).toContain(`tenon login --url ${origin}/mcp`);
    const passed = findings.filter(({ status }) => status === "pass").map(({ rule }) => rule);
    expect(passed).toEqual(
      expect.arrayContaining(["auth.challenge", "auth.metadata", "auth.made-up-token"]),
    );
    expect(open.stdout).toContain("MUST http.origin");
    expect(open.stdout + open.stderr + (await readFile(path("open"), "utf8"))).not.toContain(TOKEN);
  });

  test.for([
    [["check"], "No target"],
    [["check", "node", "server.js"], "Put -- before a command"],
    [["check", "--rule", "http.orign", ...must], 'Did you mean "http.origin"'],
    [["check", "--call", "a=[1]", "--", "node"], "needs a JSON object"],
    [["check", "--timeout", "soon", ...must], "--timeout takes seconds"],
    [["check", "--baseline", must[1], ...must], "must be one { … }"],
    [["check-client", "--transport", "smoke", "--", "node"], "http or stdio"],
  ])("exits with 2 and one line for %j", async ([args, expected]) => {
    const { code, stderr } = await tenon(...args);
    expect([code, stderr.trim().split("\n").length]).toEqual([2, 1]);
    expect(stderr).toContain(expected);
  });
});

test("tenon check-client judges a client", async () => {
  const subject = words(
    clientCommand(["2025-06-18"], { name: "lifecycle.initialized: never says so" }),
  );
  const { code, stdout } = await tenon(
    "check-client",
    "--transport",
    "stdio",
    "--json",
    ...subject,
  );
  const failed = JSON.parse(stdout).findings.filter(({ status }) => status === "fail");
  expect(code).toBe(1);
  expect(failed).toMatchObject([
    { rule: "lifecycle.initialized", revision: "2025-06-18", side: "client" },
  ]);
});
