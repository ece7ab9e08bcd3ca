// Every program that the docs of 0.1.0 (commit 7fe0542) showed must compile and run unchanged.
//
// `programs/docs` holds the runnable `ts` blocks of those docs, each named after its page and its
// place among the page's blocks. `programs/examples` holds that commit's examples. `output` holds
// what they printed on 0.1.0, and a program with no file there printed nothing. All of these files
// end in `.txt`, so that no formatter, linter or refactoring tool changes them.
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { createServer as createTcpServer, type AddressInfo, type Server } from "node:net";
import { dirname, join, resolve } from "node:path";
import { json } from "node:stream/consumers";
import { connect } from "mcp-tenon/node";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";

const DIGEST = "079567ca4de377c91ae6a2b1a17d510a728cb81d8552dd55a8e6817cbdd1e839";

const read = (path: string) => readFileSync(join(import.meta.dirname, path), "utf8");
const storedFiles = (root: string) =>
  readdirSync(join(import.meta.dirname, root), { recursive: true, encoding: "utf8" })
    .filter((path) => path.endsWith(".txt"))
    .sort();
const programs = storedFiles("programs").map((path) => path.replace(/\.txt$/, ""));

// The programs run inside the repository, where "mcp-tenon" resolves to today's source. This folder
// is their working directory, so a program that starts `examples/…` gets the released example.
let folder: string;

beforeAll(() => {
  mkdirSync(".cache", { recursive: true });
  folder = resolve(mkdtempSync(".cache/released-"));
  for (const program of programs) {
    mkdirSync(dirname(join(folder, program)), { recursive: true });
    writeFileSync(join(folder, program), read(`programs/${program}.txt`));
  }
  const config = { extends: "../../tsconfig.json", include: ["docs", "examples"] };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify(config));
  return () => rmSync(folder, { recursive: true });
});

/** Starts Node with only the given environment, and gives the process and how it will end. */
function startNode(args: string[], { input = "", env = {} } = {}) {
  const child = spawn(process.execPath, args, {
    cwd: folder,
    env: { PATH: process.env.PATH, NO_COLOR: "1", ...env },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const printed = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (text) => (printed.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (printed.stderr += text));
  child.stdin.end(input);
  return { child, ended: once(child, "close").then(([code]) => ({ code, ...printed })) };
}

const start = (program: string, options?: Parameters<typeof startNode>[1]) =>
  startNode(["--import", "tsx", program], options);

/** Runs a script that imports a program, to use what the program only exports. */
const runScript = (script: string) =>
  startNode(["--import", "tsx", "--input-type=module", "-e", script]).ended;

/** What differs from one run to the next, or must differ in a later release, and its stand-in. */
const UNSTABLE: [RegExp, string][] = [
  [/\d{4}-\d\d-\d\dT[\d:.]+Z/g, "TIME"],
  [/^\{"time":[\d.]+/gm, '{"time":MS'],
  [/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g, "UUID"],
  [/\b(trace|span|parent) [\da-f]{16,32}\b/g, "$1 ID"],
  // A client that polls a task is sure to see only the last of its three progress reports.
  [/^\{ progress: [12], total: 3,.*\n/gm, ""],
  // A client that gives no version of its own sends Tenon's.
  [/((?:mcp-tenon|demo)\\?",\\?"version\\?":\\?")[\w.-]+/g, "$1VERSION"],
  // The checker gains rules. The number of failures is still compared.
  [/\d+ passed/g, "COUNT passed"],
];

const normalize = (text: string) =>
  UNSTABLE.reduce((result, [pattern, standIn]) => result.replace(pattern, standIn), text);

/** Expects a program to end well, and to print what it printed on 0.1.0. */
async function expectReleasedOutput(name: string, ended: ReturnType<typeof startNode>["ended"]) {
  const { code, stdout, stderr } = await ended;
  const file = `output/${name.replace(/\.ts$/, "")}.txt`;
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(normalize(stdout)).toBe(existsSync(join(import.meta.dirname, file)) ? read(file) : "");
}

/** Has a server listen on loopback until the test ends, and gives its address. */
async function listen(server: Server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** The lines of a client that shakes hands and then makes one request. */
function sessionWith(method: string, params: object) {
  const clientInfo = { name: "test", version: "1.0.0" };
  const introduction = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo };
  const messages = [
    { id: 1, method: "initialize", params: introduction },
    { method: "notifications/initialized" },
    { id: 2, method, params },
  ];
  return messages.map((message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`).join("");
}

test("the stored programs are as they were released", () => {
  const hash = createHash("sha256");
  for (const program of programs) hash.update(`${program}\0${read(`programs/${program}.txt`)}\0`);
  expect(hash.digest("hex")).toBe(DIGEST);
});

test("the programs compile", async () => {
  const { ended } = startNode([resolve("node_modules/typescript/bin/tsc"), "-p", "."]);
  expect(await ended).toEqual({ code: 0, stdout: "", stderr: "" });
});

describe("the docs", () => {
  test.each(programs.filter((program) => program.startsWith("docs/")))("%s runs", (program) =>
    expectReleasedOutput(program, start(program).ended),
  );

  test("the Hono app serves a handshake", async () => {
    const [initialize] = sessionWith("ping", {}).split("\n");
    const ended = runScript(`
      import app from "./docs/http-3.ts";
      const response = await app.request("http://localhost/mcp", {
        method: "POST",
        headers: { "content-type": "application/json", accept: "application/json" },
        body: ${JSON.stringify(initialize)},
      });
      console.log(response.status, await response.text());`);
    await expectReleasedOutput("docs/http-3-handshake", ended);
  });

  test("the guarded host asks for approval, and its review approves a changed tool", async () => {
    const server = (example: string) => ({
      command: process.execPath,
      args: ["--import", "tsx", `examples/${example}.ts`],
    });
    // The second configuration gives the name "desk" to a server with another tool.
    const configs = ["todo", "health-monitor"].map((example) => ({
      mcpServers: { desk: server(example) },
    }));
    const ended = runScript(`
      import { writeFileSync } from "node:fs";
      import { start } from "./docs/guards-1.ts";
      import { review } from "./docs/guards-3.ts";
      console.warn = () => {};
      const yes = async (question) => (console.log(question.name ?? question), true);
      for (const config of ${JSON.stringify(configs)}) {
        writeFileSync("mcp.json", JSON.stringify(config));
        const host = await start(yes);
        await review(host, yes);
        const names = (await host.toolsFor("openai")).map((tool) => tool.function.name);
        console.log(names);
        if (names.includes("desk__add_todo"))
          console.log(await host.callTool("desk__add_todo", { title: "Milk" }));
        await host.close();
      }`);
    await expectReleasedOutput("docs/guards-1-review", ended);
  });
});

// support-data.ts is no program: support-desk.ts imports it.
describe("the examples", () => {
  test.each(["examples/demo.ts", "examples/tracing.ts"])("%s runs", (program) =>
    expectReleasedOutput(program, start(program).ended),
  );

  test.each([
    ["examples/todo.ts", "tools/call", { name: "add_todo", arguments: { title: "Milk" } }],
    ["examples/support-desk.ts", "resources/read", { uri: "kb://policies/refunds" }],
    ["examples/health-monitor.ts", "tools/list", {}],
  ])("%s answers %s on stdio", (program, method, params) =>
    expectReleasedOutput(program, start(program, { input: sessionWith(method, params) }).ended),
  );

  test("examples/agent.ts runs the call that a model makes and the user approves", async () => {
    const call = { name: "desk__create_followup_task", arguments: '{"ticket":"T1","note":"Call"}' };
    const model = createHttpServer(async (request, response) => {
      const { messages } = (await json(request)) as { messages: { content: string }[] };
      const message =
        messages.length === 1
          ? { role: "assistant", tool_calls: [{ id: "1", type: "function", function: call }] }
          : { role: "assistant", content: `The tool said: ${messages.at(-1)?.content}` };
      response.writeHead(200, { "content-type": "application/json", connection: "close" });
      response.end(JSON.stringify({ choices: [{ message }] }));
    });
    const env = { OPENAI_BASE_URL: `http://${await listen(model)}`, MODEL: "scripted" };
    const { ended } = start("examples/agent.ts", { input: "y\n", env });
    await expectReleasedOutput("examples/agent.ts", ended);
  });

  // `npm test` needs no Redis, so this instance gets one that is down.
  test("examples/desk-cluster.ts serves a stateless call, and exits on SIGTERM", async () => {
    const redis = await listen(createTcpServer((socket) => socket.destroy()));
    const env = { REDIS_URL: `redis://${redis}`, MCP_SECRET: "a secret for this test", PORT: "0" };
    const { child, ended } = start("examples/desk-cluster.ts", { env });
    const [url] = await Promise.race([
      once(child.stdout, "data"),
      ended.then(({ stderr }) => Promise.reject(new Error(stderr))),
    ]);
    const client = await connect({ url: url.trim() });
    const result = await client.callTool("get_order", { id: "A1" });
    await client.close();
    child.kill("SIGTERM");
    expect(result.structuredContent).toMatchObject({ id: "A1", status: "delivered" });
    expect((await ended).code).toBe(0);
  });
});
