import { isRecord, writeJson, type JsonRecord } from "../../../transcript/json.js";
import { messageOf } from "../../../util/text.js";
import { indentJson } from "../../explain/indent.js";
import { parseTyped } from "../../typed-json.js";
import { button, fill, h, type Child } from "./dom.js";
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
  const guided = h("div", { hidden: fields.element.hidden }, fields.element);
  const raw = h("textarea", { hidden: true, ariaLabel: "JSON", spellcheck: false });
  const notice = h("p", { className: "notice bad", role: "alert" });

  function read(): JsonRecord {
    const values = raw.hidden ? fields.read() : parseTyped(raw.value);
    if (!isRecord(values)) throw new Error('This must be a JSON object, such as {"id": "A1"}.');
    return values;
  }
  async function attempt(action: () => unknown): Promise<void> {
    fill(notice);
    try {
      await action();
    } catch (error) {
      fill(notice, messageOf(error));
    }
  }
  function swap(): void {
    const toRaw = raw.hidden;
    raw.hidden = !toRaw;
    guided.hidden = toRaw || fields.element.hidden;
    fill(swapper, toRaw ? "Back to the form" : "Edit as JSON");
    if (toRaw) raw.value = indentJson(writeJson(fields.read()));
  }

  const swapper = button("Edit as JSON", () => void attempt(swap), "link");
  const onsubmit = (event: Event): void => {
    event.preventDefault();
    void attempt(() => options.submit(read()));
  };
  const submit = h("button", "button primary", options.verb);
  const buttons = h("div", "buttons", submit, options.others, schema !== undefined && swapper);
  return h("form", { className: "stack", onsubmit }, guided, raw, notice, buttons);
}
