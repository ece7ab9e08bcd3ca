import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";
import { lifecycleDiagram } from "../scripts/lifecycle-doc.js";

const files = readdirSync("src", { recursive: true })
  .map((file) => file.replaceAll("\\", "/"))
  .filter((file) => file.endsWith(".ts"));
const sourceOf = (file) => readFileSync(`src/${file}`, "utf8");
const folderOf = (file) => file.split("/")[0];

const importsOf = (file) =>
  ts
    .preProcessFile(sourceOf(file))
    .importedFiles.map(({ fileName }) =>
      fileName.startsWith(".")
        ? posix.join(posix.dirname(file), fileName).replace(/\.js$/, ".ts")
        : fileName,
    );

function reachableFrom(...entries) {
  const reached = new Set(entries);
  for (const file of reached)
    if (files.includes(file)) importsOf(file).forEach((next) => reached.add(next));
  return [...reached];
}

test("imports in the core point one way", () => {
  const layers = ["jsonrpc", "protocol", "primitives", "session", "transports"];
  const seams = ["store/store.ts", "store/memory.ts"];
  const wrong = layers.flatMap((layer, index) =>
    files
      .filter((file) => folderOf(file) === layer)
      .flatMap((file) => importsOf(file).map((target) => ({ file, target })))
      .filter(({ target }) => files.includes(target) && !seams.includes(target))
      .filter(({ target }) => !layers.slice(0, index + 1).includes(folderOf(target))),
  );
  expect(wrong).toEqual([]);
});

test("the checker shares only framing, process launch, patterns and the check of options", () => {
  const shared = reachableFrom("conformance/index.ts").filter(
    (file) => files.includes(file) && folderOf(file) !== "conformance",
  );
  expect(shared.sort()).toEqual([
    "jsonrpc/json.ts",
    "jsonrpc/parse.ts",
    "jsonrpc/stringify.ts",
    "primitives/pattern.ts",
    "primitives/schema-keywords.ts",
    "primitives/time-limit.ts",
    "protocol/options.ts",
    "protocol/text.ts",
    "transports/lines.ts",
    "transports/sse.ts",
    "transports/stdio/launch.ts",
    "transports/stdio/process-group.ts",
  ]);
  // The library's JSON comes along only to word refusals of options. It reads no message.
  const usingOurJson = files.filter(
    (file) =>
      folderOf(file) === "conformance" &&
      importsOf(file).some((target) => folderOf(target) === "jsonrpc"),
  );
  expect(usingOurJson).toEqual(["conformance/options.ts"]);
});

test("the main entry needs nothing but ajv and re2js", () => {
  const reached = reachableFrom("index.ts");
  expect(reached.filter((file) => !files.includes(file) && !/^(ajv|re2js)\b/.test(file))).toEqual(
    [],
  );
  expect(
    reached.filter((file) => files.includes(file) && /["']node:/.test(sourceOf(file))),
  ).toEqual([]);
});

test("only the revision table and the checker know dates", () => {
  const dated = files.filter((file) => /20(24|25|26)-\d\d-\d\d/.test(sourceOf(file)));
  expect(dated.filter((file) => !["protocol", "conformance"].includes(folderOf(file)))).toEqual([]);
});

test("the diagram in the docs is the lifecycle table", () => {
  expect(readFileSync("docs/architecture.md", "utf8")).toContain(lifecycleDiagram());
});
