// Spec: https://modelcontextprotocol.io/specification/2026-07-28/client/sampling
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/client/roots
import { dig, objects, show, stringOrJson, type JsonRecord } from "../../transcript/json.js";
import { HANDSHAKE, since } from "../../transcript/revisions.js";
import { inspectMessage } from "../shapes/inspect.js";
import { shapeOf } from "./common.js";
import { inputRequestsOf, inputResponsesOf, onlyIfDeclared } from "./input-requests.js";
import { rulesOf } from "./rule.js";

const blocksOf = (message: JsonRecord): JsonRecord[] => objects([message.content].flat());
const idsOf = (message: JsonRecord | undefined, type: string, member: string): string =>
  blocksOf(message ?? {})
    .filter((block) => block.type === type)
    .map((block) => show(block[member]))
    .sort()
    .join();

/** The rules on sampling. */
export const samplingRules = rulesOf("sampling", {}, [
  {
    id: "sampling.shape",
    level: "must",
    side: "both",
    revisions: HANDSHAKE,
    says: "A sampling request has messages and `maxTokens`; its answer has a role, content and a model.",
    fix: "Give the request `messages` and `maxTokens`, and give the answer a role, a model and the revision's form of content.",
    harm: "breaks",
    check: shapeOf("sampling/createMessage"),
  },
  {
    id: "sampling.declared",
    level: "should",
    mustSince: "2025-06-18",
    says: "A server asks for sampling, or for sampling with tools, only if the client declared it.",
    fix: "Test `sampling`, and `sampling.tools` if the request has tools, for the client that is being served.",
    harm: "breaks",
    check: onlyIfDeclared("sampling/createMessage", ({ params }) =>
      params.tools || params.toolChoice ? ["sampling", "tools"] : ["sampling"],
    ),
  },
  {
    id: "sampling.context-declared",
    level: "should",
    revisions: since("2025-11-25"),
    says: "A server asks for context to be included only if the client declared it.",
    fix: "Leave `includeContext` out.",
    check(view, verdict) {
      for (const { at, params, declared } of inputRequestsOf(view, "sampling/createMessage")) {
        const holds =
          (params.includeContext ?? "none") === "none" || dig(declared, "sampling", "context");
        verdict.expect(holds, at, 'the capability "sampling.context"', show(params.includeContext));
      }
    },
  },
  {
    id: "sampling.undeclared-tools",
    level: "must",
    side: "client",
    revisions: since("2025-11-25", "2025-11-25"),
    says: "A client that did not declare `sampling.tools` answers a request that has tools with an error.",
    fix: "Refuse a request that has `tools` or `toolChoice`, or declare `sampling.tools`.",
    check(view, verdict) {
      for (const request of view.answered("sampling/createMessage")) {
        const { tools, toolChoice } = request.params;
        if (!(tools ?? toolChoice) || dig(view.clientCapabilities(request), "sampling", "tools"))
          continue;
        verdict.expect(request.error, request, "an error");
      }
    },
  },
  {
    id: "sampling.tool-results",
    level: "must",
    revisions: since("2025-11-25"),
    says: "Each use of a tool is followed at once by a message that holds its result and nothing else.",
    fix: "Answer every `tool_use` of a message, in one user message that has nothing else.",
    harm: "breaks",
    check(view, verdict) {
      for (const { at, params } of inputRequestsOf(view, "sampling/createMessage")) {
        const messages = objects(params.messages);
        const kinds = messages.flatMap(blocksOf).map(({ type }) => type);
        if (!kinds.includes("tool_use") && !kinds.includes("tool_result")) continue;
        const broken = [...messages, {}].findIndex((message, index) => {
          const results = idsOf(message, "tool_result", "toolUseId");
          const mixed = results && blocksOf(message).some(({ type }) => type !== "tool_result");
          return mixed || results !== idsOf(messages[index - 1], "tool_use", "id");
        });
        verdict.expect(
          broken === -1,
          at,
          "uses and results in pairs",
          `a mismatch at message ${broken}`,
        );
      }
    },
  },
]);

/** The rules on roots. */
export const rootRules = rulesOf("roots", {}, [
  {
    id: "roots.declared",
    level: "should",
    mustSince: "2025-06-18",
    says: "A server asks for roots only if the client declared them.",
    fix: "Test the `roots` capability of the client that is being served.",
    harm: "breaks",
    check: onlyIfDeclared("roots/list", () => ["roots"]),
  },
  {
    id: "roots.file-uris",
    level: "must",
    side: "client",
    says: "The answer to `roots/list` is a list of roots, each with a `file://` URI.",
    fix: "Convert each path with your language's function for file URLs.",
    harm: "breaks",
    check(view, verdict) {
      for (const { at, answer } of inputResponsesOf(view, "roots/list")) {
        const problem =
          at.response &&
          at.from === "server" &&
          inspectMessage(at.response, view.revision)?.problems[0];
        const other = objects(dig(answer, "roots")).find(
          ({ uri }) => !stringOrJson(uri).startsWith("file://"),
        );
        verdict.expect(
          !problem && !other,
          at,
          "roots with file:// URIs",
          show(other?.uri ?? answer),
        );
      }
    },
  },
  {
    id: "roots.not-found",
    level: "should",
    side: "client",
    revisions: HANDSHAKE,
    says: "A client without roots answers `roots/list` with error -32601.",
    fix: "Register the handler only when you declare `roots`.",
    check(view, verdict) {
      for (const request of view.answered("roots/list")) {
        if (dig(view.clientCapabilities(request), "roots")) continue;
        verdict.expect(request.error?.code === -32601, request, "error -32601");
      }
    },
  },
]);
