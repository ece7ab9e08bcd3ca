// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/resources
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/prompts
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/utilities/completion
import { dig, items, objects, show, stringOrJson, type JsonRecord } from "../../transcript/json.js";
import { NONEXISTENT } from "../../transcript/nonexistent.js";
import { HANDSHAKE, LIST_METHODS, MODERN, since, STATELESS } from "../../transcript/revisions.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { expectError, parentsOf, shapeCheck, shapeOf } from "./common.js";
import { announcesChangesOf, listedExist, sharedByAll, uniqueIn } from "./list-checks.js";
import { rulesOf } from "./rule.js";
import { isAfter } from "./utilities.js";
import type { RuleView } from "./view.js";

const [, PROMPTS, RESOURCES] = LIST_METHODS;

/**
 * Returns the reads of the nonexistent URI, unless the server has a template that matches any URI.
 */
function missingReads(view: RuleView): RecordedMessage[] {
  const templates = view
    .answered("resources/templates/list")
    .flatMap(({ result }) => objects(result?.resourceTemplates));
  if (templates.some(({ uriTemplate }) => stringOrJson(uriTemplate).startsWith("{"))) return [];
  return view.answered("resources/read").filter(({ params }) => params.uri === NONEXISTENT.uri);
}

const listedResources = (view: RuleView): JsonRecord[] =>
  view.answered("resources/list").flatMap(({ result }) => objects(result?.resources));

/** The rules on resources, and on the encodings that tools and prompts share with them. */
export const resourceRules = rulesOf("resources", {}, [
  {
    id: "resources.list-result",
    level: "must",
    says: "The lists of resources and templates give each a URI or template, and a name.",
    fix: "Give each item a `name`, and a `uri` or `uriTemplate`.",
    harm: "breaks",
    check: shapeOf("resources/list", "resources/templates/list"),
  },
  {
    id: "resources.read-result",
    level: "must",
    says: "`resources/read` gives contents that each have a URI, and text or a blob.",
    fix: "Return `contents` as a list whose items each have a `uri`, and `text` or `blob`.",
    harm: "breaks",
    check: shapeOf("resources/read", "resources/subscribe", "resources/unsubscribe"),
  },
  {
    id: "resources.uri",
    level: "must",
    says: "Every URI is absolute and follows RFC 3986.",
    fix: "Give the URI a scheme, and percent-encode its path.",
    harm: "breaks",
    check: shapeCheck("uri"),
  },
  {
    id: "resources.uri-template",
    level: "must",
    says: "Every URI template follows RFC 6570.",
    fix: "Write variables as `{name}`, and percent-encode the rest.",
    harm: "breaks",
    check: shapeCheck("uri-template"),
  },
  {
    id: "content.base64",
    level: "must",
    side: "both",
    says: "Images, audio and blobs are encoded in base64.",
    fix: "Use standard base64, with no `data:` prefix and no line breaks.",
    harm: "breaks",
    check: shapeCheck("base64"),
  },
  {
    id: "content.mime-type",
    level: "must",
    side: "both",
    says: "Every `mimeType` is a MIME type.",
    fix: "Give a type such as `image/png`, or leave an optional one out.",
    check: shapeCheck("mime"),
  },
  {
    id: "content.text-or-blob",
    level: "should",
    says: "A resource's contents are text or binary, not both.",
    fix: "Set `text` for text and `blob` for anything else.",
    check: shapeCheck("text-or-blob"),
  },
  {
    id: "content.timestamp",
    level: "should",
    revisions: since("2025-06-18"),
    says: "Times are given in ISO 8601.",
    fix: "Format the time like `2026-01-12T15:00:58Z`.",
    check: shapeCheck("timestamp"),
  },
  {
    id: "resources.unique-uris",
    level: "should",
    says: "No two listed resources, on whichever page, have the same URI.",
    fix: "Remove the repeated item, or mend the bounds of the pages.",
    check: uniqueIn(RESOURCES),
  },
  {
    id: "resources.listed-exist",
    level: "should",
    says: "A resource that is listed can be read.",
    fix: "Build the list and the reads from one table, and encode the URI alike in both.",
    harm: "breaks",
    check(view, verdict) {
      const uris = new Set(listedResources(view).map(({ uri }) => uri));
      const changed = view.sentWith("notifications/resources/list_changed").length > 0;
      for (const read of view.answered("resources/read")) {
        const { params, error } = read;
        if (!uris.has(params.uri) || params.requestState) continue;
        const notFound = error?.code === -32002 || error?.code === -32602;
        if (error && (!notFound || changed))
          verdict.inconclusive("A listed resource gave an error.");
        else verdict.expect(!error, read, `the contents of ${show(params.uri)}`);
      }
    },
  },
  {
    id: "resources.not-found",
    level: "should",
    mustSince: STATELESS,
    says: "A resource that does not exist gets error -32002 or, from 2026-07-28 on, -32602.",
    fix: "Answer with an error, never with empty `contents`, and choose its code by the revision.",
    check(view, verdict) {
      expectError(verdict, missingReads(view), view.revision === STATELESS ? -32602 : -32002);
      // A template may serve any value, and its code may refuse one as invalid or fail on it.
      for (const read of view.answered("resources/read")) {
        const { params, error, result } = read;
        if (!stringOrJson(params.uri).includes(NONEXISTENT.name)) continue;
        const isEmpty = Array.isArray(result?.contents) && result.contents.length === 0;
        const saysMissing = /not found|no such|unknown|not exist/i.test(show(error?.message));
        const hasOtherCode = saysMissing && error?.code !== -32002 && error?.code !== -32602;
        verdict.expect(!isEmpty && !hasOtherCode, read, "the error for a missing resource");
      }
    },
  },
  {
    id: "resources.same-for-all",
    level: "must",
    revisions: MODERN,
    says: "The set of resources does not depend on the connection or on what was asked on it.",
    fix: "Choose the resources by the caller's authorization alone.",
    check: sharedByAll(RESOURCES),
  },
  {
    id: "resources.list-changed",
    level: "should",
    says: "A server that declares `listChanged` announces a change of its resources.",
    fix: "Send `notifications/resources/list_changed` wherever a resource is added or removed.",
    check: announcesChangesOf(RESOURCES),
  },
  {
    id: "resources.updates-subscribed",
    level: "should",
    revisions: HANDSHAKE,
    says: "Updates of a resource are sent only while the client subscribes to it.",
    fix: "Keep a set of subscribed URIs for each session, and test it before each update.",
    check(view, verdict) {
      const listed = new Set(listedResources(view).map(({ uri }) => uri));
      for (const { messages } of view.sessions) {
        const subscribed = new Set<unknown>();
        let ended: RecordedMessage | undefined;
        for (const message of messages) {
          const { kind, method, params, request } = message;
          if (kind === "request" && method === "resources/subscribe") subscribed.add(params.uri);
          if (method === "resources/unsubscribe" && request?.result) {
            subscribed.delete(request.params.uri);
            ended = message;
          }
          if (method !== "notifications/resources/updated") continue;
          // An update may name a part of what was subscribed to, by a URI that does not show it.
          const isWanted = listed.has(params.uri)
            ? subscribed.has(params.uri) || parentsOf(params.uri).some((uri) => subscribed.has(uri))
            : subscribed.size > 0;
          const holds = isWanted || (ended && !isAfter(message, ended));
          verdict.expect(holds, message, "no update without a subscription", undefined, ended);
        }
      }
    },
  },
]);

/** The rules on prompts. */
export const promptRules = rulesOf("prompts", {}, [
  {
    id: "prompts.list-result",
    level: "must",
    says: "`prompts/list` gives prompts that each have a name, as do their arguments.",
    fix: "Give each prompt and each argument a `name`.",
    harm: "breaks",
    check: shapeOf("prompts/list"),
  },
  {
    id: "prompts.get-result",
    level: "must",
    says: "`prompts/get` gives messages from the user or the assistant, each with one content block.",
    fix: "Use only the roles `user` and `assistant`, with one content block in each message.",
    harm: "breaks",
    check: shapeOf("prompts/get"),
  },
  {
    id: "prompts.unique-names",
    level: "should",
    says: "No two prompts, on whichever page, have the same name.",
    fix: "Rename one of the prompts, or mend the bounds of the pages.",
    check: uniqueIn(PROMPTS),
  },
  {
    id: "prompts.listed-exist",
    level: "should",
    says: "A prompt that is listed is not refused as unknown.",
    fix: "Build the list and the dispatch from one table.",
    harm: "breaks",
    check: listedExist(PROMPTS, "prompts/get"),
  },
  {
    id: "prompts.unknown",
    level: "should",
    says: "A prompt that does not exist gets error -32602.",
    fix: "Give the dispatch a default branch that answers with -32602.",
    check(view, verdict) {
      const unknown = view
        .answered("prompts/get")
        .filter(({ params }) => params.name === NONEXISTENT.name);
      expectError(verdict, unknown, -32602);
    },
  },
  {
    id: "prompts.missing-argument",
    level: "should",
    says: "A prompt that lacks a required argument gets error -32602.",
    fix: "Check every required argument before the prompt is filled in.",
    check(view, verdict) {
      const lacking = view.answered("prompts/get").filter(({ definition, params, result }) => {
        const required = objects(definition?.arguments).filter((one) => one.required === true);
        const lacks = required.some(
          ({ name }) => dig(params, "arguments", stringOrJson(name)) === undefined,
        );
        return lacks && result?.resultType !== "input_required";
      });
      expectError(verdict, lacking, -32602);
    },
  },
  {
    id: "prompts.same-for-all",
    level: "must",
    revisions: MODERN,
    says: "The set of prompts does not depend on the connection or on what was asked on it.",
    fix: "Choose the prompts by the caller's authorization alone.",
    check: sharedByAll(PROMPTS),
  },
  {
    id: "prompts.list-changed",
    level: "should",
    says: "A server that declares `listChanged` announces a change of its prompts.",
    fix: "Send `notifications/prompts/list_changed` wherever a prompt is added or removed.",
    check: announcesChangesOf(PROMPTS),
  },
]);

/** The rules on completion. */
export const completionRules = rulesOf("completion", {}, [
  {
    id: "completion.result",
    level: "must",
    says: "`completion/complete` gives a list of strings.",
    fix: "Return `{ completion: { values: [] } }` when there is nothing to suggest.",
    harm: "breaks",
    check: shapeOf("completion/complete"),
  },
  {
    id: "completion.limit",
    level: "must",
    says: "A completion has at most 100 values.",
    fix: "Send the first 100 values, and set `hasMore`.",
    harm: "breaks",
    check: shapeCheck("completion-limit"),
  },
  {
    id: "completion.total",
    level: "should",
    says: "`total` counts at least the values given, and `hasMore` does not deny the rest.",
    fix: "Count `total` before you cut the list, and derive `hasMore` from it.",
    check(view, verdict) {
      for (const request of view.answered("completion/complete")) {
        const completion = request.result?.completion;
        const [total, hasMore] = [dig(completion, "total"), dig(completion, "hasMore")];
        const given = items(dig(completion, "values")).length;
        if (typeof total !== "number" && typeof total !== "bigint") continue;
        const holds = total === given || (total > given && hasMore !== false);
        const actual = `${given} values, total ${total}, hasMore ${show(hasMore)}`;
        verdict.expect(holds, request, "counts that agree", actual);
      }
    },
  },
  {
    id: "completion.unknown-prompt",
    level: "should",
    revisions: since("2025-03-26"),
    says: "Completion for a prompt that does not exist gets error -32602.",
    fix: "Look the prompt up before you complete its argument.",
    check(view, verdict) {
      const unknown = view.answered("completion/complete").filter(({ params, session }) => {
        return (
          dig(params, "ref", "name") === NONEXISTENT.name &&
          dig(view.serverCapabilities(session), "completions")
        );
      });
      expectError(verdict, unknown, -32602);
    },
  },
]);
