// The rules that compare a skill's entry with the files that the server lists and serves.
// Spec: https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/stable/skills.mdx#integrity-and-verification
import { createHash } from "node:crypto";
import { dig, isRecord, objects, show, type JsonRecord } from "../../transcript/json.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { REDACTED } from "../../util/secret-fields.js";
import {
  frontmatterDifference,
  frontmatterReadings,
  type ParsedFrontmatter,
} from "../frontmatter.js";
import { DIRECTORY_PAGES } from "../paged-lists.js";
import { DIRECTORY_RESOURCE_TYPE, unescapedUri } from "../skill-entries.js";
import { isComplete, saysNotFound } from "./common.js";
import { rulesOf } from "./rule.js";
import { SkillCatalog, toSkillServer, type SkillComparison } from "./skill-catalog.js";
import type { RuleView } from "./view.js";

const ALTERED = "A file differed from its entry, but the recording has redacted or replaced text.";

/** A file that a server with the extension served. */
interface ServedFile {
  read: RecordedMessage;
  uri: string;
  item: JsonRecord;
  bytes: Buffer;
}

function* servedFiles(view: RuleView): Generator<ServedFile> {
  for (const read of toSkillServer(view, "resources/read").filter(isComplete)) {
    const uri = unescapedUri(String(read.params.uri));
    const contents = objects(read.result?.contents);
    const item =
      contents.find((one) => typeof one.uri === "string" && unescapedUri(one.uri) === uri) ??
      contents[0];
    if (typeof item?.text === "string") yield { read, uri, item, bytes: Buffer.from(item.text) };
    else if (typeof item?.blob === "string")
      yield { read, uri, item, bytes: Buffer.from(item.blob, "base64") };
  }
}

/** Whether the transcript may hold other text for a file than the server sent. */
function mayBeAltered({ read, item }: ServedFile): boolean {
  const held = String(typeof item.text === "string" ? item.text : item.blob);
  // The checker's own recorder replaces a character only if the bytes on the wire were not UTF-8.
  const isExact = read.frame.probe && read.session.connection.flaws.length === 0;
  return held.includes(REDACTED) || (!isExact && held.includes("\uFFFD"));
}

/** Returns the resources on the pages of these methods, each with its URI. */
function listedFiles(
  view: RuleView,
  ...methods: string[]
): { page: RecordedMessage; uri: string; resource: JsonRecord }[] {
  return toSkillServer(view, ...methods).flatMap((page) =>
    objects(page.result?.resources).flatMap((resource) =>
      typeof resource.uri === "string" && !resource.uri.includes(REDACTED)
        ? [{ page, uri: unescapedUri(resource.uri), resource }]
        : [],
    ),
  );
}

const isMarkdown = (type: unknown): boolean =>
  typeof type === "string" && /^text\/markdown *(;|$)/i.test(type);

/** Returns a comparison that expects a file in the manifest of each skill that it lies in. */
function inManifest(uri: string): SkillComparison {
  return ({ files, directory, name }) => {
    if (!files || uri === directory) return undefined;
    return (
      !files.has(uri) && { expected: `${show(uri)} in the manifest of ${name}`, actual: "none" }
    );
  };
}

/** The rules on a skill's files. */
export const skillFileRules = rulesOf("skillFiles", {}, [
  {
    id: "skills.files-exist",
    level: "must",
    says: "A skill's `SKILL.md`, and each file in its manifest, can be read with `resources/read`.",
    fix: "Build the manifest and the reads from one table, and encode the URI alike in both.",
    harm: "breaks",
    check(view, verdict) {
      for (const read of toSkillServer(view, "resources/read")) {
        const { params, result, error } = read;
        if (!error && !isComplete(read)) continue;
        const uri = unescapedUri(String(params.uri));
        SkillCatalog.of(view).compare(verdict, read, uri, (skill) => {
          if (skill.uri !== uri && !skill.files?.has(uri)) return undefined;
          if (error && error.code !== -32601 && !saysNotFound(read))
            return void verdict.inconclusive("A file of a skill gave an error.");
          const expected = `the contents of ${show(params.uri)}`;
          return objects(result?.contents).length === 0 && { expected };
        });
      }
    },
  },
  {
    id: "skills.digest",
    level: "must",
    says: "A file has the digest and the size that its skill's manifest gives.",
    fix: "Hash and count the very bytes that you serve, and send a file that is not UTF-8 as a `blob`.",
    harm: "breaks",
    check(view, verdict) {
      for (const served of servedFiles(view)) {
        const { read, uri, bytes } = served;
        let digest: string | undefined;
        SkillCatalog.of(view).compare(verdict, read, uri, ({ files }) => {
          const file = files?.get(uri);
          if (!file) return undefined;
          digest ??= `sha256:${createHash("sha256").update(bytes).digest("hex")}`;
          if (file.digest === digest && file.size === bytes.length) return false;
          if (mayBeAltered(served)) return void verdict.inconclusive(ALTERED);
          return {
            expected: `${show(file.size)} bytes with the digest ${show(file.digest)} in ${show(uri)}`,
            actual: `${bytes.length} bytes with the digest ${show(digest)}`,
          };
        });
      }
    },
  },
  {
    id: "skills.frontmatter",
    level: "must",
    says: "`SKILL.md` begins with YAML frontmatter, and the entry's `frontmatter` is identical to it.",
    fix: "Parse the frontmatter with a YAML parser, and pass every field on unchanged.",
    harm: "breaks",
    check(view, verdict) {
      for (const served of servedFiles(view)) {
        const { read, uri, bytes } = served;
        let parsed: ParsedFrontmatter | undefined;
        SkillCatalog.of(view).compare(verdict, read, uri, (skill) => {
          const { frontmatter } = skill.entry;
          if (skill.uri !== uri || !isRecord(frontmatter)) return undefined;
          parsed ??= frontmatterReadings(bytes.toString());
          if ("unread" in parsed) return void verdict.inconclusive(parsed.unread);
          const actual =
            "flaw" in parsed ? parsed.flaw : frontmatterDifference(frontmatter, parsed.readings);
          if (actual === undefined) return false;
          if (mayBeAltered(served)) return void verdict.inconclusive(ALTERED);
          return { expected: `the frontmatter of the entry in ${show(uri)}`, actual };
        });
      }
    },
  },
  {
    id: "skills.manifest-complete",
    level: "must",
    says: "A manifest has every file that the server shows in the skill's directory, nested skills included.",
    fix: "List every file below the skill's directory, or stop serving those that you leave out.",
    harm: "breaks",
    check(view, verdict) {
      const catalog = SkillCatalog.of(view);
      const listed = listedFiles(view, "resources/list", DIRECTORY_PAGES.method);
      for (const { page, uri, resource } of listed) {
        // A resource without a media type may be a directory, and one with a query is not a file.
        const { mimeType = DIRECTORY_RESOURCE_TYPE } = resource;
        if (mimeType === DIRECTORY_RESOURCE_TYPE || /[?#]|\/$/.test(String(resource.uri))) continue;
        catalog.compare(verdict, page, uri, inManifest(uri));
      }
      for (const nested of catalog.skills) {
        for (const uri of nested.files?.keys() ?? [nested.uri]) {
          if (!uri.startsWith(`${nested.directory}/`)) continue;
          catalog.compare(verdict, nested.request, uri, (skill) =>
            nested.directory?.startsWith(`${skill.directory}/`)
              ? inManifest(uri)(skill)
              : undefined,
          );
        }
      }
    },
  },
  {
    id: "skills.resource-metadata",
    level: "should",
    says: "The resource of a `SKILL.md` is `text/markdown`, and has its skill's name and description.",
    fix: "Take the resource's `name` and `description` from the frontmatter, and set its `mimeType`.",
    check(view, verdict) {
      const catalog = SkillCatalog.of(view);
      for (const { page, uri, resource } of listedFiles(view, "resources/list")) {
        catalog.compare(verdict, page, uri, (skill) => {
          if (skill.uri !== uri) return undefined;
          if (!isMarkdown(resource.mimeType))
            return { expected: `text/markdown for ${show(uri)}`, actual: show(resource.mimeType) };
          for (const field of ["name", "description"]) {
            const [wanted, given] = [dig(skill.entry, "frontmatter", field), resource[field]];
            if (typeof wanted !== "string") continue;
            if (typeof given === "string" && given.trim() === wanted.trim()) continue;
            return { expected: `the ${field} ${show(wanted)}`, actual: show(given) };
          }
          return false;
        });
      }
      for (const { read, uri, item } of servedFiles(view)) {
        const conflict = {
          expected: `text/markdown for ${show(uri)}`,
          actual: show(item.mimeType),
        };
        if (item.mimeType === undefined) continue;
        catalog.compare(verdict, read, uri, (skill) =>
          skill.uri === uri ? !isMarkdown(item.mimeType) && conflict : undefined,
        );
      }
    },
  },
]);
