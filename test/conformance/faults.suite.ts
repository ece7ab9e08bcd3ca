// Runs the whole check on each fault, in the transport and revision that `rules.test.ts` uses
// least.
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
])("the whole check of a faulty %s", (side, faults, check) => {
  test.for(faults)("$name", async (fault, { expect }) => {
    const { transport, revision, speaks } = settingsOf(fault).at(-1);
    const pin = side === "client" && !fault.speaks ? revision : undefined;
    expect(broken(await check(transport, speaks, fault, { revision: pin }))).toContain(fault.rule);
  });
});
