// Damaged copies of the recorded transcripts, through the reader, the judge and the narrator.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { formatTranscript, judge, readTranscript } from "mcp-tenon/conformance";
import { mermaidLines } from "../../src/inspector/explain/mermaid.js";
import { explainTranscript } from "../../src/inspector/explain/explain-transcript.js";
import { terminalLines } from "../../src/inspector/explain/terminal.js";
import { parsed } from "./codec.js";
import type { Random } from "./random.js";
import { expectLinear, type Target } from "./target.js";

const FOLDER = new URL("../../spec-fixtures/", import.meta.url);
const FIXTURES = readdirSync(FOLDER, { recursive: true, encoding: "utf8" })
  .filter((name) => name.endsWith(".jsonl"))
  .sort()
  .map((name) => readFileSync(new URL(name, FOLDER), "utf8").trim().split("\n"));

const messageIn = (row: string): string | undefined => {
  const text = (parsed(row) as { text?: unknown } | undefined)?.text;
  return typeof text === "string" ? text : undefined;
};

function damage(random: Random, rows: string[]): void {
  const at = random.below(rows.length);
  const row = rows[at] ?? "";
  const [kind, message] = [random.below(10), messageIn(row)];
  if (kind === 0) rows.splice(at, 1);
  else if (kind === 1)
    rows.splice(at, 0, random.pick(random.pick([rows, random.pick(FIXTURES)])) ?? "");
  else if (kind <= 3 || message === undefined) rows[at] = random.mutateMessage(row);
  else {
    const text = random.oneIn(100)
      ? random.deepened(message, 20_000)
      : random.mutateMessage(message);
    rows[at] = JSON.stringify({ ...(parsed(row) as object), text });
  }
}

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

export const transcripts: Target = {
  name: "transcripts",
  run(random, note) {
    const fixture = random.pick(FIXTURES);
    const rows = random.oneIn(6) ? fixture.flatMap((row) => messageIn(row) ?? []) : [...fixture];
    for (let edits = 1 + random.below(8); edits > 0; edits--) damage(random, rows);
    const text = note("rows", rows).join("\n");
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

    if (random.oneIn(100)) expectLinear(random, note, text, explain);
    if (random.oneIn(500))
      expectLinear(
        random,
        note,
        rows.map((row) => `${row}\n`),
        explain,
        2e6,
      );
  },
};
