// Checks that the rules on tools, resources and prompts share. Each takes the list to judge.
import {
  clip,
  dig,
  show,
  stringOrJson,
  writeJson,
  type JsonRecord,
} from "../../transcript/json.js";
import { NONEXISTENT } from "../../transcript/nonexistent.js";
import type { ListMethod } from "../../transcript/revisions.js";
import type { RecordedMessage, RecordedSession } from "../../transcript/types.js";
import { group } from "../../util/group.js";
import { isStream } from "./common.js";
import { comparableTraversals, keysOn, traversalsOf } from "./list-traversals.js";
import type { Rule } from "./rule.js";
import type { RuleView } from "./view.js";

const changeOf = (list: ListMethod): string => `notifications/${list.capability}/list_changed`;

/** Returns the sessions in which the server announced that a list had changed. */
export function sessionsNotifiedOfChange(view: RuleView, list: ListMethod): Set<RecordedSession> {
  return new Set(view.sentWith(changeOf(list)).map(({ session }) => session));
}

/**
 * Returns the number of the entry after which the server could announce a change, if it ever could.
 */
function listeningSince(session: RecordedSession, list: ListMethod): number | undefined {
  if (session.stateless) {
    const wanted = `${list.capability}ListChanged`;
    return session.messages.find(
      ({ from, params }) => from === "server" && dig(params, "notifications", wanted),
    )?.entry;
  }
  if (session.connection.transport !== "http") return 0;
  return session.exchanges.find((one) => one.request.method === "GET" && isStream(one))?.entry;
}

/** Returns a check that no two items of a list have the same key. */
export function uniqueIn(list: ListMethod): Rule["check"] {
  return (view, verdict) => {
    for (const { pages } of traversalsOf(view, list)) {
      const seen = new Set<string>();
      for (const page of pages) {
        const keys = keysOn(page, list);
        const twice = keys.find((key) => seen.size === seen.add(key).size);
        if (keys.length === 0) continue;
        verdict.expect(!twice, page, `each ${list.key} once`, `${clip(twice ?? "")} twice`);
      }
    }
  };
}

function takesArguments(definition: JsonRecord = {}): boolean {
  const { arguments: declared, inputSchema } = definition;
  const keywords = ["properties", "required", "$ref", "allOf", "anyOf", "oneOf"];
  return [declared, ...keywords.map((keyword) => dig(inputSchema, keyword))].some(
    (held) => held !== undefined && !["{}", "[]"].includes(writeJson(held)),
  );
}

/** Returns a check that a listed item is not refused with the same text as a nonexistent one. */
export function listedExist(list: ListMethod, method: string): Rule["check"] {
  const refusalOf = ({ error, result }: RecordedMessage): string =>
    writeJson(error?.message ?? (result?.isError === true && result.content));
  return (view, verdict) => {
    const uses = view.answered(method);
    const nonexistent = uses.find(
      ({ params, error, result }) => params.name === NONEXISTENT.name && (error ?? result?.isError),
    );
    if (!nonexistent || sessionsNotifiedOfChange(view, list).size > 0) return;
    const words = refusalOf(nonexistent).split(NONEXISTENT.name);
    const served = new Set(
      uses.filter(({ result }) => result && !result.isError).map(({ params }) => params.name),
    );
    for (const use of uses) {
      const { definition, params, error } = use;
      // An error that names no item may be about the arguments or input responses, if any.
      const plain =
        !takesArguments(definition) &&
        params.arguments &&
        !params.requestState &&
        !params.inputResponses;
      const sameWords = refusalOf(use) === words.join(stringOrJson(params.name));
      // For a prompt without arguments, this code can only refer to its name.
      const sameCode = method === "prompts/get" && error?.code === -32602;
      const unknown = !served.has(params.name) && (sameWords || (plain && sameCode));
      if (!definition || (unknown && words.length === 1 && !plain)) continue;
      verdict.expect(
        !unknown,
        use,
        `${show(params.name)} to be known`,
        undefined,
        nonexistent.response,
      );
    }
  };
}

/** Returns a check that the server announced each change that the transcript shows in a list. */
export function announcesChangesOf(list: ListMethod): Rule["check"] {
  return (view, verdict) => {
    const notified = sessionsNotifiedOfChange(view, list);
    const bySession = comparableTraversals(view, list).flatMap((traversals) => [
      ...group(traversals, ({ first }) => first.session),
    ]);
    for (const [session, traversals] of bySession) {
      if (!dig(view.serverCapabilities(session), list.capability, "listChanged")) continue;
      const listening = listeningSince(session, list) ?? Infinity;
      const [before, ...later] = traversals.filter(({ first }) => first.entry > listening);
      const after = later.find(({ set }) => set !== before?.set);
      if (!before || !after) continue;
      const actual = "a changed list and no notification";
      verdict.expect(
        notified.has(session),
        after.first,
        changeOf(list),
        actual,
        before.first.response,
      );
    }
  };
}

/**
 * Returns a check that a list is the same on every connection, and that reading does not change it.
 */
export function sharedByAll(list: ListMethod): Rule["check"] {
  return (view, verdict) => {
    const wrote = view
      .answered("tools/call")
      .some(
        ({ definition }) => definition && dig(definition, "annotations", "readOnlyHint") !== true,
      );
    if (sessionsNotifiedOfChange(view, list).size > 0 || wrote) return;
    // A list may change over time, but then the old list does not return on another connection.
    for (const traversals of comparableTraversals(view, list)) {
      for (const [index, traversal] of traversals.entries()) {
        const [before, after] = [traversals[index - 1], traversals[index + 1]];
        if (!before || !after || traversal.first.session === after.first.session) continue;
        const back = traversals[index + 2];
        const differs = traversal.set !== after.set;
        const returned =
          before.set === after.set ||
          (back?.first.session === traversal.first.session && back.set === traversal.set);
        if (differs && !returned) verdict.inconclusive("The list changed, perhaps with time.");
        else
          verdict.expect(
            !differs,
            after.first,
            clip(traversal.set),
            clip(after.set),
            traversal.first.response,
          );
      }
    }
  };
}
