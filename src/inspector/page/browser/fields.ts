// Builds form fields from a JSON Schema, with a suitable input for each type of value.
import {
  dig,
  isRecord,
  items,
  members,
  objects,
  show,
  stringOrJson,
  writeJson,
  type JsonRecord,
} from "../../../transcript/json.js";
import { isNumber } from "../../../transcript/numbers.js";
import { parseExactJson } from "../../exact-json.js";
import { displayValue } from "../../explain/format.js";
import { h, setChildren, type Child } from "./dom.js";

/** An input of a form. */
export interface Field {
  element: HTMLElement;
  /** Returns the value, or `undefined` if the input is blank. It throws if the value is invalid. */
  read(): unknown;
}

/** What the fields of one form share. */
export interface FieldOptions {
  root: unknown;
  /** Whether defaults are filled in. Otherwise they are shown as placeholders. */
  prefill?: boolean;
  suggest?(name: string, text: string): Promise<string[]>;
}

/** A schema can refer to itself, so objects below this depth are entered as JSON. */
const MAX_DEPTH = 3;
let listCount = 0;

/** Follows a schema's local `$ref`, and removes `null` from its alternatives. */
function simplified(schema: unknown, root: unknown): JsonRecord {
  if (!isRecord(schema)) return {};
  const choices = objects(schema.anyOf ?? schema.oneOf).filter(({ type }) => type !== "null");
  const { $ref, ...own }: JsonRecord = choices.length === 1 ? { ...choices[0], ...schema } : schema;
  const target =
    typeof $ref === "string" && $ref[0] === "#" && dig(root, ...$ref.split("/").slice(1));
  const whole = isRecord(target) ? { ...target, ...own } : own;
  const types = [whole.type].flat().filter((type) => type !== "null");
  return { ...whole, type: types.length === 1 ? types[0] : undefined };
}

function choicesOf(schema: JsonRecord): { value: unknown; label: string }[] {
  const titled = objects(schema.oneOf ?? schema.anyOf);
  if (titled.length > 0 && titled.every((choice) => "const" in choice)) {
    return titled.map((choice) => ({
      value: choice.const,
      label: displayValue(choice.title ?? choice.const),
    }));
  }
  const values = schema.type === "boolean" ? [true, false] : items(schema.enum);
  return values.map((value, at) => ({
    value,
    label: displayValue(items(schema.enumNames)[at] ?? value) || '""',
  }));
}

function selectField(schema: JsonRecord, placeholder: string, initial: unknown): Field {
  const choices = choicesOf(schema);
  const options = choices.map(({ value, label }) =>
    h("option", { selected: value === initial }, label),
  );
  const element = h("select", "", h("option", "", placeholder), options);
  return { element, read: () => choices[element.selectedIndex - 1]?.value };
}

function checkboxField(item: JsonRecord, initial: unknown): Field {
  const boxes = choicesOf(item).map(({ value, label }) => {
    const box = h("input", { type: "checkbox", checked: items(initial).includes(value) });
    return { value, box, label: h("label", "", box, label) };
  });
  return {
    element: h(
      "div",
      "buttons",
      boxes.map(({ label }) => label),
    ),
    read() {
      const ticked = boxes.filter(({ box }) => box.checked).map(({ value }) => value);
      return ticked.length > 0 ? ticked : undefined;
    },
  };
}

/** Makes a text area that acts like an input, but keeps line breaks (pasted, or Shift+Enter). */
function textArea(placeholder: string, value: string): HTMLTextAreaElement {
  const area = h("textarea", { className: "text", rows: 1, placeholder, value, spellcheck: false });
  area.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    area.form?.requestSubmit();
  };
  return area;
}

function textField(
  name: string,
  type: unknown,
  placeholder: string,
  initial: unknown,
  suggests: boolean,
): Field {
  const isText = type === "string";
  const oneLine = isText || type === "number" || type === "integer";
  const value = initial === undefined ? "" : isText ? stringOrJson(initial) : writeJson(initial);
  const element =
    isText && !suggests
      ? textArea(placeholder, value)
      : oneLine
        ? h("input", { placeholder, value, autocomplete: "off", spellcheck: false })
        : h("textarea", { placeholder: placeholder || "JSON", value, spellcheck: false });
  return {
    element,
    read() {
      if (isText || element.value.trim() === "") return (isText && element.value) || undefined;
      const parsed = parseExactJson(element.value, name);
      if (oneLine ? isNumber(parsed) : parsed !== undefined) return parsed;
      throw new Error(
        `${name} must be ${oneLine ? "a number" : 'JSON, such as "text" or [1, 2]'}.`,
      );
    },
  };
}

function suggestions(input: HTMLElement, ask: (text: string) => Promise<string[]>): Child {
  if (!(input instanceof HTMLInputElement)) return undefined;
  const list = h("datalist", { id: `suggestions-${++listCount}` });
  let pause: ReturnType<typeof setTimeout>;
  input.setAttribute("list", list.id);
  input.oninput = () => {
    clearTimeout(pause);
    pause = setTimeout(async () => {
      setChildren(
        list,
        (await ask(input.value)).map((value) => h("option", { value })),
      );
    }, 200);
  };
  return list;
}

function propertyField(
  name: string,
  given: unknown,
  required: boolean,
  options: FieldOptions,
  depth: number,
): Field {
  const schema = simplified(given, options.root);
  const { type, title, description } = schema;
  const note = [displayValue(title), displayValue(type), required ? "required" : "optional"]
    .filter(Boolean)
    .join(" · ");
  const caption = [name, h("small", "", note)];
  const hint = typeof description === "string" && h("span", "hint", description);
  if (members(schema.properties).length > 0 && depth < MAX_DEPTH) {
    const group = objectFields(schema, options, depth + 1, !required);
    return {
      ...group,
      element: h("fieldset", "stack", h("legend", "", caption), hint, group.element),
    };
  }
  const initial = options.prefill ? schema.default : undefined;
  const placeholder =
    schema.default === undefined || options.prefill ? "" : `${show(schema.default)} by default`;
  const item = simplified(schema.items, options.root);
  const several = type === "array" && choicesOf(item).length > 0;
  let field = textField(name, type, placeholder, initial, Boolean(options.suggest));
  if (several) field = checkboxField(item, initial);
  else if (choicesOf(schema).length > 0) field = selectField(schema, placeholder, initial);
  const { suggest } = options;
  const list = suggest && suggestions(field.element, (text) => suggest(name, text));
  return {
    element: h(
      several ? "div" : "label",
      "field",
      h("span", "", caption),
      field.element,
      list,
      hint,
    ),
    read: () => {
      const value = field.read();
      return value === undefined && several && required ? [] : value;
    },
  };
}

/**
 * Makes the fields of an object. A blank field is left out even if it is required, because the
 * server's response to that is worth seeing.
 */
export function objectFields(
  given: unknown,
  options: FieldOptions,
  depth = 0,
  optional = false,
): Field {
  const schema = simplified(given, options.root);
  const fields = members(schema.properties).map(([name, member]) => {
    const required = items(schema.required).includes(name);
    return { name, ...propertyField(name, member, required, options, depth) };
  });
  const element = h(
    "div",
    "stack",
    fields.map((field) => field.element),
  );
  element.hidden = fields.length === 0;
  return {
    element,
    read() {
      const filled = fields
        .map(({ name, read }) => [name, read()])
        .filter(([, value]) => value !== undefined);
      return optional && filled.length === 0 ? undefined : Object.fromEntries(filled);
    },
  };
}
