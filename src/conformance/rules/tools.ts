import { isDeepStrictEqual } from "node:util";
import { describeMiss, peerSchema } from "../json-schema.js";
import { asText, clip, dig, isObject, objects, parse, show, type JsonObject } from "../json.js";
import { MADE_UP } from "../made-up.js";
import { markedIn, markingFlaw } from "../mirrored.js";
import type { Message } from "../model.js";
import { REDACTED } from "../redact.js";
import { LISTS, MODERN, since, STATELESS } from "../revisions.js";
import { isComplete, shapeOf } from "./common.js";
import { finishedListings } from "./listings.js";
import { announcesChangesOf, sharedByAll, uniqueIn } from "./lists.js";
import { rulesOf } from "./rule.js";
import { group, type View } from "./view.js";

const [TOOLS] = LISTS;

function listed(view: View): { tool: JsonObject; page: Message }[] {
  return view
    .calls("tools/list")
    .flatMap((page) => objects(page.result?.tools).map((tool) => ({ tool, page })));
}

/** Each call of a listed tool whose arguments can be judged, with the first thing wrong in them. */
function judgedCalls(view: View): { call: Message; miss?: string }[] {
  return view.calls("tools/call").flatMap((call) => {
    if (call.frame.text.includes(REDACTED)) return [];
    const schema = peerSchema(call.definition?.inputSchema, view.revision);
    const misses = schema.misses?.(call.params.arguments ?? {});
    // Dropping an argument that was not asked for is as good as refusing it.
    const miss = misses?.find(({ keyword }) => keyword !== "additionalProperties");
    return !misses || (misses.length > 0 && !miss)
      ? []
      : [{ call, miss: miss && describeMiss(miss) }];
  });
}

/** The calls that ended in a result which is not an error, and that redaction has not altered. */
function successes(view: View): Message[] {
  return view
    .calls("tools/call")
    .filter((call) => isComplete(call) && call.result?.isError !== true && !call.params.task)
    .filter(({ response }) => !response?.frame.text.includes(REDACTED));
}

const unknownCalls = (view: View): Message[] =>
  view.calls("tools/call").filter(({ params }) => params.name === MADE_UP.name);
const isRefused = ({ error, result }: Message): boolean =>
  Boolean(error) || result?.isError === true;

/** The rule on the schemas that a server publishes. */
export const schemaRules = rulesOf("jsonSchema", {}, [
  {
    id: "schema.valid",
    level: "must",
    says: "A tool's schemas are valid JSON Schema in their declared or default dialect.",
    check(view, verdict) {
      for (const { tool, page } of listed(view)) {
        for (const member of ["inputSchema", "outputSchema"].filter((name) =>
          isObject(tool[name]),
        )) {
          const { flaw, misses } = peerSchema(tool[member], view.revision);
          const what = `the ${member} of ${show(tool.name)}`;
          if (!flaw && !misses) verdict.unsure(`The checker cannot read ${what}.`);
          else verdict.expect(!flaw, page, `${what} to be valid`, flaw);
        }
      }
    },
  },
]);

/** The rules on tools. */
export const toolRules = rulesOf("tools", {}, [
  {
    id: "tools.list-result",
    level: "must",
    says: "`tools/list` gives tools that each have a name and an object's input schema.",
    check: shapeOf("tools/list"),
  },
  {
    id: "tools.call-result",
    level: "must",
    says: "`tools/call` gives content, of the kinds that the revision has.",
    check: shapeOf("tools/call"),
  },
  {
    id: "tools.name-format",
    level: "should",
    revisions: since("2025-11-25"),
    says: "A tool's name is 1 to 128 ASCII letters, digits, underscores, hyphens and dots.",
    check(view, verdict) {
      for (const { tool, page } of listed(view)) {
        if (typeof tool.name !== "string") continue;
        verdict.expect(/^[\w.-]{1,128}$/.test(tool.name), page, "such a name", show(tool.name));
      }
    },
  },
  {
    id: "tools.unique-names",
    level: "should",
    says: "No two tools, on whichever page, have the same name.",
    check: uniqueIn(TOOLS),
  },
  {
    id: "tools.stable-order",
    level: "should",
    revisions: MODERN,
    says: "The same tools are listed in the same order each time.",
    check(view, verdict) {
      for (const [one, ...others] of group(
        finishedListings(view, TOOLS),
        ({ set }) => set,
      ).values()) {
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
    check: sharedByAll(TOOLS),
  },
  {
    id: "tools.list-changed",
    level: "should",
    says: "A server that declares `listChanged` announces a change of its tools.",
    check: announcesChangesOf(TOOLS),
  },
  {
    id: "tools.header-marks",
    level: "must",
    revisions: MODERN,
    says: "`x-mcp-header` gives a unique header name to a plain string, integer or boolean property.",
    check(view, verdict) {
      for (const { tool, page } of listed(view)) {
        if (markedIn(tool.inputSchema).length === 0) continue;
        const flaw = markingFlaw(tool.inputSchema);
        verdict.expect(!flaw, page, `valid marks in ${show(tool.name)}`, flaw);
      }
    },
  },
  {
    id: "tools.unknown-refused",
    level: "must",
    says: "A call of a tool that does not exist does not succeed.",
    check(view, verdict) {
      for (const call of unknownCalls(view)) verdict.expect(isRefused(call), call, "an error");
    },
  },
  {
    id: "tools.unknown-error",
    level: "should",
    says: "An unknown tool is a protocol error, -32602, and not a tool's own error.",
    check(view, verdict) {
      for (const call of unknownCalls(view).filter(isRefused)) {
        verdict.expect(call.error?.code === -32602, call, "error -32602");
      }
    },
  },
  {
    id: "tools.input-validated",
    level: "must",
    says: "A call whose arguments break the tool's input schema does not succeed.",
    check(view, verdict) {
      for (const { call, miss } of judgedCalls(view)) {
        if (!miss || !(call.error || isComplete(call))) continue;
        verdict.expect(isRefused(call), call, `a refusal, as ${miss}`);
      }
    },
  },
  {
    id: "tools.input-error-form",
    level: "should",
    says: "Bad arguments get a result with `isError`, or error -32602.",
    check(view, verdict) {
      for (const { call, miss } of judgedCalls(view)) {
        const code = call.error?.code;
        if (!miss || !isRefused(call) || code === -32021 || code === -32020) continue;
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
    check(view, verdict) {
      for (const { call, miss } of judgedCalls(view)) {
        const { error, params } = call;
        // A client that cannot be asked, or that tampers with a retry, may be refused outright.
        if (miss || params.requestState || !dig(view.declared(call), "sampling")) continue;
        const protocolMatter = [-32602, -32020, -32021, -32042].some(
          (code) => code === error?.code,
        );
        if (protocolMatter || call.cancelled || /rate|limit|many|busy/i.test(show(error?.message)))
          continue;
        // The server's own failure is a protocol error, and only the server knows whose this was.
        if (error?.code === -32603) verdict.unsure("A call with valid arguments got error -32603.");
        else verdict.expect(!error, call, "a result with isError");
      }
    },
  },
  {
    id: "tools.output-schema",
    level: "must",
    revisions: since("2025-06-18"),
    says: "A tool with an output schema returns structured content that conforms to it.",
    check(view, verdict) {
      for (const call of successes(view)) {
        const { misses } = peerSchema(call.definition?.outputSchema, view.revision);
        const value = call.result?.structuredContent;
        if (!misses) continue;
        const found = value === undefined ? ["none"] : misses(value)?.map(describeMiss);
        if (!found) verdict.unsure("A schema took too long to apply.");
        else verdict.expect(found.length === 0, call, "structuredContent that conforms", found[0]);
      }
    },
  },
  {
    id: "tools.structured-as-text",
    level: "should",
    revisions: since("2025-06-18"),
    says: "Structured content is also given as JSON in a text block.",
    check(view, verdict) {
      for (const call of successes(view)) {
        const value = call.result?.structuredContent;
        if (value === undefined) continue;
        const texts = objects(call.result?.content).filter(({ type }) => type === "text");
        const repeats = texts.some(({ text }) => isDeepStrictEqual(parse(asText(text)), value));
        // The spec's own example puts prose beside structured content that is not an object.
        const prose = view.revision === STATELESS && !isObject(value) && texts.length > 0;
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
    check(view, verdict) {
      for (const call of view.calls("tools/call")) {
        const offered = view.offered(call.session);
        if (!offered || !objects(call.result?.content).some(({ type }) => type === "resource"))
          continue;
        verdict.expect(dig(offered, "resources"), call, 'the capability "resources"', "none");
      }
    },
  },
]);
