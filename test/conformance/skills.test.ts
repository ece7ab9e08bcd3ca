// What the rules of the skills extension make of recordings, and how much the probe reads.
import { createHash } from "node:crypto";
import { judge } from "mcp-tenon/conformance";
import { describe, expect, test } from "vitest";
import { Redactor } from "../../src/transcript/redaction.js";
import { client, server, skillsHandshake, transcriptOf } from "./fixture-transcripts.js";
import { broken, checkModelServer } from "./subjects/index.js";

const URI = "skill://notes/SKILL.md";
const FIELDS = { name: "notes", description: "Take notes." };

const fileWith = (yaml = "", body = "") =>
  `---\nname: notes\ndescription: Take notes.\n${yaml}---\n${body}`;
const manifestItem = (uri, text) => ({
  uri,
  digest: `sha256:${createHash("sha256").update(text).digest("hex")}`,
  size: Buffer.byteLength(text),
});
const entryOf = (text, fields = {}, uri = URI) => ({
  uri,
  frontmatter: { ...FIELDS, ...fields },
  resources: [manifestItem(uri, text)],
});

const list = (...skills) => ["skills/list", {}, { skills }];
const get = (skill) => ["skills/get", { uri: skill.uri }, { skill }];
const read = (text, uri = URI) => ["resources/read", { uri }, { contents: [{ uri, text }] }];

/** Records these requests and their results, and returns the findings by rule. */
function judged(steps, settings = {}) {
  const redactor = new Redactor();
  const entries = steps.flatMap(([method, params, result], at) => [
    client({ id: at + 1, method, params }),
    redactor.entry(server({ id: at + 1, result })),
  ]);
  const transcript = transcriptOf([...skillsHandshake(settings ?? undefined), ...entries]);
  return Object.fromEntries(judge(transcript, { side: "server" }).map((one) => [one.rule, one]));
}

/** Judges a file that is read between two like entries. */
const served = (text, entry) => judged([list(entry), read(text), get(entry)]);

describe("a digest that does not match", () => {
  const [first, second, third] = ["a", "b", "c"].map((body) => fileWith("", body));

  test.each([
    ["fails if the next entry is the same", [get(entryOf(first))], "fail"],
    ["is not blamed if no entry follows", [], "inconclusive"],
    ["is not blamed if the skill has changed", [get(entryOf(second))], "inconclusive"],
    ["is not blamed if it has changed twice", [get(entryOf(third))], "inconclusive"],
  ])("%s", (_, later, status) => {
    const findings = judged([list(entryOf(first)), read(second), ...later]);
    expect(findings["skills.digest"].status).toBe(status);
  });

  test("is not blamed on a recording that redacted the file", () => {
    const text = fileWith("", 'Send {"password": "hunter2"}.');
    expect(served(text, entryOf(text))["skills.digest"].status).toBe("inconclusive");
  });

  test("is not blamed on a recording that replaced a character", () => {
    const findings = served(fileWith("", "Caf\ufffd"), entryOf(fileWith("", "Café")));
    expect(findings["skills.digest"].status).toBe("inconclusive");
  });

  test("is not judged if the server did not declare the extension", () => {
    const findings = judged([list(entryOf(first)), read(second), get(entryOf(first))], null);
    const ofSkills = Object.values(findings).filter(({ rule }) => rule.startsWith("skills."));
    expect([...new Set(ofSkills.map(({ status }) => status))]).toEqual(["skip"]);
  });
});

describe("frontmatter", () => {
  const bomb = Array.from(
    { length: 30 },
    (_, at) => `a${at + 1}: &a${at + 1} [${Array(9).fill(`*a${at}`)}]\n`,
  );

  test.each([
    ["yes as text", "beta: yes\n", { beta: "yes" }, "pass"],
    ["yes as true", "beta: yes\n", { beta: true }, "pass"],
    ["a number as it was written", "version: 1.10\n", { version: "1.10" }, "pass"],
    ["a date as a time", "on_day: 2026-01-02\n", { on_day: "2026-01-02T00:00:00.000Z" }, "pass"],
    ["a merge key", "a: &a {b: 1}\nc: {<<: *a}\n", { a: { b: 1 }, c: { b: 1 } }, "pass"],
    ["a block without its last line break", "a: |\n  --- b\n", { a: "--- b" }, "pass"],
    ["a secret that is redacted in the entry", "password: x\n", { password: "x" }, "pass"],
    ["a quoted number as a number", 'version: "1"\n', { version: 1 }, "fail"],
    ["a list as text", "tags: [a, b]\n", { tags: "[a, b]" }, "fail"],
    ["a list in another order", "tags: [a, b]\n", { tags: ["b", "a"] }, "fail"],
    ["a field that the file lacks", "", { license: null }, "fail"],
    ["a field that the entry lacks", "constructor: a\n", {}, "fail"],
    ["a colon that breaks the YAML", "when: Use it: now\n", { when: "Use it: now" }, "fail"],
    ["a list that holds itself", "a: &a [*a]\n", { a: [[[]]] }, "fail"],
    ["aliases that multiply", `a0: &a0 x\n${bomb.join("")}`, {}, "inconclusive"],
    ["deep nesting", `a: ${"[".repeat(8000)}${"]".repeat(8000)}\n`, {}, "inconclusive"],
    ["a megabyte", "a: b\n".repeat(200_000), {}, "inconclusive"],
  ])("with %s", (_, yaml, fields, status) => {
    const text = fileWith(yaml);
    expect(served(text, entryOf(text, fields))["skills.frontmatter"].status).toBe(status);
  });

  test("that differs is reported with the field and both values", () => {
    const text = fileWith("metadata:\n  author: Ada\n");
    const findings = served(text, entryOf(text, { metadata: { author: "Bo" } }));
    expect(findings["skills.frontmatter"].violations).toMatchObject([
      {
        actual: 'frontmatter.metadata.author as "Bo" in the entry, and "Ada" in the file',
        case: `skill "${URI}"`,
      },
    ]);
  });
});

test.each([
  ["pdf-2", "pass"],
  ["café", "pass"],
  ["a".repeat(64), "pass"],
  ["a".repeat(65), "fail"],
  ["", "fail"],
  ["-pdf", "fail"],
  ["pdf--forms", "fail"],
  ["pdf_forms", "fail"],
])("the name %j, in a URI of any scheme", (name, status) => {
  const uri = `github://owner/repo/${encodeURIComponent(name)}/SKILL.md`;
  const findings = judged([list(entryOf("", { name }, uri))]);
  expect([findings["skills.name"].status, findings["skills.uri"].status]).toEqual([status, "pass"]);
});

test.each([
  [512, "pass"],
  [513, "fail"],
])("a skill of %i files and exactly 16 MiB", (length, status) => {
  const resources = Array.from({ length }, (_, at) => ({
    ...manifestItem(`skill://notes/${at}`, ""),
    size: at === 0 ? 16 * 1024 * 1024 : 0,
  }));
  expect(judged([list({ ...entryOf(""), resources })])["skills.limits"].status).toBe(status);
});

test("a manifest must have the files of a nested skill, and not those of a neighbour", () => {
  const statusBeside = (uri) => {
    const listing = list(entryOf(""), entryOf("", { name: "more" }, uri));
    return judged([listing, listing])["skills.manifest-complete"].status;
  };
  expect(statusBeside("skill://notes/more/SKILL.md")).toBe("fail");
  expect(statusBeside("skill://notes-more/SKILL.md")).toBe("skip");
});

test("of a large catalogue, the probe reads a sample and says so", async () => {
  const skills = Array.from({ length: 50 }, (_, at) => {
    const entry = entryOf("", { name: `n${at}` }, `skill://n${at}/SKILL.md`);
    for (let file = 0; file < 30; file++)
      entry.resources.push({ ...manifestItem(`skill://n${at}/${file}`, ""), size: 2 ** 20 + file });
    return entry;
  });
  const onSend = ({ result }) =>
    void (result?.skills && Object.assign(result, { skills, nextCursor: undefined }));
  const { notes, transcript } = await checkModelServer(
    "http",
    ["2026-07-28"],
    { skills: true, onSend },
    { parts: ["skills"] },
  );
  const reads = transcript.entries.filter(({ text }) => /"resources\/read".*:\/\/n\d/.test(text));
  // These are 20 times `SKILL.md`, the 16 files of 1 MiB that fit, and one that does not exist.
  expect(reads).toHaveLength(37);
  expect(notes).toEqual([
    "Of the skills, a sample of 20 was tried.",
    "Of the supporting files of a skill, a sample of 10 was tried.",
    "Some files of skills were not read: the limit is 1 MiB each, and 16 MiB in all.",
  ]);
});

test("a check says that it could not verify a file which holds a secret", async () => {
  const onSend = ({ result }) => {
    for (const item of result?.contents ?? []) if (item.text) item.text += '{"api_key":"a"}';
  };
  const options = { rules: ["skills.digest"] };
  const report = await checkModelServer("http", ["2026-07-28"], { skills: true, onSend }, options);
  expect(broken(report)).toEqual([]);
  expect(report.notes.join()).toContain("so they were not verified");
});
