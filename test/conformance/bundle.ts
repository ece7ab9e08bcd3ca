import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { build } from "esbuild";

/** Compiles a program once, for a test that starts it many times. */
export async function bundle(entry) {
  await mkdir(".cache", { recursive: true });
  const folder = await mkdtemp(resolve(".cache", "conformance-"));
  await build({
    entryPoints: { main: entry },
    outdir: folder,
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    packages: "external",
    external: ["#*"],
    logLevel: "silent",
  });
  return { folder, file: join(folder, "main.js"), remove: () => rm(folder, { recursive: true }) };
}
