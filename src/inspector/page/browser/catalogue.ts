import type { Prompt, Resource, ResourceTemplate, Tool } from "../../../protocol/types.js";
import { dig, objects, writeJson, type JsonRecord } from "../../../transcript/json.js";
import { displayValue } from "../../explain/format.js";
import type { PageCall } from "../../live/page-protocol.js";
import { requestAction, sendAction } from "./api.js";
import { button, h, setChildren, tag, type Child } from "./dom.js";
import { schemaForm } from "./form.js";
import { collapsedJson, outcomeView } from "./outcome.js";

/** A tool, resource, template or prompt of the server, with the form that uses it. */
export interface CatalogueEntry {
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
function stringFieldsSchema(list: JsonRecord[]): JsonRecord {
  const fields = list.map(({ name, description }) => [name, { type: "string", description }]);
  const required = list.filter((field) => field.required).map(({ name }) => name);
  return { properties: Object.fromEntries(fields), required };
}

function completer(ref: JsonRecord): (name: string, value: string) => Promise<string[]> {
  return (name, value) =>
    requestAction<string[]>({ action: "complete", ref, name, value }).catch(() => []);
}

/** Makes the entry for a tool. Its form is built from the input schema. */
export function toolEntry(definition: Tool): CatalogueEntry {
  const { name, inputSchema = {}, annotations } = definition;
  return {
    key: `tool ${name}`,
    name,
    definition,
    tags: HINTS.map(([hint, label, tone]) => dig(annotations, hint) === true && tag(label, tone)),
    form: (key) =>
      schemaForm(inputSchema, {
        verb: "Call",
        submit: (args) => requestAction({ action: "call", key, name, args }),
      }),
  };
}

/** Makes the entry for a resource, which can be read and, with `subscribe`, followed. */
export function resourceEntry(definition: Resource, subscribe?: boolean): CatalogueEntry {
  const { uri: name, mimeType } = definition;
  const follow = button("Follow", () =>
    sendAction({ action: "follow", key: `resource ${name}`, name }),
  );
  return {
    key: `resource ${name}`,
    name,
    definition,
    tags: mimeType && tag(displayValue(mimeType)),
    form: (key) =>
      schemaForm(undefined, {
        verb: "Read",
        submit: () => requestAction({ action: "read", key, name }),
        others: subscribe && follow,
      }),
  };
}

/** Makes the entry for a resource template. Its form has a field for each variable. */
export function templateEntry(definition: ResourceTemplate): CatalogueEntry {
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
      schemaForm(stringFieldsSchema(variables), {
        verb: "Read",
        submit: (args) => requestAction({ action: "read", key, name, args }),
        suggest: completer({ type: "ref/resource", uri: name }),
      }),
  };
}

/** Makes the entry for a prompt. Its form has a field for each argument. */
export function promptEntry(definition: Prompt): CatalogueEntry {
  const { name } = definition;
  return {
    key: `prompt ${name}`,
    name,
    definition,
    form: (key) =>
      schemaForm(stringFieldsSchema(objects(definition.arguments)), {
        verb: "Get",
        submit: (args) => requestAction({ action: "prompt", key, name, args }),
        suggest: completer({ type: "ref/prompt", name }),
      }),
  };
}

/** An entry as it is shown on the page, with the outcome of its latest call. */
interface EntryView {
  element: HTMLElement;
  /** The definition that the view was made from, as JSON. */
  definitionJson: string;
  show(call: PageCall): void;
}

function entryView(
  { key, name, definition, tags, form }: CatalogueEntry,
  group: string,
): EntryView {
  const about =
    definition.description ?? definition.title ?? (definition.name !== name && definition.name);
  const outcome = h("div", { className: "stack outcome", role: "status" });
  const cancel = button("Cancel", () => sendAction({ action: "cancel", key }));
  const stop = h("div", { hidden: true }, cancel);
  const summary = h(
    "summary",
    "",
    h("b", "", displayValue(name)),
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
        collapsedJson("The definition", definition),
      ),
    );
  element.addEventListener("toggle", open, { once: true });
  return {
    element,
    definitionJson: writeJson(definition),
    show(call) {
      setChildren(outcome, outcomeView(call));
      stop.hidden = !call.running;
    },
  };
}

/** A list of entries. An entry that is listed again unchanged keeps what was typed in its form. */
export class CatalogueList {
  readonly element = h("div", "");
  #views = new Map<string, EntryView>();

  constructor(private readonly noun: string) {}

  get size(): number {
    return this.#views.size;
  }

  /** Shows a new listing. */
  list(entries: CatalogueEntry[], calls: ReadonlyMap<string, PageCall>): void {
    const earlier = this.#views;
    this.#views = new Map();
    for (const entry of entries) {
      const kept = earlier.get(entry.key);
      const view =
        kept?.definitionJson === writeJson(entry.definition) ? kept : entryView(entry, this.noun);
      const call = calls.get(entry.key);
      if (call && view !== kept) view.show(call);
      this.#views.set(entry.key, view);
    }
    const elements = [...this.#views.values()].map(({ element }) => element);
    setChildren(
      this.element,
      elements.length > 0 ? elements : h("p", "hint padded", `No ${this.noun} are listed.`),
    );
  }

  /** Shows a call under the entry that started it, if that entry is in this list. */
  show(call: PageCall): void {
    this.#views.get(call.key)?.show(call);
  }
}
