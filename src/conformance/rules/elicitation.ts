// Spec: https://modelcontextprotocol.io/specification/2026-07-28/client/elicitation
import {
  dig,
  members,
  objects,
  show,
  stringOrJson,
  type JsonRecord,
} from "../../transcript/json.js";
import { ELICITING, since } from "../../transcript/revisions.js";
import { describeSchemaViolation, peerSchema } from "../json-schema.js";
import { neverFetches } from "./client-steps.js";
import { namesSecret, shapeOf } from "./common.js";
import { inputRequestsOf, inputResponsesOf, onlyIfDeclared } from "./input-requests.js";
import { rulesOf } from "./rule.js";

/** Returns the capability that an elicitation needs. An empty `elicitation` declares forms. */
export function modeNeeded({ mode }: JsonRecord, declared: unknown): string[] {
  if (mode === "url") return ["elicitation", "url"];
  return dig(declared, "elicitation", "url") ? ["elicitation", "form"] : ["elicitation"];
}

/** The rules on elicitation. */
export const elicitationRules = rulesOf("elicitation", { revisions: ELICITING }, [
  {
    id: "elicitation.shape",
    level: "must",
    side: "both",
    revisions: since("2025-06-18", "2025-11-25"),
    says: "A question has a message and a flat schema or a URL; its answer has an action.",
    fix: "Use a flat schema of strings, numbers, booleans and enums, in the forms that the revision has.",
    harm: "breaks",
    check: shapeOf("elicitation/create", "notifications/elicitation/complete"),
  },
  {
    id: "elicitation.declared",
    level: "must",
    says: "A server elicits only in a mode that the client declared.",
    fix: "Test the mode's own capability; an empty `elicitation` declares only forms.",
    harm: "breaks",
    check: onlyIfDeclared("elicitation/create", ({ params, declared }) =>
      modeNeeded(params, declared),
    ),
  },
  {
    id: "elicitation.safe-url",
    level: "should",
    revisions: since("2025-11-25"),
    says: "A question's URL is HTTPS and holds no credentials, and a form's message holds no link.",
    fix: "Use URL mode with an HTTPS page that identifies the user by itself.",
    check(view, verdict) {
      for (const { at, params } of inputRequestsOf(view, "elicitation/create")) {
        const url =
          typeof params.url === "string" && URL.canParse(params.url) && new URL(params.url);
        if (params.mode !== "url") {
          verdict.expect(
            !/\bhttps?:\/\/\w/.test(stringOrJson(params.message)),
            at,
            "no link in a form",
            show(params.message),
          );
        } else if (url) {
          const isLocal = /^(localhost|127\.[\d.]+|\[::1\])$|\.(localhost|test)$/.test(
            url.hostname,
          );
          verdict.expect(
            url.protocol === "https:" || isLocal,
            at,
            "an HTTPS URL",
            show(url.origin),
          );
          const secret = url.password ? "password" : [...url.searchParams.keys()].find(namesSecret);
          verdict.expect(!secret, at, "no credentials in the URL", `one with ${show(secret)}`);
        }
      }
    },
  },
  {
    id: "elicitation.complete-own",
    level: "must",
    revisions: since("2025-11-25", "2025-11-25"),
    says: "A completion goes only to the client that was asked, and names the id of that question.",
    fix: "Remember which session was given each `elicitationId`, and notify only that one.",
    check({ sessions }, verdict) {
      for (const { messages } of sessions) {
        const asked = new Set<unknown>();
        for (const message of messages.filter(({ from }) => from === "server")) {
          const { method, params, body } = message;
          if (method === "notifications/elicitation/complete")
            verdict.expect(
              asked.has(params.elicitationId),
              message,
              "the id of a question to this client",
              show(params.elicitationId),
            );
          else
            for (const one of [params, ...objects(dig(body, "error", "data", "elicitations"))])
              asked.add(one.elicitationId);
        }
      }
    },
  },
  {
    id: "elicitation.no-secrets",
    level: "must",
    says: "A form does not ask for a password, a key, a token or a card number.",
    fix: "Ask for the secret on a page of your own, in URL mode.",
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
    fix: "Convert the fields to their types, and validate them before you answer.",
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
    fix: "Check the mode against your capabilities before you call the handler.",
    check(view, verdict) {
      for (const request of view.answered("elicitation/create")) {
        const declared = view.clientCapabilities(request);
        if (!dig(declared, "elicitation") || dig(declared, ...modeNeeded(request.params, declared)))
          continue;
        verdict.expect(request.error?.code === -32602, request, "error -32602");
      }
    },
  },
  {
    id: "elicitation.url-answer",
    level: "should",
    side: "client",
    revisions: since("2025-11-25"),
    says: "The answer to a question in URL mode has no `content`.",
    fix: "Answer with the action alone.",
    check(view, verdict) {
      for (const { at, params, answer } of inputResponsesOf(view, "elicitation/create")) {
        if (dig(params, "mode") !== "url") continue;
        verdict.expect(
          members(dig(answer, "content")).length === 0,
          at,
          "no content",
          show(answer),
        );
      }
    },
  },
  {
    id: "elicitation.client-no-fetch",
    level: "must",
    side: "client",
    revisions: since("2025-11-25"),
    says: "A client leaves the URL of a question to the user's browser, and does not fetch it itself.",
    fix: "Show the URL, and hand it to the browser once the user has agreed.",
    check: neverFetches("page"),
  },
]);
