import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { resolve } from "node:path";
import { defineConfig } from "vitest/config";

const { paths } = JSON.parse(readFileSync("tsconfig.json", "utf8")).compilerOptions;

// `*.test.ts` needs only Node and npm. Of those, `*.slow.test.ts` starts many processes or waits out
// long limits, and runs with `--mode slow`. `*.suite.ts` needs more, and runs with `--mode suite`.
const FILES = {
  test: { include: ["test/**/*.test.ts"], exclude: ["test/**/*.slow.test.ts"] },
  slow: { include: ["test/**/*.slow.test.ts"] },
  // These share Redis, a browser or the packed package, so they run one at a time.
  suite: { include: ["test/**/*.suite.ts"], maxWorkers: 1 },
};

export default defineConfig(({ mode }) => ({
  resolve: {
    alias: Object.entries<string[]>(paths).map(([name, [file]]) => ({
      find: new RegExp(`^${name}$`),
      replacement: resolve(file!),
    })),
  },
  test: {
    // Many tests mostly wait, so there are more workers than cores.
    maxWorkers: availableParallelism() + 1,
    ...FILES[mode],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // The default of one second would make each poll an assertion on timing.
    expect: { poll: { timeout: 60_000 } },
  },
}));
