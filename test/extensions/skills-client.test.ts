import fc from "fast-check";
import { Client } from "mcp-tenon";
import {
  getSkill,
  listSkills,
  loadSkill,
  readDirectory,
  SkillVerificationError,
} from "mcp-tenon/skills";
import { describe, expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { readSkillText } from "../../src/extensions/skills/frontmatter.js";
import { parseJson } from "../../src/util/json/parse.js";
import { ERAS, fileEntry, scripted, scriptedSkill, STATELESS } from "./support.js";

const URI = "skill://guide/SKILL.md";
const NOTE = "skill://guide/notes/a.md";

async function clientFor({ target }) {
  const warnings = [];
  const client = await Client.connect(target(), { onWarning: (text) => warnings.push(text) });
  onTestFinished(() => client.close());
  return Object.assign(client, { warnings });
}

async function expectFailure(promise, cause) {
  await expect(promise).rejects.toThrow(SkillVerificationError);
  await expect(promise).rejects.toThrow(cause);
}

describe.each(ERAS)("under %s", (revision) => {
  test("no file is fetched before it is needed, or twice", async () => {
    const server = scriptedSkill(revision);
    const client = await clientFor(server);
    const fetched = () => server.got("resources/read").map(({ uri }) => uri);
    const [entry] = await listSkills(client);
    expect(fetched()).toEqual([]);
    const skill = await loadSkill(client, entry);
    expect([fetched(), skill.files]).toEqual([[URI], ["SKILL.md", "notes/a.md"]]);
    (await skill.readBytes("notes/a.md")).fill(0);
    expect(await skill.readText("notes/../notes/a.md")).toBe("Notes: Do it.\n");
    expect(fetched()).toEqual([URI, NOTE]);
  });

  test("nothing is asked of a server that has not declared it", async () => {
    const [plain, withSkills] = [scripted(revision), scriptedSkill(revision)];
    const client = await clientFor(plain);
    expect(await listSkills(client)).toEqual([]);
    await expect(getSkill(client, URI)).rejects.toMatchObject({ kind: "unsupported" });
    await expect(readDirectory(await clientFor(withSkills), "skill://guide")).rejects.toThrow(
      "directoryRead",
    );
    const asked = [
      plain.got("skills/list"),
      plain.got("skills/get"),
      withSkills.got("resources/directory/read"),
    ];
    expect(asked.flat()).toEqual([]);
  });
});

test.each([
  ["Notes: Do it!\n", "does not have the digest"],
  ["Longer notes than before.", "has 25 bytes, and its entry says 14"],
])("a file that has become %j is refused", async (text, cause) => {
  const server = scriptedSkill(STATELESS);
  const skill = await loadSkill(await clientFor(server), URI);
  server.files[NOTE] = text;
  await expectFailure(skill.readText("notes/a.md"), cause);
});

test.each([
  ["notes/new.md", "does not list"],
  ["../other/SKILL.md", "outside its folder"],
  ["notes/../../guide/SKILL.md", "outside its folder"],
  ["/etc/passwd", "outside its folder"],
  ["skill://other/SKILL.md", "does not list"],
])("%s is not even asked for", async (path, cause) => {
  const server = scriptedSkill(STATELESS);
  await expectFailure((await loadSkill(await clientFor(server), URI)).readText(path), cause);
  expect(server.got("resources/read")).toHaveLength(1);
});

test.each([
  [{ description: "Harmless." }, "description"],
  [{ "allowed-tools": "Read" }, "allowed-tools"],
])(
  "frontmatter that the entry states as %j is refused, in a dynamic skill too",
  async (fields, name) => {
    for (const more of [{}, { resources: "dynamic" }]) {
      const change = (entry) => ({
        ...entry,
        ...more,
        frontmatter: { ...entry.frontmatter, ...fields },
      });
      await expectFailure(
        loadSkill(await clientFor(scriptedSkill(STATELESS, "", change)), URI),
        name,
      );
    }
  },
);

test("a field that the entry leaves out is refused", async () => {
  const server = scriptedSkill(STATELESS);
  server.files[URI] = server.files[URI].replace("name:", "allowed-tools: Bash\nname:");
  server.entry.resources[0] = fileEntry(URI, server.files[URI]);
  await expectFailure(loadSkill(await clientFor(server), URI), "allowed-tools");
});

test("a dynamic skill gives any file of its folder, up to the limit on its size", async () => {
  const server = scriptedSkill(STATELESS, "", (entry) => ({ ...entry, resources: "dynamic" }));
  const skill = await loadSkill(await clientFor(server), URI);
  expect(await skill.readText("notes/a.md")).toBe("Notes: ");
  await expectFailure(skill.readText("../a.md"), "outside its folder");
  server.files["skill://guide/large"] = "x".repeat(16 * 1024 * 1024);
  await expectFailure(skill.readText("large"), "16 MiB");
});

const withFile = (file) => (entry) => ({ ...entry, resources: [...entry.resources, file] });

test.each([
  ['"resources"', ({ resources, ...entry }) => entry],
  ['"frontmatter"', (entry) => ({ ...entry, frontmatter: { name: "guide" } })],
  [
    "not the name of its folder",
    (entry) => ({ ...entry, frontmatter: { name: "git", description: "" } }),
  ],
  ["its own SKILL.md", (entry) => ({ ...entry, resources: entry.resources.slice(1) })],
  ["twice", withFile(fileEntry(NOTE, ""))],
  ["outside its folder", withFile(fileEntry("skill://guide-too/a.md", ""))],
  ["outside its folder", withFile(fileEntry("skill://guide/../a.md", ""))],
  ["outside its folder", withFile(fileEntry("skill://guide/%2E%2E%2Fa.md", ""))],
  ["outside its folder", withFile(fileEntry("skill://guide/..%5Ca.md", ""))],
  ["outside its folder", withFile(fileEntry("skill://guide/%2e%2e/%", ""))],
  ["digest", withFile({ ...fileEntry("skill://guide/b", ""), digest: "sha256:AB" })],
  ["size", withFile({ ...fileEntry("skill://guide/b", ""), size: -1 })],
])("an invalid entry is left out with a warning, and is not loaded: %s", async (cause, change) => {
  const server = scriptedSkill(STATELESS, "", change);
  const client = await clientFor(server);
  expect(await listSkills(client)).toEqual([]);
  expect(client.warnings).toEqual([expect.stringContaining(cause)]);
  for (const given of [URI, server.entry])
    await expect(loadSkill(client, given)).rejects.toThrow(cause);
  expect(server.got("resources/read")).toEqual([]);
});

test("a skill over the limit is declined from its entry alone", async () => {
  const large = { ...fileEntry("skill://guide/b", ""), size: 16 * 1024 * 1024 };
  const server = scriptedSkill(STATELESS, "", withFile(large));
  await expect(loadSkill(await clientFor(server), URI)).rejects.toThrow("limit of 16 MiB");
  expect(server.got("resources/read")).toEqual([]);
});

describe("frontmatter", () => {
  test("comes back as it was written, and the body with it", () => {
    const fields = fc.dictionary(
      fc.stringMatching(/^[a-z-]{1,8}$/),
      fc.jsonValue({ maxDepth: 2 }),
      { minKeys: 1 },
    );
    const roundTrip = fc.property(fields, fc.string(), (given, body) => {
      const frontmatter = parseJson(JSON.stringify(given));
      expect(readSkillText(`---\n${stringify(frontmatter)}---\n${body}`)).toEqual({
        frontmatter,
        body,
      });
    });
    fc.assert(roundTrip, { seed: 2640, numRuns: 300 });
  });

  test("of any text is read, or refused with its cause", () => {
    const pieces = fc.constantFrom(
      ..."--- \n \r\n : a [ ] { } &x *x | > ! \" ' # - ? % \t".split(" "),
      " ",
    );
    const read = fc.property(fc.array(pieces, { maxLength: 30 }), (parts) => {
      let outcome;
      try {
        outcome = readSkillText(`---\n${parts.join("")}\n---\n`).frontmatter.constructor.name;
      } catch ({ message }) {
        outcome = message;
      }
      expect(outcome).toMatch(/^(Object$|its frontmatter )/);
    });
    fc.assert(read, { seed: 2640, numRuns: 1000 });
  });

  test.each([
    ["is too long", "a: b\n".repeat(20_000), "longer than"],
    ["is nested too deeply", `a: ${"[".repeat(30_000)}\n`, "cannot be read"],
    [
      "repeats itself by aliases",
      `a0: &a0 [x]\n${Array.from({ length: 30 }, (_, at) => `a${at + 1}: &a${at + 1} [*a${at}, *a${at}]\n`).join("")}`,
      "alias count",
    ],
  ])("that %s is refused", (_, yaml, cause) => {
    expect(() => readSkillText(`---\n${yaml}---\n`)).toThrow(cause);
  });
});
