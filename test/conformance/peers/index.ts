// Other people's servers and clients, as `npm run verdicts` and `npm run test:peers` check them.
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { networkInterfaces, tmpdir } from "node:os";
import { join } from "node:path";
import { createServer } from "node:net";
import { fileURLToPath } from "node:url";
import * as checker from "mcp-tenon/conformance";
import { launch } from "../../../src/util/process/launch.js";
import { SDKS } from "../../sdks/index.js";

// A check starts many copies of its subject at once, and Python and Java are slow to start.
const timeoutMs = 20_000;
const checkServer = (target) => checker.checkServer(target, { timeoutMs });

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

/** Each way to run the programs of the official SDKs in one mode. */
const sdkVariants = (mode) =>
  SDKS.flatMap(({ name, lacks, [mode]: variants }) =>
    variants.map(({ command, args, setting }) => ({
      name,
      lacks,
      setting,
      command: { command, args },
    })),
  );

const clientOnBoth = ({ command, ...peer }) =>
  ["stdio", "HTTP"].map((transport) => ({
    ...peer,
    transport,
    check: () => checker.checkClient(command, { transport: transport.toLowerCase(), timeoutMs }),
  }));

const SERVERS = [
  ...onBoth("@modelcontextprotocol/server", path("sdk2-server.js")),
  ...onBoth("@modelcontextprotocol/sdk", path("sdk1-server.js"), "@modelcontextprotocol/sdk"),
  ...onBoth("sdk-2025-03-26", path("sdk1-server.js"), "sdk-2025-03-26"),
  ...[
    ...sdkVariants("stdio").map((one) => ({
      ...one,
      transport: "stdio",
      check: () => checkServer(one.command),
    })),
    ...sdkVariants("http").map((one) => ({
      ...one,
      transport: "HTTP",
      check: () => checkOverHttp(one.command),
    })),
  ].sort((a, b) => a.name.localeCompare(b.name)),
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

const CLIENTS = [
  { folder: "@modelcontextprotocol/client", command: node(path("sdk-client.js"), "2") },
  { folder: "@modelcontextprotocol/sdk", command: node(path("sdk-client.js"), "1") },
  ...sdkVariants("client").sort((a, b) => a.name.localeCompare(b.name)),
].flatMap(clientOnBoth);

/** Each peer, with the reason why it cannot be checked here, if there is one. */
export const PEERS = [
  ...SERVERS.map((peer) => ({ ...peer, role: "Server" })),
  ...CLIENTS.map((peer) => ({ ...peer, role: "Client" })),
];

for (const peer of PEERS.filter(({ folder }) => folder)) {
  const { name, version } = JSON.parse(
    await readFile(installed(peer.folder, "package.json"), "utf8"),
  );
  peer.name = `${name} ${version}`;
}

/**
 * The rules that a peer breaks on some runs only, because a race in it decides which. The tables
 * leave them out, and docs/verdicts.md describes each race.
 */
export const RACES = {
  "Server `Python mcp 2.4.1` HTTP": [
    "message.answered",
    "message.own-result",
    "cancel.only-target",
    "http.own-stream",
    "http.stream-ends",
    "http.retry-before-closing",
    "http.related-notifications",
  ],
  "Server `Java mcp 2.2.0` HTTP": ["message.answered"],
  "Server `Rust rmcp 3.17.1` HTTP": ["http.own-stream", "http.related-notifications"],
  "Client `Java mcp 2.2.0` HTTP": ["session.client-starts-anew"],
};

/** The key of a peer in `RACES`. */
export const keyOf = (peer) => `${peer.role} ${labelOf(peer)} ${peer.transport}`;

/** The rules that a peer's report has as broken, each under its gravest level. */
export function brokenAt(level, report, peer) {
  const findings = report.findings.filter(({ rule }) => !RACES[keyOf(peer)]?.includes(rule));
  const at = (wanted) =>
    findings.filter((one) => one.status === "fail" && one.level === wanted).map(({ rule }) => rule);
  return [...new Set(at(level))]
    .filter((rule) => level === "must" || !at("must").includes(rule))
    .sort();
}

/** The first cell of a peer's row in docs/verdicts.md. */
export const labelOf = ({ name, setting }) => `\`${name}\`${setting ? `, ${setting}` : ""}`;
