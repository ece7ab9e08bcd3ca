// What a configuration turns off stays off in every command.
import { mkdirSync, writeFileSync } from "node:fs";
import { formatTranscript } from "mcp-tenon/conformance";
import { beforeAll, describe, expect, test } from "vitest";
import { listening } from "../../scripts/fixtures/processes.js";
import { builtCli, client, handshake, LEDGER, read, scratch, transcriptOf } from "./support.js";

const tenon = builtCli();
const path = scratch();
const CONFIG = ["--config", path("mcp.json")];

beforeAll(() => {
  const [, command, ...args] = LEDGER;
  const ledger = { command, args, includeTools: ["echo", "row"], disabledTools: ["row"] };
  writeFileSync(path("mcp.json"), JSON.stringify({ mcpServers: { ledger } }));
  const call = client({ id: 1, method: "tools/call", params: { name: "row" } });
  writeFileSync(path("talk"), formatTranscript(transcriptOf([...handshake(), call])));
});

describe.concurrent("a tool that is turned off", () => {
  test("is not listed, and the others can be called", async () => {
    const one = await tenon.run(["list", "--json", ...CONFIG, "--server", "ledger"]);
    const all = await tenon.run(["list", "--json", ...CONFIG]);
    for (const { tools } of [JSON.parse(one.stdout), JSON.parse(all.stdout).servers.ledger])
      expect(tools.map(({ name }) => name)).toEqual(["echo"]);
    expect(await tenon.run(["call", "echo", ...CONFIG])).toMatchObject({ code: 0 });
  });

  test.each([
    [["call", "row"]],
    [["call", "large"]],
    [["check", "--call", "row"]],
    [["replay", path("talk")]],
    [["tap", "--out", path("tapped")]],
  ])("is refused by %j", async (args) => {
    expect(await tenon.run([...args, ...CONFIG])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/turns .* off/),
    });
  });

  test("is not called by the checker, safe as it is", async () => {
    await tenon.run(["check", "--revision", "2025-11-25", "--out", path("checked"), ...CONFIG]);
    const sent = read(path("checked")).entries.filter(({ from }) => from === "client");
    const called = sent.flatMap(({ text = "" }) => /call".*?"name":"([^"]*)/.exec(text)?.[1] ?? []);
    expect(new Set(called)).toEqual(new Set(["tenon-check-no-such-name"]));
  });

  test("cannot be called from the page", async ({ onTestFinished }) => {
    const { url, stop } = await listening(tenon.command("inspect", ...CONFIG));
    onTestFinished(async () => void (await stop()));
    const body = JSON.stringify({ action: "call", key: "row", name: "row" });
    const answer = await fetch(url.replace("/?", "/action?"), { method: "POST", body });
    expect(await answer.text()).toMatch(/turns the tool "row" off/);
  });
});

test("a user's own file gets its workspace only from --workspace", async () => {
  const ledger = { command: process.execPath, args: ["${workspaceFolder}/ledger-server.js"] };
  mkdirSync(path("home/.cursor"), { recursive: true });
  writeFileSync(path("home/.cursor/mcp.json"), JSON.stringify({ mcpServers: { ledger } }));
  const call = ["call", "echo", "--config", path("home/.cursor/mcp.json")];
  const env = { ...process.env, HOME: path("home") };
  expect(await tenon.run(call, "", { env })).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/workspace/),
  });
  const given = await tenon.run([...call, "--workspace", "test/inspector"], "", { env });
  expect(given).toMatchObject({ code: 0 });
});
