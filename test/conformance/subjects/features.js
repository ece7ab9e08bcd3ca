// What the model server offers. `fault.omits` names a duty that it neglects.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { ask, ROOTS } from "./questions.js";
import { failure, refusal, text } from "./protocol.js";
import { conforms } from "./schema.js";

export const TASKS = "io.modelcontextprotocol/tasks";
export const LEVELS = "debug info notice warning error critical alert emergency".split(" ");

const ANYTHING = { type: "object" };
const word = { type: "string", maxLength: 20, "x-mcp-header": "Word" };
const count = { type: "integer", "x-mcp-header": "Count" };
const loud = { type: "boolean", "x-mcp-header": "Loud" };
const ECHOED = { type: "object", properties: { word: { type: "string" } }, required: ["word"] };

/** The schemas of the tools that take arguments. */
export const INPUT_SCHEMAS = new Map([
  ["echo", { type: "object", properties: { word, count, loud }, required: ["word"] }],
  ["ask", { type: "object", properties: { urgent: { type: "boolean" } } }],
]);

/** The URIs of the resources that `grow` updates. The first is a prefix of the second. */
export const UPDATED_URIS = ["note://first", "note://first.png"];

/** The state and the handlers of one server. If a fault names `tools`, only those are listed. */
export function features({ omits, tools: listed }, announce) {
  const tasks = new Map();
  let grown = false;

  const tools = {
    echo({ params: { arguments: { word } = {} }, revision }) {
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
    async work(call) {
      for (let step = 1; step <= 4; step++) {
        if (call.cancelled() || call.isAborted) return failure("Cancelled.");
        call.progress(step);
        await sleep(40);
      }
      return text("Done.");
    },
    ask: (call) => ask(call, omits),
    fail: () => failure("It failed."),
    export({ declared }) {
      if (!declared.extensions?.[TASKS] && omits !== "task negotiation") return text("Exported.");
      const now = new Date().toISOString();
      const task = { taskId: randomUUID(), createdAt: now, lastUpdatedAt: now, ttlMs: null };
      tasks.set(task.taskId, {
        ...task,
        status: "input_required",
        inputRequests: { a: ROOTS },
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

  const contents = {
    "note://first": { text: "é" },
    "note://first.png": { blob: "AAAA" },
    "note://made": { text: "" },
  };
  return {
    "tools/list": (call) =>
      page(
        call,
        "tools",
        (listed ?? Object.keys(tools)).map((name) => ({
          name,
          inputSchema: INPUT_SCHEMAS.get(name) ?? ANYTHING,
          ...(name === "echo" && call.revision >= "2025-06-18" && { outputSchema: ECHOED }),
          annotations: { readOnlyHint: name !== "grow", openWorldHint: false },
        })),
        { name: "made", inputSchema: ANYTHING },
      ),
    "tools/call"(call) {
      const { name, arguments: args = {} } = call.params;
      if (grown && name === "made") return text("Made.");
      if (!Object.hasOwn(tools, name)) return refusal(-32602, "No such tool");
      const isValid = conforms(INPUT_SCHEMAS.get(name) ?? ANYTHING, args);
      return isValid || omits === "validation" ? tools[name](call) : failure("Bad word.");
    },
    "prompts/list": (call) =>
      page(call, "prompts", [{ name: "greet", arguments: [{ name: "who", required: true }] }], {
        name: "made",
      }),
    "prompts/get": ({ params }) =>
      params.name === "greet" && typeof params.arguments?.who === "string"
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
          {
            uri: "note://first.png",
            name: "bytes",
            icons: [{ src: "data:image/png;base64,AAAA" }],
          },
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
    "completion/complete"({ params: { ref, argument } }) {
      if (!argument) return refusal(-32602, "No argument");
      if (ref?.name !== "greet" && !ref?.uri) return refusal(-32602, "No such prompt");
      return { completion: { values: ["first"], total: 1, hasMore: false } };
    },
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
