import { expect, test } from "vitest";
import { SCENARIOS } from "../../bench/soak/scenarios.js";
import { resolveLimits } from "../../src/protocol/limits.js";

// time-limits.test.ts holds the other names of the table to the same rule.
test("each limit that is not a time is tried by a scenario of the soak", () => {
  const sizes = Object.keys(resolveLimits()).filter((name) => !name.endsWith("Ms"));
  expect(new Set(SCENARIOS.flatMap(({ tries = [] }) => tries))).toEqual(new Set(sizes));
});
