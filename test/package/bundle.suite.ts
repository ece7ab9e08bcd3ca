// Users' programs are bundled with the packed package, and run where there is no node_modules.
import { cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { build, type BuildOptions } from "esbuild";
import { beforeAll, describe, expect, test } from "vitest";
import { startRedis } from "../cluster/processes.js";
import { ENTRIES, install, INSTALL_MS, manifest, pack, run } from "./packed.js";

/** The programs in `programs/`: the entry point that each one covers, and what it must print. */
const PROGRAMS = [
  {
    name: "main",
    entry: "mcp-tenon",
    prints: {
      valid: "two words",
      invalid: expect.stringContaining('"text" must be of type string'),
      linear: expect.stringContaining("must match pattern"),
      timed: expect.stringContaining("took more than"),
      version: manifest.version,
      refused: "Sold out.",
      masked: '{"pin":"[redacted]"}',
      unknown: [true, "RpcError"],
    },
  },
  {
    name: "node",
    entry: "mcp-tenon/node",
    prints: { answers: ["parent", "child", "child"], hasGlobalRequire: false },
  },
  {
    name: "jsonrpc",
    entry: "mcp-tenon/jsonrpc",
    prints: { text: '{"jsonrpc":"2.0","method":"add","params":[12345678901234567890]}' },
  },
  {
    name: "apps",
    entry: "mcp-tenon/apps",
    prints: { names: ["clock__show", "show"], html: "<p>Tick" },
  },
  { name: "skills", entry: "mcp-tenon/skills", prints: { instructions: "Greet.", isTyped: true } },
  { name: "token-file", entry: "mcp-tenon/auth", prints: { caller: "token" } },
  { name: "jwt", entry: "mcp-tenon/auth", peer: "jose", prints: { caller: "ada" } },
  {
    name: "host",
    entry: "mcp-tenon/host",
    prints: {
      answer: "Hello.",
      state: "ready",
      offered: [],
      mistake: expect.stringContaining("broken.json:3: a comma is missing"),
    },
  },
  { name: "gateway", entry: "mcp-tenon/gateway", prints: { answer: "Hello." } },
  {
    name: "redis",
    entry: "mcp-tenon/redis",
    peer: "redis",
    prints: { count: 2, hasGlobalRequire: false },
  },
  {
    name: "conformance",
    entry: "mcp-tenon/conformance",
    prints: { revisions: ["2026-07-28"], live: [], spoiled: ["tools.output-schema"] },
  },
];
const PEERS = Object.entries(manifest.peerDependencies).map((peer) => peer.join("@"));

let scratch, withoutPeers, withPeers, redis;

beforeAll(async () => {
  const packed = await pack();
  scratch = packed.scratch;
  withoutPeers = await install(scratch, packed.tarball);
  withPeers = await install(scratch, packed.tarball, ...PEERS);
  for (const folder of [withoutPeers, withPeers])
    cpSync("test/package/programs", folder, { recursive: true });
  redis = await startRedis();
  return async () => {
    await redis.remove();
    rmSync(scratch, { recursive: true });
  };
}, INSTALL_MS);

/** Bundles a program of `project` into an empty folder, runs it there, and parses its output. */
async function bundleAndRun(project: string, options: BuildOptions, ...args: string[]) {
  const folder = mkdtempSync(join(scratch, "deployed-"));
  const extension = options.format === "cjs" ? ".cjs" : ".mjs";
  const { warnings } = await build({
    absWorkingDir: project,
    bundle: true,
    logLevel: "silent",
    outdir: folder,
    entryNames: "app",
    outExtension: { ".js": extension },
    ...options,
  });
  expect(warnings).toEqual([]);
  return JSON.parse(await run(folder, process.execPath, `app${extension}`, ...args));
}

function runProgram(project: string, name: string, options: BuildOptions) {
  const args = name === "redis" ? [redis.url] : [];
  return bundleAndRun(project, { ...options, entryPoints: [`${name}.ts`] }, ...args);
}

test.each(ENTRIES)("a program covers %s", (entry) => {
  const sources = PROGRAMS.filter((program) => program.entry === entry).map(({ name }) =>
    readFileSync(`test/package/programs/${name}.ts`, "utf8"),
  );
  expect(sources.join()).toContain(`from "${entry}";`);
});

test("a program uses each optional peer", () => {
  expect(PROGRAMS.flatMap(({ peer }) => peer ?? [])).toEqual(
    Object.keys(manifest.peerDependencies),
  );
});

describe.each([
  { format: "esm", minify: false },
  { format: "esm", minify: true },
  { format: "cjs", minify: false },
  { format: "cjs", minify: true },
] as const)("for Node, as $format, with minify $minify", (flags) => {
  const options = { platform: "node", ...flags } as const;

  test.each(ENTRIES)("all of %s loads without the optional peers", async (entry) => {
    const contents = `import * as all from "${entry}"; console.log(JSON.stringify(Object.keys(all)));`;
    const stdin = { contents, resolveDir: withoutPeers };
    const bundled = await bundleAndRun(withoutPeers, { ...options, stdin });
    const plain = await run(withoutPeers, process.execPath, "--input-type=module", "-e", contents);
    expect(bundled.sort()).toEqual(JSON.parse(plain));
  });

  test.each(PROGRAMS)("the program $name works", async ({ name, peer, prints }) => {
    expect(await runProgram(peer ? withPeers : withoutPeers, name, options)).toEqual(prints);
  });

  test.each(PROGRAMS.filter(({ peer }) => peer))(
    "the program $name says to install $peer if it is missing",
    async ({ name, peer }) => {
      // Node also prints the line that threw, so the match is on the line of the message.
      await expect(runProgram(withoutPeers, name, options)).rejects.toThrow(
        new RegExp(`^Error: .* Run: npm install ${peer}`, "m"),
      );
    },
  );
});

describe.each([
  { platform: "browser", format: "esm" },
  { platform: "browser", format: "iife", minify: true },
  { platform: "neutral" },
] satisfies BuildOptions[])("for %j", (options) => {
  test.each(PROGRAMS.filter(({ name }) => ["main", "jsonrpc"].includes(name)))(
    "the program $name works",
    async ({ name, prints }) => {
      expect(await runProgram(withoutPeers, name, options)).toEqual(prints);
    },
  );
});

test.each(PROGRAMS.filter(({ name }) => ["host", "redis"].includes(name)))(
  "the program $name works with splitting, given the banner and the condition in the docs",
  async ({ name, prints }) => {
    const [, js] = /--banner:js='(.*)'/.exec(readFileSync("docs/deployment.md", "utf8"));
    const options = { splitting: true, banner: { js }, conditions: ["production", "module"] };
    const printed = await runProgram(withPeers, name, {
      platform: "node",
      format: "esm",
      ...options,
    });
    expect(printed).toEqual(prints);
  },
);
