// Validates the arguments of the checker's public functions. An unknown option is an error, because
// ignoring it would silently leave part of a check undone.
import { isRecord, members, show } from "../transcript/json.js";
import { stringifyJson } from "../util/json/stringify.js";
import { validateOptionNames } from "../util/options.js";

/** The options that `checkServer` and `checkClient` share. */
export interface CheckOptions {
  /** Limits the check to this revision. */
  revision?: string;
  /**
   * Limits the check to these rules, or families of rules such as `http`, and to the probes that they
   * need. A crash or a hang during those probes is reported all the same.
   */
  rules?: readonly string[];
  /** The time to wait for a response. The default is 10 seconds. */
  timeoutMs?: number;
  /** Ends the check early. The promise then rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Receives a line of text whenever a part of the check is done. */
  onProgress?(line: string): void;
  /** @internal The names of the only probes or scenarios to run. */
  parts?: readonly string[];
}

const COMMAND = ["command", "args", "env", "cwd"];
const HTTP_TARGET = ["url", "headers"];
const SHARED = ["revision", "rules", "timeoutMs", "signal", "onProgress"];
const OWN = { checkServer: ["calls", "callReadOnly", "sse"], checkClient: ["transport"] };
const MAX_TIMEOUT_MS = 86_400_000;

/** Throws if an option is set to a value that is not among those allowed. */
export function validateAllowedValue(
  owner: string,
  name: string,
  value: unknown,
  allowed: unknown[],
): void {
  if (value === undefined || allowed.includes(value)) return;
  const choices = allowed.map(show).join(" or ");
  throw new TypeError(`${owner} takes ${choices} as "${name}", not ${show(value)}.`);
}

/** Throws if the subject or the options of a live check have unknown names or a bad timeout. */
export function validateCheckArguments(
  owner: keyof typeof OWN,
  subject: object,
  options: CheckOptions,
): void {
  const names = [...SHARED, ...OWN[owner]];
  const isHttpTarget = owner === "checkServer" && isRecord(subject) && "url" in subject;
  validateOptionNames(
    `${owner}, in its first argument,`,
    subject ?? null,
    isHttpTarget ? HTTP_TARGET : COMMAND,
    {
      "in the second argument": names,
      ...(isHttpTarget
        ? { 'with "command"': COMMAND }
        : { 'with the "url" of checkServer': HTTP_TARGET }),
    },
  );
  // Internal options count as known only when they are given, so that no error suggests them.
  const internal = ["parts", "allows"].filter((name) => isRecord(options) && name in options);
  validateOptionNames(owner, options, [...names, ...internal], {
    "in the first argument": [...COMMAND, ...HTTP_TARGET],
    "to checkServer": OWN.checkServer,
    "to checkClient": OWN.checkClient,
  });
  const { timeoutMs = 1, rules = [] } = options;
  if (!Array.isArray(rules) || rules.some((one) => typeof one !== "string"))
    throw new TypeError(`${owner} takes a list of rule ids or families as "rules".`);
  if (!(typeof timeoutMs === "number" && timeoutMs > 0 && timeoutMs <= MAX_TIMEOUT_MS))
    throw new RangeError(`${owner} takes a "timeoutMs" above 0 and up to ${MAX_TIMEOUT_MS}.`);
}

/** Throws if tool arguments or headers could not be sent exactly as they were given. */
export function validateCallsAndHeaders(calls: unknown, headers: unknown): void {
  // This call is made only because it throws on a Map, NaN and the like. Its output is not sent.
  stringifyJson({ calls, headers });
  if (calls && !isRecord(calls))
    throw new TypeError('checkServer takes false or an object, keyed by tool, as "calls".');
  for (const [name, args] of members(calls)) {
    if (args && args !== true && !isRecord(args))
      throw new TypeError(`checkServer takes true or an object as "calls.${name}".`);
  }
}
