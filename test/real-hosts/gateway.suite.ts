// One gateway serves three reference servers and a Python server to a real host.
import { mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { builtCli, scratch } from "../inspector/support.js";
import { HOSTS } from "./hosts.js";
import { requireInstalled, requireLoopbackOnly } from "./preconditions.js";
import { LAST_WORDS, scriptedModel, type ScriptedCall } from "./scripted-model.js";
import { newUser, runHost } from "./user.js";

const { PEER_PYTHON, GATEWAY_HOST = "codex" } = process.env;
const host = HOSTS.find(({ name }) => name === GATEWAY_HOST)!;
if (!host) throw new Error(`GATEWAY_HOST must be one of: ${HOSTS.map(({ name }) => name)}.`);
if (!PEER_PYTHON) throw new Error("PEER_PYTHON does not name a Python with mcp 1.28.1.");
requireLoopbackOnly("test:hosts");
requireInstalled(host.program, "test/real-hosts/install.sh");

const tenon = builtCli();
const temporary = scratch();

/** Writes the gateway's configuration, and the one file that the filesystem server has. */
function fourServers(name: string) {
  // A host may name its project as a root, and the filesystem server then serves only that.
  mkdirSync(temporary(`${name}/project`), { recursive: true });
  const folder = realpathSync(temporary(name));
  const [config, graph, note] = ["servers.json", "graph.jsonl", "project/note.txt"].map((file) =>
    join(folder, file),
  );
  const reference = (server: string, ...args: string[]) => ({
    command: process.execPath,
    args: [resolve(`node_modules/@modelcontextprotocol/server-${server}/dist/index.js`), ...args],
  });
  const mcpServers = {
    everything: reference("everything", "stdio"),
    filesystem: reference("filesystem", join(folder, "project")),
    memory: { ...reference("memory"), env: { MEMORY_FILE_PATH: graph } },
    python: { command: PEER_PYTHON, args: [resolve("test/conformance/peers/python_server.py")] },
  };
  writeFileSync(config, JSON.stringify({ mcpServers }));
  writeFileSync(note, "Buy milk.");
  return { folder, config, graph, note };
}

/** Has the host make these calls through a gateway, and returns what its model has seen. */
async function converse(
  folder: string,
  flags: string[],
  calls: ScriptedCall[],
  signal: AbortSignal,
) {
  const model = await scriptedModel(host.api, calls);
  onTestFinished(model.close);
  const user = newUser(host, folder, model.url);
  const { command, args } = tenon.command("gateway", ...flags);
  // The hosts are set to approve the tools of the server that is named "desk".
  const add = ["add", "desk", "--to", host.name, "--", command, ...args];
  const added = await tenon.run(add, "", user);
  expect(added.code, added.stderr).toBe(0);
  const { stdout, stderr } = await runHost(host, user, "Use the tools.", signal);
  expect(stdout, stderr).toContain(LAST_WORDS);
  return model.seen;
}

test(`${host.name} calls a tool of each of four servers`, async ({ signal }) => {
  const { folder, config, graph, note } = fourServers("all");
  const ada = { name: "Ada", entityType: "person", observations: ["Likes tea."] };
  const calls: ScriptedCall[] = [
    ["sum", { a: 2, b: 40 }],
    ["filesystem__read_text_file", { path: note }],
    ["memory__create_entities", { entities: [ada] }],
    ["python__echo", { word: "gingerbread" }],
  ];
  const { results } = await converse(folder, ["--config", config], calls, signal);
  expect(results).toEqual(
    ["The sum of 2 and 40 is 42.", "Buy milk.", "Likes tea.", "gingerbread"].map((text) =>
      expect.stringContaining(text),
    ),
  );
  expect(JSON.parse(readFileSync(graph, "utf8"))).toMatchObject(ada);
});

test(`with --search, ${host.name} has two tools, and calls what it finds`, async ({ signal }) => {
  const { folder, config, note } = fourServers("search");
  const firstFound = ([found]: string[]) => /"tools":\[\{"name":"([^"]+)"/.exec(found!)?.[1];
  const calls: ScriptedCall[] = [
    ["find_tools", { query: "read a text file" }],
    ["call_tool", (results) => ({ name: firstFound(results), arguments: { path: note } })],
  ];
  const { tools, results } = await converse(
    folder,
    ["--search", "--config", config],
    calls,
    signal,
  );
  const ofGateway = tools.filter(({ name, namespace }) => `${namespace} ${name}`.includes("desk"));
  expect(ofGateway.map(({ name }) => name.replace(/.*desk_+/, "")).sort()).toEqual([
    "call_tool",
    "find_tools",
  ]);
  expect(results[1]).toContain("Buy milk.");
});
