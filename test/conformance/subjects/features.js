// What the model server offers. `fault.omits` names a duty that it neglects.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

export const TASKS = "io.modelcontextprotocol/tasks";
export const LEVELS = "debug info notice warning error critical alert emergency".split(" ");
export const refusal = (code, message, data) => ({ refusal: { code, message, data } });
const text = (text, more) => ({ content: [{ type: "text", text }], ...more });

const QUESTIONS = {
  roots: { method: "roots/list" },
  sampling: {
    method: "sampling/createMessage",
    params: { messages: [{ role: "user", content: { type: "text", text: "Hi" } }], maxTokens: 9 },
  },
  elicitation: {
    method: "elicitation/create",
    params: {
      message: "Name?",
      requestedSchema: { type: "object", properties: { name: { type: "string" } } },
    },
  },
};

const word = { type: "string", maxLength: 20, "x-mcp-header": "Word" };
const ECHO = { type: "object", properties: { word }, required: ["word"] };

/** The state and the handlers of one server. */
export function features(omits, announce) {
  const tasks = new Map();
  let grown = false;

  async function ask({ params, declared, stateless, request, revision }) {
    const kinds = Object.keys(QUESTIONS).filter(
      (kind) =>
        (declared[kind] || omits === kind) && (kind !== "elicitation" || revision >= "2025-06-18"),
    );
    if (!stateless) {
      for (const kind of kinds) await request(QUESTIONS[kind]);
      return text("Answered.");
    }
    if (kinds.length === 0)
      return refusal(-32021, "No way to ask", { requiredCapabilities: { roots: {} } });
    if (kinds.every((kind) => params.inputResponses?.[kind])) return text("Answered.");
    const inputRequests = Object.fromEntries(kinds.map((kind) => [kind, QUESTIONS[kind]]));
    return { resultType: "input_required", inputRequests, requestState: "asked" };
  }

  const tools = {
    echo({ params: { arguments: { word } = {} }, revision }) {
      const valid = typeof word === "string" && word.length <= 20;
      if (!valid && omits !== "validation") return text("Bad word.", { isError: true });
      const value = { word: String(word) };
      return text(JSON.stringify(value), revision >= "2025-06-18" && { structuredContent: value });
    },
    media({ log }) {
      log("info");
      log("error");
      const resource = { uri: "note://first", mimeType: "text/plain", text: "é" };
      return {
        content: [
          { type: "image", data: "AAAA", mimeType: "image/png" },
          { type: "resource", resource },
        ],
      };
    },
    async work({ progress, cancelled }) {
      for (let step = 1; step <= 4 && !cancelled(); step++) {
        progress(step);
        await sleep(40);
      }
      return text("Done.");
    },
    ask,
    fail: () => text("It failed.", { isError: true }),
    export({ declared }) {
      if (!declared.extensions?.[TASKS] && omits !== "task negotiation") return text("Exported.");
      const now = new Date().toISOString();
      const task = { taskId: randomUUID(), createdAt: now, lastUpdatedAt: now, ttlMs: null };
      tasks.set(task.taskId, {
        ...task,
        status: "input_required",
        inputRequests: { a: QUESTIONS.roots },
      });
      return { resultType: "task", ...task, status: "working" };
    },
    grow() {
      grown = true;
      announce();
      return text("Grown.");
    },
  };

  function page({ params: { cursor } }, member, all, made) {
    if (cursor !== undefined && cursor !== "rest" && omits !== "cursors")
      return refusal(-32602, "Bad cursor");
    const whole = grown ? [...all, made] : all;
    const more = cursor === undefined && whole.length > 4;
    return {
      [member]: cursor ? whole.slice(4) : whole.slice(0, 4),
      ...(more && { nextCursor: "rest" }),
    };
  }

  const onTask =
    (act) =>
    ({ params, declared }) => {
      if (!declared.extensions?.[TASKS] && omits !== "task capability") {
        return refusal(-32021, "No tasks", {
          requiredCapabilities: { extensions: { [TASKS]: {} } },
        });
      }
      return tasks.has(params.taskId)
        ? act(tasks.get(params.taskId), params)
        : refusal(-32602, "No such task");
    };
  function end(task, outcome) {
    if (task.status === "input_required" || omits === "finality") {
      Object.assign(task, { inputRequests: undefined, result: undefined }, outcome);
    }
    return {};
  }

  const anything = { type: "object" };
  const contents = {
    "note://first": { text: "é" },
    "note://bytes": { blob: "AAAA" },
    "note://made": { text: "" },
  };
  return {
    "tools/list": (call) =>
      page(
        call,
        "tools",
        Object.keys(tools).map((name) => ({
          name,
          inputSchema: name === "echo" ? ECHO : anything,
          ...(name === "echo" &&
            call.revision >= "2025-06-18" && {
              outputSchema: { ...ECHO, properties: { word: { type: "string" } } },
            }),
          annotations: { readOnlyHint: name !== "grow", openWorldHint: false },
        })),
        { name: "made", inputSchema: anything },
      ),
    "tools/call": (call) =>
      Object.hasOwn(tools, call.params.name)
        ? tools[call.params.name](call)
        : refusal(-32602, "No such tool"),
    "prompts/list": (call) =>
      page(call, "prompts", [{ name: "greet", arguments: [{ name: "who", required: true }] }], {
        name: "made",
      }),
    "prompts/get": ({ params }) =>
      params.name === "greet" && params.arguments?.who
        ? { messages: [{ role: "user", content: { type: "text", text: "Hi" } }] }
        : refusal(-32602, params.name === "greet" ? "No who" : "No such prompt"),
    "resources/list": (call) =>
      page(
        call,
        "resources",
        [
          {
            uri: "note://first",
            name: "first",
            annotations: { lastModified: "2026-01-01T00:00:00Z" },
          },
          { uri: "note://bytes", name: "bytes", icons: [{ src: "data:image/png;base64,AAAA" }] },
        ],
        { uri: "note://made", name: "made" },
      ),
    "resources/templates/list": () => ({
      resourceTemplates: [{ uriTemplate: "note://{name}", name: "any" }],
    }),
    "resources/read"({ params: { uri }, stateless }) {
      if (typeof uri !== "string") return refusal(-32602, "No URI");
      if (contents[uri]) return { contents: [{ uri, ...contents[uri] }] };
      return refusal(stateless ? -32602 : -32002, "No such resource");
    },
    "completion/complete": ({ params: { ref } }) =>
      ref?.name === "greet" || ref?.uri
        ? { completion: { values: ["first"], total: 1, hasMore: false } }
        : refusal(-32602, "No such prompt"),
    "tasks/get": onTask((task) => task),
    "tasks/update": onTask((task, { inputResponses }) =>
      inputResponses?.a
        ? end(task, {
            status: "completed",
            result: { resultType: "complete", ...text("Exported.") },
          })
        : {},
    ),
    "tasks/cancel": onTask((task) => end(task, { status: "cancelled" })),
  };
}
