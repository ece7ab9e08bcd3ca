// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/tools
import { isDeepStrictEqual } from "node:util";
import {
  clip,
  dig,
  isRecord,
  objects,
  readJson,
  show,
  stringOrJson,
  writeJson,
} from "../../transcript/json.js";
import { NONEXISTENT } from "../../transcript/nonexistent.js";
import { LIST_METHODS, MODERN, since, STATELESS } from "../../transcript/revisions.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { group } from "../../util/group.js";
import { REDACTED } from "../../util/secret-fields.js";
import { describeSchemaViolation, peerSchema } from "../json-schema.js";
import { headerAnnotationFlaw, headerAnnotationsIn } from "../mirrored-headers.js";
import { caseOf } from "./cases.js";
import { isComplete, isRateLimit, isRefused, namesSecret, shapeOf } from "./common.js";
import { announcesChangesOf, listedExist, sharedByAll, uniqueIn } from "./list-checks.js";
import { comparableTraversals, listedTools } from "./list-traversals.js";
import { callsRefusedInput } from "./answers.js";
import { rulesOf } from "./rule.js";
import type { RuleView } from "./view.js";

const [TOOLS] = LIST_METHODS;

/**
 * Returns each tool call whose arguments can be validated, with their first error if they have one.
 */
function judgedCalls(view: RuleView): { call: RecordedMessage; violation?: string }[] {
  return view.answered("tools/call").flatMap((call) => {
    if (call.frame.text.includes(REDACTED)) return [];
    const schema = peerSchema(call.definition?.inputSchema, view.revision);
    const findErrors = schema.findErrors?.(call.params.arguments ?? {});
    // Ignoring an argument that the schema forbids is as good as refusing the call.
    const violation = findErrors?.find(({ keyword }) => keyword !== "additionalProperties");
    return !findErrors || (findErrors.length > 0 && !violation)
      ? []
      : [{ call, violation: violation && describeSchemaViolation(violation) }];
  });
}

/** Returns the calls whose result is not an error and has not been altered by redaction. */
function successes(view: RuleView): RecordedMessage[] {
  return view
    .answered("tools/call")
    .filter((call) => isComplete(call) && call.result?.isError !== true && !call.params.task)
    .filter(({ response }) => !response?.frame.text.includes(REDACTED));
}

const unknownCalls = (view: RuleView): RecordedMessage[] =>
  view.answered("tools/call").filter(({ params }) => params.name === NONEXISTENT.name);

/** The rules on tools. */
export const toolRules = rulesOf("tools", {}, [
  {
    id: "tools.list-result",
    level: "must",
    says: "`tools/list` gives tools that each have a name and an object's input schema.",
    fix: 'Give each tool a name and an `inputSchema` with `type: "object"`, and leave out members that are null.',
    harm: "breaks",
    check: shapeOf("tools/list"),
  },
  {
    id: "tools.call-result",
    level: "must",
    says: "`tools/call` gives content, of the kinds that the revision has.",
    fix: "Return `content` as a list, and turn kinds that the revision lacks into text.",
    harm: "breaks",
    check: shapeOf("tools/call"),
  },
  {
    id: "tools.name-format",
    level: "should",
    revisions: since("2025-11-25"),
    says: "A tool's name is 1 to 128 ASCII letters, digits, underscores, hyphens and dots.",
    fix: "Rename the tool, and put the readable name in `title`.",
    harm: "breaks",
    check(view, verdict) {
      for (const { tool, page } of listedTools(view)) {
        if (typeof tool.name !== "string") continue;
        verdict.expect(/^[\w.-]{1,128}$/.test(tool.name), page, "such a name", show(tool.name));
      }
    },
  },
  {
    id: "tools.unique-names",
    level: "should",
    says: "No two tools, on whichever page, have the same name.",
    fix: "Rename one of the tools, or mend the bounds of the pages.",
    harm: "breaks",
    check: uniqueIn(TOOLS),
  },
  {
    id: "tools.stable-order",
    level: "should",
    revisions: MODERN,
    says: "The same tools are listed in the same order each time.",
    fix: "Sort the tools, or keep them in the order of registration.",
    check(view, verdict) {
      const alike = comparableTraversals(view, TOOLS).flatMap((traversals) => [
        ...group(traversals, ({ set }) => set).values(),
      ]);
      for (const [one, ...others] of alike) {
        for (const { first, order } of others) {
          verdict.expect(
            order === one?.order,
            first,
            clip(one?.order ?? ""),
            clip(order),
            one?.first.response,
          );
        }
      }
    },
  },
  {
    id: "tools.same-for-all",
    level: "must",
    revisions: MODERN,
    says: "The set of tools does not depend on the connection or on what was asked on it.",
    fix: "Choose the tools by the caller's authorization alone.",
    check: sharedByAll(TOOLS),
  },
  {
    id: "tools.list-changed",
    level: "should",
    says: "A server that declares `listChanged` announces a change of its tools.",
    fix: "Send `notifications/tools/list_changed` wherever a tool is added or removed.",
    check: announcesChangesOf(TOOLS),
  },
  {
    id: "tools.header-marks",
    level: "must",
    revisions: MODERN,
    says: "`x-mcp-header` gives a unique header name to a plain string, integer or boolean property.",
    fix: "Mark only string, integer and boolean properties that are reached through `properties` alone.",
    harm: "breaks",
    check(view, verdict) {
      for (const { tool, page } of listedTools(view)) {
        if (headerAnnotationsIn(tool.inputSchema).length === 0) continue;
        const flaw = headerAnnotationFlaw(tool.inputSchema);
        verdict.expect(!flaw, page, `valid marks in ${show(tool.name)}`, flaw);
      }
    },
  },
  {
    id: "tools.header-secrets",
    level: "should",
    revisions: MODERN,
    says: "`x-mcp-header` does not mark a password, a key, a token or a card number.",
    fix: "Remove `x-mcp-header` from that parameter.",
    check(view, verdict) {
      for (const { tool, page } of listedTools(view)) {
        for (const { path = [] } of headerAnnotationsIn(tool.inputSchema)) {
          const actual = `a mark on ${show(path.join("."))} in ${show(tool.name)}`;
          verdict.expect(!namesSecret(path.at(-1) ?? ""), page, "no secret in a header", actual);
        }
      }
    },
  },
  {
    id: "tools.listed-exist",
    level: "should",
    says: "A tool that is listed is not refused as unknown.",
    fix: "Build the list and the dispatch from one table.",
    harm: "breaks",
    check: listedExist(TOOLS, "tools/call"),
  },
  {
    id: "tools.arguments-optional",
    level: "should",
    says: "A tool that can be called with empty `arguments` can be called without them.",
    fix: "Treat absent `arguments` as `{}`.",
    harm: "breaks",
    check(view, verdict) {
      const empty = successes(view).filter(({ params }) => writeJson(params.arguments) === "{}");
      const served = new Map(empty.map((call) => [call.params.name, call]));
      for (const call of view.answered("tools/call")) {
        const counterpart = served.get(call.params.name);
        if (!counterpart || call.params.arguments !== undefined || isRateLimit(call)) continue;
        verdict.expect(!isRefused(call), call, "the same as for {}", undefined, counterpart);
      }
    },
  },
  {
    id: "tools.unknown-refused",
    level: "must",
    says: "A call of a tool that does not exist does not succeed.",
    fix: "Give the dispatch a default branch that answers with -32602.",
    check(view, verdict) {
      for (const call of unknownCalls(view)) verdict.expect(isRefused(call), call, "an error");
    },
  },
  {
    id: "tools.unknown-error",
    level: "should",
    says: "An unknown tool is a protocol error, from 2026-07-28 on -32602, and not a tool's own error.",
    fix: "Look the tool up outside the code that turns exceptions into `isError`.",
    check(view, verdict) {
      for (const call of unknownCalls(view).filter(isRefused)) {
        // Before the stateless revision, only an example gives the code.
        if (view.revision === STATELESS)
          verdict.expect(call.error?.code === -32602, call, "error -32602");
        else verdict.expect(call.error, call, "a JSON-RPC error");
      }
    },
  },
  {
    id: "tools.exact-name",
    level: "should",
    revisions: since("2025-11-25"),
    says: "A tool's name is case-sensitive, so a name that only resembles it does not call it.",
    fix: "Look the name up as it is, without trimming it or changing its case.",
    check(view, verdict) {
      const folded = (name: unknown): string => stringOrJson(name).trim().toLowerCase();
      const listed = new Set(listedTools(view).map(({ tool }) => tool.name));
      const alike = new Set([...listed].map(folded));
      for (const call of view.answered("tools/call")) {
        const { name } = call.params;
        if (listed.has(name) || !alike.has(folded(name))) continue;
        verdict.expect(isRefused(call), call, `an error for the name ${show(name)}`);
      }
    },
  },
  {
    id: "tools.input-validated",
    level: "must",
    says: "A call whose arguments break the tool's input schema, by more than a surplus one, does not succeed.",
    fix: "Run a JSON Schema validator on the arguments, with the schema that you list.",
    check(view, verdict) {
      for (const { call, violation } of judgedCalls(view)) {
        if (!violation || !(call.error || isComplete(call))) continue;
        verdict
          .inCase(caseOf(call.frame))
          .expect(isRefused(call), call, `a refusal, as ${violation}`);
      }
    },
  },
  {
    id: "tools.input-error-form",
    level: "should",
    says: "Bad arguments get a result with `isError`, or error -32602.",
    fix: "Return a validation failure as a result with `isError`, so that the model can correct it.",
    check(view, verdict) {
      for (const { call, violation } of judgedCalls(view)) {
        const code = call.error?.code;
        if (!violation || !isRefused(call) || code === -32021 || code === -32020) continue;
        if (code !== -32603 && isRateLimit(call)) continue;
        verdict.expect(
          !call.error || code === -32602,
          call,
          "a result with isError, or error -32602",
        );
      }
    },
  },
  {
    id: "tools.errors-in-result",
    level: "should",
    says: "A tool that fails says so in its result, where the model can see it.",
    fix: "Catch the tool's exception, and return its message with `isError`.",
    check(view, verdict) {
      const withheld = new Set(callsRefusedInput(view));
      for (const { call, violation } of judgedCalls(view)) {
        const { error, params } = call;
        if (!isRefused(call)) continue;
        // The server may refuse a client that cannot provide input, or a retry that was altered.
        const declared = view.clientCapabilities(call);
        const canAnswer =
          dig(declared, "sampling") && dig(declared, "roots") && !withheld.has(call);
        if (violation || params.requestState || params.inputResponses || !canAnswer) continue;
        const protocolMatter = [-32602, -32020, -32021, -32042].some(
          (code) => code === error?.code,
        );
        if (protocolMatter || call.cancelled || isRateLimit(call)) continue;
        // An internal failure is a protocol error, and only the server knows if this was one.
        if (error?.code === -32603)
          verdict.inconclusive("A call with valid arguments got error -32603.");
        else verdict.expect(!error, call, "a result with isError");
      }
    },
  },
  {
    id: "tools.output-schema",
    level: "must",
    revisions: since("2025-06-18"),
    says: "A tool with an output schema returns structured content that conforms to it.",
    fix: "Validate `structuredContent` before you send it, and set `isError` if there is none.",
    harm: "breaks",
    check(view, verdict) {
      for (const call of successes(view)) {
        const { findErrors } = peerSchema(call.definition?.outputSchema, view.revision);
        const value = call.result?.structuredContent;
        if (!findErrors) continue;
        const found =
          value === undefined ? ["none"] : findErrors(value)?.map(describeSchemaViolation);
        if (!found) verdict.inconclusive("A schema took too long to apply.");
        else
          verdict
            .inCase(caseOf(call.frame))
            .expect(found.length === 0, call, "structuredContent that conforms", found[0]);
      }
    },
  },
  {
    id: "tools.structured-as-text",
    level: "should",
    revisions: since("2025-06-18"),
    says: "Structured content is also given as JSON in a text block.",
    fix: "Add a text block that holds `structuredContent` as JSON.",
    check(view, verdict) {
      for (const call of successes(view)) {
        const value = call.result?.structuredContent;
        if (value === undefined) continue;
        const texts = objects(call.result?.content).filter(({ type }) => type === "text");
        const repeats = texts.some(({ text }) =>
          isDeepStrictEqual(readJson(stringOrJson(text)), value),
        );
        // The spec's own example puts prose beside structured content that is not an object.
        const prose = view.revision === STATELESS && !isRecord(value) && texts.length > 0;
        const actual = `the content ${show(call.result?.content)}`;
        verdict.expect(repeats || prose, call, "the same JSON in a text block", actual);
      }
    },
  },
  {
    id: "tools.embeds-with-resources",
    level: "should",
    revisions: since("2025-06-18"),
    says: "A server whose tools embed resources also declares `resources`.",
    fix: "Declare `resources`, or return the data as text.",
    check(view, verdict) {
      for (const call of view.answered("tools/call")) {
        const offered = view.serverCapabilities(call.session);
        if (!offered || !objects(call.result?.content).some(({ type }) => type === "resource"))
          continue;
        verdict.expect(dig(offered, "resources"), call, 'the capability "resources"', "none");
      }
    },
  },
]);
