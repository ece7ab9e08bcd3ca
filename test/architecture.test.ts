import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { build } from "esbuild";
import ts from "typescript";
import { expect, test } from "vitest";
import { lifecycleDiagram } from "../scripts/lifecycle-doc.js";

const files = readdirSync("src", { recursive: true })
  .map((file) => file.replaceAll("\\", "/"))
  .filter((file) => /\.tsx?$/.test(file));
const sourceOf = (file) => readFileSync(`src/${file}`, "utf8");
const parsed = new Map(
  files.map((file) => [file, ts.createSourceFile(file, sourceOf(file), ts.ScriptTarget.Latest)]),
);
const codeOf = (file) => ts.createPrinter({ removeComments: true }).printFile(parsed.get(file));
const folderOf = (file) => (file.includes("/") ? file.split("/")[0] : ".");
const filesIn = (...folders) => files.filter((file) => folders.includes(folderOf(file)));

const sourceFileOf = (path) =>
  path.replace(/js$/, parsed.has(path.replace(/js$/, "tsx")) ? "tsx" : "ts");

/** Every import of each file, whether of a value or a type, and whether static or dynamic. */
const imports = new Map(
  files.map((file) => [
    file,
    ts
      .preProcessFile(sourceOf(file))
      .importedFiles.map(({ fileName }) =>
        fileName.startsWith(".")
          ? sourceFileOf(posix.join(posix.dirname(file), fileName))
          : fileName,
      ),
  ]),
);
const ownImportsOf = (file) => imports.get(file).filter((target) => imports.has(target));

function reachableFrom(...entries) {
  const reached = new Set(entries.flatMap((entry) => imports.get(entry)));
  for (const file of reached) imports.get(file)?.forEach((next) => reached.add(next));
  return [...reached];
}

const CORE = ["jsonrpc", "protocol", "primitives", "session", "transports"];

/** A folder imports only from itself and from those before it. "." is the files of `src/` itself. */
const LAYERS = [
  ...["util", "jsonrpc", "protocol", "schema", "primitives", "session", "transports"],
  ...["cluster", "extensions", "mount", "middleware", "transcript", "."],
  ...["auth", "host", "gateway", "conformance", "lint", "diff", "inspector", "cli"],
];

test("no files import each other in a circle", () => {
  expect(files.filter((file) => reachableFrom(file).includes(file))).toEqual([]);
});

test("imports point one way through the layers", () => {
  expect([...new Set(files.map(folderOf))].sort()).toEqual([...LAYERS].sort());
  const layerOf = (file) => LAYERS.indexOf(folderOf(file));
  const upward = files.flatMap((file) =>
    ownImportsOf(file)
      .filter((target) => layerOf(target) > layerOf(file))
      .map((target) => `${file} imports ${target}`),
  );
  expect(upward).toEqual([]);
});

test("the server and the client do not import each other", () => {
  const sideOf = (file) => /^session\/(server|client)\//.exec(file)?.[1];
  const crossing = files.filter(
    (file) =>
      sideOf(file) && ownImportsOf(file).some((one) => sideOf(one) && sideOf(one) !== sideOf(file)),
  );
  expect(crossing).toEqual([]);
});

test("the transports use only the transport interface, and no registry", () => {
  const used = filesIn("transports")
    .flatMap(ownImportsOf)
    .filter((target) => ["session", "primitives"].includes(folderOf(target)));
  expect([...new Set(used)].sort()).toEqual([
    "session/client/errors.ts",
    "session/server/binding.ts",
    "session/server/connection.ts",
    "session/server/request-source.ts",
    "session/server/stores/event-store.ts",
    "session/server/stores/held-session.ts",
    "session/server/stores/session-store.ts",
    "session/transport.ts",
  ]);
  const callingIn = /\bnew Server(Call|Connection|Session|Binding)\b|\bserver\.state\b/;
  expect(filesIn("transports").filter((file) => callingIn.test(codeOf(file)))).toEqual([]);
});

test("the core knows nothing of tasks or of sharing, beyond the table of limits", () => {
  const knowing = filesIn(...CORE).filter((file) =>
    /(?<!micro)task|\.shared\b|(?<!re)lease/i.test(codeOf(file)),
  );
  expect(knowing).toEqual(["protocol/limits.ts"]);
});

test("the checker and the transcript share only plumbing with the library", () => {
  const shared = reachableFrom(...filesIn("conformance", "transcript")).filter(
    (file) => imports.has(file) && !["conformance", "transcript", "util"].includes(folderOf(file)),
  );
  expect(shared.sort()).toEqual([
    "schema/keywords.ts",
    "schema/pattern.ts",
    "transports/lines.ts",
    "transports/sse.ts",
  ]);
  // The library's JSON comes along only to word refusals of options. It reads no message.
  const usingOurJson = filesIn("conformance", "transcript").filter((file) =>
    ownImportsOf(file).some((target) => target.startsWith("util/json/")),
  );
  expect(usingOurJson).toEqual(["conformance/options.ts"]);
});

test("the main entry needs nothing but ajv and re2js", () => {
  const reached = reachableFrom("index.ts");
  expect(reached.filter((file) => !imports.has(file) && !/^(ajv|re2js)\b/.test(file))).toEqual([]);
  expect(reached.filter((file) => imports.has(file) && /["']node:/.test(sourceOf(file)))).toEqual(
    [],
  );
});

test("a server or a client that uses no Apps, Skills or authorization loads none of them", async () => {
  const { metafile } = await build({
    entryPoints: ["src/index.ts", "src/node.ts"],
    ...{ bundle: true, packages: "external", platform: "node", format: "esm" },
    ...{ metafile: true, write: false, outdir: "unused" },
  });
  const loaded = Object.keys(metafile.inputs).filter((file) => /extensions\/|auth\//.test(file));
  expect(loaded).toContain("src/extensions/tasks/server.ts");
  expect(loaded.filter((file) => !file.includes("/tasks/"))).toEqual([]);
});

test("only the revision table, the checker and the transcript know dates", () => {
  const dated = files.filter((file) => /20(24|25|26)-\d\d-\d\d/.test(codeOf(file)));
  const inLibrary = dated.filter((file) => !["conformance", "transcript"].includes(folderOf(file)));
  // The messages between a view and its host have a version of their own.
  expect(inLibrary.sort()).toEqual(["extensions/apps/protocol.ts", "protocol/revisions.ts"]);
});

test("one exported name means one thing", () => {
  const names = files.flatMap((file) => {
    const declarations = parsed
      .get(file)
      .statements.filter(({ modifiers }) =>
        modifiers?.some(({ kind }) => kind === ts.SyntaxKind.ExportKeyword),
      )
      .flatMap((statement) => statement.declarationList?.declarations ?? statement);
    return [...new Set(declarations.map(({ name }) => name.text))];
  });
  expect(names.length).toBeGreaterThan(files.length);
  expect(names.filter((name, at) => names.indexOf(name) !== at)).toEqual([]);
});

test("the diagram in the docs is the lifecycle table", () => {
  expect(readFileSync("docs/architecture.md", "utf8")).toContain(lifecycleDiagram());
});
