import { dig, type JsonRecord } from "../../transcript/json.js";
import { MADE_UP } from "../../transcript/made-up.js";
import { META, SESSIONS, STATELESS, TASKS } from "../../transcript/revisions.js";
import { SCENES } from "../scene-names.js";
import { DONE, TOOLS, type Cue, type Habits, type Scene } from "./play.js";

/** Text that changes if it is trimmed, parsed, re-encoded or cut inside a character. */
const OPAQUE = ' {"b": 1.0, "a":"é+退款/🪵=="} %41 ';
const POLL_MS = 250;

const stateless = ({ revision }: Habits): boolean => revision === STATELESS;
const inSession = ({ revision, transport }: Habits): boolean =>
  transport === "http" && SESSIONS.includes(revision);

const QUESTIONS: Record<string, JsonRecord> = {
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
function questionsFor({ declared, revision }: Cue): [string, JsonRecord][] {
  const modes = dig(declared, "elicitation");
  const noForms = revision < "2025-06-18" || (dig(modes, "url") && !dig(modes, "form"));
  return Object.entries(QUESTIONS).filter(
    ([name]) => dig(declared, name) && !(name === "elicitation" && noForms),
  );
}

const PAGES = new Map<unknown, JsonRecord>([
  [undefined, { tools: TOOLS.slice(0, 1), nextCursor: "007" }],
  ["007", { tools: [], nextCursor: OPAQUE }],
  [OPAQUE, { tools: [], nextCursor: "" }],
  ["", { tools: TOOLS.slice(1) }],
]);

const pages: Scene = {
  name: SCENES.pages,
  answers: {
    "tools/list": ({ params }) =>
      PAGES.get(params.cursor) ?? { error: { code: -32602, message: "Invalid cursor" } },
  },
};

const chunks: Scene = {
  name: SCENES.chunks,
  inPieces: true,
  answers: {
    "tools/list": ({ params }) =>
      params.cursor === undefined ? { nextCursor: "é退款🪵", tools: TOOLS } : { tools: [] },
    "tools/call": () => ({
      content: [...DONE.content, { type: "text", text: "é".repeat(150_000) }],
    }),
  },
};

async function chatter({ notify, params, revision }: Cue): Promise<JsonRecord> {
  const progressToken = dig(params, "_meta", "progressToken");
  await notify(MADE_UP.notification);
  if (revision !== STATELESS || dig(params, "_meta", META.logLevel)) {
    await notify("notifications/message", { level: "emergency", data: { only: "a test" } });
  }
  if (progressToken !== undefined)
    await notify("notifications/progress", { progressToken, progress: 0.5 });
  return { "com.example.tenon-check/extra": [null] };
}

const extras: Scene = {
  name: SCENES.extras,
  answers: {
    "tools/list": async (cue) => ({ ...(await chatter(cue)), tools: TOOLS }),
    "tools/call": async (cue) => ({ ...(await chatter(cue)), ...DONE }),
  },
};

const questions: Scene = {
  name: SCENES.questions,
  when: (habits) => !stateless(habits),
  answers: {
    async "tools/list"({ id, turn, ask }) {
      if (turn > 0) return undefined;
      // Each side has its own ids. The first ping reuses the client's id, but is not a response.
      const pings = [...new Set([id, 0, "1001"])].map((own) => ask({ id: own, method: "ping" }));
      await Promise.all([...pings, ask({ id: "unknown", method: MADE_UP.method })]);
      return undefined;
    },
    async "tools/call"(cue) {
      const asked = cue.turn === 0 ? questionsFor(cue) : [];
      await Promise.all(asked.map(([id, question]) => cue.ask({ id, ...question })));
      return undefined;
    },
  },
};

const batch: Scene = {
  name: SCENES.batch,
  when: ({ revision, asked }) => revision === "2025-03-26" && asked === revision,
  answers: {
    async "tools/list"({ turn, ask }) {
      if (turn === 0) await ask(["a", "b"].map((id) => ({ id, method: "ping" })));
      return undefined;
    },
  },
};

const rounds: Scene = {
  name: SCENES.rounds,
  when: stateless,
  answers: {
    "tools/call"(cue) {
      const asked = questionsFor(cue).map(([name, question]) => [`${name} ${cue.turn}`, question]);
      const inputRequests = asked.length > 0 ? Object.fromEntries(asked) : undefined;
      const asking = [
        { inputRequests, requestState: OPAQUE },
        inputRequests && { inputRequests },
        { requestState: "0" },
      ].filter((round) => round)[cue.turn];
      const goesOn = cue.turn === 0 || cue.params.name !== "second";
      return asking && goesOn ? { resultType: "input_required", ...asking } : undefined;
    },
  },
};

const MARKED = {
  region: "west",
  greeting: " Hello, 世界",
  literal: "=?base64?x?=",
  count: 42,
  dry: false,
};

const headers: Scene = {
  name: SCENES.headers,
  when: (habits) => stateless(habits) && habits.transport === "http",
  answers: {
    "tools/list"() {
      const properties = Object.entries(MARKED).map(([name, value]) => {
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
          ...TOOLS.map((tool) => ({ ...tool, inputSchema })),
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

const task: Scene = {
  name: SCENES.task,
  when: (habits) => stateless(habits) && dig(habits.declared, "extensions", TASKS),
  answers: {
    "server/discover": () => ({
      supportedVersions: [STATELESS],
      capabilities: { tools: {}, extensions: { [TASKS]: {} } },
    }),
    "tools/call": ({ turn, declared }) =>
      turn === 0 && dig(declared, "extensions", TASKS)
        ? { resultType: "task", ...taskIn("working") }
        : undefined,
    "tasks/get": ({ turn }) =>
      turn < 2
        ? taskIn("working")
        : { ...taskIn("completed"), result: { resultType: "complete", ...DONE } },
    "tasks/cancel": () => ({}),
  },
};

function unsupported({ params }: Cue): JsonRecord {
  const data = { supported: [MADE_UP.version], requested: dig(params, "_meta", META.version) };
  return { error: { code: -32022, message: "Unsupported protocol version", data } };
}

const unknownVersion: Scene[] = [
  {
    name: SCENES.unknownVersion,
    when: ({ revision, asked }) => revision === asked,
    answers: {
      initialize: () => ({
        protocolVersion: MADE_UP.version,
        capabilities: { tools: {} },
        serverInfo: { name: "tenon-check", version: "1" },
      }),
    },
  },
  {
    name: SCENES.unknownVersion,
    when: stateless,
    answers: {
      "server/discover": unsupported,
      "tools/list": unsupported,
      "tools/call": unsupported,
    },
  },
];

/**
 * The scenario with nothing unusual. It shows which revisions a client supports and what it does.
 */
export const PLAIN: Scene = { name: SCENES.plain };

/** The scenarios that follow the plain one. */
export const AWKWARD: Scene[] = [
  pages,
  chunks,
  extras,
  questions,
  batch,
  rounds,
  headers,
  task,
  ...unknownVersion,
  { name: SCENES.endedSession, when: inSession, mishap: "session ends" },
  {
    name: SCENES.brokenStream,
    when: (habits) => inSession(habits) && habits.revision === "2025-11-25",
    mishap: "stream breaks",
  },
];
