import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { serveHttp } from "mcp-tenon/node";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { typedArguments } from "../../src/cli/arguments.js";
import { everything } from "./everything.js";

let folder, listening;
beforeAll(async () => {
  mkdirSync(".cache", { recursive: true });
  folder = mkdtempSync(".cache/cli-");
  execFileSync(process.execPath, ["scripts/build.js", `--out=${folder}/dist`]);
  const server = everything();
  server.tool("hostile", { description: "\x1b[2Jwiped\u202e" }, () => "\x1b]0;title\x07");
  listening = await serveHttp(server, { port: 0 });
});
afterAll(async () => {
  await listening.close();
  rmSync(folder, { recursive: true });
});

const STDIO = ["--", process.execPath, "--import", "tsx", "test/core/everything.ts"];

function tenon(args, input = "") {
  const env = { ...process.env, TENON_HOME: folder };
  return new Promise((resolve) => {
    const done = (error, stdout, stderr) => resolve({ code: error?.code ?? 0, stdout, stderr });
    execFile(process.execPath, [`${folder}/dist/cli.js`, ...args], { env }, done).stdin.end(input);
  });
}
const remote = (args, input) => tenon([...args, "--url", listening.url], input);

describe("list", () => {
  test("--json has the fixed fields", async () => {
    const { code, stdout } = await tenon(["list", "--json", "--revision", "2025-06-18", ...STDIO]);
    const listing = JSON.parse(stdout);
    expect(Object.keys(listing).join()).toBe(
      "server,revision,capabilities,tools,resources,resourceTemplates,prompts,instructions,revisions",
    );
    expect([code, listing.server.name, listing.revision]).toEqual([0, "everything", "2025-06-18"]);
  });

  test("shows signatures, and a peer's text cannot drive the terminal", async () => {
    const { stdout } = await remote(["list"]);
    expect(stdout).toContain("add(a: number, b: number");
    expect(stdout).toContain("\\u001b[2Jwiped\\u202e");
    expect((await remote(["call", "hostile"])).stdout).toBe("\\u001b]0;title\\u0007\n");
  });

  test("with only --config, lists every server and reports the broken one", async () => {
    const mcpServers = { good: { url: listening.url }, bad: { command: "no-such-server" } };
    writeFileSync(`${folder}/mcp.json`, JSON.stringify({ mcpServers }));
    const { code, stdout } = await tenon(["list", "--json", "--config", `${folder}/mcp.json`]);
    const { good, bad } = JSON.parse(stdout).servers;
    expect([code, good.server.name]).toEqual([1, "everything"]);
    expect(bad.error).toContain("no-such-server");
  });
});

describe("call, read and prompt", () => {
  test("values are typed by the schema", async () => {
    const { stdout } = await remote([
      "call",
      "echo",
      "s=007",
      "n=1.5",
      "b=true",
      'o={"a":1}',
      "list=1",
      "list=2",
      "--json",
    ]);
    expect(JSON.parse(stdout).structuredContent).toEqual({
      s: "007",
      n: 1.5,
      b: true,
      o: { a: 1 },
      list: [1, 2],
    });
  });

  test("progress goes to stderr", async () => {
    const { stdout, stderr } = await remote(["call", "steps"]);
    expect([stdout, stderr]).toEqual(["1,2,3\n", "progress: 1/3\nprogress: 2/3\nprogress: 3/3\n"]);
  });

  test.each(["2025-11-25", "2026-07-28"])(
    "questions are asked until valid under %s",
    async (revision) => {
      const { stdout, stderr } = await remote(
        ["call", "two_questions", "--revision", revision],
        "huge\ns\nold\n-1\n7\n",
      );
      expect(stdout).toBe("s 7\n");
      expect(stderr).toMatch(/everything asks: Your size\?[^]*s \(Small\)[^]*"age" must be >= 0/);
    },
  );

  test("a question can be declined, and the end of input cancels it", async () => {
    expect((await remote(["call", "two_questions"], "!decline\n")).stdout).toBe("decline cancel\n");
  });

  test("resources and prompts are printed", async () => {
    expect((await remote(["read", "x://text"])).stdout).toBe("Text.\n");
    expect((await remote(["read", "x://bytes/1"])).stdout).toContain("3 bytes");
    expect((await remote(["prompt", "greet", "who=a=b"])).stdout).toMatch(/^user: Hello a=b\n/);
  });
});

describe("failures", () => {
  test.each([
    [["call", "fail"], 1, /It failed/],
    [["call", "ad"], 1, /Did you mean "add"/],
    [["read", "x://none"], 1, /not found/],
    [["call", "add", "a=one"], 2, /a takes a JSON number/],
    [["call", "add", "a"], 2, /key=value/],
    [["call"], 2, /Name the tool/],
    [["list", "--revision", "2020"], 2, /Choose from 2026-07-28/],
    [["list", "--bogus"], 2, /--bogus/],
    [["lst"], 2, /Did you mean "list"/],
  ])("%j exits with %d and no stack trace", async (args, expected, message) => {
    const { code, stdout, stderr } = await remote(args);
    expect([code, stdout + stderr]).toEqual([expected, expect.stringMatching(message)]);
    expect(stderr).not.toMatch(/^\s+at /m);
  });

  test("a server that cannot start is 2, and one that crashes is 1", async () => {
    expect(await tenon(["list", "--", "no-such-server"])).toMatchObject({ code: 2 });
    expect(await tenon(["call", "crash", ...STDIO])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("last words"),
    });
  });
});

test("every command has --help", async () => {
  const names = [...(await tenon(["--help"])).stdout.matchAll(/^ {2}([a-z-]+) {2,}/gm)].map(
    ([, name]) => name,
  );
  expect(names).toEqual(expect.arrayContaining(["list", "check", "inspect", "login"]));
  for (const name of names)
    expect(await tenon([name, "--help"])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`tenon ${name}`),
    });
});

test.each([
  [{ type: ["string", "null"] }, "null", null],
  [{ anyOf: [{ type: "integer" }, { type: "null" }] }, "5", 5],
  [{ $ref: "#/$defs/id" }, "123", "123"],
  [{ enum: ["1", "2"] }, "1", "1"],
  [{ type: "string" }, '"quoted"', '"quoted"'],
  [{ type: "array", items: { type: "string" } }, "007", ["007"]],
  [{}, "12345678901234567890", "12345678901234567890"],
  [{}, "[1]", [1]],
])("under %j, the text %s is %j", (v, text, value) => {
  const schema = { properties: { v }, $defs: { id: { type: "string" } } };
  expect(typedArguments([["v", text]], schema)).toEqual({ v: value });
});
