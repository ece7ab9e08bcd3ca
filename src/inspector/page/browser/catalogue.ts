import type { Prompt, Resource, ResourceTemplate, Tool } from "../../../protocol/types.js";
import { dig, objects, writeJson, type JsonRecord } from "../../../transcript/json.js";
import { words } from "../../explain/summary.js";
import type { Call } from "../../live/events.js";
import { act, tell } from "./api.js";
import { button, fill, h, tag, type Child } from "./dom.js";
import { schemaForm } from "./form.js";
import { folded, outcomeOf } from "./outcome.js";

/** A tool, resource, template or prompt of the server, with the form that uses it. */
export interface Offer {
  key: string;
  name: string;
  definition: Tool | Resource | ResourceTemplate | Prompt;
  tags?: Child;
  form(key: string): HTMLElement;
}

const HINTS = [
  ["readOnlyHint", "read-only", "good"],
  ["destructiveHint", "destructive", "bad"],
  ["openWorldHint", "open world", "warn"],
] as const;

/** Makes a schema for prompt arguments or template variables, all of which are strings. */
function blanks(list: JsonRecord[]): JsonRecord {
  const fields = list.map(({ name, description }) => [name, { type: "string", description }]);
  const required = list.filter((blank) => blank.required).map(({ name }) => name);
  return { properties: Object.fromEntries(fields), required };
}

function completer(ref: JsonRecord): (name: string, value: string) => Promise<string[]> {
  return (name, value) => act<string[]>({ action: "complete", ref, name, value }).catch(() => []);
}

/** Makes the entry for a tool. Its form is built from the input schema. */
export function toolOffer(definition: Tool): Offer {
  const { name, inputSchema = {}, annotations } = definition;
  return {
    key: `tool ${name}`,
    name,
    definition,
    tags: HINTS.map(([hint, label, tone]) => dig(annotations, hint) === true && tag(label, tone)),
    form: (key) =>
      schemaForm(inputSchema, {
        verb: "Call",
        submit: (args) => act({ action: "call", key, name, args }),
      }),
  };
}

/** Makes the entry for a resource, which can be read and, with `subscribe`, followed. */
export function resourceOffer(definition: Resource, subscribe?: boolean): Offer {
  const { uri: name, mimeType } = definition;
  const follow = button("Follow", () => tell({ action: "follow", key: `resource ${name}`, name }));
  return {
    key: `resource ${name}`,
    name,
    definition,
    tags: mimeType && tag(words(mimeType)),
    form: (key) =>
      schemaForm(undefined, {
        verb: "Read",
        submit: () => act({ action: "read", key, name }),
        others: subscribe && follow,
      }),
  };
}

/** Makes the entry for a resource template. Its form has a field for each variable. */
export function templateOffer(definition: ResourceTemplate): Offer {
  const { uriTemplate: name } = definition;
  const variables = [...String(name).matchAll(/\{([+#./;?&]?)([^{}]*)\}/g)].flatMap(
    ([, operator, names = ""]) =>
      names.split(",").map((one) => ({
        name: one.replace(/[*:].*/, ""),
        required: !/[?&]/.test(operator ?? ""),
      })),
  );
  return {
    key: `template ${name}`,
    name,
    definition,
    tags: tag("template"),
    form: (key) =>
      schemaForm(blanks(variables), {
        verb: "Read",
        submit: (args) => act({ action: "read", key, name, args }),
        suggest: completer({ type: "ref/resource", uri: name }),
      }),
  };
}

/** Makes the entry for a prompt. Its form has a field for each argument. */
export function promptOffer(definition: Prompt): Offer {
  const { name } = definition;
  return {
    key: `prompt ${name}`,
    name,
    definition,
    form: (key) =>
      schemaForm(blanks(objects(definition.arguments)), {
        verb: "Get",
        submit: (args) => act({ action: "prompt", key, name, args }),
        suggest: completer({ type: "ref/prompt", name }),
      }),
  };
}

/** An entry as it is shown on the page, with the outcome of its latest call. */
interface Item {
  element: HTMLElement;
  /** The definition that the view was made from, as JSON. */
  made: string;
  show(call: Call): void;
}

function itemOf({ key, name, definition, tags, form }: Offer, group: string): Item {
  const about =
    definition.description ?? definition.title ?? (definition.name !== name && definition.name);
  const outcome = h("div", { className: "stack outcome", role: "status" });
  const cancel = button("Cancel", () => tell({ action: "cancel", key }));
  const stop = h("div", { hidden: true }, cancel);
  const summary = h(
    "summary",
    "",
    h("b", "", words(name)),
    tags,
    typeof about === "string" && h("p", "hint", about),
  );
  const element = h("details", { className: "item", name: group }, summary);
  // A server may offer thousands of entries, so a form is built only when it is first opened.
  const open = (): void =>
    element.append(
      h(
        "div",
        "stack",
        form(key),
        h("div", "running", outcome, stop),
        folded("The definition", definition),
      ),
    );
  element.addEventListener("toggle", open, { once: true });
  return {
    element,
    made: writeJson(definition),
    show(call) {
      fill(outcome, outcomeOf(call));
      stop.hidden = !call.running;
    },
  };
}

/** A list of entries. An entry that is listed again unchanged keeps what was typed in its form. */
export class Shelf {
  readonly element = h("div", "");
  #items = new Map<string, Item>();

  constructor(private readonly noun: string) {}

  get size(): number {
    return this.#items.size;
  }

  /** Shows a new listing. */
  list(offers: Offer[], calls: ReadonlyMap<string, Call>): void {
    const earlier = this.#items;
    this.#items = new Map();
    for (const offer of offers) {
      const kept = earlier.get(offer.key);
      const item = kept?.made === writeJson(offer.definition) ? kept : itemOf(offer, this.noun);
      const call = calls.get(offer.key);
      if (call && item !== kept) item.show(call);
      this.#items.set(offer.key, item);
    }
    const elements = [...this.#items.values()].map(({ element }) => element);
    fill(
      this.element,
      elements.length > 0 ? elements : h("p", "hint padded", `No ${this.noun} are listed.`),
    );
  }

  /** Shows a call under the entry that started it, if that entry is in this list. */
  show(call: Call): void {
    this.#items.get(call.key)?.show(call);
  }
}
