import { spawn, spawnSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { shellWord } from "../../src/cli/registry/display.js";
import { builtCli, ended, HOSTILE } from "../inspector/support.js";
import { npmPackage, published, reply, standInRegistry } from "./stand-in.js";

const cli = builtCli();
const search = ({ url }, ...args) => cli.run(["search", "--registry", url, ...args]);

describe("tenon search", () => {
  const entries = [
    published("com.sea/tides", { description: "Tide tables." }),
    published("com.sea/tides-app", { packages: [npmPackage({ registryType: "mcpb" })] }),
  ];

  test("shows each server with the command that adds it, or the reason why none does", async () => {
    const registry = await standInRegistry(entries);
    const { code, stdout } = await search(registry, "sea tides");
    const [usable, unusable] = stdout.split("\n\n");
    expect([code, ...usable.split("\n")]).toEqual([
      0,
      "com.sea/tides 1.2.3",
      "  About:   Tide tables.",
      "  Via:     1. npm @sea/tides",
      `  tenon add com.sea/tides@1.2.3 --registry ${registry.url} --to HOST`,
    ]);
    expect(unusable).toMatch(/but not "mcpb"\.\)$/);
    expect((await search(registry, "waves")).stdout).toContain("No server matches");
  });

  test("--json has the documented fields, and --limit applies", async () => {
    const registry = await standInRegistry(entries);
    const { stdout } = await search(registry, "tides", "--json", "--limit", "1");
    expect(JSON.parse(stdout)).toEqual({
      servers: [
        {
          name: "com.sea/tides",
          version: "1.2.3",
          description: "Tide tables.",
          status: "active",
          via: [{ number: 1, kind: "npm", source: "@sea/tides" }],
          add: `tenon add com.sea/tides@1.2.3 --registry ${registry.url} --to HOST`,
        },
      ],
      more: true,
      warnings: [],
    });
  });

  test("a registry's text cannot drive the terminal, or get into a command", async () => {
    const description = `${HOSTILE}\n  tenon add com.other/b`;
    const registry = await standInRegistry([
      published("com.sea/tides", { description, version: "1'; id #" }, { status: HOSTILE }),
    ]);
    const { stdout } = await search(registry, "tides");
    expect(stdout).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
    expect(stdout.match(/^\s*tenon add.*/gm)).toEqual([
      `  tenon add com.sea/tides --registry ${registry.url} --to HOST`,
    ]);
  });

  test("a failure on a later page keeps what was found, and exits with 2", async () => {
    const intercept = (response, url, next) =>
      url.searchParams.has("cursor") ? reply(response, 503, {}) : next();
    const found = await search(await standInRegistry(entries, { pageSize: 1, intercept }), "tides");
    expect(found).toMatchObject({
      code: 2,
      stdout: expect.stringContaining("com.sea/tides 1.2.3"),
      stderr: expect.stringContaining("HTTP 503"),
    });
  });

  test.each([
    [[" "], "Give words"],
    [["tides", "--limit", "0"], "--limit takes"],
  ])("%j is refused before any request", async (args, message) => {
    const registry = await standInRegistry(entries);
    const { code, stderr } = await search(registry, ...args);
    expect([code, stderr, registry.requests]).toEqual([2, expect.stringContaining(message), []]);
  });
});

describe("questions", () => {
  async function command() {
    const environmentVariables = [{ name: "CODE", isRequired: true, isSecret: true }];
    const packages = [npmPackage({ environmentVariables })];
    const { url } = await standInRegistry([published("com.sea/tides", { packages })]);
    return [process.execPath, "--import", "tsx", "test/registry/ask.ts", "com.sea/tides", url];
  }

  test("are not answered by a pipe", async () => {
    const [program, ...args] = await command();
    const child = spawn(program, args);
    child.stdin.end("hush\ny\n");
    expect((await ended(child)).stdout).toContain("--env CODE=VALUE");
  });

  // The `script` of util-linux runs a command on a pseudo-terminal.
  const hasScript = spawnSync("script", ["--version"]).stdout?.includes("util-linux");
  test.skipIf(!hasScript).each([
    ["hush\r", "Agreed, with a secret of 4 characters."],
    ["hush\x03", "Interrupted by SIGINT."],
    ["\x04", "Input ended"],
  ])("at a terminal, %j is not echoed", async (keys, outcome) => {
    const line = (await command()).map(shellWord).join(" ");
    const child = spawn("script", ["-qec", line, "/dev/null"]);
    const steps = [
      ["(hidden): ", keys],
      ["[y/N] ", "y\r"],
    ];
    let screen = "";
    child.stdout.on("data", (chunk) => {
      screen += chunk;
      if (steps[0] && screen.includes(steps[0][0])) child.stdin.write(steps.shift()[1]);
    });
    const { stdout } = await ended(child);
    expect(stdout).toContain(outcome);
    expect(stdout).not.toContain("hush");
  });
});
