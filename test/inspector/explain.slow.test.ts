import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { listOf, position } from "../../bench/fuzz/arbitraries.js";
import { readJson } from "../../src/transcript/json.js";
import { mermaidLines } from "../../src/inspector/explain/mermaid.js";
import { indentJson } from "../../src/inspector/explain/indent.js";
import { explainTranscript } from "../../src/inspector/explain/explain-transcript.js";
import { terminalLines } from "../../src/inspector/explain/terminal.js";
import { FIXTURES } from "../fixtures/catalogue.js";
import {
  client,
  handshake,
  hostileTranscript,
  manyCalls,
  server,
  explanationOf,
  transcriptOf,
} from "./support.js";

const fixture = (wanted) =>
  explainTranscript(FIXTURES.find(({ title }) => title === wanted).transcript);
const printed = (explanation, options = {}) => [
  ...terminalLines(explanation, { paint: (_, text) => text, ...options }),
];
const headlinesOf = (explanation) => explanation.headlines.map(({ text }) => text).join("\n");
const list = client({ id: 1, method: "tools/list" });
const tool = { name: "get_order", inputSchema: { type: "object" } };

describe("an explanation", () => {
  test("pairs each answer with its request and its time, in whatever order they come", () => {
    const { steps } = explanationOf([
      ...handshake(),
      client({ id: 1, method: "ping" }),
      client({ id: "1", method: "ping" }),
      server({ id: "1", result: {} }),
      server({ id: 1, result: {} }),
    ]);
    expect(steps.slice(4).map(({ partner, ms }) => [partner, ms])).toEqual([
      [7, 3],
      [6, 1],
      [5, 1],
      [4, 3],
    ]);
  });

  test("pairs an error that has no id with the line that could not be read", () => {
    const { steps } = explanationOf([
      ...handshake(),
      client("{"),
      server({ error: { code: -32700, message: "No." } }),
    ]);
    expect(steps.slice(4)).toMatchObject([
      { title: "not JSON", partner: 5 },
      { title: "error -32700", partner: 4 },
    ]);
  });

  test.each([
    ["2025-11-25/tools", ["initializing", "negotiated", "ready", "closed"]],
    ["2026-07-28/http", ["probing", "stateless"]],
  ])("follows the lifecycle of %s", (title, phases) => {
    expect(
      fixture(title).steps.flatMap(({ phaseChanged, phase }) => (phaseChanged ? [phase] : [])),
    ).toEqual(phases);
  });

  test("says what was negotiated", () => {
    expect(explanationOf(handshake({ tools: { listChanged: true } }, "2025-06-18")).terms).toEqual({
      revision: "2025-06-18",
      client: "host 1",
      server: "desk 2",
      clientCapabilities: [],
      serverCapabilities: ["tools (listChanged)"],
    });
  });

  test("shows a broken rule at the step that breaks it", () => {
    const { steps } = explanationOf([
      ...handshake(),
      list,
      server({ id: 1, result: { tools: [{ name: "bare" }] } }),
    ]);
    expect(steps.flatMap(({ problems }, at) => (problems.length > 0 ? [at] : []))).toEqual([5]);
    expect(steps[5].problems[0]).toMatchObject({
      side: "server",
      level: "must",
      spec: expect.stringContaining("2025-11-25"),
    });
  });

  test("ties a task's polls, answers and notifications to the call that made it", () => {
    const explanation = fixture("2026-07-28/tasks");
    const made = explanation.steps.flatMap(({ title }, at) => (title === "task" ? [at] : []));
    const step = (wanted) => explanation.steps.find(({ title }) => title === wanted);
    expect(step("tasks/update")).toMatchObject({
      task: made[0],
      summary: expect.stringContaining("task of clear_bed"),
    });
    expect(step("notifications/tasks").task).toBe(made[1]);
    expect(headlinesOf(explanation)).toMatch(
      /clear_bed ended as "completed".*\n.*wait_for_rain ended as "cancelled"/,
    );
  });

  test("distinguishes a request that still waits from one that was never answered", () => {
    const transcript = transcriptOf([...handshake(), list]);
    expect(explainTranscript({ ...transcript, growing: true }).steps[4].unansweredState).toBe(
      "pending",
    );
    expect(explainTranscript(transcript).steps[4].unansweredState).toBe("unanswered");
  });

  test.each(FIXTURES.filter(({ scenario }) => scenario))(
    "has a sentence and a link for all of $title",
    ({ transcript }) => {
      for (const { meaning, spec } of explainTranscript(transcript).steps.filter(
        ({ kind }) => kind !== "remark",
      )) {
        expect(meaning).not.toMatch(/does not define|The request succeeded|no request/);
        expect(spec).toMatch(/^https:/);
      }
    },
  );
});

describe("a host that finds no tools learns", () => {
  const [opening] = handshake();
  const post = (status) => [
    { kind: "request", exchange: 1, method: "POST", url: "http://127.0.0.1/", headers: {} },
    { ...opening, exchange: 1 },
    { kind: "response", exchange: 1, status, headers: {} },
  ];
  const crash = [
    opening,
    ...["Error: DATABASE_URL is not set", "    at main (desk.js:1:1)"].map((text) => ({
      kind: "stderr",
      from: "server",
      text,
    })),
    { kind: "exit", from: "server", code: 1, signal: null },
  ];
  const usage = { kind: "stderr", from: "server", text: "Usage: desk FOLDER" };
  const exit = (code, signal = null) => ({ kind: "exit", from: "server", code, signal });
  const listed = (result) => [...handshake(), list, server({ id: 1, result })];

  test.each([
    ["that the server crashed, and why", crash, /exited with code 1.*DATABASE_URL is not set/],
    [
      "that the command is wrong",
      [{ kind: "end", from: "server", error: 'Cannot start "npz"' }],
      /Cannot start "npz"/,
    ],
    ["that a signal killed the server", [opening, exit(null, "SIGSEGV")], /exited on SIGSEGV/],
    ["that the server quit", [opening, usage, exit(0)], /exited with code 0.*Usage: desk/],
    ["that it quit before a word", [usage, exit(0)], /exited with code 0.*Usage: desk/],
    ["that the server is silent", [opening], /initialize was never answered/],
    [
      "nothing of an exit that the host asked for",
      [opening, { kind: "end", from: "client" }, exit(0)],
      /initialize was never answered\./,
    ],
    ["that no revision was picked", [opening, server({ id: 0, result: {} })], /picked no revision/],
    ["that the capability is missing", handshake({}), /does not declare the "tools" capability/],
    [
      "that the revisions differ",
      handshake({ tools: {} }, "2024-11-05").slice(0, 2),
      /the server picked 2024-11-05/,
    ],
    [
      "that the list failed",
      [...handshake(), list, server({ id: 1, error: { code: -32603, message: "Boom" } })],
      /-32603: Boom/,
    ],
    ["that the list is empty", listed({ tools: [] }), /list of tools is empty/],
    [
      "that the list is malformed",
      listed({ tools: [tool, { name: "bare" }] }),
      /a strict host drops all of it/,
    ],
    ["that a page was missed", listed({ tools: [tool], nextCursor: "" }), /never fetched/],
    [
      "that a banner is on stdout",
      [server("Listening…"), ...handshake()],
      /no message.*Listening…/,
    ],
  ])("%s", (_, events, why) => {
    expect(headlinesOf(explanationOf(events))).toMatch(why);
  });

  test("of a change only if it came after the list", () => {
    const changed = server({ method: "notifications/tools/list_changed" });
    const before = listed({ tools: [tool] });
    expect(headlinesOf(explanationOf([...before, changed]))).toMatch(/did not list them again/);
    expect(headlinesOf(explanationOf(before.toSpliced(-1, 0, changed)))).not.toMatch(
      /did not list them again/,
    );
  });

  test.each([
    [307, /initialize was answered with HTTP 307/],
    [401, /HTTP 401.*access token/],
    [404, /HTTP 404.*Nothing is at this address/],
  ])("what HTTP %i means", (status, why) => {
    expect(headlinesOf(explanationOf(post(status), "http"))).toMatch(why);
  });
});

describe("hostile text", () => {
  const explanation = explainTranscript(hostileTranscript());

  test("never becomes a terminal escape or a line of its own", () => {
    for (const options of [{}, { messages: true }, { columns: 60 }]) {
      const lines = printed(explanation, options);
      expect(lines.join("")).toContain("<img");
      expect(lines.filter((line) => /[\p{Cc}\u202e]/u.test(line))).toEqual([]);
    }
  });

  test("never becomes Mermaid, HTML or Markdown", () => {
    const labels = [...mermaidLines(explanation.steps)]
      .slice(3)
      .map((line) => line.slice(line.indexOf(":") + 1));
    expect(labels.join("")).toContain("#60;img");
    expect(labels.filter((label) => /[<>`;%#\p{Cc}]/u.test(label.replace(/#\d+;/g, "")))).toEqual(
      [],
    );
  });
});

test("lines fit a terminal, and lose no word", () => {
  const explanation = fixture("2025-11-25/http");
  const words = (lines) => lines.join(" ").split(/\s+/).sort();
  expect(printed(explanation, { columns: 90 }).filter((line) => line.length > 90)).toEqual([]);
  expect(words(printed(explanation, { columns: 90 }))).toEqual(words(printed(explanation)));
});

test("indenting keeps a message's digits and repeated keys", () => {
  expect(indentJson('{"id":12345678901234567890,"a":[],"a":"\\"{"}')).toBe(
    '{\n  "id": 12345678901234567890,\n  "a": [],\n  "a": "\\"{"\n}',
  );
});

/** Replaces values at any depth in the messages. An edit names a value by its place among all. */
function replaceValues(entries, edits) {
  let count = 0;
  let replacements = new Map();
  function visit(value) {
    const place = count++;
    const members = typeof value === "object" && value ? Object.entries(value) : undefined;
    const visited = members?.map(([name, member]) => [name, visit(member)]);
    if (replacements.has(place)) return replacements.get(place);
    if (!visited) return value;
    return Array.isArray(value) ? visited.map(([, item]) => item) : Object.fromEntries(visited);
  }
  const visitEntry = (entry) =>
    entry.kind === "message"
      ? { ...entry, text: JSON.stringify(visit(readJson(entry.text) ?? entry.text)) }
      : entry;
  // The first pass only counts the values.
  entries.forEach(visitEntry);
  replacements = new Map(edits.map(([at, value]) => [at % count, value]));
  count = 0;
  return entries.map(visitEntry);
}

test("any damage to a conversation still gives an explanation", () => {
  const odd = fc.constantFrom(null, 0, "", [], {}, [null], true, { toString: 1 }, "__proto__");
  const recorded = FIXTURES.filter(({ scenario }) => scenario);
  const titles = fc.noBias(fc.constantFrom(...recorded.map(({ title }) => title)));
  const edits = listOf(fc.tuple(position, odd), 0, 60);
  const property = fc.property(titles, edits, listOf(position, 0, 4), (title, edits, removals) => {
    const { header, entries } = recorded.find((fixture) => fixture.title === title).transcript;
    const removed = removals.map((at) => at % entries.length);
    const damaged = replaceValues(entries, edits).filter((_, index) => !removed.includes(index));
    const explanation = explainTranscript({ header, entries: damaged });
    expect(printed(explanation, { messages: true }).length).toBeGreaterThan(
      explanation.steps.length,
    );
    expect([...mermaidLines(explanation.steps)].length).toBeGreaterThan(explanation.steps.length);
  });
  fc.assert(property, { seed: 5, numRuns: 400 });
});

test("100,000 messages are explained", () => {
  const explanation = explainTranscript(manyCalls(100_000));
  expect(explanation.steps.at(-1)).toMatchObject({ summary: "word-50000", partner: 100_002 });
  expect(printed(explanation)).toContain("100,003 messages under 2025-11-25 over stdio");
});
