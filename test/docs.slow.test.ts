// A `ts` block in the docs is a program that compiles and runs, or an excerpt of a tested file.
import { execFile } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { resolveLimits } from "../src/protocol/limits.js";
import { brokenLinks, readProse } from "./package/markdown.js";

const read = (file) => readFileSync(file, "utf8");
const pages = [
  "README.md",
  "CHANGELOG.md",
  "CONTRIBUTING.md",
  ...readdirSync("docs")
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
const blocks = pages.flatMap((page) =>
  [...read(page).matchAll(/(?:<!-- from: (\S+) -->\s+)?^```(\w*)\n([^]*?)^```/gm)].map(
    ([, from, language, code], index) => ({ name: `${page} ${index + 1}`, from, language, code }),
  ),
);
const programs = blocks.filter(({ from, language }) => !from && language === "ts");

let folder;
const fileOf = ({ name }) => `${folder}/${name.replace(/\W/g, "-")}.ts`;
beforeAll(() => {
  mkdirSync(".cache", { recursive: true });
  folder = mkdtempSync(".cache/docs-");
  for (const program of programs) writeFileSync(fileOf(program), program.code);
});
afterAll(() => rmSync(folder, { recursive: true }));

function node(...args) {
  const running = promisify(execFile)(process.execPath, args, { timeout: 100_000 });
  running.child.stdin.end();
  return running.then(
    () => "",
    (error) => `${error.message}\n${error.stdout}`,
  );
}

test("the programs and the examples compile", async () => {
  const include = [...programs.map((program) => `../../${fileOf(program)}`), "../../examples"];
  writeFileSync(
    `${folder}/tsconfig.json`,
    JSON.stringify({ extends: "../../tsconfig.json", include }),
  );
  expect(await node("node_modules/typescript/bin/tsc", "-p", folder)).toBe("");
});

test.each(programs)("$name runs", async (program) => {
  expect(await node("--import", "tsx", fileOf(program))).toBe("");
});

test.each(blocks.filter(({ from }) => from))("$name is an excerpt of $from", ({ from, code }) => {
  const flat = (text) => text.replace(/\s+/g, " ").trim();
  expect(flat(read(from))).toContain(flat(code));
});

test.each(pages)("the links of %s lead somewhere", (page) => {
  expect(brokenLinks(page)).toEqual([]);
});

// The package ships the docs without the source and the tests, so a page names those by path.
test.each(pages)("the paths that %s names exist", (page) => {
  const paths = readProse(page).match(/(?<=`)(?:src|test|bench|scripts)\/[\w./-]+(?=`)/g) ?? [];
  expect(paths.filter((path) => !existsSync(path))).toEqual([]);
});

test("every limit is documented", () => {
  const documented = [...read("docs/limits.md").matchAll(/^\| `(\w+)`/gm)].map(([, name]) => name);
  expect(documented).toEqual(Object.keys(resolveLimits()));
});
