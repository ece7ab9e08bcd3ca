import { readFileSync } from "node:fs";
import { checkServer } from "mcp-tenon/conformance";
import { describe, expect, test, vi } from "vitest";
import { brokenAt, keyOf, labelOf, PEERS, RACES } from "./peers/index.js";

// A check of a client mostly waits, so two peers are checked at a time.
vi.setConfig({ maxConcurrency: 2, testTimeout: 300_000 });

const page = readFileSync("docs/verdicts.md", "utf8");
const rowsOf = (role) =>
  page
    .slice(page.indexOf(`| ${role} |`))
    .split("\n\n")[0]
    .split("\n")
    .map((line) => line.split("|").map((cell) => cell.trim()));
const rulesIn = (cell) => [...cell.matchAll(/`(.+?)`/g)].map(([, rule]) => rule);

/** Faults that were confirmed without the checker, with what it has to say of each. */
const KNOWN = {
  "Server `@modelcontextprotocol/server-everything 2026.8.31` HTTP": {
    "http.origin": /got HTTP 200/,
    "session.ended": /404; got HTTP 400/,
  },
  "Server `@modelcontextprotocol/sdk 1.12.3` stdio": { "jsonrpc.batch": /got no answer/ },
  "Server `Python mcp 1.28.1` stdio": { "jsonrpc.method-not-found": /got error -32602/ },
  "Server `Go go-sdk 1.9.1` stdio": { "message.answered": /"odd framing".*invalid trailing data/ },
};

/** The messages on a wrong stream whose call the checker had not cancelled. */
function straysOfLiveCalls({ findings, transcript: { entries } }, rules) {
  const isOfCancelledCall = ({ connection, text }) => {
    const { id, params } = JSON.parse(text);
    const sent = entries
      .filter((one) => one.connection === connection && one.from === "client")
      .flatMap(({ text }) => (/^{.*}$/.test(text) ? JSON.parse(text) : []));
    const callId =
      id ?? sent.find((one) => one.params?._meta?.progressToken === params.progressToken).id;
    return sent.some((one) => one.params?.requestId === callId);
  };
  return findings
    .filter(({ rule, status }) => rules.includes(rule) && status === "fail")
    .flatMap(({ violations }) => violations.map(({ entry }) => entries[entry]))
    .filter((message) => !isOfCancelledCall(message));
}

test("every known fault and every race belongs to a peer", () => {
  expect(PEERS.map(keyOf)).toEqual(expect.arrayContaining(Object.keys({ ...KNOWN, ...RACES })));
});

test.concurrent.for(["basic-vanillajs", "budget-allocator", "system-monitor"])(
  "the official app %s keeps the rules of MCP Apps",
  async (name, { expect }) => {
    const args = [`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`, "--stdio"];
    const options = { rules: ["apps"], revision: "2025-11-25", timeoutMs: 20_000 };
    const { findings } = await checkServer({ command: process.execPath, args }, options);
    const having = (wanted) => findings.filter(({ status }) => status === wanted);
    expect(having("fail").map(({ message }) => message)).toEqual([]);
    expect(having("pass").map(({ rule }) => rule)).toEqual(
      expect.arrayContaining(["apps.link-exists", "apps.media-type", "apps.contents"]),
    );
  },
);

describe.concurrent("the verdict that the docs give", () => {
  for (const peer of PEERS) {
    const { role, transport, lacks, check } = peer;
    // Where CI is set, a peer that cannot be checked is a failure.
    test.skipIf(lacks && !process.env.CI)(keyOf(peer), async ({ expect }) => {
      expect(lacks).toBeUndefined();
      const report = await check();
      const [, , , revisions, must, should] = rowsOf(role).find(
        (row) => row[1] === labelOf(peer) && row[2] === transport,
      );
      const failed = report.findings.filter(({ status }) => status === "fail");
      const listed = rulesIn(must + should);
      const others = failed
        .filter(({ rule }) => !listed.includes(rule))
        .map(({ message }) => message);
      expect(report.unfinished).toEqual([]);
      expect(report.revisions).toHaveLength(Number(revisions));
      expect(brokenAt("must", report, peer), others.join("\n")).toEqual(rulesIn(must));
      expect(brokenAt("should", report, peer), others.join("\n")).toEqual(rulesIn(should));
      // Rust's race needs a cancellation, so it excuses no message of another call.
      if (peer.name.startsWith("Rust"))
        expect(straysOfLiveCalls(report, RACES[keyOf(peer)] ?? [])).toEqual([]);
      for (const [rule, expected] of Object.entries(KNOWN[keyOf(peer)] ?? {}))
        expect(failed.find((one) => one.rule === rule).message).toMatch(expected);
    });
  }
});
