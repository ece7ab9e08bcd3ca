import { formatTranscript, judge, readTranscript } from "mcp-tenon/conformance";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { ALL_PROBES, VERSION_OFFERS } from "../../src/conformance/probes/index.js";
import { EARLY_PING } from "../../src/conformance/probes/try-revision.js";
import { NAMED_PARTS, partsWanted } from "../../src/conformance/selection.js";
import { HANDSHAKE, MODERN, SPEC_REVISIONS } from "../../src/transcript/revisions.js";
import { RULES } from "../../src/conformance/rules/index.js";
import { EDGE_CASE_SCENARIOS } from "../../src/conformance/mock-server/scenarios.js";
import {
  broken,
  checkModelClient,
  checkModelServer,
  CLIENT_FAULTS,
  compileSubjects,
  FAULTS,
  LONG_TIMEOUT_MS,
  settingsOf,
  timeoutFor,
} from "./subjects/index.js";
import { FIXTURE_TRANSCRIPTS } from "./fixture-transcripts.js";

vi.setConfig({ maxConcurrency: 10 });
beforeAll(compileSubjects);

const statuses = (findings, rule) =>
  findings.filter((one) => one.rule === rule).map(({ status }) => status);

describe("a correct subject", () => {
  let reports;
  beforeAll(async () => {
    const calls = { grow: {} };
    const patient = { timeoutMs: LONG_TIMEOUT_MS };
    reports = await Promise.all([
      checkModelServer("stdio", SPEC_REVISIONS, {}, patient),
      checkModelServer("http", SPEC_REVISIONS, { apps: true, skills: true, tools: ["echo"] }),
      checkModelServer("http", SPEC_REVISIONS, { protected: true, calls }, patient),
      checkModelServer("sse", HANDSHAKE.slice(0, 1)),
      checkModelServer("http", MODERN),
      checkModelServer("stdio", MODERN, { calls }, patient),
      checkModelServer("http", HANDSHAKE.slice(1, 3), { sessionless: true, tools: ["echo"] }),
      checkModelClient("http", SPEC_REVISIONS),
      checkModelClient("stdio", SPEC_REVISIONS),
    ]);
  });

  test("breaks no rule at either level", () => {
    expect(reports.flatMap(broken)).toEqual([]);
  });

  test("is checked in exactly the revisions that it speaks", () => {
    const supported = [
      SPEC_REVISIONS,
      SPEC_REVISIONS,
      SPEC_REVISIONS,
      HANDSHAKE.slice(0, 1),
      MODERN,
      MODERN,
      HANDSHAKE.slice(1, 3),
      SPEC_REVISIONS,
      SPEC_REVISIONS,
    ];
    expect(reports.map(({ revisions }) => revisions)).toEqual(supported);
  });

  test("gets the same findings from its saved transcript", () => {
    for (const { transcript, findings } of reports) {
      expect(judge(readTranscript(formatTranscript(transcript)))).toEqual(findings);
    }
  });

  test("passes every rule that has no fixture transcript", () => {
    const findings = reports.flatMap((report) => report.findings);
    const unproven = RULES.filter(
      ({ id }) => !FIXTURE_TRANSCRIPTS[id] && !statuses(findings, id).includes("pass"),
    );
    expect(unproven.map(({ id }) => id)).toEqual([]);
  });
});

test("every rule has a fault or a fixture transcript that breaks it", () => {
  const shown = new Set(
    [...FAULTS, ...CLIENT_FAULTS].map(({ rule }) => rule).concat(Object.keys(FIXTURE_TRANSCRIPTS)),
  );
  expect([...shown].sort()).toEqual(RULES.map(({ id }) => id).sort());
});

test.each(Object.entries(FIXTURE_TRANSCRIPTS))(
  "%s passes one fixture transcript and fails its twin",
  (rule, write) => {
    expect(statuses(judge(write(true)), rule)).toContain("pass");
    expect(statuses(judge(write(true)), rule)).not.toContain("fail");
    expect(statuses(judge(write(false)), rule)).toContain("fail");
  },
);

const PROBES = [...ALL_PROBES.map(({ name }) => name), VERSION_OFFERS, EARLY_PING];
const SCENES = EDGE_CASE_SCENARIOS.map(({ name }) => name);

describe("a check of one rule", () => {
  test("names only probes and scenes that exist", () => {
    expect([...NAMED_PARTS].filter((name) => ![...PROBES, ...SCENES].includes(name))).toEqual([]);
  });

  test("runs every probe and scene that the rule's faults need", () => {
    const leftOut = [...FAULTS, ...CLIENT_FAULTS].flatMap(({ name, rule, probes }) => {
      const isWanted = partsWanted({ rules: [rule] });
      return probes.filter((probe) => !isWanted(probe)).map((probe) => `${name} needs "${probe}"`);
    });
    expect(leftOut).toEqual([]);
  });
});

describe.concurrent.each([
  ["server", FAULTS, checkModelServer, PROBES],
  ["client", CLIENT_FAULTS, checkModelClient, SCENES],
])("a faulty %s", (side, faults, check, parts) => {
  // What the last call announces may still be on its way when the call returns.
  const basics = (fault) => (fault.calls ? ["last words", "lists"] : ["lists"]);
  const partsOf = (fault) =>
    side === "server" ? [...basics(fault), ...fault.probes] : fault.probes;

  async function brokenBy(fault, wanted) {
    const [{ transport, pinned, speaks }] = settingsOf(fault);
    const pin = side === "client" ? pinned : undefined;
    return broken(
      await check(transport, speaks, fault, {
        parts: wanted,
        revision: pin,
        timeoutMs: timeoutFor(fault),
      }),
    );
  }

  test.for(faults)("$name", async (fault, { expect }) => {
    expect(await brokenBy(fault, partsOf(fault))).toContain(fault.rule);
  });

  test.for([...new Set(parts)])(
    'has a fault that stays hidden without "%s"',
    async (part, { expect }) => {
      // A probe may be the first to show one fault, and only one of several that show another.
      for (const fault of faults.filter((one) => partsOf(one).at(-1) === part)) {
        const without = partsOf(fault).filter((one) => one !== part);
        if (!(await brokenBy(fault, without)).includes(fault.rule)) return;
      }
      expect.unreachable(`No fault depends on "${part}".`);
    },
  );
});
