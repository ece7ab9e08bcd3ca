// Checks each fault as `--rule` would, in the transport and revision that `rules.slow.test.ts` uses
// least. The checker chooses the probes, so this also tests that choice.
import { describe, test } from "vitest";
import {
  broken,
  checkModelClient,
  checkModelServer,
  CLIENT_FAULTS,
  FAULTS,
  settingsOf,
} from "./subjects/index.js";

describe.concurrent.each([
  ["server", FAULTS, checkModelServer],
  ["client", CLIENT_FAULTS, checkModelClient],
])("a check of one rule on a faulty %s", (side, faults, check) => {
  test.for(faults)("$name", async (fault, { expect }) => {
    const { transport, pinned, speaks } = settingsOf(fault).at(-1);
    const options = { rules: [fault.rule], revision: side === "client" ? pinned : undefined };
    expect(broken(await check(transport, speaks, fault, options))).toContain(fault.rule);
  });
});
