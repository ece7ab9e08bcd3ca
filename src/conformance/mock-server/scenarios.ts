import { dig, type JsonRecord } from "../../transcript/json.js";
import { NONEXISTENT, NONEXISTENT_VERSIONS } from "../../transcript/nonexistent.js";
import { META, STATELESS } from "../../transcript/revisions.js";
import { SCENARIO_NAMES } from "../scenario-names.js";
import { HEADER_SCENARIOS } from "./header-scenarios.js";
import { isHandshakeRun, isSessionRun, isStatelessRun, OPAQUE_TEXT } from "./profiles.js";
import { QUESTION_SCENARIOS } from "./question-scenarios.js";
import { RESULT_SCENARIOS } from "./result-scenarios.js";
import { MOCK_TOOL_RESULT, MOCK_TOOLS, type MockRequest, type Scenario } from "./server.js";

const PAGES = new Map<unknown, JsonRecord>([
  [undefined, { tools: MOCK_TOOLS.slice(0, 1), nextCursor: "007" }],
  ["007", { tools: [], nextCursor: OPAQUE_TEXT }],
  [OPAQUE_TEXT, { tools: [], nextCursor: "" }],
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
  stderr: "Error: this line of standard error is only a test.",
  endpoint: "no deletion",
  handlers: {
    "tools/list": async (request) => ({ ...(await sendExtras(request)), tools: MOCK_TOOLS }),
    "tools/call": async (request) => ({ ...(await sendExtras(request)), ...MOCK_TOOL_RESULT }),
  },
};

/** A client whose timeout is shorter than the stall shows how it cancels. */
const slowCall = (when: Scenario["when"]): Scenario => ({
  name: SCENARIO_NAMES.slowCall,
  when,
  once: true,
  handlers: {
    "tools/call": async ({ earlierRequests, stall }) =>
      void (earlierRequests === 0 && (await stall())),
  },
});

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

function unsupported({ params }: MockRequest): JsonRecord {
  const data = { supported: [NONEXISTENT.version], requested: dig(params, "_meta", META.version) };
  return { error: { code: -32022, message: "Unsupported protocol version", data } };
}

const versions: Scenario[] = [
  ...NONEXISTENT_VERSIONS.map((protocolVersion): Scenario => ({
    name: SCENARIO_NAMES.unknownVersion,
    when: ({ revision, requestedVersion }) => revision === requestedVersion,
    handlers: {
      initialize: () => ({
        protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: "tenon-check", version: "1" },
      }),
    },
  })),
  {
    name: SCENARIO_NAMES.unknownVersion,
    when: isStatelessRun,
    handlers: {
      "server/discover": unsupported,
      "tools/list": unsupported,
      "tools/call": unsupported,
    },
  },
  {
    name: SCENARIO_NAMES.moreVersions,
    when: isStatelessRun,
    handlers: {
      "server/discover": () => ({
        supportedVersions: [NONEXISTENT.version, STATELESS, NONEXISTENT.ancientVersion],
        capabilities: { tools: {} },
      }),
    },
  },
  {
    name: SCENARIO_NAMES.plainRefusal,
    when: ({ probed, transport }) => probed && transport === "http",
    once: true,
    endpoint: "plain refusal",
  },
];

/**
 * The scenario with nothing unusual. It shows which revisions a client supports and what it does.
 */
export const PLAIN_SCENARIO: Scenario = { name: SCENARIO_NAMES.plain };

/** The scenarios that follow the plain one. */
export const EDGE_CASE_SCENARIOS: Scenario[] = [
  slowCall(isStatelessRun),
  slowCall(isHandshakeRun),
  pages,
  chunks,
  extras,
  batch,
  ...QUESTION_SCENARIOS,
  ...HEADER_SCENARIOS,
  ...RESULT_SCENARIOS,
  ...versions,
  {
    name: SCENARIO_NAMES.bareServer,
    when: isHandshakeRun,
    once: true,
    capabilities: { tools: {} },
    endpoint: "no sessions",
  },
  { name: SCENARIO_NAMES.endedSession, when: isSessionRun, sessionEndsAt: "tools/list" },
  {
    name: SCENARIO_NAMES.endedSession,
    when: isSessionRun,
    once: true,
    sessionEndsAt: "tools/call",
  },
  {
    name: SCENARIO_NAMES.brokenStream,
    when: (profile) => isSessionRun(profile) && profile.revision === "2025-11-25",
    endpoint: "stream breaks",
  },
];
