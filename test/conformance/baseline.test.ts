import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { applyBaseline, minimalBaseline, readBaseline } from "../../src/cli/report/baseline.js";
import { RULES } from "../../src/conformance/rules/index.js";
import { SPEC_REVISIONS } from "../../src/transcript/revisions.js";
import { tellingStderr } from "../../src/transcript/stderr.js";

const folder = await mkdtemp(join(tmpdir(), "tenon-baseline-"));
afterAll(() => rm(folder, { recursive: true }));

async function read(content) {
  await writeFile(join(folder, "known.json"), content);
  return readBaseline(join(folder, "known.json"));
}

const withEntry = (entry) => `{\n  "findings": [\n    ${entry}\n  ]\n}\n`;

test("a baseline may have comments, trailing commas, reasons and a byte order mark", async () => {
  const entry =
    '// The proxy checks it.\r\n{ "rule": "http.origin", "reason": "proxy", "note": 1, },';
  expect(await read(`\ufeff${withEntry(entry)}`)).toEqual([{ rule: "http.origin" }]);
});

test.each([
  [
    withEntry('{ "rule": "http.origin", "revision": "25.11.2025" }'),
    /json:3: there is no revision "25.11.2025". Write one of 2024/,
  ],
  [withEntry('{ "rule": "http.origin", "revision": 2025 }'), /json:3: "revision" takes text/],
  [
    withEntry('{ "rule": "http.origin", "revison": "2025-11-25" }'),
    /json:3: .*Did you mean "revision"/,
  ],
  [withEntry('{ "rule": "http.orign" }'), /json:3: .*Did you mean "http.origin"/],
  [
    withEntry('{ "rule": "http.origin", "side": "Server" }'),
    /json:3: "side" is "server" or "client"/,
  ],
  [
    withEntry('{ "rule": "http.origin", "status": "failed" }'),
    /json:3: there is no status "failed"/,
  ],
  [withEntry('"http.origin"'), /json:3: a finding needs a "rule"/],
  [withEntry("{ “rule”: “http.origin” }"), /json:3: .*straight double quotes/],
  [Buffer.from(`\ufeff${withEntry("")}`, "utf16le"), /not UTF-8/],
  ["", /is empty/],
  ['{ "version": 2, "findings": [] }', /has version 2/],
])("a baseline %j is refused with its cause", (content, expected) =>
  expect(read(content)).rejects.toThrow(expected),
);

test("a minimal baseline excuses the failures that it was made from, and no other rule or case", async () => {
  const failure = fc
    .record({
      rule: fc.constantFrom(...RULES.map(({ id }) => id)),
      revision: fc.constantFrom(...SPEC_REVISIONS),
      side: fc.constantFrom("server", "client"),
      name: fc.string({ unit: "grapheme", minLength: 1 }),
    })
    .map(({ name, ...rest }) => ({ ...rest, status: "fail", violations: [{ case: name }] }));
  const property = fc.asyncProperty(fc.array(failure), failure, async (old, next) => {
    const [findings] = applyBaseline([...old, next], await read(minimalBaseline(old)));
    const isOld = old.some(
      (one) => one.rule === next.rule && one.violations[0].case === next.violations[0].case,
    );
    expect(findings.slice(0, -1).every(({ known }) => known)).toBe(true);
    if (!isOld) expect(findings.at(-1).known).toBeUndefined();
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test.each([
  [
    '/app/s.js:1\nthrow "config.json is missing"\n^\nconfig.json is missing\n(Use `node --trace-uncaught ...`)\n\nNode.js v20.20.2',
    "config.json is missing",
  ],
  [
    "ready\nTypeError: no abort\n    at cancel (/app/s.js:41:9)\n    at node:internal/x:1:1\n\nNode.js v20.20.2",
    "TypeError: no abort (at s.js:41)",
  ],
  [
    'Traceback (most recent call last):\n  File "s.py", line 3, in <module>\n    calls[id]\nKeyError: 7',
    "KeyError: 7",
  ],
  [
    "panic: nil map\n\ngoroutine 1 [running]:\nmain.cancel(0x1)\n\t/app/main.go:12 +0x1d\nexit status 2",
    "panic: nil map (at main.go:12)",
  ],
  [
    "thread 'main' panicked at src/main.rs:4:5:\nno such call\nnote: run with `RUST_BACKTRACE=1`",
    "thread 'main' panicked at src/main.rs:4:5: … no such call",
  ],
  [
    'Exception in thread "main" java.io.IOException: bad\n\tat Peer.read(Peer.java:9)',
    'Exception in thread "main" java.io.IOException: bad (at Peer.java:9)',
  ],
  ["", undefined],
])("the telling part of %j is %j", (text, expected) => {
  expect(tellingStderr(text.split("\n"))).toBe(expected);
});
