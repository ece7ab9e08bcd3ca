// With `declaration: true`, the compiler must name every type that an export has. It can name only
// what an entry point exports, so this needs the built package, behind its `exports` map.
import { execFile } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { beforeAll, expect, test } from "vitest";

let folder: string;

/** Runs Node, and gives what it printed if it failed. */
const node = (...args: string[]) =>
  promisify(execFile)(process.execPath, args).then(
    () => "",
    (error) => `${error.message}\n${error.stdout}`,
  );

beforeAll(async () => {
  folder = mkdtempSync(join(tmpdir(), "tenon-consumer-"));
  const installed = join(folder, "node_modules/mcp-tenon");
  cpSync("package.json", join(installed, "package.json"));
  for (const name of Object.keys(JSON.parse(readFileSync("package.json", "utf8")).dependencies))
    symlinkSync(resolve("node_modules", name), join(folder, "node_modules", name));
  cpSync("test/types/consumer.ts", join(folder, "consumer.ts"));
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
  expect(await node("scripts/build.js", "--types", `--out=${join(installed, "dist")}`)).toBe("");
  return () => rmSync(folder, { recursive: true });
});

test.each([
  ["nodenext", "nodenext"],
  ["bundler", "esnext"],
])("a library can export inferred values under %s resolution", async (moduleResolution, module) => {
  const compilerOptions = {
    ...{ module, moduleResolution, target: "es2022", lib: ["es2022"], strict: true },
    ...{ declaration: true, outDir: moduleResolution },
    ...{ types: ["node"], typeRoots: [resolve("node_modules/@types")] },
  };
  const config = join(folder, `tsconfig.${moduleResolution}.json`);
  writeFileSync(config, JSON.stringify({ compilerOptions, files: ["consumer.ts"] }));
  expect(await node("node_modules/typescript/bin/tsc", "-p", config)).toBe("");
  const declarations = readFileSync(join(folder, moduleResolution, "consumer.d.ts"), "utf8");
  expect(declarations).toContain("export declare const server: Server<Locals>;");
  // Where a type is too deep to write out, the compiler silently puts `any` in its place.
  expect(declarations).not.toMatch(/node_modules|\/\*elided\*\/|: any\b/);
});
