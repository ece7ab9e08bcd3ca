// Each sentence and link must be right for the revision and the transport of its step.
import { describe, expect, test } from "vitest";
import { explainTranscript } from "../../src/inspector/explain/explain-transcript.js";
import { FIXTURES } from "../fixtures/catalogue.js";
import { client, handshake, server, explanationOf } from "./support.js";

const SPEC = "https://modelcontextprotocol.io/specification/";
const _meta = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": {},
};
const stateless = (method, more = {}) => client({ id: 1, method, params: { _meta, ...more } });
const last = (events, transport?) => explanationOf(events, transport).steps.at(-1);

describe("a method that a revision lacks is explained as one of another", () => {
  test.each([
    [[stateless("ping")], "2025-11-25/basic/utilities/ping", /of 2025-11-25, which 2026-07-28/],
    [
      [...handshake({}, "2025-03-26"), server({ id: 1, method: "elicitation/create" })],
      "2025-06-18/client/elicitation",
      /of 2025-06-18, which 2025-03-26/,
    ],
    [
      [...handshake(), client({ id: 1, method: "subscriptions/listen" })],
      "2026-07-28/basic/patterns/subscriptions",
      /of 2026-07-28, which 2025-11-25/,
    ],
  ])("%#", (events, page, meaning) => {
    expect(last(events)).toMatchObject({
      spec: SPEC + page,
      meaning: expect.stringMatching(meaning),
    });
  });
});

test.each([
  ["2024-11-05/http", "2024-11-05/basic/transports#http-with-sse"],
  ["2025-06-18/http", "2025-06-18/basic/transports#listening-for-messages-from-the-server"],
])("a GET and its response in %s link to that transport's text", (wanted, page) => {
  const { steps } = explainTranscript(FIXTURES.find(({ title }) => title === wanted).transcript);
  const get = steps.find(({ title }) => title === "GET");
  expect([get.spec, steps[get.partner].spec]).toEqual([SPEC + page, SPEC + page]);
});

describe("an error over HTTP", () => {
  const refused = (request, status, answer) => [
    { kind: "request", exchange: 1, method: "POST", url: "http://127.0.0.1/", headers: {} },
    { ...request, exchange: 1 },
    { kind: "response", exchange: 1, status, headers: { "content-type": "application/json" } },
    ...(answer ? [{ ...server(answer), exchange: 1 }] : []),
  ];
  const error = (code, id?) => ({ id, error: { code, message: "No." } });
  const [discover, call] = [stateless("server/discover"), stateless("tools/call")];

  test.each([
    ["a missing token", discover, 401, error(-32600), /access token/, true],
    ["a missing token, with the id", discover, 401, error(-32001, 1), /access token/, true],
    ["a missing scope", call, 403, error(-32602, 1), /lacks a scope/, true],
    ["a forgotten session", call, 404, error(-32001, null), /forgotten the session/, true],
    ["an unknown method", call, 404, error(-32601, 1), /does not have this method/, true],
    ["a header mismatch", discover, 400, error(-32020, 1), /headers do not repeat/, true],
    ["a crash", discover, 500, error(-32603, 1), /inside the receiver/, true],
    ["an older server", discover, 400, error(-32000, null), /predates discovery/, false],
    ["an older server, with no body", discover, 400, undefined, /predates discovery/, false],
  ])("is explained as %s", (_, request, status, answer, meaning, failed) => {
    const step = last(refused(request, status, answer), "http");
    expect([step.meaning, Boolean(step.failed)]).toEqual([expect.stringMatching(meaning), failed]);
  });

  test("that denies access names its status in the summary", () => {
    const { headlines, steps } = explanationOf(refused(discover, 401, error(-32600)), "http");
    expect(headlines[0].text).toMatch(/answered with HTTP 401/);
    expect(steps.at(-1).spec).toBe(`${SPEC}2026-07-28/basic/authorization`);
  });
});

test.each([
  ["resources/read", /no resource with this URI/],
  ["tools/list", /its receiver defines/],
])("the code -32002 for %s", (method, meaning) => {
  const answer = server({ id: 1, error: { code: -32002, message: "No." } });
  expect(last([...handshake(), client({ id: 1, method }), answer]).meaning).toMatch(meaning);
});

const skill = { uri: "skill://pdf/SKILL.md", frontmatter: { name: "pdf" }, resources: [{}, {}] };
test.each([
  [
    "skills/list",
    { skills: [skill], nextCursor: "2" },
    "1 skill, with more to come: pdf",
    "listing-skills",
  ],
  ["skills/get", { skill }, "pdf: 2 files", "getting-a-skill"],
  ["skills/get", { skill: { ...skill, resources: "dynamic" } }, "pdf: dynamic", "getting-a-skill"],
  [
    "resources/directory/read",
    { resources: [{ name: "a.md" }, { name: "forms", mimeType: "inode/directory" }] },
    "2 resources: a.md, forms/",
    "reading-directories",
  ],
])("%s is explained by the spec of skills", (method, result, summary, anchor) => {
  const { steps } = explanationOf([stateless(method), server({ id: 1, result })]);
  expect(steps[2].summary).toBe(summary);
  for (const { spec, meaning } of steps.slice(1)) {
    expect(spec).toMatch(new RegExp(`/ext-skills/.*/skills.mdx#${anchor}$`));
    expect(meaning).toMatch(/skill|directory/);
  }
});

test("a round that asks nothing is not explained as a question", () => {
  const { steps } = explanationOf([
    stateless("tools/call"),
    server({ id: 1, result: { resultType: "input_required", requestState: "s" } }),
    stateless("tools/call", { requestState: "s" }),
  ]);
  expect(steps.slice(2).map(({ meaning }) => meaning)).toEqual([
    expect.stringMatching(/must ask again/),
    expect.stringMatching(/with the server's state/),
  ]);
});

test("a task of 2025-11-25 is explained by that revision's rules, not the extension's", () => {
  const poll = (id, status) => [
    client({ id, method: "tasks/get", params: { taskId: "t" } }),
    server({ id, result: { taskId: "t", status } }),
  ];
  const { steps, headlines } = explanationOf([
    ...handshake(),
    client({ id: 1, method: "tools/call", params: { name: "dig", task: {} } }),
    server({ id: 1, result: { task: { taskId: "t", status: "working" } } }),
    ...poll(2, "input_required"),
    ...poll(3, "completed"),
  ]);
  expect(steps[5]).toMatchObject({ title: "task", summary: "t is working" });
  expect([steps[7].meaning, steps[9].meaning]).toEqual(
    Array(2).fill(expect.stringContaining("tasks/result")),
  );
  expect(new Set(steps.slice(5).map(({ spec }) => spec))).toEqual(
    new Set([`${SPEC}2025-11-25/basic/utilities/tasks`]),
  );
  expect(headlines[0].text).toMatch(/task of dig ended as "completed"/);
});
