import { execFileSync } from "node:child_process";
import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { mask } from "mcp-tenon";
import { addSkills, getSkill, listSkills, loadSkill, readDirectory } from "mcp-tenon/skills";
import { describe, expect, test } from "vitest";
import {
  callerOf,
  clientOf,
  ERAS,
  fileEntry,
  folderWith,
  newServer,
  REVISIONS,
  SKILLS_ID,
  skillText,
  STATELESS,
  wireTo,
} from "./support.js";

const PICTURE = Buffer.from([0x89, 0x50, 0, 0xff]);
const FILES = {
  "README.md": "In no skill.",
  "billing/refunds/SKILL.md": skillText("refunds", "Refund.\n", "metadata:\n  since: 2024-01-02\n"),
  "billing/refunds/a b/é#{x}.md": "Odd name.",
  "billing/refunds/logo.png": PICTURE,
  "billing/refunds/empty/": "",
  "billing/refunds/.env": "SECRET=1",
  "billing/refunds/inner/SKILL.md": skillText("inner"),
};
const ROOT = "skill://billing/refunds";

async function serving(files, options = {}, serverOptions = {}) {
  const server = newServer(serverOptions);
  const folder = folderWith(files);
  return Object.assign(server, { folder, skills: await addSkills(server, folder, options) });
}

const urisOf = (entries) => entries.map(({ uri }) => uri);

describe.each(REVISIONS)("under %s", (revision) => {
  test("each skill has its frontmatter and every file, those of a nested skill too", async () => {
    const client = await clientOf(await serving(FILES, {}, { pageSize: 1 }), revision);
    expect(client.serverCapabilities.extensions).toEqual({ [SKILLS_ID]: { directoryRead: true } });
    const inner = fileEntry(`${ROOT}/inner/SKILL.md`, skillText("inner"));
    const skills = await listSkills(client);
    expect(skills).toEqual([
      {
        uri: `${ROOT}/SKILL.md`,
        frontmatter: {
          name: "refunds",
          description: "About refunds.",
          metadata: { since: "2024-01-02" },
        },
        resources: [
          fileEntry(`${ROOT}/SKILL.md`, FILES["billing/refunds/SKILL.md"]),
          fileEntry(`${ROOT}/a%20b/%C3%A9%23%7Bx%7D.md`, "Odd name."),
          inner,
          fileEntry(`${ROOT}/logo.png`, PICTURE),
        ],
      },
      {
        uri: inner.uri,
        frontmatter: { name: "inner", description: "About inner." },
        resources: [inner],
      },
    ]);
    expect(await getSkill(client, inner.uri)).toEqual(skills[1]);
    const skill = await loadSkill(client, skills[0]);
    expect(skill.instructions).toBe("Refund.\n");
    expect(await skill.readText("./a b/é#{x}.md")).toBe("Odd name.");
    expect(Buffer.from(await skill.readBytes(`${ROOT}/logo.png`))).toEqual(PICTURE);
  });

  test("cache hints are there only where the revision has them", async () => {
    const cache = { ttlMs: 5, cacheScope: "public" };
    for (const hasMiddleware of [false, true]) {
      const server = await serving(FILES, { cache });
      if (hasMiddleware) server.use((_, next) => next());
      const wire = await wireTo(server, revision);
      for (const method of ["skills/list", "skills/get"]) {
        const { ttlMs, cacheScope } = (await wire.ask(method, { uri: `${ROOT}/SKILL.md` })).result;
        expect({ ttlMs, cacheScope }).toEqual(revision === STATELESS ? cache : {});
      }
    }
  });
});

test("a directory has its direct children, in pages", async () => {
  const client = await clientOf(await serving(FILES, {}, { pageSize: 2 }));
  expect((await readDirectory(client, ROOT)).map(({ name, mimeType }) => [name, mimeType])).toEqual(
    [
      ["refunds", "text/markdown"],
      ["a b", "inode/directory"],
      ["inner", "inode/directory"],
      ["logo.png", "image/png"],
      ["empty", "inode/directory"],
    ],
  );
  expect(await readDirectory(client, `${ROOT}/empty`)).toEqual([]);
  expect(urisOf(await readDirectory(client, "skill://billing"))).toEqual([ROOT]);
});

test.each([
  `${ROOT}/../../README.md`,
  `${ROOT}/%2e%2e/%2e%2e/README.md`,
  `${ROOT}/.env`,
  `${ROOT}/`,
  "skill://README.md",
  "skill:/",
  "skill:",
  "file:///etc/passwd",
  "",
])("%j is no file, skill or directory", async (uri) => {
  const wire = await wireTo(await serving(FILES), STATELESS);
  for (const method of ["resources/read", "skills/get", "resources/directory/read"])
    expect((await wire.ask(method, { uri })).error.code, method).toBe(-32602);
});

test("a file is not a directory, and a supporting file is not a skill", async () => {
  const wire = await wireTo(await serving(FILES), STATELESS);
  for (const method of ["skills/get", "resources/directory/read"])
    for (const uri of [`${ROOT}/logo.png`, undefined])
      expect((await wire.ask(method, { uri })).error.code).toBe(-32602);
});

describe("a link", () => {
  function linked(target, name = "skills/a/link") {
    const top = folderWith({
      "secret.md": "Secret.",
      "skills-too/b/SKILL.md": skillText("b"),
      "skills/a/SKILL.md": skillText("a"),
      "skills/.env": "Secret.",
      "skills/shared/note.md": "Shared.",
    });
    symlinkSync(join(top, target), join(top, name));
    return join(top, "skills");
  }

  test.each([
    ["secret.md", undefined, "leads out of the folder"],
    ["skills-too", undefined, "leads out of the folder"],
    ["skills-too/b", "skills/b", "leads out of the folder"],
    ["skills/.env", undefined, "not served"],
    ["skills", undefined, "a folder that it is in"],
    ["none", undefined, "leads nowhere"],
  ])("to %s is refused", async (target, name, cause) => {
    await expect(addSkills(newServer(), linked(target, name))).rejects.toThrow(cause);
  });

  test("within the folder is followed, and the folder itself may be one", async () => {
    const folder = linked("skills/shared");
    symlinkSync(folder, `${folder}-link`);
    const server = newServer();
    await addSkills(server, `${folder}-link`);
    const skill = await loadSkill(await clientOf(server), "skill://a/SKILL.md");
    expect(await skill.readText("link/note.md")).toBe("Shared.");
  });
});

test("a pipe is refused, and not waited for", async () => {
  const folder = folderWith({ "a/SKILL.md": skillText("a") });
  execFileSync("mkfifo", [join(folder, "a/pipe")]);
  await expect(addSkills(newServer(), folder)).rejects.toThrow("neither a file nor a folder");
});

test.each([
  ["a byte order mark", (text) => `\ufeff${text}`],
  ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
  ["spaces after the dashes", (text) => text.replaceAll("---", "--- ")],
  ["no final newline", (text) => text.trimEnd()],
])("a SKILL.md with %s is the same skill", async (_, save) => {
  const files = { "a/SKILL.md": save(skillText("a")), "a/notes.md": save("Notes.\n") };
  const skill = await loadSkill(await clientOf(await serving(files)), "skill://a/SKILL.md");
  expect(skill.entry.frontmatter).toEqual({ name: "a", description: "About a." });
  expect([skill.instructions.trim(), (await skill.readText("notes.md")).trim()]).toEqual([
    "Do it.",
    "Notes.",
  ]);
});

test.each([
  [{ "a/SKILL.md": Buffer.from(`\ufeff${skillText("a")}`, "utf16le") }, "not UTF-8"],
  [{ "a/SKILL.md": Buffer.from(skillText("a", "é"), "latin1") }, "not UTF-8"],
  [{ "a/SKILL.md": "" }, 'does not begin with a line "---"'],
  [{ "a/SKILL.md": "---\nname: a\n" }, 'does not end with a line "---"'],
  [{ "a/SKILL.md": "---\n---\n" }, 'needs "name" and "description"'],
  [{ "a/SKILL.md": "---\nname: a\n---\n" }, 'needs a "description"'],
  [{ "a/SKILL.md": "---\nname: a\ndescription: Use when: asked\n---\n" }, /line 3.* in quotes/],
  [{ "a/SKILL.md": skillText("a", "", "name: a\n") }, "keys must be unique"],
  [{ "a/SKILL.md": skillText("a", "", "most: .inf\n") }, "JSON cannot express"],
  [{ "a/SKILL.md": skillText("a", "", "loop: &x [*x]\n") }, "cannot be read as YAML"],
  [
    { "a/SKILL.md": `---\nname: a\ndescription: ${"x".repeat(1025)}\n---\n` },
    "has 1025 characters",
  ],
  [{ ".claude/a/SKILL.md": skillText("a") }, "begin with a dot"],
  [{ "a/SKILL.md": skillText("b") }, 'must be that of its folder, "a"'],
  [{ "A/SKILL.md": skillText("A") }, "lowercase"],
  [{ "a/skill.md": skillText("a") }, '"a/skill.md" must be named SKILL.md'],
  [{ "a/notes.md": "" }, "no folder in it has a SKILL.md"],
  [{ "a/SKILL.md": "", "b/SKILL.md": "" }, /a\/SKILL.md[^]*b\/SKILL.md/],
])("the folder %# is refused with its cause", async (files, cause) => {
  const server = newServer();
  await expect(addSkills(server, folderWith(files))).rejects.toThrow(cause);
  expect((await clientOf(server)).serverCapabilities.extensions).toBeUndefined();
});

test("a skill at both of the spec's limits loads, and one over either is refused", async () => {
  const text = skillText("a");
  const small = Array.from({ length: 510 }, (_, at) => [`a/${at}`, ""]);
  const large = Buffer.alloc(16 * 1024 * 1024 - text.length, 0xff);
  const files = { "a/SKILL.md": text, ...Object.fromEntries(small), "a/large": large };
  const server = await serving(files);
  const { folder, skills } = server;
  const skill = await loadSkill(await clientOf(server), "skill://a/SKILL.md");
  expect(skill.files).toHaveLength(512);
  expect(large.equals(await skill.readBytes("large"))).toBe(true);
  folderWith({ "a/0": "x" }, folder);
  await expect(skills.reload()).rejects.toThrow("16777217 bytes");
  folderWith({ "a/0": "", "a/more": "" }, folder);
  await expect(skills.reload()).rejects.toThrow("513 files");
});

test("a folder may be one skill, and a prefix keeps two of one name apart", async () => {
  const folder = join(folderWith({ "a/SKILL.md": skillText("a") }), "a");
  const server = newServer();
  await addSkills(server, folder);
  await expect(addSkills(server, folder)).rejects.toThrow("already registered");
  await addSkills(server, `${folder}/`, { prefix: "acme/old" });
  await expect(addSkills(server, folder, { prefix: "../x" })).rejects.toThrow("acme/billing");
  await expect(addSkills(server, `${folder}/none`)).rejects.toThrow("no such file");
  expect(urisOf(await listSkills(await clientOf(server)))).toEqual([
    "skill://a/SKILL.md",
    "skill://acme/old/a/SKILL.md",
  ]);
});

test("files stay as they were read until a reload, which is all or nothing", async () => {
  const server = await serving({ "a/SKILL.md": skillText("a", "One.") });
  const client = await clientOf(server);
  const read = async () => (await loadSkill(client, "skill://a/SKILL.md")).instructions;
  folderWith({ "a/SKILL.md": skillText("a", "Two."), "b/SKILL.md": skillText("b") }, server.folder);
  expect(await read()).toBe("One.");
  const rival = server.resource("skill://b/SKILL.md", {}, () => "");
  await expect(server.skills.reload()).rejects.toThrow("already registered");
  expect(await read()).toBe("One.");
  rival.remove();
  await server.skills.reload();
  expect(await read()).toBe("Two.");
  const reloading = server.skills.reload();
  server.skills.remove();
  await reloading;
  expect([await listSkills(client), await client.listResources()]).toEqual([[], []]);
});

test.each(ERAS)(
  "hidden skills are not there, and scopes guard the files, under %s",
  async (revision) => {
    const visible = ({ principal }) => principal.id !== "bob";
    const server = await serving(FILES, { visible, scopes: ["read"] });
    const uri = `${ROOT}/SKILL.md`;
    const bob = await callerOf(server, revision, "bob", { scopes: ["read"] });
    expect([await listSkills(bob), await bob.listResources()]).toEqual([[], []]);
    await expect(getSkill(bob, uri)).rejects.toThrow("No skill");
    await expect(readDirectory(bob, ROOT)).rejects.toThrow("not a directory");
    await expect(bob.readResource(uri)).rejects.toThrow("not found");
    await expect(loadSkill(await callerOf(server, revision, "cy"), uri)).rejects.toThrow("scope");
    await loadSkill(await callerOf(server, revision, "ann", { scopes: ["read"] }), uri);
  },
);

test("masking leaves an entry as it is, so that its skill still loads", async () => {
  const server = await serving({ "a/SKILL.md": skillText("a", "Do it.", "owner: ann\n") });
  server.use(mask({ fields: ["name", "size", "owner"] }));
  const client = await clientOf(server);
  expect((await loadSkill(client, (await listSkills(client))[0])).instructions).toBe("Do it.");
});

test("a large integer in the frontmatter keeps its digits", async () => {
  const server = await serving({
    "a/SKILL.md": skillText("a", "", "id: 12345678901234567891\nn: 7\n"),
  });
  const { entry } = await loadSkill(await clientOf(server), "skill://a/SKILL.md");
  expect(entry.frontmatter).toMatchObject({ id: 12345678901234567891n, n: 7 });
});

test("with onInvalid, nothing of an invalid skill is served, and the others are", async () => {
  const problems = [];
  const files = {
    "a/SKILL.md": skillText("a"),
    "b/SKILL.md": "",
    "b/notes.md": "",
    "b/empty/": "",
  };
  const client = await clientOf(await serving(files, { onInvalid: (one) => problems.push(one) }));
  expect(problems).toEqual([expect.stringContaining('"b/SKILL.md"')]);
  expect(urisOf(await listSkills(client))).toEqual(["skill://a/SKILL.md"]);
  expect(urisOf(await client.listResources())).toEqual(["skill://a/SKILL.md"]);
  await expect(readDirectory(client, "skill://b")).rejects.toThrow("not a directory");
});

test("a reload withdraws the last skill", async () => {
  const server = await serving({ "a/SKILL.md": skillText("a") });
  rmSync(join(server.folder, "a"), { recursive: true });
  await server.skills.reload();
  expect(await listSkills(await clientOf(server))).toEqual([]);
});
