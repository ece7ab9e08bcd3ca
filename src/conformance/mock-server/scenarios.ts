import { dig, type JsonRecord } from "../../transcript/json.js";
import { NONEXISTENT } from "../../transcript/nonexistent.js";
import { META, SESSIONS, STATELESS, TASKS_EXTENSION_ID } from "../../transcript/revisions.js";
import { SCENARIO_NAMES } from "../scenario-names.js";
import {
  MOCK_TOOL_RESULT,
  MOCK_TOOLS,
  type ClientProfile,
  type MockRequest,
  type Scenario,
} from "./server.js";

/** Text that changes if it is trimmed, parsed, re-encoded or cut inside a character. */
const OPAQUE = ' {"b": 1.0, "a":"é+退款/🪵=="} %41 ';
const POLL_MS = 250;

const stateless = ({ revision }: ClientProfile): boolean => revision === STATELESS;
const inSession = ({ revision, transport }: ClientProfile): boolean =>
  transport === "http" && SESSIONS.includes(revision);

const INPUT_REQUESTS: Record<string, JsonRecord> = {
  roots: { method: "roots/list" },
  sampling: {
    method: "sampling/createMessage",
    params: {
      messages: [{ role: "user", content: { type: "text", text: "Hello?" } }],
      maxTokens: 20,
    },
  },
  elicitation: {
    method: "elicitation/create",
    params: {
      message: "Go on?",
      requestedSchema: { type: "object", properties: { sure: { type: "boolean", default: true } } },
    },
  },
};

/** Returns the input requests that the client has declared capabilities for, by capability. */
function inputRequestsFor({ capabilities, revision }: MockRequest): [string, JsonRecord][] {
  const modes = dig(capabilities, "elicitation");
  const noForms = revision < "2025-06-18" || (dig(modes, "url") && !dig(modes, "form"));
  return Object.entries(INPUT_REQUESTS).filter(
    ([name]) => dig(capabilities, name) && !(name === "elicitation" && noForms),
  );
}

const PAGES = new Map<unknown, JsonRecord>([
  [undefined, { tools: MOCK_TOOLS.slice(0, 1), nextCursor: "007" }],
  ["007", { tools: [], nextCursor: OPAQUE }],
  [OPAQUE, { tools: [], nextCursor: "" }],
  ["", { tools: MOCK_TOOLS.slice(1) }],
]);

const pages: Scenario = {
  name: SCENARIO_NAMES.pages,
  handlers: {
    "tools/list": ({ params }) =>
      PAGES.get(params.cursor) ?? { error: { code: -32602, message: "Invalid cursor" } },
  },
};

const chunks: Scenario = {
  name: SCENARIO_NAMES.chunks,
  inChunks: true,
  handlers: {
    "tools/list": ({ params }) =>
      params.cursor === undefined ? { nextCursor: "é退款🪵", tools: MOCK_TOOLS } : { tools: [] },
    "tools/call": () => ({
      content: [...MOCK_TOOL_RESULT.content, { type: "text", text: "é".repeat(150_000) }],
    }),
  },
};

async function sendExtras({ notify, params, revision }: MockRequest): Promise<JsonRecord> {
  const progressToken = dig(params, "_meta", "progressToken");
  await notify(NONEXISTENT.notification);
  if (revision !== STATELESS || dig(params, "_meta", META.logLevel)) {
    await notify("notifications/message", { level: "emergency", data: { only: "a test" } });
  }
  if (progressToken !== undefined)
    await notify("notifications/progress", { progressToken, progress: 0.5 });
  return { "com.example.tenon-check/extra": [null] };
}

const extras: Scenario = {
  name: SCENARIO_NAMES.extras,
  handlers: {
    "tools/list": async (request) => ({ ...(await sendExtras(request)), tools: MOCK_TOOLS }),
    "tools/call": async (request) => ({ ...(await sendExtras(request)), ...MOCK_TOOL_RESULT }),
  },
};

const questions: Scenario = {
  name: SCENARIO_NAMES.questions,
  when: (profile) => !stateless(profile),
  handlers: {
    async "tools/list"({ id, earlierRequests, sendRequests }) {
      if (earlierRequests > 0) return undefined;
      // Each side has its own ids. The first ping reuses the client's id, but is not a response.
      const pings = [...new Set([id, 0, "1001"])].map((own) =>
        sendRequests({ id: own, method: "ping" }),
      );
      await Promise.all([...pings, sendRequests({ id: "unknown", method: NONEXISTENT.method })]);
      return undefined;
    },
    async "tools/call"(request) {
      const asked = request.earlierRequests === 0 ? inputRequestsFor(request) : [];
      await Promise.all(
        asked.map(([id, inputRequest]) => request.sendRequests({ id, ...inputRequest })),
      );
      return undefined;
    },
  },
};

const batch: Scenario = {
  name: SCENARIO_NAMES.batch,
  when: ({ revision, requestedVersion }) =>
    revision === "2025-03-26" && requestedVersion === revision,
  handlers: {
    async "tools/list"({ earlierRequests, sendRequests }) {
      if (earlierRequests === 0)
        await sendRequests(["a", "b"].map((id) => ({ id, method: "ping" })));
      return undefined;
    },
  },
};

const rounds: Scenario = {
  name: SCENARIO_NAMES.rounds,
  when: stateless,
  handlers: {
    "tools/call"(request) {
      const asked = inputRequestsFor(request).map(([name, inputRequest]) => [
        `${name} ${request.earlierRequests}`,
        inputRequest,
      ]);
      const inputRequests = asked.length > 0 ? Object.fromEntries(asked) : undefined;
      const next = [
        { inputRequests, requestState: OPAQUE },
        inputRequests && { inputRequests },
        { requestState: "0" },
      ].filter((one) => one)[request.earlierRequests];
      const goesOn = request.earlierRequests === 0 || request.params.name !== "second";
      return next && goesOn ? { resultType: "input_required", ...next } : undefined;
    },
  },
};

const HEADER_ARGUMENTS = {
  region: "west",
  greeting: " Hello, 世界",
  literal: "=?base64?x?=",
  count: 42,
  dry: false,
};

const headers: Scenario = {
  name: SCENARIO_NAMES.headers,
  when: (profile) => stateless(profile) && profile.transport === "http",
  handlers: {
    "tools/list"() {
      const properties = Object.entries(HEADER_ARGUMENTS).map(([name, value]) => {
        const type = typeof value === "number" ? "integer" : typeof value;
        return [name, { type, default: value, "x-mcp-header": name }];
      });
      const absent = { type: "string", "x-mcp-header": "Absent" };
      const invalid = { list: { type: "array", "x-mcp-header": "Not a name" } };
      const inputSchema = {
        type: "object",
        properties: { ...Object.fromEntries(properties), absent },
      };
      return {
        tools: [
          ...MOCK_TOOLS.map((tool) => ({ ...tool, inputSchema })),
          { name: "naïve name", inputSchema: { type: "object" } },
          { name: "invalid", inputSchema: { type: "object", properties: invalid } },
        ],
      };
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
  when: (profile) =>
    stateless(profile) && dig(profile.capabilities, "extensions", TASKS_EXTENSION_ID),
  handlers: {
    "server/discover": () => ({
      supportedVersions: [STATELESS],
      capabilities: { tools: {}, extensions: { [TASKS_EXTENSION_ID]: {} } },
    }),
    "tools/call": ({ earlierRequests, capabilities }) =>
      earlierRequests === 0 && dig(capabilities, "extensions", TASKS_EXTENSION_ID)
        ? { resultType: "task", ...taskIn("working") }
        : undefined,
    "tasks/get": ({ earlierRequests }) =>
      earlierRequests < 2
        ? taskIn("working")
        : { ...taskIn("completed"), result: { resultType: "complete", ...MOCK_TOOL_RESULT } },
    "tasks/cancel": () => ({}),
  },
};

function unsupported({ params }: MockRequest): JsonRecord {
  const data = { supported: [NONEXISTENT.version], requested: dig(params, "_meta", META.version) };
  return { error: { code: -32022, message: "Unsupported protocol version", data } };
}

const unknownVersion: Scenario[] = [
  {
    name: SCENARIO_NAMES.unknownVersion,
    when: ({ revision, requestedVersion }) => revision === requestedVersion,
    handlers: {
      initialize: () => ({
        protocolVersion: NONEXISTENT.version,
        capabilities: { tools: {} },
        serverInfo: { name: "tenon-check", version: "1" },
      }),
    },
  },
  {
    name: SCENARIO_NAMES.unknownVersion,
    when: stateless,
    handlers: {
      "server/discover": unsupported,
      "tools/list": unsupported,
      "tools/call": unsupported,
    },
  },
];

/**
 * The scenario with nothing unusual. It shows which revisions a client supports and what it does.
 */
export const PLAIN_SCENARIO: Scenario = { name: SCENARIO_NAMES.plain };

/** The scenarios that follow the plain one. */
export const EDGE_CASE_SCENARIOS: Scenario[] = [
  pages,
  chunks,
  extras,
  questions,
  batch,
  rounds,
  headers,
  task,
  ...unknownVersion,
  { name: SCENARIO_NAMES.endedSession, when: inSession, disruption: "session ends" },
  {
    name: SCENARIO_NAMES.brokenStream,
    when: (profile) => inSession(profile) && profile.revision === "2025-11-25",
    disruption: "stream breaks",
  },
];
