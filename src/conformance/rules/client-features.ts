// Spec: https://modelcontextprotocol.io/specification/2026-07-28/client/elicitation
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/client/sampling
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/client/roots
import {
  dig,
  isRecord,
  members,
  objects,
  show,
  stringOrJson,
  type JsonRecord,
} from "../../transcript/json.js";
import { ELICITING, HANDSHAKE, since } from "../../transcript/revisions.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { describeSchemaViolation, peerSchema } from "../json-schema.js";
import { inspectMessage } from "../shapes/inspect.js";
import { namesSecret, shapeOf } from "./common.js";
import { retryPairsOf } from "./multi-round-trip.js";
import { rulesOf, type Rule } from "./rule.js";
import type { RuleView } from "./view.js";

/** A server's request for input: a JSON-RPC request, or a member of `inputRequests`. */
interface SentInputRequest {
  /** The message that carries the request. */
  at: RecordedMessage;
  params: JsonRecord;
  /** The client's capabilities at the time. */
  declared: unknown;
}

function inputRequestsOf(view: RuleView, method: string): SentInputRequest[] {
  const direct = view
    .sentWith(method)
    .map((at) => ({ at, params: at.params, declared: view.clientCapabilities(at) }));
  const embedded = view.requests.flatMap((request) =>
    members(request.result?.inputRequests).flatMap(([, inputRequest]) => {
      if (dig(inputRequest, "method") !== method || request.method.startsWith("tasks/")) return [];
      const params = dig(inputRequest, "params");
      return [
        {
          at: request,
          params: isRecord(params) ? params : {},
          declared: view.clientCapabilities(request),
        },
      ];
    }),
  );
  return [...direct, ...embedded].filter(({ declared }) => declared !== undefined);
}

/** Returns the client's input responses in either era, each with the parameters of its request. */
function inputResponsesOf(
  view: RuleView,
  method: string,
): { at: RecordedMessage; params: unknown; answer: unknown }[] {
  const direct = view.answered(method).map((at) => ({ at, params: at.params, answer: at.result }));
  const embedded = retryPairsOf(view.sessions).flatMap(({ original: first, retry }) =>
    members(first.result?.inputRequests)
      .filter(([, inputRequest]) => dig(inputRequest, "method") === method)
      .map(([key, inputRequest]) => ({
        at: retry,
        params: dig(inputRequest, "params"),
        answer: dig(retry.params, "inputResponses", key),
      })),
  );
  return [...direct, ...embedded].filter(({ answer }) => answer !== undefined);
}

/**
 * Returns a check that the server sends this input request only to a client with the capability.
 */
function onlyIfDeclared(
  method: string,
  needs: (asked: SentInputRequest) => string[],
): Rule["check"] {
  return (view, verdict) => {
    for (const inputRequest of inputRequestsOf(view, method)) {
      const path = needs(inputRequest);
      const actual = `${method} to a client without it`;
      verdict.expect(
        dig(inputRequest.declared, ...path),
        inputRequest.at,
        `the capability "${path.join(".")}"`,
        actual,
      );
    }
  };
}

const blocksOf = (message: JsonRecord): JsonRecord[] => objects([message.content].flat());
const idsOf = (message: JsonRecord | undefined, type: string, member: string): string =>
  blocksOf(message ?? {})
    .filter((block) => block.type === type)
    .map((block) => show(block[member]))
    .sort()
    .join();

/** The rules on elicitation. */
export const elicitationRules = rulesOf("elicitation", { revisions: ELICITING }, [
  {
    id: "elicitation.shape",
    level: "must",
    side: "both",
    revisions: since("2025-06-18", "2025-11-25"),
    says: "A question has a message and a flat schema or a URL; its answer has an action.",
    check: shapeOf("elicitation/create", "notifications/elicitation/complete"),
  },
  {
    id: "elicitation.declared",
    level: "must",
    says: "A server elicits only in a mode that the client declared.",
    check: onlyIfDeclared("elicitation/create", ({ params, declared }) => {
      if (params.mode === "url") return ["elicitation", "url"];
      return dig(declared, "elicitation", "url") ? ["elicitation", "form"] : ["elicitation"];
    }),
  },
  {
    id: "elicitation.no-secrets",
    level: "must",
    says: "A form does not ask for a password, a key, a token or a card number.",
    check(view, verdict) {
      for (const { at, params } of inputRequestsOf(view, "elicitation/create")) {
        const fields = members(dig(params, "requestedSchema", "properties"));
        const secret = fields.find(
          ([name, field]) => namesSecret(name) && dig(field, "type") === "string",
        );
        verdict.expect(!secret, at, "no secret in a form", `the field ${show(secret?.[0])}`);
      }
    },
  },
  {
    id: "elicitation.answer-conforms",
    level: "should",
    side: "client",
    says: "An accepted form's content conforms to the schema that was requested.",
    check(view, verdict) {
      for (const { at, params, answer } of inputResponsesOf(view, "elicitation/create")) {
        const { findErrors } = peerSchema(dig(params, "requestedSchema"), view.revision);
        const found =
          dig(answer, "action") === "accept" && findErrors?.(dig(answer, "content") ?? {});
        if (found)
          verdict.expect(
            !found[0],
            at,
            "content that conforms",
            found[0] && describeSchemaViolation(found[0]),
          );
      }
    },
  },
  {
    id: "elicitation.undeclared-mode",
    level: "must",
    side: "client",
    revisions: since("2025-11-25", "2025-11-25"),
    says: "A client that elicits, asked in a mode that it did not declare, answers with error -32602.",
    check(view, verdict) {
      for (const request of view.answered("elicitation/create")) {
        const modes = dig(view.clientCapabilities(request), "elicitation");
        if (request.params.mode !== "url" || !modes || dig(modes, "url")) continue;
        verdict.expect(request.error?.code === -32602, request, "error -32602");
      }
    },
  },
]);

/** The rules on sampling. */
export const samplingRules = rulesOf("sampling", {}, [
  {
    id: "sampling.shape",
    level: "must",
    side: "both",
    revisions: HANDSHAKE,
    says: "A sampling request has messages and `maxTokens`; its answer has a role, content and a model.",
    check: shapeOf("sampling/createMessage"),
  },
  {
    id: "sampling.declared",
    level: "should",
    mustSince: "2025-06-18",
    says: "A server asks for sampling, or for sampling with tools, only if the client declared it.",
    check: onlyIfDeclared("sampling/createMessage", ({ params }) =>
      params.tools || params.toolChoice ? ["sampling", "tools"] : ["sampling"],
    ),
  },
  {
    id: "sampling.context-declared",
    level: "should",
    revisions: since("2025-11-25"),
    says: "A server asks for context to be included only if the client declared it.",
    check(view, verdict) {
      for (const { at, params, declared } of inputRequestsOf(view, "sampling/createMessage")) {
        const holds =
          (params.includeContext ?? "none") === "none" || dig(declared, "sampling", "context");
        verdict.expect(holds, at, 'the capability "sampling.context"', show(params.includeContext));
      }
    },
  },
  {
    id: "sampling.tool-results",
    level: "must",
    revisions: since("2025-11-25"),
    says: "Each use of a tool is followed at once by a message that holds its result and nothing else.",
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
    check: onlyIfDeclared("roots/list", () => ["roots"]),
  },
  {
    id: "roots.file-uris",
    level: "must",
    side: "client",
    says: "The answer to `roots/list` is a list of roots, each with a `file://` URI.",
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
    check(view, verdict) {
      for (const request of view.answered("roots/list")) {
        if (dig(view.clientCapabilities(request), "roots")) continue;
        verdict.expect(request.error?.code === -32601, request, "error -32601");
      }
    },
  },
]);
