// The option `visible`. Every way to an entry of the registry leads through this file, so what is
// hidden from a caller is, for that caller, exactly like what does not exist.
import type { AccessOptions, RequestContext } from "../../../primitives/context.js";
import type { Registry } from "../../../primitives/registry.js";
import {
  matchResources,
  type ResourceEntry,
  type ResourceMatch,
} from "../../../primitives/resources.js";
import { andThen, isPromise, type MaybePromise } from "../../../util/async.js";
import type { CallEnvironment, ServerCall } from "../call.js";
import { CallContext } from "../call-context.js";
import { unknownName } from "../not-found.js";

/** Whether a caller may see an entry. An error would show that it exists, so a failure hides it. */
export function isVisible(
  { visible }: AccessOptions,
  context: RequestContext,
  server: CallEnvironment,
): MaybePromise<boolean> {
  if (!visible) return true;
  const hide = (error: unknown): boolean => {
    server.report(error, 'the option "visible"');
    return false;
  };
  try {
    const answer = visible(context);
    return isPromise(answer) ? answer.then(Boolean, hide) : Boolean(answer);
  } catch (error) {
    return hide(error);
  }
}

/** Gives the entries that a caller may see. */
export function visibleEntries<Entry extends AccessOptions>(
  { entries }: Pick<Registry<Entry>, "entries">,
  call: ServerCall,
): MaybePromise<Entry[]> {
  const context = new CallContext(call);
  const all = [...entries.values()];
  const answers = all.map((entry) => isVisible(entry, context, call.server));
  const known = answers.some(isPromise) ? Promise.all(answers) : answers;
  return andThen(known, (isSeen) => all.filter((_, at) => isSeen[at]));
}

/** Finds the entry that a client names, or throws. */
export function findVisible<Entry extends AccessOptions>(
  { entries, noun }: Registry<Entry>,
  name: string,
  call: ServerCall,
): MaybePromise<Entry> {
  const entry = entries.get(name);
  if (!entry) throw unknownName(noun, name);
  if (!entry.visible) return entry;
  return andThen(isVisible(entry, new CallContext(call), call.server), (isSeen) => {
    if (isSeen) return entry;
    throw unknownName(noun, name);
  });
}

/** Finds what serves a URI for a caller. What is hidden gives way to the next that matches. */
export function findResource(
  { entries }: Registry<ResourceEntry>,
  uri: string,
  call: ServerCall,
): MaybePromise<ResourceMatch | undefined> {
  const matches = matchResources(entries, uri);
  const next = (): MaybePromise<ResourceMatch | undefined> => {
    const match = matches.next().value;
    const answer = !match || isVisible(match.resource, new CallContext(call), call.server);
    return andThen(answer, (isSeen) => (isSeen ? match : next()));
  };
  return next();
}
