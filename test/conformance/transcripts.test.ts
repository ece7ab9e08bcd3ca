import { formatTranscript, judge, readTranscript } from "mcp-tenon/conformance";
import { describe, expect, test } from "vitest";
import { Recorder } from "../../src/conformance/recorder.js";
import { mutants, seeded } from "./mutate.js";
import { checkModelClient, checkModelServer } from "./subjects/index.js";
import { client, handshake, server, transcriptOf } from "./written.js";

const clean = formatTranscript(transcriptOf(handshake()));

describe("reading", () => {
  test("gives the same for a file with a byte order mark, CRLF and blank lines", () => {
    const { entries, warnings } = readTranscript(`\ufeff${clean.replaceAll("\n", "\r\n\r\n")}`);
    expect([entries, warnings]).toEqual([readTranscript(clean).entries, []]);
  });

  test("skips junk and a cut-off last line, and names their lines", () => {
    const { entries, warnings } = readTranscript(`${clean}junk\n{"time":1,"conn`);
    expect(entries).toHaveLength(4);
    expect(warnings.map(({ message }) => message)).toEqual([
      "Line 6 is not JSON; skipped.",
      "Line 7 is cut off; skipped.",
    ]);
  });

  test("refuses a newer version and UTF-16, and says why", () => {
    expect(() => readTranscript(clean.replace('"version":1', '"version":2'))).toThrow(/upgrade/);
    expect(() => readTranscript(Buffer.from(clean, "utf16le").toString())).toThrow(/UTF-16/);
  });

  test("tells the senders of a bare log apart", () => {
    const log = [
      ...handshake(),
      server({ id: 0, method: "roots/list" }),
      client({ id: 0, result: {} }),
    ];
    const { entries } = readTranscript(log.map(({ text }) => text).join("\n"));
    expect(entries.map(({ from }) => from)).toEqual(log.map(({ from }) => from));
  });
});

test("a credential is redacted where it stands and wherever it is repeated", () => {
  const recorder = new Recorder({ secrets: ["secret-from-env"] });
  const tape = recorder.open("http", "https://user:secret-in-url@example.com/?key=secret-in-query");
  tape({
    kind: "request",
    exchange: 1,
    method: "GET",
    url: "/",
    headers: { Authorization: "Bearer secret-in-header" },
  });
  tape(
    server({
      id: 1,
      result: {
        said: "secret-in-header secret-from-env secret-in-query",
        password: "secret-field",
      },
    }),
  );
  expect(formatTranscript(recorder.transcript)).not.toContain("secret-");
});

test("a banner counts even if it comes during a probe for the other era", () => {
  const probe = client({
    id: "d",
    method: "server/discover",
    params: { _meta: { "io.modelcontextprotocol/protocolVersion": "2026-07-28" } },
  });
  const banner = { kind: "message", from: "server", text: "Ready." };
  const refusal = server({ id: "d", error: { code: -32601, message: "No" } });
  const failed = judge(transcriptOf([probe, banner, refusal, ...handshake()])).filter(
    ({ status }) => status === "fail",
  );
  expect(failed).toMatchObject([{ rule: "message.json", revision: "2025-11-25" }]);
});

test("what was not exercised does not pass", () => {
  const passed = judge(transcriptOf(handshake())).filter(({ status }) => status === "pass");
  expect(
    passed.filter(({ rule }) => /^(tools|resources|prompts|http|progress\.[^n])/.test(rule)),
  ).toEqual([]);
});

test("the judge gives a verdict on any mangled transcript", async () => {
  const pick = seeded(4);
  const parts = ["lists", "subscribe", "tool calls", "reads", "prompts", "rounds", "pages", "task"];
  const reports = await Promise.all([
    checkModelServer(
      "http",
      ["2026-07-28"],
      { protected: true },
      { parts: [...parts, "credentials"] },
    ),
    checkModelServer("stdio", ["2025-11-25"], {}, { parts }),
    checkModelClient("http", ["2026-07-28"], {}, { parts, revision: "2026-07-28" }),
  ]);
  for (const { transcript } of reports) {
    const variants = transcript.entries.map(({ kind, text }) =>
      kind === "message"
        ? [...mutants(JSON.parse(text))].map(([mutant]) => JSON.stringify(mutant))
        : [],
    );
    for (let round = 0; round < 60; round++) {
      const entries = transcript.entries.flatMap((entry, index) => {
        const texts = variants[index];
        if (pick(40) === 0) return [];
        return texts.length > 0 && pick(3) === 0
          ? { ...entry, text: texts[pick(texts.length)] }
          : entry;
      });
      const findings = judge({ header: { ...transcript.header, subject: undefined }, entries });
      expect(
        findings.flatMap(({ violations }) => violations).filter(({ entry }) => !entries[entry]),
      ).toEqual([]);
    }
  }
});

test("the judge is not thrown by a value that cannot be made into text", () => {
  const odd = { toString: 0, valueOf: 0 };
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const asked = (id, method, params, result) => [
    client({ id, method, params: { ...params, _meta } }),
    server({ id, result: { resultType: "complete", ...result } }),
  ];
  const findings = judge(
    transcriptOf([
      ...asked(1, "resources/templates/list", {}, { resourceTemplates: [{ uriTemplate: odd }] }),
      ...asked(
        2,
        "tools/call",
        { name: "a" },
        { structuredContent: {}, content: [{ type: "text", text: odd }] },
      ),
      ...asked(
        3,
        "prompts/list",
        {},
        { prompts: [{ name: "a", arguments: [{ name: odd, required: true }] }] },
      ),
      ...asked(4, "prompts/get", { name: "a" }, {}),
    ]),
  );
  expect(findings.find(({ rule }) => rule === "tools.call-result").status).toBe("fail");
});
