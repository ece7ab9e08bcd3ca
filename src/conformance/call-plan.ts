// Decides which tools a check may call. By default those are only the tools that declare that they
// change nothing and reach nothing outside the server. The user can allow more.
import { clip, dig, show, stringOrJson, type JsonRecord } from "../transcript/json.js";
import { suggest } from "../util/text.js";
import { matchesWildcard } from "../util/wildcard.js";

/**
 * The tools to call besides the safe ones, each with its arguments or with `true`. In a name, `*`
 * stands for any text. `false` forbids all tool calls.
 */
export type PlannedCalls = false | Readonly<Record<string, JsonRecord | true>>;

/** What a check may do with one tool. */
export interface Permission {
  /** Whether the tool is read-only and closed-world. */
  safe: boolean;
  /** The arguments that the user gave, or `true` if the user allows generated ones. */
  given?: JsonRecord | true;
}

const MAX_NAMES_LENGTH = 100;

const namesOf = (names: string[]): string => clip(names.join(", "), MAX_NAMES_LENGTH);

/**
 * Whether a tool says that it may destroy data, so that a pattern is too loose a way to allow it.
 * In a tool that says that it writes, `destructiveHint` is true by default.
 */
function isDestructive(annotations: unknown): boolean {
  const readOnly = dig(annotations, "readOnlyHint");
  return readOnly !== true && (dig(annotations, "destructiveHint") ?? readOnly === false) === true;
}

/** The user's choice of tools, together with what the server has said of each. */
export class CallPlan {
  /** The annotations of each tool that any revision lists. The oldest revision has none. */
  readonly #annotations = new Map<string, unknown>();

  constructor(
    private readonly calls: PlannedCalls,
    private readonly callsReadOnly = false,
    private readonly allows: (name: string) => boolean = () => true,
  ) {}

  /** Whether any `tools/call` may be sent. */
  get allowsCalls(): boolean {
    return this.calls !== false;
  }

  /** The names and patterns that match no tool which has been listed so far. */
  get unmatched(): string[] {
    const tools = [...this.#annotations];
    const allowsAny = (wanted: string): boolean =>
      tools.some(
        ([name, annotations]) =>
          name === wanted || (!isDestructive(annotations) && matchesWildcard(name, wanted)),
      );
    return Object.entries(this.calls || {}).flatMap(([wanted, given]) =>
      given && !allowsAny(wanted) ? [wanted] : [],
    );
  }

  /** Takes note of listed tools. */
  learn(tools: JsonRecord[]): void {
    for (const { name, annotations } of tools) {
      const key = stringOrJson(name);
      this.#annotations.set(key, annotations ?? this.#annotations.get(key));
    }
  }

  /** Throws if the user named a tool that the server does not have. */
  requireMatches(): void {
    const [wanted] = this.unmatched;
    if (wanted === undefined) return;
    const names = [...this.#annotations.keys()];
    const destructive = names.filter((name) => matchesWildcard(name, wanted));
    if (destructive.length > 0)
      throw new Error(
        `${show(wanted)} matches only tools that may destroy data, which have to be named in full: ${namesOf(destructive)}.`,
      );
    const hint = suggest(wanted, names) || ` It lists ${namesOf(names) || "none"}.`;
    const how = wanted.includes("*") ? "that matches" : "named";
    throw new Error(`The server lists no tool ${how} ${show(wanted)}.${hint}`);
  }

  /** Returns what may be done with a tool, or `undefined` if it must not be called. */
  permissionFor(name: string, listed?: unknown): Permission | undefined {
    if (!this.calls || !this.allows(name)) return undefined;
    const annotations = listed ?? this.#annotations.get(name);
    const readOnly = dig(annotations, "readOnlyHint") === true;
    const safe = readOnly && dig(annotations, "openWorldHint") === false;
    const destroys = isDestructive(annotations);
    const matched = Object.hasOwn(this.calls, name)
      ? this.calls[name]
      : Object.entries(this.calls).find(([one]) => !destroys && matchesWildcard(name, one))?.[1];
    const given = matched || (readOnly && this.callsReadOnly) || undefined;
    return safe || given ? { safe, given } : undefined;
  }

  /** Says which tools were not called, and how to have them called. */
  get note(): string | undefined {
    const all = [...this.#annotations.keys()];
    const left = all.filter((name) => this.allows(name) && !this.permissionFor(name));
    if (!this.calls || left.length === 0) return undefined;
    const annotations = left.map((name) => this.#annotations.get(name));
    const readOnly = annotations.filter((one) => dig(one, "readOnlyHint") === true).length;
    const hasPattern = Object.keys(this.calls).some((name) => name.includes("*"));
    return [
      `${left.length} of ${all.length} tools not called, for lack of readOnlyHint: true and`,
      `openWorldHint: false (${namesOf(left)}).`,
      ...(readOnly > 0 ? [`--call read-only allows the ${readOnly} that only read.`] : []),
      "--call NAME[=JSON] allows one, --call 'get_*' several, and --call @FILE gives arguments.",
      ...(hasPattern && annotations.some(isDestructive)
        ? ["No pattern allows a tool that may destroy data."]
        : []),
    ].join(" ");
  }
}
