// Spec: https://modelcontextprotocol.io/specification/2026-07-28/client/elicitation
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/client/sampling
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/client/roots
import {
  asText,
  dig,
  isRecord,
  members,
  objects,
  show,
  type JsonRecord,
} from "../../transcript/json.js";
import { ELICITING, HANDSHAKE, since } from "../../transcript/revisions.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { describeMiss, peerSchema } from "../json-schema.js";
import { inspectMessage } from "../shapes/inspect.js";
import { namesSecret, shapeOf } from "./common.js";
import { roundsOf } from "./rounds.js";
import { rulesOf, type Rule } from "./rule.js";
import type { View } from "./view.js";

/** A server's request for input: a JSON-RPC request, or a member of `inputRequests`. */
interface Asked {
  /** The message that carries the request. */
  at: RecordedMessage;
  params: JsonRecord;
  /** The client's capabilities at the time. */
  declared: unknown;
}

function asked(view: View, method: string): Asked[] {
  const direct = view
    .said(method)
    .map((at) => ({ at, params: at.params, declared: view.declared(at) }));
  const embedded = view.requests.flatMap((request) =>
    members(request.result?.inputRequests).flatMap(([, question]) => {
      if (dig(question, "method") !== method || request.method.startsWith("tasks/")) return [];
      const params = dig(question, "params");
      return [
        { at: request, params: isRecord(params) ? params : {}, declared: view.declared(request) },
      ];
    }),
  );
  return [...direct, ...embedded].filter(({ declared }) => declared !== undefined);
}

/** Returns the client's input responses in either era, each with the parameters of its request. */
function answers(
  view: View,
  method: string,
): { at: RecordedMessage; params: unknown; answer: unknown }[] {
  const direct = view.calls(method).map((at) => ({ at, params: at.params, answer: at.result }));
  const embedded = roundsOf(view.sessions).flatMap(({ asked: first, retry }) =>
    members(first.result?.inputRequests)
      .filter(([, question]) => dig(question, "method") === method)
      .map(([key, question]) => ({
        at: retry,
        params: dig(question, "params"),
        answer: dig(retry.params, "inputResponses", key),
      })),
  );
  return [...direct, ...embedded].filter(({ answer }) => answer !== undefined);
}

/**
 * Returns a check that the server sends this input request only to a client with the capability.
 */
function onlyIfDeclared(method: string, needs: (asked: Asked) => string[]): Rule["check"] {
  return (view, verdict) => {
    for (const question of asked(view, method)) {
      const path = needs(question);
      const actual = `${method} to a client without it`;
      verdict.expect(
        dig(question.declared, ...path),
        question.at,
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
      for (const { at, params } of asked(view, "elicitation/create")) {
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
      for (const { at, params, answer } of answers(view, "elicitation/create")) {
        const { misses } = peerSchema(dig(params, "requestedSchema"), view.revision);
        const found = dig(answer, "action") === "accept" && misses?.(dig(answer, "content") ?? {});
        if (found)
          verdict.expect(
            !found[0],
            at,
            "content that conforms",
            found[0] && describeMiss(found[0]),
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
      for (const request of view.calls("elicitation/create")) {
        const modes = dig(view.declared(request), "elicitation");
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
      for (const { at, params, declared } of asked(view, "sampling/createMessage")) {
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
      for (const { at, params } of asked(view, "sampling/createMessage")) {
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
      for (const { at, answer } of answers(view, "roots/list")) {
        const problem =
          at.response &&
          at.from === "server" &&
          inspectMessage(at.response, view.revision)?.problems[0];
        const other = objects(dig(answer, "roots")).find(
          ({ uri }) => !asText(uri).startsWith("file://"),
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
      for (const request of view.calls("roots/list")) {
        if (dig(view.declared(request), "roots")) continue;
        verdict.expect(request.error?.code === -32601, request, "error -32601");
      }
    },
  },
]);
