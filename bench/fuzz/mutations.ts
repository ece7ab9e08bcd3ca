// Ways to damage valid input. Each edit is plain data that fast-check generates and shrinks, and
// a function applies it. An edit therefore also fits a text that exists only once a case runs.
import fc, { type Arbitrary } from "fast-check";
import {
  awkwardJson,
  awkwardText,
  itemAt,
  listOf,
  oneIn,
  position,
  record,
  sometimes,
  type ValueOf,
} from "./arbitraries.js";

/** Replaces a stretch of text. Without a replacement, the stretch is doubled. */
export interface TextEdit {
  at: number;
  length: number;
  replacement: string | undefined;
}

/** One to three edits, each of which removes, doubles or replaces a few characters. */
export function textEdits(words?: readonly string[]): Arbitrary<TextEdit[]> {
  const replacement = fc.oneof(fc.constantFrom("", undefined), awkwardText(words, 2));
  return listOf(record({ at: position, length: fc.nat(7), replacement }), 1, 3);
}

export function editText(text: string, edits: readonly TextEdit[]): string {
  for (const { at, length, replacement } of edits) {
    const start = at % (text.length + 1);
    const old = text.slice(start, start + length);
    text = text.slice(0, start) + (replacement ?? old + old) + text.slice(start + old.length);
  }
  return text;
}

/** Makes a message wrong in one value or, less often, in its syntax. */
export const messageEdit = record({
  breaksSyntax: oneIn(6),
  /** The way down to the value. It ends early at a value that has no members. */
  path: listOf(record({ at: position, prefersNested: fc.boolean() }), 0, 8),
  removes: oneIn(5),
  /** Whether a string gets `edits`, rather than being replaced. */
  editsString: fc.boolean(),
  replacement: awkwardJson(2),
  edits: textEdits(),
});
export type MessageEdit = ValueOf<typeof messageEdit>;

const membersOf = (value: unknown): [string, unknown][] =>
  typeof value === "object" && value ? Object.entries(value) : [];

function editValue(value: unknown, edit: MessageEdit, depth: number): unknown {
  const members = membersOf(value);
  const step = edit.path[depth];
  if (members.length === 0 || !step) {
    const isEdited = typeof value === "string" && edit.editsString;
    return isEdited ? editText(value, edit.edits) : edit.replacement;
  }
  const nested = members.filter(([, member]) => typeof member === "object");
  const chosen = itemAt(nested.length > 0 && step.prefersNested ? nested : members, step.at);
  const isLast = depth === edit.path.length - 1 || membersOf(chosen[1]).length === 0;
  if (isLast && edit.removes) members.splice(members.indexOf(chosen), 1);
  else chosen[1] = editValue(chosen[1], edit, depth + 1);
  return Array.isArray(value) ? members.map(([, item]) => item) : Object.fromEntries(members);
}

export function editMessage(text: string, edit: MessageEdit | undefined): string {
  if (!edit) return text;
  if (edit.breaksSyntax) return editText(text, edit.edits);
  try {
    return JSON.stringify(editValue(JSON.parse(text), edit, 0));
  } catch {
    return editText(text, edit.edits);
  }
}

/** Replaces one string or number of a JSON text with deeply nested lists or objects. */
export const nesting = record({ at: position, inObjects: fc.boolean() });

export function nest(text: string, { at, inObjects }: ValueOf<typeof nesting>, depth: number) {
  const scalars = [...text.matchAll(/(?<=":)("[^"\\]*"|\d+)/g)];
  if (scalars.length === 0) return text;
  const { index, 0: scalar } = itemAt(scalars, at);
  const [open, close] = inObjects ? ['{"properties":', "}"] : ["[", "]"];
  const nested = `${open.repeat(depth)}0${close.repeat(depth)}`;
  return text.slice(0, index) + nested + text.slice(index + scalar.length);
}

/** Overwrites one byte, in one case out of four. */
export const byteEdit = sometimes(4, record({ at: position, byte: fc.nat(255) }));

export function toBytes(text: string, edit: ValueOf<typeof byteEdit>): Buffer {
  const bytes = Buffer.from(text);
  if (edit && bytes.length > 0) bytes[edit.at % bytes.length] = edit.byte;
  return bytes;
}
