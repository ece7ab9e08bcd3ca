import { randomUUID } from "node:crypto";
import { REFUNDS, SKILLS } from "../skills.js";
import { errorWith, fault, instead, MODERN, offer, OLD, result, to } from "./make.js";

const SKILL_FILE = `${REFUNDS}/SKILL.md`;
const DIRECTORY = "resources/directory/read";

const skillFault = (rule, what, ...options) =>
  fault(rule, what, "skills", { skills: true, tools: [] }, ...options);

/** Changes the entry of the first skill, wherever it is given or in the results of one method. */
const entry = (change, method) => ({
  onSend({ result }, request) {
    if (request.method !== (method ?? request.method)) return;
    for (const skill of result?.skills ?? [result?.skill])
      if (skill?.uri === SKILL_FILE) change(skill);
  },
});

/** Changes the contents of a file. */
const file = (uri, change) =>
  result("resources/read", ({ contents }) => contents[0].uri === uri && change(contents[0]));

const without = (ending) => (skill) =>
  (skill.resources = skill.resources.filter(({ uri }) => !uri.endsWith(ending)));

const about = (method, uri) => (_, request) =>
  request.method === method && request.params.uri === uri;

export const skillFaults = [
  skillFault(
    "skills.capability",
    "declares no resources",
    offer((capabilities) => delete capabilities.resources),
  ),
  skillFault(
    "skills.capability",
    "declares a setting as text",
    offer(({ extensions }) => (extensions[SKILLS].directoryRead = "true")),
  ),
  skillFault("skills.served", "lacks skills/get", instead(to("skills/get"), -32601)),
  skillFault(
    "skills.served",
    "lacks skills/list in a session",
    instead(to("skills/list"), -32601),
    {
      in: OLD,
    },
  ),
  skillFault(
    "skills.result",
    "gives no manifest",
    entry((skill) => delete skill.resources),
  ),
  skillFault(
    "skills.get",
    "refuses a listed skill",
    instead(about("skills/get", `${REFUNDS}/partial/SKILL.md`), -32602),
  ),
  skillFault(
    "skills.get",
    "gives the enclosing skill for a nested one",
    result("skills/get", ({ skill }) => (skill.uri = skill.uri.replace("/partial", ""))),
  ),
  skillFault("skills.unknown", "fails on a miss", instead(errorWith("No such skill"), -32603)),
  skillFault(
    "skills.name",
    "has a name in capitals",
    entry(({ frontmatter }) => (frontmatter.name = "Refunds")),
  ),
  skillFault(
    "skills.field-lengths",
    "has a long description",
    entry(({ frontmatter }) => (frontmatter.description = "a".repeat(1025))),
  ),
  skillFault(
    "skills.field-types",
    "has a number in the metadata",
    entry(({ frontmatter }) => (frontmatter.metadata.version = 1)),
  ),
  skillFault(
    "skills.uri",
    "has a name unlike its directory",
    entry(({ frontmatter }) => (frontmatter.name = "funds")),
  ),
  skillFault(
    "skills.unique-names",
    "repeats a name on another page",
    entry(({ frontmatter }) => (frontmatter.name = "daily")),
  ),
  skillFault("skills.manifest", "leaves SKILL.md out", entry(without("refunds/SKILL.md"))),
  skillFault(
    "skills.manifest",
    "lists a file twice",
    entry(({ resources }) => resources.push(resources[1])),
  ),
  skillFault(
    "skills.manifest",
    "lists a file above the directory",
    entry(({ resources }) => (resources[1].uri = `${REFUNDS}/%2E%2E/logo.png`)),
  ),
  skillFault(
    "skills.digest-format",
    "leaves the algorithm out",
    entry(({ resources: [first] }) => (first.digest = first.digest.slice(7))),
  ),
  skillFault(
    "skills.limits",
    "has a file of 16 MiB",
    entry(({ resources }) => (resources[1].size = 16 * 1024 * 1024)),
  ),
  skillFault(
    "skills.files-exist",
    "does not serve a file with a space in its name",
    instead(about("resources/read", `${REFUNDS}/assets/the%20form.md`), -32602),
  ),
  skillFault(
    "skills.digest",
    "changes line ends after hashing",
    file(SKILL_FILE, (item) => (item.text = item.text.replaceAll("\r", ""))),
  ),
  skillFault(
    "skills.digest",
    "serves binary data as text",
    file(`${REFUNDS}/assets/logo.png`, (item) => {
      item.text = Buffer.from(item.blob, "base64").toString();
      delete item.blob;
    }),
  ),
  skillFault(
    "skills.digest",
    "counts characters in skills/get alone",
    entry(({ resources: [first] }) => first.size--, "skills/get"),
  ),
  skillFault(
    "skills.digest",
    "gives digests for content that it generates",
    entry(({ resources: [first] }) => {
      first.digest = first.digest.slice(0, -8) + randomUUID().slice(0, 8);
    }),
  ),
  skillFault(
    "skills.frontmatter",
    "passes on only the fields that it knows",
    entry(({ frontmatter }) => delete frontmatter.metadata),
  ),
  skillFault(
    "skills.frontmatter",
    "strips the frontmatter of a dynamic skill",
    file("skill://daily/SKILL.md", (item) => (item.text = "# Daily")),
  ),
  skillFault("skills.manifest-complete", "leaves a binary file out", entry(without(".png"))),
  skillFault(
    "skills.resource-metadata",
    "names each resource after its file",
    result("resources/list", ({ resources }) =>
      resources.forEach((resource) => (resource.name = resource.uri.split("/").at(-1))),
    ),
  ),
  skillFault(
    "skills.directory-served",
    "serves no directory below a skill's own",
    instead(about(DIRECTORY, `${REFUNDS}/assets`), -32602),
  ),
  skillFault(
    "skills.directory-result",
    "gives children no name",
    result(DIRECTORY, ({ resources }) => delete resources[0].name),
  ),
  skillFault(
    "skills.directory-children",
    "gives only a first page",
    result(DIRECTORY, (page) => delete page.nextCursor),
  ),
  skillFault(
    "skills.directory-children",
    "ends a directory's URI with a slash",
    result(DIRECTORY, ({ resources }) =>
      resources.forEach((child) => (child.uri += child.mimeType === "inode/directory" ? "/" : "")),
    ),
  ),
  skillFault(
    "skills.not-directory",
    "takes a file for an empty directory",
    instead(about(DIRECTORY, SKILL_FILE), { resultType: "complete", resources: [] }),
  ),
  skillFault(
    "caching.hints",
    "gives none with a skill",
    result("skills/get", (get) => delete get.ttlMs),
    { in: [MODERN] },
  ),
  skillFault(
    "pagination.ends",
    "repeats the last page of skills",
    result("skills/list", (page) => (page.nextCursor = "rest")),
  ),
];
