// Other people's servers, as `npm run verdicts` and `npm run test:peers` check them.
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { networkInterfaces, tmpdir } from "node:os";
import { join } from "node:path";
import { createServer } from "node:net";
import { fileURLToPath } from "node:url";
import { checkServer } from "mcp-tenon/conformance";
import { launch } from "../../../src/util/process/launch.js";

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const installed = (name, file) => path(`../../../node_modules/${name}/${file}`);
const node = (...args) => ({ command: process.execPath, args });
const reference = (name) => `@modelcontextprotocol/server-${name}`;
const program = (name) => installed(reference(name), "dist/index.js");

/** Whether a server that listens on every interface can be reached from this machine alone. */
export const isolated = Object.values(networkInterfaces())
  .flat()
  .every(({ internal }) => internal);

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Starts an HTTP server, and checks it once it has printed something that matches `ready`. */
async function checkOverHttp(command, ready = /http:\S+/, url = undefined) {
  const { child, exited, stop } = await launch(command);
  try {
    let output = "";
    const printed = await new Promise((resolve, reject) => {
      const read = (chunk) => ready.test((output += chunk)) && resolve(ready.exec(output)[0]);
      child.stdout.on("data", read);
      child.stderr.on("data", read);
      void exited.then(() => reject(new Error(`The server ended early: ${output}`)));
    });
    return await checkServer({ url: url ?? printed });
  } finally {
    await stop(100);
  }
}

async function everythingOver(mode, endpoint) {
  const PORT = String(await freePort());
  const command = { ...node(program("everything"), mode), env: { PORT } };
  return checkOverHttp(command, /on port/, `http://127.0.0.1:${PORT}${endpoint}`);
}

async function inFolder(commandIn) {
  const folder = await mkdtemp(join(tmpdir(), "tenon-peer-"));
  return checkServer(commandIn(folder)).finally(() => rm(folder, { recursive: true }));
}

const onBoth = (folder, ...args) => [
  { folder, transport: "stdio", check: () => checkServer(node(...args, "stdio")) },
  { folder, transport: "HTTP", check: () => checkOverHttp(node(...args, "http")) },
];
const exposed = isolated ? undefined : "it listens on every interface: run under `unshare -n`";
const { PEER_PYTHON } = process.env;

/** Each peer, with the reason why it cannot be checked here, if there is one. */
export const PEERS = [
  ...onBoth("@modelcontextprotocol/server", path("sdk2-server.js")),
  ...onBoth("@modelcontextprotocol/sdk", path("sdk1-server.js"), "@modelcontextprotocol/sdk"),
  ...onBoth("sdk-2025-03-26", path("sdk1-server.js"), "sdk-2025-03-26"),
  ...onBoth("tmcp", path("tmcp-server.js")),
  {
    name: "Python mcp 1.28.1",
    transport: "stdio",
    lacks: PEER_PYTHON ? undefined : "PEER_PYTHON does not name a Python with mcp 1.28.1",
    check: () => checkServer({ command: PEER_PYTHON, args: [path("python_server.py")] }),
  },
  {
    folder: reference("everything"),
    transport: "stdio",
    check: () => checkServer(node(program("everything"))),
  },
  {
    folder: reference("everything"),
    transport: "HTTP",
    lacks: exposed,
    check: () => everythingOver("streamableHttp", "/mcp"),
  },
  {
    folder: reference("everything"),
    transport: "HTTP+SSE",
    lacks: exposed,
    check: () => everythingOver("sse", "/sse"),
  },
  {
    folder: reference("filesystem"),
    transport: "stdio",
    check: () => inFolder((folder) => node(program("filesystem"), folder)),
  },
  {
    folder: reference("memory"),
    transport: "stdio",
    check: () =>
      inFolder((folder) => ({
        ...node(program("memory")),
        env: { MEMORY_FILE_PATH: join(folder, "memory.jsonl") },
      })),
  },
];

for (const peer of PEERS.filter(({ folder }) => folder)) {
  const { name, version } = JSON.parse(
    await readFile(installed(peer.folder, "package.json"), "utf8"),
  );
  peer.name = `${name} ${version}`;
}

/** The rules that a report has as broken, each under its gravest level. */
export function brokenAt(level, { findings }) {
  const at = (wanted) =>
    findings.filter((one) => one.status === "fail" && one.level === wanted).map(({ rule }) => rule);
  return [...new Set(at(level))]
    .filter((rule) => level === "must" || !at("must").includes(rule))
    .sort();
}
