import { readFileSync } from "node:fs";
import { checkClient } from "mcp-tenon/conformance";
import { describe, expect, test } from "vitest";
import { brokenAt, PEERS } from "./peers/index.js";

const rows = readFileSync("docs/verdicts.md", "utf8")
  .split("\n")
  .map((line) => line.split("|").map((cell) => cell.trim()));
const rulesIn = (cell) => [...cell.matchAll(/`(.+?)`/g)].map(([, rule]) => rule);

/** Faults that are known from outside this project, with what the checker has to say of each. */
const KNOWN = {
  "@modelcontextprotocol/server-everything 2026.8.31 HTTP": {
    "http.origin": /got HTTP 200/,
    "session.ended": /404; got HTTP 400/,
  },
  "@modelcontextprotocol/sdk 1.12.3 stdio": { "jsonrpc.batch": /got no answer/ },
  "Python mcp 1.28.1 stdio": { "jsonrpc.method-not-found": /got error -32602/ },
};

test("every known fault belongs to a peer", () => {
  const names = PEERS.map(({ name, transport }) => `${name} ${transport}`);
  expect(names).toEqual(expect.arrayContaining(Object.keys(KNOWN)));
});

for (const { name, transport, lacks, check } of PEERS) {
  // Where CI is set, a peer that cannot be checked is a failure.
  describe.skipIf(lacks && !process.env.CI)(`${name} on ${transport}`, () => {
    test("gets the verdict that the docs give", async () => {
      expect(lacks).toBeUndefined();
      const report = await check();
      const [, , , revisions, must, should] = rows.find(
        (row) => row[1] === `\`${name}\`` && row[2] === transport,
      );
      expect(report.revisions).toHaveLength(Number(revisions));
      expect(brokenAt("must", report)).toEqual(rulesIn(must));
      expect(brokenAt("should", report)).toEqual(rulesIn(should));
      for (const [rule, expected] of Object.entries(KNOWN[`${name} ${transport}`] ?? {})) {
        expect(
          report.findings.find((one) => one.rule === rule && one.status === "fail").message,
        ).toMatch(expected);
      }
    });
  });
}

test.each([
  ["1", "http", ["session.client-starts-anew"]],
  ["1", "stdio", []],
  ["2", "http", ["session.client-starts-anew"]],
  ["2", "stdio", []],
])(
  "version %s of the official client, on %s, breaks the MUSTs %j",
  async (major, transport, rules) => {
    const args = ["test/conformance/peers/sdk-client.js", major];
    const report = await checkClient({ command: process.execPath, args }, { transport });
    expect(report.revisions).toHaveLength(major === "1" ? 4 : 5);
    expect(brokenAt("must", report)).toEqual(rules);
  },
);
