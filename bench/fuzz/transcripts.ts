// Damaged copies of the recorded transcripts are read, judged and explained.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { formatTranscript, judge, readTranscript } from "mcp-tenon/conformance";
import { mermaidLines } from "../../src/inspector/explain/mermaid.js";
import { explainTranscript } from "../../src/inspector/explain/explain-transcript.js";
import { terminalLines } from "../../src/inspector/explain/terminal.js";
import {
  itemAt,
  listOf,
  oneIn,
  position,
  record,
  shrinkBySlices,
  sometimes,
  type ValueOf,
} from "./arbitraries.js";
import { tryParse } from "./json-rpc.js";
import { expectLinear, repetition } from "./linear-time.js";
import { editMessage, messageEdit, nest, nesting } from "./mutations.js";
import { defineTarget } from "./target.js";

const FOLDER = new URL("../../spec-fixtures/", import.meta.url);
const FIXTURES = readdirSync(FOLDER, { recursive: true, encoding: "utf8" })
  .filter((name) => name.endsWith(".jsonl"))
  .sort()
  .map((name) => readFileSync(new URL(name, FOLDER), "utf8").trim().split("\n"));

const messageIn = (row: string): string | undefined => {
  const text = (tryParse(row) as { text?: unknown } | undefined)?.text;
  return typeof text === "string" ? text : undefined;
};

const fixture = fc.nat(FIXTURES.length - 1).map((index) => FIXTURES[index]!);

/** A change to one row of a transcript, or to the message in that row. */
const rowEdit = fc.oneof(
  { arbitrary: record({ kind: fc.constant("remove") }), weight: 1 },
  {
    arbitrary: record({ kind: fc.constant("insert"), from: sometimes(2, fixture), row: position }),
    weight: 1,
  },
  { arbitrary: record({ kind: fc.constant("row"), edit: messageEdit }), weight: 2 },
  {
    arbitrary: record({
      kind: fc.constant("message"),
      edit: messageEdit,
      nesting: sometimes(100, nesting),
    }),
    weight: 6,
  },
);

function editRow(rows: string[], at: number, change: ValueOf<typeof rowEdit>): void {
  const row = rows[at] ?? "";
  const message = messageIn(row);
  if (change.kind === "remove") rows.splice(at, 1);
  else if (change.kind === "insert")
    rows.splice(at, 0, itemAt(change.from ?? rows, change.row) ?? "");
  else if (change.kind === "row" || message === undefined) rows[at] = editMessage(row, change.edit);
  else {
    const text = change.nesting
      ? nest(message, change.nesting, 20_000)
      : editMessage(message, change.edit);
    rows[at] = JSON.stringify({ ...(tryParse(row) as object), text });
  }
}

/** The rows of a fixture, or only the bare messages in them, after up to eight edits. */
const damagedRows = fc
  .tuple(fixture, oneIn(6), listOf(fc.tuple(position, rowEdit), 1, 8))
  .map(([original, isBare, edits]) => {
    const rows = isBare ? original.flatMap((row) => messageIn(row) ?? []) : [...original];
    for (const [at, edit] of edits) editRow(rows, at % (rows.length || 1), edit);
    return rows;
  });

function read(text: string): ReturnType<typeof readTranscript> | undefined {
  try {
    return readTranscript(text);
  } catch (error) {
    assert.match(
      (error as Error).message,
      /^No message could be read|has format version|is no number/,
    );
    return undefined;
  }
}

function explain(text: string): string[] {
  const transcript = read(text);
  if (!transcript) return [];
  const story = explainTranscript(transcript);
  const options = { paint: (_: string, plain: string) => plain, messages: true, columns: 80 };
  return [...terminalLines(story, options), ...mermaidLines(story.steps)];
}

export const transcripts = defineTarget({
  name: "transcripts",
  input: record({
    rows: shrinkBySlices(damagedRows),
    repeatText: sometimes(100, repetition),
    repeatRows: sometimes(500, repetition),
  }),
  check({ rows, repeatText, repeatRows }, note) {
    const text = rows.join("\n");
    const transcript = read(text);
    if (!transcript) return;
    const { header, entries, warnings, bare } = transcript;

    const unread =
      text.split("\n").filter((row) => row.trim()).length - entries.length - warnings.length;
    assert(unread === 0 || (unread === 1 && !bare), `${unread} lines were dropped in silence.`);
    assert.deepEqual(read(`\ufeff${text.replaceAll("\n", "\r\n")}`), transcript);
    const written = formatTranscript({ header, entries });
    assert.equal(formatTranscript(readTranscript(written)).split("\n").length, entries.length + 2);

    for (const { rule, status, violations } of judge(transcript)) {
      assert.equal(status === "fail", violations.length > 0, rule);
      for (const { entry, related } of violations)
        assert(
          [entry, ...related].every((index) => entries[index]),
          `${rule} points at no entry.`,
        );
    }
    for (const line of explain(text))
      assert.doesNotMatch(line, /[^\P{Cc}\t]|\u202e|\[object Object\]/u);

    const endedRows = rows.map((row) => `${row}\n`);
    if (repeatText) expectLinear(repeatText, note, text, explain);
    if (repeatRows) expectLinear(repeatRows, note, endedRows, explain, 2e6);
  },
});
