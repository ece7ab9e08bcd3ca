// The fetch handler on each runtime. CONFORMANCE_NODE, BUN, DENO and WORKERD name the programs.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { build } from "esbuild";
import { connect } from "mcp-tenon/node";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { callTool, STATELESS, textOf } from "../http/wire.js";

const PATIENT = { timeout: 60_000 };
const RUNTIMES = [
  { name: `Node ${process.versions.node}`, entry: "node", args: ["node.js"] },
  { name: "the newer Node", variable: "CONFORMANCE_NODE", entry: "node", args: ["node.js"] },
  { name: "Bun", variable: "BUN", entry: "bun", args: ["--no-install", "bun.js"] },
  {
    name: "Deno",
    variable: "DENO",
    entry: "deno",
    args: ["run", "--allow-net=127.0.0.1", "deno.js"],
  },
  {
    name: "workerd",
    variable: "WORKERD",
    entry: "worker",
    args: ["serve", "workerd.capnp", "--control-fd=1"],
  },
];

let folder;
beforeAll(() => {
  // Inside the project, so that each runtime finds ajv by itself.
  mkdirSync(".cache", { recursive: true });
  folder = mkdtempSync(resolve(".cache/runtimes-"));
  copyFileSync("test/runtimes/workerd.capnp", join(folder, "workerd.capnp"));
  return () => rmSync(folder, { recursive: true });
});

describe.each(RUNTIMES)("on $name", ({ variable, entry, args }) => {
  let child, url;
  let stderr = "";

  beforeAll(async () => {
    const program = variable ? process.env[variable] : process.execPath;
    if (!program) throw new Error(`Set ${variable} to the path of that runtime's program.`);
    await build({
      entryPoints: [`test/runtimes/${entry}.ts`],
      outdir: folder,
      bundle: true,
      format: "esm",
      // A Worker is one file, and has no `node:` modules: an import of one fails this build.
      platform: entry === "worker" ? "browser" : "neutral",
      external: entry === "worker" ? [] : ["ajv", "@hono/node-server"],
    });
    const env = { ...process.env, DENO_NO_UPDATE_CHECK: "1", DO_NOT_TRACK: "1" };
    child = spawn(program, args, { cwd: folder, env });
    child.stderr.on("data", (chunk) => (stderr += chunk));
    const [line] = await Promise.race([
      once(createInterface({ input: child.stdout }), "line"),
      once(child, "close").then(() => Promise.reject(new Error(`It exited: ${stderr}`))),
    ]);
    url = `http://127.0.0.1:${JSON.parse(line).port}/mcp`;
  });

  afterAll(() => void child?.kill("SIGKILL"));

  test("a foreign origin is refused", async () => {
    expect((await callTool(url, "stopped", {}, { origin: "https://app.example" })).status).toBe(
      403,
    );
  });

  test("an event stream carries progress, and then the answer", async () => {
    const stream = await callTool(url, "count");
    expect(stream.headers["content-type"]).toBe("text/event-stream");
    const messages = await stream.messages();
    expect(messages.map((one) => one.params?.progress ?? textOf(one))).toEqual([
      1,
      2,
      3,
      "Counted.",
    ]);
  });

  describe.each([STATELESS, "2025-11-25"])("under %s", (revision) => {
    async function connected() {
      const elicit = () => ({ action: "accept", content: { name: "Ada" } });
      const client = await connect({ url }, { revisions: [revision], elicit });
      onTestFinished(() => client.close());
      return client;
    }

    test("a call is validated", async () => {
      const client = await connected();
      expect((await client.callTool("add", { a: 2, b: 40 })).structuredContent).toEqual({
        sum: 42,
      });
      const refused = await client.callTool("add", { a: 2, b: "forty" });
      expect([refused.isError, textOf(refused)]).toEqual([
        true,
        expect.stringMatching(/"b".*integer/),
      ]);
    });

    test("a large answer arrives whole, as JSON and in a stream", async () => {
      const client = await connected();
      for (const options of [{}, { onProgress() {} }]) {
        const text = textOf(await client.callTool("large", {}, options));
        expect(text === "退款🙂".repeat(2_000_000)).toBe(true);
      }
    });

    test("a question is answered", async () => {
      expect(textOf(await (await connected()).callTool("greet"))).toBe("Hello, Ada.");
    });

    test("progress arrives while a call runs, and cancelling stops the work", async () => {
      const client = await connected();
      const stopped = async () => Number(textOf(await client.callTool("stopped")));
      const before = await stopped();
      const stop = new AbortController();
      const onProgress = () => stop.abort(new Error("Enough."));
      await expect(
        client.callTool("wait", {}, { signal: stop.signal, onProgress }),
      ).rejects.toThrow("Enough.");
      await expect.poll(stopped, PATIENT).toBe(before + 1);
    });

    test("a change is announced", async () => {
      const client = await connected();
      const updated = [];
      await client.subscribe("note://today", (uri) => updated.push(uri));
      expect(textOf(await client.callTool("edit"))).toBe("Edited.");
      await expect.poll(() => updated, PATIENT).toEqual(["note://today"]);
    });
  });

  test("nothing was reported as an error", () => {
    expect(stderr).toBe("");
  });
});
