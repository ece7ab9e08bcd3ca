import { RpcError } from "mcp-tenon";
import { addSkills, getSkill, listSkills, loadSkill, readDirectory } from "mcp-tenon/skills";
import { describe, expect, test } from "vitest";
import {
  clientOf,
  ERAS,
  folderWith,
  mounting,
  namesOf,
  newServer,
  PAIRS,
  scripted,
  scriptedSkill,
  served,
  SKILLS_ID,
  skillText,
  STATELESS,
  transparent,
  wireTo,
} from "./support.js";

const URI = "skill://guide/SKILL.md";
const urisOf = (entries) => entries.map(({ uri }) => uri);

async function withSkill(server, name, body = "Do it.\n") {
  const files = {
    [`${name}/SKILL.md`]: skillText(name, body),
    [`${name}/notes/a.md`]: `Notes: ${body}`,
  };
  await addSkills(server, folderWith(files));
  return server;
}

async function ours(revision, ...args) {
  const upstream = served(revision, { pageSize: 1 });
  await withSkill(upstream.server, ...args);
  return upstream;
}

/** Loads a skill in every way, and gives its instructions. */
async function use(client, entry) {
  expect(await getSkill(client, entry.uri)).toEqual(entry);
  const skill = await loadSkill(client, entry);
  expect(await skill.readText("notes/a.md")).toBe(`Notes: ${skill.instructions}`);
  return skill.instructions;
}

describe.each(PAIRS)("a caller of %s and an upstream of %s", (revision, inner) => {
  test("a gateway for one upstream passes its skills on, with the hints that the caller needs", async () => {
    const server = transparent(await ours(inner, "guide"));
    const client = await clientOf(server, revision);
    const [entry] = await listSkills(client);
    expect([entry.uri, await use(client, entry)]).toEqual([URI, "Do it.\n"]);
    expect(namesOf(await readDirectory(client, "skill://guide"))).toEqual(["guide", "notes"]);
    const { result } = await (await wireTo(server, revision)).ask("skills/list");
    expect(result.ttlMs).toBe(revision === STATELESS ? 0 : undefined);
    const without = await clientOf(transparent(scripted(inner)), revision);
    expect(without.serverCapabilities.extensions?.[SKILLS_ID]).toBeUndefined();
  });

  test("the skills of several upstreams are one list, under their own URIs", async () => {
    const none = scripted(inner);
    const server = mounting({
      a: await ours(inner, "guide", "A"),
      b: await ours(inner, "rules", "B"),
      none,
    });
    const client = await clientOf(await withSkill(server, "own", "C"), revision);
    const skills = await listSkills(client);
    expect(urisOf(skills)).toEqual(
      ["own", "guide", "rules"].map((name) => `skill://${name}/SKILL.md`),
    );
    for (const [at, entry] of skills.entries()) expect(await use(client, entry)).toBe("CAB"[at]);
    expect(urisOf(await readDirectory(client, "skill://rules/notes"))).toEqual([
      "skill://rules/notes/a.md",
    ]);
    await expect(getSkill(client, "skill://no/SKILL.md")).rejects.toMatchObject({ code: -32602 });
    expect([...none.got("skills/list"), ...none.got("skills/get")]).toEqual([]);
  });

  test.each([
    ["list their files", (body) => ours(inner, "guide", body)],
    ["do not", (body) => scriptedSkill(inner, body)],
  ])(
    "two skills with one URI never stand in for each other, if their servers %s",
    async (_, make) => {
      const upstreams = { a: await make("A"), b: await make("B") };
      const skills = await listSkills(await clientOf(mounting(upstreams), revision));
      expect(urisOf(skills)).toEqual([`proxy://a/${URI}`, `proxy://b/${URI}`]);
      // This instance has never seen the list.
      const client = await clientOf(mounting(upstreams), revision);
      for (const [at, entry] of skills.entries()) expect(await use(client, entry)).toBe("AB"[at]);
      expect(urisOf(await readDirectory(client, "proxy://b/skill://guide/notes"))).toEqual([
        "proxy://b/skill://guide/notes/a.md",
      ]);
      await expect(getSkill(client, URI)).rejects.toThrow("Several servers");
      await expect(readDirectory(client, "skill://guide")).rejects.toThrow("Several servers");
    },
  );

  test("a skill that a server's instructions name is found by that URI", async () => {
    const server = mounting({ a: scriptedSkill(inner, "A"), b: await ours(inner, "rules") });
    const client = await clientOf(server, revision);
    expect(await use(client, await getSkill(client, URI))).toBe("A");
  });

  test("an upstream that fails costs only its own skills, and the operator hears of it", async () => {
    const capabilities = { resources: {}, extensions: { [SKILLS_ID]: {} } };
    const fail = () => Promise.reject({ code: -32603, message: "Disk full." });
    const broken = scripted(inner, { "skills/list": fail, "skills/get": fail }, { capabilities });
    const server = mounting({ broken, b: await ours(inner, "guide") });
    const client = await clientOf(server, revision);
    const skills = await listSkills(client);
    expect(skills).toEqual([await getSkill(client, URI)]);
    expect(JSON.stringify(server.events)).toContain("Disk full.");
    await expect(getSkill(client, "skill://no/SKILL.md")).rejects.toThrow("Disk full.");
    await expect(client.request("b__skills/list")).rejects.toThrow("Method not found");
  });
});

test.each(ERAS)(
  "a mounted server's skills are served through its middleware, under %s",
  async (revision) => {
    const [outer, inner] = [newServer(), newServer()];
    const mount = outer.mount(inner, { prefix: "a" });
    await withSkill(inner, "guide");
    let isLocked = false;
    inner.use((_, next) => (isLocked ? Promise.reject(new RpcError(4030, "Locked.")) : next()));
    const client = await clientOf(outer, revision);
    expect(await use(client, (await listSkills(client))[0])).toBe("Do it.\n");
    isLocked = true;
    expect(await listSkills(client)).toEqual([]);
    await expect(getSkill(client, URI)).rejects.toThrow("Locked.");
    await expect(readDirectory(client, "skill://guide")).rejects.toThrow("Locked.");
    mount.remove();
    await expect(getSkill(client, URI)).rejects.toThrow("No skill");
  },
);

test("another server's skill does not show up in a skill's folder", async () => {
  const below = served(STATELESS);
  await addSkills(below.server, folderWith({ "sub/SKILL.md": skillText("sub") }), {
    prefix: "guide",
  });
  const client = await clientOf(mounting({ a: await ours(STATELESS, "guide"), b: below }));
  expect(namesOf(await readDirectory(client, "skill://guide"))).toEqual(["guide", "notes"]);
});
