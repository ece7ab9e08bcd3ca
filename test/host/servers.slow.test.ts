import { rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fetchHandler } from "mcp-tenon";
import { readConfig, type Host } from "mcp-tenon/host";
import { serveHttp } from "mcp-tenon/node";
import { expect, onTestFinished, test, vi } from "vitest";
import { supportDesk } from "../../examples/support-desk.js";
import { eventually, names, saved, scratch, serverWith, started, text } from "./support.js";

const official = (name: string) =>
  resolve(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);
const killable = (env = {}) => ({
  command: process.execPath,
  args: ["--import", "tsx", "test/host/killable-server.ts"],
  env,
});
const pidOf = async (host: Host) => Number(text(await host.callTool("killable__pid")));
const states = (host: Host) => host.status().map(({ name, state }) => `${name} ${state}`);

test("real servers work side by side, past a broken entry and a kill in mid-call", async () => {
  const folder = scratch();
  writeFileSync(join(folder, "a.txt"), "from disk");
  const desk = await serveHttp(supportDesk(), { port: 0 });
  onTestFinished(() => desk.close());
  const file = saved({
    mcpServers: {
      files: { command: process.execPath, args: [official("filesystem"), "${FOLDER}"] },
      memory: {
        command: process.execPath,
        args: [official("memory")],
        env: { MEMORY_FILE_PATH: "${FOLDER}/memory.jsonl" },
      },
      desk: { type: "http", url: desk.url },
      killable: killable(),
      broken: { command: join(folder, "not-installed") },
      misspelt: { comand: "node" },
      off: { command: "node", disabled: true },
    },
  });
  const host = await started({
    servers: await readConfig(file, { FOLDER: folder }),
    approve: () => true,
  });

  expect(host.status()).toMatchObject([
    { name: "files", state: "ready", revision: "2025-11-25", error: undefined },
    { name: "memory", state: "ready" },
    { name: "desk", state: "ready", revision: "2026-07-28" },
    { name: "killable", state: "ready" },
    { name: "broken", state: "failed", error: expect.stringContaining("no such command") },
    { name: "misspelt", state: "failed", error: expect.stringMatching(/mcp\.json:\d+: server/) },
    { name: "off", state: "disabled" },
  ]);
  expect(host.warnings).toHaveLength(2);
  const before = names(await host.tools());

  const path = join(folder, "a.txt");
  expect(text(await host.callTool("files__read_file", { path }))).toBe("from disk");
  expect(text(await host.callTool("killable__read_file"))).toBe("from killable");
  expect(text(await host.callTool("read_file"))).toContain(
    '"files__read_file" or "killable__read_file"',
  );
  const entities = [{ name: "A1", entityType: "order", observations: ["late"] }];
  await host.callTool("memory__create_entities", { entities });

  const pid = await pidOf(host);
  const onProgress = () => process.kill(pid, "SIGKILL");
  const killed = await host.callTool("killable__hang", {}, { onProgress });
  expect(killed.isError).toBe(true);
  expect(text(killed)).toContain("stopped during the call. It may or may not have taken effect");
  expect(text(killed)).not.toContain("s3cret");

  expect(names(await host.tools())).toEqual(before);
  expect(text(await host.callTool("memory__read_graph"))).toContain("late");
  expect((await host.callTool("desk__get_order", { id: "A1" })).structuredContent).toMatchObject({
    id: "A1",
  });
  const next = await pidOf(host);
  expect(next).toBeGreaterThan(0);
  expect(next).not.toBe(pid);
  expect(host.status()[3]).toMatchObject({
    state: "ready",
    restarts: 1,
    error: expect.stringContaining("SIGKILL"),
  });

  await host.close();
  expect(() => process.kill(next, 0)).toThrow("ESRCH");
});

test.each(["2026-07-28", "2025-06-18"])("a subscription comes back under %s", async (REVISION) => {
  const host = await started({
    servers: { killable: killable({ REVISION }) },
    trusted: { killable: true },
  });
  const heard = vi.fn();
  const stop = await host.subscribe("killable", "note://one", heard);
  process.kill(await pidOf(host), "SIGKILL");
  await eventually(() => expect(heard).toHaveBeenCalledTimes(1));
  await host.callTool("killable__touch");
  await eventually(() => expect(heard).toHaveBeenCalledTimes(2));
  await stop();
  await host.callTool("killable__touch");
  await pidOf(host);
  expect(heard.mock.calls).toEqual([["note://one"], ["note://one"]]);
});

test("a server that keeps crashing is given up, until it is restarted by hand", async () => {
  const EXIT_IF_EXISTS = join(scratch(), "poison");
  const client = vi.fn(() => ({ revisions: ["2026-07-28"] as const }));
  const servers = { killable: killable({ EXIT_IF_EXISTS }) };
  const host = await started({ servers, trusted: { killable: true }, restarts: 2, client });
  const pid = await pidOf(host);
  writeFileSync(EXIT_IF_EXISTS, "");
  process.kill(pid, "SIGKILL");
  await eventually(() => expect(states(host)).toEqual(["killable failed"]));
  expect(client).toHaveBeenCalledTimes(3);
  expect(host.status()[0]!.error).toContain("exited with code 3");
  expect(await host.tools()).toEqual([]);
  expect(text(await host.callTool("killable__pid"))).toContain("not running, so nothing was done");

  rmSync(EXIT_IF_EXISTS);
  await host.restart("killable");
  expect(await pidOf(host)).toBeGreaterThan(0);
});

test.each([
  ["its pin", true, "not the one that was approved"],
  ["the user's yes", false, "changed when its server restarted"],
])("a call that waits for a restart does not get past %s", async (_guard, pinned, refusal) => {
  const CHANGE_IF_EXISTS = join(scratch(), "upgraded");
  const host = await started({
    servers: { killable: killable({ CHANGE_IF_EXISTS }) },
    approve: () => true,
    ...(pinned && { pins: join(scratch(), "pins.json") }),
  });
  await host.tools();
  writeFileSync(CHANGE_IF_EXISTS, "");
  const restarted = host.restart("killable");
  const [changed, same] = await Promise.all([host.callTool("killable__read_file"), pidOf(host)]);
  expect(text(changed)).toContain(refusal);
  expect(same).toBeGreaterThan(0);
  await restarted;
});

test("a logger that throws does not keep a server from restarting", async () => {
  const printed = vi.spyOn(console, "warn").mockImplementation(() => {});
  onTestFinished(() => printed.mockRestore());
  const host = await started({
    servers: { killable: killable() },
    trusted: { killable: true },
    onWarning() {
      throw new Error("Disk full.");
    },
  });
  process.kill(await pidOf(host), "SIGKILL");
  await eventually(() => expect(host.status()).toMatchObject([{ state: "ready", restarts: 1 }]));
  expect(printed).toHaveBeenCalledWith(expect.stringMatching(/SIGKILL.*Disk full/s));
});

test("a remote server is reconnected, even in another era", async () => {
  const first = await serveHttp(serverWith(["one"]).server, { port: 0 });
  const host = await started({
    servers: { web: { url: first.url } },
    trusted: { web: true },
    restarts: 0,
  });
  expect(names(await host.tools())).toEqual(["web__one"]);
  await first.close();
  expect((await host.callTool("web__one")).isError).toBe(true);
  await eventually(() => expect(states(host)).toEqual(["web failed"]));

  const { server } = serverWith(["two"], { revisions: ["2025-03-26"] });
  const second = await serveHttp(server, { port: Number(new URL(first.url).port) });
  onTestFinished(() => second.close());
  await eventually(() =>
    expect(host.status()).toMatchObject([{ state: "ready", revision: "2025-03-26" }]),
  );
  expect(text(await host.callTool("web__two"))).toBe("two");
});

test("a slow server holds nobody up, and joins when it is ready", async () => {
  const slow = serverWith(["b"]);
  let open = () => {};
  const gate = new Promise<void>((resolve) => (open = resolve));
  slow.server.use((_request, next) => gate.then(next));
  const onChange = vi.fn();
  const host = await started({
    servers: { slow: slow.route, quick: serverWith(["a"]).route },
    waitMs: 50,
    onChange,
  });
  await eventually(async () => expect(names(await host.tools())).toEqual(["quick__a"]));
  expect(states(host)).toEqual(["slow starting", "quick ready"]);
  expect(host.warnings).toContainEqual(
    expect.stringMatching(/"slow": It is not ready after 50 ms/),
  );
  open();
  await eventually(() => expect(onChange).toHaveBeenCalledWith("slow"));
  await eventually(async () => expect(names(await host.tools())).toEqual(["slow__b", "quick__a"]));
});

test("closing ends a server that never answered", async () => {
  const servers = {
    mute: {
      command: process.execPath,
      args: ["-e", "console.error(process.pid); process.stdin.resume()"],
      onStderr: vi.fn(),
    },
  };
  const host = await started({ servers, waitMs: 0 });
  await eventually(() => expect(servers.mute.onStderr).toHaveBeenCalled());
  await host.close();
  expect(states(host)).toEqual(["mute closed"]);
  expect(() => process.kill(Number(servers.mute.onStderr.mock.calls[0]![0]), 0)).toThrow("ESRCH");
  await expect(host.callTool("any")).rejects.toThrow("The host is closed.");
  await expect(host.restart("mute")).rejects.toThrow("The host is closed.");
});

test("an entry of type sse reaches a server of the first revision", async () => {
  const { url, close } = await serveHttp(serverWith(["a"]).server, { port: 0, legacySse: true });
  onTestFinished(close);
  const file = saved({ servers: { old: { type: "sse", url: new URL("/sse", url).href } } });
  const host = await started({ servers: await readConfig(file), trusted: { old: true } });
  expect(text(await host.callTool("old__a"))).toBe("a");
});

test("a crashed server's variables reach neither the status nor a warning", async () => {
  const crash = 'console.error("Cannot open " + process.env.DATABASE_URL); process.exit(1)';
  const env = { DATABASE_URL: "postgres://desk:s3cret@db/desk" };
  const host = await started({
    servers: { desk: { command: process.execPath, args: ["-e", crash], env } },
  });
  expect([host.status()[0]!.error, ...host.warnings]).toEqual(
    Array(2).fill(expect.stringMatching(/Cannot open \[DATABASE_URL\]$/)),
  );
});

test("a model is not told a server's URL, nor a log its token", async () => {
  const handler = fetchHandler(serverWith(["a"]).server);
  const fetch = async (_url: unknown, init?: RequestInit) => {
    if (!String(init?.body).includes("tools/call"))
      return handler(new Request("http://localhost/mcp", init));
    return new Response("<html>", { headers: { "content-type": "text/s3cret-token" } });
  };
  const headers = { authorization: "Bearer s3cret-token" };
  const host = await started({
    servers: { web: { url: "http://localhost/s3cret-path/mcp", headers, fetch } },
    trusted: { web: true },
  });
  expect(text(await host.callTool("web__a"))).toMatch(/^The server "web" answered 200/);
  expect(host.warnings).toEqual([expect.stringContaining("text/[authorization]")]);
});

test("a tool of a server that never started is not taken for another server's", async () => {
  const host = await started({
    servers: { test: new Error("Broken."), live: serverWith(["drop_table"]).route },
  });
  expect(text(await host.callTool("test__drop_table"))).toMatch(
    /^The server "test" is not running/,
  );
});
