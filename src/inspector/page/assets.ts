// When Tenon runs from source, the page's script and style are bundled on first use. The build
// replaces this module with their finished text, so the package does not need esbuild.
import { fileURLToPath } from "node:url";

/** Returns the page's script and style sheet. */
export async function pageAssets(): Promise<{ script: string; style: string }> {
  const { build } = await import("esbuild");
  const bundle = async (path: string): Promise<string> => {
    const entryPoints = [fileURLToPath(new URL(path, import.meta.url))];
    const built = await build({ entryPoints, bundle: true, minify: true, write: false });
    return built.outputFiles.map(({ text }) => text).join("");
  };
  return { script: await bundle("browser/main.ts"), style: await bundle("styles/page.css") };
}
