// The official clients reach the official servers through `tenon gateway`, in every pair of eras
// and in both directions. The gateway is not told either era.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { afterAll, beforeAll, describe, onTestFailed, test } from "vitest";
import { DIRECTIONS, TENON } from "../../bench/bridges/bridges.js";
import { CHECKS } from "../../bench/bridges/checks.js";
import { PAIRS, Setup } from "../../bench/bridges/setup.js";

let folder, dist;
beforeAll(() => {
  mkdirSync(".cache", { recursive: true });
  folder = mkdtempSync(resolve(".cache", "gateway-"));
  dist = join(folder, "dist");
  execFileSync(process.execPath, ["scripts/build.js", `--out=${dist}`]);
});
afterAll(() => rmSync(folder, { recursive: true }));

describe.each(Object.keys(DIRECTIONS))("%s", (direction) => {
  describe.each(PAIRS)("a $clientEra client and a $serverEra server", (pair) => {
    let setup, context;
    beforeAll(async () => {
      setup = new Setup({ ...pair, bridge: TENON, direction, dist });
      context = await setup.open().catch((cause) => {
        throw new Error(`The client did not connect.\n${setup.stderr}`, { cause });
      });
    });
    afterAll(() => setup.close());

    test.each(CHECKS)("the $name crosses the gateway", async (check) => {
      onTestFailed(() => console.error(setup.stderr));
      await check.run(context);
    });
  });
});
