import { stringifyJson } from "../util/json/stringify.js";
import { isObject, isStringList } from "../util/json/values.js";
import { DESCRIBED } from "../util/option-names.js";
import { validateOptionNames, type OptionNames } from "../util/options.js";
import { messageOf, quote } from "../util/text.js";

/** Something that was added to a server. */
export interface Registration {
  /** Takes it away again, and tells the clients. */
  remove(): void;
}

/**
 * Checks the options of a registration. A mistyped one could leave a tool's arguments unchecked.
 */
export function validateDefinition(options: unknown, own: OptionNames): void {
  if (!isObject(options)) throw new Error("the second argument must be its options, or {}");
  const { scopes = [], visible } = options;
  if (visible !== undefined && typeof visible !== "function")
    throw new Error("visible must be a function of the request's context");
  if (!isStringList(scopes)) throw new Error("scopes must be a list of strings");
  validateOptionNames("it", options, [...own, ...DESCRIBED, "visible"]);
}

/** A server's tools, prompts, resources or templates, in the order in which they were added. */
export class Registry<Entry> {
  readonly entries = new Map<string, Entry>();

  constructor(
    readonly noun: string,
    private readonly onChange: (entry: Entry, isAdded: boolean) => void = () => {},
  ) {}

  /** Adds what `define` builds. Whatever goes wrong there is reported under the entry's name. */
  add(name: string, handler: unknown, define: () => Entry): Registration {
    let entry: Entry;
    try {
      if (typeof name !== "string" || name === "") throw new Error("it needs a name");
      if (typeof handler !== "function") throw new Error("the third argument must be its handler");
      if (this.entries.has(name))
        throw new Error("it is already registered; remove that one first");
      entry = define();
      // One definition that cannot be sent would cost every client the whole list.
      if (isObject(entry)) stringifyJson(entry.definition);
    } catch (cause) {
      const reason = messageOf(cause).replace(/[^.?]$/, "$&.");
      throw new Error(`Cannot register ${this.noun} ${quote(name)}: ${reason}`, { cause });
    }
    this.entries.set(name, entry);
    this.onChange(entry, true);
    return {
      remove: () => {
        if (this.entries.get(name) !== entry) return;
        this.entries.delete(name);
        this.onChange(entry, false);
      },
    };
  }
}
