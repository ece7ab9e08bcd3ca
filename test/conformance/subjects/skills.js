// The skills extension for the model server: a skill with folders, one nested in it, and a dynamic one.
import { createHash } from "node:crypto";
import { refusal } from "./protocol.js";

export const SKILLS = "io.modelcontextprotocol/skills";
export const REFUNDS = "skill://acme/refunds";

const PAGE_SIZE = 2;
const skillFile = (fields) => `---\r\n${fields.join("\r\n")}\r\n---\r\n\r\n# Café\r\n`;

/** Each file's contents: a string for text, and bytes for a blob. */
const FILES = new Map([
  [
    `${REFUNDS}/SKILL.md`,
    skillFile(["name: refunds", "description: Refund an order.", "metadata:", '  version: "1.0"']),
  ],
  [`${REFUNDS}/assets/logo.png`, Buffer.from([0x89, 0xff, 0x00])],
  [`${REFUNDS}/assets/the%20form.md`, "\ufeffSign here."],
  [`${REFUNDS}/partial/SKILL.md`, skillFile(["name: partial", "description: Refund a part."])],
  ["skill://daily/SKILL.md", skillFile(["name: daily", "description: Sum up the day."])],
]);
const FRONTMATTERS = new Map([
  [REFUNDS, { name: "refunds", description: "Refund an order.", metadata: { version: "1.0" } }],
  [`${REFUNDS}/partial`, { name: "partial", description: "Refund a part." }],
  ["skill://daily", { name: "daily", description: "Sum up the day." }],
]);

const below = (directory) => [...FILES.keys()].filter((uri) => uri.startsWith(`${directory}/`));

const ENTRIES = [...FRONTMATTERS].map(([directory, frontmatter]) => ({
  uri: `${directory}/SKILL.md`,
  frontmatter,
  resources:
    frontmatter.name === "daily"
      ? "dynamic"
      : below(directory).map((uri) => ({
          uri,
          digest: `sha256:${createHash("sha256").update(FILES.get(uri)).digest("hex")}`,
          size: Buffer.byteLength(FILES.get(uri)),
        })),
}));

function resourceAt(uri) {
  const { name = uri.split("/").at(-1), description } =
    ENTRIES.find((entry) => entry.uri === uri)?.frontmatter ?? {};
  const type = uri.endsWith(".md") ? "text/markdown" : "image/png";
  return { uri, name, description, mimeType: FILES.has(uri) ? type : "inode/directory" };
}

/** Adds the extension to a server's handlers. */
export function withSkills(handlers) {
  function page({ cursor }, member, all) {
    if (cursor !== undefined && cursor !== "rest") return refusal(-32602, "Bad cursor");
    if (cursor) return { [member]: all.slice(PAGE_SIZE) };
    const more = all.length > PAGE_SIZE && { nextCursor: "rest" };
    return { [member]: all.slice(0, PAGE_SIZE), ...more };
  }
  return {
    ...handlers,
    "skills/list": ({ params }) => page(params, "skills", ENTRIES),
    "skills/get"({ params }) {
      const skill = ENTRIES.find(({ uri }) => uri === params.uri);
      return skill ? { skill } : refusal(-32602, "No such skill");
    },
    "resources/directory/read"({ params }) {
      const depth = String(params.uri).split("/").length + 1;
      const children = new Set(below(params.uri).map((uri) => uri.split("/", depth).join("/")));
      if (children.size === 0) return refusal(-32602, "No such directory");
      return page(params, "resources", [...children].map(resourceAt));
    },
    "resources/list"(call) {
      const own = handlers["resources/list"](call);
      const listed = ENTRIES.map(({ uri }) => resourceAt(uri));
      return own.resources ? { resources: [...own.resources, ...listed] } : own;
    },
    "resources/read"(call) {
      const { uri } = call.params;
      const held = FILES.get(uri);
      if (held === undefined) return handlers["resources/read"](call);
      const body = typeof held === "string" ? { text: held } : { blob: held.toString("base64") };
      return { contents: [{ uri, mimeType: resourceAt(uri).mimeType, ...body }] };
    },
  };
}
