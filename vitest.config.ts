import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { defineConfig } from "vitest/config";

const { paths } = JSON.parse(readFileSync("tsconfig.json", "utf8")).compilerOptions;

// `*.test.ts` needs only Node and npm. `*.suite.ts` needs more, and runs with `--mode suite`.
export default defineConfig(({ mode }) => ({
  resolve: {
    alias: Object.entries<string[]>(paths).map(([name, [file]]) => ({
      find: new RegExp(`^${name}$`),
      replacement: resolve(file!),
    })),
  },
  test: {
    include: [mode === "suite" ? "test/**/*.suite.ts" : "test/**/*.test.ts"],
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
}));
