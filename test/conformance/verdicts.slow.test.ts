// What the command says of a server that crashes, hangs or loses a message, and what a baseline excuses.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, describe, test, vi } from "vitest";
import { bundle } from "./bundle.js";

vi.setConfig({ maxConcurrency: 4 });
const cli = await bundle("src/cli/main.ts");
afterAll(cli.remove);
const path = (name) => join(cli.folder, name);
const SERVER = "test/conformance/fragile-server.js";
const fragile = (...weaknesses) => ["--", process.execPath, SERVER, ...weaknesses];

function check(...args) {
  const env = { ...process.env, TENON_HOME: cli.folder };
  return new Promise((resolve) => {
    execFile(process.execPath, [cli.file, "check", ...args], { env }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
  });
}

async function report(...args) {
  const { code, stdout } = await check("--json", ...args);
  const { findings, ...rest } = JSON.parse(stdout);
  return { code, findings, failed: findings.filter(({ status }) => status === "fail"), ...rest };
}

async function sent(file) {
  const lines = (await readFile(path(file), "utf8")).trim().split("\n").map(JSON.parse);
  return lines
    .filter(({ from, kind }) => from === "client" && kind === "message")
    .map(({ text }) => text);
}

const calledIn = async (file) =>
  [
    ...new Set((await sent(file)).flatMap((text) => /"name":"(get_\w+)"/.exec(text)?.[1] ?? [])),
  ].sort();
/** A hang costs one timeout, so that is kept short. Only `tools/call` is then ever slow. */
const SHORT = ["--timeout", "3"];
const CALLS = ["--rule", "tools.call-result"];

describe.concurrent("a server that stops", () => {
  test("has nothing against it while it does not, even with -32603 for an unknown tool", async ({
    expect,
  }) => {
    expect(await report("--strict", ...fragile())).toMatchObject({
      code: 0,
      failed: [],
      verdict: "pass",
    });
  });

  test("after a cancellation is blamed for that, with what came before and why", async ({
    expect,
  }) => {
    const { code, stdout } = await check("--no-calls", ...fragile("cancellation", "wrong-code"));
    expect(code).toBe(1);
    expect(stdout).toMatch(
      /^Crashes and hangs\n\n {2}MUST message.answered[^]*^Other failures\n\n {2}SHOULD jsonrpc.parse-error-code/m,
    );
    expect(stdout).toContain(
      'to go on after notifications/cancelled in the probe "stray cancellations"',
    );
    expect(stdout).toMatch(
      /code 1\. Its stderr: TypeError: There is no such call to abort \(at fragile-server.js:\d+\)\n/,
    );
    expect(stdout).toMatch(
      /client: .*"ping".*\n +client: .*"notifications\/cancelled".*\n +server: exits with code 1\n +fix {7}Read/,
    );
    expect(stdout).not.toContain('a response to "ping"');
  });

  test("on a ping before initialized gets one violation, and all the other probes", async ({
    expect,
  }) => {
    const { failed, findings, coverage } = await report(...fragile("early-ping"));
    expect(failed).toMatchObject([
      { cases: ['crash after ping in the probe "ping before initialized"'], violations: [{}] },
    ]);
    expect(findings.find(({ rule }) => rule === "tools.list-result").status).toBe("pass");
    expect(coverage.tools).toEqual({ listed: 7, used: 3 });
  });

  test("in one of several calls is blamed for that call alone, once", async ({ expect }) => {
    const { failed } = await report(...fragile("dies-in-second"));
    expect(failed).toMatchObject([
      {
        cases: [expect.stringMatching(/^crash after tools\/call "second" with SyntaxError/)],
        violations: [{}],
      },
    ]);
  });

  test("some time after the cause is known by its error, on every run", async ({ expect }) => {
    const { failed } = await report(...CALLS, ...fragile("dies-later"));
    expect(failed).toMatchObject([{ cases: ["crash with Error: Job # failed"] }]);
  });

  test("once its input has ended gets a note", async ({ expect }) => {
    const { notes } = await report(...CALLS, ...fragile("dies-at-the-end"));
    expect(notes).toContainEqual(expect.stringMatching(/input was closed.*code 1.*SyntaxError/));
  });

  test("answering after a bad message is blamed for that message", async ({ expect }) => {
    const { failed } = await report(...SHORT, "--rule", "jsonrpc.parse-error", ...fragile("spins"));
    expect(failed).toMatchObject([
      { harm: "stops", cases: ['stall after a message in the probe "not JSON"'] },
    ]);
  });

  test.for(["sse", "mcp"])(
    "for good at /%s never passes, whatever the baseline says",
    async (end, { expect, onTestFinished }) => {
      const source = `import { serveModel } from "./test/conformance/subjects/http.js";
      const onReceive = (text) => text.includes('"jsonrpc":"1.0"') && process.exit(1);
      console.log((await serveModel(["2025-03-26", "2025-06-18"], { onReceive })).origin);`;
      const run = async (...args) => {
        const server = spawn(process.execPath, ["--input-type=module", "-e", source]);
        onTestFinished(() => server.kill());
        const [origin] = await once(server.stdout, "data");
        return report(
          "--rule",
          "jsonrpc.invalid-request",
          ...args,
          "--url",
          `${String(origin).trim()}/${end}`,
        );
      };
      const first = await run(
        "--write-baseline",
        path(`${end}-never.json`),
        "--junit",
        path(`${end}.xml`),
      );
      expect(first).toMatchObject({
        code: 1,
        unfinished: ["the server stopped, and did not come back"],
      });
      expect(first.failed).toMatchObject([
        { cases: ['crash after a message in the probe "wrong jsonrpc member"'] },
      ]);
      expect(existsSync(path(`${end}-never.json`))).toBe(false);
      expect(await readFile(path(`${end}.xml`), "utf8")).toContain("<error message=");

      await writeFile(path(`${end}.json`), '{"findings":[{"rule":"message.answered"}]}');
      const baseline = ["--baseline", path(`${end}.json`)];
      expect(await run(...baseline, "--out", path(end))).toMatchObject({
        code: 2,
        verdict: "incomplete",
      });
      expect(await report(...baseline, "--transcript", path(end))).toMatchObject({
        code: 2,
        verdict: "incomplete",
      });
    },
  );
});

describe.concurrent("a message that is lost", () => {
  test.for([
    ["long", /the message is 80\d{3} bytes long/],
    ["separator", /holds the character U\+2028/],
  ])("for being %s is described", async ([weakness, expected], { expect }) => {
    const { failed } = await report(...SHORT, "--no-calls", ...fragile(weakness));
    expect(failed.map(({ message }) => message)).toEqual([expect.stringMatching(expected)]);
  });

  test("for being cut short is shown where it broke", async ({ expect }) => {
    const { stdout } = await check(...SHORT, "--rule", "message.json", ...fragile("cuts"));
    expect(stdout).toMatch(/JSON that is cut short after 65536 bytes: …y{50}⟨here⟩\n/);
    expect(stdout).toMatch(/x … \(65536 bytes in all\) … y{80}\n/);
  });
});

describe.concurrent("a baseline", () => {
  test.for(["--write-baseline", "--json"])(
    "from %s excuses one bug, and not the next",
    async (flag, { expect }) => {
      const file = path(`one${flag}.json`);
      const first = await check(
        ...CALLS,
        ...(flag === "--json" ? [flag] : [flag, file]),
        ...fragile("dies-in-first"),
      );
      if (flag === "--json") await writeFile(file, first.stdout);
      else {
        const cases = [expect.stringMatching(/^crash after tools\/call "first" with SyntaxError/)];
        const findings = [
          { rule: "message.answered", side: "server", revision: ["2025-06-18"], cases },
        ];
        const written = JSON.parse(await readFile(file, "utf8"));
        expect([first.code, written]).toEqual([0, { version: 1, findings }]);
      }
      const again = (...weaknesses) =>
        report(...SHORT, ...CALLS, "--baseline", file, ...fragile(...weaknesses));
      expect((await again("dies-in-first")).code).toBe(0);
      for (const other of ["dies-in-second", "hangs-in-second"]) {
        const { code, failed } = await again("dies-in-first", other);
        expect([code, failed[0].violations.every((one) => one.case.includes('"second"'))]).toEqual([
          1,
          true,
        ]);
      }
    },
  );

  test("for a crash on bad arguments does not excuse one on good arguments", async ({ expect }) => {
    const [file, rule] = [path("arguments.json"), ["--rule", "tools"]];
    await check(...rule, "--write-baseline", file, ...fragile("dies-of-bad-arguments"));
    const again = async (weakness) =>
      (await check(...rule, "--baseline", file, ...fragile(weakness))).code;
    expect([await again("dies-of-bad-arguments"), await again("dies-in-echo")]).toEqual([0, 1]);
  });

  test.for([
    ["no answer: the process ended with code 1", "ping", "cancellation", 0],
    ["no answer in 10000 ms", "ping", "cancellation", 1],
    ["no answer in 10000 ms", "tools/call", "hangs-in-first", 0],
    ["no answer in 10000 ms", "prompts/get", "hangs-in-first", 1],
  ])(
    "without cases, for %j to %s, meets %s with exit code %i",
    async ([actual, method, weakness, code], { expect, task }) => {
      const violations = [
        { entry: 1, related: [], expected: `a response to "${method}" with its id`, actual },
      ];
      const findings = [
        {
          rule: "message.answered",
          status: "fail",
          revision: "2025-06-18",
          side: "server",
          violations,
        },
      ];
      await writeFile(path(task.id), JSON.stringify({ version: 1, findings }));
      const rule = weakness === "cancellation" ? "cancel" : "progress.shape";
      expect(
        (await check(...SHORT, "--rule", rule, "--baseline", path(task.id), ...fragile(weakness)))
          .code,
      ).toBe(code);
    },
  );
});

describe.concurrent("the flags", () => {
  test("--rule sends only what its rule needs", async ({ expect }) => {
    const { findings } = await report(
      "--rule",
      "jsonrpc.parse-error",
      "--out",
      path("one-rule"),
      ...fragile(),
    );
    expect(findings).toMatchObject([{ rule: "jsonrpc.parse-error", status: "pass" }]);
    expect((await sent("one-rule")).join()).not.toMatch(/tools\/call|no-such-method/);
  });

  test("--rule does not pass a rule that nothing exercised", async ({ expect }) => {
    expect((await check("--rule", "http.origin", ...fragile())).stdout).toMatch(
      /over HTTP with --url too.*\nSKIP: 1 rule /,
    );
  });

  test.for([
    ["get_*", ["get_page", "get_plain"]],
    ["read-only", ["get_page"]],
    ["get_and_wipe", ["get_and_wipe"]],
  ])("--call %s calls %j", async ([value, called], { expect, task }) => {
    await check(...CALLS, "--call", value, "--out", path(task.id), ...fragile());
    expect(await calledIn(task.id)).toEqual(called);
  });

  test("--call @FILE gives arguments with every digit", async ({ expect }) => {
    await writeFile(
      path("calls.json"),
      '\ufeff{\r\n  // A test account.\r\n  "get_plain": { "id": 1234567890123456789, },\r\n}',
    );
    await check(
      ...CALLS,
      "--call",
      `@${path("calls.json")}`,
      "--out",
      path("from-file"),
      ...fragile(),
    );
    const calls = (await sent("from-file")).filter((text) => text.includes('"get_plain"'));
    expect(new Set(calls.map((text) => /"arguments":(\{.*?\})/.exec(text)[1]))).toEqual(
      new Set(['{"id":1234567890123456789}']),
    );
  });

  test.for([
    ["ehco", 'no tool named "ehco". Did you mean "echo"?'],
    ["put_*", 'no tool that matches "put_*". It lists echo, first'],
    ["get_and_*", "may destroy data, which have to be named in full: get_and_wipe, get_and_write."],
    ["@no-such-file.json", "there is no such file"],
  ])("--call %s exits with 2", async ([value, expected], { expect }) => {
    expect(await check("--call", value, ...fragile())).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining(expected),
    });
  });

  test("--sarif gives each broken rule a result on the server's file", async ({ expect }) => {
    await writeFile(path("known.json"), '{"findings":[{"rule":"jsonrpc.parse-error-code"}]}');
    await check(
      "--sarif",
      path("r.sarif"),
      "--baseline",
      path("known.json"),
      ...fragile("cancellation", "wrong-code"),
    );
    const {
      version,
      runs: [run],
    } = JSON.parse(await readFile(path("r.sarif"), "utf8"));
    const locations = [{ physicalLocation: { artifactLocation: { uri: SERVER } } }];
    expect([version, run.results]).toMatchObject([
      "2.1.0",
      [
        { ruleId: "message.answered", level: "error", locations },
        {
          ruleId: "jsonrpc.parse-error-code",
          level: "warning",
          suppressions: [{ kind: "external" }],
        },
      ],
    ]);
    expect(run.tool.driver.rules.map(({ id }) => id)).toEqual(
      run.results.map(({ ruleId }) => ruleId),
    );
  });
});
