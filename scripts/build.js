// Bundles the package. A server's start is spent finding files and parsing them, so it gets few
// files and little whitespace. Names are kept, for stack traces.
import { execFileSync } from "node:child_process";
import { chmodSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { relative, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { tsImport } from "tsx/esm/api";

const read = (path) => readFileSync(path, "utf8");
const { paths } = JSON.parse(read("tsconfig.json")).compilerOptions;
const { conformance, ...library } = Object.fromEntries(
  Object.entries(paths).map(([name, [file]]) => [name.split("/")[1] ?? "index", resolve(file)]),
);
const outdir = process.argv.find((arg) => arg.startsWith("--out="))?.slice(6) ?? "dist";

// esbuild makes a chunk for each set of entry points that share a file, and a file that is loaded
// late counts as an entry point too. If each of them imports the whole core, the core stays in one
// piece. Without this, a server loads 13 chunks, and its start takes about 14% longer
// (`spawn-list`).
const ENTRIES = [
  ...Object.values(library),
  resolve("src/schema/ajv.ts"),
  resolve("src/schema/pattern.ts"),
  resolve("src/middleware/mask-answers.ts"),
];
// `node` shares these with `redis` and `gateway`, so each would be one more chunk for a server to load.
const JOINS_CORE = [resolve("src/util/import-commonjs.ts"), resolve("src/transcript/redaction.ts")];
const wholeCore = {
  name: "whole-core",
  setup(bundler) {
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => {
      if (!ENTRIES.includes(path)) return undefined;
      const imported = path === library.index ? JOINS_CORE : [library.index];
      const imports = imported.map((file) => `import ${JSON.stringify(file)};`).join("");
      return { contents: imports + read(path), loader: "ts" };
    });
  },
};

// The inspector's page is bundled now, so that the package does not need esbuild.
const finishedPage = {
  name: "finished-page",
  setup(bundler) {
    bundler.onLoad({ filter: /inspector[\\/]page[\\/]assets\.ts$/ }, async ({ path }) => {
      const { pageAssets } = await tsImport(pathToFileURL(path).href, import.meta.url);
      const assets = JSON.stringify(await pageAssets());
      return { contents: `export const pageAssets = async () => (${assets});` };
    });
  },
};

// These libraries are part of the bundle, and are not installed with the package. Only the command
// searches and watches files. Installed, `yaml` would take the package past its 10 MB.
const BUNDLED = {
  minisearch: ["dist/es/index.js", "LICENSE.txt"],
  chokidar: ["index.js", "LICENSE"],
  readdirp: ["index.js", "LICENSE"],
  yaml: ["browser/index.js", "LICENSE"],
};
const bundledLibraries = {
  name: "bundled-libraries",
  setup(bundler) {
    for (const [name, files] of Object.entries(BUNDLED)) {
      const [path, licence] = files.map((file) => resolve("node_modules", name, file));
      bundler.onResolve({ filter: new RegExp(`^${name}$`) }, () => ({ path }));
      bundler.onLoad({ filter: new RegExp(name) }, (loaded) =>
        loaded.path === path
          ? { contents: `/*! ${name}\n${read(licence)} */\n${read(path)}` }
          : undefined,
      );
    }
  },
};

const common = {
  outdir,
  bundle: true,
  format: "esm",
  platform: "neutral",
  target: "es2022",
  minifyWhitespace: true,
  minifySyntax: true,
  // Node prints the whole line on which an uncaught error was thrown.
  lineLimit: 120,
  logLevel: "warning",
};
const ours = (entryPoints, ...plugins) =>
  build({
    ...common,
    entryPoints,
    plugins,
    splitting: true,
    packages: "external",
    external: ["node:*", "#*"],
    ignoreAnnotations: plugins.includes(wholeCore),
  });

/** Joins the declarations that the entry points lead to. As 190 small files they take 1 MB on disk. */
async function joinTypes(from, to) {
  const [{ rollup }, { dts }] = await Promise.all([import("rollup"), import("rollup-plugin-dts")]);
  const names = Object.values(paths).map(([file]) => relative("src", file).replace(/\.ts$/, ""));
  const bundle = await rollup({
    input: Object.fromEntries(names.map((name) => [name, resolve(from, `${name}.d.ts`)])),
    external: /^node:/,
    // Otherwise a build below a folder named node_modules would take its own files for a library's.
    plugins: [dts({ respectExternal: true })],
  });
  await bundle.write({ dir: to, entryFileNames: "[name].d.ts", minifyInternalExports: false });
  rmSync(from, { recursive: true });
}

rmSync(outdir, { recursive: true, force: true });
await ours(library, wholeCore, bundledLibraries);
// These two hand no objects to the rest, so they can have their own copy of what they share with it.
await ours({ conformance, cli: "src/cli/main.ts" }, finishedPage, bundledLibraries);
chmodSync(`${outdir}/cli.js`, 0o755);

if (process.argv.includes("--types")) {
  const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
  const flags = ["--noEmit", "false", "--declaration", "--emitDeclarationOnly", "--noCheck"];
  execFileSync(process.execPath, [tsc, ...flags, "--outDir", `${outdir}/declarations`], {
    stdio: "inherit",
  });
  await joinTypes(`${outdir}/declarations`, `${outdir}/types`);
}
