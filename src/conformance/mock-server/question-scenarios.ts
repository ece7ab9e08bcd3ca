// The scenarios in which the mock server asks the client for input.
import { dig, type JsonRecord } from "../../transcript/json.js";
import { LINK_PATH, NONEXISTENT } from "../../transcript/nonexistent.js";
import { STATELESS } from "../../transcript/revisions.js";
import { SCENARIO_NAMES } from "../scenario-names.js";
import { isHandshakeRun, isStatelessRun, OPAQUE_TEXT } from "./profiles.js";
import { MOCK_TOOL_RESULT, MOCK_TOOLS, type MockRequest, type Scenario } from "./server.js";

const SAMPLING = {
  messages: [{ role: "user", content: { type: "text", text: "Hello?" } }],
  maxTokens: 20,
};

/** Returns a form whose fields are all optional. The newer revisions give defaults that are falsy. */
function form(revision: string): JsonRecord {
  const preset = (value: unknown): JsonRecord =>
    revision >= "2025-11-25" ? { default: value } : {};
  const properties = {
    sure: { type: "boolean", default: true },
    again: { type: "boolean", default: false },
    count: { type: "integer", ...preset(0) },
    note: { type: "string", ...preset("") },
  };
  return { message: "Go on?", requestedSchema: { type: "object", properties } };
}

function urlQuestion({
  origin = `https://${NONEXISTENT.domain}`,
  revision,
}: MockRequest): JsonRecord {
  const id = revision !== STATELESS && { elicitationId: "tenon-check" };
  const params = { mode: "url", message: "Only a test.", url: `${origin}${LINK_PATH}page`, ...id };
  return { method: "elicitation/create", params };
}

function takesForms({ capabilities, revision }: MockRequest): boolean {
  const modes = dig(capabilities, "elicitation");
  return Boolean(modes && revision >= "2025-06-18" && (dig(modes, "form") || !dig(modes, "url")));
}

/** Returns the input requests that the client has declared capabilities for, by capability. */
function inputRequestsFor(request: MockRequest): [string, JsonRecord][] {
  const { capabilities, revision } = request;
  const all: [declared: unknown, string, JsonRecord][] = [
    [dig(capabilities, "roots"), "roots", { method: "roots/list" }],
    [
      dig(capabilities, "sampling"),
      "sampling",
      { method: "sampling/createMessage", params: SAMPLING },
    ],
    [takesForms(request), "elicitation", { method: "elicitation/create", params: form(revision) }],
  ];
  return all.flatMap(([declared, name, inputRequest]) => (declared ? [[name, inputRequest]] : []));
}

const questions: Scenario = {
  name: SCENARIO_NAMES.questions,
  when: isHandshakeRun,
  handlers: {
    async "tools/list"({ id, earlierRequests, sendRequests, notify }) {
      if (earlierRequests > 0) return undefined;
      // Each side has its own ids. The first ping reuses the client's id, but is not a response.
      const pings = [...new Set([id, 0, "1001", 1001, ""])].map((own) =>
        sendRequests({ id: own, method: "ping" }),
      );
      await Promise.all([...pings, sendRequests({ id: "unknown", method: NONEXISTENT.method })]);
      // Likewise, this is a late cancellation of that ping, and not of the client's request.
      await notify("notifications/cancelled", { requestId: id });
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

/** The server breaks a rule here, because the spec says how a client has to answer if one does. */
const undeclared: Scenario = {
  name: SCENARIO_NAMES.undeclared,
  when: isHandshakeRun,
  once: true,
  handlers: {
    async "tools/call"(request) {
      const { capabilities, revision, earlierRequests, sendRequests } = request;
      const lacksPart = (name: string, part: string): unknown =>
        revision === "2025-11-25" && dig(capabilities, name) && !dig(capabilities, name, part);
      const tools = MOCK_TOOLS.slice(0, 1);
      const all: [applies: unknown, JsonRecord][] = [
        [!dig(capabilities, "roots"), { method: "roots/list" }],
        [lacksPart("elicitation", "url"), urlQuestion(request)],
        [
          lacksPart("elicitation", "form") && !takesForms(request),
          { method: "elicitation/create", params: form(revision) },
        ],
        [
          lacksPart("sampling", "tools"),
          { method: "sampling/createMessage", params: { ...SAMPLING, tools } },
        ],
        [
          lacksPart("sampling", "tools"),
          {
            method: "sampling/createMessage",
            params: { ...SAMPLING, toolChoice: { mode: "auto" } },
          },
        ],
      ];
      const asked = all.filter(([applies]) => applies && earlierRequests === 0);
      await Promise.all(asked.map(([, one], id) => sendRequests({ id, ...one })));
      return undefined;
    },
  },
};

const ROUND_SCHEMA = {
  type: "object",
  properties: { region: { type: "string", default: "west", "x-mcp-header": "Region" } },
};

const rounds: Scenario = {
  name: SCENARIO_NAMES.rounds,
  when: isStatelessRun,
  handlers: {
    "tools/list": () => ({
      tools: [...MOCK_TOOLS, { name: "third" }].map((tool) => ({
        ...tool,
        inputSchema: ROUND_SCHEMA,
      })),
    }),
    "tools/call"(request) {
      const asked = inputRequestsFor(request);
      /** From one round to the next, each key stands for another question. */
      const inRound = (round: number): JsonRecord | undefined =>
        asked.length === 0
          ? undefined
          : Object.fromEntries(
              asked.map(([name], at) => [`${name} 0`, asked[(at + round) % asked.length]?.[1]]),
            );
      // Keys differ only in case or in spaces, and each kind of question comes several times.
      const keys = ["Key", "key", " kéy "];
      const repeated = Object.fromEntries(
        asked.flatMap(([name, one]) => keys.map((key) => [key + name, one])),
      );
      const script = new Map<unknown, (JsonRecord | undefined)[]>([
        [
          "first",
          [
            { inputRequests: inRound(0), requestState: OPAQUE_TEXT },
            inRound(1) && { inputRequests: inRound(1) },
            { requestState: "0" },
          ],
        ],
        [
          "second",
          [
            { inputRequests: inRound(0), requestState: "" },
            {
              inputRequests: repeated,
              requestState: `{"a": 1.0, "b": "${"Z".repeat(9000)}"}`,
            },
          ],
        ],
      ]);
      const next = script.get(request.params.name)?.filter(Boolean)[request.earlierCalls];
      return next && { resultType: "input_required", ...next };
    },
  },
};

const links: Scenario = {
  name: SCENARIO_NAMES.links,
  when: ({ revision, transport }) => transport === "http" && revision >= "2025-11-25",
  handlers: {
    "tools/list"({ origin, revision }) {
      const schema = {
        type: "object",
        properties: { value: { $ref: `${origin}${LINK_PATH}schema` } },
      };
      const linked = { name: "linked", inputSchema: schema, outputSchema: schema };
      return { tools: [...MOCK_TOOLS, ...(revision === STATELESS ? [linked] : [])] };
    },
    async "tools/call"(request) {
      const { capabilities, earlierRequests, params, revision } = request;
      if (params.name === "linked") return { ...MOCK_TOOL_RESULT, structuredContent: { value: 1 } };
      if (earlierRequests > 0 || !dig(capabilities, "elicitation", "url")) return undefined;
      if (revision === STATELESS)
        return { resultType: "input_required", inputRequests: { page: urlQuestion(request) } };
      await request.sendRequests({ id: "page", ...urlQuestion(request) });
      return undefined;
    },
  },
};

/** The scenarios in which the server asks for input. */
export const QUESTION_SCENARIOS: Scenario[] = [questions, undeclared, rounds, links];
