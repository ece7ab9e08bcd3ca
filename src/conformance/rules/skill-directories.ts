// Spec: https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/stable/skills.mdx#reading-directories
import { items, objects, show } from "../../transcript/json.js";
import { NONEXISTENT } from "../../transcript/nonexistent.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { REDACTED } from "../../util/secret-fields.js";
import { DIRECTORY_PAGES } from "../paged-lists.js";
import {
  declaresDirectoryRead,
  DIRECTORY_RESOURCE_TYPE,
  segmentsBelow,
  unescapedUri,
} from "../skill-entries.js";
import { saysNotFound } from "./common.js";
import { traversalsOf } from "./list-traversals.js";
import { rulesOf } from "./rule.js";
import { SkillCatalog, type RecordedSkill } from "./skill-catalog.js";
import { expectNoSuchResource, skillResultShape } from "./skills.js";
import type { RuleView } from "./view.js";

const { method: METHOD } = DIRECTORY_PAGES;
/** A manifest is searched once for each directory, so one of many times the limit is left alone. */
const MAX_SEARCHED_FILES = 2048;

const isDeclared = (view: RuleView, { session }: RecordedMessage): boolean =>
  declaresDirectoryRead(view.serverCapabilities(session));

/** Returns the requests for the first page of a directory, to a server that declared the method. */
function directoryReads(view: RuleView): { read: RecordedMessage; uri: string }[] {
  return view
    .answered(METHOD)
    .filter((read) => isDeclared(view, read) && read.params.cursor === undefined)
    .map((read) => ({ read, uri: unescapedUri(String(read.params.uri)) }));
}

/** Returns the URIs of the children that an entry shows in a directory, and which are directories. */
function childrenIn(skill: RecordedSkill, directory: string): Map<string, boolean> {
  const children = new Map<string, boolean>();
  if ((skill.files?.size ?? 0) > MAX_SEARCHED_FILES) return children;
  for (const uri of skill.files?.keys() ?? [skill.uri]) {
    if (!uri.startsWith(`${directory}/`)) continue;
    const end = uri.indexOf("/", directory.length + 1);
    children.set(end === -1 ? uri : uri.slice(0, end), end !== -1);
  }
  return children;
}

/** The rules on `resources/directory/read`. */
export const skillDirectoryRules = rulesOf("skillDirectories", {}, [
  {
    id: "skills.directory-served",
    level: "must",
    says: "A server that declares `directoryRead` serves the method for every directory of its skills.",
    fix: "Serve each skill's own directory and those below it, by a URI with no slash at the end.",
    harm: "breaks",
    check(view, verdict) {
      for (const { read, uri } of directoryReads(view)) {
        const expected = `the children of ${show(read.params.uri)}`;
        if (read.error?.code === -32601) verdict.expect(false, read, `${METHOD} to be served`);
        else
          SkillCatalog.of(view).compare(verdict, read, uri, (skill) => {
            if (childrenIn(skill, uri).size === 0) return undefined;
            if (!read.error || saysNotFound(read)) return Boolean(read.error) && { expected };
            return void verdict.inconclusive("A directory of a skill gave an error.");
          });
      }
    },
  },
  {
    id: "skills.directory-result",
    level: "must",
    says: "`resources/directory/read` gives resources that each have a URI and a name.",
    fix: "Return `resources` as `resources/list` does.",
    harm: "breaks",
    check: skillResultShape(METHOD),
  },
  {
    id: "skills.directory-children",
    level: "should",
    says: "A skill's directory lists all its direct children and nothing else, with directories as `inode/directory`.",
    fix: "List one level only, and give each directory that type and a URI with no slash at the end.",
    harm: "breaks",
    check(view, verdict) {
      for (const { pages, finished } of traversalsOf(view, DIRECTORY_PAGES)) {
        const [first] = pages;
        const directory = String(first.params.uri);
        const listed = pages.flatMap(({ result }) => objects(result?.resources));
        const uris = listed.map(({ uri }) => uri).filter((uri) => typeof uri === "string");
        if (!isDeclared(view, first) || uris.some((uri) => uri.includes(REDACTED))) continue;
        const stray = uris.find((uri) => segmentsBelow(directory, uri)?.length !== 1);
        const types = new Map(
          listed.map(({ uri, mimeType }) => [
            typeof uri === "string" && unescapedUri(uri),
            mimeType,
          ]),
        );
        SkillCatalog.of(view).compare(verdict, first, unescapedUri(directory), (skill) => {
          const children = childrenIn(skill, unescapedUri(directory));
          if (children.size === 0) return undefined;
          if (stray !== undefined)
            return { expected: `a direct child of ${show(directory)}`, actual: show(stray) };
          for (const [uri, isDirectory] of children) {
            if (!types.has(uri) && finished)
              return { expected: `${show(uri)} among the children`, actual: "none" };
            if (types.has(uri) && isDirectory !== (types.get(uri) === DIRECTORY_RESOURCE_TYPE)) {
              const expected = `the type of a ${isDirectory ? "directory" : "file"} for ${show(uri)}`;
              return { expected, actual: show(types.get(uri)) };
            }
          }
          return false;
        });
      }
    },
  },
  {
    id: "skills.not-directory",
    level: "must",
    says: "Reading a file, or a URI that does not exist, as a directory gets error -32602.",
    fix: "Answer with -32602, and keep the empty list for a directory that is empty.",
    check(view, verdict) {
      const files = new Set(
        SkillCatalog.of(view).skills.flatMap(({ files }) => [...(files?.keys() ?? [])]),
      );
      for (const { read, uri } of directoryReads(view)) {
        if (read.error?.code === -32601) continue;
        const isMadeUp = uri.includes(NONEXISTENT.name);
        if (isMadeUp && items(read.result?.resources).length > 0)
          verdict.inconclusive("The server may generate a directory of any name.");
        else if (isMadeUp || files.has(uri)) expectNoSuchResource(verdict, read);
      }
    },
  },
  {
    id: "skills.client-directory-read",
    level: "must",
    side: "client",
    says: "A client reads a directory only if the server declared `directoryRead: true`.",
    fix: "Look at the extension's settings first, and otherwise answer from the skill's manifest.",
    check(view, verdict) {
      for (const request of view.sentWith(METHOD)) {
        if (!view.serverCapabilities(request.session)) continue;
        verdict.expect(isDeclared(view, request), request, `no ${METHOD} without that setting`);
      }
    },
  },
]);
