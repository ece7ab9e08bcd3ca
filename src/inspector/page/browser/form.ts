import { isRecord, writeJson, type JsonRecord } from "../../../transcript/json.js";
import { messageOf } from "../../../util/text.js";
import { parseExactJson } from "../../exact-json.js";
import { indentJson } from "../../explain/indent.js";
import { button, h, setChildren, type Child } from "./dom.js";
import { objectFields, type FieldOptions } from "./fields.js";

/** The options of `schemaForm`. */
export interface FormOptions extends Omit<FieldOptions, "root"> {
  verb: string;
  submit(values: JsonRecord): Promise<unknown>;
  /** Buttons to show beside the one that submits. */
  others?: Child;
}

/** Makes a form from a JSON Schema. The user can always switch it to raw JSON. */
export function schemaForm(schema: unknown, options: FormOptions): HTMLFormElement {
  const fields = objectFields(schema, { ...options, root: schema });
  const fieldsView = h("div", { hidden: fields.element.hidden }, fields.element);
  const raw = h("textarea", { hidden: true, ariaLabel: "JSON", spellcheck: false });
  const notice = h("p", { className: "notice bad", role: "alert" });

  function read(): JsonRecord {
    const values = raw.hidden ? fields.read() : parseExactJson(raw.value);
    if (!isRecord(values)) throw new Error('This must be a JSON object, such as {"id": "A1"}.');
    return values;
  }
  async function attempt(action: () => unknown): Promise<void> {
    setChildren(notice);
    try {
      await action();
    } catch (error) {
      setChildren(notice, messageOf(error));
    }
  }
  function toggleJson(): void {
    const toRaw = raw.hidden;
    raw.hidden = !toRaw;
    fieldsView.hidden = toRaw || fields.element.hidden;
    setChildren(toggle, toRaw ? "Back to the form" : "Edit as JSON");
    if (toRaw) raw.value = indentJson(writeJson(fields.read()));
  }

  const toggle = button("Edit as JSON", () => void attempt(toggleJson), "link");
  const onsubmit = (event: Event): void => {
    event.preventDefault();
    void attempt(() => options.submit(read()));
  };
  const submit = h("button", "button primary", options.verb);
  const buttons = h("div", "buttons", submit, options.others, schema !== undefined && toggle);
  return h("form", { className: "stack", onsubmit }, fieldsView, raw, notice, buttons);
}
