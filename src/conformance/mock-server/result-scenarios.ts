// The scenarios in which a result is of a kind that a client may not expect.
import type { JsonRecord } from "../../transcript/json.js";
import { NONEXISTENT } from "../../transcript/nonexistent.js";
import { STATELESS, TASKS_EXTENSION_ID } from "../../transcript/revisions.js";
import { SCENARIO_NAMES } from "../scenario-names.js";
import { declaresTasks, isStatelessRun } from "./profiles.js";
import { MOCK_TOOL_RESULT, MOCK_TOOLS, type Scenario } from "./server.js";

const POLL_MS = 250;

/** Returns the output schema of each tool, with a value that fits it. */
function structuredOutputs(revision: string): [schema: JsonRecord, value: unknown][] {
  if (revision < "2025-06-18") return [];
  // In the older dialects, this `items` would forbid the two that `prefixItems` allows.
  const pair = {
    type: "array",
    prefixItems: [{ type: "integer" }, { type: "string" }],
    items: false,
  };
  const properties = revision >= "2025-11-25" ? { pair } : {};
  const named = { $schema: "https://json-schema.org/draft/2020-12/schema" };
  return [
    [{ type: "object", properties }, { pair: [0, ""] }],
    revision === STATELESS ? [{ ...named, type: "integer" }, 0] : [{ type: "object" }, {}],
  ];
}

function everyContent(revision: string): JsonRecord[] {
  const uri = "tenon-check://note";
  return [
    { type: "text", text: "", annotations: { audience: [], priority: 0 } },
    { type: "image", data: "AAAA", mimeType: "image/png" },
    { type: "resource", resource: { uri, blob: "" } },
    ...(revision >= "2025-03-26" ? [{ type: "audio", data: "AAAA", mimeType: "audio/wav" }] : []),
    ...(revision >= "2025-06-18" ? [{ type: "resource_link", uri, name: "note" }] : []),
  ];
}

const results: Scenario = {
  name: SCENARIO_NAMES.results,
  handlers: {
    "tools/list": ({ revision }) => ({
      tools: MOCK_TOOLS.map((tool, at) => ({
        ...tool,
        outputSchema: structuredOutputs(revision)[at]?.[0],
      })),
    }),
    "tools/call"({ revision, params }) {
      const at = MOCK_TOOLS.findIndex(({ name }) => name === params.name);
      const structuredContent = structuredOutputs(revision)[at]?.[1];
      return { content: at === 0 ? everyContent(revision) : [], structuredContent, isError: false };
    },
  },
};

function taskIn(status: string): JsonRecord {
  const now = new Date().toISOString();
  const times = { createdAt: now, lastUpdatedAt: now, ttlMs: 60_000, pollIntervalMs: POLL_MS };
  return { taskId: "task-é-0123456789abcdef", status, ...times };
}

const task: Scenario = {
  name: SCENARIO_NAMES.task,
  when: (profile) => isStatelessRun(profile) && declaresTasks(profile),
  capabilities: { tools: {}, extensions: { [TASKS_EXTENSION_ID]: {} } },
  handlers: {
    "tools/call": (request) =>
      request.earlierRequests === 0 && declaresTasks(request)
        ? { resultType: "task", ...taskIn("working") }
        : undefined,
    "tasks/get": ({ earlierRequests }) =>
      earlierRequests < 2
        ? taskIn("working")
        : { ...taskIn("completed"), result: { resultType: "complete", ...MOCK_TOOL_RESULT } },
    "tasks/cancel": () => ({}),
  },
};

/** Returns a stateless scenario in which one method has this reply. */
function replying(name: string, method: string, reply: JsonRecord): Scenario {
  return { name, when: isStatelessRun, handlers: { [method]: () => reply } };
}

const unknown = { resultType: NONEXISTENT.resultType };

/** The scenarios about kinds of result. */
export const RESULT_SCENARIOS: Scenario[] = [
  results,
  task,
  replying(SCENARIO_NAMES.noResultType, "tools/call", {
    ...MOCK_TOOL_RESULT,
    resultType: undefined,
  }),
  // This shows whether the client's exit code tells of a call that failed.
  replying(SCENARIO_NAMES.failedCall, "tools/call", {
    error: { code: -32603, message: "Only a test" },
  }),
  replying(SCENARIO_NAMES.unknownList, "tools/list", { ...unknown, tools: MOCK_TOOLS }),
  replying(SCENARIO_NAMES.unknownResult, "tools/call", {
    ...unknown,
    ...MOCK_TOOL_RESULT,
    requestState: "0",
  }),
  {
    ...replying(SCENARIO_NAMES.unaskedTask, "tools/call", {
      resultType: "task",
      ...taskIn("working"),
      ...MOCK_TOOL_RESULT,
    }),
    when: (profile) => isStatelessRun(profile) && !declaresTasks(profile),
  },
];
