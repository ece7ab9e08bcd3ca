import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { connect } from "mcp-tenon/node";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { mailbox, statelessMeta, textOf } from "./support.js";

const command = process.execPath;
const args = ["--import", "tsx", "test/core/everything.ts"];

const request = (id, name, toolArguments) =>
  `${JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params: { name, arguments: toolArguments, _meta: statelessMeta() } })}\n`;

function start(options = {}, env = {}) {
  const child = spawn(command, [...args, JSON.stringify(options)], {
    env: { ...process.env, ...env },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const answers = mailbox();
  let stderr = "";
  createInterface({ input: child.stdout }).on("line", (line) => answers.put(JSON.parse(line)));
  child.stderr.on("data", (chunk) => (stderr += chunk));
  const ended = once(child, "close").then(([code]) => ({ code, stderr }));
  return { child, answers, ended };
}

describe("the server", () => {
  test("keeps stray output out of the stream, and MCP_DEBUG shows the traffic", async () => {
    const { child, answers, ended } = start({}, { MCP_DEBUG: "1" });
    child.stdin.end(request(1, "noisy"));
    const { stderr } = await ended;
    expect(answers.unread.map(({ result }) => textOf(result))).toEqual(["quiet"]);
    expect(stderr).toMatch(/client → server .*noisy[^]*from console.log\nfrom stdout.write\n/);
  });

  test("shows no password or token under MCP_DEBUG, and still delivers them", async () => {
    const { child, answers, ended } = start({}, { MCP_DEBUG: "1" });
    const secrets = { accessToken: "open-sesame", password: "swordfish" };
    child.stdin.end(request(1, "echo", secrets));
    const { stderr } = await ended;
    expect(answers.unread.map(({ result }) => result.structuredContent)).toEqual([secrets]);
    // Each is in the request, in the result's text and in its structured content.
    expect(stderr.match(/\[redacted\]/g)).toHaveLength(6);
    expect(stderr).not.toMatch(/open-sesame|swordfish/);
  });

  test("answers a running call after stdin ends, cleans up, and exits despite a timer", async () => {
    const { child, answers, ended } = start({ limits: { shutdownMs: 60_000 } });
    child.stdin.end(request(1, "sleep", { ms: 200 }));
    expect(await ended).toEqual({ code: 0, stderr: "cleaned up\n" });
    expect(textOf((await answers.next()).result)).toBe("slept");
  });

  test("answers a call that outlasts the shutdown with an error", async () => {
    const { child, answers, ended } = start({ limits: { shutdownMs: 50 } });
    child.stdin.end(request(1, "wait"));
    expect((await answers.next()).error.message).toMatch(/limits\.shutdownMs/);
    expect((await ended).code).toBe(0);
  });

  test("exits quietly when its stdout is closed", async () => {
    const { child, ended } = start();
    child.stdout.destroy();
    child.stdin.write(request(1, "steps"));
    expect(await ended).toEqual({ code: 0, stderr: "cleaned up\n" });
  });

  test("serves on after junk, blank lines, bad bytes and an oversize message", async () => {
    const { child, answers, ended } = start({ limits: { messageBytes: 2000 } });
    child.stdin.write(Buffer.from("junk\n\r\n\xff\xfe\n", "latin1"));
    child.stdin.write(request(1, "echo", { s: "x".repeat(200_000) }));
    child.stdin.end(`\uFEFF${request(2, "echo", { s: "退\u2028款" }).trim()}`);
    await ended;
    const [junk, bytes, oversize, fine, ...rest] = answers.unread;
    expect([junk.error.code, bytes.error.code, oversize.id, rest]).toEqual([-32700, -32700, 1, []]);
    expect(oversize.error.message).toMatch(/limits\.messageBytes/);
    expect(fine.result.structuredContent.s).toBe("退\u2028款");
  });
});

describe("the client", () => {
  async function open(target, options) {
    const client = await connect(target, options);
    onTestFinished(() => client.close());
    return client;
  }
  const shell = (script) => ({ command: "sh", args: ["-c", script, "sh", command, ...args] });

  test("passes on a minimal environment, and env", async () => {
    vi.stubEnv("PARENT_SECRET", "hunter2");
    onTestFinished(() => void vi.unstubAllEnvs());
    const client = await open({ command, args, env: { GIVEN: "yes" } });
    const { structuredContent } = await client.callTool("env");
    expect(structuredContent).toMatchObject({ GIVEN: "yes", PATH: process.env.PATH });
    expect(structuredContent).not.toHaveProperty("PARENT_SECRET");
  });

  test("reports a crash with the exit code and the end of stderr", async () => {
    const onClose = vi.fn();
    const client = await open({ command, args }, { onClose });
    await expect(client.callTool("crash")).rejects.toThrow(/code 7[^]*the last words/);
    expect(onClose).toHaveBeenCalledOnce();
  });

  test("helpers that ask and are awaited in turn do not crash the server, as a stray rejection does", async () => {
    const client = await open({ command, args }, { roots: () => [] });
    expect(textOf(await client.callTool("staggered"))).toBe("0 0");
    const stray = client.callTool("stray_rejection").then(() => client.callTool("wait"));
    await expect(stray).rejects.toThrow(/exited with code 1/);
  });

  test("names a missing command and a missing folder", async () => {
    await expect(connect({ command: "no-such-server" })).rejects.toThrow(
      /"no-such-server": no such/,
    );
    await expect(connect({ command, cwd: "no/such/folder" })).rejects.toThrow(/no\/such\/folder/);
  });

  test("reports junk on stdout as a warning, and lives on", async () => {
    const onWarning = vi.fn();
    const client = await open(shell('echo "Starting up"; exec "$@"'), { onWarning });
    expect(onWarning.mock.calls).toEqual([[expect.stringContaining("Starting up")]]);
    expect(textOf(await client.callTool("steps"))).toBe("1,2,3");
  });

  test("starts a server again that exits on the probe", async () => {
    const picky =
      'read -r first; case $first in *\\"initialize*) (echo "$first"; cat) | "$@";; esac';
    expect((await open(shell(picky))).revision).toBe("2025-11-25");
  });

  test("fails only the call whose answer is too large", async () => {
    const client = await open({ command, args }, { limits: { messageBytes: 10_000 } });
    await expect(client.callTool("echo", { s: "x".repeat(6000) })).rejects.toThrow(
      /server sent.*messageBytes/,
    );
    expect(textOf(await client.callTool("steps"))).toBe("1,2,3");
  });

  test("ends the whole process tree on close", async () => {
    let stderr = "";
    const target = shell(`trap "" TERM; sleep 600 & echo $! >&2; "$@"`);
    const client = await open({ ...target, onStderr: (text) => (stderr += text) });
    await client.close();
    const isRunning = () => {
      try {
        process.kill(parseInt(stderr), 0);
        // Where nothing reaps orphans, an ended process lingers as a zombie.
        return !readFileSync(`/proc/${parseInt(stderr)}/stat`, "utf8").includes(") Z ");
      } catch {
        return false;
      }
    };
    expect(parseInt(stderr)).toBeGreaterThan(0);
    await expect.poll(isRunning, { timeout: 30_000 }).toBe(false);
  });
});
