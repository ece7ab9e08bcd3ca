// The skill entries in a transcript, and how to compare them with what else the server showed.
//
// An entry is a snapshot, and a skill may change before its files are read. So a conflict between
// an entry and a read is a fault only if the entry that the server gave next has it too.
// Spec: https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/stable/skills.mdx#verification-on-read
import { createHash } from "node:crypto";
import { isRecord, objects, show, writeJson, type JsonRecord } from "../../transcript/json.js";
import type { RecordedMessage, RecordedSession } from "../../transcript/types.js";
import { group } from "../../util/group.js";
import { REDACTED } from "../../util/secret-fields.js";
import { skillDirectoryOf, skillSettingsIn, unescapedUri } from "../skill-entries.js";
import type { RuleVerdict } from "./verdict.js";
import type { RuleView } from "./view.js";

/** A skill whose path has more segments than this is not compared with its files. */
const MAX_DEPTH = 32;

/** One entry that `skills/list` or `skills/get` gave. Its URIs are without percent-encoding. */
export interface RecordedSkill {
  request: RecordedMessage;
  /** The entry as it was sent. */
  entry: JsonRecord;
  uri: string;
  /** The skill's directory, if `uri` is that of a `SKILL.md`. */
  directory?: string;
  /** The items of the manifest by URI, if the entry has a manifest. */
  files?: Map<string, JsonRecord>;
  /** The case under which a baseline can accept this skill's faults. */
  name: string;
  /** A hash of the entry, once one has been needed. */
  fingerprint?: string;
}

/** What is wrong with something that the server showed, if an entry is right. */
export interface SkillConflict {
  expected: string;
  actual?: string;
}

/** Returns a conflict, or `false` if there is none, or `undefined` if the entry says nothing. */
export type SkillComparison = (skill: RecordedSkill) => SkillConflict | false | undefined;

/** Returns the answered requests with these methods, if the server declared the extension. */
export function toSkillServer(view: RuleView, ...methods: string[]): RecordedMessage[] {
  return view
    .answered(...methods)
    .filter(({ session }) => skillSettingsIn(view.serverCapabilities(session)));
}

function toRecordedSkill(request: RecordedMessage, entry: JsonRecord): RecordedSkill[] {
  const { resources } = entry;
  if (typeof entry.uri !== "string") return [];
  // Redaction may have made two URIs alike, or spoilt a digest.
  if (writeJson([entry.uri, resources]).includes(REDACTED)) return [];
  const uri = unescapedUri(entry.uri);
  const named = objects(resources).flatMap((file) =>
    typeof file.uri === "string" ? [[unescapedUri(file.uri), file] as const] : [],
  );
  const files = Array.isArray(resources) ? new Map(named) : undefined;
  const name = `skill ${show(entry.uri)}`;
  return [{ request, entry, uri, directory: skillDirectoryOf(uri), files, name }];
}

/** Returns the index of the first skill in a sorted list that was asked for after an entry. */
function firstAfter(skills: RecordedSkill[], entry: number): number {
  let [low, high] = [0, skills.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((skills[middle]?.request.entry ?? 0) > entry) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** Returns the URIs at which a skill that holds this URI might have its directory. */
function directoriesOn(uri: string): string[] {
  let length = -1;
  return uri.split("/", MAX_DEPTH).map((segment) => uri.slice(0, (length += segment.length + 1)));
}

const catalogs = new WeakMap<RuleView, SkillCatalog>();

/** The skill entries of one revision. Get it from `SkillCatalog.of`. */
export class SkillCatalog {
  readonly skills: RecordedSkill[];
  /** The entries of each skill, by session and directory, in one list for each method. */
  readonly #histories = new Map<RecordedSession, Map<unknown, readonly RecordedSkill[][]>>();

  private constructor(view: RuleView) {
    this.skills = toSkillServer(view, "skills/list", "skills/get").flatMap((request) => {
      const { method, result } = request;
      const entries = method === "skills/list" ? objects(result?.skills) : [result?.skill];
      return entries.filter(isRecord).flatMap((entry) => toRecordedSkill(request, entry));
    });
    for (const [session, skills] of group(this.skills, ({ request }) => request.session)) {
      const histories = [...group(skills, ({ directory }) => directory)].map(
        ([directory, entries]) =>
          [directory, [...group(entries, ({ request }) => request.method).values()]] as const,
      );
      this.#histories.set(session, new Map(histories));
    }
  }

  static of(view: RuleView): SkillCatalog {
    const catalog = catalogs.get(view) ?? new SkillCatalog(view);
    catalogs.set(view, catalog);
    return catalog;
  }

  /**
   * Compares what a request showed of a URI with the latest entries of each skill that the URI lies
   * in. Those are several if skills are nested.
   */
  compare(verdict: RuleVerdict, at: RecordedMessage, uri: string, test: SkillComparison): void {
    const histories = this.#histories.get(at.session);
    if (!histories) return;
    for (const directory of directoriesOn(uri)) {
      const around = (histories.get(directory) ?? []).map((entries) => {
        const next = firstAfter(entries, at.entry);
        return { before: entries[next - 1], after: entries[next] };
      });
      for (const { before, after = around.find((other) => other.after)?.after } of around) {
        const conflict = before && test(before);
        if (!before || conflict === undefined) continue;
        if (!conflict) verdict.exercised = true;
        else if (after && test(after) && isUnchanged(before, after, at)) {
          const { expected, actual } = conflict;
          verdict.inCase(before.name).expect(false, at, expected, actual, before.request.response);
        } else verdict.inconclusive("A skill differed from its entry, but may have changed since.");
      }
    }
  }
}

/** A probe takes so little time that a skill which changes twice in it is in fact generated. */
function isUnchanged(before: RecordedSkill, after: RecordedSkill, at: RecordedMessage): boolean {
  const { probe } = at.frame;
  const isOneProbe = probe && [before, after].every(({ request }) => request.frame.probe === probe);
  return Boolean(isOneProbe) || fingerprintOf(before) === fingerprintOf(after);
}

function fingerprintOf(skill: RecordedSkill): string {
  return (skill.fingerprint ??= createHash("sha256").update(writeJson(skill.entry)).digest("hex"));
}
