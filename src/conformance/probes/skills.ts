// A skill may change at any time, and its entry is then stale through no fault of the server. So
// this probe fetches each entry both before and after it reads the skill's files, and the rules
// blame only a difference that both entries show.
import { dig, objects, writeJson, type JsonRecord } from "../../transcript/json.js";
import { NONEXISTENT } from "../../transcript/nonexistent.js";
import { LIST_METHODS } from "../../transcript/revisions.js";
import { DIRECTORY_PAGES, SKILL_PAGES } from "../paged-lists.js";
import {
  declaresDirectoryRead,
  DIRECTORY_RESOURCE_TYPE,
  segmentsBelow,
  skillDirectoryOf,
  skillSettingsIn,
} from "../skill-entries.js";
import { fetchPages } from "./lists.js";
import {
  evenSample,
  forEachItem,
  PROBE_CONCURRENCY,
  stringMembers,
  type Probe,
  type ProbeContext,
} from "./probe.js";
import { requestWithRetries } from "./requests.js";

const [, , RESOURCES] = LIST_METHODS;
const MAX_SKILLS = 20;
const MAX_SUPPORTING_FILES = 10;
const MAX_DIRECTORIES = 5;
const MAX_FILE_BYTES = 1024 * 1024;
const MAX_TOTAL_BYTES = 16 * 1024 * 1024;

/** A skill that the probe tries. */
interface SampledSkill {
  uri: string;
  directory: string;
  /** The files of its manifest that lie in its directory, other than `SKILL.md`. */
  supporting: JsonRecord[];
  /** The size that the manifest gives for `SKILL.md`. */
  size: unknown;
  isDynamic: boolean;
}

function toSampled({ uri, resources }: JsonRecord): SampledSkill[] {
  const directory = skillDirectoryOf(uri);
  if (typeof uri !== "string" || directory === undefined) return [];
  const files = objects(resources);
  const supporting = files.filter(
    (file) =>
      typeof file.uri === "string" && file.uri !== uri && segmentsBelow(directory, file.uri),
  );
  const size = files.find((file) => file.uri === uri)?.size;
  return [{ uri, directory, supporting, size, isDynamic: !Array.isArray(resources) }];
}

/** Picks the files to read. Each `SKILL.md` comes first, so that the limit on bytes spares it. */
function filesToRead({ run }: ProbeContext, skills: SampledSkill[]): string[] {
  const files = [
    ...skills.map(({ uri, size }) => ({ uri, size })),
    ...skills.flatMap(({ supporting }) =>
      evenSample(supporting, MAX_SUPPORTING_FILES, "supporting files of a skill", run),
    ),
  ];
  let bytesLeft = MAX_TOTAL_BYTES;
  const fitting = files.filter(({ size }) => {
    const bytes = typeof size === "number" ? Math.max(size, 0) : 0;
    if (bytes > Math.min(MAX_FILE_BYTES, bytesLeft)) return false;
    bytesLeft -= bytes;
    return true;
  });
  if (fitting.length < files.length)
    run.notes.add(
      "Some files of skills were not read: the limit is 1 MiB each, and 16 MiB in all.",
    );
  return [...new Set(stringMembers(fitting, "uri"))];
}

async function readFile({ client, run }: ProbeContext, uri: string): Promise<void> {
  const rounds = await requestWithRetries(client, "resources/read", { uri });
  const sent = writeJson(rounds.at(-1)?.result?.contents);
  if (run.recorder.redactor.text(sent) !== sent)
    run.notes.add(
      "Some files of skills hold what a transcript redacts, so they were not verified.",
    );
}

/** Reads a skill's directory, and then those that the server shows in it. */
async function readDirectories(context: ProbeContext, { directory }: SampledSkill): Promise<void> {
  const { client, run } = context;
  const waiting = [directory];
  for (let count = 0; count < MAX_DIRECTORIES && waiting.length > 0; count++) {
    const params = { uri: waiting.shift() };
    const { found } = await fetchPages(client, run, DIRECTORY_PAGES, { params });
    const children = found.filter(({ mimeType }) => mimeType === DIRECTORY_RESOURCE_TYPE);
    for (const uri of stringMembers(children, "uri"))
      if (segmentsBelow(String(params.uri), uri)?.length === 1) waiting.push(uri);
  }
  if (waiting.length > 0)
    run.notes.add(`Of the directories of a skill, the first ${MAX_DIRECTORIES} were read.`);
}

/** Asks for what is not a skill, not a file and not a directory. */
async function sendWrongRequests(context: ProbeContext, skills: SampledSkill[]): Promise<void> {
  const unknown = `skill://${NONEXISTENT.name}`;
  // A generated skill may have a file of any name.
  const fixed = skills.find(({ isDynamic }) => !isDynamic);
  const missing = fixed ? `${fixed.directory}/${NONEXISTENT.name}` : unknown;
  const supporting = skills.flatMap((skill) => stringMembers(skill.supporting, "uri"));
  const requests: [method: string, params: JsonRecord][] = [
    ["skills/list", { cursor: NONEXISTENT.cursor }],
    ["skills/get", {}],
    ["skills/get", { uri: `${unknown}/SKILL.md` }],
    ["resources/read", { uri: missing }],
  ];
  const notSkill = supporting.find((uri) => skillDirectoryOf(uri) === undefined);
  if (notSkill) requests.push(["skills/get", { uri: notSkill }]);
  if (declaresDirectoryRead(context.known.capabilities))
    for (const uri of [missing, ...(fixed ? [fixed.uri] : [])])
      requests.push([DIRECTORY_PAGES.method, { uri }]);
  await forEachItem(context, requests, 1, (request) => context.client.request(...request));
}

/** Lists the skills, and reads the entries, files and directories of a sample of them. */
export const skillsProbe: Probe = {
  name: "skills",
  when: ({ known, isNewestOfEra }) => isNewestOfEra && skillSettingsIn(known.capabilities),
  async run(context) {
    const { known, run } = context;
    const { found } = await fetchPages(context.client, run, SKILL_PAGES);
    const skills = evenSample(found, MAX_SKILLS, "skills", run).flatMap(toSampled);
    const getEntries = (): Promise<unknown> =>
      forEachItem(context, skills, PROBE_CONCURRENCY, ({ uri }) =>
        context.client.request("skills/get", { uri }),
      );
    if (skills.length === 0)
      run.notes.add("The server lists no skill, so no skill's files were checked.");
    else {
      await getEntries();
      await forEachItem(context, filesToRead(context, skills), PROBE_CONCURRENCY, (uri) =>
        readFile(context, uri),
      );
      if (dig(known.capabilities, "resources")) await fetchPages(context.client, run, RESOURCES);
      if (declaresDirectoryRead(known.capabilities))
        await forEachItem(context, skills, PROBE_CONCURRENCY, (skill) =>
          readDirectories(context, skill),
        );
    }
    await sendWrongRequests(context, skills);
    if (skills.length === 0) return;
    await getEntries();
    await fetchPages(context.client, run, SKILL_PAGES);
  },
};
