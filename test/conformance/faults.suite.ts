// Checks each fault as `--rule` would, in the transport and revision that `rules.slow.test.ts` uses
// least. The checker chooses the probes, so this also tests that choice.
//
// It runs about a quarter of the faults. Set FAULTS_SEED for another sample, or to "all".
import { createHash } from "node:crypto";
import { beforeAll, describe, test } from "vitest";
import {
  broken,
  checkModelClient,
  checkModelServer,
  CLIENT_FAULTS,
  compileSubjects,
  FAULTS,
  settingsOf,
  timeoutFor,
} from "./subjects/index.js";

const SEED = process.env.FAULTS_SEED ?? "1";
const isSampled = ({ name }) =>
  SEED === "all" ||
  createHash("sha256")
    .update(SEED + name)
    .digest()[0] %
    4 ===
    0;

beforeAll(compileSubjects);

describe.concurrent.each([
  ["server", FAULTS, checkModelServer],
  ["client", CLIENT_FAULTS, checkModelClient],
])("a check of one rule on a faulty %s", (side, faults, check) => {
  test.for(faults.filter(isSampled))("$name", async (fault, { expect }) => {
    const { transport, pinned, speaks } = settingsOf(fault).at(-1);
    const options = {
      rules: [fault.rule],
      timeoutMs: timeoutFor(fault),
      revision: side === "client" ? pinned : undefined,
    };
    expect(broken(await check(transport, speaks, fault, options))).toContain(fault.rule);
  });
});
