// The package as a user gets it: packed, or from a git URL, and installed into an empty folder.
import {
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, describe, expect, test } from "vitest";
import { brokenLinks } from "./markdown.js";
import { ENTRIES, install, INSTALL_MS, manifest, pack, run } from "./packed.js";

const tool = (name) => resolve("node_modules/.bin", name);

let scratch, source, tarball;

beforeAll(async () => {
  ({ scratch, source, tarball } = await pack());
  return () => rmSync(scratch, { recursive: true });
}, INSTALL_MS);

test("publint has nothing to say", async () => {
  expect(await run(scratch, tool("publint"), "run", tarball, "--strict")).toContain("All good");
});

test("attw finds every entry point's types", async () => {
  const report = await run(
    scratch,
    tool("attw"),
    tarball,
    "--profile",
    "esm-only",
    "--no-definitely-typed",
  );
  for (const entry of ENTRIES) expect(report).toContain(`"${entry}"`);
});

describe.each([
  ["npm pack", () => tarball],
  ["a git URL", () => `git+${pathToFileURL(source)}`],
])("installed from %s", (_, specifier) => {
  let folder;
  const tenon = (...args) => run(folder, "npx", "--no", "--", "tenon", ...args);

  // The compiler and Node's types are the user's own tools, so they come from outside the folder.
  const compile = (...args) =>
    run(
      folder,
      tool("tsc"),
      "--strict",
      "--module",
      "nodenext",
      "--target",
      "es2022",
      "--lib",
      "es2022",
      "--types",
      "node",
      "--typeRoots",
      resolve("node_modules/@types"),
      ...args,
    );

  beforeAll(async () => {
    folder = await install(scratch, specifier());
    cpSync("examples/todo.ts", join(folder, "todo.mts"));
  }, INSTALL_MS);

  test("it is at most 15 packages and 10 MB on disk", async () => {
    const [, ...packages] = (await run(folder, "npm", "ls", "--all", "--parseable"))
      .trim()
      .split("\n");
    const modules = join(folder, "node_modules");
    const files = readdirSync(modules, { recursive: true }).map((path) =>
      statSync(join(modules, path)),
    );
    // Each file and folder takes whole blocks of 4 KiB, as on the usual file systems.
    const bytes = files.reduce(
      (sum, { size }) => sum + Math.max(1, Math.ceil(size / 4096)) * 4096,
      0,
    );
    console.log(`${packages.length} packages, ${bytes} bytes`);
    expect(packages.length).toBeLessThanOrEqual(15);
    expect(bytes).toBeLessThanOrEqual(10_000_000);
    expect(readdirSync(join(modules, manifest.name)).sort()).toEqual([
      "CHANGELOG.md",
      "CONTRIBUTING.md",
      "LICENSE",
      "README.md",
      "dist",
      "docs",
      "examples",
      "package.json",
      "spec-fixtures",
    ]);
  });

  test("every relative link in its Markdown leads somewhere", () => {
    const root = join(folder, "node_modules", manifest.name);
    const pages = readdirSync(root, { recursive: true, encoding: "utf8" }).filter((path) =>
      path.endsWith(".md"),
    );
    expect(pages).toEqual(expect.arrayContaining(["README.md", join("docs", "server.md")]));
    const broken = pages.flatMap((page) =>
      brokenLinks(join(root, page)).map((link) => `${page}: ${link}`),
    );
    // To mend a link to a source file or a test, name its path in plain text.
    expect(broken).toEqual([]);
  });

  test("the command knows its version", async () => {
    expect(await tenon("--version")).toContain(manifest.version);
  });

  test("the README's example compiles, and the command lists, calls and checks it", async () => {
    expect(readFileSync("README.md", "utf8")).toContain(readFileSync("examples/todo.ts", "utf8"));
    await compile("todo.mts");
    const target = ["--", process.execPath, "todo.mjs"];
    expect(await tenon("list", ...target)).toContain("add_todo(title: string)");
    expect(await tenon("call", "add_todo", "title=Milk", ...target)).toBe(
      'Added "Milk" as item 1.\n',
    );
    const { findings } = JSON.parse(await tenon("check", "--json", ...target));
    expect(findings.some(({ status }) => status === "pass")).toBe(true);
  });

  test("a handler's arguments have the types of its schema", async () => {
    const example = readFileSync("examples/todo.ts", "utf8");
    writeFileSync(
      join(folder, "wrong.mts"),
      example.replace("push(title)", "push(title.toFixed())"),
    );
    await expect(compile("--noEmit", "wrong.mts")).rejects.toThrow(
      "'toFixed' does not exist on type 'string'",
    );
  });

  test("the installed ajv checks the arguments, and is loaded only after the first list", async () => {
    const script = `
      import { createRequire } from "node:module";
      import { setTimeout as sleep } from "node:timers/promises";
      import { Client, memoryTransport, Server } from "mcp-tenon";
      const { cache, resolve } = createRequire(import.meta.url);
      const isLoaded = () => resolve("ajv/dist/2020.js") in cache;
      const server = new Server({ name: "test", version: "1" });
      server.tool("t", { inputSchema: { type: "object", required: ["a"] } }, () => "");
      const client = await Client.connect(memoryTransport(server));
      await client.listTools();
      console.log(isLoaded());
      while (!isLoaded()) await sleep(10);
      cache[resolve("ajv/dist/2020.js")].exports.prototype.compile = () => () => true;
      server.tool("u", { inputSchema: { type: "object", required: ["b"] } }, () => "");
      console.log((await client.callTool("u")).isError);`;
    // With the installed copy made to accept everything, a later tool's missing argument passes.
    const printed = await run(folder, process.execPath, "--input-type=module", "-e", script);
    expect(printed).toBe("false\nundefined\n");
  });

  test("every entry point has types and loads, without the optional peers", async () => {
    expect(existsSync(join(folder, "node_modules/jose"))).toBe(false);
    const lines = ENTRIES.map(
      (entry) => `console.log(Object.keys(await import("${entry}")).length > 0);`,
    );
    writeFileSync(join(folder, "entries.mts"), lines.join("\n"));
    await compile("entries.mts");
    expect(await run(folder, process.execPath, "entries.mjs")).toBe(
      "true\n".repeat(ENTRIES.length),
    );
  });
});
