import fc from "fast-check";
import { formatTranscript, judge, readTranscript } from "mcp-tenon/conformance";
import { describe, expect, test } from "vitest";
import {
  itemAt,
  listOf,
  position,
  shrinkBySlices,
  weighted,
} from "../../bench/fuzz/arbitraries.js";
import { Recorder } from "../../src/transcript/recorder.js";
import { Redactor, secretsIn } from "../../src/transcript/redaction.js";
import { mutants } from "./mutate.js";
import { checkModelClient, checkModelServer } from "./subjects/index.js";
import { client, handshake, server, transcriptOf } from "./fixture-transcripts.js";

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

  const ping = JSON.stringify({ jsonrpc: "2.0", id: '}"]', method: "ping", params: { a: [] } });

  test.each([
    ["received from server: ", " (12 ms)", "server"],
    ["data: ", "", "client"],
  ])("finds the message after %j", (before, after, from) => {
    const { entries, warnings } = readTranscript(`${before}${ping}${after}\nlog: {"a":1}\n`);
    expect([entries, warnings]).toMatchObject([[{ from, text: ping }], [{ line: 2 }]]);
  });

  test.each([
    ["server → client ", ""],
    ["2026-08-01T09:00:00Z [desk] [info] Message from server: ", " { metadata: undefined }"],
  ])("finds the message after %j, and takes other lines for stderr", (before, after) => {
    const { entries, warnings } = readTranscript(`${before}${ping}${after}\nlog: {"a":1}\n`);
    expect([entries, warnings]).toMatchObject([
      [{ kind: "open" }, { from: "server", text: ping }, { kind: "stderr", text: 'log: {"a":1}' }],
      [],
    ]);
  });

  test("does not blame a newer tenon for a version that is no number", () => {
    expect(() => readTranscript(clean.replace('"version":1', '"version":"1"'))).toThrow(
      /no number/,
    );
  });
});

test.each([
  ["Authorization: Bearer %", "Authorization: Bearer [redacted]"],
  ["--header=X-Api-Key:%", "--header=X-Api-Key:[redacted]"],
  ["Server=db;Password=%;Port=1", "Server=db;Password=[redacted];Port=1"],
  ['{"token": "%"}', '{"token": "[redacted]"}'],
  ["postgres://ann:%@db/desk", "postgres://[redacted]@db/desk"],
])("the credential in %j is found in a command and in a variable", (pattern, safe) => {
  const value = pattern.replace("%", "s3cr3t-value");
  const inCommand = new Redactor();
  expect(inCommand.command([value])).toEqual([safe]);
  for (const redactor of [inCommand, new Redactor(secretsIn({ SETTINGS: value }))])
    expect(redactor.text("got s3cr3t-value")).toBe("got [redacted]");
});

test("a setting is not taken for a credential, and a plain credential still is", () => {
  const redactor = new Redactor(
    secretsIn({
      AUTH_MODE: "required",
      MAX_TOKENS: "10000000",
      GIT_AUTHOR_NAME: "Desk Robot",
      PATH: "/usr/bin",
      FORGE_PAT: "abcdefgh",
      API_KEY: "12345678",
    }),
  );
  const url = "http://auth-server:8080/mcp/desk";
  expect(redactor.command(["--auth-mode", "optional", url]).at(-1)).toBe(url);
  const text = '{"required":10000000,"optional":"Desk Robot /usr/bin"}';
  expect(redactor.text(text)).toBe(text);
  expect(redactor.text("abcdefgh 12345678")).toBe("[redacted] [redacted]");
});

const serverFaults = (entries, transport) =>
  judge(transcriptOf(entries, transport))
    .filter(({ status, side }) => side === "server" && status === "fail")
    .map(({ rule }) => rule);

test("a server may refuse a second initialize", () => {
  const [opening] = handshake();
  const again = client({ ...JSON.parse(opening.text), id: "again" });
  const refusal = server({ id: "again", error: { code: -32600, message: "Already open" } });
  expect(serverFaults([...handshake(), again, refusal])).toEqual([]);
  expect(serverFaults([again, refusal])).toEqual(["lifecycle.opens"]);
});

test.each([
  [307, false],
  [308, false],
  [500, true],
])("status %d with no message is the server's fault: %s", (status, blamed) => {
  const faults = serverFaults(
    [
      { kind: "request", exchange: 1, method: "POST", url: "/mcp", headers: {} },
      { ...handshake()[0], exchange: 1 },
      { kind: "response", exchange: 1, status, headers: { location: "/mcp/" } },
      { kind: "end", from: "server", exchange: 1 },
    ],
    "http",
  );
  expect(faults.length > 0).toBe(blamed);
});

test("a credential is redacted where it stands and wherever it is repeated", () => {
  const recorder = new Recorder({ secrets: ["secret-from-env"] });
  const record = recorder.open(
    "http",
    "https://user:secret-in-url@example.com/?key=secret-in-query",
  );
  record({
    kind: "request",
    exchange: 1,
    method: "GET",
    url: "/",
    headers: { Authorization: "Bearer secret-in-header" },
  });
  record(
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
  const parts = ["lists", "subscribe", "tool calls", "reads", "prompts", "rounds", "pages", "task"];
  const reports = await Promise.all([
    checkModelServer(
      "http",
      ["2026-07-28"],
      { protected: true },
      { parts: [...parts, "credentials"] },
    ),
    checkModelServer("stdio", ["2025-11-25"], {}, { parts }),
    checkModelServer(
      "http",
      ["2026-07-28"],
      { apps: true, skills: true, tools: [] },
      { parts: ["lists", "views", "skills"] },
    ),
    checkModelClient("http", ["2026-07-28"], {}, { parts, revision: "2026-07-28" }),
  ]);
  for (const { transcript } of reports) {
    const variants = transcript.entries.map(({ kind, text }) =>
      kind === "message"
        ? [...mutants(JSON.parse(text))].map(([mutant]) => JSON.stringify(mutant))
        : [],
    );
    // An edit is an entry's index, and the position of the variant that replaces it or "remove".
    const index = fc.noBias(fc.nat(variants.length - 1));
    const edit = fc.tuple(index, weighted([13, position], [1, fc.constant("remove")]));
    const edits = shrinkBySlices(fc.noShrink(fc.noBias(listOf(edit, 1, variants.length))));
    const property = fc.property(edits, (list) => {
      const changes = new Map(list);
      const entries = transcript.entries.flatMap((entry, index) => {
        const [change, texts] = [changes.get(index), variants[index]];
        if (change === "remove") return [];
        if (change === undefined || texts.length === 0) return entry;
        return { ...entry, text: itemAt(texts, change) };
      });
      const findings = judge({ header: { ...transcript.header, subject: undefined }, entries });
      expect(
        findings.flatMap(({ violations }) => violations).filter(({ entry }) => !entries[entry]),
      ).toEqual([]);
    });
    fc.assert(property, { seed: 4, numRuns: 60 });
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
