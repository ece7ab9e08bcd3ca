// What the checker's functions may be given. A name that was ignored would leave a check undone.
import { isRecord, members, show } from "../transcript/json.js";
import { stringify } from "../util/json/stringify.js";
import { validateOptionNames } from "../util/options.js";
import type { CheckOptions } from "./report.js";

const COMMAND = ["command", "args", "env", "cwd"];
const SITE = ["url", "headers"];
const SHARED = ["revision", "timeoutMs", "signal", "onProgress"];
const OWN = { checkServer: ["calls", "sse"], checkClient: ["transport"] };
const LONGEST_WAIT_MS = 86_400_000;

/** Refuses a value that is none of those allowed. */
export function vetChoice(owner: string, name: string, value: unknown, allowed: unknown[]): void {
  if (value === undefined || allowed.includes(value)) return;
  const choices = allowed.map(show).join(" or ");
  throw new TypeError(`${owner} takes ${choices} as "${name}", not ${show(value)}.`);
}

/** Refuses a subject or options that a live check would not use as they were meant. */
export function vetCheck(owner: keyof typeof OWN, subject: object, options: CheckOptions): void {
  const names = [...SHARED, ...OWN[owner]];
  const isSite = owner === "checkServer" && isRecord(subject) && "url" in subject;
  validateOptionNames(
    `${owner}, in its first argument,`,
    subject ?? null,
    isSite ? SITE : COMMAND,
    {
      "in the second argument": names,
      ...(isSite ? { 'with "command"': COMMAND } : { 'with the "url" of checkServer': SITE }),
    },
  );
  // These are known only where they are given, so that no hint names them.
  const internal = ["parts", "allows"].filter((name) => isRecord(options) && name in options);
  validateOptionNames(owner, options, [...names, ...internal], {
    "in the first argument": [...COMMAND, ...SITE],
    "to checkServer": OWN.checkServer,
    "to checkClient": OWN.checkClient,
  });
  const { timeoutMs = 1 } = options;
  if (!(typeof timeoutMs === "number" && timeoutMs > 0 && timeoutMs <= LONGEST_WAIT_MS))
    throw new RangeError(`${owner} takes a "timeoutMs" above 0 and up to ${LONGEST_WAIT_MS}.`);
}

/** Refuses tools' arguments, or headers, that would not be sent as they were given. */
export function vetSent(calls: unknown, headers: unknown): void {
  // Only the refusal of a Map, NaN and the like is wanted here. The checker writes its own messages.
  stringify({ calls, headers });
  if (calls && !isRecord(calls))
    throw new TypeError('checkServer takes false or an object, keyed by tool, as "calls".');
  for (const [name, args] of members(calls)) {
    if (args && args !== true && !isRecord(args))
      throw new TypeError(`checkServer takes true or an object as "calls.${name}".`);
  }
}
