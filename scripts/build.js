// Bundles each entry point, because loading one file starts a server faster than loading sixty.
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { tsImport } from "tsx/esm/api";

const { paths } = JSON.parse(readFileSync("tsconfig.json", "utf8")).compilerOptions;
const entryPoints = { cli: "src/cli/main.ts" };
for (const [name, [file]] of Object.entries(paths)) {
  if (existsSync(file)) entryPoints[name.split("/")[1] ?? "index"] = file;
}
const outdir = process.argv.find((arg) => arg.startsWith("--out="))?.slice(6) ?? "dist";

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

rmSync(outdir, { recursive: true, force: true });
await build({
  entryPoints,
  outdir,
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "neutral",
  target: "es2022",
  packages: "external",
  external: ["node:*"],
  chunkNames: "chunks/[name]-[hash]",
  plugins: [finishedPage],
  logLevel: "warning",
});
chmodSync(`${outdir}/cli.js`, 0o755);

if (process.argv.includes("--types")) {
  const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
  const flags = ["--noEmit", "false", "--declaration", "--emitDeclarationOnly", "--noCheck"];
  execFileSync(process.execPath, [tsc, ...flags, "--outDir", `${outdir}/types`], {
    stdio: "inherit",
  });
  rmSync(`${outdir}/types/cli`, { recursive: true });
}
