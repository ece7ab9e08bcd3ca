// No command loses its output, a file or a secret without saying so.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, closeSync, existsSync, openSync, readFileSync, statSync } from "node:fs";
import { symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { Server } from "mcp-tenon";
import { formatTranscript } from "mcp-tenon/conformance";
import { recordTraffic, serveHttp } from "mcp-tenon/node";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { listening } from "../../scripts/fixtures/processes.js";
import { builtCli, client, ended, handshake, LEDGER, manyCalls, node } from "./support.js";
import { read, scratch, server, explanationOf, transcriptOf } from "./support.js";

const tenon = builtCli();
const path = scratch();
const FILE = path("talk.jsonl");
const PING = `${client({ id: 1, method: "ping" }).text}\n`;
const UNCERTAIN = "may or may not have taken effect";
const onPosix = describe.runIf(process.platform !== "win32");
const failing = (message) => ({ code: 2, stderr: expect.stringMatching(message) });

beforeAll(() => writeFileSync(FILE, formatTranscript(manyCalls(200))));

/** Runs the command line from a shell script, in which it is `"$@"`. */
function inShell(script, args, input = "") {
  const { command, args: words } = tenon.command(...args);
  const child = spawn("sh", ["-c", script, "sh", command, ...words]);
  child.stdin.on("error", () => {}).end(input);
  return ended(child);
}

async function waitForText(stream, words) {
  for (let received = ""; !received.includes(words);) received += (await once(stream, "data"))[0];
}

describe.runIf(existsSync("/dev/full")).concurrent("on a full disk", () => {
  test.each([
    [["--version"]],
    [["call", "row", "--json", ...LEDGER]],
    [["list", ...LEDGER]],
    [["explain", FILE]],
    [["check", "--transcript", FILE]],
    [["replay", FILE, "--serve"]],
    [["replay", FILE, "--serve", "--port", "0"]],
    [["tap", "--out", path("full"), ...LEDGER]],
  ])("the output of %j fails it", async (args) => {
    const outcome = await inShell('exec timeout 30 "$@" > /dev/full', args, PING);
    expect(outcome).toMatchObject(failing(/ran, but its output .* ENOSPC/));
  });

  test.each([
    [["explain", FILE, "--html", "/dev/full"]],
    [["check", "--transcript", FILE, "--junit", "/dev/full"]],
    [["tap", "--out", "/dev/full", ...LEDGER]],
  ])("the file of %j fails it", async (args) => {
    expect(await tenon.run(args, PING)).toMatchObject(failing(/\/dev\/full.*ENOSPC/));
  });

  test("a failure to write to stderr harms nothing", async () => {
    const outcome = await inShell('"$@" 2> /dev/full', ["call", "row", "--verbose", ...LEDGER]);
    expect(outcome).toMatchObject({ code: 0, stdout: expect.stringContaining('"id"') });
  });
});

onPosix.concurrent("when the space runs out in the middle of a write", () => {
  test("the output fails the command", async () => {
    const outcome = await inShell(`ulimit -f 8; "$@" > ${path("cut")}`, [
      "call",
      "large",
      ...LEDGER,
    ]);
    expect(outcome).toMatchObject(failing(/EFBIG/));
  });

  test("a tap passes the traffic, keeps whole lines, and fails", async () => {
    const input = `${PING}${"x".repeat(100_000)}\n`;
    const args = ["tap", "--out", path("short"), ...node("process.stdin.pipe(process.stdout)")];
    const outcome = await inShell('ulimit -f 8; "$@"', args, input);
    expect(outcome).toMatchObject({ ...failing(/incomplete: EFBIG/), stdout: input });
    expect(read(path("short")).warnings).toEqual([]);
  });
});

onPosix.concurrent("a reader", () => {
  test("that leaves early fails no command but a relay", async () => {
    const head = '{ "$@"; echo "code $?" >&2; } | head -c 1';
    const call = client({ id: 1, method: "tools/call", params: { name: "large" } }).text;
    expect((await inShell(head, ["call", "large", ...LEDGER])).stderr).toBe("code 0\n");
    const tapped = await inShell(head, ["tap", "--out", path("head"), ...LEDGER], `${call}\n`);
    expect(tapped.stderr).toMatch(/EPIPE[^]*code [12]\n$/);
  });

  test("that pauses gets all of an answer whose server does not wait for it", async () => {
    const hasty = `process.stdin.resume().on("end", () => {
      process.on("exit", () => console.error("gone"));
      process.stdout.write("x".repeat(8e6) + "\\n", () => process.exit());
      setTimeout(process.exit, 20_000);
    })`;
    const child = tenon.start(["tap", "--out", path("paused"), ...node(hasty)]);
    child.stdin.end();
    await waitForText(child.stderr, "gone");
    const { code, bytes } = await ended(child);
    expect([code, bytes.length]).toEqual([0, 8e6 + 1]);
  });
});

describe.concurrent("a file that is too large", () => {
  test.each([
    [["explain"]],
    [["replay", "--serve"]],
    [["check", "--transcript"]],
    [["check", "--transcript", FILE, "--baseline"]],
  ])("is refused in words by %j", async (args) => {
    const file = path(`huge-${args.length}-${args[0]}`);
    closeSync(openSync(file, "w"));
    truncateSync(file, 560_000_000);
    expect(await tenon.run([...args, file])).toMatchObject(failing(/too large: the limit is/));
  });

  test.each([
    ["many lines", () => formatTranscript(manyCalls(150_000))],
    ["one batch", () => formatTranscript(transcriptOf([server(`[${"{},".repeat(1e6)}{}]`)]))],
    ["empty objects", () => `{"jsonrpc":"2.0","id":1,"result":[${"{},".repeat(5e6)}{}]}`],
  ])("for memory, with %s, does not end the process", async (name, content) => {
    writeFileSync(path(name), content());
    const env = { ...process.env, NODE_OPTIONS: "--max-old-space-size=128" };
    expect(await tenon.run(["explain", path(name)], "", { env })).toMatchObject(
      failing(/too large: it needs more than/),
    );
  });
});

onPosix.concurrent("privacy", () => {
  const others = (file) => statSync(file).mode & 0o077;
  const shared = (name) => {
    writeFileSync(path(name), "");
    chmodSync(path(name), 0o644);
    return path(name);
  };

  test("what is made from a private transcript is private, even over a shared file", async () => {
    writeFileSync(path("private"), readFileSync(FILE), { mode: 0o600 });
    const made = [path("new.html"), shared("old.html"), path("report.md"), shared("report.xml")];
    for (const page of made.slice(0, 2))
      await tenon.run(["explain", path("private"), "--html", page]);
    const reports = ["--markdown", made[2], "--junit", made[3]];
    await tenon.run(["check", "--transcript", path("private"), ...reports]);
    expect(made.map(others)).toEqual([0, 0, 0, 0]);
  });

  test("every transcript is private", async () => {
    await tenon.run(["tap", "--out", shared("tapped"), ...LEDGER]);
    await tenon.run(["check", "--revision", "2025-11-25", "--out", path("checked"), ...LEDGER]);
    expect([path("tapped"), path("checked")].map(others)).toEqual([0, 0]);
  });

  test("a transcript is not overwritten through a link", async () => {
    writeFileSync(path("original"), readFileSync(FILE));
    symlinkSync(path("original"), path("link"));
    const outcome = await tenon.run(["explain", path("original"), "--html", path("link")]);
    expect(outcome).toMatchObject(failing(/overwrite the transcript/));
  });

  test("a server's log and its error do not show the token that it was given", async () => {
    const args = ["call", "leak", "--verbose", "--json", "--env", "LEDGER_TOKEN=s3cret-value"];
    const { stdout, stderr } = await tenon.run([...args, ...LEDGER]);
    expect((stdout + stderr).match(/Bad token [^"\n]*/g)).toEqual(
      Array(4).fill("Bad token [redacted]"),
    );
  });
});

describe.concurrent("a call whose outcome is unknown", () => {
  test.each([
    [["call", "hang", "--timeout", "3"], true],
    [["call", "fail"], true],
    [["call", "leak"], false],
  ])("after %j, the terminal says that it may have run: %s", async (args, uncertain) => {
    const { code, stderr } = await tenon.run([...args, ...LEDGER]);
    expect([code, stderr.includes(UNCERTAIN)]).toEqual([1, uncertain]);
  });

  test("a silent task ends at --timeout, as a silent call does", async ({ onTestFinished }) => {
    const slow = new Server({ name: "slow", version: "1" });
    slow.tool("wait", { task: true }, (_args, { signal }) => once(signal, "abort").then(() => ""));
    const { url, close } = await serveHttp(slow, { port: 0 });
    onTestFinished(() => close());
    expect(await tenon.run(["call", "wait", "--timeout", "2", "--url", url])).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(new RegExp(`no progress within 2000 ms.*${UNCERTAIN}`)),
    });
  });

  test("a tap does not say that it could not reach a server that hung up", async ({
    onTestFinished,
  }) => {
    const dying = createServer((request) => request.socket.destroy()).listen(0, "127.0.0.1");
    await once(dying, "listening");
    const url = `http://127.0.0.1:${dying.address().port}/mcp`;
    const tap = await listening(tenon.command("tap", "--out", path("dying"), "--url", url));
    onTestFinished(async () => void (await Promise.all([tap.stop(), dying.close()])));
    const answer = await fetch(tap.url, { method: "POST", body: PING });
    expect(await answer.text()).toContain(UNCERTAIN);
  });

  test("explain does not say that a request which met a 504 was not served", () => {
    const head = { kind: "request", exchange: 1, method: "POST", url: "http://a/", headers: {} };
    const call = { ...client({ id: 1, method: "tools/call", params: {} }), exchange: 1 };
    const late = { kind: "response", exchange: 1, status: 504, headers: {} };
    const { steps } = explanationOf([...handshake(), head, call, late], "http");
    expect(steps.at(-1).meaning).toContain(UNCERTAIN);
  });
});

onPosix.concurrent.each([
  ["SIGINT", 130],
  ["SIGTERM", 143],
  ["SIGHUP", 129],
])("at %s", (signal, code) => {
  test("call says that the tool may have run", async () => {
    const child = tenon.start(["call", "hang", "--verbose", ...LEDGER]);
    const outcome = ended(child);
    await waitForText(child.stderr, "hanging");
    child.kill(signal);
    expect(await outcome).toMatchObject({ code, stderr: expect.stringContaining(UNCERTAIN) });
  });

  test("check leaves no server behind, even one that ignores SIGTERM", async () => {
    const started = createServer().listen(0, "127.0.0.1");
    await once(started, "listening");
    const sockets = [];
    started.on("connection", (socket) => sockets.push(once(socket, "close")));
    const stubborn = `process.on("SIGTERM", () => {});
      require("net").connect(${started.address().port}, "127.0.0.1");
      setTimeout(process.exit, 150_000);`;
    const child = tenon.start(["check", ...node(stubborn)]);
    const outcome = ended(child);
    await once(started, "connection");
    child.kill(signal);
    expect(await outcome).toMatchObject({ code });
    await Promise.all(sockets);
    started.close();
  });

  test("a tap passes it on once, and its transcript is whole", async () => {
    const chatty = `process.on("${signal}", () => console.log("last", 1, process.exitCode = 3) ?? clearInterval(timer));
      const timer = setInterval(() => console.log("x".repeat(100_000)), 5);`;
    const child = tenon.start(["tap", "--out", path(signal), ...node(chatty)]);
    const outcome = ended(child);
    await once(child.stdout, "data");
    child.kill(signal);
    const { code, stdout } = await outcome;
    const { warnings, entries } = read(path(signal));
    const messages = entries.filter(({ kind }) => kind === "message");
    expect([code, stdout.match(/last/g).length, warnings]).toEqual([3, 1, []]);
    expect(messages.map(({ text }) => `${text}\n`).join("") === stdout).toBe(true);
    expect(entries.at(-1)).toMatchObject({ kind: "exit", code: 3 });
  });
});

describe("recordTraffic", () => {
  test.each([
    [{ secret: ["s3cret-value"] }, /Did you mean "secrets"/],
    [{ secrets: "s3cret-value" }, /takes a list/],
  ])("refuses %j", (options, message) => {
    expect(() => recordTraffic(() => {}, options)).toThrow(message);
  });

  test("stops with one warning when it cannot write, and harms no traffic", () => {
    const warned = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
    const record = recordTraffic((line) => {
      if (line.includes("ping")) throw new Error("ENOSPC");
    });
    for (const side of ["client", "server"] as const) record(side, PING);
    expect(warned.mock.calls).toEqual([[expect.stringContaining("ENOSPC")]]);
    warned.mockRestore();
  });
});
