// When Tenon runs from source, the page's script and style are bundled on first use. The build
// replaces this module with their finished text, so the package needs neither esbuild nor Preact.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

/** The page's script, with Preact's licence, its style sheet, and the scripts of a view's sandbox. */
export interface PageAssets {
  script: string;
  style: string;
  sandbox: { proxy: string; loader: string };
}

/** Returns the text of everything that runs in the browser. */
export async function pageAssets(): Promise<PageAssets> {
  const { build } = await import("esbuild");
  const bundle = async (path: string): Promise<string> => {
    const entryPoints = [fileURLToPath(new URL(path, import.meta.url))];
    const built = await build({ entryPoints, bundle: true, minify: true, write: false });
    return built.outputFiles.map(({ text }) => text).join("");
  };
  const preact = dirname(createRequire(import.meta.url).resolve("preact/package.json"));
  const licence = `/*! Preact\n${readFileSync(join(preact, "LICENSE"), "utf8")} */\n`;
  const script = licence + (await bundle("main.tsx"));
  const sandbox = {
    proxy: await bundle("sandbox/proxy.ts"),
    loader: await bundle("sandbox/loader.ts"),
  };
  return { script, style: await bundle("styles/page.css"), sandbox };
}
