import { createHash } from "node:crypto";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { APPS_CAPABILITIES } from "mcp-tenon/apps";
import { onTestFinished } from "vitest";
import { scripted } from "../gateway/support.js";

export * from "../gateway/support.js";

export const PAGE = "<!doctype html><title>A view</title>";
export const SHOWS_VIEWS = { capabilities: APPS_CAPABILITIES };
export const SKILLS_ID = "io.modelcontextprotocol/skills";

/** Writes files into a folder that lasts for the test. A name that ends in "/" is an empty folder. */
export function folderWith(files, folder = mkdtempSync(join(tmpdir(), "tenon-skills-"))) {
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    mkdirSync(name.endsWith("/") ? path : dirname(path), { recursive: true });
    if (!name.endsWith("/")) writeFileSync(path, content);
  }
  return folder;
}

export const skillText = (name, body = "Do it.\n", more = "") =>
  `---\nname: ${name}\ndescription: About ${name}.\n${more}---\n${body}`;

export const fileEntry = (uri, content) => ({
  uri,
  digest: `sha256:${createHash("sha256").update(content).digest("hex")}`,
  size: Buffer.byteLength(content),
});

/** A server that is not ours, with one skill. It lists no resources, and reads no directories. */
export function scriptedSkill(revision, body = "Do it.\n", change = (entry) => entry) {
  const uri = "skill://guide/SKILL.md";
  const files = { [uri]: skillText("guide", body), "skill://guide/notes/a.md": `Notes: ${body}` };
  const entry = change({
    uri,
    frontmatter: { name: "guide", description: "About guide." },
    resources: Object.entries(files).map(([uri, text]) => fileEntry(uri, text)),
  });
  const found = (value) => value ?? Promise.reject({ code: -32602, message: "Not here." });
  const upstream = scripted(
    revision,
    {
      "skills/list": () => ({ skills: [entry] }),
      "skills/get": (params) => found(params.uri === uri ? { skill: entry } : undefined),
      "resources/read": ({ uri }) => found(files[uri] && { contents: [{ uri, text: files[uri] }] }),
    },
    { capabilities: { resources: {}, extensions: { [SKILLS_ID]: {} } } },
  );
  return Object.assign(upstream, { files, entry });
}
